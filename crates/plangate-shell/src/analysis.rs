//! The answer: what a command line would do.

use crate::{ResolvedPath, ShellCommand};

/// What a command line would do.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// Every command, also those inside substitutions, wrappers and nested shells.
    pub commands: Vec<ShellCommand>,
    /// The harm that it would do, each once.
    pub hazards: Vec<Hazard>,
    /// What those hazards would lose that [are only a loss](Hazard::is_loss).
    pub losses: Vec<Loss>,
    /// The files and folders that it touches, each once. A computed part is an [`UNKNOWN`](crate::UNKNOWN).
    pub paths: Vec<PathArgument>,
    /// The paths on this machine that a command is given which may write. The scripts that it runs are not among them.
    pub changed: Vec<ResolvedPath>,
    /// The files on this machine whose contents it replaces.
    pub overwritten: Vec<ResolvedPath>,
    /// The texts that it writes to files on this machine, as far as they are known.
    pub written: Vec<(ResolvedPath, String)>,
    /// The URLs that it would contact, each once.
    pub urls: Vec<String>,
    /// The hosts that it names in other ways, as `ssh` and `psql -h` do, each once.
    pub hosts: Vec<String>,
    /// The SQL that it gives to database clients.
    pub sql: Vec<String>,
    /// For an argv list: the indexes of the elements that name a program or are run as code, ascending.
    pub code_arguments: Vec<usize>,
    /// Set if a part could not be parsed or followed.
    pub doubt: Option<Uncertainty>,
    /// Whether a part of it goes on in the background, perhaps after it has returned.
    pub detaches: bool,
    /// Whether it sends data out.
    pub sends_data: bool,
    /// Whether it fetches text that outsiders wrote.
    pub returns_untrusted: bool,
    /// Whether it prints, saves or uploads credentials.
    pub returns_credentials: bool,
    /// Whether every command is a known plain reader (an HTTP `GET` is one), and no file is written.
    pub only_reads: bool,
}

/// Harm that a command would do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hazard {
    /// The kind of harm.
    pub kind: HazardKind,
    /// A short clause that quotes no option's value.
    pub reason: String,
    /// Whether all the harm is the loss of files, so that a copy of them would mend it.
    pub is_loss: bool,
}

/// Files that a command would delete or overwrite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// What is at this path, which may be a glob.
    Path(PathArgument),
    /// Uncommitted work, a stash or a branch of the Git repository that holds this folder.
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
    /// Where it is, after any `cd`.
    pub path: ResolvedPath,
    /// Whether it is on another machine or in a container.
    pub remote: bool,
}

/// What is known beyond the line itself.
pub trait Background {
    /// What the policy says of a command, which outranks what a table or its words say.
    fn declared(&self, _command: &ShellCommand) -> Option<Declared> {
        None
    }

    /// What was written earlier to a file that the line runs, or the reason why that cannot be followed.
    fn script(&self, _path: &ResolvedPath) -> Option<Result<&str, &'static str>> {
        None
    }
}

/// Nothing is.
impl Background for () {}

/// What a command is declared to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    /// It changes nothing.
    Reads,
    /// It changes something, and loses nothing.
    Writes,
    /// It loses something.
    Destroys,
}

/// Why an analysis may be incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncertainty {
    /// A short clause.
    pub reason: String,
    /// Whether the tokens leave open that it does harm.
    pub may_harm: bool,
    /// Whether a part was left unread because the text is too long, deep or prolific.
    pub is_past_limit: bool,
}
