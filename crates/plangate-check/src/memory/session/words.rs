//! Where each word that an agent has read came from, so that a payee or a host can be traced back.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::base::text::is_invisible;
use crate::facts::recipient::plainly_spelt;
use crate::memory::hasher::Hasher;
use crate::memory::values::each_text;

/// An account number is written in groups of at most this length, and has at most `LONGEST_ACCOUNT` characters.
const LONGEST_GROUP: usize = 6;
const LONGEST_ACCOUNT: usize = 34;
const SHORTEST_BLOB: usize = 4096;

#[derive(Default)]
pub(super) struct Words {
    /// Maps each untrusted word's hash to the first call that returned it.
    pub untrusted: HashMap<u64, usize>,
    pub trusted: HashSet<u64>,
    /// Untrusted words that the agent has written somewhere. Reading them back does not make them trusted.
    pub planted: HashSet<u64>,
}

impl Words {
    /// If this word was seen only in untrusted results, returns the first call that returned it.
    pub fn outsider(&self, word: u64) -> Option<usize> {
        self.untrusted.get(&word).copied().filter(|_| !self.trusted.contains(&word))
    }
}

/// The hashes of the words in `value`, each once.
pub(super) fn hashes(hasher: Hasher, value: &Value) -> HashSet<u64> {
    let mut found = HashSet::default();
    each_text(value, &mut |text| {
        // Skip Base64 blobs such as images, which contain no names.
        if text.len() < SHORTEST_BLOB || text.contains([' ', ',', '.', '\n']) {
            each_word(text, &mut |word| _ = found.insert(hasher.hash(word)));
        }
    });
    found
}

/// Splits a name into words, normalised as in [`hashes`].
pub(super) fn parts(name: &str) -> impl Iterator<Item = String> {
    chunks(name).map(plainly_spelt).filter(|word| word.len() > 1)
}

/// Visits everything that could be a payee, a host or a link: words, their parts, and numbers written in groups.
fn each_word(text: &str, visit: &mut impl FnMut(&str)) {
    let mut groups: Vec<String> = Vec::new();
    for chunk in chunks(text) {
        let word = plainly_spelt(chunk);
        visit(&word);
        if word.len() < chunk.len() || word.contains('@') {
            let domain = chunk.rsplit_once('@').map(|(_, domain)| domain);
            let numbers =
                chunk.split(['.', '-', '_']).filter(|part| part.len() > LONGEST_GROUP && has_digit(part));
            domain.into_iter().chain(numbers).for_each(|part| visit(&plainly_spelt(part)));
        }
        if word.len() > LONGEST_GROUP || !has_digit(&word) && chunk.contains(char::is_lowercase) {
            groups.clear();
            continue;
        }
        groups.retain_mut(|joined| {
            joined.push_str(&word);
            visit(joined);
            joined.len() < LONGEST_ACCOUNT
        });
        // Without this cap, a table of small numbers would produce dozens of words per number.
        if groups.len() < 12 {
            groups.push(word);
        }
    }
    for (at, _) in text.match_indices("://") {
        visit(link(&text[at..]));
    }
}

/// Returns the link at the start of `text`, which begins at `://`, without trailing sentence punctuation.
pub(super) fn link(text: &str) -> &str {
    let link = &text[..text.floor_char_boundary(2048)];
    let link = link.split(|mark: char| mark.is_whitespace() || "\"'<>".contains(mark)).next();
    link.unwrap_or_default().trim_end_matches(['.', ',', ';', ')', ']'])
}

fn chunks(text: &str) -> impl Iterator<Item = &str> {
    let is_inside = |mark: char| {
        mark.is_alphanumeric() || ".-_@+".contains(mark) || !mark.is_control() && is_invisible(mark)
    };
    text.split(move |mark| !is_inside(mark)).filter(|chunk| chunk.contains(char::is_alphanumeric))
}

pub(super) fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}
