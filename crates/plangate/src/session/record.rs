//! A session's log of calls, and finding the call that is waiting for a decision.

use plangate_check::{MASK, Masker, PlannedCall, credentials_in, mask_by_position, numbers, short_id};
use plangate_machine::{Entry, Record};
use serde::Serialize;
use serde_json::Value;

use super::UNNAMED;
use crate::store::Refused;
use crate::time::timestamp;
use crate::{Disposition, Error, Filter, Finding, Gate, History, LogLine, Result, Run, RunStatus, Timestamp};

/// The full log of a session.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SessionLog {
    /// The version of this format.
    pub version: u32,
    /// The session's name.
    pub session: String,
    /// The session's calls, in the order in which they were requested.
    pub calls: Vec<SessionCall>,
}

/// One call of a session, with its credentials masked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SessionCall {
    /// The ID of the call's run. A refused call has none.
    pub run_id: Option<String>,
    /// When the call was requested.
    pub at: Timestamp,
    /// The agent that requested the call.
    pub agent: Option<String>,
    /// The tool and its parameters.
    #[serde(flatten)]
    pub call: PlannedCall,
    /// The policy's decision on the call.
    pub decision: Disposition,
    /// Whether the session was in observe mode, so that the call was made regardless of the decision.
    pub observed: bool,
    /// The status of the call's run.
    pub status: Option<RunStatus>,
    /// What the check found.
    pub findings: Vec<Finding>,
    /// The tool's result, or null.
    pub result: Value,
    /// The call's error, or the reason why it was rejected.
    pub error: Option<String>,
    /// The journal records of the call's run.
    pub records: Vec<LogLine>,
}

impl Gate {
    /// Returns the log of the session `name` or, for `last`, of the most recently active session.
    #[doc(hidden)]
    pub fn session_log(&self, name: &str) -> Result<SessionLog> {
        let (store, mut calls) = (self.store()?, Vec::new());
        // Share one masker across the calls, since a call may quote a credential that an earlier one returned.
        let (session, mut masker) = (store.find_session(name)?, Masker::default());
        for item in store.items(Some(&session))? {
            if item.is_refused {
                calls.extend(store.refusal(&item.id)?.map(|refused| self.refused_call(refused, &masker)));
                continue;
            }
            let run = Run::load(self, item.id)?;
            let state = run.state();
            let result = state.steps[0].result.iter();
            masker.learn(
                result.flat_map(|output| {
                    credentials_in(&output.value, &state.terms.outline.steps[0].call.effect)
                }),
            );
            calls.push(SessionCall::of(&run, &masker));
        }
        Ok(SessionLog { version: 1, session, calls })
    }

    fn refused_call(&self, refused: Refused, masker: &Masker) -> SessionCall {
        let Refused { at, submitter, tools, report, asked, .. } = refused;
        let mut plan = asked.map(|asked| asked.plan).unwrap_or_default();
        for leak in report.findings().filter(|found| found.rule == "sensitive_data_exposure") {
            plan.pointer_mut(&leak.path).into_iter().for_each(|value| *value = MASK.into());
        }
        let parameters =
            self.secrets().conceal(numbers::shown(&plan["steps"][0]["parameters"]).into_owned()).value;
        SessionCall {
            run_id: None,
            at,
            agent: submitter,
            call: PlannedCall {
                tool: tools.concat(),
                parameters: masker.value(&mask_by_position(&parameters)),
            },
            decision: Disposition::Refused,
            observed: false,
            status: None,
            findings: report.findings().cloned().collect(),
            result: Value::Null,
            error: None,
            records: Vec::new(),
        }
    }

    /// Resolves `last` for someone who is about to decide on a run with this `status`.
    ///
    /// An agent keeps making calls while one is held, so if the latest run is a session's call, this returns the latest
    /// call with `status`. If several agents have such calls, it fails with [`Error::SeveralWaiting`].
    #[doc(hidden)]
    pub fn last_waiting(&self, status: RunStatus) -> Result<String> {
        let store = self.store()?;
        let last = Run::load(self, store.find("last")?)?;
        if !last.state().waits_for_agent() {
            return Ok(last.id().to_owned());
        }
        let (mut waiting, mut shown) = (Vec::<(String, Option<String>, String)>::new(), Vec::new());
        for listing in store.list(&Filter { status: Some(status), limit: Some(100), ..Filter::default() })? {
            let run = Run::load(self, listing.run_id)?;
            let Some(session) = run.state().submission.session.as_ref().map(|session| &session.name) else {
                continue;
            };
            // An unnamed proxy gets a new session when it restarts, but is still the same agent.
            let has_ended = session.starts_with(UNNAMED) && !store.is_locked(session);
            let is_listed = |(_, agent, own): &(_, _, String)| {
                *agent == listing.submitter && (has_ended || own == session)
            };
            if !waiting.iter().any(is_listed) {
                let (tool, agent) = (
                    &run.state().terms.previews[0].call.tool,
                    listing.submitter.as_deref().unwrap_or_default(),
                );
                shown.push(format!("{} ({tool}, by {agent})", short_id(run.id())));
                waiting.push((run.id().to_owned(), listing.submitter, session.clone()));
            }
        }
        match &waiting[..] {
            [] => Ok(last.id().to_owned()),
            [(id, ..)] => Ok(id.clone()),
            _ => Err(Error::SeveralWaiting(shown)),
        }
    }
}

impl History {
    /// Returns the policy's decision on the run: the strictest of those at submission and at its second checks.
    pub fn disposition(&self) -> Disposition {
        let session = self.state().submission.session.as_ref();
        session.and_then(|session| session.observed).unwrap_or_else(|| {
            let of_record = |entry: &Entry| match &entry.record {
                Record::Submitted { terms, .. } if !terms.auto => Disposition::Held,
                Record::Checked { call, ruling, .. } if !call.undo => (*ruling).into(),
                _ => Disposition::Made,
            };
            self.entries.iter().map(of_record).max().unwrap_or(Disposition::Made)
        })
    }
}

impl SessionCall {
    /// Returns the call without its records, and without its result if that is large.
    #[must_use]
    #[doc(hidden)]
    pub fn brief(self) -> Self {
        let result = if crate::view::fits(&self.result, crate::view::SMALL_RESULT_BYTES) {
            self.result
        } else {
            Value::Null
        };
        Self { result, records: Vec::new(), ..self }
    }

    pub(crate) fn of(run: &History, masker: &Masker) -> Self {
        let (state, mut summary) = (run.state(), run.summary());
        let (step, preview) = (summary.steps.swap_remove(0), &state.terms.previews[0].call);
        Self {
            run_id: Some(summary.run_id),
            at: timestamp(state.created_at),
            agent: state.submission.submitter.clone(),
            call: PlannedCall { tool: preview.tool.clone(), parameters: masker.value(&preview.parameters) },
            decision: run.disposition(),
            observed: !state.is_hosted()
                && state.submission.session.as_ref().is_some_and(|session| session.observed.is_some()),
            status: Some(summary.status),
            findings: state.terms.report.warnings.clone(),
            result: masker.value(&step.result),
            error: step.error.or(summary.reason),
            records: run.log(1),
        }
    }
}
