//! The gate for a coding agent, which executes its calls itself and only reports when each begins and ends.

mod project;
mod undo;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plangate_changes::{ContentWriter, Id, Workspace};
use plangate_check::{EffectKind, Inspection, PlannedCall, Reach, Reading, is_hook_settings};
use serde_json::{Value, json};

pub use project::Project;
pub use undo::{PendingUndo, UndoChange, Undone, UnendedCall, gist};

use crate::digest::digest;
use crate::effects::claim::{self, Closing, PATIENCE, Scope};
use crate::effects::{cannot_keep, unreadable};
use crate::files::Loaded;
use crate::session::{HostedVerdict, Joining, OnWarning};
use crate::{Context, Disposition, Finding, Gate, Plan, Report, Result, Run, Session, Store};

/// The context key for a call's working directory.
const FOLDER: &str = "cwd";
/// A file in the contents folder that lists the sessions already told that the project is too large to checkpoint.
const TOLD: &str = "unkept";

/// Judges and records the calls of one coding agent in one project.
pub struct Hook {
    agent: Agent,
    project: Project,
    policy: Loaded,
    /// The folder that the policy's relative paths are resolved against.
    anchor: PathBuf,
    store: PathBuf,
}

/// A coding agent's capabilities, and the hook's settings for it.
pub struct Agent {
    /// The agent's name, under which its calls are recorded.
    pub name: String,
    /// Whether the agent can prompt its user. If not, a call that needs a person is held for approval.
    pub can_ask: fn() -> bool,
    /// Whether to deny a call that needs a person, instead of prompting or holding it.
    pub denies_warnings: bool,
    /// Whether the agent also reports the end of each call. If so, its calls are recorded and can be undone.
    pub is_recorded: bool,
    /// The folders where the agent keeps its own plans and notes.
    pub own_folders: Vec<String>,
}

/// One call of a coding agent.
pub struct HostCall {
    /// The agent's own name for its session.
    pub session: String,
    /// An id that is unique within the session, and is the same at the call's start and end.
    pub id: String,
    /// The id of the enclosing call, if any, whose approval also covers this call.
    pub part_of: Option<String>,
    /// The tool and its parameters.
    pub call: PlannedCall,
    /// The call's working directory.
    pub folder: PathBuf,
}

/// The hook's answer to the agent before a call.
pub struct HookAnswer {
    /// Whether the agent may make the call.
    pub decision: Permission,
    /// The findings that explain a decision other than `Pass`.
    pub findings: Vec<Finding>,
    /// An extra message for the agent's user.
    pub notice: Option<String>,
}

/// Whether an agent may make a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permission {
    /// The call may go ahead.
    Pass,
    /// The call may go ahead if the agent's user agrees.
    Ask,
    /// The call may go ahead once the run with this id has been approved.
    Hold(String),
    /// The call is refused.
    Deny,
}

impl Hook {
    /// Creates the hook for an agent working in `folder`. Loads `policies`, or the project's own policy if that is
    /// empty.
    pub fn new(agent: Agent, project: Project, policies: &[PathBuf], folder: &Path) -> Result<Self> {
        let anchor =
            if policies.is_empty() { project.policy_folder(folder) } else { project.start().to_owned() };
        let policy = crate::files::load_policy(policies, &anchor)?;
        // A subfolder's policy must not choose the store's location, or `undo` would not find the store.
        let store = match project.start().starts_with(&anchor) {
            true => Store::of_policy(&policy.policy, project.root()).path().to_owned(),
            false => project.store_gate(policies)?.store()?.path().to_owned(),
        };
        Ok(Self { agent, project, policy, anchor, store })
    }

