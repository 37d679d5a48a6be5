//! A plan that may be approved, and the digest that an approval is bound to.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use plangate_check::{AutoApproval, Checked, Checker, EffectKind, Inspection, OnFail, Step};
use plangate_machine::{DEFAULT_RETRIES, FileAccess, Rollback, State, StepTerms, Terms, Undo, UndoSource};
use serde_json::{Value, json};

use crate::digest::digest;
use crate::live::{Live, tools_of};
use crate::{Context, Error, Gate, InputError, Options, Plan, Report, Result, Secrets, Sheet};

const DIGEST_VERSION: u32 = 1;
const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);
/// The working directory in the terms of a run that several machines share.
const ANYWHERE: &str = ".";

/// The definition of each tool of a plan, by the name that the plan calls it.
type Schemas<'a> = BTreeMap<&'a str, Option<Value>>;

/// A plan that is valid against the live tools. Nothing else can be submitted, and it serves one run.
pub struct Proposal {
    pub(crate) gate: Gate,
    pub(crate) live: Arc<Live>,
    pub(crate) checked: Checked,
    pub(crate) plan: Arc<Value>,
    pub(crate) context: Context,
    pub(crate) plan_digest: String,
    /// The digest of the whole plan under this policy and these tools.
    digest: String,
    pub(crate) terms: Arc<Terms>,
}

impl Gate {
    /// Checks a plan against the tools that a run can call, starting the MCP servers that it needs.
    ///
    /// A plan with a violation gives [`Error::Invalid`]. Nothing is recorded and nothing is called.
    pub fn propose(&self, plan: Plan, context: Context) -> Result<Proposal> {
        let proposal = self.propose_with(self.live_for(&plan)?, plan, context, admit_all)?;
        proposal.live.require_unambiguous(tools_of(proposal.checked.plan()))?;
        Ok(proposal)
    }

    /// Checks a recorded run again under this gate's policy and tools: its plan or, once it goes backward, its rollback.
    pub fn propose_again(&self, run: &State) -> Result<Proposal> {
        if let Some(rollback) = &run.rollback {
            return self.propose_rollback(run, rollback);
        }
        let plan = Plan::from_record(Value::clone(&run.submission.plan))?;
        let proposal = self
            .propose_with(self.live_for(&plan)?, plan, run.submission.context.clone(), admit_all)?
            .placed_like(run);
        proposal.require_same_tools(run, tools_of(proposal.checked.plan()))?;
        Ok(proposal)
    }

