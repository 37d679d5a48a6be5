//! `plangate undo`

use std::io::Write;
use std::path::Path;

use plangate::hook::Project;
use plangate::{Error, Gate};
use serde_json::json;

use super::ask::{agrees, can_ask};
use super::drive::stop_at_changes;
use super::options::{RunOptions, user};
use super::show;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct UndoArgs {
    /// The run of the call to undo [default: the latest that changed files]
    #[arg(conflicts_with = "redo")]
    run: Option<String>,
    /// For a call that was interrupted: put back all that has changed since it began, your own edits too
    #[arg(long, requires = "run")]
    all: bool,
    /// Bring back what the latest undo replaced
    #[arg(long)]
    redo: bool,
    /// Put back files that have changed since, too. What they hold now is kept
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl UndoArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let (project, gate) = (Project::around(Path::new("."))?, self.options.project_gate()?);
        let undo = match &self.run {
            Some(run) => Some(gate.undo_of(run, self.all)?),
            None if self.redo => gate.next_redo(project.root())?,
            None => {
                self.name_unended_calls(&gate, &project)?;
                gate.next_undo(project.root())?
            }
        };
        let Some(undo) = undo else {
            output::note(&match gate.store()?.path() {
                store if !store.exists() => format!(
                    "No call has been recorded in {}. `plangate hook status` says whether any will be.",
                    store.display()
                ),
                _ if self.redo => "There is nothing to redo.".to_owned(),
                _ => "There is nothing to undo among a coding agent's calls. `plangate rollback RUN` undoes a plan.".to_owned(),
            });
            return Ok(Exit::Failed);
        };
        let is_asked = !self.yes && can_ask();
        if is_asked {
            write!(
                anstream::stderr(),
                "{}\n{} this? [y/N] ",
                show::undo(&undo),
                if self.redo { "Redo" } else { "Undo" }
            )?;
            if agrees()? != Some(true) {
                return Ok(Exit::Failed);
            }
        }
        let undone = match undo.perform(&user(), self.force) {
            Err(error @ Error::Changed(_)) => return Ok(stop_at_changes(&error)),
            undone => undone?,
        };
        let shown = json!({
            "version": 1, "session": undo.session, "calls": undo.calls, "changes": undo.changes,
            "remains": undone.remains, "kept": undone.kept,
        });
        self.options.print(&shown, || {
            (if is_asked { String::new() } else { show::undo(&undo) + "\n" })
                + &show::undone(&undo, &undone, self.redo, &self.options.flags())
        })?;
        Ok(Exit::passed_if(undone.remains.is_empty()))
    }

    fn name_unended_calls(&self, gate: &Gate, project: &Project) -> anyhow::Result<()> {
        for call in gate.unended(project.root())? {
            show::unended(&call, &self.options.flags()).iter().for_each(|line| output::note(line));
        }
        Ok(())
    }
}
