//! Tracks facts that depend on an earlier command succeeding: the folder after a `cd`, and the files the line created.

use super::Walker;
use super::call::{Invocation, MatchedForm};
use crate::syntax::{Body, Connector, PipelineStage, bare};
use crate::{PathArgument, ResolvedPath};

/// The working directory that the shell would still be in if a `cd` failed.
#[derive(Clone, Default)]
pub(super) struct Folder {
    /// The previous directory, once commands follow that run even if the `cd` failed.
    pub if_cd_failed: Option<ResolvedPath>,
    /// The previous directory, while only `&&` has followed the `cd`.
    while_guarded: Option<ResolvedPath>,
    pub stops_at_failure: bool,
}

#[derive(Default)]
pub(super) struct Precedents {
    /// The folders that the line has created or tested for.
    folders: Vec<PathArgument>,
    /// Paths that contain only data created by this line, each with whether it is a folder.
    own: Vec<(PathArgument, bool)>,
    /// How many leading entries of `own` remain valid even if commands were skipped or failed.
    certain: usize,
}

impl Walker<'_> {
    /// Updates which earlier commands are known to have succeeded, from the connector before `next`.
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
            // Without `-p`, `mkdir` fails if the folder exists, so after `&&` the folder is known to be new.
            if call.name == "mkdir" && !call.arguments.has("-p --parents") && place.path.is_known() {
                self.order.own.push((place.clone(), true));
            }
            self.order.folders.push(place);
        }
    }

    /// Records that the line has replaced a file's entire contents.
    pub(super) fn note_own_file(&mut self, place: PathArgument) {
        if !self.scope.conditional && self.order.own.len() == self.order.certain {
            self.order.certain += 1;
        }
        self.order.own.push((place, false));
    }

    /// Stops treating `target` and its parents as created by the line, because existing files were moved there.
    pub(super) fn disown(&mut self, target: &PathArgument) {
        self.budget.spend(self.order.own.len());
        let stays = |(place, _): &(PathArgument, bool)| !target.path.is_within(&place.path);
        self.order.certain = self.order.own[..self.order.certain].iter().filter(|own| stays(own)).count();
        self.order.own.retain(stays);
    }

    /// Whether deleting `target` loses only data that the line itself created.
    pub(super) fn is_own_work(&mut self, target: &PathArgument) -> bool {
        self.budget.spend(self.order.own.len());
        let holds = |(place, is_folder): &(PathArgument, bool)| {
            place == target
                || *is_folder && place.remote == target.remote && target.path.is_within(&place.path)
        };
        target.path.is_known() && self.order.own.iter().any(holds)
    }
}

/// Whether the stage exits the script, the function or the loop iteration.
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
