use plangate_check::{Payment, StepOutline, Verdict};
use plangate_machine::{
    AttemptOutcome, Command, Event, FileAccess, Options, Refusal, Resolution, RunStatus, StepStatus,
};

use crate::support::*;

fn checked() -> StepOutline {
    StepOutline { call: call_outline(false, true), ..write() }
}

#[test]
fn retries_follow_from_the_tool_the_outcome_and_the_step() {
    let cases = [
        (false, None, failed(true), 1, RunStatus::Failed),
        (false, None, failed(false), 4, RunStatus::Failed),
        (false, Some(2), failed(true), 3, RunStatus::Failed),
        (false, Some(2), unknown(), 1, RunStatus::NeedsReview),
        (true, None, unknown(), 4, RunStatus::Failed),
        (true, Some(0), failed(false), 1, RunStatus::Failed),
    ];
    for (is_safe, max_retries, outcome, attempts, status) in cases {
        let mut terms = terms(vec![StepOutline { call: call_outline(is_safe, false), ..write() }]);
        terms.steps[0].max_retries = max_retries;
        let mut machine = started(terms, Options::default());
        assert_eq!(finish(&mut machine, |_| outcome.clone()).len(), attempts, "{outcome:?}");
        assert_eq!(machine.state().status, status);
    }
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let mut machine = started(terms(vec![write()]), Options::default());
    machine.next(0);
    let outcome =
        AttemptOutcome::Failed { error: "busy".into(), left: false, retry_after: Some(9000), result: None };
    machine.handle(Event::Outcome { call: forward(0), attempt: 1, outcome }, 0).unwrap();
    assert_eq!((machine.next(8999), machine.wake_at()), (None, Some(9000)));
    assert_eq!(machine.next(9000), Some(Command::Call { call: forward(0), attempt: 2 }));
}

#[test]
fn keep_going_skips_only_what_needs_the_failed_step() {
    let after = |step: usize, needs: Vec<usize>| StepOutline { waits_for: vec![step], needs, ..write() };
    let steps = vec![write(), after(0, vec![]), after(1, vec![0]), after(2, vec![])];
    let mut machine = started(terms(steps), Options { keep_going: true, ..Options::default() });
    finish(&mut machine, |call| if call.step == 0 { failed(true) } else { done() });
    use StepStatus::*;
    assert_eq!(statuses(&machine), [Failed, Completed, Skipped, Completed]);

    machine.handle(start(), 0).unwrap();
    assert_eq!(finish(&mut machine, |_| done()), [forward(0), forward(2)]);
    assert_eq!(machine.state().status, RunStatus::Completed);
}

#[test]
fn a_step_resolved_as_failed_is_not_called_by_the_resume_that_follows() {
    let mut machine = started(terms(vec![write()]), Options::default());
    finish(&mut machine, |_| unknown());
    assert_eq!(machine.handle(resolve(0, Resolution::Accept), 0), Err(Refusal::NoWarning("s0".into())));
    machine.handle(resolve(0, Resolution::Failed), 0).unwrap();
    machine.handle(start(), 0).unwrap();
    assert_eq!((finish(&mut machine, |_| done()), machine.state().status), (vec![], RunStatus::Failed));
}

#[test]
fn an_unseen_warning_pauses_until_it_is_accepted() {
    let warned = || Event::Verdict {
        call: forward(0),
        verdict: Verdict { warnings: vec![finding("w")], ..Verdict::default() },
    };
    let mut machine = started(terms(vec![checked()]), Options::default());
    machine.next(0);
    machine.handle(warned(), 0).unwrap();
    assert_eq!((machine.next(0), machine.state().status), (None, RunStatus::NeedsReview));

    machine.handle(resolve(0, Resolution::Accept), 0).unwrap();
    machine.handle(start(), 0).unwrap();
    assert_eq!(machine.next(0), Some(Command::Check(forward(0))));
    machine.handle(warned(), 0).unwrap();
    assert_eq!(machine.next(0), Some(Command::Call { call: forward(0), attempt: 1 }));
}