    /// Checks the undo calls that `rollback` would make. What the policy now says of the forward calls is moot.
    pub(crate) fn propose_rollback(&self, run: &State, rollback: &Rollback) -> Result<Proposal> {
        let plan = Plan::from_record(Value::clone(&run.submission.plan))?;
        let ((live, on_servers), mut undoes) = (self.reach_for(&plan)?, Vec::new());
        let require = |tool: &String| if on_servers.contains(tool) { live.require(tool) } else { Ok(()) };
        let admit = |inspection: Inspection| {
            // The policy may have given a step an undo since, or taken one away.
            let terms = self.terms(&inspection, &run.submission.plan, "", &Context::new(), self.cwd());
            undoes = run.undone_by(rollback, &terms);
            // The policy's undo is found by the tool's names, which only its server knows.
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
        let calls = undoes.iter().flat_map(|&step| &proposal.terms.previews[step].undo);
        proposal.require_same_tools(run, calls.map(|call| call.tool.as_str()))?;

        let digest = proposal.digest_for(Some(&undoes));
        let terms = Arc::make_mut(&mut proposal.terms);
        // The forward calls were made as they were then understood, even if their tools are gone by now.
        for (now, then) in terms.outline.steps.iter_mut().zip(&run.terms.outline.steps) {
            now.call = then.call.clone();
        }
        (terms.digest, terms.auto) = (digest, terms.auto || undoes.is_empty());
        terms.undoes = Some(undoes);
        Ok(proposal)
    }

    fn propose_with(
        &self,
        live: Arc<Live>,
        plan: Plan,
        context: Context,
        admit: impl FnOnce(Inspection) -> Result<Checked>,
    ) -> Result<Proposal> {
        let written = serde_json::to_value(&plan).map_err(|error| InputError::new(error.to_string()))?;
        let checked = admit(live.checker.inspect(plan, Some(&context))?)?;
        let plan_digest = digest(&written);
        let terms = self.terms(&checked, &written, &plan_digest, &context, self.cwd());
        Ok(Proposal {
            gate: self.clone(),
            live,
            checked,
            plan: Arc::new(written),
            context,
            plan_digest,
            digest: terms.digest.clone(),
            terms: Arc::new(terms),
        })
    }

    fn terms(
        &self,
        checked: &Inspection,
        written: &Value,
        plan_digest: &str,
        context: &Context,
        cwd: &Path,
    ) -> Terms {
        let approval = &self.policy().approval;
        let schemas = schemas_of(checked);
        Terms {
            digest: self.digest_of(plan_digest, context, &schemas, cwd),
            policy_digest: self.policy_digest().to_owned(),
            policy_paths: self.setup().policy_paths.clone(),
            cwd: cwd.to_owned(),
            report: checked.report().clone(),
            outline: checked.outline().clone(),
            steps: (checked.plan().steps.iter().enumerate())
                .map(|(index, step)| self.step_terms(checked.checker(), step, &written["steps"][index]))
                .collect(),
            previews: checked.previews(),
            signers: self.signers(),
            quorum: approval.quorum.map_or(1, usize::from),
            expires: approval.expires.unwrap_or(DEFAULT_EXPIRY).as_millis().try_into().unwrap_or(u64::MAX),
            auto: approval.auto.is_some_and(|auto| starts_unattended(auto, checked)),
            undoes: None,
            mcp_tools: self.on_servers(&schemas),
        }
    }

    fn digest_of(&self, plan_digest: &str, context: &Context, schemas: &Schemas<'_>, cwd: &Path) -> String {
        digest(&json!({
            "version": DIGEST_VERSION,
            "plan": plan_digest,
            "context": context,
            "policy": self.policy_digest(),
            "tools": schemas,
            "cwd": cwd.to_string_lossy(),
        }))
    }

    fn on_servers(&self, schemas: &Schemas<'_>) -> BTreeMap<String, Value> {
        let secrets = LazyCell::new(|| self.secrets());
        let entry = |(tool, schema): (&&str, &Option<Value>)| {
            let schema =
                schema.as_ref().filter(|schema| is_on_any(self.policy().mcp_servers.keys(), schema))?;
            Some(((*tool).to_owned(), secrets.conceal(schema.clone()).value))
        };
        schemas.iter().filter_map(entry).collect()
    }

    /// `step` has the policy's defaults, and `written` is the same step as the plan has it.
    fn step_terms(&self, checker: &Checker, step: &Step, written: &Value) -> StepTerms {
        let files = match step.call.tool.as_str() {
            _ if self.setup().delegates_all => None,
            "fs.read" | "fs.list" => Some(FileAccess::Read),
            "fs.write" | "fs.move" | "fs.delete" => Some(FileAccess::Change),
            _ => None,
        };
        let source = if written.get("undo").is_some() { UndoSource::Plan } else { UndoSource::Policy };
        let undo_timeout = step.undo.as_ref().and_then(|undo| checker.tool_policy(&undo.tool)?.timeout);
        let millis = |seconds: f64| (seconds * 1000.0).ceil() as u64;
        StepTerms {
            id: step.id.clone(),
            listed_as: checker
                .tool(&step.call.tool)
                .map(|tool| &tool.name)
                .filter(|name| **name != step.call.tool)
                .cloned(),
            max_retries: step.max_retries,
            continues: step.on_fail == OnFail::Continue,
            undo: step
                .undo
                .as_ref()
                .map(|_| Undo::Call)
                .or((files == Some(FileAccess::Change)).then_some(Undo::Restore)),
            undo_source: step.undo.as_ref().map(|_| source),
            files,
            timeout: step.timeout.map(millis),
            undo_timeout: undo_timeout.map(millis),
        }
    }
}

impl Proposal {
    /// The same proposal with no path of this machine in its terms, for a run that several machines share.
    #[must_use]
    pub fn portable(self) -> Self {
        let mut terms =
            self.gate.terms(&self.checked, &self.plan, &self.plan_digest, &self.context, Path::new(ANYWHERE));
        terms.policy_paths.clear();
        terms.signers = terms.signers.map(|path| path.file_name().unwrap_or_default().into());
        Self { digest: terms.digest.clone(), terms: Arc::new(terms), ..self }
    }

