//! Undoes and redoes a coding agent's changes to files.
//!
//! An undo rolls back the runs of one claim group. A redo is recorded as a new call of the same session, so it can be
//! undone too.

use std::path::Path;
use std::time::Instant;

use cap_std::fs::Dir;
use plangate_changes::{Apply, ApplyError, Contents, Forecast, Keep, PathChange, Unkept, reversed};
use plangate_check::{Masker, PlannedCall, Reach, Reading, counted, short_id};
use plangate_machine::Phase;
use serde::Serialize;
use serde_json::{Value, json};

use super::{HostCall, close_claim, context_of, inspect, open_claim};
use crate::driver::Driver;
use crate::effects::claim::{self, ClaimGroup, PATIENCE, Scope, UNDONE};
use crate::effects::{DRAFTS, cannot_keep, described, named, turn, unreadable};
use crate::session::{HostedVerdict, Joining, SessionCall};
use crate::{Decision, Error, Gate, InputError, Result, Run, Start};

/// The tool name under which a redo is recorded.
const REDO: &str = "plangate.redo";

/// An undo or a redo that has been prepared but not yet performed.
#[derive(Serialize)]
pub struct PendingUndo {
    /// The session that made the calls.
    pub session: String,
    /// The calls to undo or redo, in the order that they began. There are several if they overlapped.
    pub calls: Vec<SessionCall>,
    /// The change that will be made to each path.
    pub changes: Vec<UndoChange>,
    #[serde(skip)]
    gate: Gate,
    /// The ids of the calls' runs. The group's changes are stored under the last run.
    #[serde(skip)]
    runs: Vec<String>,
    #[serde(skip)]
    due: Vec<PathChange>,
    #[serde(skip)]
    is_redo: bool,
    /// Which changes to attribute to the call if its end was never reported.
    #[serde(skip)]
    scope: Scope,
}

/// A call whose end was never reported.
pub struct UnendedCall {
    /// The call.
    pub call: SessionCall,
    /// How many of the paths that it was known to delete or overwrite have changed.
    lost: usize,
    /// How many paths have changed since it began, if it is the latest call. A person may have changed them.
    changed: usize,
}

/// What an undo or a redo does to one path.
#[derive(Serialize)]
pub struct UndoChange {
    /// The path, relative to the workspace. A folder's path ends with a slash.
    pub path: String,
    /// `added`, `changed` or `deleted`.
    pub kind: &'static str,
}

/// The result of an undo or a redo.
#[derive(Default, Serialize)]
pub struct Undone {
    /// Describes each thing that could not be restored.
    pub remains: Vec<String>,
    /// The folder with backups of the files that were overwritten.
    pub kept: Option<String>,
}

