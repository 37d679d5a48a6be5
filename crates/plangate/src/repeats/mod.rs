//! Keeps a new run from making again a call that an unfinished one has made.
//!
//! Runs are compared call by call, so no change to the rest of the plan hides a repeat. A call whose values are all
//! known is caught when its plan is handed in. One that waits for a result is caught by its second check.

mod keys;

use std::collections::{HashMap, HashSet};

use plangate_check::Severity;
use plangate_machine::{State, Time};

pub use keys::CallKey;
use keys::Calls;
pub(crate) use keys::spelt_alike;

use crate::time::now;
use crate::{CallId, Error, Finding, Proposal, Result, Run, RunStatus};

/// How long an unfinished run's calls are held against other runs, in milliseconds.
const REPEAT_WINDOW: u64 = 24 * 60 * 60 * 1000;
/// How long a run under way goes by what it last found of other runs, in milliseconds.
const FRESH_FOR: u64 = 250;

/// The calls of other runs that this one is not to repeat.
#[derive(Default)]
pub(crate) struct Repeats {
    /// Each with the id of a run that made it.
    made: HashMap<CallKey, String>,
    /// When the store was last asked, unless the run may repeat what it likes.
    asked_at: Option<Time>,
}

impl Proposal {
    /// The plan's calls that are not safe to repeat, as far as they are known before the run.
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
    /// What unfinished runs, other than the proposal's `own`, have called in the last day.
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
        // While a run stood still, or since its reads were rehearsed, another may have done its job and completed.
        let may_be_overtaken = |run: &&State| {
            let is_rehearsed = run.terms.foresight.as_ref().is_some_and(|foresight| foresight.is_rehearsal);
            run.status != RunStatus::Running
                && (is_rehearsed || run.steps.iter().any(|step| step.call.attempts > 0))
        };
        if let Some(run) = own.filter(may_be_overtaken).filter(|_| has_outward_call) {
            // A session has its own way with a call that is sent again.
            let exempt = if run.submission.session.is_some() { proposal.plan_digest.as_str() } else { "" };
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

    /// Adds the runs that have stopped since the last look, and says whether they brought new calls.
    pub fn refresh(&mut self, proposal: &Proposal, own: &str) -> Result<bool> {
        let known = self.made.len();
        if self.asked_at.is_some_and(|time| now() > time + FRESH_FOR) {
            self.read_index(proposal, own)?;
        }
        Ok(self.made.len() > known)
    }

    /// A run that has made one of the proposal's calls.
    pub fn run_before(&self, proposal: &Proposal) -> Option<&String> {
        (!self.made.is_empty()).then(|| proposal.call_keys().find_map(|key| self.made.get(&key)))?
    }

    /// Like [`Self::run_before`], but only a plan's run. A session has its own way with a call that is sent again.
    pub fn plan_before(&self, proposal: &Proposal) -> Result<Option<String>> {
        let Some(id) = self.run_before(proposal) else { return Ok(None) };
        Ok(Run::load(&proposal.gate, id.clone())?.state().submission.session.is_none().then(|| id.clone()))
    }

    /// Gives the runs whose calls are not in the index.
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

    /// The warning for a call that another run has made.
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

/// The calls of a run that are not safe to repeat, and whose effects may stand.
///
/// Runs often share a command, such as a build. So of one that is completed or `is_driven`, only what pays or sends counts.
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

/// The time before which an unfinished run's calls are no longer held against other runs.
pub fn repeat_cutoff() -> Time {
    now().saturating_sub(REPEAT_WINDOW)
}
