//! What holds only if an earlier command has succeeded: the folder after a `cd`, and the files that the line has made.

use super::Walker;
use super::call::{Invocation, MatchedForm};
use crate::syntax::{Body, Connector, PipelineStage, bare};
use crate::{PathArgument, ResolvedPath};

/// Where the shell is if a `cd` has failed.
#[derive(Clone, Default)]
pub(super) struct Folder {
    /// The commands from here on run whether or not it did.
    pub if_cd_failed: Option<ResolvedPath>,
    /// So far, only `&&` has followed it.
    while_guarded: Option<ResolvedPath>,
    pub stops_at_failure: bool,
}

#[derive(Default)]
pub(super) struct Precedents {
    /// The folders that the line has made or has found to be there.
    folders: Vec<PathArgument>,
    /// What holds nothing but the line's own work, each with whether it is a folder.
    own: Vec<(PathArgument, bool)>,
    /// How many of those do so even if their commands were skipped or failed.
    certain: usize,
}

impl Walker<'_> {
    /// Notes how the next stage is joined to the last.
    pub(super) fn follow_link(&mut self, next: &PipelineStage) {
        let folder = &mut self.scope.folder;
        match next.link {
            Connector::And | Connector::Pipe => {}
            Connector::Or if leaves(next) => self.take_as_succeeded(),
            Connector::Sequence if folder.stops_at_failure => self.take_as_succeeded(),
            Connector::Or | Connector::Sequence => {
                folder.if_cd_failed = folder.if_cd_failed.take().or(folder.while_guarded.take());
                self.order.own.truncate(self.order.certain);
            }
        }
    }

    pub(super) fn take_as_succeeded(&mut self) {
        self.scope.folder.while_guarded = None;
    }

    /// Notes a `cd` to `to`, before the folder changes.
    pub(super) fn note_change_of_folder(&mut self, to: &PathArgument) {
        self.budget.spend(self.order.folders.len());
        let world = &self.scope.world;
        let is_there = world.cwd.is_within(&to.path)
            || [world.home.as_str(), "/tmp"].contains(&to.path.as_str())
            || to.path.as_str().starts_with("/tmp/tmp.")
            || self.order.folders.iter().any(|folder| folder.path.is_within(&to.path));
        self.scope.folder.while_guarded = (!is_there).then(|| world.cwd.clone());
        self.scope.folder.if_cd_failed.take_if(|_| is_there);
    }

    pub(super) fn make_folders(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        for operand in form.operands {
            let place = self.locate(operand.whole);
            // Without `-p` it fails if the folder is there, so what follows a `&&` has a new one.
            if call.name == "mkdir" && !call.arguments.has("-p --parents") && place.path.is_known() {
                self.order.own.push((place.clone(), true));
            }
            self.order.folders.push(place);
        }
    }

    /// Notes that the line has replaced all that a file held.
    pub(super) fn note_own_file(&mut self, place: PathArgument) {
        if !self.scope.conditional && self.order.own.len() == self.order.certain {
            self.order.certain += 1;
        }
        self.order.own.push((place, false));
    }

    /// What is moved somewhere is no work of the line's.
    pub(super) fn disown(&mut self, target: &PathArgument) {
        self.budget.spend(self.order.own.len());
        let stays = |(place, _): &(PathArgument, bool)| !target.path.is_within(&place.path);
        self.order.certain = self.order.own[..self.order.certain].iter().filter(|own| stays(own)).count();
        self.order.own.retain(stays);
    }

    /// Whether deleting this loses only what the line itself has made.
    pub(super) fn is_own_work(&mut self, target: &PathArgument) -> bool {
        self.budget.spend(self.order.own.len());
        let holds = |(place, is_folder): &(PathArgument, bool)| {
            place == target
                || *is_folder && place.remote == target.remote && target.path.is_within(&place.path)
        };
        target.path.is_known() && self.order.own.iter().any(holds)
    }
}

/// Whether the stage ends the script, the function or the loop's turn.
fn leaves(stage: &PipelineStage) -> bool {
    match &stage.body {
        Body::Simple(words) => words
            .first()
            .and_then(|word| bare(word))
            .is_some_and(|name| ["exit", "return", "continue", "break", "die"].contains(&name)),
        Body::Block(script) => script.stages.last().is_some_and(leaves),
        _ => false,
    }
}
