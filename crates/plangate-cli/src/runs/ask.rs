//! The interactive approval prompt.

use std::io::{self, IsTerminal, Write};

use plangate::{Approver, Decision, History};

use super::options::{RunOptions, user};
use super::show;
use crate::output;

/// Whether standard input and standard error are terminals, so that the user can be prompted.
pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows what the run would do and prompts for approval. Returns `None` at end of input.
pub(super) fn ask(run: &History, options: &RunOptions, findings: &str) -> io::Result<Option<Decision>> {
    write!(anstream::stderr(), "{}\n{findings}\n{}", options.sheet(run), show::question(&run.sheet()))?;
    let rejection = || Decision::Reject { by: user(), reason: "declined at the prompt".to_owned() };
    Ok(agrees()?.map(|agrees| if agrees { approval(run) } else { rejection() }))
}

/// Reads a yes or a no. Returns `None` at end of input.
pub(super) fn agrees() -> io::Result<Option<bool>> {
    let mut answer = String::new();
    let has_answered = io::stdin().read_line(&mut answer)? > 0;
    output::note("");
    Ok(has_answered.then(|| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}

/// The current user's approval, tied to the digest of `run`.
pub(super) fn approval(run: &History) -> Decision {
    Decision::Approve { by: Approver::Name(user()), digest: Some(run.state().terms.digest.clone()) }
}