    fn placed_like(self, run: &State) -> Self {
        if run.terms.cwd == Path::new(ANYWHERE) { self.portable() } else { self }
    }

    /// Takes the tools of a server that is down to be as recorded, so that the outage alone voids no approval.
    ///
    /// This is for a rollback, which has made sure that it calls none of them.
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
        self.digest = self.gate.digest_of(&self.plan_digest, &self.context, &schemas, &self.terms.cwd);
        Arc::make_mut(&mut self.terms).mcp_tools = self.gate.on_servers(&schemas);
    }

    /// Refuses a bare name that may have come to mean another server's tool since the run was approved.
    fn require_same_tools<'a>(&self, run: &State, tools: impl IntoIterator<Item = &'a str>) -> Result<()> {
        // The digest covers each tool's full name, so the same digest means the same tools.
        let is_same = self.digest_for(run.terms.undoes.as_deref()) == run.terms.digest;
        if is_same { Ok(()) } else { self.live.require_unambiguous(tools) }
    }

    /// What an approval names: of the whole plan, or of the rollback of these steps alone.
    pub(crate) fn digest_for(&self, undoes: Option<&[usize]>) -> String {
        undoes.map_or_else(
            || self.digest.clone(),
            |steps| digest(&json!({"plan": self.digest, "undoes": steps})),
        )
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

    /// Like [`Self::require_secrets`], and also for the secrets in the results that the run's next calls may use.
    pub(crate) fn require_secrets_of(&self, run: &State) -> Result<()> {
        let secrets = self.require_secrets()?;
        let used: Vec<usize> = match &self.terms.undoes {
            None => (0..run.steps.len()).collect(),
            Some(steps) => steps
                .iter()
                .flat_map(|&step| &self.terms.outline.steps[step].undo)
                .flat_map(|undo| undo.results.clone())
                .collect(),
        };
        let outputs = used.into_iter().filter_map(|step| run.steps[step].result.as_deref());
        outputs
            .filter(|output| !output.hidden.is_empty())
            .try_for_each(|output| secrets.reveal(output).map(drop))
    }
}

fn admit_all(inspection: Inspection) -> Result<Checked> {
    inspection.admit().map_err(Error::Invalid)
}

fn schemas_of(checked: &Inspection) -> Schemas<'_> {
    tools_of(checked.plan()).into_iter().map(|tool| (tool, schema(checked, tool))).collect()
}

fn is_on_any<'a>(mut servers: impl Iterator<Item = &'a String>, schema: &Value) -> bool {
    let full_name = schema["name"].as_str().unwrap_or_default();
    servers.any(|server| full_name.strip_prefix(server).is_some_and(|rest| rest.starts_with('.')))
}

/// A tool's definition without its prose, which changes nothing about a call.
fn schema(checked: &Inspection, tool: &str) -> Option<Value> {
    let mut definition = checked.checker().tool(tool)?.definition();
    definition.as_object_mut()?.remove("description");
    Some(definition)
}

fn starts_unattended(auto: AutoApproval, checked: &Inspection) -> bool {
    let mut calls =
        checked.outline().steps.iter().flat_map(|step| std::iter::once(&step.call).chain(&step.undo));
    checked.report().is_clean()
        && (auto == AutoApproval::Clean
            || calls.all(|call| call.effect.declared && call.effect.kind == EffectKind::Read))
}
