//! Stops a new run from repeating a call that an unfinished run has already made.
//!
//! Runs are compared call by call, so changing the rest of the plan cannot hide a repeat. A call whose values are all
//! known is caught when its plan is submitted. A call that depends on a result is caught by its second check.

mod keys;

use std::collections::{HashMap, HashSet};

use plangate_check::Severity;
use plangate_machine::{State, Time};

pub use keys::CallKey;
use keys::Calls;
pub(crate) use keys::spelt_alike;

use crate::time::now;
use crate::{CallId, Error, Finding, Proposal, Result, Run, RunStatus};

/// How long an unfinished run's calls block the same calls in other runs, in milliseconds.
const REPEAT_WINDOW: u64 = 24 * 60 * 60 * 1000;
/// How long a running run caches the other runs' calls before querying the store again, in milliseconds.
const FRESH_FOR: u64 = 250;

/// The calls made by other runs that this run must not repeat.
#[derive(Default)]
pub(crate) struct Repeats {
    /// Maps each call to the id of a run that made it.
    made: HashMap<CallKey, String>,
    /// When the store was last queried. `None` if this run is not checked for repeats.
    asked_at: Option<Time>,
}

impl Proposal {
    /// Returns the keys of the plan's calls that are unsafe to repeat, for the calls that are known before the run.
    pub fn call_keys(&self) -> impl Iterator<Item = CallKey> {
        let calls = Calls::of_proposal(self);
        calls
            .unrepeatable()
            .filter(move |&step| calls.is_planned(step))
            .map(move |step| calls.planned_key(step))
    }

    /// Refuses the plan if it would repeat a call of `earlier`, an unfinished run.
    pub fn refuse_repeat_of(&self, earlier: &State) -> Result<()> {
        let (calls, made) = (Calls::of_proposal(self), HashSet::<_>::from_iter(made_calls(earlier, false)));
        let repeated = calls
            .unrepeatable()
            .filter(|&step| calls.is_planned(step) && made.contains(&calls.planned_key(step)));
        let steps: Vec<_> = repeated.map(|step| self.terms.steps[step].id.clone()).collect();
        if steps.is_empty() {
            return Ok(());
        }
        Err(Error::Unfinished { run_id: earlier.submission.run_id.clone(), status: earlier.status, steps })
    }
}

impl Repeats {
    /// Finds the calls that unfinished runs have made in the last day. `own` is the proposal's own run, which is
    /// excluded.
    pub fn find(proposal: &Proposal, own: Option<&State>) -> Result<Self> {
        let (calls, mut repeats) = (Calls::of_proposal(proposal), Self::default());
        let Some(store) = proposal.gate.store().ok().filter(|_| calls.unrepeatable().next().is_some()) else {
            return Ok(repeats);
        };
        let has_outward_call = calls.unrepeatable().any(|step| calls.is_outward(step));
        for id in repeats.read_index(proposal, own.map_or("", |run| &run.submission.run_id))? {
            let is_driven = store.is_locked(&id);
            if !is_driven || has_outward_call {
                let keys = made_calls(Run::load(&proposal.gate, id.clone())?.state(), is_driven);
                repeats.add(&id, keys);
            }
        }
        // Another run may have done the same job and completed while this run was stopped, or since its reads were
        // rehearsed.
        let may_be_overtaken = |run: &&State| {
            let is_rehearsed = run.terms.foresight.as_ref().is_some_and(|foresight| foresight.is_rehearsal);
            run.status != RunStatus::Running
                && (is_rehearsed || run.steps.iter().any(|step| step.call.attempts > 0))
        };
        if let Some(run) = own.filter(may_be_overtaken).filter(|_| has_outward_call) {
            // Sessions handle resent calls themselves, so for a session's call, ignore runs of the same plan.
            let exempt = run.submission.session.as_ref().map(|_| proposal.plan_digest.as_str());
            for (id, keys) in store.calls_completed_after(
                &run.submission.run_id,
                repeat_cutoff().max(run.created_at),
                exempt,
            )? {
                repeats.add(&id, keys);
            }
        }
        Ok(repeats)
    }

