//! Rolls back a whole session by undoing each call whose effect remains, latest first.

use plangate_machine::{Record, Rollback, State};
use serde::Serialize;

use crate::effects::{Diff, claim};
use crate::hook::UnendedCall;
use crate::{
    Decision, Disposition, Error, Gate, History, InputError, Refusal, Result, Run, RunStatus, Session,
    Standing,
};

const UNKNOWN_UNDO: &str = "its undo is no tool that is known here. If it is a function of the agent's program, call `session.rollback()` there";

/// The result of rolling back a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SessionRollback {
    /// The version of this format.
    pub version: u32,
    /// The session's name.
    pub session: String,
    /// The run IDs of the waiting calls that the rollback cancelled.
    pub cancelled: Vec<String>,
    /// The calls that were undone, latest first.
    pub undone: Vec<RolledCall>,
    /// The calls whose effects may remain.
    pub standing: Vec<RolledCall>,
    /// The folders where the rollback saved the files that it overwrote.
    pub kept: Vec<String>,
    /// The run at which the rollback stopped, because it could not be undone yet. Earlier calls were left alone.
    pub stopped_at: Option<String>,
    /// Whether the `stopped_at` run is waiting for a person or is still in progress.
    pub is_waiting: bool,
}

/// One call in a session's rollback.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RolledCall {
    /// The ID of the call's run.
    pub run_id: String,
    /// The tool that was called.
    pub tool: String,
    /// Why the call's effect may remain, or `None` if it was undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Standing>,
    /// The error from undoing the call, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Session {
    /// Returns the file changes that the session's calls have made.
    pub fn diff(&self) -> Result<Diff> {
        self.flush()?;
        let gate = self.gate();
        match gate.session_diff(self.name(), |_| Ok(gate.clone())) {
            Err(Error::NoSuchSession(_)) => Ok(Diff::default()),
            diff => diff,
        }
    }

    /// Calls [`Gate::roll_back_session`] for this session, with the tools that the session has declared.
    pub fn roll_back(
        &self,
        by: &str,
        skip: &[String],
        force: bool,
        mut roll_back: impl FnMut(Run) -> Result<()>,
    ) -> Result<SessionRollback> {
        self.flush()?;
        let gate = self.gate();
        match gate.roll_back_session(self.name(), by, skip, force, |run| roll_back(gate.open(run.id())?)) {
            Err(Error::NoSuchSession(session)) => {
                Ok(SessionRollback { version: 1, session, ..SessionRollback::default() })
            }
            rolled => rolled,
        }
    }
}

impl Gate {
    /// Cancels the session's waiting calls, then passes each call whose effect remains to `roll_back`, latest first.
    /// `roll_back` must request that run's rollback and drive it.
    ///
    /// Continues past calls that have no undo and the runs in `skip`. Stops at a call whose undo fails or has to wait.
    #[doc(hidden)]
    pub fn roll_back_session(
        &self,
        name: &str,
        by: &str,
        skip: &[String],
        force: bool,
        mut roll_back: impl FnMut(&History) -> Result<()>,
    ) -> Result<SessionRollback> {
        let session = self.store()?.find_session(name)?;
        let skip = skip.iter().map(|run| self.store()?.find(run)).collect::<Result<Vec<_>>>()?;
        let (mut standing, unended) = (self.standing_calls(&session)?, self.unended_calls(&session)?);
        if let Some(other) = skip.iter().find(|skipped| standing.iter().all(|(_, run)| run != *skipped)) {
            return Err(InputError::new(format!("run {other} is no call of this session that stands")).into());
        }
        standing.retain(|(_, id)| unended.iter().all(|(call, _)| call.run_id != *id));
        let undone = standing.iter().rev().filter(|(_, id)| !skip.contains(id));
        let undone = undone.map(|(_, id)| Run::load(self, id.clone())).collect::<Result<Vec<_>>>()?;
        Run::require_unchanged(&Vec::from_iter(undone.iter().map(|run| (run, Rollback::default()))), force)?;
        let cancelled = self.cancel_waiting(&session, by)?;
        let mut rolled = SessionRollback { version: 1, session, cancelled, ..SessionRollback::default() };
        rolled.standing.extend(
            unended.into_iter().filter_map(|(call, effect_may_remain)| effect_may_remain.then_some(call)),
        );
        for (_, id) in standing.into_iter().rev() {
            let (mut run, mut error) = (Run::load(self, id.clone())?, None);
            let reason = if skip.contains(&id) {
                Some(Standing::Skipped)
            } else if rolled.stopped_at.is_some() {
                Some(Standing::NotReached)
            } else {
                match roll_back(&run) {
                    Ok(())
                    | Err(Error::Refused(
                        Refusal::NothingToUndo | Refusal::NotApproved | Refusal::InReview(_),
                    )) => {}
                    Err(Error::Invalid(report))
                        if report.violations.iter().all(|found| found.rule == "unknown_tool") =>
                    {
                        error = Some(UNKNOWN_UNDO.to_owned());
                    }
                    Err(failure) => error = Some(failure.to_string()),
                }
                run.refresh()?;
                rolled.kept.extend(run.summary().kept);
                let (state, is_waiting) = (run.state(), !run.status().is_finished());
                if error.is_some() || is_waiting || !state.to_undo().is_empty() {
                    (rolled.stopped_at, rolled.is_waiting) = (Some(id.clone()), is_waiting);
                }
                let otherwise =
                    if state.steps[0].call.in_doubt { Standing::InDoubt } else { Standing::NotReached };
                state
                    .effect_may_remain(0)
                    .then(|| state.standing().next().map_or(otherwise, |(_, reason)| reason))
            };
            let error = error.or(run.summary().steps.swap_remove(0).error.filter(|_| reason.is_some()));
            let call = RolledCall {
                run_id: id,
                tool: run.state().terms.previews[0].call.tool.clone(),
                reason,
                error,
            };
            if reason.is_some() { &mut rolled.standing } else { &mut rolled.undone }.push(call);
        }
        Ok(rolled)
    }