    /// Judges a call that is about to be made. If the agent's calls are recorded, it also checkpoints the workspace
    /// before a call that may change files.
    pub fn before(&self, call: &HostCall) -> Result<HookAnswer> {
        let gate = self.gate(&call.folder, self.agent.is_recorded)?;
        let checked = inspect(&gate, call)?;
        let (outline, ruling) = (&checked.outline().steps[0].call, self.answer_without_memory(&checked));
        // A plain read needs no store yet: earlier calls cannot affect its verdict, and only its result adds to the
        // session's memory.
        let is_plain_read =
            outline.effect.kind == EffectKind::Read && !outline.effect.sends_data && !outline.second_check;
        let needs_store = match ruling.decision {
            Permission::Hold(_) => true,
            Permission::Pass => self.agent.is_recorded && !is_plain_read,
            Permission::Ask | Permission::Deny => self.agent.is_recorded,
        };
        if !needs_store {
            return Ok(ruling);
        }
        let reach = checked.reach(0, None);
        let may_change_files =
            reach.is_covered && reach.confined_to.as_ref().is_none_or(|paths| !paths.is_empty());
        let Some(workspace) =
            gate.setup().workspace.as_ref().filter(|_| may_change_files && checked.report().valid)
        else {
            return Ok(HookAnswer::of(self.admit(&gate, call)?));
        };
        let (contents, told) = (gate.store()?.contents()?, gate.store()?.contents_folder().join(TOLD));
        let mark = digest(&json!([workspace.root, call.session])) + "\n";
        let is_told = fs::read_to_string(&told).is_ok_and(|sessions| sessions.contains(&mark));
        // Discovering that a project is too large is slow, so retry only when a checkpoint could avoid prompting the
        // user about a delete or overwrite.
        let kept = (!is_told || !reach.losses.is_empty()).then(|| {
            let writer = contents.writer_within(PATIENCE)?;
            workspace.checkpoint_of_readable(&writer).map(|before| (writer, before))
        });
        let notice = match kept {
            Some(Ok((writer, before))) => {
                is_told.then(|| fs::remove_file(&told));
                let admission = self.admit(&gate, call)?;
                open_claim(writer, &admission, call, before, &reach)
                    .map_err(|error| cannot_keep(workspace, error))?;
                return Ok(HookAnswer::of(admission));
            }
            Some(Err(error)) if !is_told => {
                if error.kind() == std::io::ErrorKind::QuotaExceeded {
                    let _ = fs::write(&told, fs::read_to_string(&told).unwrap_or_default() + &mark);
                }
                Some(format!(
                    "{}. So `plangate undo` cannot put this call back, and each delete needs your word",
                    cannot_keep(workspace, error)
                ))
            }
            _ => None,
        };
        Ok(HookAnswer { notice, ..HookAnswer::of(self.admit(&self.gate(&call.folder, false)?, call)?) })
    }

    /// Records a call's end and its changes to files, and updates the session's memory from its answer.
    ///
    /// Returns a notice for the user if the call has deleted the settings that install the hook, as `git clean` can.
    pub fn after(&self, call: &HostCall, answer: &Value, has_failed: bool) -> Result<Option<String>> {
        let (gate, key) = (self.gate(&call.folder, false)?, call.key());
        let (session, run) = match gate.store()?.open_call(&key)? {
            Some(id) => {
                let run = Run::load(&gate, id)?;
                // Use the folder that the call started in, since the call may have changed the agent's directory.
                let folder = folder_in(&run.state().submission.context);
                (
                    self.session(
                        &if folder == call.folder { gate } else { self.gate(folder, false)? },
                        call,
                    )?,
                    run,
                )
            }
            None => {
                let session = self.session(&gate, call)?;
                let HostedVerdict::Made(run, _) = session.admit(&key, &call.call, None)? else {
                    return Ok(None);
                };
                (session, *run)
            }
        };
        let (gate, checked) = (session.gate(), inspect(&session.gate(), call)?);
        let mut notice = None;
        if run.state().terms.steps[0].is_covered {
            let scope = checked
                .reach(0, None)
                .confined_to
                .map_or(Scope::All, |paths| Scope::Named(Workspace::real_paths(&paths)));
            let is_settings = |path: &&PathBuf| is_hook_settings(&path.to_string_lossy());
            notice = close_claim(&gate, &run, scope)?.iter().rfind(is_settings).map(|path| {
                format!(
                    "this call deleted `{}`, which may switch the hook off. `plangate undo` puts it back",
                    path.display()
                )
            });
        }
        let reading = if has_failed { Reading::Failure(answer) } else { Reading::Result(answer) };
        session.conclude_hosted(&key, run, &checked, reading).map(|()| notice)
    }

    fn workspace(&self) -> Option<PathBuf> {
        self.policy.policy.workspace.clone().or_else(|| self.project.workspace())
    }

    fn gate(&self, folder: &Path, keeps: bool) -> Result<Gate> {
        let builder = Gate::builder().cwd(&self.anchor).loaded_policy(self.policy.clone()).store(&self.store);
        let gate = builder
            .for_host(folder, &self.agent.own_folders)
            .workspace(self.workspace().filter(|_| keeps))
            .build()?;
        gate.store()?.mark_short_lived();
        Ok(gate)
    }

