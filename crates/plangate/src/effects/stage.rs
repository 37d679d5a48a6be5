//! Runs a rehearsal's commands in a sandbox, on a private view of the workspace.

use std::sync::Arc;

use plangate_changes::{Contents, Layer, PathChange, View, is_repository, main_repository};
use plangate_machine::Output;
use plangate_tools::Sandbox;

use super::manifest::keep_changes;
use super::rehearsal::{LeftForRun, perform, result_of};
use super::unreadable;
use crate::{Call, Gate, Proposal, Result};

pub(super) struct Staging {
    layer: Layer,
    sandbox: Arc<Sandbox>,
    /// Whether the layer matches the view, with nothing left over from a failed command.
    is_current: bool,
    /// Describes anything that the last command did or attempted which its workspace changes do not capture.
    pub unapplied: Option<&'static str>,
}

impl Staging {
    /// Sets up the layer and the sandbox. The error explains why commands cannot be sandboxed.
    pub fn new(gate: &Gate) -> Result<Self, String> {
        let workspace = gate.setup().workspace.as_ref().ok_or("there is no workspace")?;
        let named = gate.policy().approval.rehearsal_reads.iter();
        let named = named.map(|folder| gate.checker().world().resolve_file(folder).as_str().into());
        let readable = Vec::from_iter(named.chain(main_repository(&workspace.root)));
        let layer = Layer::new(workspace).map_err(|error| error.to_string())?;
        let sandbox = Arc::new(Sandbox::new(&workspace.root, layer.folder(), &readable, &workspace.own)?);
        Ok(Self { layer, sandbox, is_current: false, unapplied: None })
    }

    /// Copies changes made in the view to the layer, so that later commands see them.
    pub fn add(&mut self, view: &View<'_>, changes: &[PathChange]) {
        self.is_current = self.is_current && self.layer.add(view, changes).is_ok();
    }

    /// Runs a command in the sandbox, and returns its output and changes. The changes are stored under `run`.
    pub fn run(
        &mut self,
        proposal: &Proposal,
        run: &str,
        mut call: Call,
        view: &View<'_>,
        contents: &Contents,
    ) -> Result<Result<(Output, Vec<PathChange>), LeftForRun>> {
        if !std::mem::take(&mut self.is_current)
            && let Err(error) = self.layer.reset(view)
        {
            return Ok(Err(LeftForRun(format!("it cannot be confined: {error}"), None)));
        }
        call.sandbox = Some(Arc::clone(&self.sandbox));
        let mut outcome = perform(proposal, &call)?;
        self.unapplied = Sandbox::unapplied(&mut outcome);
        let output = match result_of(call.judge(outcome)) {
            Ok(output) if trouble_in(&output).is_none() => output,
            Ok(output) | Err(LeftForRun(_, Some(output))) if let Some(trouble) = trouble_in(&output) => {
                return Ok(Err(LeftForRun(format!("it cannot be confined: {trouble}"), None)));
            }
            other => return Ok(other.map(|output| (output, Vec::new()))),
        };
        if lacks_its_repository(&proposal.gate, &call, &output) {
            let why = "it needs a Git repository that is outside the workspace";
            return Ok(Err(LeftForRun(why.to_owned(), Some(output))));
        }
        let writer = contents.writer().map_err(unreadable)?;
        let changes = match self.layer.changes(view, &writer) {
            Ok(changes) if changes.is_empty() || proposal.terms.steps[call.id.step].is_covered => changes,
            Ok(_) => {
                return Ok(Err(LeftForRun(
                    "it was taken for a read, and changes files".to_owned(),
                    Some(output),
                )));
            }
            Err(error) => return Ok(Err(LeftForRun(error.to_string(), Some(output)))),
        };
        keep_changes(run, &changes, view, &proposal.gate.secrets(), &writer)
            .and_then(|()| writer.commit())
            .map_err(unreadable)?;
        self.is_current = true;
        Ok(Ok((output, changes)))
    }
}

/// Whether the command needs to read a repository that the sandbox hides, or to write to one that it shows read-only.
/// The exit code does not tell, since a pipeline or a script goes on after Git has failed.
fn lacks_its_repository(gate: &Gate, call: &Call, output: &Output) -> bool {
    let (Some(top), Some(root)) =
        (gate.cwd().ancestors().find(|folder| is_repository(folder)), gate.workspace())
    else {
        return false;
    };
    let said = output.value["stderr"].as_str().unwrap_or_default();
    match main_repository(root) {
        Some(main) => said.contains(&*main.to_string_lossy()) && said.contains(".lock"),
        None if top.starts_with(root) && top.join(".git").is_dir() => false,
        None => {
            let is_a_break = |letter: char| letter.is_whitespace() || "\"'`;|&()".contains(letter);
            let command = call.parameters.to_string().replace("\\n", " ");
            said.contains("not a git repository") || command.split(is_a_break).any(|word| word == "git")
        }
    }
}

/// Returns bubblewrap's error message if it failed to set up the sandbox.
fn trouble_in(output: &Output) -> Option<String> {
    let said = output.value["stderr"]
        .as_str()
        .filter(|_| output.value["exit_code"] == 1)?
        .strip_prefix("bwrap: ")?;
    Some(format!("bubblewrap says: {}", said.lines().next()?.chars().take(200).collect::<String>()))
}
