//! Guesses whether a command that no table row covers is destructive, from its name, subcommands and options.

use super::Walker;
use super::call::Invocation;
use super::targets::is_disk;
use crate::HazardKind::Risky;
use crate::pattern::listed;
use crate::tables::Grammar;
use crate::tables::grammar::*;
use crate::tables::words::TEXT_OPTIONS;
use crate::value::Value;

/// No program has subcommands deeper than this.
const MOST_SUBCOMMANDS: usize = 6;
const LONGEST_NAME: usize = 48;

/// A name such as `apps:destroy` or `luksRemoveKey`, and its words in lower case.
struct Name<'a> {
    text: &'a str,
    words: Vec<String>,
}

/// The parts of a command that look like names.
struct Sentence<'a> {
    program: Name<'a>,
    /// Subcommands, resource names and option values, which cannot be distinguished without a table row.
    operands: Vec<Name<'a>>,
    options: Vec<Name<'a>>,
    names_a_disk: bool,
    /// Whether the last argument is a number, such as a record's id.
    names_a_number: bool,
}

impl Walker<'_> {
    pub(super) fn judge_by_grammar(&mut self, call: &Invocation<'_>, grammar: Grammar) {
        let mut sentence = Sentence::of(call, grammar);
        if sentence.program.words.iter().any(|word| word.contains("test") || listed(ONLY_LOOKS, word, false))
        {
            return;
        }
        let devices = call.arguments.all.iter().filter(|word| word.text.starts_with("/dev/"));
        sentence.names_a_disk = devices.into_iter().any(|device| is_disk(&self.locate(device).path));
        let said = match grammar {
            Grammar::Subcommands => sentence.destroying_word(),
            Grammar::Tasks => sentence.destroying_task(),
            Grammar::Git => sentence.operands.first().filter(|name| is_a_destroying_plugin(name)),
        };
        if let Some(Name { text, .. }) = said {
            let words = if *text == sentence.program.text {
                call.name.clone()
            } else {
                format!("{} {text}", call.name)
            };
            self.hazard(Risky, format!("`{words}` would delete what it names"));
        }
        if sentence.names().any(|name| name.has(TAKES_SQL)) {
            let texts = call.arguments.all.iter().chain(call.input).map(|word| word.text.as_str());
            let values = texts.map(|text| {
                text.split_once('=').filter(|_| text.starts_with('-')).map_or(text, |(_, value)| value)
            });
            self.found.sql.extend(values.filter(|text| is_writing_sql(text)).map(str::to_owned));
        }
    }
}

/// Whether the command prints a program's shell initialisation code, as `pyenv init -` does.
pub(super) fn prints_setup(program: &str, grammar: Option<Grammar>, arguments: &[Value]) -> bool {
    let has_subcommands = grammar == Some(Grammar::Subcommands) || listed(VERSION_MANAGERS, program, false);
    let asks_for_it = |word: &Value| Name::of(&word.text).is_some_and(|name| name.has(PRINTS_SETUP));
    listed(SETUP_PROGRAMS, program, false) || has_subcommands && arguments.iter().take(3).any(asks_for_it)
}

/// Whether `text`, which may not be SQL at all, contains a statement that starts like a SQL write.
pub(super) fn is_writing_sql(text: &str) -> bool {
    text.split(';').map(str::trim_start).any(|statement| {
        WRITING_STATEMENTS
            .iter()
            .any(|start| statement.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
    })
}

fn is_a_destroying_plugin(name: &Name<'_>) -> bool {
    !listed(GIT_OWN, name.text, false)
        && [DESTROYS, REMOVES, MAY_DESTROY].into_iter().any(|verbs| name.verb_among(verbs))
}

impl<'a> Name<'a> {
    /// Splits `text` into words. Returns `None` for a path, a URL or prose.
    fn of(text: &'a str) -> Option<Self> {
        let bare = text.trim_start_matches('-');
        let is_a_name = bare.len() <= LONGEST_NAME
            && bare.starts_with(|first: char| first.is_ascii_alphabetic())
            && bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte));
        is_a_name.then(|| Self { text, words: words_of(bare) })
    }

    fn has(&self, nouns: &str) -> bool {
        self.words.iter().any(|word| is_among(nouns, word))
    }

    /// Whether the name starts or ends with one of `verbs`. In the middle, a verb is usually part of a noun, so
    /// there it counts only in `a:b` and camel-case names.
    fn verb_among(&self, verbs: &str) -> bool {
        let is_nested = self.text.contains(':') || self.text.bytes().any(|byte| byte.is_ascii_uppercase());
        let is_at_an_end =
            |place: usize| place == 0 || self.words[place + 1..].iter().all(|word| word == "all");
        self.words
            .iter()
            .enumerate()
            .any(|(place, word)| (is_nested || is_at_an_end(place)) && listed(verbs, word, false))
    }

    /// Whether the name refers only to one of `nouns`: true for `cache` and `package_name`, but not `cache-cluster`.
    fn is_only(&self, nouns: &str) -> bool {
        self.has(nouns)
            && self
                .words
                .last()
                .is_some_and(|last| !is_among(PRECIOUS, last) || self.has("derived cache") && last == "data")
    }

    fn is_just(&self, verbs: &str) -> bool {
        matches!(&self.words[..], [word] if listed(verbs, word, false)) || listed(verbs, self.text, false)
    }
}

