//! Finishes an allowed call: records its outcome, and updates the session's memory before the agent sees the result.

use std::borrow::Cow;
use std::sync::Arc;

use plangate_check::{EffectKind, Inspection, Reading, numbers};
use plangate_machine::{AttemptOutcome, Output, Phase};
use plangate_tools::{Relay, Relayed};
use serde_json::{Value, json};

use super::memory::{Recall, SecretsOnly};
use super::{Answer, Reply, Session};
use crate::secrets::Secrets;
use crate::store::{Batch, Note};
use crate::{Call, InputError, IntoOutcome, Outcome, Proposal, Result, Run, RunStatus};

/// Permission to execute a call that has been checked, approved and, unless it is a plain read, recorded.
///
/// Dropping the ticket without finishing it has the same effect as a crash.
pub struct Ticket {
    session: Session,
    run: Box<Run>,
    proposal: Arc<Proposal>,
    call: Box<Call>,
    keeping: Keeping,
}

/// How durably a call is recorded before it is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    /// Not recorded until afterwards, because the call only reads and sends no data out.
    Later,
    /// Committed without an `fsync`, so the record survives a crash of this process.
    Unsynced,
    /// Committed with an `fsync`, so the record survives a power failure.
    Synced,
}

/// The output that the agent is about to see.
struct Shown {
    /// The result, or the text of an error.
    value: Value,
    /// The MCP server's raw answer, if a proxy is to relay it.
    relayed: Option<String>,
    has_placeholders: bool,
}

/// What must be stored after the session learns from an output.
#[derive(Default)]
struct Taught {
    notes: Vec<Note>,
    credentials: Vec<String>,
    /// Whether losing the notes could weaken a later check, so they must be stored before the agent sees the output.
    restricts: bool,
}

impl Ticket {
    pub(super) fn new(
        session: &Session,
        run: Run,
        proposal: Arc<Proposal>,
        call: Call,
        keeping: Keeping,
    ) -> Self {
        Self { session: session.clone(), run: Box::new(run), proposal, call: Box::new(call), keeping }
    }

    /// The call, with the real values in place of its placeholders.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Releases the run's lock and returns the run, for a call that a coding agent executes itself.
    pub(super) fn into_run(mut self) -> Run {
        self.run.let_go();
        *self.run
    }

    /// Makes [`Call::perform`] forward what the proxy's client sent with the call, and capture the server's raw answer.
    #[doc(hidden)]
    pub fn relay(&mut self, relay: Arc<Relay>) {
        self.call.relay = Some(relay);
    }

    /// Records the call's outcome, and returns the answer for the agent.
    pub fn finish(self, outcome: impl IntoOutcome) -> Result<Answer> {
        let Self { session, mut run, proposal, call, keeping } = self;
        let outcome = outcome.into_outcome();
        let (was_done, answered) =
            (is_done(&outcome), call.relay.as_ref().and_then(|relay| relay.take_answer()));
        let mut judged = call.judge(outcome);
        // Treat a read with an unknown outcome as failed. It needs no review, since the agent can simply resend it.
        if let AttemptOutcome::Unknown { error, result, .. } = &mut judged
            && proposal.terms.outline.steps[0].call.effect.kind == EffectKind::Read
        {
            judged = AttemptOutcome::Failed {
                error: std::mem::take(error),
                left: true,
                retry_after: None,
                result: result.take(),
            };
        }
        let secrets = proposal.require_secrets()?;
        let (value, is_done) = match &judged {
            AttemptOutcome::Done(output) => (revealed(&secrets, output), true),
            AttemptOutcome::Failed { error, .. } | AttemptOutcome::Unknown { error, .. } => {
                (Cow::Owned(error.as_str().into()), false)
            }
        };
        // Do not relay a successful answer that failed the policy's `expect`, since the call counts as failed.
        let Relayed { json, besides } = answered.filter(|_| was_done == is_done).unwrap_or_default();
        let read =
            if besides.is_null() { Cow::Borrowed(&*value) } else { Cow::Owned(json!([value, besides])) };
        let reading = if is_done { Reading::Result(&read) } else { Reading::Failure(&read) };
        let relayed = Some(json).filter(|json| !json.is_empty());
        let value = if relayed.is_some() { Value::Null } else { Value::clone(&value) };
        let mut shown = Shown { value, relayed, has_placeholders: false };
        let mut is_recorded = false;
        let finished = session.recalling(false, |recall| {
            let taught = session.teach(recall, &proposal.checked, run.id(), reading, &mut shown)?;
            let mut judged = judged.clone();
            if let Some(relayed) =
                shown.relayed.as_ref().filter(|_| keeping == Keeping::Synced && !session.0.observes)
            {
                output_of(&mut judged).relayed = Some(relayed.clone());
            }
            if !taught.credentials.is_empty() {
                output_of(&mut judged).credentials = taught.credentials;
            }
            run.note(taught.notes);
            run.end_call(&call, judged)?;
            if keeping == Keeping::Later && !taught.restricts {
                return Ok(());
            }
            is_recorded = true;
            session.flush()?;
            // No `fsync`: if the power fails before the next one, the call is left in doubt and is not repeated.
            run.commit_call(false)
        });
        if let Err(error) = finished {
            return Err(crate::Error::Unrecorded { run_id: run.id().to_owned(), reason: Box::new(error) });
        }
        let answer = Answer::of(&session, &run, shown.reply(run.status()));
        if !is_recorded {
            session.0.backlog.push(*run);
        }
        Ok(if keeping == Keeping::Later { answer.owed_to_nobody() } else { answer })
    }
}

