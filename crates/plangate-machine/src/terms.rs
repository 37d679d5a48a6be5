//! A run's submission, and the terms that an approval covers.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use plangate_check::{
    CallId, CallOutline, Context, EffectKind, Finding, Outline, Preview, Price, Report, item_id, written_id,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const DEFAULT_TIMEOUT: u64 = 300_000;

/// What never changes about a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The run's random id.
    pub run_id: String,
    /// The plan in its canonical form, without the policy's defaults.
    pub plan: Arc<Value>,
    /// The caller's context.
    pub context: Context,
    /// Who asked for the run, and so cannot approve it.
    pub submitter: Option<String>,
    /// How to run it, unless its start says otherwise.
    pub options: Options,
    /// Whether it was submitted despite the effects of unfinished earlier runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub again: bool,
    /// Set if the run is one call of a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Membership>,
    /// False for a plan submitted before plans supported conditions, loops and expressions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_expressions: bool,
    /// The W3C trace context of the submission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

/// Links a run to the session whose call it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    /// The session.
    pub name: String,
    /// Identifies the agent's set of tools, which the store keeps only once.
    pub setup: String,
    /// Whether the tools came from a server on the proxy's command line instead of from the policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_wrapped: bool,
    /// If the session only observes, what it would have done with the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Disposition>,
}

impl Membership {
    /// The `setup` of a coding agent, which makes its calls itself and lists no tools.
    pub const HOSTED: &str = "hosted";
}

/// Whether a plan or a call runs, is held or is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    /// It runs without asking anyone.
    Made,
    /// It waits for a person.
    Held,
    /// It may not run.
    Refused,
}

impl Disposition {
    /// The name that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Made => "made",
            Self::Held => "held",
            Self::Refused => "refused",
        }
    }
}

/// The result of checking a plan under one policy. An approval is for its `digest`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// The SHA-256 over all that is approved: the plan, the context, the policy, the tools' schemas, the working
    /// directory and workspace, and the predicted changes or the steps to undo.
    pub digest: String,
    /// The SHA-256 of the policy alone.
    pub policy_digest: String,
    /// The files and folders that the policy was loaded from.
    pub policy_paths: Vec<PathBuf>,
    /// The working directory.
    pub cwd: PathBuf,
    /// The report that the approver sees.
    pub report: Report,
    /// The order of the steps, and their effects.
    pub outline: Outline,
    /// Per-step settings that are not in the outline.
    pub steps: Vec<StepTerms>,
    /// Each step's calls as the approver sees them. The machine stores them but does not interpret them.
    pub previews: Vec<Preview>,
    /// The `allowed_signers` file, if only signatures count.
    pub signers: Option<PathBuf>,
    /// How many different principals must sign.
    pub quorum: usize,
    /// How long an approval stays valid if the run has not started, in milliseconds.
    pub expires: u64,
    /// Whether the policy lets this plan start unattended.
    pub auto: bool,
    /// If these terms are for a rollback alone, the steps whose undo they cover, in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Vec<usize>>,
    /// The MCP tool definitions in the digest, kept so that a rollback gets the same digest while a server is down.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp_tools: BTreeMap<String, Value>,
    /// The folder that checkpoints can restore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    /// The run's predicted file changes. The digest covers them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foresight: Option<Foresight>,
}

/// Identifies the file changes that were predicted for a run before approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Foresight {
    /// The SHA-256 of the list of changes and results, which is kept beside the store.
    pub id: String,
    /// Whether steps were rehearsed. If not, only the files of `fs.*` steps were looked at.
    pub is_rehearsal: bool,
}

/// The prediction for one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Foreseen {
    /// The step's position in the rehearsal, if rehearsed. Rehearsed steps run first, in this order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<usize>,
    /// Why the step was not rehearsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_left: Option<String>,
    /// Its parameters, filled in with the rehearsal's results and masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Value>,
    /// Its payments, given those parameters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pays: Vec<Price>,
    /// Whether the rehearsal's results cause it to be skipped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_skipped: bool,
    /// How many files it adds.
    pub added: usize,
    /// How many files it changes.
    pub changed: usize,
    /// How many files it deletes.
    pub deleted: usize,
}

/// How one step is run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepTerms {
    /// The step's id.
    pub id: String,
    /// The name under which its tool is listed, if the plan calls it by another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed_as: Option<String>,
    /// The step's own `max_retries`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    /// Whether other steps go on when this one fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
    /// How the step is rolled back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Undo>,
    /// Whether the plan or the policy specified the undo call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_source: Option<UndoSource>,
    /// Its file access, which decides whether it may run alongside `fs.*` changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<FileAccess>,
    /// The timeout of one attempt in milliseconds, if the step or the policy sets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    /// The timeout of its undo, if the policy sets one for the undo's tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_timeout: Option<u64>,
    /// Whether the workspace is checkpointed before the call, and the call's changes are recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_covered: bool,
    /// The effects of a covered call that restoring the workspace cannot undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beyond: Option<String>,
    /// Its predicted changes and parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<Foreseen>,
    /// What its call pays, as far as the plan says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pays: Vec<Price>,
    /// Its `when`, as the approver sees it. That of a loop is not repeated for its items.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// Whether its `when` is known to be false before the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_skipped: bool,
}

/// Where a step's undo call was specified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoSource {
    /// The plan, so only the plan's author vouches that the call reverses the step.
    Plan,
    /// The policy.
    Policy,
}

/// How a step uses files. A change excludes all other file steps, since links can make any two paths the same file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAccess {
    /// It reads or lists files, or is another tool's call on a path that a change touches. Such steps run concurrently.
    Read,
    /// It is an `fs.write`, `fs.move` or `fs.delete`.
    Change,
}