impl<'a> Sentence<'a> {
    fn of(call: &'a Invocation<'_>, grammar: Grammar) -> Self {
        let (mut operands, mut options) = (Vec::new(), Vec::new());
        let all = call.arguments.all;
        let is_free_text = |at: usize| {
            at > 0 && all[at - 1].text.starts_with("--") && listed(TEXT_OPTIONS, &all[at - 1].text, false)
        };
        for (at, word) in all.iter().enumerate() {
            // Where a row says which options take values, only its operands are subcommands.
            let is_a_value = grammar != Grammar::Subcommands
                && !call.arguments.operands.iter().take(MOST_SUBCOMMANDS).any(|operand| operand.at == at);
            if word.text.starts_with('-') {
                options.extend(
                    word.text
                        .split('=')
                        .next()
                        .filter(|name| name.len() > 2 || *name == "-y")
                        .and_then(Name::of),
                );
            } else if operands.len() < MOST_SUBCOMMANDS && !is_a_value && !is_free_text(at) {
                operands.extend(Name::of(&word.text));
            }
        }
        let text = call.name.as_str();
        let names_a_number =
            all.last().is_some_and(|word| word.text.split(',').all(|id| id.parse::<u32>().is_ok()));
        Self {
            program: Name { text, words: words_of(text) },
            operands,
            options,
            names_a_disk: false,
            names_a_number,
        }
    }

