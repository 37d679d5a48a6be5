//! Rechecks a recorded run: its plan before each start, or the undo calls of its rollback.

use std::path::Path;
use std::sync::Arc;

use plangate_check::Inspection;
use plangate_machine::{Rollback, State, Submission, Terms, Undo};
use serde_json::{Value, json};

use super::terms::{is_on_any, schemas_of};
use super::{ANYWHERE, admit_all};
use crate::digest::digest;

use crate::{Context, Error, Gate, Plan, Proposal, Result};

impl Gate {
    /// Rechecks a recorded run under this gate's policy and tools. If the run is rolling back, checks its undo calls
    /// instead of its plan.
    pub fn propose_again(&self, run: &State) -> Result<Proposal> {
        if let Some(rollback) = &run.rollback {
            return self.propose_rollback(run, rollback);
        }
        let plan = plan_of(&run.submission)?;
        let admit = |mut inspection: Inspection| {
            inspection.follow(&run.terms.outline)?;
            admit_all(inspection)
        };
        Ok(self
            .propose_with(self.live_for(&plan)?, plan, run.submission.context.clone(), admit)?
            .placed_like(run))
    }

    /// Checks the undo calls that `rollback` would make. Violations in the forward calls are ignored.
    pub(crate) fn propose_rollback(&self, run: &State, rollback: &Rollback) -> Result<Proposal> {
        let plan = plan_of(&run.submission)?;
        let ((live, on_servers), mut undoes) = (self.reach_for(&plan)?, Vec::new());
        let require = |tool: &String| if on_servers.contains(tool) { live.require(tool) } else { Ok(()) };
        let admit = |mut inspection: Inspection| {
            inspection.follow(&run.terms.outline)?;
            // The policy may have added or removed a step's undo since the run was recorded.
            let mut terms = self.terms(&inspection, &run.submission.plan, "", &Context::new(), self.cwd());
            cover_as_recorded(&mut terms, run);
            undoes = run.undone_by(rollback, &terms);
            // A step may seem to have lost its undo only because its server is down: the policy's undo is looked up by
            // the tool's names, which the server supplies. So require those steps' tools too.
            let lost = run
                .undone_by(rollback, &run.terms)
                .into_iter()
                .filter(|&step| terms.steps[step].undo.is_none());
            let calls = undoes.iter().flat_map(|&step| &terms.previews[step].undo);
            calls
                .chain(lost.map(|step| &terms.previews[step].call))
                .try_for_each(|call| require(&call.tool))?;
            inspection.admit_rollback(&undoes).map_err(Error::Invalid)
        };
        let mut proposal = self
            .propose_with(Arc::clone(&live), plan, run.submission.context.clone(), admit)?
            .placed_like(run);
        proposal.assume_recorded_tools(run);
        if let Some(session) = &run.submission.session {
            proposal.secrets =
                Some(self.secrets_of_call(&self.secrets(), &session.name, &proposal.checked)?);
        }

        let digest = proposal.digest_of_rollback(&undoes);
        let terms = Arc::make_mut(&mut proposal.terms);
        cover_as_recorded(terms, run);
        // Keep the recorded outline of the forward calls, since their tools may have changed or gone.
        for (now, then) in terms.outline.steps.iter_mut().zip(&run.terms.outline.steps) {
            now.call = then.call.clone();
        }
        (terms.digest, terms.auto) = (digest, terms.auto || undoes.is_empty() || run.is_hosted());
        terms.undoes = Some(undoes);
        Ok(proposal)
    }
}

impl Proposal {
    /// Returns the digest that an approval of `terms` must name. It covers either the plan with its predicted changes,
    /// or only the rollback.
    pub(crate) fn digest_for(&self, terms: &Terms) -> String {
        match (&terms.undoes, &terms.foresight) {
            (Some(steps), _) => self.digest_of_rollback(steps),
            (None, Some(foresight)) => digest(&json!({"plan": self.digest, "foresight": foresight.id})),
            (None, None) => self.digest.clone(),
        }
    }

    fn digest_of_rollback(&self, steps: &[usize]) -> String {
        digest(&json!({"plan": self.digest, "undoes": steps}))
    }

    /// Like [`Self::require_secrets`], but also requires the secrets concealed in results that later calls may use.
    pub(crate) fn require_secrets_of(&self, run: &State) -> Result<()> {
        let secrets = self.require_secrets()?;
        let used: Vec<usize> = match &self.terms.undoes {
            None => (0..run.steps.len()).collect(),
            Some(steps) => steps
                .iter()
                .flat_map(|&step| {
                    let outline = &self.terms.outline.steps[step];
                    outline
                        .undo
                        .iter()
                        .flat_map(|undo| undo.results.clone())
                        .chain(outline.in_loop.map(|place| place.owner))
                })
                .collect(),
        };
        let outputs = used.into_iter().filter_map(|step| run.steps[step].result.as_deref());
        outputs
            .filter(|output| !output.hidden.is_empty())
            .try_for_each(|output| secrets.reveal(output).map(drop))
    }

    fn placed_like(self, run: &State) -> Self {
        if run.terms.cwd == Path::new(ANYWHERE) { self.portable() } else { self }
    }

    /// Uses the recorded schemas for the tools of any server that is down, so that an outage alone voids no approval.
    ///
    /// Only for a rollback, after checking that it calls none of those tools.
    fn assume_recorded_tools(&mut self, run: &State) {
        let (live, mut schemas) = (&self.live, schemas_of(&self.checked));
        for (tool, recorded) in &run.terms.mcp_tools {
            if let Some(schema) = schemas.get_mut(tool.as_str())
                && !live.toolbox.has(tool)
                && is_on_any(live.missing.keys(), recorded)
            {
                *schema = Some(recorded.clone());
            }
        }
        self.digest = self.gate.digest_of(
            &self.plan_digest,
            &self.context,
            &schemas,
            &self.terms.cwd,
            run.terms.workspace.as_deref(),
        );
        Arc::make_mut(&mut self.terms).mcp_tools = self.gate.on_servers(&schemas);
    }
}

/// Copies the recorded workspace coverage into `terms`. Checkpoints exist for the calls that were covered when the run
/// was recorded, whatever the current workspace covers.
fn cover_as_recorded(terms: &mut Terms, run: &State) {
    terms.workspace.clone_from(&run.terms.workspace);
    for (now, then) in
        terms.steps.iter_mut().zip(&run.terms.steps).filter(|(now, then)| now.is_covered || then.is_covered)
    {
        now.undo = now.undo.filter(|undo| *undo == Undo::Call).or(then.is_covered.then_some(Undo::Restore));
        (now.is_covered, now.beyond) = (then.is_covered, then.beyond.clone());
    }
}

/// Parses the plan that a run recorded.
pub(crate) fn plan_of(submission: &Submission) -> Result<Plan> {
    Ok(match &submission.session {
        Some(_) => Plan::of_recorded_call(&submission.plan)?,
        None if submission.has_expressions => Plan::from_value(Value::clone(&submission.plan))?,
        None => Plan::from_old_record(Value::clone(&submission.plan))?,
    })
}