    /// Adds the calls of runs that have stopped since the last query, if that is stale. Returns whether any call is
    /// new.
    pub fn refresh(&mut self, proposal: &Proposal, own: &str) -> Result<bool> {
        let known = self.made.len();
        if self.asked_at.is_some_and(|time| now() > time + FRESH_FOR) {
            self.read_index(proposal, own)?;
        }
        Ok(self.made.len() > known)
    }

    /// Returns the id of a run that has already made one of the proposal's calls.
    pub fn run_before(&self, proposal: &Proposal) -> Option<&String> {
        (!self.made.is_empty()).then(|| proposal.call_keys().find_map(|key| self.made.get(&key)))?
    }

    /// Like [`Self::run_before`], but returns `None` if the run found is a session's call. Sessions handle resent calls
    /// themselves.
    pub fn plan_before(&self, proposal: &Proposal) -> Result<Option<String>> {
        let Some(id) = self.run_before(proposal) else { return Ok(None) };
        Ok(Run::load(&proposal.gate, id.clone())?.state().submission.session.is_none().then(|| id.clone()))
    }

    /// Adds the calls in the store's index, and returns the ids of the unfinished runs that are not indexed.
    fn read_index(&mut self, proposal: &Proposal, own: &str) -> Result<Vec<String>> {
        let mut unindexed = Vec::new();
        self.asked_at = Some(now());
        for (id, keys) in proposal.gate.store()?.calls_since(repeat_cutoff(), &proposal.plan_digest)? {
            match keys {
                _ if id == own => {}
                Some(keys) => self.add(&id, keys),
                None => unindexed.push(id),
            }
        }
        Ok(unindexed)
    }

    fn add(&mut self, run: &str, keys: Vec<CallKey>) {
        self.made.extend(keys.into_iter().map(|key| (key, run.to_owned())));
    }

    /// Returns a warning if another run has already made this call.
    pub fn warning(&self, run: &State, call: CallId) -> Option<Finding> {
        let calls = Calls::of_run(run);
        if self.made.is_empty()
            || call.undo
            || !run.terms.outline.is_call(call.step)
            || !calls.is_unrepeatable(call.step)
        {
            return None;
        }
        let earlier = self.made.get(&calls.real_key(call.step, run))?;
        Some(Finding {
            rule: "repeated_call".to_owned(),
            severity: Severity::High,
            category: "safety".to_owned(),
            step_id: Some(run.terms.steps[call.step].id.clone()),
            message: "Another run has already made this call".to_owned(),
            detail: format!("Run {earlier} called the same tool with the same values"),
            help: "Count the step as failed and run the plan without it, or accept this warning to make the call again".to_owned(),
            path: format!("/steps/{}", run.terms.outline.written(call.step)),
            ..Finding::default()
        })
    }
}

/// Returns the keys of a run's calls that are unsafe to repeat and whose effects may still be in place.
///
/// Runs often share a command, such as a build. So if the run is completed or is still being driven (`is_driven`), only
/// calls that pay or send data count.
pub fn made_calls(run: &State, is_driven: bool) -> Vec<CallKey> {
    let (calls, counts_all) = (Calls::of_run(run), !is_driven && run.status != RunStatus::Completed);
    let made = calls
        .unrepeatable()
        .filter(|&step| run.effect_may_remain(step) && (counts_all || calls.is_outward(step)));
    let mut keys: Vec<_> = made
        .flat_map(|step| {
            calls
                .is_planned(step)
                .then(|| calls.planned_key(step))
                .into_iter()
                .chain([calls.real_key(step, run)])
        })
        .collect();
    keys.dedup();
    keys
}

/// Returns the time before which an unfinished run's calls no longer count as repeats.
pub fn repeat_cutoff() -> Time {
    now().saturating_sub(REPEAT_WINDOW)
}
