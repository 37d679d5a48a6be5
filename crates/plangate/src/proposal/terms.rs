//! Builds the terms that an approval covers, and the digest that binds the approval to them.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use plangate_check::{Checker, Inspection, OnFail, Reach, Step};
use plangate_machine::{FileAccess, StepTerms, Terms, Undo, UndoSource};
use serde_json::{Value, json};

use super::why_held;
use crate::digest::digest;
use crate::live::tools_of;
use crate::view::shown_prose;
use crate::{Context, Gate};

/// The default timeout of a session's call, in milliseconds.
const CALL_TIMEOUT: u64 = 60 * 60 * 1000;
const DIGEST_VERSION: u32 = 1;
const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);

/// The definition of each tool in a plan, keyed by the name that the plan uses for it.
type Schemas<'a> = BTreeMap<&'a str, Option<Value>>;

impl Gate {
    pub(super) fn terms(
        &self,
        checked: &Inspection,
        written: &Value,
        plan_digest: &str,
        context: &Context,
        cwd: &Path,
    ) -> Terms {
        let approval = &self.policy().approval;
        let schemas = schemas_of(checked);

        let steps = self.terms_of_steps(checked, written);
        Terms {
            digest: self.digest_of(plan_digest, context, &schemas, cwd, self.workspace()),
            policy_digest: self.policy_digest().to_owned(),
            policy_paths: self.setup().policy_paths.clone(),
            cwd: cwd.to_owned(),
            report: checked.report().clone(),
            outline: checked.outline().clone(),
            auto: why_held(checked, &steps).is_none(),
            steps,
            previews: checked.previews(),
            signers: self.signers(),
            quorum: approval.quorum.map_or(1, usize::from),
            expires: approval.expires.unwrap_or(DEFAULT_EXPIRY).as_millis().try_into().unwrap_or(u64::MAX),

            undoes: None,
            workspace: self.workspace().map(Path::to_owned),
            foresight: None,
            // The store keeps a session's tools once, not with every call.
            mcp_tools: if checked.plan().is_call { BTreeMap::new() } else { self.on_servers(&schemas) },
        }
    }

    pub(crate) fn terms_of_steps(&self, checked: &Inspection, written: &Value) -> Vec<StepTerms> {
        let of_step = |(index, step)| {
            let place = checked.outline().written(index);
            let pattern = Some(&checked.plan().steps[place])
                .filter(|pattern| place == index || pattern.for_each().is_none());
            StepTerms {
                when: pattern.and_then(Step::when).and_then(|text| shown_prose(&text.into())),
                is_skipped: checked.is_ruled_out(index),
                ..self.step_terms(checked.checker(), step, &written["steps"][place])
            }
        };
        let mut steps: Vec<_> = checked.plan().steps.iter().enumerate().map(of_step).collect();
        checked.prices(None).into_iter().for_each(|(step, prices)| steps[step].pays = prices);
        for step in checked.steps_overlapping(|step| steps[step].files == Some(FileAccess::Change)) {
            steps[step].files = Some(FileAccess::Read);
        }
        for (index, step) in steps.iter_mut().enumerate().filter(|_| self.workspace().is_some()) {
            let Reach { is_covered, beyond, .. } = checked.reach(index, None);
            if is_covered {
                (step.is_covered, step.beyond, step.files) = (true, beyond, Some(FileAccess::Change));
                step.undo.get_or_insert(Undo::Restore);
            }
        }
        if checked.plan().is_call {
            // The agent decides when to give up on its call, and whether to retry it.
            steps[0].max_retries = Some(0);
            steps[0].timeout.get_or_insert(CALL_TIMEOUT);
        }
        steps
    }

    pub(super) fn digest_of(
        &self,
        plan_digest: &str,
        context: &Context,
        schemas: &Schemas<'_>,
        cwd: &Path,
        workspace: Option<&Path>,
    ) -> String {
        let mut covered = json!({
            "version": DIGEST_VERSION,
            "plan": plan_digest,
            "context": context,
            "policy": self.policy_digest(),
            "tools": schemas,
            "cwd": cwd.to_string_lossy(),
        });
        if let Some(workspace) = workspace {
            covered["workspace"] = workspace.to_string_lossy().into();
        }
        digest(&covered)
    }

    pub(super) fn on_servers(&self, schemas: &Schemas<'_>) -> BTreeMap<String, Value> {
        let secrets = LazyCell::new(|| self.secrets());
        let entry = |(tool, schema): (&&str, &Option<Value>)| {
            let schema =
                schema.as_ref().filter(|schema| is_on_any(self.policy().mcp_servers.keys(), schema))?;
            Some(((*tool).to_owned(), secrets.conceal(schema.clone()).value))
        };
        schemas.iter().filter_map(entry).collect()
    }

    /// Builds one step's terms. `step` includes the policy's defaults, and `written` is the step as the plan wrote it.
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
            ..StepTerms::default()
        }
    }
}

pub(super) fn schemas_of(checked: &Inspection) -> Schemas<'_> {
    tools_of(checked.plan()).into_iter().map(|tool| (tool, schema(checked, tool))).collect()
}

pub(super) fn is_on_any<'a>(mut servers: impl Iterator<Item = &'a String>, schema: &Value) -> bool {
    let full_name = schema["name"].as_str().unwrap_or_default();
    servers.any(|server| full_name.strip_prefix(server).is_some_and(|rest| rest.starts_with('.')))
}

/// Returns a tool's definition without its description, which does not affect a call.
fn schema(checked: &Inspection, tool: &str) -> Option<Value> {
    let mut definition = checked.checker().tool(tool)?.definition();
    definition.as_object_mut()?.remove("description");
    Some(definition)
}
