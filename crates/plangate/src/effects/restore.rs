//! Undoes a covered step's changes to the workspace, and reports what could not be undone.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use plangate_changes::{
    Apply, ApplyError, ContentSource, Contents, Forecast, Keep, Node, PathChange, Workspace, composed,
    reversed,
};
use plangate_machine::{Phase, State};
use plangate_tools::WorkspaceLock;
use serde_json::json;

use super::cover::{AttemptKey, turn};
use super::{DRAFTS, claim, described, named, outcome_of, unreadable};
use crate::call::unsent;
use crate::{Error, Gate, Outcome, Result};

/// How long a rollback waits for another run's call to release the workspace lock.
const PATIENCE: Duration = Duration::from_secs(300);

/// The undo of one step.
pub(crate) struct Restoration {
    gate: Gate,
    workspace: Arc<Workspace>,
    run: String,
    step: usize,
    attempts: u32,
    /// The explanation to report if no changes are stored for the step. `None` if having none is expected.
    if_nothing_is_held: Option<&'static str>,
    is_resumed: bool,
    is_forced: bool,
    is_hosted: bool,
}

/// The combined changes of all attempts at one step.
#[derive(Default)]
struct Made {
    changes: Vec<PathChange>,
    /// The paths that someone else changed between two of the attempts.
    edited: Vec<PathBuf>,
    /// The paths written after a crash interrupted an attempt.
    later: Vec<PathBuf>,
    was_cut_short: bool,
    remains: Vec<String>,
}

impl Restoration {
    pub fn new(gate: &Gate, run: &State, step: usize, is_forced: bool) -> Result<Self> {
        let (root, state) =
            (run.terms.workspace.as_deref().ok_or(Error::NeedsStore("a checkpoint"))?, &run.steps[step]);
        Ok(Self {
            gate: gate.clone(),
            workspace: gate.workspace_at(root)?,
            run: run.submission.run_id.clone(),
            step,
            attempts: state.call.attempts,
            // If a call in doubt has no checkpoint, it was never sent, because the checkpoint is taken first.
            if_nothing_is_held: match state.call.phase {
                _ if run.are_changes_dropped => Some("its checkpoint has gone, for its age or to make room"),
                // A coding agent's call gets no checkpoint if it names no path that it could change.
                _ if run.is_hosted() => None,
                Phase::Done if !state.call.was_in_doubt && run.terms.steps[step].turn().is_none() => {
                    Some("no checkpoint of it is kept")
                }
                Phase::Done
                    if run.terms.steps[step]
                        .foreseen
                        .as_ref()
                        .is_some_and(|found| found.added + found.changed + found.deleted > 0) =>
                {
                    Some("no checkpoint of it is kept")
                }
                _ => None,
            },
            is_resumed: state.undo.was_in_doubt,
            is_hosted: run.is_hosted(),
            is_forced,
        })
    }

    pub fn take_turn(&self) -> Result<WorkspaceLock> {
        let started = Instant::now();
        turn(&self.gate, &self.workspace, || started.elapsed() > PATIENCE)
    }

    /// Returns the step's changes. Those of a call interrupted by a crash are missing until someone takes the workspace
    /// lock.
    pub fn changes(&self, contents: &Contents) -> Result<Vec<PathChange>> {
        Ok(self.made(contents).map_err(unreadable)?.changes)
    }

    /// Adds this undo to `forecast`, a dry run of the rollback.
    pub fn forecast(&self, forecast: &mut Forecast, is_resumed: bool) -> Result<()> {
        let contents = self.gate.store()?.contents()?;
        let made = self.made(&contents).map_err(unreadable)?;
        forecast.changed.extend(made.edited);
        let added = forecast.add(&reversed(&made.changes).0, &*contents, is_resumed);
        added.map_err(|error| Error::Workspace(format!("nothing was undone: {error}")))
    }

    pub fn perform(&self) -> Outcome {
        let ready = self.take_turn().and_then(|turn| Ok((turn, self.gate.store()?.contents()?)));
        match ready {
            Ok((_turn, contents)) => keeping(&self.gate, &self.run, |folder| {
                self.put_back(&contents, folder)
                    .unwrap_or_else(|fault| outcome_of(fault, &self.workspace.root))
            }),
            Err(error) => unsent(error).into(),
        }
    }

