//! Names, split into words and looked up in the tables.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tables::{CLASSES, COMPOUND_ENDINGS, Class};

const LONGEST_WORD: usize = 16;

static DICTIONARY: LazyLock<HashMap<u128, Classes>> = LazyLock::new(|| {
    let mut dictionary = HashMap::<u128, Classes>::with_capacity_and_hasher(1024, Default::default());
    for (class, words) in CLASSES {
        for word in words.split_ascii_whitespace().filter_map(packed) {
            dictionary.entry(word).or_default().0 |= 1 << *class as u32;
        }
    }
    dictionary
});

/// A set of word classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(u128);

/// The classes of a name's words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Name {
    pub any: Classes,
    pub first: Classes,
    pub last: Classes,
    pub before_last: Classes,
    pub words: usize,
}

impl Classes {
    pub fn of(word: &str) -> Self {
        let find = |word| DICTIONARY.get(&packed(word)?).copied();
        let numbered =
            || Some(word.trim_end_matches(|last: char| last.is_ascii_digit())).filter(|stem| *stem != word);
        let run_together = || {
            COMPOUND_ENDINGS.iter().find(|ending| {
                word.len() > ending.len()
                    && word.as_bytes()[word.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
            })
        };
        find(word).or_else(|| find(numbered()?)).or_else(|| find(run_together()?)).unwrap_or_default()
    }

    pub fn is(self, class: Class) -> bool {
        self.0 >> class as u32 & 1 == 1
    }

    pub fn is_any(self, classes: &[Class]) -> bool {
        classes.iter().any(|class| self.is(*class))
    }
}

impl Name {
    pub fn of(name: &str) -> Self {
        words(name).map(Classes::of).fold(Self::default(), |name, word| Self {
            any: Classes(name.any.0 | word.0),
            first: if name.words == 0 { word } else { name.first },
            last: word,
            before_last: name.last,
            words: name.words + 1,
        })
    }
}

/// The words of a name, split at punctuation and camelCase: `HTTPGet_v2` is `HTTP`, `Get` and `v2`.
pub(crate) fn words(name: &str) -> impl Iterator<Item = &str> + Clone {
    let bytes = name.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let starts_word = move |at: usize| {
        bytes[at].is_ascii_uppercase()
            && (!bytes[at - 1].is_ascii_uppercase()
                || matches!(bytes[at + 1..], [next, ..] if next.is_ascii_lowercase() && bytes[at + 1..] != *b"s"))
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|&at| in_word(bytes[at]))?;
        end = (start + 1..bytes.len())
            .find(|&at| !in_word(bytes[at]) || starts_word(at))
            .unwrap_or(bytes.len());
        Some(&name[start..end])
    })
}

/// Whether the words of `name` hold those of `phrase`, side by side.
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

/// A word in lower case as one number, so that looking it up allocates nothing.
fn packed(word: &str) -> Option<u128> {
    (word.len() <= LONGEST_WORD)
        .then(|| word.bytes().fold(0, |number, byte| number << 8 | u128::from(byte.to_ascii_lowercase())))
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
    fn the_tables_fit_the_dictionary() {
        assert!(CLASSES.len() <= 128);
        assert!(
            CLASSES
                .iter()
                .flat_map(|(_, words)| words.split_ascii_whitespace())
                .all(|word| packed(word).is_some())
        );
    }
}
