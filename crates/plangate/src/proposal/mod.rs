//! Proposals: plans that passed the check against the tools that a run can call, and so may be approved.

mod recorded;
mod terms;
mod unattended;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use plangate_check::{Checked, EffectKind, Inspection, Past};
use plangate_machine::{DEFAULT_RETRIES, Submission, Terms};
use serde_json::Value;

pub(crate) use recorded::plan_of;
pub(crate) use unattended::why_held;

use crate::digest::digest;
use crate::live::{Live, tools_of};
use crate::refusal::Proposed;
use crate::secrets::Secrets;
use crate::store::Spender;
use crate::{Context, Error, Gate, InputError, Options, Plan, Report, Result, Sheet};

/// The working directory recorded for a portable run, which several machines share.
const ANYWHERE: &str = ".";

/// A plan that passed the check against the callable tools. Only a proposal can be submitted, and only once.
pub struct Proposal {
    pub(crate) gate: Gate,
    pub(crate) live: Arc<Live>,
    pub(crate) checked: Checked,
    pub(crate) plan: Arc<Value>,
    pub(crate) context: Context,
    pub(crate) plan_digest: String,
    /// The digest of the whole plan under this policy and these tools.
    pub(crate) digest: String,
    pub(crate) terms: Arc<Terms>,
    /// For a session's call, the gate's secrets and the values of its placeholders.
    pub(crate) secrets: Option<Secrets>,
    /// The session that makes the call, which may differ from the session that first requested it.
    pub(crate) session: Option<String>,
}

impl Gate {
    /// Checks a plan against the tools that a run can call, starting the MCP servers that it needs.
    ///
    /// A plan with a violation gives [`Error::Invalid`], and the store records the refusal. No tool is called.
    pub fn propose(&self, plan: Plan, context: Context) -> Result<Proposal> {
        self.propose_as(None, plan, context)
    }

    /// Like [`Self::propose`], but records any refusal under the name `submitter`.
    #[doc(hidden)]
    pub fn propose_as(&self, submitter: Option<&str>, plan: Plan, context: Context) -> Result<Proposal> {
        let plan = self.without_secrets_in_prose(plan);
        let live = self.live_for(&plan)?;
        let written = written(&plan)?;
        match live.checker.inspect(plan, Some(&context))?.admit() {
            Ok(checked) => Ok(self.proposal(live, checked, written, context)),
            Err(report) => Err(self.refuse(
                &live,
                Proposed { plan: &written, context: &context, submitter, session: None },
                report,
            )),
        }
    }

    /// Like [`Self::propose`], but records no refusal. Used for dry runs.
    #[doc(hidden)]
    pub fn preview(&self, plan: Plan, context: Context) -> Result<Proposal> {
        let plan = self.without_secrets_in_prose(plan);
        let refused = |mut report: Box<Report>| {
            self.secrets().conceal_report(&mut report);
            Error::Invalid(report)
        };
        let proposal = self
            .propose_with(self.live_for(&plan)?, plan, context, |checked| checked.admit().map_err(refused))?;
        proposal.overdraft(None)?.map_or(Ok(proposal), |report| Err(refused(report)))
    }

    /// Replaces listed secrets in the title, descriptions and unknown keys with placeholders. Prose is never executed, so unlike a
    /// mask in a parameter, this cannot hide an action from the approver.
    fn without_secrets_in_prose(&self, mut plan: Plan) -> Plan {
        let of_steps =
            plan.steps.iter_mut().flat_map(|step| [&mut step.description, &mut step.expected_output]);
        let secrets = LazyCell::new(|| self.secrets());
        for text in of_steps.chain([&mut plan.title]).flatten() {
            *text = secrets.conceal_text(std::mem::take(text));
        }
        let of_steps = plan.steps.iter_mut().flat_map(|step| {
            let expect = step.expect.as_deref_mut().and_then(Value::as_object_mut).into_iter().flatten();
            let annotations = expect.filter(|(key, _)| matches!(key.as_str(), "title" | "description"));
            step.extra.iter_mut().chain(annotations)
        });
        for (_, value) in of_steps.chain(&mut plan.extra) {
            *value = secrets.conceal(value.take()).value;
        }
        plan
    }

    fn propose_with(
        &self,
        live: Arc<Live>,
        plan: Plan,
        context: Context,
        admit: impl FnOnce(Inspection) -> Result<Checked>,
    ) -> Result<Proposal> {
        let written = written(&plan)?;
        let checked = admit(live.checker.inspect(plan, Some(&context))?)?;
        Ok(self.proposal(live, checked, written, context))
    }

    /// Builds the proposal for a checked plan. `written` is the plan as it was given, without the policy's defaults.
    pub(crate) fn proposal(
        &self,
        live: Arc<Live>,
        checked: Checked,
        written: Value,
        context: Context,
    ) -> Proposal {
        let plan_digest = digest(&written);
        let terms = self.terms(&checked, &written, &plan_digest, &context, self.cwd());
        Proposal {
            gate: self.clone(),
            live,
            checked,
            plan: Arc::new(written),
            context,
            plan_digest,
            digest: terms.digest.clone(),
            terms: Arc::new(terms),
            secrets: None,
            session: None,
        }
    }
}

