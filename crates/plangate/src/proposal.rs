//! A plan that may be approved, and the digest that an approval is bound to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use plangate_check::{AutoApproval, Checked, EffectKind, OnFail, Step};
use plangate_machine::{DEFAULT_RETRIES, State, StepTerms, Terms, Undo};
use serde_json::{Value, json};

use crate::digest::digest;
use crate::live::{Live, tools_of};
use crate::{Context, Error, Gate, InputError, Options, Plan, Report, Result, Secrets, Sheet};

const DIGEST_VERSION: u32 = 1;
const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);
const SELF_RESTORING: [&str; 3] = ["fs.write", "fs.move", "fs.delete"];

/// A plan that is valid against the live tools. Nothing else can be submitted, and it serves one run.
pub struct Proposal {
    pub(crate) gate: Gate,
    pub(crate) live: Arc<Live>,
    pub(crate) checked: Checked,
    pub(crate) plan: Arc<Value>,
    pub(crate) context: Context,
    pub(crate) plan_digest: String,
    pub(crate) terms: Arc<Terms>,
}

impl Gate {
    /// Checks a plan against the tools that a run can call, starting the MCP servers that it needs.
    ///
    /// A plan with a violation gives [`Error::Invalid`]. Nothing is recorded and nothing is called.
    pub fn propose(&self, plan: Plan, context: Context) -> Result<Proposal> {
        let proposal = self.propose_as_named(plan, context)?;
        proposal.live.require_unambiguous(proposal.checked.plan())?;
        Ok(proposal)
    }

    /// Takes a bare name for the tool of the one server that is up and has it.
    fn propose_as_named(&self, plan: Plan, context: Context) -> Result<Proposal> {
        let live = self.live_for(&plan)?;
        let written = serde_json::to_value(&plan).map_err(|error| InputError::new(error.to_string()))?;
        let checked = live.checker.inspect(plan, Some(&context))?.admit().map_err(Error::Invalid)?;
        let plan_digest = digest(&written);
        let terms = Arc::new(self.terms(&checked, &plan_digest, &context, self.cwd()));
        Ok(Proposal {
            gate: self.clone(),
            live,
            checked,
            plan: Arc::new(written),
            context,
            plan_digest,
            terms,
        })
    }

    /// Checks a recorded run's plan again, under this gate's policy and tools.
    pub fn propose_again(&self, run: &State) -> Result<Proposal> {
        let plan = Plan::from_record(Value::clone(&run.submission.plan))?;
        let proposal = self.propose_as_named(plan, run.submission.context.clone())?;
        let Proposal { live, checked, plan_digest, context, .. } = &proposal;
        match live.require_unambiguous(checked.plan()) {
            // The digest covers each tool's full name, so the same digest means the same tools.
            Err(error)
                if self.terms(checked, plan_digest, context, &run.terms.cwd).digest != run.terms.digest =>
            {
                Err(error)
            }
            _ => Ok(proposal),
        }
    }

    fn terms(&self, checked: &Checked, plan_digest: &str, context: &Context, cwd: &Path) -> Terms {
        let approval = &self.policy().approval;
        let schemas: BTreeMap<_, _> =
            tools_of(checked.plan()).into_iter().map(|tool| (tool, schema(checked, tool))).collect();
        let bound = json!({
            "version": DIGEST_VERSION,
            "plan": plan_digest,
            "context": context,
            "policy": self.policy_digest(),
            "tools": schemas,
            "cwd": cwd.to_string_lossy(),
        });
        Terms {
            digest: digest(&bound),
            policy_digest: self.policy_digest().to_owned(),
            policy_paths: self.setup().policy_paths.clone(),
            cwd: cwd.to_owned(),
            report: checked.report().clone(),
            outline: checked.outline().clone(),
            steps: checked.plan().steps.iter().map(|step| self.step_terms(step)).collect(),
            previews: checked.previews(),
            signers: self.signers(),
            quorum: approval.quorum.map_or(1, usize::from),
            expires: approval.expires.unwrap_or(DEFAULT_EXPIRY).as_millis().try_into().unwrap_or(u64::MAX),
            auto: approval.auto.is_some_and(|auto| starts_unattended(auto, checked)),
        }
    }

    fn step_terms(&self, step: &Step) -> StepTerms {
        let restores = SELF_RESTORING.contains(&step.call.tool.as_str()) && !self.setup().delegates_all;
        StepTerms {
            id: step.id.clone(),
            max_retries: step.max_retries,
            continues: step.on_fail == OnFail::Continue,
            undo: step.undo.as_ref().map(|_| Undo::Call).or(restores.then_some(Undo::Restore)),
        }
    }
}

impl Proposal {
    /// The same proposal with no path of this machine in its terms, for a run that several machines share.
    #[must_use]
    pub fn portable(self) -> Self {
        let mut terms = self.gate.terms(&self.checked, &self.plan_digest, &self.context, Path::new("."));
        terms.policy_paths.clear();
        terms.signers = terms.signers.map(|path| path.file_name().unwrap_or_default().into());
        Self { terms: Arc::new(terms), ..self }
    }

    /// The report, which is valid and may have warnings.
    pub fn report(&self) -> &Report {
        &self.terms.report
    }

    /// The digest, the outline and all else that an approval is given for.
    pub fn terms(&self) -> &Arc<Terms> {
        &self.terms
    }

    /// What a run would do, as far as it is known: a dry run.
    pub fn sheet(&self, options: &Options) -> Sheet {
        Sheet::of(&self.plan, &self.terms, options)
    }

    /// [`Options::retries`] by which a failed step is tried again even if it is not known to be safe to repeat,
    /// unless it pays or sends something. The steps in `regardless` are tried again even then.
    pub fn eager_retries(&self, regardless: &BTreeSet<String>) -> BTreeMap<String, u32> {
        let steps = self.terms.steps.iter().zip(&self.terms.outline.steps);
        let eager = steps.filter(|(step, outline)| {
            let effect = outline.call.effect;
            let is_outward = effect.moves_money || effect.sends_data && effect.kind != EffectKind::Read;
            step.max_retries.is_none() && (!is_outward || regardless.contains(&step.id))
        });
        eager.map(|(step, _)| (step.id.clone(), DEFAULT_RETRIES)).collect()
    }

    /// Whether the servers' tools are still those that the plan was checked against. It may start a server.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(Arc::ptr_eq(&self.live, &self.gate.live_for(self.checked.plan())?))
    }

    /// The gate's secrets, or an error that names one that the plan or its commands need and lack.
    pub fn require_secrets(&self) -> Result<Secrets> {
        let secrets = self.gate.secrets();
        self.checked.secret_names().into_iter().try_for_each(|name| secrets.get(name).map(drop))?;
        tools_of(self.checked.plan()).into_iter().try_for_each(|tool| self.live.require_env(tool))?;
        Ok(secrets)
    }
}

/// A tool's definition without its prose, which changes nothing about a call.
fn schema(checked: &Checked, tool: &str) -> Option<Value> {
    let mut definition = checked.checker().tool(tool)?.definition();
    definition.as_object_mut()?.remove("description");
    Some(definition)
}

fn starts_unattended(auto: AutoApproval, checked: &Checked) -> bool {
    let mut calls =
        checked.outline().steps.iter().flat_map(|step| std::iter::once(&step.call).chain(&step.undo));
    checked.report().is_clean()
        && (auto == AutoApproval::Clean
            || calls.all(|call| call.effect.declared && call.effect.kind == EffectKind::Read))
}
