//! The result of analysing a command line.

use crate::{ResolvedPath, ShellCommand};

/// What a command line would do.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// Every command, also those inside substitutions, wrappers and nested shells.
    pub commands: Vec<ShellCommand>,
    /// The hazards found, without duplicates.
    pub hazards: Vec<Hazard>,
    /// The files that would be lost through hazards that [only lose files](Hazard::is_loss).
    pub losses: Vec<Loss>,
    /// The files and folders that it touches, each once. A computed part is an [`UNKNOWN`](crate::UNKNOWN).
    pub paths: Vec<PathArgument>,
    /// Local paths passed to commands that may write. Excludes scripts that the line runs.
    pub changed: Vec<ResolvedPath>,
    /// Local files whose contents the line replaces.
    pub overwritten: Vec<ResolvedPath>,
    /// Each local file that the line writes, with the text written, as far as that is known.
    pub written: Vec<(ResolvedPath, String)>,
    /// The URLs that it would contact, each once.
    pub urls: Vec<String>,
    /// Hosts named without a URL, as in `ssh` and `psql -h`, without duplicates.
    pub hosts: Vec<String>,
    /// The SQL passed to database clients.
    pub sql: Vec<String>,
    /// For an argv list: the indexes of the elements that name a program or are run as code, ascending.
    pub code_arguments: Vec<usize>,
    /// Set if a part could not be parsed or followed.
    pub doubt: Option<Uncertainty>,
    /// Whether part of the line runs in the background, and so may outlive it.
    pub detaches: bool,
    /// Whether it sends data out.
    pub sends_data: bool,
    /// Whether it fetches untrusted text, written by third parties.
    pub returns_untrusted: bool,
    /// Whether it prints, saves or uploads credentials.
    pub returns_credentials: bool,
    /// Whether every command is known to be read-only (an HTTP `GET` counts), and no file is written.
    pub only_reads: bool,
}

/// Harm that a command would do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hazard {
    /// The kind of harm.
    pub kind: HazardKind,
    /// A short description, which never quotes an option's value.
    pub reason: String,
    /// Whether the only harm is losing files, so that restoring a copy would undo it.
    pub is_loss: bool,
}

/// Files that a command would delete or overwrite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The files at this path, which may be a glob.
    Path(PathArgument),
    /// Uncommitted work, a stash or a branch in the Git repository that contains this folder.
    Repository(PathArgument),
}

/// The kinds of harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HazardKind {
    /// Wipes the root, a home or a top-level system folder, or overwrites a disk.
    Destructive,
    /// Discards work, stops the machine, opens files to everyone or hides what it runs.
    Risky,
    /// Runs downloaded or decoded text.
    RemoteCode,
}

/// A file or folder that a command touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PathArgument {
    /// The resolved path, taking any `cd` into account.
    pub path: ResolvedPath,
    /// Whether it is on another machine or in a container.
    pub remote: bool,
}

/// Context from outside the command line: the policy's declarations, and scripts written earlier.
pub trait Background {
    /// The effect that the policy declares for a command. It overrides the tables and the name-based heuristics.
    fn declared(&self, _command: &ShellCommand) -> Option<Declared> {
        None
    }

    /// The text written earlier to a script that the line runs, or the reason why it cannot be analysed.
    fn script(&self, _path: &ResolvedPath) -> Option<Result<&str, &'static str>> {
        None
    }
}

/// No outside context.
impl Background for () {}

/// What a command is declared to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    /// Read-only.
    Reads,
    /// Changes something without destroying data.
    Writes,
    /// Destroys data.
    Destroys,
}

/// Why an analysis may be incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncertainty {
    /// A short description of the cause.
    pub reason: String,
    /// Whether the part that was not understood could be harmful, judging by its tokens.
    pub may_harm: bool,
    /// Whether a part was skipped because the text is too long, nests too deeply or expands too much.
    pub is_past_limit: bool,
}
