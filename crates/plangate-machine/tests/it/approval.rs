use std::sync::Arc;

use plangate_machine::{Decider, Event, Machine, Options, Record, Refusal, Resolution, RunStatus, Terms};

use crate::support::*;

fn pending() -> Machine {
    submit(terms(vec![write()]), Options::default())
}

fn needing_two_keys() -> Machine {
    submit(Terms { signers: Some("signers".into()), quorum: 2, ..terms(vec![write()]) }, Options::default())
}

#[test]
fn nothing_starts_without_approval() {
    let mut machine = pending();
    assert_eq!(machine.handle(start(), 0), Err(Refusal::NotApproved));
    assert_eq!(machine.next(0), None);
}

#[test]
fn an_approval_is_for_one_digest_and_not_from_the_submitter() {
    let mut machine = pending();
    let other = Event::Approve { by: person(), digest: "other".into(), given_at: 0 };
    assert_eq!(machine.handle(other, 0), Err(Refusal::OtherDigest));
    assert_eq!(
        machine.handle(approve(Decider { name: "agent".into(), ..person() }, 0), 0),
        Err(Refusal::OwnPlan)
    );
    assert_eq!(machine.state().status, RunStatus::Pending);
}

#[test]
fn an_approval_expires_unless_the_run_has_started() {
    let mut late = pending();
    late.handle(approve(person(), 0), 0).unwrap();
    let mut early = late.clone();
    assert_eq!(late.handle(start(), EXPIRES), Err(Refusal::NotApproved));
    assert_eq!(late.state().status, RunStatus::Pending);
    assert_eq!(late.handle(approve(person(), 0), EXPIRES), Err(Refusal::Expired));

    early.handle(start(), EXPIRES - 1).unwrap();
    let mut resumed = Machine::replay(&early.take_entries()).unwrap();
    resumed.handle(start(), EXPIRES * 9).unwrap();
}

#[test]
fn a_quorum_takes_different_keys() {
    let mut machine = needing_two_keys();
    assert_eq!(machine.handle(approve(person(), 0), 0), Err(Refusal::SignatureNeeded));
    for _ in 0..2 {
        machine.handle(approve(signer("one"), 0), 0).unwrap();
    }
    assert_eq!(machine.handle(start(), 0), Err(Refusal::NotApproved));
    machine.handle(approve(signer("two"), 0), 0).unwrap();
    machine.handle(start(), 0).unwrap();
}

#[test]
fn a_quorum_counts_principals_and_not_their_keys() {
    for (first, second) in
        [("ops", "ops"), ("ops,oncall", "oncall"), ("*@shop", "ops@shop"), ("*@shop", "*@shop")]
    {
        let mut machine = needing_two_keys();
        for (name, key) in [(first, "one"), (second, "two")] {
            machine.handle(approve(Decider { name: name.into(), ..signer(key) }, 0), 0).unwrap();
        }
        assert_eq!(machine.state().status, RunStatus::Pending, "{first} and {second}");
    }
}

#[test]
fn a_quorum_must_agree_on_a_resolution() {
    let mut machine = needing_two_keys();
    for event in [approve(signer("one"), 0), approve(signer("two"), 0), start()] {
        machine.handle(event, 0).unwrap();
    }
    finish(&mut machine, |_| unknown());
    let mut vote = |key, resolution| {
        machine.handle(Event::Resolve { step: 0, resolution, result: None, by: signer(key) }, 0).unwrap();
        machine.state().status
    };
    assert_eq!(vote("one", Resolution::Retry), RunStatus::NeedsReview);
    assert_eq!(vote("one", Resolution::Retry), RunStatus::NeedsReview);
    assert_eq!(vote("two", Resolution::Done), RunStatus::NeedsReview);
    assert_eq!(vote("one", Resolution::Done), RunStatus::Approved);
}

#[test]
fn new_terms_void_the_approval_of_a_started_run() {
    let mut machine = started(terms(vec![write()]), Options::default());
    finish(&mut machine, |_| failed(true));
    let changed = Arc::new(Terms { digest: "new".into(), ..terms(vec![write()]) });
    machine.handle(Event::Reopen { reason: String::new(), terms: Some(changed) }, 0).unwrap();
    assert_eq!(machine.handle(start(), 0), Err(Refusal::NotApproved));
    assert_eq!(machine.handle(approve(person(), 0), 0), Err(Refusal::OtherDigest));
}

#[test]
fn a_rejection_is_final() {
    let mut machine = pending();
    machine.handle(Event::Reject { by: "ada".into(), reason: "no".into() }, 0).unwrap();
    for event in [approve(person(), 0), start(), Event::Reopen { reason: String::new(), terms: None }] {
        assert!(matches!(machine.handle(event, 0), Err(Refusal::WrongStatus { .. })));
    }
}

#[test]
fn a_journal_that_starts_without_approval_is_refused() {
    let mut entries = started(terms(vec![write()]), Options::default()).take_entries();
    entries.retain(|entry| !matches!(entry.record, Record::Approved(_)));
    entries[1].seq = 2;
    assert_eq!(Machine::replay(&entries).unwrap_err(), Refusal::Mismatch(2));
}
