//! What a run will change, or has changed, as a reviewer sees it.

use std::collections::HashMap;
use std::path::Path;

use plangate_changes::{ContentSource, Patch, PathChange, composed};
use plangate_check::mask_by_position;
use serde::Serialize;
use serde_json::Value;

use crate::secrets::Secrets;

/// A run's changes to files, with secrets masked. Do not show it to agents.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// The version of this format.
    pub version: u32,
    /// Each step's changes, in order.
    pub changes: Vec<FileChange>,
    /// Changes that a patch cannot express: to Git's refs and index, and to folders that checkpoints skip.
    pub notes: Vec<StepNote>,
    /// Each step's output in the rehearsal.
    pub outputs: Vec<StepOutput>,
    /// All the changes as one patch, in the format of `git apply`.
    pub patch: String,
}

impl Default for Diff {
    fn default() -> Self {
        Self { version: 1, changes: Vec::new(), notes: Vec::new(), outputs: Vec::new(), patch: String::new() }
    }
}

/// What one step does to one path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileChange {
    /// The path, relative to the working directory.
    pub path: String,
    /// The step.
    pub step: String,
    /// The step's run. Set only in a session's diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// `added`, `changed` or `deleted`.
    pub kind: &'static str,
    /// Any change other than to the file's lines, such as a new mode or the path that it was moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// The changed lines as unified diff hunks, with three lines of context.
    pub hunks: String,
}

/// One line about a step's changes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepNote {
    /// The step.
    pub step: String,
    /// The note's text.
    pub text: String,
}

/// A step's output in the rehearsal, even if the step failed there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepOutput {
    /// The step.
    pub step: String,
    /// Its result.
    pub result: Value,
}

/// The changes of one step.
pub(crate) struct StepChanges {
    pub run_id: Option<String>,
    pub step: String,
    pub changes: Vec<PathChange>,
}

/// Renders changes as a `Diff`.
pub(crate) struct Shown<'a> {
    pub cwd: &'a Path,
    pub source: &'a dyn ContentSource,
    pub secrets: &'a Secrets,
}

impl Shown<'_> {
    pub fn diff(&self, steps: Vec<StepChanges>) -> Diff {
        // Mask by position, as in everything shown to an approver, so that a file cannot hide code behind a mask.
        let mask = |text: &str| match mask_by_position(&self.secrets.conceal_text(text.to_owned()).into()) {
            Value::String(masked) => masked,
            other => other.to_string(),
        };
        let (patch, mut diff) = (
            Patch {
                cwd: self.cwd,
                top: self
                    .cwd
                    .ancestors()
                    .find(|above| plangate_changes::is_repository(above))
                    .unwrap_or(self.cwd),
                source: self.source,
                mask: &mask,
            },
            Diff::default(),
        );
        let mut texts = Vec::new();
        for StepChanges { run_id, step, changes } in &steps {
            let (mut sections, notes) = patch.of(changes);
            texts.extend(sections.iter_mut().map(|section| std::mem::take(&mut section.text)));
            diff.notes.extend(
                notes
                    .into_iter()
                    .map(|text| StepNote { step: step.clone(), text: self.secrets.conceal_text(text) }),
            );
            diff.changes.extend(sections.into_iter().map(|section| FileChange {
                path: self.secrets.conceal_text(section.path),
                step: step.clone(),
                run_id: run_id.clone(),
                kind: section.kind,
                remark: section.remark.map(|remark| self.secrets.conceal_text(remark)),
                hunks: section.hunks,
            }));
        }
        // Merge the steps' patches only if nobody else changed a file between two steps. Otherwise the merged patch
        // would attribute that change to the run.
        let (mut left, mut is_changed_twice, mut is_unbroken) = (HashMap::new(), false, true);
        for change in steps
            .iter()
            .flat_map(|step| &step.changes)
            .filter(|change| !change.is_bulk && !change.is_to_git())
        {
            if let Some(last) = left.insert(&change.path, change.after.map(|node| node.id)) {
                (is_changed_twice, is_unbroken) =
                    (true, is_unbroken && last == change.before.map(|node| node.id));
            }
        }
        if is_changed_twice && is_unbroken {
            let (sections, _) = patch.of(&composed(steps.into_iter().flat_map(|step| step.changes)));
            texts = sections.into_iter().map(|section| section.text).collect();
        }
        // Paths can contain secrets too.
        diff.patch = self
            .secrets
            .conceal_text(diff.notes.iter().map(|note| format!("# {}\n", note.text)).chain(texts).collect());
        diff
    }
}
