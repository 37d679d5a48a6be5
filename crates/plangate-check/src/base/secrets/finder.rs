//! Searches a text for known secrets in all their spellings (escapings and encodings).

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::dump::{Columns, offset_length};
use super::spellings::Spelling;

/// The most pattern bytes to use a DFA for. A larger one would take longer to build than it saves.
const MOST_FOR_TABLE: usize = 2048;

/// Finds spellings of secrets.
#[derive(Debug)]
pub struct Finder {
    spellings: Vec<Spelling>,
    exact: Patterns,
    wrapped: Patterns,
}

/// A match of a spelling, or one piece of a match that spans whitespace or lines.
pub struct Found<'a> {
    /// Where it is in the text.
    pub range: Range<usize>,
    /// The spelling that matched.
    pub spelling: &'a Spelling,
    /// The offset of this piece within the spelling's text.
    pub offset: usize,
}

#[derive(Debug)]
struct Patterns {
    automaton: Option<AhoCorasick>,
    /// The index of each pattern's spelling.
    spellings: Vec<usize>,
}

impl Finder {
    /// Builds a finder. If several spellings have the same text, matches report the first.
    pub fn new(spellings: Vec<Spelling>) -> Self {
        Self { exact: Patterns::of(&spellings, false), wrapped: Patterns::of(&spellings, true), spellings }
    }

    /// The spellings that it was given.
    pub fn spellings(&self) -> &[Spelling] {
        &self.spellings
    }

    /// Returns all matches in `text`, in order and without overlaps.
    pub fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut found: Vec<_> = self.matches(&self.exact, text).collect();
        if self.wrapped.automaton.as_ref().is_none_or(|automaton| text.len() < automaton.min_pattern_len()) {
            return found;
        }
        let exact = found.len();
        self.find_across(&self.wrapped, &squeezed(text), runs(text), &mut found);
        let columns = Columns::of(text);
        for (patterns, parts) in [(&self.wrapped, &columns.hex), (&self.exact, &columns.text)] {
            let joined: String = parts.iter().map(|part| &text[part.clone()]).collect();
            self.find_across(patterns, &joined, parts.iter().cloned(), &mut found);
        }
        if found.len() > exact {
            drop_overlaps(&mut found);
        }
        found
    }

    /// Searches `joined`, the concatenation of `parts` of a text, and records one `Found` per part of each match.
    fn find_across<'a>(
        &'a self,
        patterns: &'a Patterns,
        joined: &str,
        mut parts: impl Iterator<Item = Range<usize>>,
        found: &mut Vec<Found<'a>>,
    ) {
        // Both lists are in order, so the parts are walked once, and only as far as there are matches.
        let (mut part, mut passed) = (0..0, 0);
        for Found { range: wanted, spelling, .. } in self.matches(patterns, joined) {
            let mut at = wanted.start;
            while at < wanted.end {
                while passed + part.len() <= at {
                    passed += part.len();
                    part = parts.next().expect("the joined text is made of these parts");
                }
                let (start, length) = (part.start + at - passed, wanted.end.min(passed + part.len()) - at);
                found.push(Found { range: start..start + length, spelling, offset: at - wanted.start });
                at += length;
            }
        }
    }

    fn matches<'a>(&'a self, patterns: &'a Patterns, text: &str) -> impl Iterator<Item = Found<'a>> {
        patterns.automaton.iter().flat_map(move |automaton| automaton.find_iter(text)).map(|found| Found {
            range: found.range(),
            spelling: &self.spellings[patterns.spellings[found.pattern().as_usize()]],
            offset: 0,
        })
    }
}

impl Patterns {
    fn of(all: &[Spelling], are_wrapped: bool) -> Self {
        let mut seen = HashSet::from([""]);
        let is_new =
            |index: &usize| all[*index].may_be_wrapped == are_wrapped && seen.insert(&all[*index].text);
        let spellings: Vec<_> = (0..all.len()).filter(is_new).collect();
        let texts = spellings.iter().map(|index| &all[*index].text);
        let is_small = texts.clone().map(String::len).sum::<usize>() <= MOST_FOR_TABLE;
        let build = || {
            AhoCorasick::builder()
                .kind(Some(if is_small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA }))
                .match_kind(MatchKind::LeftmostLongest)
                .build(texts)
                .expect("secrets are far below the automaton's limits")
        };
        Self { automaton: (!spellings.is_empty()).then(build), spellings }
    }
}

/// Removes the whitespace, colons and dump offsets that encoders insert into their output.
pub(super) fn squeezed(text: &str) -> String {
    runs(text).fold(String::with_capacity(text.len()), |squeezed, run| squeezed + &text[run])
}

/// The parts of `text` between spaces, colons, line breaks (escaped ones too) and the offsets of a hex dump.
fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let gap = move |at: usize| match bytes[at..] {
        [b'\n', ..] => 1 + offset_length(&bytes[at + 1..]),
        [b'\\', b'n', ..] => 2 + offset_length(&bytes[at + 2..]),
        [b'\\', b'r' | b'x', ..] => 2,
        [b' ' | b'\t' | b'\r' | b':', ..] => 1,
        _ => 0,
    };
    std::iter::from_fn(move || {
        while let length @ 1.. = gap(at) {
            at += length;
        }
        let start = at;
        at = (start..bytes.len()).find(|at| gap(*at) > 0).unwrap_or(bytes.len());
        (at > start).then_some(start..at)
    })
}

fn drop_overlaps(found: &mut Vec<Found<'_>>) {
    found.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
    let mut end = 0;
    found.retain_mut(|found| {
        let overlap = end.clamp(found.range.start, found.range.end) - found.range.start;
        (found.range.start, found.offset) = (found.range.start + overlap, found.offset + overlap);
        end = end.max(found.range.end);
        !found.range.is_empty()
    });
}
