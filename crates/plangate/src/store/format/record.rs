//! The stored form of each kind of record.

use std::sync::Arc;

use plangate_check::{CallId, Payment, Verdict};
use plangate_machine::{
    Approval, Decider, Options, Record, Resolution, Ruling, RunStatus, Signature, Submission, Terms, Then,
};
use serde::{Deserialize, Serialize};

use super::{is_false, nested};

nested::stored_as! {
    Record => StoredRecord,
    CallId => StoredCallId,
    Approval => StoredApproval,
    Decider => StoredDecider,
    Signature => StoredSignature,
    Ruling => StoredRuling,
    Then => StoredThen,
    Resolution => StoredResolution,
    RunStatus => StoredStatus,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Record", tag = "kind", rename_all = "snake_case")]
enum StoredRecord {
    Submitted {
        #[serde(with = "nested")]
        submission: Arc<Submission>,
        #[serde(with = "nested")]
        terms: Arc<Terms>,
    },
    Seeded {
        step: usize,
        #[serde(with = "nested")]
        payments: Vec<Payment>,
    },
    Approved(#[serde(with = "nested")] Approval),
    Rejected {
        by: String,
        reason: String,
    },
    Reopened {
        reason: String,
        #[serde(with = "nested")]
        terms: Option<Arc<Terms>>,
    },
    Started {
        driver: Option<String>,
        #[serde(with = "nested")]
        options: Options,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    Checked {
        #[serde(with = "nested")]
        call: CallId,
        #[serde(with = "nested")]
        verdict: Verdict,
        #[serde(with = "nested")]
        ruling: Ruling,
    },
    Intent {
        #[serde(with = "nested")]
        call: CallId,
        attempt: u32,
        #[serde(default, with = "nested", skip_serializing_if = "Vec::is_empty")]
        payments: Vec<Payment>,
    },
    Ended {
        #[serde(with = "nested")]
        call: CallId,
        #[serde(with = "nested")]
        then: Then,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "is_false")]
        unknown: bool,
        #[serde(default, skip_serializing_if = "is_false")]
        unsent: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        runs_until: Option<u64>,
    },
    Skipped {
        step: usize,
        #[serde(default, skip_serializing_if = "is_false")]
        ruled_out: bool,
    },
    Unrolled {
        step: usize,
        items: usize,
    },
    Resolved {
        #[serde(with = "nested")]
        call: CallId,
        #[serde(with = "nested")]
        resolution: Resolution,
        #[serde(with = "nested")]
        by: Decider,
        settles: bool,
    },
    Cancelled {
        by: String,
    },
    RollbackAsked {
        by: Option<String>,
        to: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<usize>,
        #[serde(default, skip_serializing_if = "is_false")]
        force: bool,
    },
    NothingToUndo {
        by: String,
        to: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skip: Vec<usize>,
    },
    Stopped {
        #[serde(with = "nested")]
        status: RunStatus,
    },
    Pruned,
    ChangesDropped,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CallId")]
struct StoredCallId {
    step: usize,
    undo: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Approval")]
struct StoredApproval {
    #[serde(with = "nested")]
    by: Option<Decider>,
    digest: String,
    expires_at: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Decider")]
struct StoredDecider {
    name: String,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    signature: Option<Signature>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Signature")]
struct StoredSignature {
    key: String,
    armored: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ruling", rename_all = "snake_case")]
enum StoredRuling {
    Pass,
    Pause,
    Refuse,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Then", rename_all = "snake_case")]
enum StoredThen {
    Done,
    RetryAt(u64),
    Resume,
    Fail,
    Review,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Resolution", rename_all = "snake_case")]
enum StoredResolution {
    Done,
    Retry,
    Failed,
    Accept,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunStatus", rename_all = "snake_case")]
enum StoredStatus {
    Pending,
    Approved,
    Rejected,
    Running,
    Completed,
    Failed,
    Cancelled,
    NeedsReview,
    RolledBack,
    PartlyRolledBack,
}
