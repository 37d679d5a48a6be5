//! Checks for rehearsals: the `Reach` of each call, and findings on the paths that it really changed.

use serde_json::json;

use crate::facts::CallFacts;
use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::{CallId, Finding, InputError, Inspection, Known, Plan, Reach, Severity, Verdict};

/// Caps the findings for one step. Otherwise each changed file could add one.
const MOST_FINDINGS: usize = 20;
/// How many paths are checked in one batch, as one step each. It is well under the limit on a plan's steps.
const PATHS_AT_ONCE: usize = 10_000;

impl Inspection {
    /// Returns the `Reach` of the step's call, using the `known` values if given, or else the call as written.
    pub fn reach(&self, step: usize, known: Option<&dyn Known>) -> Reach {
        let id = CallId { step, undo: false };
        let Some(written) = self.plan.call(id) else { return Reach::default() };
        let facts = known.map_or(self.facts(), |known| self.facts().in_run(known));
        let tool = ToolFacts::of(facts.checker, &written.tool, self.plan.short_name(id));
        let resolved = facts.resolver(Filler::Mark).resolve(id, &written.parameters, &mut Quoted::default());
        let unknown =
            || Reach { why_unrehearsed: Some("it cannot be checked".to_owned()), ..Reach::default() };
        CallFacts::of(facts, id, &tool, (&written.parameters, &resolved))
            .map_or_else(|_| unknown(), |call| call.reach())
    }

    /// Judges the paths that a step really changed, as if it had named them. `protected` returns true for a path that
    /// no plan may touch.
    pub fn judge_changes(
        &self,
        step: usize,
        paths: &[String],
        protected: impl Fn(&str) -> bool,
    ) -> Result<Verdict, InputError> {
        let mut found = Verdict::default();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let write = |path| json!({"tool": "fs.write", "parameters": {"path": path, "content": ""}});
            let writes = paths.iter().map(|path| write(path.replace("{{", "{ {")));
            let report = self.checker.check(&Plan::from_value(writes.collect())?, None)?;
            // Without `allow_paths`, only `fs.*` steps are confined to the working directory.
            let is_of_a_path = |finding: &Finding| {
                finding.rule == "sensitive_path"
                    || finding.rule == "path_outside_allowed" && self.checker.allow_paths(false).is_set()
            };
            found.violations.extend(report.violations.into_iter().filter(is_of_a_path));
            found.warnings.extend(report.warnings.into_iter().filter(is_of_a_path));
        }
        let own = paths.iter().filter(|path| protected(path));
        found
            .violations
            .extend(own.map(|path| of_a_path(path, "plangate's policy and record decide what may run")));
        let run_by_git = paths.iter().filter(|path| {
            path.ends_with("/.git/config") || path.contains("/.git/hooks/") && !path.ends_with(".sample")
        });
        found
            .warnings
            .splice(..0, run_by_git.map(|path| of_a_path(path, "Git runs what its hooks and settings name")));
        for findings in [&mut found.violations, &mut found.warnings] {
            findings.truncate(MOST_FINDINGS);
            for finding in findings {
                (finding.step_id, finding.path) = (
                    Some(self.plan.steps[step].id.clone()),
                    format!("/steps/{}/tool", self.outline.written(step)),
                );
                finding.help =
                    "The rehearsal shows that this step changes it. Make sure that this is meant".to_owned();
            }
        }
        Ok(found)
    }
}

fn of_a_path(path: &str, why: &str) -> Finding {
    Finding {
        rule: "sensitive_path".to_owned(),
        severity: Severity::High,
        category: "security".to_owned(),
        message: format!("Access to the sensitive path `{path}`"),
        detail: why.to_owned(),
        ..Finding::default()
    }
}
