//! Submits a plan without starting the same job twice.

use std::sync::Arc;

use plangate_machine::{Event, Machine, Membership, State, Submission};
use serde_json::{Value, json};

use crate::call::Executor;
use crate::digest::digest;
use crate::effects::DraftRun;
use crate::outbox::is_traceparent;
use crate::refusal::Proposed;
use crate::repeats::Repeats;
use crate::store::NewRun;
use crate::time::now;
use crate::{Call, CallId, Error, Gate, Options, Outcome, Proposal, Result, Run, RunStatus, Store};

/// Options for submitting a plan.
#[derive(Clone, Debug, Default)]
pub struct Submit {
    /// Who submits the plan. Nobody with this name can approve the run.
    pub submitter: Option<String>,
    /// An idempotency key. The same submitter gets the same run back when submitting the key again.
    pub key: Option<String>,
    /// Creates a new run even if it may repeat what an unfinished run did.
    pub again: bool,
    /// Rehearses the steps that can run without lasting effects before asking for approval, like `approval.rehearse`.
    pub rehearse: bool,
    /// The run's options, unless they are overridden when it starts.
    pub options: Options,
    /// The ids and results of steps that an earlier run completed, in order of completion.
    pub completed: Vec<(String, Value)>,
    /// The W3C trace context for the run to join. Defaults to the environment variable `TRACEPARENT`.
    pub traceparent: Option<String>,
}

impl Gate {
    /// Records a pending run, or reuses the plan's latest run if that is still waiting to start.
    ///
    /// Fails with [`Error::Unfinished`] if the latest run is in progress, or is unfinished and has called a tool that
    /// is not safe to repeat. Also fails if any unfinished run of the last day has made one of this plan's calls, and
    /// that call is not safe to repeat.
    pub fn submit(&self, proposal: Proposal, how: Submit) -> Result<Run> {
        self.submit_with(proposal, how, &mut |_| None)
    }

    /// Like [`Self::submit`], for a caller that executes function calls itself. `read` executes a rehearsal's function
    /// calls, or returns `None` to leave a call for the real run.
    #[doc(hidden)]
    pub fn submit_with(
        &self,
        proposal: Proposal,
        how: Submit,
        read: &mut dyn FnMut(&Call) -> Option<Outcome>,
    ) -> Result<Run> {
        let (proposal, mut draft) = (Arc::new(proposal), None);
        let mut foresee = || match proposal.draft(&how, read) {
            Err(Error::Invalid(report)) => Err(self.refuse(&proposal.live, proposal.attempt(&how), report)),
            foreseen => foreseen,
        };
        let Ok(store) = self.store() else {
            return match proposal.checked.rolling_budget() {
                Some(budget) => Err(Error::BudgetNeedsStore(budget.name.clone())),
                None => Run::create(&proposal, &foresee()?, &how, None),
            };
        };
        let (job, key) = (proposal.job(), how.key.as_ref().map(|key| digest(&json!([how.submitter, key]))));
        loop {
            if let Some(id) = key.as_deref().map(|key| store.with_key(key)).transpose()?.flatten() {
                return self.same_submission(id, &proposal);
            }
            let latest = store.latest_of_job(&job)?;
            if !how.again && how.completed.is_empty() {
                // Fixing the context of a run that failed halfway makes a new job, which must not repeat the first
                // half.
                if let Some(id) =
                    store.latest_of_plan(&proposal.plan_digest)?.filter(|id| Some(id) != latest.as_ref())
                {
                    let run = Run::load(self, id)?;
                    if run.state().has_loose_ends() {
                        return Err(Error::unfinished(run.state()));
                    }
                }

                let waiting =
                    latest.clone().map(|id| self.take_up(store, id, &proposal, &how)).transpose()?.flatten();
                if let Some(id) =
                    Repeats::find(&proposal, waiting.as_ref().map(|run| run.state()))?.run_before(&proposal)
                {
                    proposal.refuse_repeat_of(Run::load(self, id.clone())?.state())?;
                }
                if let Some(mut run) = waiting {
                    return run.look_again(&proposal).map(|()| run);
                }
            }
            if let Some(report) = proposal.overdraft(how.submitter.as_deref())? {
                return Err(self.refuse(&proposal.live, proposal.attempt(&how), report));
            }
            let new =
                NewRun { plan: proposal.plan_digest.clone(), job: job.clone(), latest, key: key.clone() };
            let foreseen = draft.take().map_or_else(&mut foresee, Ok)?;
            match Run::create(&proposal, draft.insert(foreseen), &how, Some(new)) {
                Err(Error::Conflict(_)) => {}
                created => return created,
            }
        }
    }

