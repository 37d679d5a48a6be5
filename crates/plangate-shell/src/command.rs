//! One command, and how it compares with an entry of an allow or deny list.

use crate::UNKNOWN;
use crate::options::{Arguments, Opt, Piece};
use crate::pattern::{fits, listed};
use crate::tables::words::{PROGRAM_FOLDERS, SYNONYMS};
use crate::tables::{self, ProgramTable};
use crate::value::Value;

/// A program with its arguments.
#[derive(Clone, Debug)]
pub struct ShellCommand {
    pub(crate) written: String,
    pub(crate) arguments: Vec<Value>,
    pub(crate) transparent: bool,
    /// Whether this form of the command is known to be read-only.
    pub(crate) reads: bool,
    /// A variable such as `PATH` or `LD_PRELOAD` was set, so the name may not mean what it usually does.
    pub(crate) lookup_overridden: bool,
}

/// Whether a command is the one that an entry names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    /// The command matches the entry.
    Yes,
    /// The command does not match the entry.
    No,
    /// Undecidable, because of computed words or a program of that name in an unusual location.
    Maybe,
}

impl Match {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Yes, Self::Yes) => Self::Yes,
            _ => Self::Maybe,
        }
    }

    fn yes_or_maybe(yes: bool, maybe: bool) -> Self {
        match (yes, maybe) {
            (true, _) => Self::Yes,
            (_, true) => Self::Maybe,
            _ => Self::No,
        }
    }
}

impl ShellCommand {
    /// The program's name, without its folder. A computed part is an [`UNKNOWN`].
    pub fn name(&self) -> &str {
        program_name(&self.written)
    }

    /// Whether this is a harmless wrapper or shell builtin, which an allow list need not name.
    pub fn is_transparent(&self) -> bool {
        self.transparent
    }

    /// Whether it is known to change something other than files: a service, a process, or what is installed.
    pub fn acts_elsewhere(&self) -> bool {
        let installs = || tables::words::INSTALLERS.iter().any(|entry| self.matches(entry) == Match::Yes);
        !self.reads && !self.transparent && (tables::drives_a_service(self.name()) || installs())
    }

    /// Whether it is a `git` that may change its repository.
    pub fn changes_a_repository(&self) -> bool {
        self.name() == "git" && !self.reads
    }

    /// Compares with a program and its leading words, such as `git push`.
    ///
    /// Options may appear between the words, and the entry's own options may appear anywhere. A `*` in the
    /// entry matches any text within a word.
    pub fn matches(&self, entry: &str) -> Match {
        let mut words = entry.split_whitespace();
        let program = words.next().map_or(Match::No, |program| self.matches_program(program));
        if program == Match::No || self.name().contains(UNKNOWN) {
            return program;
        }
        let mut wanted: Vec<_> = words.map(Value::new).collect();
        wanted.pop_if(|last| last.text == "*");
        let table = tables::program(self.name());
        let mut result = self.matches_arguments(table, &wanted);
        // A long option that was assumed to take a value may be a switch, so retry without that assumption.
        if result == Match::No && table.long_options_take_values {
            let cautious = ProgramTable { long_options_take_values: false, ..*table };
            result = self.matches_arguments(&cautious, &wanted).and(Match::Maybe);
        }
        program.and(result)
    }

    fn matches_arguments(&self, table: &ProgramTable, wanted: &[Value]) -> Match {
        let (given, wanted) = (Arguments::new(table, &self.arguments), Arguments::new(table, wanted));
        let options = wanted.options.iter().map(|option| matches_option(&given, option));
        options.fold(matches_operands(&given, &wanted.operands), Match::and)
    }

    fn matches_program(&self, wanted: &str) -> Match {
        let (name, wanted_name) = (self.name(), program_name(wanted));
        let same_name = fits(wanted_name, '*', name);
        let same_place =
            fits(wanted, '*', &self.written) || is_installed(wanted) && is_installed(&self.written);
        let is_open = name.eq_ignore_ascii_case(wanted_name) || fits(name, UNKNOWN, wanted_name);
        Match::yes_or_maybe(same_name && same_place && !self.lookup_overridden, same_name || is_open)
    }
}

fn matches_word(given: &str, wanted: &str) -> Match {
    Match::yes_or_maybe(fits(wanted, '*', given), fits(given, UNKNOWN, wanted))
}

fn matches_option(given: &Arguments<'_>, wanted: &Opt<'_>) -> Match {
    let names =
        SYNONYMS.iter().copied().find(|names| listed(names, wanted.name, false)).unwrap_or(wanted.name);
    let results: Vec<_> = given
        .options
        .iter()
        .filter(|option| listed(names, option.name, false))
        .map(|option| match wanted.value {
            Some(wanted) => matches_word(option.value.map_or("", |value| value.text), wanted.text),
            None => Match::Yes,
        })
        .collect();
    let is_open = given.all.iter().any(|word| word.text.trim_start_matches('-').starts_with(UNKNOWN));
    Match::yes_or_maybe(results.contains(&Match::Yes), is_open || results.contains(&Match::Maybe))
}

fn matches_operands(given: &Arguments<'_>, wanted: &[Piece<'_>]) -> Match {
    let mut result = Match::Yes;
    let mut operands = given.operands.iter();
    for word in wanted {
        loop {
            let Some(operand) = operands.next() else { return Match::No };
            match matches_word(operand.text, word.text) {
                Match::Yes => break,
                // A computed word may split into all the words that are wanted.
                Match::Maybe => return Match::Maybe,
                Match::No if may_be_value(given.program, given.all, operand.at) => result = Match::Maybe,
                Match::No => return Match::No,
            }
        }
    }
    result
}

/// Whether the word at `at` follows an option that the table does not list as a switch, and so may be its value.
fn may_be_value(program: &ProgramTable, words: &[Value], at: usize) -> bool {
    at.checked_sub(1).map(|before| words[before].text.as_str()).is_some_and(|before| {
        program.style.is_option(before)
            && before != "--"
            && !before.contains('=')
            && !program.is_switch(before)
    })
}

/// The last component of a program's path, without Windows' extension.
pub(crate) fn program_name(written: &str) -> &str {
    let name = written.rsplit(['/', '\\']).next().unwrap_or(written);
    name.rsplit_once('.')
        .filter(|(_, extension)| extension.eq_ignore_ascii_case("exe"))
        .map_or(name, |(stem, _)| stem)
}

/// Whether the program is found on the search path or lies in one of the usual folders.
pub(crate) fn is_installed(written: &str) -> bool {
    written.rsplit_once('/').is_none_or(|(folder, _)| PROGRAM_FOLDERS.contains(&folder))
}
