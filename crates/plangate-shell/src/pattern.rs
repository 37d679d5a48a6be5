//! The pattern language that the tables use to match a form of a command.
//!
//! A pattern is a space-separated list of terms, all of which must hold. In a term, `|` separates alternatives
//! and `*` matches any text.
//!
//! | Term | Holds if |
//! |---|---|
//! | `push` | the next operand is this |
//! | `..` | always; operands may be skipped before the next one |
//! | `?.` | some operand is this |
//! | `-f`, `/s` | the option is given |
//! | `-X=DELETE` | the option is given with this value |
//! | `!-n`, `!list` | no option, or no operand, is this |
//! | `--` | the options are ended by `--` |
//! | `$` | no operand is left |

use crate::options::{Arguments, Opt};

/// Whether `text` is `pattern` with any text in place of each `wildcard`.
pub(crate) fn fits(pattern: &str, wildcard: char, text: &str) -> bool {
    let Some((first, tail)) = pattern.split_once(wildcard) else { return pattern == text };
    let (middle, last) = tail.rsplit_once(wildcard).unwrap_or(("", tail));
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside.is_some_and(|inside| {
        middle.split(wildcard).try_fold(inside, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

/// Whether `word` is in the space-separated list `names`. With `ignore_case`, `names` must be in lower case.
pub(crate) fn listed(names: &str, word: &str, ignore_case: bool) -> bool {
    if ignore_case && word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return listed(names, &word.to_ascii_lowercase(), false);
    }
    let (names, word) = (names.as_bytes(), word.as_bytes());
    let is_at = |start: usize| {
        (start == 0 || names[start - 1] == b' ')
            && names.get(start + word.len()).is_none_or(|next| *next == b' ')
            && names[start..].starts_with(word)
    };
    word.first().is_some_and(|first| memchr::memchr_iter(*first, names).any(is_at)) && !word.contains(&b' ')
}

fn is_option_term(term: &str) -> bool {
    term.starts_with('-') || term.starts_with('/')
}

fn is_positional(term: &str) -> bool {
    !term.starts_with(['!', '?']) && !is_option_term(term)
}

impl Arguments<'_> {
    /// If `pattern` matches, returns the number of operands that it consumed.
    pub fn matching(&self, pattern: &str) -> Option<usize> {
        let used = self.leading(pattern)?;
        let holds = |term: &str| match term.strip_prefix('!') {
            Some(term) => !self.holds(term),
            None => self.holds(term.trim_start_matches('?')),
        };
        pattern.split_ascii_whitespace().filter(|term| !is_positional(term)).all(holds).then_some(used)
    }

    pub fn matches(&self, pattern: &str) -> bool {
        self.matching(pattern).is_some()
    }

    /// Like [`Self::matching`], but checks only the pattern's positional terms.
    pub fn leading(&self, pattern: &str) -> Option<usize> {
        let (mut used, mut skips) = (0, false);
        for term in pattern.split_ascii_whitespace().filter(|term| is_positional(term)) {
            match term {
                ".." => skips = true,
                "$" if used == self.operands.len() => {}
                _ => {
                    let reach = if std::mem::take(&mut skips) { usize::MAX } else { 1 };
                    let mut candidates = self.operands[used..].iter().take(reach);
                    used += 1 + candidates.position(|operand| self.is_one_of(term, operand.text))?;
                }
            }
        }
        Some(used)
    }

    fn holds(&self, term: &str) -> bool {
        if term == "--" {
            self.dashes.is_some()
        } else if term != "-" && is_option_term(term) {
            self.option_for(term).is_some()
        } else {
            self.operands.iter().any(|operand| self.is_one_of(term, operand.text))
        }
    }

    fn option_for(&self, term: &str) -> Option<&Opt<'_>> {
        self.options.iter().find(|option| {
            let value = option.value.map(|value| value.text);
            term.split('|').any(|wanted| match wanted.split_once('=') {
                Some((name, wanted)) => {
                    option.name == name && value.is_some_and(|value| fits(wanted, '*', value))
                }
                None => {
                    self.is_one_of(wanted, option.name) && !matches!(value, Some("false" | "none" | "$false"))
                }
            })
        })
    }

    fn is_one_of(&self, term: &str, word: &str) -> bool {
        if self.program.style.ignores_case() && word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return self.is_one_of(term, &word.to_ascii_lowercase());
        }
        (term.contains('*') || term.contains(word)) && term.split('|').any(|wanted| fits(wanted, '*', word))
    }

    /// Returns the subcommands and option names that matched `pattern`, never an option's value.
    pub fn words_for(&self, pattern: &str) -> Vec<&str> {
        let word_for = |term| {
            if is_option_term(term) {
                return self.option_for(term).map(|option| option.name);
            }

            let mut operands = self.operands.iter().map(|operand| operand.text);
            operands.find(|operand| {
                is_positional(term)
                    && term
                        .split('|')
                        .any(|wanted| !wanted.starts_with('*') && self.is_one_of(wanted, operand))
            })
        };
        let is_plain = |word: &&str| {
            word.len() <= 40
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:/".contains(&byte))
        };
        pattern.split_ascii_whitespace().filter_map(word_for).filter(is_plain).collect()
    }
}
