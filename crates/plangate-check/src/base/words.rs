//! Names, split into words and looked up in the tables.

use super::dictionary::{Entry, find};
use super::tables::{COMPOUND_ENDINGS, Class};

/// The classes of one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(u128);

/// The classes of a name's words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Name {
    all: Classes,
    first: Classes,
    last: Classes,
    before_last: Classes,
    words: usize,
}

/// Looks a word up as it is, then without a trailing number, and then by a compound ending such as `password`.
fn entry_of(word: &str) -> Entry {
    let numbered = || {
        let stem = word.trim_end_matches(|last: char| last.is_ascii_digit());
        find(Some(stem).filter(|stem| *stem != word && !stem.is_empty())?, "")
    };
    let run_together = || {
        let is_ending = |ending: &&&str| {
            word.len() > ending.len()
                && word.as_bytes()[word.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
        };
        find(COMPOUND_ENDINGS.iter().find(is_ending)?, "")
    };
    find(word, "").or_else(numbered).or_else(run_together).unwrap_or_default()
}

impl Classes {
    pub fn is(self, class: Class) -> bool {
        self.0 >> class as u32 & 1 == 1
    }

    pub fn is_any(self, classes: &[Class]) -> bool {
        classes.iter().any(|class| self.is(*class))
    }
}

impl Name {
    pub fn of(name: &str) -> Self {
        Self::of_words(classes(name))
    }

    pub fn of_words(words: impl IntoIterator<Item = Classes>) -> Self {
        words.into_iter().fold(Self::default(), Self::with_word)
    }

    /// This name, with the last word of `other` after it.
    pub fn followed_by(self, other: Self) -> Self {
        self.with_word(other.last)
    }

    pub fn has(self, class: Class) -> bool {
        self.all.is(class)
    }

    pub fn has_any(self, classes: &[Class]) -> bool {
        self.all.is_any(classes)
    }

    pub fn starts_with(self, class: Class) -> bool {
        self.first.is(class)
    }

    pub fn ends_with(self, class: Class) -> bool {
        self.last.is(class)
    }

    pub fn ends_with_any(self, classes: &[Class]) -> bool {
        self.last.is_any(classes)
    }

    /// Whether the word before the last is of this class, as `api` is in `maps_api_key`.
    pub fn is_qualified_by(self, class: Class) -> bool {
        self.before_last.is(class)
    }

    /// Whether the name ends with a word of `qualifier`, and then one of `classes`.
    pub fn ends_with_pair(self, qualifier: Class, classes: &[Class]) -> bool {
        self.is_qualified_by(qualifier) && self.ends_with_any(classes)
    }

    /// Whether the name is one word, of this class.
    pub fn is_just(self, class: Class) -> bool {
        self.words == 1 && self.ends_with(class)
    }

    fn with_word(self, word: Classes) -> Self {
        Self {
            all: Classes(self.all.0 | word.0),
            first: if self.words == 0 { word } else { self.first },
            last: word,
            before_last: self.last,
            words: self.words + 1,
        }
    }
}

/// The classes of each word or phrase in a name.
pub(crate) fn classes(name: &str) -> impl Iterator<Item = Classes> + Clone {
    let mut words = words(name).peekable();
    std::iter::from_fn(move || {
        let word = words.next()?;
        let entry = entry_of(word);
        let next = if entry.starts_phrase { words.peek() } else { None };
        let phrase = next.and_then(|next| find(word, next)).filter(|found| found.is_phrase);
        if phrase.is_some() {
            words.next();
        }
        Some(Classes(phrase.unwrap_or(entry).classes))
    })
}

/// The words of a name, split at punctuation and camelCase: `HTTPGet_v2` is `HTTP`, `Get` and `v2`.
pub(crate) fn words(name: &str) -> impl Iterator<Item = &str> + Clone {
    let bytes = name.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let goes_on = move |at: usize| match bytes[at..] {
        [b'a'..=b'z' | b'0'..=b'9' | 0x80.., ..] => true,
        // The last of several capitals starts the next word, unless a plural `s` ends the name.
        [b'A'..=b'Z', b's'] => bytes[at - 1].is_ascii_uppercase(),
        [b'A'..=b'Z', b'a'..=b'z', ..] => false,
        [b'A'..=b'Z', ..] => bytes[at - 1].is_ascii_uppercase(),
        _ => false,
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|&byte| in_word(byte))?;
        end = start + 1;
        while goes_on(end) {
            end += 1;
        }
        Some(&name[start..end])
    })
}

/// Whether the words of `phrase` appear consecutively in `name`.
pub(crate) fn holds_phrase(name: &str, phrase: &str) -> bool {
    let mut from = words(name);
    loop {
        let mut here = from.clone();
        if words(phrase).all(|wanted| here.next().is_some_and(|word| word.eq_ignore_ascii_case(wanted))) {
            return words(phrase).next().is_some();
        }
        if from.next().is_none() {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_punctuation_and_case() {
        let split = |name| words(name).collect::<Vec<_>>().join(" ");
        assert_eq!(split("mcp__db.queryHTTPServer/v2-é"), "mcp db query HTTP Server v2 é");
        assert_eq!(split("imageURLs"), "image URLs");
    }

    #[test]
    fn a_phrase_is_one_word_in_any_spelling() {
        for name in ["log_in", "logIn", "LOGIN"] {
            assert!(Name::of(name).is_just(Class::Login) && !Name::of(name).has(Class::Logger), "{name}");
        }
        assert!(Name::of("log_info").has(Class::Logger));
    }
}
