//! `plangate hook install`, `uninstall` and `status`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Judging;
use super::codex::Codex;
use super::host::Host;
use super::obstacles::{self, HookStatus};
use super::settings::{HookEntry, HostSettingsFile, options_in};
use crate::runs::show;
use crate::{Exit, output};

/// A command suffix that turns any failure into exit code 2 in both `sh` and PowerShell. After a success, `$?` is 0 in
/// `sh` (where `$true` is empty) and `$true` in PowerShell, so `$?-$true` is 0 in both.
const OR_BLOCK: &str = "; exit $((2*!!($?-$true+0)))";
/// Generous, because a host runs the call if its hook times out, and a large project's first checkpoint is slow.
const TIMEOUT_SECONDS: u32 = 600;

#[derive(clap::Subcommand)]
pub(super) enum SetupCommand {
    /// Add the hook to an agent's settings, with --record
    Install {
        #[command(flatten)]
        place: SettingsArgs,
        #[command(flatten)]
        judging: Judging,
    },
    /// Remove it again
    Uninstall {
        #[command(flatten)]
        place: SettingsArgs,
    },
    /// Say whether agents that are started here will really call it, or what is left to do
    Status {
        /// Only this agent [default: each that has the hook]
        #[arg(long, value_enum, ignore_case = true)]
        agent: Option<Host>,
    },
}

// Which settings file to edit.
#[derive(clap::Args)]
pub(super) struct SettingsArgs {
    /// The agent
    #[arg(long, value_enum, ignore_case = true)]
    agent: Host,
    /// In your own settings, for every project, and not in this folder's. For Codex that is always so
    #[arg(long)]
    user: bool,
}

impl SetupCommand {
    pub fn run(self) -> anyhow::Result<Exit> {
        let here = std::env::current_dir()?;
        match self {
            Self::Install { place, judging } => {
                let earlier = place.settings(&here)?.entries(place.agent.event_before()).pop();
                let path = place.edit(&here, Some(&command(place.agent, &judging, earlier)?))?;
                output::note(&format!(
                    "The hook is in {}. An agent that is running must be started again.",
                    path.display()
                ));
                report(&[obstacles::status(place.agent, &here)?])
            }
            Self::Uninstall { place } => {
                output::note(&format!("The hook is not in {} any more.", place.edit(&here, None)?.display()));
                let elsewhere = obstacles::status(place.agent, &here)?.files;
                elsewhere
                    .iter()
                    .for_each(|path| output::note(&format!("It is still in {}.", path.display())));
                Ok(Exit::Done)
            }
            Self::Status { agent } => {
                let hosts = Host::ALL.into_iter().filter(|host| agent.is_none_or(|agent| agent == *host));
                let mut found =
                    hosts.map(|host| obstacles::status(host, &here)).collect::<anyhow::Result<Vec<_>>>()?;
                if found.iter().any(|status| !status.files.is_empty()) {
                    found.retain(|status| !status.files.is_empty());
                }
                report(&found)
            }
        }
    }
}

impl SettingsArgs {
    fn settings(&self, here: &Path) -> anyhow::Result<HostSettingsFile> {
        HostSettingsFile::read(&self.agent.settings(Some(here).filter(|_| !self.user)))
    }

