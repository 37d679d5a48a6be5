//! What one call adds to a session's memory.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{SessionMemory, words};
use crate::Known;
use crate::base::key::Sensitivity;
use crate::memory::files::Written;
use crate::memory::values::{Fingerprint, holds_secret};
use crate::memory::{TracedCall, harvest};

/// What one call adds to a session's memory. It contains paths and keyed hashes, never the values themselves.
///
/// Stores keep it as JSON, so a field is never renamed, and a new one is optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    /// The call.
    pub source: EarlierCall,
    /// The names of the placeholders that this call's source issued for the first time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) placeholders: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) values: Vec<Fingerprint>,
    #[serde(skip_serializing_if = "is_false")]
    pub(super) is_sensitive: bool,
    /// Whether the result is untrusted, and therefore `words` too.
    #[serde(skip_serializing_if = "is_false")]
    pub(super) is_untrusted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) words: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) planted: Vec<u64>,
    /// The payees and destinations of a call that a person approved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) approved: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) replaced: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) written: Vec<Written>,
    /// Whether the call is being undone, which brings back the files that it replaced.
    #[serde(skip_serializing_if = "is_false")]
    pub(super) is_undone: bool,
    /// Whether to forget all trusted words, because the policy that trusted them has changed.
    #[serde(skip_serializing_if = "is_false")]
    pub(super) distrusts: bool,
}

/// An earlier call of a session, as findings name it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EarlierCall {
    /// The call's run. Empty for a resource or a prompt, which has no run.
    pub run: String,
    /// Its tool, or the resource's URI.
    pub tool: String,
    /// The server that answered it.
    pub server: String,
    /// The file that the call read, if it did nothing but read that one file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// An answer that the agent is about to read.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    /// The result of a successful call.
    Result(&'a Value),
    /// The output of a failed call. It never makes a word trusted.
    Failure(&'a Value),
    /// A resource or a prompt. It is untrusted unless it is a file or the policy says otherwise.
    Resource(&'a Value),
}

impl Lesson {
    /// Returns the lesson recording that the session's `run` is being undone.
    pub fn of_undo(run: &str) -> Self {
        Self {
            source: EarlierCall { run: run.to_owned(), ..EarlierCall::default() },
            is_undone: true,
            ..Self::default()
        }
    }

    /// Returns the lesson that resets trust before a session's calls are relearnt under a new policy.
    pub fn of_new_policy() -> Self {
        Self { distrusts: true, ..Self::default() }
    }

    /// Whether the lesson makes later verdicts stricter, so that losing it could let a call through. Losing any other
    /// lesson can only cause a call to be held.
    pub fn restricts(&self) -> bool {
        self.is_sensitive
            || self.is_untrusted
            || self.is_undone
            || self.distrusts
            || !(self.values.is_empty() && self.placeholders.is_empty())
            || !(self.planted.is_empty() && self.written.is_empty())
    }

    /// Whether it adds nothing.
    pub fn is_empty(&self) -> bool {
        !self.restricts() && self.words.is_empty() && self.approved.is_empty() && self.replaced.is_empty()
    }
}

impl SessionMemory {
    /// Returns the lesson from sending the call, regardless of its outcome.
    pub(crate) fn lesson_of_sending(
        &self,
        call: &TracedCall<'_>,
        source: EarlierCall,
        is_approved: bool,
    ) -> Lesson {
        let mut lesson = Lesson { source, written: call.written(), ..Lesson::default() };
        if !call.is_read() && !self.words.untrusted.is_empty() {
            let given = words::hashes(self.hasher, call.parameters).into_iter();
            let is_new =
                |word: &u64| self.words.outsider(*word).is_some() && !self.words.planted.contains(word);
            lesson.planted = given.filter(is_new).collect();
        }
        if is_approved {
            let hashes = call.targets().into_iter().map(|target| self.hasher.hash(target.key()));
            lesson.approved = hashes.filter(|hash| !self.approved.contains(hash)).collect();
        }
        lesson
    }

    /// Returns the lesson from the agent reading an answer, and the credentials found in that answer.
    pub(crate) fn lesson_of_reading(
        &self,
        call: &TracedCall<'_>,
        source: EarlierCall,
        reading: Reading<'_>,
        known: &dyn Known,
    ) -> (Lesson, Vec<String>) {
        let (Reading::Result(value) | Reading::Failure(value) | Reading::Resource(value)) = reading;
        let (mut flow, is_done) = (call.flow(), !matches!(reading, Reading::Failure(_)));
        if !is_done {
            flow.clear_tool_sensitivity();
        }
        let found = harvest::of_call(value, &flow);
        let is_foreign =
            || call.tool.setting(|policy| policy.returns_untrusted).unwrap_or(call.paths.is_empty());
        let is_untrusted = flow.is_untrusted() || matches!(reading, Reading::Resource(_)) && is_foreign();
        let is_sensitive = found.iter().any(|(text, _)| !harvest::is_stock(text))
            || flow.is_sensitive()
            || holds_secret(value, known);
        let mut lesson = Lesson {
            source: EarlierCall { file: call.only_file_read(), ..source },
            values: found
                .iter()
                .filter_map(|(text, kind)| self.values.fingerprint(text, *kind, !harvest::is_stock(text)))
                .collect(),
            is_sensitive: is_sensitive && self.first_sensitive.is_none(),
            ..Lesson::default()
        };
        let mut read = words::hashes(self.hasher, value);
        if is_untrusted {
            read.retain(|word| !self.words.untrusted.contains_key(word));
            lesson.is_untrusted = self.first_untrusted.is_none() || !read.is_empty();
        } else {
            read.retain(|word| {
                is_done && !self.words.trusted.contains(word) && !self.words.planted.contains(word)
            });
        }
        if !read.is_empty() && !is_untrusted {
            // Words that a tool echoes from its parameters, as in "no vendor has the account X", gain no trust.
            words::hashes(self.hasher, call.parameters).iter().for_each(|word| _ = read.remove(word));
        }
        lesson.words = read.into_iter().collect();
        if is_done && value.get("exit_code").is_none_or(|code| code == 0) {
            lesson.replaced = call.replaced();
            lesson.written = if lesson.replaced.is_empty() { Vec::new() } else { call.written() };
        }
        if let Some(file) = &lesson.source.file {
            let kind = found.iter().map(|(_, kind)| *kind).min();
            let kind = kind.or(holds_secret(value, known).then_some(Sensitivity::Credential));
            lesson.written.extend(kind.and_then(|kind| self.files.new_label_for(file, kind)));
        }
        let credentials = found.into_iter().filter(|(_, kind)| *kind == Sensitivity::Credential);
        (lesson, credentials.map(|(text, _)| text).collect())
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