    fn put_back(&self, contents: &Contents, folder: &Path) -> Result<Outcome, ApplyError> {
        let (root, made) = (&self.workspace.root, self.made(contents).map_err(ApplyError::Untouched)?);

        let Made { changes, edited, later, was_cut_short, mut remains } = made;
        if !edited.is_empty() && !self.is_forced {
            return Err(ApplyError::Changed(edited));
        }
        let (back, mut left) = reversed(&changes);
        if self.is_hosted && !self.is_resumed {
            claim::prepare_undo(&self.gate, contents, &self.run, &back, self.is_forced)
                .map_err(ApplyError::Untouched)?;
        }
        // Back up every file that the undo replaces if the call was interrupted, or changed a file that cannot be
        // restored. Its output, such as an archive, may be the only remaining copy of that file.
        let is_all = was_cut_short
            || changes
                .iter()
                .any(|change| change.before.is_some_and(|node| node.size > 0 && node.unkept().is_some()));
        let apply = Apply {
            root: &Dir::open_ambient_dir(root, cap_std::ambient_authority())
                .map_err(ApplyError::Untouched)?,
            base: root,
            drafts: Path::new(DRAFTS),
            source: contents,
            is_resumed: self.is_resumed,
            keep: Some(Keep { folder, is_forced: self.is_forced, is_all }),
        };
        left.extend(apply.changes(&back)?.left);
        let paths = named(left.iter().map(|left| &left.path), root);
        // The call's `beyond` text may name one of the same paths. Report each path only once.
        remains.retain(|text| !paths.iter().any(|path| text.contains(&format!("/{}", &path[1..]))));
        remains.extend(described(&left, root, "put back"));
        if !later.is_empty() {
            remains.push(format!(
                "{} changed after a crash cut the call short, and `--force` puts that back too",
                named(&later, root).join(", ")
            ));
        }
        let remains = Some(remains.join("; ")).filter(|text| !text.is_empty());
        Ok(Outcome::Done(json!({"paths": back.len(), "remains": remains})))
    }

    fn made(&self, contents: &Contents) -> io::Result<Made> {
        let (mut made, mut all, mut latest) =
            (Made::default(), None::<Vec<PathChange>>, HashMap::<PathBuf, Option<Node>>::new());
        let held =
            |name: &str| contents.held(&self.run, name)?.map(|root| contents.changes(&root.id())).transpose();
        for attempt in (1..=self.attempts).map(|attempt| AttemptKey::of(self.step, attempt)) {
            let (Some(mut changes), later) = (held(attempt.changes())?, held(&attempt.later_changes())?)
            else {
                continue;
            };
            made.was_cut_short |= later.is_some();
            for change in later.into_iter().flatten() {
                if self.is_forced { changes.push(change) } else { made.later.push(change.path) }
            }
            for change in &changes {
                let is_as_left = |left: Option<Node>| {
                    left.zip(change.before)
                        .map_or(left == change.before, |(left, found)| left.holds_same(&found))
                };
                made.edited.extend(
                    latest
                        .insert(change.path.clone(), change.after)
                        .filter(|left| !is_as_left(*left))
                        .map(|_| change.path.clone()),
                );
            }
            all.get_or_insert_default().extend(changes);
            let beyond = contents
                .held(&self.run, &attempt.beyond())?
                .map(|root| contents.read(&root.id()))
                .transpose()?;
            made.remains = Vec::from_iter(beyond.map(|text| String::from_utf8_lossy(&text).into_owned()));
        }
        made.remains.extend(self.if_nothing_is_held.filter(|_| all.is_none()).map(str::to_owned));
        Ok(Made { changes: composed(all.unwrap_or_default()), ..made })
    }
}

/// Runs `undo` with a folder in which to back up the files that it overwrites. If that folder exists afterwards, its
/// path is added to the result as `kept`.
pub(crate) fn keeping(gate: &Gate, run: &str, undo: impl FnOnce(&Path) -> Outcome) -> Outcome {
    let folder = gate.store().and_then(|store| {
        store.make_room_to_keep().map_err(|error| Error::store(store.path(), error))?;
        Ok(store.kept_folder(run))
    });
    let folder = match folder {
        Ok(folder) => folder,
        Err(error) => return unsent(format!("there is nowhere to keep what it overwrites: {error}")).into(),
    };
    let mut outcome = undo(&folder);
    if let (Outcome::Done(result), true) = (&mut outcome, folder.exists()) {
        result["kept"] = folder.to_string_lossy().into();
    }
    outcome
}