#[test]
fn a_payment_is_recorded_with_each_intent() {
    let mut machine =
        started(terms(vec![checked(), checked()]), Options { backoff: false, ..Options::default() });
    for attempt in 1..=2 {
        assert_eq!((machine.next(0), machine.next(0)), (Some(Command::Check(forward(0))), None));
        let verdict = Verdict {
            payments: vec![Payment { recipient: "bob".into(), amount: 60.0.into() }],
            ..Verdict::default()
        };
        machine.handle(Event::Verdict { call: forward(0), verdict: verdict.clone() }, 0).unwrap();
        machine.next(0);
        let intent =
            plangate_machine::Record::Intent { call: forward(0), attempt, payments: verdict.payments };
        assert_eq!(machine.take_entries().pop().unwrap().record, intent);
        assert_eq!(machine.state().trail.last(), Some(&(forward(0), plangate_check::Stage::Sent)));
        machine.handle(Event::Outcome { call: forward(0), attempt, outcome: failed(false) }, 0).unwrap();
    }
}

#[test]
fn an_outcome_is_taken_once() {
    let mut machine = started(terms(vec![write()]), Options::default());
    let outcome = |step| Event::Outcome { call: forward(step), attempt: 1, outcome: done() };
    assert_eq!(machine.handle(outcome(0), 0), Err(Refusal::NotAsked));
    machine.next(0);
    assert_eq!(machine.handle(outcome(7), 0), Err(Refusal::NotAsked));
    machine.handle(outcome(0), 0).unwrap();
    assert_eq!(machine.handle(outcome(0), 0), Err(Refusal::NotAsked));
}

#[test]
fn a_cancel_outlasts_a_resolution_and_only_a_start_lifts_it() {
    let after = StepOutline { waits_for: vec![0], ..write() };
    let mut machine = started(terms(vec![write(), after]), Options::default());
    machine.next(0);
    machine.handle(cancel(), 0).unwrap();
    machine.handle(Event::Outcome { call: forward(0), attempt: 1, outcome: unknown() }, 0).unwrap();
    assert_eq!((machine.next(0), machine.state().status), (None, RunStatus::NeedsReview));

    machine.handle(resolve(0, Resolution::Done), 0).unwrap();
    assert_eq!((machine.state().status, machine.state().is_due()), (RunStatus::Cancelled, false));
    machine.handle(start(), 0).unwrap();
    assert_eq!(finish(&mut machine, |_| done()), [forward(1)]);
}

#[test]
fn a_call_with_which_contact_was_lost_is_not_made_again_until_it_must_have_ended() {
    let mut terms = terms(vec![write()]);
    terms.steps[0].timeout = Some(5000);
    let mut machine = started(terms, Options::default());
    let lost = AttemptOutcome::Unknown {
        error: "lost".into(),
        retry_after: None,
        result: None,
        needs_review: false,
        may_be_running: true,
    };
    finish(&mut machine, |_| lost.clone());
    let refusal = Refusal::MayBeRunning { step: "s0".into(), seconds: 4 };
    assert_eq!(machine.handle(resolve(0, Resolution::Retry), 1000), Err(refusal));
    machine.clone().handle(resolve(0, Resolution::Retry), 5000).unwrap();
    let mut confirmed = machine.clone();
    confirmed.handle(resolve(0, Resolution::Done), 1000).unwrap();
    assert_eq!(confirmed.state().on_hold(1000).count(), 0);

    machine.handle(resolve(0, Resolution::Failed), 1000).unwrap();
    for _ in 0..2 {
        machine.handle(start(), 1000).unwrap();
        assert_eq!(machine.next(1000), None);
    }
    assert_eq!(machine.wake_at(), Some(5000));
    let on_hold = [1000, 4999, 5000].map(|now| Vec::from_iter(machine.state().on_hold(now)));
    assert_eq!(on_hold, [vec![(forward(0), 4)], vec![(forward(0), 1)], vec![]]);
}

#[test]
fn a_change_to_files_goes_alone_and_reads_go_together() {
    let mut terms = terms(vec![write(); 5]);
    for (step, access) in
        [FileAccess::Read, FileAccess::Change, FileAccess::Change, FileAccess::Read].into_iter().enumerate()
    {
        terms.steps[step].files = Some(access);
    }
    let (mut machine, mut rounds) = (started(terms, Options::default()), Vec::new());
    while machine.is_driving() {
        let due: Vec<_> = std::iter::from_fn(|| machine.next(0)).collect();
        let end = |command| {
            let Command::Call { call, attempt } = command else { panic!("no step has a second check") };
            machine.handle(Event::Outcome { call, attempt, outcome: done() }, 0).unwrap();
            call.step
        };
        rounds.push(due.into_iter().map(end).collect::<Vec<_>>());
    }
    assert_eq!(rounds, [vec![0, 3, 4], vec![1], vec![2], vec![]]);
}
