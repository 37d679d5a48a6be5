//! The types that make up a row of the program tables.

/// A space-separated list of names.
pub(crate) type Names = &'static str;
/// See [`crate::pattern`].
pub(crate) type ArgumentPattern = &'static str;
/// Lower-case setting keys (`*` matches any text), each with the address format of its value.
pub(crate) type HostSettings = &'static [(Names, Address)];
/// A phrase that completes "the command would ...".
pub(crate) type Harm = &'static str;

/// How a program reads its arguments, and what its forms do.
#[derive(Clone, Copy)]
pub(crate) struct ProgramTable {
    pub style: Style,
    pub operands: Operands,
    /// Options whose value is plain text.
    pub values: Names,
    /// Options that have a value only if it is in the same word, as in `-psecret`.
    pub attached: Names,
    /// Options that are followed by two words of plain text.
    pub pairs: Names,
    /// Options whose value is a path.
    pub files: Names,
    /// Options whose value is a URL.
    pub links: Names,
    /// Options whose value names a host, each with its address format.
    pub hosts: &'static [(Names, Address)],
    /// Options that are known to have no value.
    pub switches: Names,
    pub long_options_take_values: bool,
    /// The first operand ends the options.
    pub options_first: bool,
    /// The pattern for this program's own dry-run option, in addition to `--dry-run` and its common spellings.
    pub dry_run: Option<ArgumentPattern>,
    pub forms: &'static [(ArgumentPattern, Behavior)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// `-abc` is three options.
    Posix,
    /// `-abc` is one option.
    Words,
    /// `/word` is an option, and letter case does not count.
    Cmd,
    /// `-Word` and `/x` are options, and letter case does not count.
    PowerShell,
}

#[derive(Clone, Copy)]
pub(crate) enum Operands {
    /// Operands that look like paths or URLs are treated as such.
    Mixed,
    /// Nothing is a path or a URL.
    Text,
    /// Names of things in a service. Only what is clearly local is a path: `/v1/users` is not.
    Resources,
    Paths,
    /// Paths, after a first operand that is a pattern or script. With one of these options, all operands are paths.
    PathsAfterFirst(Names),
    /// Local paths or `host:path`.
    Transfers,
    Urls,
}

/// The format in which an argument names a host.
#[derive(Clone, Copy)]
pub(crate) enum Address {
    /// `user@host:port` or a URL, or a list of them.
    Host,
    /// Like `Host`, but ignores values that may be a server's listening address.
    Elsewhere,
    /// `user@host:path` or a URL. Anything else is a local file.
    HostAndPath,
    /// `user/password@host`. A word with no `@` names no host.
    Login,
    /// A name or an `@server` in a DNS query, unless it is a record type or a `+flag`.
    Lookup,
    /// A list of hosts with a comma in it. Anything else is a file.
    Inventory,
    /// `sftp:user@host:path`, or a URL with a storage backend as its prefix.
    Repository,
    /// `registry/image`.
    Image,
    /// `host:port:` and then the host to connect to in its place.
    Override,
    /// `port:host:port`.
    Tunnel,
    /// `TCP:host:port` and similar socat addresses.
    Socat,
    /// `key=value`, for these keys.
    Setting(HostSettings),
    /// A URL, or several `key=value`.
    Connection(HostSettings),
    /// A script for lftp, in which `open` names a host.
    OpenCommands,
    /// A command line that the program runs to make its connection.
    Line,
}

/// What a form of a command does.
#[derive(Clone, Copy)]
pub(crate) enum Behavior {
    /// Changes nothing.
    Reads,
    /// Is a harmless builtin or wrapper.
    Transparent,
    Sends,
    /// Connects to the host in its next operand.
    Connects(Address),
    /// Connects to the hosts in all its remaining operands.
    ConnectsToAll(Address),
    /// Fetches untrusted text.
    Downloads,
    /// Saves its download to the `file` option's value or, if `by_name` matches, under the URL's file name.
    Saves {
        file: Names,
        folder: Names,
        by_name: Option<ArgumentPattern>,
    },
    /// Unpacks an archive, into the folder that these options name.
    Unpacks(Names),
    Decodes,
    PrintsCredentials,
    /// Prints the environment, or the variables that its operands name.
    PrintsVariables,

    Risky(Harm),
    Destructive(Harm),
    RemoteCode(Harm),
    /// Deletes its operands, recursively if the `recursive` pattern matches.
    Removes {
        recursive: ArgumentPattern,
    },
    /// Overwrites the operands that are disks.
    Formats,
    /// Writes its input over its operands.
    Tees,
    /// Copies its other operands to the last one, or all of them to the folder after `-t`.
    Copies,
    Moves,
    /// Deletes the files in its last operand that the source lacks.
    Mirrors,
    /// Reads `if=` and writes `of=`.
    CopiesBlocks,
    /// Applies the file mode in its first operand to the others.
    SetsMode,
    /// Recursively changes owners or permissions, which is risky on a system folder.
    Reassigns,
    /// Mounts the folder named before the `:` in these options' values.
    Mounts(Names),
    Finds,
    /// Creates the folders in its operands, or tests that they exist.
    MakesFolders,
    /// Discards the changes to its only operand, if that is a file rather than a branch.
    ChecksOut,
    /// Applies the [patch](crate::patch) in its operand or its input.
    Patches,
    /// Replaces the user's scheduled jobs.
    Schedules,
    /// Makes the shell exit when a command fails, as `set -e` does.
    StopsAtFailure,

