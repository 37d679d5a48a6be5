//! Records refused plans and calls in the store.

use plangate_check::Masker;
use serde_json::Value;

use crate::live::Live;
use crate::store::{Asked, Refused};
use crate::{Context, Error, Gate, Report, Result, Timestamp};

/// A plan or a call as it was proposed, and who proposed it.
#[derive(Clone, Copy)]
pub(crate) struct Proposed<'a> {
    pub plan: &'a Value,
    pub context: &'a Context,
    pub submitter: Option<&'a str>,
    pub session: Option<&'a str>,
}

impl Gate {
    /// Records the refusal and returns the error for `report`. The plan is refused even if recording fails.
    pub(crate) fn refuse(&self, live: &Live, attempt: Proposed<'_>, mut report: Box<Report>) -> Error {
        let _ = self.record_refusal(live, attempt, &mut report);
        Error::Invalid(report)
    }

    /// Conceals the secrets that `report` quotes, and records it.
    pub(crate) fn record_refusal(
        &self,
        live: &Live,
        attempt: Proposed<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let secrets = self.secrets();
        secrets.conceal_report(report);
        let store = self.store()?;
        let named =
            attempt.plan["steps"].as_array().into_iter().flatten().filter_map(|step| step["tool"].as_str());
        let tools = std::collections::BTreeSet::from_iter(named).into_iter();
        let refused = Refused {
            id: String::new(),
            at: Timestamp::now(),
            submitter: attempt.submitter.map(str::to_owned),
            session: attempt.session.map(str::to_owned),
            tools: tools
                .map(|tool| Masker::default().message(&secrets.conceal_text(tool.to_owned())))
                .collect(),
            report: report.clone(),
            asked: Some(Asked {
                plan: attempt.plan.clone(),
                context: attempt.context.clone(),
                cwd: self.cwd().to_owned(),
                setup: self.record_setup(live)?.to_owned(),
            }),
        };
        store.record_refusal(refused, self.policy_name())
    }

    /// Returns a prefix of the policy's digest, long enough to tell whether a call was judged under this policy.
    pub(crate) fn policy_name(&self) -> &str {
        &self.policy_digest()[..16]
    }
}