    /// Makes `command` our only hook in the settings file, or removes our hooks if `None`. Returns the file's path.
    fn edit(&self, here: &Path, command: Option<&str>) -> anyhow::Result<PathBuf> {
        let (host, settings) = (self.agent, self.settings(here)?);
        let timeout = TIMEOUT_SECONDS * if host == Host::Gemini { 1000 } else { 1 };
        let guarded = command.map(|command| format!("{command}{OR_BLOCK}"));
        let events = host.events_after().iter().map(|event| (*event, command));
        for (event, wanted) in [(host.event_before(), guarded.as_deref())].into_iter().chain(events) {
            if !matches!(&settings.entries(event)[..], [only] if Some(&*only.command) == wanted && only.is_sound)
            {
                settings.remove(event);
                wanted.map_or(Ok(()), |command| settings.add(event, command, timeout))?;
            }
        }
        // Failures to reach Codex are ignored here, because the status report lists what is left to do.
        let codex = || Codex::start(&find_program("codex").filter(|_| host == Host::Codex)?).ok();
        let before = codex().and_then(|mut codex| codex.hooks().ok()).unwrap_or_default();
        settings.save()?;
        if let Some(mut codex) = codex()
            && let Ok(hooks) = codex.hooks()
        {
            // Codex keys trust by position in the file, so re-trust any of the user's hooks that our edit moved.
            let is_due = |hook: &&super::codex::ListedHook| {
                let was_trusted =
                    before.iter().any(|old| old.is_trusted() && old.current_hash == hook.current_hash);
                let is_ours = [command, guarded.as_deref()].contains(&Some(&hook.command));
                let is_in_the_file =
                    Path::new(&hook.source_path).canonicalize().ok() == settings.path.canonicalize().ok();
                !hook.is_trusted() && is_in_the_file && (is_ours || was_trusted)
            };
            codex
                .trust(hooks.iter().filter(is_due))
                .err()
                .iter()
                .for_each(|error| output::note(&format!("{error:#}")));
        }
        Ok(settings.path)
    }
}

fn report(all: &[HookStatus]) -> anyhow::Result<Exit> {
    for status in all {
        let summary = match (&status.files[..], &status.steps[..]) {
            ([], _) => "has no hook here",
            (_, []) => "calls plangate before each tool",
            _ => "is not guarded as it should be",
        };
        let lines = status
            .steps
            .iter()
            .chain(&status.remarks)
            .map(|line| format!("  {}\n", plangate_check::visible(line)));
        show::print(
            &(show::verdict(status.steps.is_empty(), &format!("{} {summary}", status.host.title()))
                + &String::from_iter(lines)),
        )?;
    }
    Ok(Exit::passed_if(all.iter().all(|status| status.steps.is_empty())))
}

/// Builds the hook's command line. If `judging` has no options, keeps those of the `earlier` hook, so that reinstalling
/// never loosens the checks.
fn command(host: Host, judging: &Judging, earlier: Option<HookEntry>) -> anyhow::Result<String> {
    let mut words = vec![program()?, format!("hook --agent {} --record", host.name())];
    for policy in &judging.policies {
        words.push(format!("--policy {}", word(&std::path::absolute(policy)?)?));
    }
    words.extend(judging.deny_warnings.then(|| "--deny-warnings".to_owned()));
    if let Some(options) =
        earlier.as_ref().and_then(|earlier| options_in(&earlier.command)).filter(|_| words.len() == 2)
    {
        let kept = format!(" {options}")
            .split(" --")
            .skip(1)
            .filter(|option| !option.starts_with("agent") && *option != "record")
            .map(|option| format!("--{option}"))
            .collect::<Vec<_>>();
        words.extend(kept);
    }
    Ok(words.join(" "))
}

/// How the hook's command names this program: plain `plangate`, which is portable between machines, if the agent will
/// always find it on `PATH`, and otherwise a full path.
fn program() -> anyhow::Result<String> {
    let (own, found) = (std::env::current_exe()?, find_program("plangate"));
    // When installed as a Python package, the current executable is the interpreter.
    let is_native = own.file_stem().is_some_and(|name| name == "plangate");
    let path = match found.filter(|found| !is_native || found.canonicalize().ok() == own.canonicalize().ok())
    {
        Some(found) if found.ancestors().take(3).any(|folder| folder.join("pyvenv.cfg").exists()) => found,
        Some(_) => return Ok("plangate".to_owned()),
        None if is_native => own,
        None => std::path::absolute(std::env::args_os().nth(1).context("put `plangate` on PATH first")?)?,
    };
    let word = word(&path)?;
    ensure!(
        cfg!(unix) || !word.starts_with('\''),
        "put `plangate` on PATH first: no spelling of {word} suits every shell"
    );
    Ok(word)
}

fn word(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?;
    Ok(show::shell_word(&text.replace(std::path::MAIN_SEPARATOR, "/")).into_owned())
}

pub(super) fn find_program(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}
