//! The manifest of a run's predicted results and changes. It is kept in the contents store, and its hash is part of the
//! run's digest.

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

/// The result of a rehearsal or a preview. Stored as JSON, so never rename a field, and make new fields optional.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The checkpoint that a rehearsal started from.
    pub base: Option<Id>,
    /// The steps, in the order that they were tried.
    pub steps: Vec<Tried>,
}

/// The result of rehearsing or previewing one step.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub step: usize,
    /// Whether the real run relies on this entry for the step. If not, the entry is only shown to the reviewer.
    pub is_rehearsed: bool,
    /// Whether the step is a read that was really made, so that a second rehearsal can reuse its output.
    pub is_read: bool,
    /// The step's output, even if it failed.
    pub output: Option<Output>,
    pub changes: Id,
    /// A hash of what an approval depends on: the changes shown to the approver, and the output if a later step uses
    /// it.
    pub gist: Id,
}

/// A rehearsed step's result and changes, which the real run uses instead of calling the tool.
pub(crate) struct Rehearsed {
    pub result: Value,
    pub changes: Vec<PathChange>,
    pub workspace: Option<Arc<Workspace>>,
    pub contents: Arc<Contents>,
    pub is_resumed: bool,
}

impl Manifest {
    /// Loads the manifest that `foresight` names. If a later rehearsal matched it, the base checkpoint and the changes
    /// come from that rehearsal. They differ only in details that approvers are not shown.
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

    /// Whether an approval of this manifest also covers `other`.
    pub fn is_like(&self, other: &Self) -> bool {
        self.steps
            .iter()
            .map(|tried| (tried.step, tried.gist))
            .eq(other.steps.iter().map(|tried| (tried.step, tried.gist)))
    }

    /// Stores the manifest under `run`. With `in_place_of`, it is stored as a second rehearsal that matched that one.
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
    /// Creates a step's entry. `is_used` says whether another call's parameters refer to the step's result.
    pub fn new(
        step: usize,
        is_rehearsed: bool,
        output: Option<Output>,
        changes: &[PathChange],
        is_used: bool,
    ) -> Self {
        // Compare Git's files by their `NodeKind::Git` hash, because the index's bytes contain timestamps that differ
        // in every rehearsal.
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

/// Stores changes made in `view` under `run`, with the file contents and secrets needed to show their diff.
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
    /// Applies exactly the changes that the command made in the rehearsal. The caller must hold the workspace lock.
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
