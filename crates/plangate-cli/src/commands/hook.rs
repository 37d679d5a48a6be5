//! `plangate hook`: the policy as a coding agent's pre-tool hook.
//!
//! Hosts run the call when a hook crashes or answers in a form that they do not know. So every failure
//! here is exit 2, which all of them take as a refusal.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use plangate::files;
use plangate_check::{Call, Checker, Plan, Report, Step, json, render};
use serde_json::{Value, json};

use crate::{Exit, output};

/// The lines of a Codex patch that name a file.
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

#[derive(clap::Args)]
pub(crate) struct Hook {
    /// The agent that asks
    #[arg(long, value_enum, ignore_case = true)]
    agent: Agent,
    /// A YAML policy, a Rego file or a folder of them; may be repeated [default: the nearest plangate.yaml]
    #[arg(long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// Refuse a call that has warnings
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Hook {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut request =
            json::parse(&files::read_source(Path::new("-"))?.text).context("the hook's input")?;
        let (Some(tool), true) =
            (request["tool_name"].as_str().map(str::to_owned), request["tool_input"].is_object())
        else {
            bail!("the hook's input needs `tool_name` and an object in `tool_input`");
        };
        let here = std::env::current_dir()?;
        let cwd = here.join(request["cwd"].as_str().unwrap_or("."));
        let checker = self.checker(&tool, &here, &cwd)?;
        let call = Call { parameters: parameters(&tool, request["tool_input"].take()), tool };
        let plan =
            Plan { steps: vec![Step { id: "call".to_owned(), call, ..Step::default() }], ..Plan::default() };
        if let Some(answer) = self.answer(&checker.check_literal(&plan, None)?) {
            output::print(&(json::to_line(&answer) + "\n"))?;
        }
        Ok(Exit::Done)
    }

    fn checker(&self, tool: &str, here: &Path, cwd: &Path) -> anyhow::Result<Checker> {
        // An agent changes folders as it works, and must not leave its policy behind by that.
        let nearest = || {
            cwd.ancestors().chain(here.ancestors()).find(|folder| !files::default_policies(folder).is_empty())
        };
        let project = if self.policies.is_empty() { nearest() } else { None };
        let loaded = files::load_policy(&self.policies, project.unwrap_or(here))?;
        // The host knows which tools exist; a catalog only adds what it knows of this one.
        let catalog = loaded.catalog.filter(|catalog| catalog.get(tool).is_some());
        Ok(Checker::new(loaded.policy, catalog, files::world(project.unwrap_or(cwd)))
            .working_in(&cwd.to_string_lossy()))
    }

    /// Nothing for a clean call, since `allow` would skip the host's own prompts.
    fn answer(&self, report: &Report) -> Option<Value> {
        let decision = match self.agent {
            _ if report.is_clean() => return None,
            _ if !report.valid || self.deny_warnings => "deny",
            Agent::Claude => "ask",
            Agent::Codex | Agent::Gemini => return None,
        };
        let lines: Vec<_> = report
            .findings()
            .map(|found| format!("plangate ({}): {}", found.rule, render::sentences(found)))
            .collect();
        let reason = lines.join("\n");
        Some(match self.agent {
            Agent::Gemini => json!({"decision": decision, "reason": reason}),
            Agent::Claude | Agent::Codex => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }}),
        })
    }
}

/// The call's parameters, with what a host's own tool packs into text given under a name that says what it is.
fn parameters(tool: &str, mut input: Value) -> Value {
    match (tool, input["command"].as_str(), input["prompt"].as_str(), input.get("dir_path")) {
        ("apply_patch", Some(patch), ..) => {
            let named = |line: &'_ str| {
                PATCH_HEADERS
                    .iter()
                    .find_map(|header| Some(line.trim().strip_prefix(header)?.trim().to_owned()))
            };
            return json!({"paths": patch.lines().filter_map(named).collect::<Value>(), "content": patch});
        }
        ("web_fetch", _, Some(prompt), _) => {
            let urls = prompt.split_whitespace().filter(|word| word.contains("://"));
            input["urls"] =
                urls.map(|url| url.trim_matches(['"', '\'', '(', ')', '<', '>', ',', '.'])).collect();
        }
        ("run_shell_command", _, _, Some(folder)) => input["cwd"] = folder.clone(),
        _ => {}
    }
    input
}
