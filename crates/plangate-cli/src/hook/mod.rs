//! `plangate hook`: enforces the policy as a coding agent's hook, and installs that hook.
//!
//! Hosts run the call anyway if a hook crashes or its reply is malformed. So every failure before a call exits with 2,
//! which all hosts treat as a refusal.

mod codex;
mod event;
mod gemini;
mod host;
mod obstacles;
mod settings;
mod setup;

use std::path::{Path, PathBuf};

use plangate::files;
use plangate::hook::{Agent, HookAnswer, Permission, Project};
use plangate_check::{json, render, short_id};
use serde_json::json;

use self::event::{HookEvent, Moment};
use self::host::Host;
use crate::{Exit, output};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct HookArgs {
    #[command(subcommand)]
    setup: Option<setup::SetupCommand>,
    /// The agent that asks
    #[arg(long, value_enum, ignore_case = true, required = true)]
    agent: Option<Host>,
    /// Record the calls and what they change, for `plangate undo`. What can be put back then needs no question
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    judging: Judging,
}

// How calls are judged.
#[derive(clap::Args)]
struct Judging {
    /// A YAML policy, a Rego file or a folder of them; may be repeated [default: the nearest plangate.yaml]
    #[arg(long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// Refuse a call that has warnings
    #[arg(long)]
    deny_warnings: bool,
}

impl HookArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let host = match (self.setup, self.agent) {
            (Some(setup), _) => return setup.run(),
            (None, host) => host.expect("it is required where there is no subcommand"),
        };
        let start = host.project_folder().map_or_else(std::env::current_dir, Ok)?;
        let event = HookEvent::read(&files::read_source(Path::new("-"))?.text, &start)?;
        let agent = Agent {
            name: host.name().to_owned(),
            can_ask: host.can_ask(),
            denies_warnings: self.judging.deny_warnings,
            is_recorded: self.record,
            own_folders: host.own_folders(event.transcript.as_deref()),
        };
        let hook = || {
            plangate::hook::Hook::new(
                agent,
                Project::around(&start)?,
                &self.judging.policies,
                &event.call.folder,
            )
        };
        let (mut answer, notice) = match &event.stage {
            Moment::Before => {
                let mut ruling = hook()?.before(&event.call)?;
                let notice = ruling.notice.take();
                (host.answer(&ruling.decision, &reason(&ruling)), notice)
            }
            Moment::After { .. } if !self.record => return Ok(Exit::Done),
            // The call has already run, so failing here would only hide its result from the agent.
            Moment::After { answer, has_failed } => {
                let ended = hook().and_then(|hook| hook.after(&event.call, answer, *has_failed));
                (
                    json!({}),
                    ended.unwrap_or_else(|error| {
                        Some(format!("the end of this call was not recorded: {error}"))
                    }),
                )
            }
        };
        if let Some(notice) = notice {
            let earlier =
                answer["systemMessage"].as_str().map(|text| format!("{text}\n")).unwrap_or_default();
            answer["systemMessage"] = format!("{earlier}plangate: {notice}.").into();
        }
        if answer != json!({}) {
            output::print(&(json::to_line(&answer) + "\n"))?;
        }
        Ok(Exit::Done)
    }
}

fn reason(ruling: &HookAnswer) -> String {
    let found = ruling
        .findings
        .iter()
        .map(|found| format!("plangate ({}): {}", found.rule, render::sentences(found)));
    let mut lines = Vec::from_iter(found);
    if lines.is_empty() {
        lines.push("plangate: The policy wants a person's word on this call.".to_owned());
    }
    if let Permission::Hold(run) = &ruling.decision {
        lines.push(format!(
            "Do not do this in another way. Tell the user that `plangate approve {}`, in their own terminal, allows it once. Then send the same call again.",
            short_id(run)
        ));
    }
    lines.join("\n")
}