impl Gate {
    /// Prepares the undo of the latest call that changed files and has not been undone. Considers only calls whose
    /// workspace is inside `project` or contains it.
    #[doc(hidden)]
    pub fn next_undo(&self, project: &Path) -> Result<Option<PendingUndo>> {
        let Some(contents) = self.contents_if_any()? else { return Ok(None) };
        for group in ClaimGroup::all_after(&contents, 0).map_err(unreadable)?.rev() {
            let group = group.map_err(unreadable)?;
            let holder = Run::load(self, group.holder().to_owned())?;
            if is_in(&holder, project) && !is_taken_back(&holder) {
                let changes = group.changes(&contents).map_err(unreadable)?;
                if !changes.iter().all(is_a_builds_doing) {
                    return PendingUndo::new(self, group.runs(), reversed(&changes).0, false).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// Prepares the undo of the call with this run id.
    ///
    /// If the call never ended, the undo covers only the paths that it was known to delete or overwrite. With `all`, it
    /// covers every change since the call began that the hook has not recorded for another call.
    #[doc(hidden)]
    pub fn undo_of(&self, run: &str, all: bool) -> Result<PendingUndo> {
        let (run, contents) = (self.open(run)?, self.store()?.contents()?);
        let refuse = |why: &str| Err(InputError::new(format!("run {} {why}", short_id(run.id()))).into());
        if !run.state().is_hosted() {
            return refuse("is no call of a coding agent: `plangate rollback` undoes it");
        } else if is_taken_back(&run) {
            return refuse("has been undone already");
        }
        let scope = if all { Scope::Unowned } else { Scope::Losses };
        let (runs, changes) = match ClaimGroup::of(&contents, run.id()).map_err(unreadable)? {
            Some(group) => (
                Vec::from_iter(group.runs().map(str::to_owned)),
                group.changes(&contents).map_err(unreadable)?,
            ),
            None => (vec![run.id().to_owned()], claim::unclaimed(self, &run, scope)?),
        };
        if changes.is_empty() {
            return match UnendedCall::of(self, &run)? {
                Some(call) => refuse(&format!("never reported its end. {}", call.remedies("").join(" "))),
                None => refuse("has no changes that are kept"),
            };
        }
        Ok(PendingUndo {
            scope: Scope::Shown(changes.iter().map(|change| change.path.clone()).collect()),
            ..PendingUndo::new(self, runs.iter().map(String::as_str), reversed(&changes).0, false)?
        })
    }

    /// Prepares the redo of the latest undo whose workspace is inside `project` or contains it.
    #[doc(hidden)]
    pub fn next_redo(&self, project: &Path) -> Result<Option<PendingUndo>> {
        let Some(contents) = self.contents_if_any()? else { return Ok(None) };
        for held in contents.held_after(0, UNDONE).map_err(unreadable)?.into_iter().rev() {
            let holder = Run::load(self, held.owner)?;
            if let Some(group) = ClaimGroup::of(&contents, holder.id()).map_err(unreadable)?
                && is_in(&holder, project)
                && is_taken_back(&holder)
            {
                let undone = contents.changes(&held.root.id()).map_err(unreadable)?;
                return PendingUndo::new(self, group.runs(), reversed(&undone).0, true).map(Some);
            }
        }
        Ok(None)
    }

    /// Returns the calls that never ended and may have changed files, in a workspace that is inside `project` or
    /// contains it.
    #[doc(hidden)]
    pub fn unended(&self, project: &Path) -> Result<Vec<UnendedCall>> {
        let Some(contents) = self.contents_if_any()? else { return Ok(Vec::new()) };
        let latest = claim::latest_if_open(&contents).map_err(unreadable)?;
        // Check only the latest five: each needs a scan of the workspace, and older calls were reported earlier.
        let mut ids =
            Vec::from_iter(claim::open_losses(&contents).map_err(unreadable)?.into_iter().rev().take(5));
        ids.extend(latest.filter(|latest| !ids.contains(latest)));
        let mut calls = Vec::new();
        for id in ids {
            let run = Run::load(self, id)?;
            if is_in(&run, project) {
                calls.extend(UnendedCall::of(self, &run)?);
            }
        }
        Ok(calls)
    }

    fn contents_if_any(&self) -> Result<Option<std::sync::Arc<Contents>>> {
        let store = self.store()?;
        store.contents_folder().exists().then(|| store.contents()).transpose()
    }
}

impl UnendedCall {
    /// Counts the paths that the run's call may have changed. Returns `None` if there are none, or if it has ended.
    pub(crate) fn of(gate: &Gate, run: &Run) -> Result<Option<Self>> {
        let count = |scope| {
            let changes = claim::unclaimed(gate, run, scope)?;
            Ok::<_, Error>(changes.iter().filter(|change| !is_a_builds_doing(change)).count())
        };
        let latest = claim::latest_if_open(&*gate.store()?.contents()?).map_err(unreadable)?;
        let lost = count(Scope::Losses)?;
        let changed = if latest.as_deref() == Some(run.id()) { count(Scope::Unowned)? } else { lost };
        Ok((changed > 0).then(|| Self { call: SessionCall::of(run, &Masker::default()), lost, changed }))
    }

    /// Says how to put back those paths, a sentence for each way. `flags` are appended to the suggested commands.
    pub fn remedies(&self, flags: &str) -> Vec<String> {
        let command =
            format!("plangate undo {}{flags}", short_id(self.call.run_id.as_deref().unwrap_or_default()));
        let mut remedies = Vec::new();
        if self.lost > 0 {
            remedies.push(format!("`{command}` puts back what it deleted or overwrote."));
        }
        if self.changed > self.lost {
            let (or, paths) =
                (if self.lost > 0 { "Or, instead, " } else { "" }, counted(self.changed, "path"));
            remedies.push(format!(
                "{or}`{command} --all` puts back the {paths} that anyone has changed since it began, you too."
            ));
        }
        remedies
    }
}

impl PendingUndo {
    fn new<'a>(
        locator: &Gate,
        runs: impl Iterator<Item = &'a str>,
        due: Vec<PathChange>,
        is_redo: bool,
    ) -> Result<Self> {
        let runs = runs.map(|id| Run::load(locator, id.to_owned())).collect::<Result<Vec<_>>>()?;
        let holder = runs.last().ok_or_else(|| unreadable(std::io::ErrorKind::InvalidData.into()))?;
        // Fall back to a gate with no policy, because the call being undone may have broken the policy file.
        let gate = locator.home_of(holder).or_else(|_| locator.surroundings_of(holder)?.build())?;
        let (root, secrets) = (gate.workspace().unwrap_or(gate.cwd()), gate.secrets());
        let shown = |change: &PathChange| UndoChange {
            path: secrets.conceal_text(format!(
                "{}{}",
                change.path.strip_prefix(root).unwrap_or(&change.path).display(),
                if change.nodes().all(|node| node.is_folder()) { "/" } else { "" }
            )),
            kind: match (change.before, change.after) {
                (None, _) => "added",
                (_, None) => "deleted",
                _ => "changed",
            },
        };
        Ok(Self {
            session: holder
                .state()
                .submission
                .session
                .as_ref()
                .map(|own| own.name.clone())
                .unwrap_or_default(),
            calls: runs.iter().map(|run| SessionCall::of(run, &Masker::default())).collect(),
            changes: due.iter().map(shown).collect(),
            runs: runs.iter().map(|run| run.id().to_owned()).collect(),
            gate: gate.clone(),
            due,
            is_redo,
            scope: Scope::Losses,
        })
    }

    /// Performs the undo or redo. Without `force`, fails with [`Error::Changed`] and touches nothing if any of its
    /// paths has changed since.
    pub fn perform(&self, by: &str, force: bool) -> Result<Undone> {
        let holder = Run::load(&self.gate, self.runs.last().cloned().unwrap_or_default())?;
        if self.is_redo { self.redo(&holder, force) } else { self.undo(&holder, by, force) }
    }

    fn undo(&self, holder: &Run, by: &str, force: bool) -> Result<Undone> {
        let (contents, mut undone) = (self.gate.store()?.contents()?, Undone::default());
        self.require_unchanged(&contents, holder.state().steps[0].undo.may_have_begun(), force)?;
        // If the call never ended, its claim is still open. Close it, so that the run has changes to roll back.
        close_claim(&self.gate, holder, self.scope.clone())?;
        for id in self.runs.iter().rev() {
            Driver::decide(
                &self.gate,
                id,
                Decision::Rollback { by: by.to_owned(), to: None, skip: Vec::new(), force },
            )?;
            let run = self.gate.drive(id, Start::default())?;
            let (undo, summary) = (&run.state().steps[0].undo, run.summary());
            if undo.phase != Phase::Done {
                return Err(Error::Workspace(
                    undo.error.clone().unwrap_or_else(|| format!("run {id} is {}", summary.status)),
                ));
            }
            undone.remains.extend(undo.error.clone());
            undone.kept = undone.kept.or(summary.kept);
        }
        Ok(undone)
    }

    fn redo(&self, holder: &Run, force: bool) -> Result<Undone> {
        let (gate, store, started) = (&self.gate, self.gate.store()?, Instant::now());
        let (workspace, contents) =
            (gate.workspace_at(gate.workspace().unwrap_or(gate.cwd()))?, store.contents()?);
        let call = HostCall {
            session: self.session.clone(),
            id: format!("redo of {}", holder.id()),
            part_of: None,
            call: PlannedCall {
                tool: REDO.to_owned(),
                parameters: json!({"run": short_id(holder.id()), "title": self.calls.last().map(gist)}),
            },
            folder: gate.cwd().to_owned(),
        };
        let _turn = turn(gate, &workspace, || Some(started.elapsed()) > PATIENCE)?;
        let interrupted = store.open_call(&call.key())?.map(|id| Run::load(gate, id)).transpose()?;
        let is_resumed = interrupted.is_some();
        self.require_unchanged(&contents, is_resumed, force)?;
        let (name, agent) = (Some(self.session.clone()), holder.state().submission.submitter.clone());
        let session = gate.join(Joining { name, agent, context: context_of(gate), observe: false })?;
        let begin = || {
            let writer = contents.writer().map_err(unreadable)?;
            let before =
                workspace.checkpoint_after(&writer).map_err(|error| cannot_keep(&workspace, error))?;
            let admission = session.admit(&call.key(), &call.call, None)?;
            open_claim(writer, &admission, &call, before, &Reach::default()).map_err(unreadable)?;
            let HostedVerdict::Made(run, _) = admission else {
                return Err(Error::Conflict(holder.id().to_owned()));
            };
            Ok(*run)
        };
        let run = interrupted.map_or_else(begin, Ok)?;
        let folder = store.kept_folder(run.id());
        let apply = || {
            store.make_room_to_keep().map_err(ApplyError::Untouched)?;
            let root = &Dir::open_ambient_dir(&workspace.root, cap_std::ambient_authority())
                .map_err(ApplyError::Untouched)?;
            let keep = Some(Keep { folder: &folder, is_forced: force, is_all: false });
            Apply {
                root,
                base: &workspace.root,
                drafts: Path::new(DRAFTS),
                source: &*contents,
                is_resumed,
                keep,
            }
            .changes(&self.due)
        };
        apply().map_err(|fault| {
            Error::Workspace(format!("the redo has failed, and can be tried again: {fault}"))
        })?;
        close_claim(gate, &run, Scope::Named(self.due.iter().map(|change| change.path.clone()).collect()))?;
        let forget = || {
            let undone =
                contents.held(holder.id(), UNDONE)?.map(|root| contents.changes(&root.id())).transpose()?;
            let writer = contents.writer()?;
            writer.hold(holder.id(), UNDONE, None);
            writer.commit().map(|()| reversed(&undone.unwrap_or_default()).1)
        };
        let left = forget().map_err(unreadable)?;
        session.conclude_hosted(&call.key(), run, &inspect(gate, &call)?, Reading::Result(&Value::Null))?;
        Ok(Undone {
            remains: described(&left, &workspace.root, "made again"),
            kept: folder.exists().then(|| folder.to_string_lossy().into_owned()),
        })
    }

    fn require_unchanged(&self, contents: &Contents, is_resumed: bool, force: bool) -> Result<()> {
        let mut forecast = Forecast::default();
        forecast
            .add(&self.due, contents, is_resumed)
            .map_err(|error| Error::Workspace(format!("nothing was changed: {error}")))?;
        match self.gate.workspace().filter(|_| !force && !forecast.changed.is_empty()) {
            Some(root) => Err(Error::Changed(named(&forecast.changed, root))),
            None => Ok(()),
        }
    }
}

/// Summarises a call in about 100 characters at most: its command, file or title, or else its parameters.
pub fn gist(call: &SessionCall) -> String {
    let parameters = &call.call.parameters;
    let text = ["command", "file_path", "title"].iter().find_map(|key| parameters[key].as_str());
    let words =
        text.map_or_else(|| parameters.to_string(), |text| Vec::from_iter(text.split_whitespace()).join(" "));
    words.char_indices().nth(100).map_or_else(|| words.clone(), |(end, _)| format!("{}…", &words[..end]))
}

fn is_in(run: &Run, project: &Path) -> bool {
    run.state()
        .terms
        .workspace
        .as_ref()
        .is_some_and(|own| own.starts_with(project) || project.starts_with(own))
}

fn is_taken_back(run: &Run) -> bool {
    run.state().steps[0].undo.phase == Phase::Done
}

/// Whether the change only modifies an existing folder of build output. Every build does that, so it does not count as
/// the agent's latest change.
fn is_a_builds_doing(change: &PathChange) -> bool {
    change.nodes().count() == 2 && change.nodes().all(|node| node.unkept() == Some(Unkept::Rebuildable))
}