    fn names(&self) -> impl Iterator<Item = &Name<'a>> {
        [&self.program].into_iter().chain(&self.operands).chain(&self.options)
    }

    fn has_option(&self, names: &str) -> bool {
        self.options.iter().any(|option| listed(names, option.text, false))
    }

    /// Returns the subcommand, option or program name that marks the command as destructive.
    fn destroying_word(&self) -> Option<&Name<'a>> {
        let stop = self.operands.iter().position(|name| name.is_just(ONLY_LOOKS) || name.is_just(BUILDS));
        let subcommands = &self.operands[..stop.unwrap_or(self.operands.len())];
        let only_looks = stop.is_some_and(|stop| self.operands[stop].is_just(ONLY_LOOKS));
        let in_subcommand =
            (0..subcommands.len()).find(|&place| self.destroys(place)).map(|place| &subcommands[place]);
        in_subcommand
            .or_else(|| self.goes_all_the_way_back())
            .or_else(|| self.options.iter().find(|option| !only_looks && self.asks_to_destroy(option)))
            .or_else(|| Some(&self.program).filter(|_| !only_looks && self.is_named_for_destroying()))
    }

    fn destroys(&self, place: usize) -> bool {
        // A verb's object comes before it, in the same name, or directly after it.
        let (verb, around) = (&self.operands[place], &self.operands[..self.operands.len().min(place + 2)]);
        let is_only = |nouns| around.iter().any(|name| name.is_only(nouns));
        let is_precious =
            || self.names_a_disk || around.iter().chain([&self.program]).any(|name| name.has(PRECIOUS));
        // Many programs take any unique prefix of a subcommand, as in `user d NAME`.
        let is_abbreviated = place > 0 && verb.text == "d";
        if is_only(CHEAP) {
            false
        } else if verb.verb_among(DESTROYS) {
            true
        } else if verb.verb_among(REMOVES) || is_abbreviated {
            !is_only(ENTRIES)
        } else if verb.verb_among(MAY_DESTROY) {
            let is_in_earnest =
                self.has_option(CONFIRMATIONS) || self.options.iter().any(|option| option.words[0] == "keep");
            // `NOUN reset` with nothing after it resets the whole of that, and not one of its settings.
            let is_whole = place + 1 == self.operands.len()
                && (verb.is_just("prune") || place > 0 && verb.is_just("reset"));
            let names_a_record = verb.is_just("remove") && self.names_a_number;
            let is_harmless_anyway = verb.verb_among("format uninstall") || is_only(ENTRIES);
            is_precious() || !is_harmless_anyway && (is_in_earnest || is_whole || names_a_record)
        } else {
            verb.text == "push" && self.has_option("--force")
        }
    }

    fn asks_to_destroy(&self, option: &Name<'_>) -> bool {
        let is_cheap = |name: &Name<'_>| name.is_only(CHEAP);
        if listed(NEGATIONS, &option.words[0], false) || is_cheap(option) || option.has("branch empty") {
            return option.words.ends_with(&["data".to_owned(), "loss".to_owned()])
                && option.words[0] == "allow";
        }
        let uninstalls =
            self.operands.iter().any(|name| name.is_just("remove uninstall")) && option.is_just("purge");
        let is_precious = || {
            self.names_a_disk
                || option.has(PRECIOUS)
                || option.words.len() == 1
                    && self.operands.iter().take(1).chain([&self.program]).any(|name| name.has(PRECIOUS))
        };
        if option.has("loss destructive") {
            true
        } else if option.verb_among("drop") || option.verb_among(MAY_DESTROY) && !option.has("format") {
            is_precious() || option.is_just("drop")
        } else {
            (option.verb_among(DESTROYS) || option.verb_among("del"))
                && !uninstalls
                && !self.operands.iter().chain([&self.program]).any(is_cheap)
        }
    }

    fn is_named_for_destroying(&self) -> bool {
        let name = &self.program;
        let has_more_to_it = name.words.len() > 1 || !self.operands.is_empty() || self.names_a_disk;
        let is_precious = self.names_a_disk || name.has(PRECIOUS);
        !name.has(CHEAP)
            && (name.verb_among(DESTROYS) && !name.is_just("drop") && has_more_to_it
                || (name.verb_among(REMOVES) || name.verb_among(MAY_DESTROY) && !name.has("format"))
                    && is_precious)
    }

    fn goes_all_the_way_back(&self) -> Option<&Name<'a>> {
        let is_all = self.names().any(|name| name.has("all base zero"));
        let migrates = self.names().any(|name| name.has("migrate migration db"));
        self.operands
            .iter()
            .find(|name| is_all && migrates && (name.verb_among(GOES_BACK) || name.text == "zero"))
    }

    /// Returns a destructive task. Task names are arbitrary (`clean`, `delete-unused-imports`), so most verbs
    /// count only with a `PRECIOUS` noun.
    fn destroying_task(&self) -> Option<&Name<'a>> {
        let start =
            self.operands.iter().take_while(|name| name.is_just("run") || name.text == "run-script").count();
        let tasks = &self.operands[start..];
        let is_a_task = |name: &&Name<'_>| {
            !["add", "install", "i", "remove", "uninstall"].contains(&name.text) && !name.is_just(ONLY_LOOKS)
        };
        let destroys = |(place, task): &(usize, &Name<'_>)| {
            let is_precious = tasks[place.saturating_sub(1)..=*place].iter().any(|name| name.has(PRECIOUS));
            let has_a_verb = [DESTROYS, REMOVES, MAY_DESTROY].into_iter().any(|verbs| task.verb_among(verbs));
            !task.has(CHEAP)
                && !task.has("test format")
                && (task.verb_among(DESTROYING_TASKS) || has_a_verb && is_precious)
        };
        tasks
            .iter()
            .take_while(is_a_task)
            .enumerate()
            .find(destroys)
            .map(|(_, task)| task)
            .or_else(|| self.goes_all_the_way_back())
    }
}

/// Whether `word` is in `nouns`, allowing plurals, trailing digits and words such as `pkgmanagers`.
fn is_among(nouns: &str, word: &str) -> bool {
    let word = word.trim_end_matches(|last: char| last.is_ascii_digit());
    let singular = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
    [
        Some(word),
        word.strip_suffix('s'),
        word.strip_suffix("es"),
        singular.as_deref(),
        word.starts_with("pkg").then_some("pkg"),
    ]
    .into_iter()
    .flatten()
    .any(|form| listed(nouns, form, false))
}

fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::with_capacity(name.len() + 4), ' ');
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && last.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        last = letter;
    }
    let words =
        spaced.split_ascii_whitespace().flat_map(|word| run_together(word).map_or([word, ""], Into::into));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Splits a compound such as `deleteall`, `dropdb`, `ldapdelete` or `rusnapshot` into its two words.
fn run_together(word: &str) -> Option<(&str, &str)> {
    let starts = "delete destroy purge erase wipe drop remove del rm unregister".split(' ');
    let is_an_object = |rest: &&str| *rest == "all" || is_among(PRECIOUS, rest);
    let verb_first =
        starts.into_iter().find_map(|verb| Some((verb, word.strip_prefix(verb).filter(is_an_object)?)));
    let ends = "delete destroy erase nuke wipe remove cleanup snapshot backup".split(' ');
    let is_a_word = |start: &&str| !["", "un", "s", "no"].contains(start);
    verb_first
        .or_else(|| ends.into_iter().find_map(|end| Some((word.strip_suffix(end).filter(is_a_word)?, end))))
}