/// How a step is rolled back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    /// Its `undo` is called.
    Call,
    /// The files that it replaced are put back.
    Restore,
}

/// How a run is driven.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The most calls under way at once; 8 by default.
    pub jobs: NonZeroUsize,
    /// Whether a failure skips only the steps that need the failed one.
    pub keep_going: bool,
    /// Whether a failure is followed by a rollback.
    pub rollback_on_error: bool,
    /// Whether a retry waits first, as it does by default.
    pub backoff: bool,
    /// Retry counts by step id, in place of the steps' `max_retries`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub retries: BTreeMap<String, u32>,
}

/// The identity of a warning: its rule, step and path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    rule: String,
    step_id: Option<String>,
    path: String,
}

impl Terms {
    /// The outline of a call. A restore has none.
    pub fn call(&self, call: CallId) -> Option<&CallOutline> {
        self.outline.call(call)
    }

    /// Whether making the call twice does no more than making it once.
    pub fn is_safe_to_repeat(&self, call: CallId) -> bool {
        self.call(call).is_none_or(|call| call.effect.safe_to_repeat)
    }

    /// Whether a call in doubt may be retried without review. A rehearsed step may: it only applies approved changes.
    pub(crate) fn may_retry(&self, call: CallId) -> bool {
        self.is_safe_to_repeat(call) || !call.undo && self.steps[call.step].turn().is_some()
    }

    /// Whether the step has an undo that could reverse it. A read reverses nothing.
    pub fn can_reverse(&self, step: usize) -> bool {
        let Some(undo) = &self.outline.steps[step].undo else { return self.steps[step].undo.is_some() };
        // An undo that the policy names is not treated as a read just because the tool's name suggests one.
        let only_reads = undo.effect.kind == EffectKind::Read
            && (undo.effect.declared || self.steps[step].undo_source == Some(UndoSource::Plan));
        !only_reads || !self.writes(step)
    }

    /// Whether the step does more than read.
    pub fn writes(&self, step: usize) -> bool {
        self.outline.steps[step].call.effect.kind != EffectKind::Read && self.outline.is_call(step)
    }

    /// Appends steps for `count` items of the loop at `owner`, copied from the loop's template steps.
    pub fn unroll(&mut self, owner: usize, count: usize) {
        self.outline.unroll(owner, count);
        for place in self.outline.steps[self.steps.len()..].iter().filter_map(|step| step.in_loop) {
            let written = &self.steps[place.written];
            let in_group = (place.written != owner).then_some(&*written.id);
            let id = item_id(&self.steps[owner].id, place.item.unwrap_or_default(), in_group);
            self.steps.push(StepTerms {
                id,
                foreseen: None,
                when: written.when.clone().filter(|_| in_group.is_some()),
                ..written.clone()
            });
            self.previews.push(self.previews[place.written].clone());
        }
    }

    /// Whether the step is a loop that can take `count` items.
    pub(crate) fn can_unroll(&self, step: usize, count: usize) -> bool {
        let own = self.outline.steps[step].for_each.as_ref();
        own.is_some_and(|own| {
            own.items.as_ref().map_or(count <= own.max_items, |items| items.len() == count * own.body.len())
        })
    }

    /// Whether the report is valid, and the outline, steps and previews are consistent with each other.
    pub(crate) fn is_sound(&self) -> bool {
        let count = self.steps.len();
        self.report.valid
            && self.outline.steps.len() == count
            && self.undoes.iter().flatten().all(|&step| step < count)
            && self.outline.steps.iter().zip(&self.steps).all(|(outline, step)| {
                outline.undo.is_some() == (step.undo == Some(Undo::Call))
                    && outline
                        .waits_for
                        .iter()
                        .chain(&outline.needs)
                        .chain(&outline.statuses)
                        .all(|&other| other < count)
                    && outline.in_loop.is_none_or(|place| place.owner < count && place.written < count)
                    && outline.for_each.as_ref().is_none_or(|own| {
                        let are_there =
                            [&own.body].into_iter().chain(&own.items).all(|steps| steps.end <= count);
                        are_there && !own.body.is_empty() && own.parallel > 0 && self.previews.len() == count
                    })
            })
    }
}

impl StepTerms {
    /// The step's position in the rehearsal, if it was rehearsed.
    pub fn turn(&self) -> Option<usize> {
        self.foreseen.as_ref()?.turn
    }

    /// Whether a rollback puts the workspace back as it was before the step.
    pub fn is_undone_by_checkpoint(&self) -> bool {
        self.is_covered && self.undo == Some(Undo::Restore)
    }

    /// The milliseconds that an attempt at the step's call, or at its undo, may take.
    pub fn timeout_of(&self, undo: bool) -> u64 {
        self.undo_timeout.filter(|_| undo).or(self.timeout).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Version 1 terms lack `files`, so a step that is undone by a restore counts as a change.
    pub(crate) fn file_access(&self) -> Option<FileAccess> {
        self.files.or((self.undo == Some(Undo::Restore)).then_some(FileAccess::Change))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            jobs: const { NonZeroUsize::new(8).unwrap() },
            keep_going: false,
            rollback_on_error: false,
            backoff: true,
            retries: BTreeMap::new(),
        }
    }
}

impl Warning {
    /// Whether `finding` is in `seen`. A warning on a loop's template step covers all of its items.
    pub fn is_among(finding: &Finding, seen: &BTreeSet<Self>) -> bool {
        let own = Self::from(finding);
        seen.contains(&own)
            || seen.contains(&Self {
                step_id: finding.step_id.as_deref().map(|id| written_id(id).to_owned()),
                ..own
            })
    }
}

impl From<&Finding> for Warning {
    fn from(finding: &Finding) -> Self {
        Self { rule: finding.rule.clone(), step_id: finding.step_id.clone(), path: finding.path.clone() }
    }
}