    /// Returns the plan's latest run, if it has made progress and could still continue.
    #[doc(hidden)]
    pub fn unfinished_run(&self, proposal: &Proposal) -> Result<Option<Run>> {
        let Ok(store) = self.store() else { return Ok(None) };
        let latest =
            store.latest_of_plan(&proposal.plan_digest)?.map(|id| Run::load(self, id)).transpose()?;
        Ok(latest.filter(|run| {
            let state = run.state();
            let has_progress = state.steps.iter().any(|step| step.call.attempts > 0 || step.result.is_some());
            has_progress && !state.is_closed() && !state.is_pruned
        }))
    }

    fn same_submission(&self, id: String, proposal: &Proposal) -> Result<Run> {
        let run = Run::load(self, id.clone())?;
        let earlier = &run.state().submission;
        if earlier.plan == proposal.plan && earlier.context == proposal.context {
            Ok(run)
        } else {
            Err(Error::KeyReused(id))
        }
    }

    fn take_up(&self, store: &Store, id: String, proposal: &Proposal, how: &Submit) -> Result<Option<Run>> {
        // Check the lock before loading, so that a run that stops in between is loaded with all of its records.
        let is_driven = store.is_locked(&id);
        let run = Run::load(self, id)?;
        Ok(proposal.reuses_run(run.state(), is_driven, how)?.then_some(run))
    }
}

impl Proposal {
    /// Whether to reuse the job's `latest` run instead of creating one. Fails with [`Error::Unfinished`] if that run
    /// blocks a new one.
    pub fn reuses_run(&self, latest: &State, is_driven: bool, how: &Submit) -> Result<bool> {
        if latest.has_loose_ends() || is_driven && latest.status == RunStatus::Running {
            return Err(Error::unfinished(latest));
        }
        Ok(matches!(latest.status, RunStatus::Pending | RunStatus::Approved)
            && latest.rollback.is_none()
            && latest.terms.digest == self.digest_for(&latest.terms)
            // An unapproved rehearsal is redone, since what it read may be stale.
            && match latest.terms.foresight.as_ref().is_some_and(|foresight| foresight.is_rehearsal) {
                true => latest.status == RunStatus::Approved,
                false => !self.is_to_be_rehearsed(how)?,
            }
            && latest.submission.submitter == how.submitter
            && how.key.is_none())
    }

    /// The digest of the plan alone, without its context.
    pub fn plan_digest(&self) -> &str {
        &self.plan_digest
    }

    /// Creates the state machine for a new run of this plan, with a random id, for a driver to store.
    pub fn machine(self: &Arc<Self>, how: &Submit) -> Result<Machine> {
        if how.rehearse {
            return Err(Error::NeedsStore("a rehearsal"));
        }
        self.machine_in(&DraftRun::of(self)?, None, how)
    }

    fn attempt<'a>(&'a self, how: &'a Submit) -> Proposed<'a> {
        Proposed {
            plan: &self.plan,
            context: &self.context,
            submitter: how.submitter.as_deref(),
            session: None,
        }
    }

    pub(crate) fn machine_in(
        self: &Arc<Self>,
        draft: &DraftRun,
        session: Option<Membership>,
        how: &Submit,
    ) -> Result<Machine> {
        let submission = Submission {
            run_id: draft.run_id.clone(),
            session,
            plan: Arc::clone(&self.plan),
            context: self.context.clone(),
            submitter: how.submitter.clone(),
            options: how.options.clone(),
            again: how.again || !how.completed.is_empty(),
            has_expressions: !self.checked.plan().is_call,
            traceparent: how
                .traceparent
                .clone()
                .or_else(|| std::env::var("TRACEPARENT").ok())
                .filter(|context| is_traceparent(context)),
        };
        let mut machine = Machine::submit(submission, Arc::clone(&draft.terms), now())?;
        if !how.completed.is_empty() {
            self.seed(&mut machine, &how.completed)?;
        }
        Ok(machine)
    }

    /// Returns the digest that identifies the job: the plan, and its calls' parameters with the context filled in.
    pub fn job(&self) -> String {
        let calls: Vec<_> = self.terms.previews.iter().map(|step| &step.call.parameters).collect();
        digest(&json!([self.plan_digest, calls]))
    }

    fn seed(self: &Arc<Self>, machine: &mut Machine, completed: &[(String, Value)]) -> Result<()> {
        let executor = Executor::new(Arc::clone(self), &machine.state().submission.run_id)?;
        let ids = self.terms.steps.iter().enumerate().map(|(index, step)| (step.id.as_str(), index));
        let ids: std::collections::HashMap<_, _> = ids.collect();
        for (id, result) in completed {
            let step = *ids.get(id.as_str()).ok_or_else(|| crate::Refusal::NoSuchStep(id.clone()))?;
            // What the earlier run paid counts toward this one's limits.
            let pays = self.terms.outline.steps[step].call.effect.moves_money;
            let verdict = pays.then(|| executor.check(CallId { step, undo: false }, machine.state()));
            let (result, payments) =
                (executor.secrets().conceal(result.clone()), verdict.unwrap_or_default().payments);
            machine.handle(Event::Seed { step, result, payments }, now())?;
        }
        Ok(())
    }
}