impl Session {
    /// Learns from an MCP resource or prompt that a proxy relays. Returns its JSON with placeholders for any secrets.
    #[doc(hidden)]
    pub fn read(&self, uri: &str, json: String) -> Result<String> {
        let answer = numbers::parse(&json)?;

        let checker = self.gate().live_checker()?;
        let (inspection, texts) = (checker.inspect_resource(uri)?, texts_in(&answer));
        let mut shown = Shown { value: Value::Null, relayed: Some(json), has_placeholders: false };
        self.with_recall(|recall| {
            let taught = self.teach(recall, &inspection, "", Reading::Resource(&texts), &mut shown)?;
            self.store_notes(taught.notes)
        })?;
        Ok(shown.relayed.unwrap_or_default())
    }

    /// Masks the secrets and known credentials in a message that a server sends unprompted.
    #[doc(hidden)]
    pub fn mask(&self, message: &mut Value) -> Result<()> {
        self.with_recall(|recall| {
            if !self.0.observes {
                recall
                    .memory
                    .concealer(&Default::default(), &[], &SecretsOnly(&recall.secrets))
                    .value(message);
            }
            Ok(())
        })
    }

    /// Rebuilds a finished run's answer from the journal, for an agent that never received it.
    pub(super) fn recorded_answer(
        &self,
        recall: &mut Recall,
        run: &Run,
        call: &Inspection,
    ) -> Result<Answer> {
        let (state, step) = (run.state(), &run.state().steps[0]);
        let is_done = step.call.phase == Phase::Done;
        if !step.call.findings.is_empty()
            || step.call.attempts == 0
            || state.status == RunStatus::Cancelled && !is_done
        {
            return Ok(Answer::of(self, run, Reply::stopped(run)));
        }
        let output = step.result.as_ref().or(step.call.output.as_ref());
        let value = match (&step.result, &step.call.error) {
            (Some(output), _) => {
                let session = state.submission.session.as_ref().map_or(self.name(), |session| &session.name);
                revealed(&self.gate().secrets_of_call(&recall.secrets, session, call)?, output).into_owned()
            }
            (None, _) if is_done => "The call was made, but its result is no longer on record.".into(),
            (None, _) if step.call.was_in_doubt && !step.call.in_doubt => {
                "a person found that the call had no effect".into()
            }
            (None, error) => error.clone().unwrap_or_default().into(),
        };
        // Do not relay an answer with another session's placeholders, since this session cannot resolve them.
        let is_own = state.submission.session.as_ref().is_some_and(|session| session.name == self.name());
        let relayed = output.filter(|_| !step.call.was_in_doubt).and_then(|output| output.relayed.clone());
        let relayed = relayed.filter(|json| is_own || !json.contains("{{secrets."));
        let reading = if is_done { Reading::Result(&value) } else { Reading::Failure(&value) };
        let mut shown = Shown { value: value.clone(), relayed, has_placeholders: false };
        let taught = self.teach(recall, call, run.id(), reading, &mut shown)?;
        self.store_notes(taught.notes)?;
        Ok(Answer::of(self, run, shown.reply(if is_done { RunStatus::Completed } else { RunStatus::Failed })))
    }

