//! `plangate notify`, and the hand-off of messages that are still unsent when a command exits.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::time::Duration;

use plangate::finish_sending;

use super::options::RunOptions;
use crate::Exit;

/// How long a command waits for delivery before exiting: enough for a healthy receiver, but too short to notice.
const AT_THE_END: Duration = Duration::from_millis(400);
const IN_THE_BACKGROUND: &str = "10m";

#[derive(clap::Args)]
pub(crate) struct NotifyArgs {
    /// How long to go on trying
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    wait: Duration,
    /// End at once if another `plangate notify` is at work
    #[arg(long, hide = true)]
    alone: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl NotifyArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let gate = self.options.gate()?;
        let claim = self.alone.then(|| gate.claim_sending()).transpose()?;
        if claim.as_ref().is_some_and(Option::is_none) {
            return Ok(Exit::Done);
        }
        gate.send_messages()?;
        Ok(Exit::passed_if(finish_sending(self.wait, true).is_empty()))
    }
}

/// Waits briefly for pending messages to be delivered, then spawns a background `plangate notify` for the rest.
pub(crate) fn hand_over(program: &OsStr) {
    for unsent in finish_sending(AT_THE_END, false) {
        let mut command = Command::new(program);
        command.args(["notify", "--alone", "--wait", IN_THE_BACKGROUND, "--store"]).arg(&unsent.store);
        command.args(unsent.policy_paths.iter().flat_map(|path| ["--policy".as_ref(), path.as_os_str()]));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        // If the spawn fails, the next command sends the messages.
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}
