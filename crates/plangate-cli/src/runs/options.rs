//! Options that choose the store and the output format for commands on runs.

use std::path::{Path, PathBuf};

use plangate::driver::Driver;
use plangate::hook::Project;
use plangate::view::Diff;
use plangate::{Builder, Error, Gate, History, Report, RunStatus, files};
use plangate_check::{Document, json};
use serde::Serialize;

use super::{show, temporal};
use crate::output;

// The options shared by all commands on runs.
#[derive(clap::Args, Clone)]
pub(crate) struct RunOptions {
    /// A YAML policy, a Rego file or a folder of them; may be repeated. A recorded run keeps its own, and only
    /// `store` is then read from this one [default: plangate.yaml, if it is there]
    #[arg(long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// The journal [default: the policy's `store`, or .plangate/runs.db in the working directory]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Act on this Temporal cluster, whose workers make the calls. The TEMPORAL_* variables and temporal.toml
    /// give the namespace, TLS and API key
    #[arg(long, value_name = "ADDRESS", conflicts_with = "store", value_parser = temporal::address)]
    temporal: Option<String>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: OutputFormat,
}

// One recorded run.
#[derive(clap::Args, Clone)]
pub(crate) struct OneRun {
    /// A run's id, a unique prefix of one, or `last`
    pub run: String,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum OutputFormat {
    /// For people
    #[default]
    Text,
    /// One line of JSON
    Json,
}

impl RunOptions {
    /// The gate for a new run.
    pub fn gate(&self) -> plangate::Result<Gate> {
        self.builder().build()
    }

    pub fn builder(&self) -> Builder {
        self.with_store(Gate::builder().policy_files(&self.policies))
    }

    /// A gate for accessing the store. Loads the policy only if needed to locate the store.
    pub fn store_gate(&self) -> plangate::Result<Gate> {
        if self.store.is_some() {
            return self.with_store(Gate::builder()).build();
        }
        let gate = self.gate()?;
        if gate.store()?.path().exists() {
            return Ok(gate);
        }
        // A coding agent's store is at the project root, and the user may be in any subfolder.
        let above = Project::around(Path::new("."))?.store_gate(&self.policies).ok();
        Ok(above.filter(|above| above.store().is_ok_and(|store| store.path().exists())).unwrap_or(gate))
    }

    /// A gate for the store of the project that contains the working directory. Works even if its policy is broken.
    pub fn project_gate(&self) -> anyhow::Result<Gate> {
        if self.store.is_some() || self.is_on_cluster() {
            return self.file_gate();
        }
        Ok(Project::around(Path::new("."))?.store_gate(&self.policies)?)
    }

    /// The gate for a recorded run, with the run's working directory, workspace and policy files as they are now.
    pub fn gate_of(&self, run: &History) -> plangate::Result<Gate> {
        if self.is_on_cluster() { self.gate() } else { self.store_gate()?.home_of(run) }
    }

    /// The planned changes if the run has not started, or else the changes that it has made.
    pub fn diff(&self, run: &History) -> plangate::Result<Diff> {
        if self.is_on_cluster() {
            return Err(Error::NeedsStore("a diff"));
        }
        // Only the run's own policy knows which secrets to mask.
        let stored = self.gate_of(run)?.open(run.id())?;
        if stored.state().terms.digest != run.state().terms.digest {
            return Err(Error::Conflict(run.id().to_owned()));
        }
        stored.diff()
    }

    /// Renders the steps of a run that has not started, each with the changes that it will make.
    pub fn sheet(&self, run: &History) -> String {
        let (sheet, workspace) = (run.sheet(), run.state().terms.workspace.as_deref());
        workspace.map(show::workspace).unwrap_or_default()
            + &match (run.state().terms.foresight.is_some() && !sheet.rollback).then(|| self.diff(run)) {
                Some(Err(error)) => {
                    show::steps(&sheet, &Diff::default())
                        + "\n"
                        + &show::verdict(false, &format!("its changes cannot be shown: {error}"))
                }
                diff => show::steps(&sheet, &diff.and_then(Result::ok).unwrap_or_default()),
            }
    }

    /// The gate for a candidate policy. If that policy has no store of its own, uses the default policy's store.
    pub fn trial_gate(&self) -> anyhow::Result<Gate> {
        let (_, gate) = (self.file_gate()?, self.gate()?);
        let is_named = self.store.is_some() || gate.policy().store.is_some() || gate.store()?.path().exists();
        let options = Self { policies: Vec::new(), ..self.clone() };
        let store = if is_named { gate.store()?.clone() } else { options.gate()?.store()?.clone() };
        anyhow::ensure!(
            store.path().exists(),
            "there is no store at {}; name another with --store",
            store.path().display()
        );
        Ok(Gate::builder().policy_files(&self.policies).store(store.path()).build()?)
    }

    /// The driver for `gate`'s runs: Temporal with `--temporal`, or else the local one.
    pub fn driver(&self, gate: &Gate) -> plangate::Result<Box<dyn Driver>> {
        match &self.temporal {
            Some(address) => temporal::driver(address, gate),
            None => Ok(Box::new(gate.clone())),
        }
    }

    /// Whether `--temporal` was given. Workers then execute the calls, with their own policy copies and secrets.
    pub fn is_on_cluster(&self) -> bool {
        self.temporal.is_some()
    }

