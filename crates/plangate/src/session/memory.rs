//! This process's copy of a session's memory, kept in sync with the store.

use std::ops::Range;

use plangate_check::{Checker, Inspection, Known, Lesson, Reading, SessionMemory, is_placeholder_name};
use plangate_machine::{Phase, State};
use serde_json::Value;

use super::{Session, lock};
use crate::digest::random;
use crate::proposal::plan_of;
use crate::secrets::Secrets;
use crate::setup::RecordedCheckers;
use crate::store::{Batch, Note};
use crate::{Gate, Result, Run};

pub(super) struct Recall {
    pub memory: SessionMemory,
    /// The gate's secrets, cached because the matcher for their encoded forms is slow to build.
    pub secrets: Secrets,
    session: String,
    /// A random ID that distinguishes this process's lessons from those of others. It is never 0.
    writer: i64,
    /// The ID of the last lesson read from the store.
    read_to: i64,
    /// Whether the current operation has added a lesson to `memory` that may fail to reach the store.
    has_unstored: bool,
}

/// A `Known` that has secrets but no step results, which is all that learning from a result needs.
pub(crate) struct SecretsOnly<'a>(pub &'a Secrets);

impl Session {
    /// Updates the memory from the store and runs `work` on it. The session's other calls block meanwhile.
    pub(super) fn with_recall<T>(&self, work: impl FnOnce(&mut Recall) -> Result<T>) -> Result<T> {
        self.recalling(true, work)
    }

    /// Runs `work` on the memory. Without `catches_up`, a memory that is already loaded is not updated from the store.
    pub(super) fn recalling<T>(
        &self,
        catches_up: bool,
        work: impl FnOnce(&mut Recall) -> Result<T>,
    ) -> Result<T> {
        let mut slot = lock(&self.0.recall);
        // Take the memory out while it changes. After an error it may be ahead of the store, and is then reloaded.
        let (mut recall, is_new) =
            slot.take().map_or_else(|| self.new_recall().map(|new| (new, true)), |old| Ok((old, false)))?;
        if catches_up || is_new {
            let secrets = self.gate().secrets();
            if !secrets.has_values_of(&recall.secrets) {
                recall.secrets = secrets;
            }
            recall.read_to = self
                .0
                .store
                .lessons(self.name(), recall.read_to, recall.writer, |lesson| recall.memory.learn(&lesson))?;
        }
        if is_new {
            self.relearn(&mut recall)?;
        }
        recall.has_unstored = false;
        let done = work(&mut recall);
        *slot = Some(recall).filter(|recall| done.is_ok() || !recall.has_unstored);
        done
    }

    fn new_recall(&self) -> Result<Recall> {
        self.flush()?;
        Ok(Recall {
            memory: SessionMemory::new(&self.0.store.memory_key(self.name())?),
            secrets: Secrets::default(),
            session: self.name().to_owned(),
            writer: i64::from_le_bytes(random()?) | 1,
            read_to: 0,
            has_unstored: false,
        })
    }

    /// Relearns, under the current policy, the calls that were checked under another. The memory keeps all it had,
    /// except the words that it trusted.
    fn relearn(&self, recall: &mut Recall) -> Result<()> {
        let (gate, store) = (self.gate(), &self.0.store);
        let Some(record) = store.to_relearn(self.name(), gate.policy_name())? else { return Ok(()) };
        let (mut recorded, mut notes) =
            (RecordedCheckers::new(&gate), Vec::from_iter(recall.learn(&Lesson::of_new_policy())));
        for item in store.items(Some(self.name()))?.into_iter().filter(|item| !item.is_refused) {
            let run = Run::load(&gate, item.id)?;
            let checker = recorded.checker_for(run.state())?.ok_or_else(|| store.unopened())?;
            let lessons = learn_recorded(&mut recall.memory, &checker, run.state(), &recall.secrets)?;
            notes.extend(lessons.iter().map(|lesson| Note::lesson(self.name(), recall.writer, lesson)));
        }
        notes.push(Note::Relearnt {
            session: self.name().to_owned(),
            policy: gate.policy_name().to_owned(),
            record,
        });
        store.append(Batch::of_notes(notes))
    }
}

impl Recall {
    /// Adds the lesson to the memory, and returns the note that stores it.
    pub fn learn(&mut self, lesson: &Lesson) -> Option<Note> {
        let note = self.note(lesson)?;
        self.memory.learn(lesson);
        self.has_unstored = true;
        Some(note)
    }

    /// Returns the note without learning the lesson, for a lesson that applies only if its commit succeeds.
    pub fn note(&self, lesson: &Lesson) -> Option<Note> {
        (!lesson.is_empty()).then(|| Note::lesson(&self.session, self.writer, lesson))
    }
}

/// Learns from a recorded call as if `checker` had checked it, and returns the lessons.
pub(crate) fn learn_recorded(
    memory: &mut SessionMemory,
    checker: &std::sync::Arc<Checker>,
    run: &State,
    secrets: &Secrets,
) -> Result<Vec<Lesson>> {
    let (step, id, mut lessons) = (&run.steps[0], &run.submission.run_id, Vec::new());
    if step.call.attempts == 0 {
        return Ok(lessons);
    }
    let call = checker.inspect(plan_of(&run.submission)?, Some(&run.submission.context))?;
    let mut learn = |memory: &mut SessionMemory, lesson: Lesson| {
        memory.learn(&lesson);
        lessons.extend(Some(lesson).filter(|lesson| !lesson.is_empty()));
    };
    learn(memory, call.lesson_of_sending(memory, id, is_approved_by_a_person(run)));
    let output = step.result.as_ref().or(step.call.output.as_ref());
    let value = output.map(|output| secrets.reveal(output).unwrap_or_else(|_| output.value.clone()));
    let value = value.or(step.call.error.clone().map(Value::from)).unwrap_or_default();
    let stands = step.call.phase == Phase::Done && !run.is_undone(0);
    let reading = if stands { Reading::Result(&value) } else { Reading::Failure(&value) };
    let known = SecretsOnly(secrets);
    let (mut lesson, credentials) = call.lesson_of_reading(memory, id, reading, &known);
    let mut concealer = memory.concealer(&lesson, &credentials, &known);
    concealer.value(&mut value.clone());
    concealer.note_in(&mut lesson);
    learn(memory, lesson);
    Ok(lessons)
}

pub(super) fn is_approved_by_a_person(run: &State) -> bool {
    run.approvals.iter().any(|approval| approval.by.is_some())
}

impl Gate {
    /// Returns `secrets` plus the values of the session's placeholders that `call` uses, if they are still stored.
    pub(crate) fn secrets_of_call(
        &self,
        secrets: &Secrets,
        session: &str,
        call: &Inspection,
    ) -> Result<Secrets> {
        let mut values = Vec::new();
        for name in call.secret_names().into_iter().filter(|name| is_placeholder_name(name)) {
            if let Some(stored) = self.store()?.placeholder(session, name)?
                && let Value::String(value) = secrets.reveal(&stored)?
            {
                values.push((name.to_owned(), value));
            }
        }
        Ok(secrets.with(values))
    }
}

impl Known for SecretsOnly<'_> {
    fn result(&self, _: usize) -> Option<&Value> {
        None
    }

    fn secret(&self, name: &str) -> Option<&str> {
        self.0.get(name).ok()
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        self.0.places_in(text)
    }
}
