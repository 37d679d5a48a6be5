//! What a session remembers. Its agent pastes values and uses no references, so this memory works by value.

mod lesson;
mod placeholders;
mod target;
mod words;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

pub use lesson::{EarlierCall, Lesson, Reading};
pub use placeholders::Concealer;
pub(crate) use target::{Target, TargetKind};

use self::words::Words;
use super::files::FileMemory;
use super::hasher::Hasher;
use super::labels::Sensitive;
use super::values::{ValueMemory, each_text};
use crate::limits;

/// Labels identify a plan's steps by index, and a session's earlier calls by numbers starting here.
const FIRST_EARLIER: usize = limits::STEPS;

/// What is sensitive or untrusted in one session, and which files hold it.
///
/// It is a fold over [`Lesson`]s. It stores keyed hashes instead of values, and the cost of judging a call does not
/// grow with its size.
#[derive(Default)]
pub struct SessionMemory {
    hasher: Hasher,
    /// The earlier calls that labels refer to.
    earlier: Vec<EarlierCall>,
    pub(super) values: ValueMemory,
    pub(super) files: FileMemory,
    words: Words,
    approved: HashSet<u64>,
    /// For each placeholder's name, the calls that issued it.
    placeholders: HashMap<String, Vec<usize>>,
    first_sensitive: Option<usize>,
    first_untrusted: Option<usize>,
}

impl SessionMemory {
    /// Creates an empty memory. Stored lessons are valid only under the hash `key` that they were made with.
    pub fn new(key: &[u8; 16]) -> Self {
        let hasher = Hasher::new(key);
        Self { hasher, values: ValueMemory::keyed(hasher), ..Self::default() }
    }

    /// Applies one call's lesson.
    pub fn learn(&mut self, lesson: &Lesson) {
        if lesson.is_undone {
            let calls = self.earlier.iter().enumerate().filter(|(_, call)| call.run == lesson.source.run);
            return calls.for_each(|(index, _)| self.files.restore(FIRST_EARLIER + index));
        }
        if lesson.distrusts {
            self.words.trusted.clear();
        }
        let call = FIRST_EARLIER + self.earlier.len();
        if lesson.restricts() || !lesson.replaced.is_empty() {
            self.earlier.push(lesson.source.clone());
        }
        lesson.values.iter().for_each(|value| self.values.add(value, call));
        for name in &lesson.placeholders {
            self.placeholders.entry(name.clone()).or_default().push(call);
        }
        self.first_sensitive = self.first_sensitive.or(lesson.is_sensitive.then_some(call));
        if lesson.is_untrusted {
            self.first_untrusted.get_or_insert(call);
            lesson.words.iter().for_each(|word| _ = self.words.untrusted.entry(*word).or_insert(call));
        } else {
            self.words.trusted.extend(&lesson.words);
        }
        self.words.planted.extend(&lesson.planted);
        self.approved.extend(&lesson.approved);
        self.files.take_in(call, &lesson.replaced, &lesson.written);
    }

    /// Whether any sensitive value is remembered.
    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    /// Returns the remembered sensitive values that appear unencoded in `value`.
    pub fn sensitive_in(&self, value: &serde_json::Value) -> Vec<String> {
        let mut found = Vec::new();
        each_text(value, &mut |text| {
            found.extend(self.values.plainly_in(text).map(|(range, _)| text[range].to_owned()))
        });
        found
    }

    /// Returns the earlier call that labels identify by `number`.
    pub(crate) fn call(&self, number: usize) -> Option<&EarlierCall> {
        self.earlier.get(number.checked_sub(FIRST_EARLIER)?)
    }

    /// Returns the calls that issued the placeholder `name`.
    pub(crate) fn issuers(&self, name: &str) -> &[usize] {
        self.placeholders.get(name).map_or(&[], Vec::as_slice)
    }

    /// Returns the first calls with a sensitive and with an untrusted result, once the session has had both.
    pub(crate) fn exposure(&self) -> Option<(usize, usize)> {
        self.first_sensitive.zip(self.first_untrusted)
    }

    /// Whether a person has approved a call to this target.
    pub(crate) fn has_approved(&self, target: &Target) -> bool {
        self.approved.contains(&self.hasher.hash(target.key()))
    }

    /// Finds the sensitive values in `text`. The range is `None` for an encoded value.
    pub(crate) fn values_in(&self, text: &str) -> impl Iterator<Item = (Option<Range<usize>>, &Sensitive)> {
        let search = (!self.values.is_empty()).then(|| {
            let plain = self.values.plainly_in(text).map(|(range, label)| (Some(range), label));
            let mut found: Vec<_> = plain.collect();
            let encoded = self.values.encoded_in(text);
            // Decoding strips spaces, so it can rediscover a value that was already found unencoded.
            let is_new = |label: &&Sensitive| !found.iter().any(|(_, plain)| std::ptr::eq(*plain, *label));
            found.extend(encoded.filter(is_new).map(|label| (None, label)));
            found
        });
        search.into_iter().flatten()
    }
}
