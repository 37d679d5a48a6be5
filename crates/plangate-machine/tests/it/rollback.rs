use std::sync::Arc;

use plangate_check::{CallId, CallOutline, Effect, EffectKind, StepOutline};
use plangate_machine::RunStatus::{
    Completed, Failed, NeedsReview, PartlyRolledBack, Pending, Rejected, RolledBack,
};
use plangate_machine::{
    AttemptOutcome, Event, Machine, Objection, Options, Refusal, Resolution, RunStatus, Standing, Terms,
};

use crate::support::*;

fn undoable() -> StepOutline {
    StepOutline { undo: Some(call_outline(false, false)), ..write() }
}

fn completed(steps: Vec<StepOutline>) -> Machine {
    let mut machine = started(terms(steps), Options::default());
    finish(&mut machine, |_| done());
    machine
}

/// The steps whose undo was called, the status, and what stands.
fn undo(
    machine: &mut Machine,
    ask: Event,
    outcome: impl FnMut(CallId) -> AttemptOutcome,
) -> (Vec<usize>, RunStatus, Vec<(usize, Standing)>) {
    if machine.handle(ask, 0) != Err(Refusal::NothingToUndo) {
        machine.handle(start(), 0).unwrap();
    }
    let calls = finish(machine, outcome).into_iter().map(|call| call.step).collect();
    (calls, machine.state().status, machine.state().standing().collect())
}

fn reject() -> Event {
    Event::Reject { by: "ada".into(), reason: "no".into() }
}

#[test]
fn a_rollback_keeps_the_step_it_goes_to_and_names_those_without_undo() {
    let mut machine = completed(vec![write(), undoable(), undoable()]);
    assert_eq!(undo(&mut machine, roll_back(Some(1), &[]), |_| done()), (vec![2], RolledBack, vec![]));
    assert!(machine.state().has_loose_ends());
    assert_eq!(
        undo(&mut machine, roll_back(None, &[]), |_| done()),
        (vec![1], PartlyRolledBack, vec![(0, Standing::NoUndo)])
    );
}

#[test]
fn a_run_with_nothing_to_undo_keeps_its_status_and_can_still_be_resumed() {
    let mut machine = started(terms(vec![write(), write()]), Options::default());
    finish(&mut machine, |call| if call.step == 0 { done() } else { failed(true) });
    assert_eq!(
        undo(&mut machine, roll_back(None, &[]), |_| done()),
        (vec![], Failed, vec![(0, Standing::NoUndo)])
    );
    machine.handle(start(), 0).unwrap();
    assert_eq!((finish(&mut machine, |_| done()), machine.state().status), (vec![forward(1)], Completed));
}

#[test]
fn an_undo_that_always_fails_can_be_skipped() {
    let mut machine = completed(vec![undoable(), undoable(), undoable()]);
    let only_the_first = |call: CallId| if call.step == 0 { done() } else { failed(true) };
    use Standing::{NotReached, Skipped, UndoFailed};
    let standing = vec![(0, NotReached), (1, NotReached), (2, UndoFailed)];
    assert_eq!(undo(&mut machine, roll_back(None, &[]), only_the_first), (vec![2], Completed, standing));
    undo(&mut machine, roll_back(None, &[2]), only_the_first);
    let standing = vec![(1, Skipped), (2, Skipped)];
    assert_eq!(
        undo(&mut machine, roll_back(None, &[1]), only_the_first),
        (vec![0], PartlyRolledBack, standing)
    );
    assert_eq!(undo(&mut machine, roll_back(None, &[]), |_| done()), (vec![2, 1], RolledBack, vec![]));
}

#[test]
fn an_undo_that_only_reads_undoes_nothing() {
    let effect = Effect { kind: EffectKind::Read, declared: true, ..Effect::default() };
    let mut machine = completed(vec![StepOutline {
        undo: Some(CallOutline { effect, ..CallOutline::default() }),
        ..write()
    }]);
    assert_eq!(
        undo(&mut machine, roll_back(None, &[]), |_| done()),
        (vec![0], Completed, vec![(0, Standing::NoUndo)])
    );
}

#[test]
fn a_write_in_doubt_is_undone_only_if_its_undo_is_harmless_without_it() {
    let doubtful = |undo_is_safe| {
        let step = StepOutline {
            call: call_outline(true, false),
            undo: Some(call_outline(undo_is_safe, false)),
            ..write()
        };
        let mut machine = started(terms(vec![step]), Options::default());
        finish(&mut machine, |_| unknown());
        machine
    };
    assert_eq!(undo(&mut doubtful(true), roll_back(None, &[]), |_| done()), (vec![0], RolledBack, vec![]));

    let mut machine = doubtful(false);
    assert_eq!(
        undo(&mut machine, roll_back(None, &[]), |_| done()),
        (vec![], Failed, vec![(0, Standing::InDoubt)])
    );
    machine.handle(resolve(0, Resolution::Done), 0).unwrap();
    assert_eq!(undo(&mut machine, roll_back(None, &[]), |_| done()), (vec![0], RolledBack, vec![]));
}

#[test]
fn a_call_in_doubt_outlasts_a_new_policy_and_a_rejection() {
    let mut crashed = started(
        terms(vec![undoable(), write()]),
        Options { jobs: 1.try_into().unwrap(), ..Options::default() },
    );
    crashed.next(0);
    let mut machine = Machine::replay(&crashed.take_entries()).unwrap();
    let tightened = Terms { policy_digest: "new".into(), ..terms(vec![undoable(), write()]) };
    machine
        .handle(Event::Reopen { reason: String::new(), terms: Some(Arc::new(tightened.clone())) }, 0)
        .unwrap();
    machine.handle(reject(), 0).unwrap();
    assert_eq!((machine.state().status, machine.state().in_review(0)), (NeedsReview, Some(forward(0))));
    machine.handle(resolve(0, Resolution::Done), 0).unwrap();
    assert_eq!(machine.state().status, Rejected);
    assert!(matches!(machine.handle(start(), 0), Err(Refusal::WrongStatus { .. })));

    let objection =
        Objection { reason: String::new(), terms: Arc::new(Terms { undoes: Some(vec![0]), ..tightened }) };
    machine
        .handle(
            Event::Rollback {
                force: false,
                by: "ada".into(),
                to: None,
                skip: Vec::new(),
                objection: Some(objection),
            },
            0,
        )
        .unwrap();
    machine.handle(reject(), 0).unwrap();
    machine.handle(roll_back(None, &[]), 0).unwrap();
    assert_eq!((machine.handle(start(), 0), machine.state().status), (Err(Refusal::NotApproved), Pending));
    assert_eq!(undo(&mut machine, approve(person(), 0), |_| done()), (vec![0], RolledBack, vec![]));
}
