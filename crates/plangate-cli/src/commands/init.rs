//! `plangate init`

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use plangate::{Gate, Tool, files};
use plangate_check::{Checker, EffectKind, Profile, Source, counted, json};
use serde_json::json;

use crate::{Exit, output};

const FILE: &str = "plangate.yaml";
const HEADING: &str =
    "## What each tool is taken to do, by its name and its schema. Correct what is wrong.\n";

#[derive(clap::Args)]
pub(crate) struct InitArgs {
    /// The command of an MCP server to start from [default: those of plangate.yaml, if it is there]
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<String>,
}

impl InitArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let found = files::default_policies(Path::new(".")).first().map(PathBuf::from);
        let mut text = match &found {
            Some(path) => files::read_source(path)?.text,
            None => include_str!("init.yaml").to_owned(),
        };
        let gate = Gate::builder().policy_files(&found).wrap(self.server.clone()).build()?;
        let name = found.as_deref().unwrap_or(Path::new(FILE)).display().to_string();
        if found.is_some() && gate.policy().mcp_servers.is_empty() {
            bail!("{name} is already there, and was left as it is");
        }
        let (checker, missing) = (gate.connect()?, gate.missing_servers()?);
        gate.close();
        if !missing.is_empty() {
            bail!("{}; nothing was written", Vec::from_iter(missing.into_values()).join("; "));
        }
        checker.stray_names().iter().for_each(|warning| output::note(&format!("warning: {warning}")));
        let is_new = |tool: &&Tool| {
            tool.server.is_some() && !tool.names().any(|name| checker.policy().tools.contains_key(name))
        };
        let entries = checker
            .tools()
            .filter(is_new)
            .map(|tool| entry(&checker, tool))
            .collect::<Result<Vec<_>, _>>()?;
        if !entries.is_empty() {
            text = with_entries(&text, &entries.concat());
            if Source::new(FILE, text.as_str()).parse().is_err() {
                output::print(&entries.concat())?;
                bail!(
                    "{name} was left as it is, since the lines above do not fit its layout: put them under its `tools:`"
                );
            }
        }
        let tools = counted(entries.len(), "tool");
        output::print(&match &found {
            Some(_) if entries.is_empty() => format!("{name} already describes every tool.\n"),
            Some(path) => {
                replace(path, &text).with_context(|| format!("cannot write {name}"))?;
                format!("Added {tools} to {name}. Read what it says of them.\n")
            }
            None => {
                let written = File::create_new(FILE).and_then(|mut file| file.write_all(text.as_bytes()));
                written.with_context(|| format!("cannot write {FILE}"))?;
                let with = if entries.is_empty() { String::new() } else { format!(", with {tools}") };
                format!("Wrote {FILE}{with}. Commands that run in this folder now use it.\n")
            }
        })?;
        Ok(Exit::Done)
    }
}

/// Renders a tool's policy entry, indented one space per level. Omits the effect if the policy already sets it.
fn entry(checker: &Checker, tool: &Tool) -> anyhow::Result<String> {
    let Profile { effect, depends_on_call, roles, .. } = checker.profile(tool)?;
    let said = checker.tool_policy(&tool.name).unwrap_or_default();
    let mut lines = String::new();
    if depends_on_call || said.effect.is_some() {
        let why = if depends_on_call { "each call's own SQL, command or method" } else { "a pattern here" };
        writeln!(lines, "  # Its effect comes from {why}.")?;
    } else {
        let is_doubted =
            effect.kind != EffectKind::Read && tool.definition()["annotations"]["readOnlyHint"] == true;
        let remark = if is_doubted { "  # its server says that it only reads" } else { "" };
        writeln!(lines, "  effect: {}{remark}", effect.kind.as_str())?;
    }
    let flags = [
        ("moves_money", effect.moves_money),
        ("sends_data", effect.sends_data),
        ("returns_untrusted", effect.returns_untrusted),
    ];
    for (flag, _) in flags.iter().filter(|(_, is_set)| *is_set) {
        writeln!(lines, "  {flag}: true")?;
    }
    if effect.returns_credentials {
        // Only a comment: setting the flag would label every field of a sign-in's result as a credential.
        writeln!(lines, "  # It is taken to return credentials.")?;
    }
    let roles: Vec<_> =
        roles.iter().map(|(path, role)| format!("{}: {}", key(path), json::as_text(&json!(role)))).collect();
    writeln!(lines, "  roles: {{{}}}", roles.join(", "))?;
    Ok(format!(" {}:\n{lines}", key(&tool.name)))
}

/// Formats `name` as a YAML key. Servers choose the names, so all but the plainest are quoted.
fn key(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let reads_back =
        || Source::new(FILE, format!("- {name}")).parse().is_ok_and(|read| read == json!([name]));
    if is_plain && reads_back() { name.to_owned() } else { json::to_line(&name) }
}

/// Inserts `entries` at the top of the policy's `tools:` section, matching its indentation. Appends the section if
/// there is none.
fn with_entries(policy: &str, entries: &str) -> String {
    let is_heading = |line: &&str| {
        line.strip_prefix("tools:")
            .is_some_and(|rest| rest.split('#').next().is_some_and(|rest| rest.trim().is_empty()))
    };
    let mut lines: Vec<_> = policy.lines().collect();
    let heading = lines.iter().position(is_heading);
    let first = heading.and_then(|at| {
        lines[at + 1..].iter().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
    });
    let width =
        first.map(|line| line.len() - line.trim_start().len()).filter(|width| *width > 0).unwrap_or(2);
    let indent = |line: &str| " ".repeat((line.len() - line.trim_start().len()) * width) + line.trim_start();
    let entries: Vec<_> = entries.lines().map(indent).collect();
    let at = heading.map_or_else(
        || {
            lines.extend(["", HEADING.trim_end(), "tools:"]);
            lines.len()
        },
        |at| at + 1,
    );
    lines.splice(at..at, entries.iter().map(String::as_str));
    let ending = if policy.contains("\r\n") { "\r\n" } else { "\n" };
    lines.join(ending) + ending
}

/// Replaces the file atomically, so a crash leaves either the old policy or the new one.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let draft = path.with_extension("new");
    let mut file = File::create_new(&draft)?;
    let written = file
        .set_permissions(path.metadata()?.permissions())
        .and_then(|()| file.write_all(text.as_bytes()))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, &path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