    fn store_notes(&self, notes: Vec<Note>) -> Result<()> {
        if notes.is_empty() { Ok(()) } else { self.0.store.append(Batch::of_notes(notes)) }
    }

    fn teach(
        &self,
        recall: &mut Recall,
        call: &Inspection,
        run: &str,
        reading: Reading<'_>,
        shown: &mut Shown,
    ) -> Result<Taught> {
        let known = SecretsOnly(&recall.secrets);
        let (mut lesson, mut credentials) = call.lesson_of_reading(&recall.memory, run, reading, &known);
        let mut notes = Vec::new();
        let may_hold_one =
            !credentials.is_empty() || !recall.secrets.is_empty() || recall.memory.has_values();
        if may_hold_one && !self.0.observes {
            let mut concealer = recall.memory.concealer(&lesson, &credentials, &known);
            shown.has_placeholders = concealer.value(&mut shown.value);
            if let Some(json) = &mut shown.relayed {
                let mut answer = numbers::parse(json)
                    .or_else(|_| serde_json::from_str(json))
                    .map_err(|error| InputError::new(error.to_string()))?;
                if concealer.value(&mut answer) {
                    *json = numbers::to_json(&answer);
                }
            }
            concealer.note_in(&mut lesson);
            let given = concealer.given;
            credentials.extend(given.values().cloned());
            for (name, value) in given {
                notes.push(self.0.store.placeholder_note(
                    self.name(),
                    &name,
                    &recall.secrets.conceal(value.into()),
                )?);
            }
        }
        // Leave out the operator's secrets, which are never stored, even encrypted.
        credentials.retain(|value| recall.secrets.places_in(value).is_empty());
        credentials.sort_unstable();
        credentials.dedup();
        let restricts = lesson.restricts() || !notes.is_empty();
        notes.extend(recall.learn(&lesson));
        Ok(Taught { notes, credentials, restricts })
    }
}

impl Shown {
    fn reply(self, status: RunStatus) -> Reply {
        let Self { value, relayed, has_placeholders } = self;
        match (relayed, status) {
            (Some(json), _) => Reply::Relayed(json),
            (None, RunStatus::Completed) => Reply::Result { value, has_placeholders },
            (None, _) => Reply::Failure {
                error: value.as_str().unwrap_or_default().to_owned(),
                is_in_doubt: status == RunStatus::NeedsReview,
            },
        }
    }
}

fn is_done(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Lossy { outcome, .. } => is_done(outcome),
        other => matches!(other, Outcome::Done(_)),
    }
}

/// Returns the result with its secrets filled back in. If one has changed since, the placeholders stay.
fn revealed<'a>(secrets: &Secrets, output: &'a Output) -> Cow<'a, Value> {
    let revealed = Some(output)
        .filter(|output| !output.hidden.is_empty())
        .and_then(|output| secrets.reveal(output).ok());
    revealed.map_or(Cow::Borrowed(&output.value), Cow::Owned)
}

fn output_of(outcome: &mut AttemptOutcome) -> &mut Output {
    match outcome {
        AttemptOutcome::Done(output) => output,
        AttemptOutcome::Failed { result, .. } | AttemptOutcome::Unknown { result, .. } => {
            result.get_or_insert_default()
        }
    }
}

/// Collects the `text` fields of a resource's contents or a prompt's messages, parsing those that hold JSON.
fn texts_in(value: &Value) -> Value {
    fn collect(value: &Value, found: &mut Vec<Value>) {
        match (value, value["text"].as_str()) {
            (_, Some(text)) => found.push(numbers::parse(text).unwrap_or_else(|_| text.into())),
            (Value::Array(items), _) => items.iter().for_each(|item| collect(item, found)),
            (Value::Object(entries), _) => entries.values().for_each(|item| collect(item, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(value, &mut found);
    found.into()
}
