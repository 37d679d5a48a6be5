//! The list of what was foreseen of a run. It is kept beside the store, and the run's digest covers its hash.

use std::io;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use plangate_changes::{
    Apply, ApplyError, ContentSource, ContentWriter, Contents, Id, Node, NodeKind, PathChange, Root, View,
    Workspace,
};
use plangate_machine::{Foresight, Output};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::masks::hold_secrets_in;
use super::{DRAFTS, outcome_of};
use crate::Outcome;
use crate::secrets::Secrets;

/// It is stored as JSON, so a field is never renamed, and a new one is optional.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The checkpoint that a rehearsal started from.
    pub base: Option<Id>,
    /// In the order in which they were tried.
    pub steps: Vec<Tried>,
}

/// What came of trying one step.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub step: usize,
    /// Whether the run is to take this for the step. If not, it is only shown.
    pub is_rehearsed: bool,
    /// Whether it is a read that was really made, and so is not made again in a second rehearsal.
    pub is_read: bool,
    /// What it gave, also if it failed.
    pub output: Option<Output>,
    pub changes: Id,
    /// A hash of all about it that an approver is shown, or that a later step uses.
    pub gist: Id,
}

/// What the run does for a step that was rehearsed.
pub(crate) struct Rehearsed {
    pub result: Value,
    pub changes: Vec<PathChange>,
    pub workspace: Option<Arc<Workspace>>,
    pub contents: Arc<Contents>,
    pub is_resumed: bool,
}

impl Manifest {
    /// The one that `foresight` names. What nobody is shown comes from the latest rehearsal that gave the same.
    pub fn of(run: &str, foresight: &Foresight, contents: &Contents) -> io::Result<Self> {
        let read = |id: Id| Ok::<Self, io::Error>(serde_json::from_slice(&contents.read(&id)?)?);
        let mut approved = read(Id::parse(&foresight.id).ok_or(io::ErrorKind::InvalidData)?)?;
        let again = contents
            .held(run, &format!("{} again", foresight.id))?
            .map(|root| read(root.id()))
            .transpose()?;
        if let Some(again) = again.filter(|again| again.is_like(&approved)) {
            approved.base = again.base;
            approved
                .steps
                .iter_mut()
                .zip(again.steps)
                .for_each(|(first, second)| first.changes = second.changes);
        }
        Ok(approved)
    }

    pub fn id(&self) -> Id {
        Id::of(&self.to_bytes())
    }

    /// Whether an approval of one covers the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.steps
            .iter()
            .map(|tried| (tried.step, tried.gist))
            .eq(other.steps.iter().map(|tried| (tried.step, tried.gist)))
    }

    /// Has `run` hold it. With `in_place_of`, it is a second rehearsal that is like that one.
    pub fn keep(
        &self,
        run: &str,
        in_place_of: Option<&Foresight>,
        writer: &ContentWriter<'_>,
    ) -> io::Result<()> {
        let id = writer.put(&self.to_bytes())?;
        let name = in_place_of.map_or_else(|| id.to_string(), |first| format!("{} again", first.id));
        writer.hold(run, &name, Some(Root::Bytes(id)));
        self.steps.iter().for_each(|tried| hold_changes(run, tried.changes, writer));
        Ok(())
    }

    fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is only text, numbers and lists")
    }
}

impl Tried {
    /// `is_used` says whether another call has the step's result among its parameters.
    pub fn new(
        step: usize,
        is_rehearsed: bool,
        output: Option<Output>,
        changes: &[PathChange],
        is_used: bool,
    ) -> Self {
        // Git's index holds the times of files, which no two rehearsals share.
        let plain = |node: Node| {
            if matches!(node.kind, NodeKind::Git(_)) {
                Node { id: Id::default(), size: 0, ..node }
            } else {
                node
            }
        };
        let shown = changes.iter().filter(|change| !change.is_bulk);
        let shown = Vec::from_iter(shown.map(|change| PathChange {
            before: change.before.map(plain),
            after: change.after.map(plain),
            rank: 0,
            ..change.clone()
        }));
        let used = output
            .as_ref()
            .filter(|_| is_used && is_rehearsed)
            .map(|output| output.value.to_string())
            .unwrap_or_default();
        let gist = Id::of(
            [Id::of(&[is_rehearsed.into()]), Id::of(used.as_bytes()), Id::of(&PathChange::encode(&shown))]
                .map(|id| id.0)
                .as_flattened(),
        );
        Self {
            step,
            is_rehearsed,
            is_read: false,
            output,
            changes: Id::of(&PathChange::encode(changes)),
            gist,
        }
    }
}

/// Has `run` hold changes that were made in `view`, with all that it takes to show them.
pub(super) fn keep_changes(
    run: &str,
    changes: &[PathChange],
    view: &View<'_>,
    secrets: &Secrets,
    writer: &ContentWriter<'_>,
) -> io::Result<()> {
    view.keep_shown(changes, writer)?;
    hold_changes(run, writer.put_changes(changes)?, writer);
    hold_secrets_in(changes, secrets, run, writer)
}

fn hold_changes(run: &str, changes: Id, writer: &ContentWriter<'_>) {
    writer.hold(run, &format!("{changes} foreseen"), Some(Root::Changes(changes)));
}

impl Rehearsed {
    /// Writes the very bytes that the rehearsal's command wrote. The caller has the workspace's turn.
    pub fn apply(&self) -> Outcome {
        let Some(root) =
            self.workspace.as_ref().map(|workspace| &workspace.root).filter(|_| !self.changes.is_empty())
        else {
            return Outcome::Done(self.result.clone());
        };
        let applied = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .map_err(ApplyError::Untouched)
            .and_then(|folder| {
                let (drafts, source) = (Path::new(DRAFTS), &*self.contents);
                Apply { root: &folder, base: root, drafts, source, is_resumed: self.is_resumed, keep: None }
                    .changes(&self.changes)
            });
        applied.map_or_else(|fault| outcome_of(fault, root), |_| Outcome::Done(self.result.clone()))
    }
}
