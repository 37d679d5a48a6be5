//! The stored form of a run's submission, and of the terms that its approval covers.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use plangate_check::{
    Amount, CallOutline, Effect, EffectKind, InLoop, LoopOutline, Outline, PlannedCall, Preview, Price,
    Report, StepOutline,
};
use plangate_machine::{
    Disposition, FileAccess, Foreseen, Foresight, Membership, Options, StepTerms, Submission, Terms, Undo,
    UndoSource,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{is_false, nested};

nested::stored_as! {
    Submission => StoredSubmission,
    Membership => StoredMembership,
    Disposition => StoredDisposition,
    Options => StoredOptions,
    Terms => StoredTerms,
    StepTerms => StoredStepTerms,
    Foresight => StoredForesight,
    Foreseen => StoredForeseen,
    Undo => StoredUndo,
    UndoSource => StoredUndoSource,
    FileAccess => StoredFileAccess,
    Outline => StoredOutline,
    StepOutline => StoredStepOutline,
    LoopOutline => StoredLoopOutline,
    InLoop => StoredInLoop,
    Price => StoredPrice,
    CallOutline => StoredCallOutline,
    Effect => StoredEffect,
    EffectKind => StoredEffectKind,
    Preview => StoredPreview,
    PlannedCall => StoredCall,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Submission")]
struct StoredSubmission {
    run_id: String,
    plan: Arc<Value>,
    context: Map<String, Value>,
    submitter: Option<String>,
    #[serde(with = "nested")]
    options: Options,
    #[serde(default, skip_serializing_if = "is_false")]
    again: bool,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    session: Option<Membership>,
    #[serde(default, skip_serializing_if = "is_false")]
    has_expressions: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Membership")]
struct StoredMembership {
    name: String,
    setup: String,
    #[serde(default, skip_serializing_if = "is_false")]
    is_wrapped: bool,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    observed: Option<Disposition>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Disposition", rename_all = "snake_case")]
enum StoredDisposition {
    Made,
    Held,
    Refused,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Options")]
struct StoredOptions {
    jobs: NonZeroUsize,
    keep_going: bool,
    rollback_on_error: bool,
    backoff: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    retries: BTreeMap<String, u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Terms")]
struct StoredTerms {
    digest: String,
    policy_digest: String,
    policy_paths: Vec<PathBuf>,
    cwd: PathBuf,
    #[serde(with = "nested")]
    report: Report,
    #[serde(with = "nested")]
    outline: Outline,
    #[serde(with = "nested")]
    steps: Vec<StepTerms>,
    #[serde(with = "nested")]
    previews: Vec<Preview>,
    signers: Option<PathBuf>,
    quorum: usize,
    expires: u64,
    auto: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<Vec<usize>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    mcp_tools: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace: Option<PathBuf>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    foresight: Option<Foresight>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Foresight")]
struct StoredForesight {
    id: String,
    is_rehearsal: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Foreseen")]
struct StoredForeseen {
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why_left: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Value>,
    #[serde(default, with = "nested", skip_serializing_if = "Vec::is_empty")]
    pays: Vec<Price>,
    #[serde(default, skip_serializing_if = "is_false")]
    is_skipped: bool,
    added: usize,
    changed: usize,
    deleted: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StepTerms")]
struct StoredStepTerms {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    listed_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_retries: Option<u32>,
    #[serde(default, skip_serializing_if = "is_false")]
    continues: bool,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    undo: Option<Undo>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    undo_source: Option<UndoSource>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    files: Option<FileAccess>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undo_timeout: Option<u64>,
    #[serde(default, skip_serializing_if = "is_false")]
    is_covered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    beyond: Option<String>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    foreseen: Option<Foreseen>,
    #[serde(default, with = "nested", skip_serializing_if = "Vec::is_empty")]
    pays: Vec<Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    when: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    is_skipped: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Price")]
struct StoredPrice {
    amount: Option<Amount>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    currency: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    payee: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Undo", rename_all = "snake_case")]
enum StoredUndo {
    Call,
    Restore,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "UndoSource", rename_all = "snake_case")]
enum StoredUndoSource {
    Plan,
    Policy,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileAccess", rename_all = "snake_case")]
enum StoredFileAccess {
    Read,
    Change,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outline")]
struct StoredOutline {
    #[serde(with = "nested")]
    steps: Vec<StepOutline>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StepOutline")]
struct StoredStepOutline {
    waits_for: Vec<usize>,
    needs: Vec<usize>,
    #[serde(with = "nested")]
    call: CallOutline,
    #[serde(with = "nested")]
    undo: Option<CallOutline>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    statuses: Vec<usize>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    for_each: Option<Box<LoopOutline>>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    in_loop: Option<InLoop>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "LoopOutline")]
struct StoredLoopOutline {
    body: Range<usize>,
    max_items: usize,
    parallel: usize,
    items: Option<Range<usize>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "InLoop")]
struct StoredInLoop {
    owner: usize,
    written: usize,
    item: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CallOutline")]
struct StoredCallOutline {
    #[serde(with = "nested")]
    effect: Effect,
    second_check: bool,
    results: Vec<usize>,
    parameters: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Effect")]
struct StoredEffect {
    #[serde(with = "nested")]
    kind: EffectKind,
    moves_money: bool,
    sends_data: bool,
    returns_untrusted: bool,
    returns_credentials: bool,
    safe_to_repeat: bool,
    declared: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "EffectKind", rename_all = "snake_case")]
enum StoredEffectKind {
    Read,
    Write,
    Destructive,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Preview")]
struct StoredPreview {
    #[serde(with = "nested")]
    call: PlannedCall,
    #[serde(with = "nested")]
    undo: Option<PlannedCall>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlannedCall")]
struct StoredCall {
    tool: String,
    parameters: Value,
}