impl Proposal {
    /// Removes this machine's paths from the terms, for a run that several machines share.
    #[must_use]
    pub fn portable(self) -> Self {
        let mut terms =
            self.gate.terms(&self.checked, &self.plan, &self.plan_digest, &self.context, Path::new(ANYWHERE));
        terms.policy_paths.clear();
        terms.signers = terms.signers.map(|path| path.file_name().unwrap_or_default().into());
        Self { digest: terms.digest.clone(), terms: Arc::new(terms), ..self }
    }

    /// Returns a copy in which the loop at `step` has `count` items. The loop must not be unrolled yet.
    pub(crate) fn unrolled(&self, step: usize, count: usize) -> Self {
        let mut terms = Terms::clone(&self.terms);
        terms.unroll(step, count);
        Self {
            gate: self.gate.clone(),
            live: Arc::clone(&self.live),
            checked: self.checked.unrolled(step, count),
            plan: Arc::clone(&self.plan),
            context: self.context.clone(),
            plan_digest: self.plan_digest.clone(),
            digest: self.digest.clone(),
            terms: Arc::new(terms),
            secrets: self.secrets.clone(),
            session: self.session.clone(),
        }
    }

    /// Returns the proposal without the loop items that a run or a rehearsal added.
    pub(crate) fn rewound(self: &Arc<Self>) -> Result<Arc<Self>> {
        if self.terms.outline.unrolled().is_empty() {
            return Ok(Arc::clone(self));
        }
        let checked =
            admit_all(self.live.checker.inspect(self.checked.plan_without_items(), Some(&self.context))?)?;
        Ok(Arc::new(self.gate.proposal(
            Arc::clone(&self.live),
            checked,
            Value::clone(&self.plan),
            self.context.clone(),
        )))
    }

    /// The gate that checked the plan.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// The report, which is valid and may have warnings.
    pub fn report(&self) -> &Report {
        &self.terms.report
    }

    /// The terms that an approval covers, including the digest and the outline.
    pub fn terms(&self) -> &Arc<Terms> {
        &self.terms
    }

    /// Describes what a run would do, as far as that is known beforehand. This is the output of a dry run.
    pub fn sheet(&self, options: &Options) -> Sheet {
        Sheet::of(&self.plan, &self.terms, options)
    }

    /// Returns [`Options::retries`] that retry failed steps even if they are not known to be safe to repeat. Steps that
    /// pay or send data are left out unless listed in `regardless`. A step's own `max_retries` is kept.
    #[doc(hidden)]
    pub fn eager_retries(&self, regardless: &BTreeSet<String>) -> BTreeMap<String, u32> {
        let steps = self.terms.steps.iter().zip(&self.terms.outline.steps);
        let eager = steps.filter(|(step, outline)| {
            let effect = outline.call.effect;
            let is_outward = effect.moves_money || effect.sends_data && effect.kind != EffectKind::Read;
            step.max_retries.is_none() && (!is_outward || regardless.contains(&step.id))
        });
        eager.map(|(step, _)| (step.id.clone(), DEFAULT_RETRIES)).collect()
    }

    /// Returns a failing report if the plan's known amounts exceed what other runs have left of the budgets.
    pub(crate) fn overdraft(&self, submitter: Option<&str>) -> Result<Option<Box<Report>>> {
        let (Some(_), Ok(store)) = (self.checked.rolling_budget(), self.gate.store()) else {
            return Ok(None);
        };
        let tally =
            store.tally(Spender { agent: submitter.unwrap_or_default().to_owned(), ..Spender::default() });
        let past = Past { session: None, spending: Some(&tally) };
        Ok(self
            .live
            .checker
            .inspect_after(past, self.checked.plan_without_items(), Some(&self.context))?
            .admit()
            .err())
    }

    /// Returns the agent, session and run whose budgets are charged.
    pub(crate) fn spender(&self, run: &Submission) -> Spender {
        let own = Spender::of(run);
        Spender { session: self.session.clone().unwrap_or(own.session), ..own }
    }

    /// Whether the servers still have the tools that the plan was checked against. May start a server.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(Arc::ptr_eq(&self.live, &self.gate.live_for(self.checked.plan())?))
    }

    /// Returns the gate's secrets. Fails if a secret that the plan or its command tools need is missing.
    pub fn require_secrets(&self) -> Result<Secrets> {
        let secrets = self.secrets.clone().unwrap_or_else(|| self.gate.secrets());
        if let Some(steps) = &self.terms.undoes {
            for undo in steps.iter().filter_map(|&step| self.terms.previews[step].undo.as_ref()) {
                secrets.fill(&undo.parameters.to_string())?;
                self.live.require_env(&undo.tool)?;
            }
            return Ok(secrets);
        }
        self.checked.secret_names().into_iter().try_for_each(|name| secrets.get(name).map(drop))?;
        tools_of(self.checked.plan()).into_iter().try_for_each(|tool| self.live.require_env(tool))?;
        Ok(secrets)
    }
}

fn admit_all(inspection: Inspection) -> Result<Checked> {
    inspection.admit().map_err(Error::Invalid)
}

pub(crate) fn written(plan: &Plan) -> Result<Value> {
    Ok(serde_json::to_value(plan).map_err(|error| InputError::new(error.to_string()))?)
}