    /// A gate for commands that need the local store file. Fails with `--temporal`.
    pub fn file_gate(&self) -> anyhow::Result<Gate> {
        anyhow::ensure!(
            !self.is_on_cluster(),
            "Temporal keeps its own histories: this works on a local store only"
        );
        Ok(self.store_gate()?)
    }

    /// A driver for operations that need no policy and no tools.
    pub fn store_driver(&self) -> plangate::Result<Box<dyn Driver>> {
        self.driver(&self.store_gate()?)
    }

    /// A hint to print if the store file does not exist, as when the user is in the wrong folder.
    pub fn missing_store(&self) -> Option<String> {
        let gate = self.file_gate().ok()?;
        let path = gate.store().ok()?.path().to_owned();
        (!path.exists())
            .then(|| format!("there is no store at {}; name another with --store", path.display()))
    }

    pub fn note_missing_store(&self) {
        self.missing_store().iter().for_each(|reason| output::note(&format!("note: {reason}")));
    }

    /// Loads a run by its ID, an ID prefix or `last`.
    pub fn find(&self, driver: &dyn Driver, run: &str) -> anyhow::Result<History> {
        self.found(driver.history(run))
    }

    /// Loads a run for display. Text output shows only the start of each result, so it skims a local run.
    pub fn find_to_show(&self, run: &str) -> anyhow::Result<History> {
        if self.format == OutputFormat::Text && !self.is_on_cluster() {
            self.found(self.store_gate()?.skim(run))
        } else {
            self.find(self.store_driver()?.as_ref(), run)
        }
    }

    fn found(&self, run: plangate::Result<History>) -> anyhow::Result<History> {
        run.map_err(|error| match error {
            Error::NoSuchRun(_) => {
                let listing = || format!("`plangate status{}` lists the runs", self.flags());
                anyhow::anyhow!("{error}: {}", self.missing_store().unwrap_or_else(listing))
            }
            error => error.into(),
        })
    }

    /// Prints `value` as JSON, or the result of `text`, depending on `--format`.
    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> std::io::Result<()> {
        match self.format {
            OutputFormat::Text => show::print(&text()),
            OutputFormat::Json => output::print(&(json::to_line(value) + "\n")),
        }
    }

    /// Prints a run's status and suggests the next commands.
    pub fn print_run(&self, run: &History) -> std::io::Result<()> {
        let summary = run.summary();
        self.print(&summary, || {
            let is_interrupted = run.status() == RunStatus::Running && self.has_lost_its_process(run.id());
            let is_waiting =
                !run.state().has_started && matches!(run.status(), RunStatus::Pending | RunStatus::Approved);
            let sheet = is_waiting.then(|| self.sheet(run));
            show::run(run, &summary, sheet, &self.flags(), self.is_on_cluster(), is_interrupted)
        })
    }

    /// Whether the run is recorded as running, but no process holds its lock.
    pub fn has_lost_its_process(&self, id: &str) -> bool {
        let look = || {
            let gate = self.store_gate()?;
            // The status is read after the lock, or a run that has just ended would seem to have crashed.
            Ok::<_, plangate::Error>(
                !gate.store()?.is_locked(id) && gate.skim(id)?.status() == RunStatus::Running,
            )
        };
        !self.is_on_cluster() && look().unwrap_or(false)
    }

    /// Adds source positions and the default policy's path to `report`, so that it matches `plangate check`'s.
    pub fn place(&self, report: &mut Report, document: &Document) {
        document.locate(report);
        let defaults = files::default_policies(Path::new("."));
        report.policy = (self.policies.is_empty() && !defaults.is_empty()).then(|| defaults.join(", "));
    }

    /// The command line that resumes the run.
    pub fn resume_command(&self, id: &str) -> String {
        format!("plangate resume {}{}", show::short_id(id), self.flags())
    }

    /// The flags that a suggested command needs to find the same store.
    pub fn flags(&self) -> String {
        let flag =
            |name: &str, path: &Path| format!(" --{name} {}", show::shell_word(&path.to_string_lossy()));
        if let Some(address) = &self.temporal {
            return format!(" --temporal {}", show::shell_word(address));
        }
        match &self.store {
            Some(store) => flag("store", store),
            None => self.policies.iter().map(|path| flag("policy", path)).collect(),
        }
    }

    fn with_store(&self, builder: Builder) -> Builder {
        match &self.store {
            Some(path) => builder.store(path),
            None => builder.default_store(),
        }
    }
}

impl OneRun {
    /// Returns the driver and the run's history. Use the run's ID afterwards, since `last` may come to mean another
    /// run.
    pub fn open(&self) -> anyhow::Result<(Box<dyn Driver>, History)> {
        let driver = self.options.store_driver()?;
        let run = self.options.find(driver.as_ref(), &self.run)?;
        Ok((driver, run))
    }

    /// Like [`Self::open`], but if `last` is a session's call, picks the latest call that is waiting with `status`.
    pub fn open_waiting(&self, status: RunStatus) -> anyhow::Result<(Box<dyn Driver>, History)> {
        let (driver, mut run) = self.open()?;
        if self.run == "last" && run.state().waits_for_agent() {
            run = driver.history(&self.options.store_gate()?.last_waiting(status)?)?;
        }
        Ok((driver, run))
    }
}

/// The name under which this user's decisions are recorded.
pub(crate) fn user() -> String {
    ["USER", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "local user".to_owned())
}
