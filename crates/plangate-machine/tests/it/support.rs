use std::sync::Arc;

use plangate_check::{CallId, CallOutline, Effect, EffectKind, Finding, Outline, StepOutline};
use plangate_machine::{
    AttemptOutcome, Command, Decider, Event, Machine, Options, Output, Resolution, Signature, StepStatus,
    StepTerms, Submission, Terms, Undo,
};
use serde_json::json;

pub const DIGEST: &str = "digest";
pub const EXPIRES: u64 = 1000;

/// Terms for steps with these outlines.
pub fn terms(steps: Vec<StepOutline>) -> Terms {
    let report = json!({"version": 1, "valid": true, "risk_score": 0.0, "violations": [], "warnings": []});
    let step_terms = |(index, step): (usize, &StepOutline)| StepTerms {
        id: format!("s{index}"),
        undo: step.undo.as_ref().map(|_| Undo::Call),
        ..StepTerms::default()
    };
    Terms {
        digest: DIGEST.into(),
        policy_digest: String::new(),
        policy_paths: Vec::new(),
        cwd: "/".into(),
        report: serde_json::from_value(report).unwrap(),
        steps: steps.iter().enumerate().map(step_terms).collect(),
        outline: Outline { steps },
        previews: Vec::new(),
        signers: None,
        quorum: 1,
        expires: EXPIRES,
        auto: false,
        undoes: None,
        mcp_tools: Default::default(),
        workspace: None,
        foresight: None,
    }
}

pub fn call_outline(safe_to_repeat: bool, second_check: bool) -> CallOutline {
    CallOutline {
        effect: Effect { kind: EffectKind::Write, safe_to_repeat, ..Effect::default() },
        second_check,
        ..CallOutline::default()
    }
}

/// A step that waits for nothing and is not safe to repeat.
pub fn write() -> StepOutline {
    StepOutline::default()
}

pub fn submit(terms: Terms, options: Options) -> Machine {
    let submission = Submission {
        has_expressions: true,
        traceparent: None,
        run_id: "0123456789abcdef".into(),
        plan: Arc::default(),
        context: Default::default(),
        submitter: Some("agent".into()),
        options,
        again: false,
        session: None,
    };
    Machine::submit(submission, Arc::new(terms), 0).unwrap()
}

pub fn started(terms: Terms, options: Options) -> Machine {
    let mut machine = submit(terms, options);
    machine.handle(approve(person(), 0), 0).unwrap();
    machine.handle(start(), 0).unwrap();
    machine
}

pub fn person() -> Decider {
    Decider { name: "ada".into(), signature: None }
}

pub fn signer(key: &str) -> Decider {
    Decider { name: key.into(), signature: Some(Signature { key: key.into(), armored: String::new() }) }
}

pub fn approve(by: Decider, given_at: u64) -> Event {
    Event::Approve { by, digest: DIGEST.into(), given_at }
}

pub fn start() -> Event {
    Event::Start { driver: None, options: None, by: None }
}

pub fn cancel() -> Event {
    Event::Cancel { by: "ada".into() }
}

pub fn resolve(step: usize, resolution: Resolution) -> Event {
    Event::Resolve { step, resolution, result: None, by: person() }
}

pub fn roll_back(to: Option<usize>, skip: &[usize]) -> Event {
    Event::Rollback { force: false, by: "ada".into(), to, skip: skip.to_vec(), objection: None }
}

pub fn statuses(machine: &Machine) -> Vec<StepStatus> {
    (0..machine.state().steps.len()).map(|step| machine.state().step_status(step)).collect()
}

pub fn forward(step: usize) -> CallId {
    CallId { step, undo: false }
}

pub fn done() -> AttemptOutcome {
    AttemptOutcome::Done(Output::default())
}

pub fn failed(left: bool) -> AttemptOutcome {
    AttemptOutcome::Failed { error: "no".into(), left, retry_after: None, result: None }
}

pub fn unknown() -> AttemptOutcome {
    AttemptOutcome::unknown("timed out")
}

pub fn finding(rule: &str) -> Finding {
    Finding { rule: rule.into(), ..Finding::default() }
}

/// Drives the run to its stop, one call at a time, and gives the calls that were made.
pub fn finish(machine: &mut Machine, mut outcome: impl FnMut(CallId) -> AttemptOutcome) -> Vec<CallId> {
    let (mut calls, mut now) = (Vec::new(), 0);
    while machine.is_driving() {
        match machine.next(now) {
            Some(Command::Call { call, attempt }) => {
                calls.push(call);
                machine.handle(Event::Outcome { call, attempt, outcome: outcome(call) }, now).unwrap();
            }
            Some(Command::Check(call)) => {
                machine.handle(Event::Verdict { call, verdict: Default::default() }, now).unwrap()
            }
            None => now = machine.wake_at().unwrap_or(now),
        }
    }
    calls
}