    /// The remaining arguments are parsed with another row.
    Continues(&'static ProgramTable),
    /// Runs a command that is given as its remaining arguments.
    Runs(Inner),
    /// Runs the values of these options as shell lines.
    RunsOption(Names, Venue),
    /// Runs the value of `-o key=value` as a shell line, for these keys.
    RunsSetting {
        options: Names,
        keys: Names,
    },
    /// Runs all that follows one of these options as a shell line.
    RunsRest(Names),
    /// Runs its first operand as a shell line.
    RunsOperand,
    /// Runs its first operand as a shell line when the shell exits.
    Traps,
    /// Runs its input as a shell script.
    RunsInput,
    /// Is a POSIX shell.
    Shell,
    /// Runs the code in a `code` option, a file or its input, unless an `other` option names what to run.
    Interprets {
        code: Names,
        other: Names,
    },
    /// Runs its first operand, which is code in a language of its own.
    InterpretsOperand,
    /// Runs the code in these options inside a framework's shell, where the application's models are available.
    InterpretsRest(Names),
    Evaluates,
    Sources,
    /// Runs the SQL in these options, or in its input.
    Queries(Names),
    /// As `Queries`, and its remaining operands are SQL too.
    QueriesOperands(Names),

    ChangesFolder,
    /// Runs in the folder that these options name.
    WorksIn(Names),
    /// Sets variables from `NAME=value` operands.
    Declares,
    /// Reads its input into the variables that its operands name.
    Assigns,
    Prints(KnownOutput),
}

/// Output that can be predicted without running the command.
#[derive(Clone, Copy)]
pub(crate) enum KnownOutput {
    Nothing,
    Operands,
    Formatted,
    /// The files that it is given, or its input.
    Contents,
    Folder,
    ProgramPath,
    TemporaryPath,
}

/// Where an inner command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Venue {
    Here,
    Host,
    Container,
}

/// Where a wrapper's command is among its arguments, and how it is run.
#[derive(Clone, Copy)]
pub(crate) struct Inner {
    pub place: Venue,
    /// The words are joined and run as a shell line.
    pub as_line: bool,
    /// The command follows `--`, if there is one.
    pub after_dashes: bool,
    /// With no command, a shell reads the input.
    pub or_shell: bool,
    /// The input becomes further arguments.
    pub from_input: bool,
    /// The options that name the folder in which it runs.
    pub folder: Names,
}

pub(super) const HERE: Inner = Inner {
    place: Venue::Here,
    as_line: false,
    after_dashes: false,
    or_shell: false,
    from_input: false,
    folder: "",
};
pub(super) const AS_LINE: Inner = Inner { as_line: true, ..HERE };
pub(super) const AFTER_DASHES: Inner = Inner { after_dashes: true, ..HERE };
pub(super) const ON_HOST: Inner = Inner { place: Venue::Host, or_shell: true, ..AS_LINE };
pub(super) const IN_CONTAINER: Inner = Inner { place: Venue::Container, ..HERE };
pub(super) const IN_POD: Inner = Inner { after_dashes: true, ..IN_CONTAINER };

/// A program whose operands may be anything.
pub(super) const TOOL: ProgramTable = ProgramTable {
    style: Style::Posix,
    operands: Operands::Mixed,
    values: "",
    attached: "",
    pairs: "",
    files: "",
    links: "",
    hosts: &[],
    switches: "",
    long_options_take_values: false,
    options_first: false,
    dry_run: None,
    forms: &[],
};
pub(super) const FILES: ProgramTable = TOOL.operands(Operands::Paths);
pub(super) const TEXT: ProgramTable = TOOL.operands(Operands::Text);
/// The client of a service, with subcommands and many long options.
pub(super) const CLIENT: ProgramTable =
    TOOL.operands(Operands::Resources).long_options_take_values(super::words::COMMON_SWITCHES);
pub(super) const READS: &[(ArgumentPattern, Behavior)] = &[("", Behavior::Reads)];

impl ProgramTable {
    pub(super) const fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub(super) const fn operands(self, operands: Operands) -> Self {
        Self { operands, ..self }
    }

    pub(super) const fn values(self, values: Names) -> Self {
        Self { values, ..self }
    }

    pub(super) const fn attached(self, attached: Names) -> Self {
        Self { attached, ..self }
    }

    pub(super) const fn pairs(self, pairs: Names) -> Self {
        Self { pairs, ..self }
    }

    pub(super) const fn files(self, files: Names) -> Self {
        Self { files, ..self }
    }

    pub(super) const fn links(self, links: Names) -> Self {
        Self { links, ..self }
    }

    pub(super) const fn hosts(self, hosts: &'static [(Names, Address)]) -> Self {
        Self { hosts, ..self }
    }

    pub(super) const fn switches(self, switches: Names) -> Self {
        Self { switches, ..self }
    }

    /// Treats every long option except `switches` as taking the next word as its value.
    pub(super) const fn long_options_take_values(self, switches: Names) -> Self {
        Self { long_options_take_values: true, switches, ..self }
    }

    pub(super) const fn options_first(self) -> Self {
        Self { options_first: true, ..self }
    }

    pub(super) const fn dry_run(self, pattern: ArgumentPattern) -> Self {
        Self { dry_run: Some(pattern), ..self }
    }

    pub(super) const fn forms(self, forms: &'static [(ArgumentPattern, Behavior)]) -> Self {
        Self { forms, ..self }
    }
}