    fn session(&self, gate: &Gate, call: &HostCall) -> Result<Session> {
        let (name, agent) = (Some(call.session.clone()), Some(self.agent.name.clone()));
        gate.join(Joining { name, agent, context: context_of(gate), observe: false })
    }

    fn admit(&self, gate: &Gate, call: &HostCall) -> Result<HostedVerdict> {
        self.session(gate, call)?.admit(&call.key(), &call.call, Some(&|| self.on_warning(gate, call)))
    }

    fn on_warning(&self, gate: &Gate, call: &HostCall) -> Result<OnWarning> {
        let whole = call.part_of.as_ref().map(|id| gate.store()?.open_call(&key_of(&call.session, id)));
        let whole = whole.transpose()?.flatten().map(|id| Run::load(gate, id)).transpose()?;
        Ok(match &self.agent {
            agent if agent.denies_warnings => OnWarning::Refuse,
            agent if (agent.can_ask)() => OnWarning::Ask,
            _ if whole.is_some_and(|whole| whole.disposition() == Disposition::Held) => OnWarning::Pass,
            _ => OnWarning::Hold,
        })
    }

    fn answer_without_memory(&self, checked: &Inspection) -> HookAnswer {
        let decision = match &self.agent {
            _ if !checked.report().valid => Permission::Deny,
            _ if checked.report().is_clean() && !checked.must_ask() => Permission::Pass,
            agent if agent.denies_warnings => Permission::Deny,
            agent if (agent.can_ask)() => Permission::Ask,
            _ => Permission::Hold(String::new()),
        };
        HookAnswer::new(decision, checked.report())
    }
}

impl HostCall {
    fn key(&self) -> String {
        key_of(&self.session, &self.id)
    }
}

impl HookAnswer {
    fn new(decision: Permission, report: &Report) -> Self {
        Self { decision, findings: report.findings().cloned().collect(), notice: None }
    }

    fn of(admission: HostedVerdict) -> Self {
        match admission {
            HostedVerdict::Refused(report) => Self::new(Permission::Deny, &report),
            HostedVerdict::Held(run) => {
                Self::new(Permission::Hold(run.id().to_owned()), &run.state().terms.report)
            }
            HostedVerdict::Made(run, is_left_to_its_user) => Self::new(
                if is_left_to_its_user { Permission::Ask } else { Permission::Pass },
                &run.state().terms.report,
            ),
        }
    }
}

/// Returns the working directory recorded in a call's context.
pub(crate) fn folder_in(context: &Context) -> &Path {
    Path::new(context.get(FOLDER).and_then(Value::as_str).unwrap_or("."))
}

fn context_of(gate: &Gate) -> Context {
    Context::from_iter([(FOLDER.to_owned(), gate.checker().world().cwd.as_str().into())])
}

fn key_of(session: &str, id: &str) -> String {
    digest(&json!([session, id]))[..32].to_owned()
}

fn inspect(gate: &Gate, call: &HostCall) -> Result<Inspection> {
    Ok(Arc::clone(gate.checker()).inspect(Plan::of_call(call.call.clone()), Some(&context_of(gate)))?)
}

/// Opens a claim if the call may go ahead. The checkpoint is committed either way, so that the next checkpoint need not
/// read the same files again.
fn open_claim(
    writer: ContentWriter<'_>,
    admission: &HostedVerdict,
    call: &HostCall,
    before: Id,
    reach: &Reach,
) -> std::io::Result<()> {
    if let HostedVerdict::Made(run, _) = admission {
        claim::open(&writer, run.id(), &call.session, before, reach)?;
    }
    writer.commit()
}

/// Closes the run's claim, and returns the paths that its call deleted.
fn close_claim(gate: &Gate, run: &Run, scope: Scope) -> Result<Vec<PathBuf>> {
    let contents = gate.store()?.contents()?;
    let closing = Closing::new(gate, &contents, run, scope).map_err(unreadable)?;
    let changes = closing.iter().flat_map(|closing| &closing.changes);
    let deleted = changes.filter(|change| change.after.is_none()).map(|change| change.path.clone()).collect();
    closing.map_or(Ok(()), Closing::commit).map_err(unreadable)?;
    gate.expire_contents();
    Ok(deleted)
}