    /// Returns the calls whose end a coding agent never reported, each with whether it may have had a lasting effect.
    fn unended_calls(&self, session: &str) -> Result<Vec<(RolledCall, bool)>> {
        let mut unended = Vec::new();
        for (_, id) in self.sent_calls(session, |state| {
            state.is_hosted() && state.status == RunStatus::Running && state.terms.writes(0)
        })? {
            let run = Run::load(self, id.clone())?;
            let is_covered = run.state().terms.steps[0].is_covered;
            if is_covered && claim::has_ended(self, &id)? {
                continue;
            }
            let changes = if is_covered { UnendedCall::of(self, &run)? } else { None };
            let remedies = changes.as_ref().map(|call| format!(". {}", call.remedies("").join(" ")));
            let error = format!("its end was never reported{}", remedies.unwrap_or_default());
            let tool = run.state().terms.previews[0].call.tool.clone();
            let effect_may_remain = changes.is_some()
                || !is_covered
                || run.state().terms.steps[0].beyond.is_some() && run.disposition() == Disposition::Made;
            unended.push((
                RolledCall { run_id: id, tool, reason: Some(Standing::InDoubt), error: Some(error) },
                effect_may_remain,
            ));
        }
        Ok(unended)
    }

    fn cancel_waiting(&self, session: &str, by: &str) -> Result<Vec<String>> {
        let mut cancelled = Vec::new();
        for id in self.store()?.waiting_calls(session)? {
            let mut run = Run::load(self, id)?;
            let is_unsent = run.state().waits_for_agent() && !run.state().effect_may_remain(0);
            if is_unsent && matches!(run.status(), RunStatus::Pending | RunStatus::Approved) {
                run.decide(Decision::Cancel { by: by.to_owned() })?;
                cancelled.push(run.id().to_owned());
            }
        }
        Ok(cancelled)
    }

    /// Returns the runs whose effects may remain, in the order in which they were sent. That differs from request order
    /// when a call was held.
    fn standing_calls(&self, session: &str) -> Result<Vec<(i64, String)>> {
        let stands = |state: &State| {
            state.effect_may_remain(0) && (state.terms.writes(0) || state.terms.steps[0].undo.is_some())
        };
        self.sent_calls(session, stands)
    }

    pub(crate) fn sent_calls(
        &self,
        session: &str,
        counts: impl Fn(&State) -> bool,
    ) -> Result<Vec<(i64, String)>> {
        let (store, mut standing) = (self.store()?, Vec::new());
        for item in store.items(Some(session))?.into_iter().filter(|item| !item.is_refused) {
            let run = Run::load(self, item.id.clone())?;
            let (state, mut entries) = (run.state(), run.entries().iter());
            let sent =
                entries.rfind(|entry| matches!(entry.record, Record::Intent { call, .. } if !call.undo));
            if let Some(sent) = sent.filter(|_| counts(state)) {
                standing.push((store.place_of(&item.id, sent.seq)?, item.id));
            }
        }
        standing.sort();
        Ok(standing)
    }
}
