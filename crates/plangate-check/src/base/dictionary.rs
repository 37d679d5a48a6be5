//! Looks up a word's classes. The table is built at compile time, which saves every command a tenth of a millisecond.

use super::tables::CLASSES;

const LONGEST_WORD: usize = 16;
const SLOTS: usize = 2048;

/// An open-addressing hash table. A slot whose key is 0 is empty.
static DICTIONARY: [(u128, Entry); SLOTS] = build();

/// What the tables say about a word, or about a phrase of two words.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// One bit for each class.
    pub classes: u128,
    pub is_phrase: bool,
    pub starts_phrase: bool,
}

/// Looks up the word `first`, or the phrase that it forms with a non-empty `second`, in any case.
pub(super) fn find(first: &str, second: &str) -> Option<Entry> {
    let (key, entry) = &DICTIONARY[slot(&DICTIONARY, packed(first.as_bytes(), second.as_bytes())?)];
    (*key != 0).then_some(*entry)
}

/// Packs one or two words, lowercased and concatenated, into an integer so that lookups do not allocate.
const fn packed(first: &[u8], second: &[u8]) -> Option<u128> {
    if first.len() + second.len() > LONGEST_WORD {
        return None;
    }
    let mut letters = [0; LONGEST_WORD];
    let (start, rest) = letters.split_at_mut(first.len());
    start.copy_from_slice(first);
    if !second.is_empty() {
        rest.split_at_mut(second.len()).0.copy_from_slice(second);
    }
    let mut at = 0;
    while at < LONGEST_WORD {
        letters[at].make_ascii_lowercase();
        at += 1;
    }
    Some(u128::from_le_bytes(letters))
}

/// Returns the slot that holds `key`, or the empty one where it belongs.
const fn slot(table: &[(u128, Entry); SLOTS], key: u128) -> usize {
    let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut at = (hash >> (u64::BITS - SLOTS.ilog2())) as usize;
    while table[at].0 != key && table[at].0 != 0 {
        at = (at + 1) % SLOTS;
    }
    at
}

const fn build() -> [(u128, Entry); SLOTS] {
    let mut table = [(0, Entry { classes: 0, is_phrase: false, starts_phrase: false }); SLOTS];
    let mut classes = CLASSES;
    while let [(class, text), others @ ..] = classes {
        let mut text = text.as_bytes().trim_ascii();
        while !text.is_empty() {
            let (first, rest) = split_word(text);
            let (second, rest) =
                if let [b'_', phrase @ ..] = rest { split_word(phrase) } else { (&[] as &[u8], rest) };
            let entry = insert(&mut table, first, second);
            entry.classes |= 1 << *class as u32;
            if !second.is_empty() {
                entry.is_phrase = true;
                insert(&mut table, first, &[]).starts_phrase = true;
            }
            text = rest.trim_ascii_start();
        }
        classes = others;
    }
    table
}

const fn insert<'a>(table: &'a mut [(u128, Entry); SLOTS], first: &[u8], second: &[u8]) -> &'a mut Entry {
    assert!(!first.is_empty(), "a phrase has at most two words");
    let key = packed(first, second).expect("an entry has at most 16 letters");
    let (own, entry) = &mut table[slot(table, key)];
    *own = key;
    entry
}

const fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < text.len() && text[end] != b'_' && !text[end].is_ascii_whitespace() {
        end += 1;
    }
    text.split_at(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_and_the_table_has_room() {
        for (class, entries) in CLASSES {
            for text in entries.split_ascii_whitespace() {
                let (first, second) = text.split_once('_').unwrap_or((text, ""));
                assert!(
                    find(&first.to_uppercase(), second).unwrap().classes >> *class as u32 & 1 == 1,
                    "{text}"
                );
            }
        }
        assert!(DICTIONARY.iter().filter(|(key, _)| *key != 0).count() < SLOTS * 2 / 3);
    }
}
