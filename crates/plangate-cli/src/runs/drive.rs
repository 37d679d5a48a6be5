//! Drives a run from a terminal, and maps its outcome to an exit code.

use plangate::driver::Driver;
use plangate::{Canceller, Error, History, Options, Refusal, Report, RunStatus, Start};
use plangate_check::{Document, render};

use super::options::RunOptions;
use super::show::{Live, on_hold};
use super::signals::cancel_on_signals;
use crate::{Exit, output};

/// Starts or resumes a run, shows it as it goes, and prints how it ended.
pub(super) fn drive(
    driver: &dyn Driver,
    run: &History,
    how: Option<Options>,
    options: &RunOptions,
) -> anyhow::Result<Exit> {
    let (live, canceller) = (Live::new(run), Canceller::default());
    cancel_on_signals(canceller.clone(), live.clone())?;
    if let Some(line) = on_hold(run.state()) {
        live.note(&line);
    }
    let mut watcher = live.clone();
    let on_progress = Box::new(move |progress| watcher.show(&progress));
    let driven = driver.drive(
        run.id(),
        Start {
            driver: None,
            by: Some(super::options::user()),
            options: how,
            canceller,
            on_progress: Some(on_progress),
        },
    );
    live.clear();
    conclude(driver, run.id(), driven, options)
}

/// Prints the outcome of an attempt to advance a run, and returns the exit code. Waiting for a person is not an error.
pub(super) fn conclude(
    driver: &dyn Driver,
    id: &str,
    moved: plangate::Result<History>,
    options: &RunOptions,
) -> anyhow::Result<Exit> {
    let run = match moved {
        Ok(run) => run,
        Err(Error::Invalid(report)) => return refuse(*report, None, options),
        Err(Error::Refused(
            Refusal::NotApproved | Refusal::WrongStatus { status: RunStatus::Rejected, .. },
        )) => driver.history(id)?,
        Err(Error::Refused(Refusal::NothingToUndo)) => {
            let run = driver.history(id)?;
            options.print_run(&run)?;
            return Ok(Exit::passed_if(run.state().standing().next().is_none()));
        }
        Err(Error::Refused(refusal @ (Refusal::InReview(_) | Refusal::Expired))) => {
            output::note(&refusal.to_string());
            options.print_run(&driver.history(id)?)?;
            return Ok(Exit::Waiting);
        }
        Err(error @ Error::Changed(_)) => return Ok(stop_at_changes(&error)),
        Err(error @ Error::Store { .. }) => {
            output::error(&error.to_string());
            output::note(&format!("Once that is mended, go on by `{}`.", options.resume_command(id)));
            return Ok(Exit::Broken);
        }
        Err(error) => return Err(error.into()),
    };
    options.print_run(&run)?;
    Ok(exit_of(&run))
}

/// Reports that a rollback would overwrite later changes, and suggests `--force`.
pub(super) fn stop_at_changes(error: &Error) -> Exit {
    output::error(&error.to_string());
    output::note("`--force` puts it back all the same, and keeps a copy of what is there now.");
    Exit::Failed
}

/// Prints why a plan cannot run.
pub(super) fn refuse(
    mut report: Report,
    document: Option<&Document>,
    options: &RunOptions,
) -> anyhow::Result<Exit> {
    document.inspect(|document| options.place(&mut report, document));
    options.print(&report, || render::text(&report, document, true))?;
    Ok(Exit::Failed)
}

fn exit_of(run: &History) -> Exit {
    let state = run.state();
    match &state.rollback {
        _ if !state.status.is_finished() => Exit::Waiting,
        Some(rollback) => Exit::passed_if(!rollback.on_error && state.standing().next().is_none()),
        None => Exit::passed_if(state.status == RunStatus::Completed),
    }
}
