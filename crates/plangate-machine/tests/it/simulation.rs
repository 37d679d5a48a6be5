//! Random graphs, failures, timeouts and cancels. Each journal is cut after every record, and resumed.
//!
//! The promises are checked by a witness that reads only the records, and shares no code with the machine.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use plangate_check::{CallId, StepOutline, Verdict};
use plangate_machine::{
    Command, Entry, Event, Machine, Options, Record, Resolution, Ruling, RunStatus, Terms, Then, Time,
};

use crate::support::*;

const SEEDS: u64 = 400;

#[test]
fn every_cut_of_every_journal_keeps_the_promises() {
    let (mut endings, mut doubts) = (BTreeSet::new(), 0);
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let terms = random_terms(&mut rng);
        let journal =
            Driver::new(submit(terms.clone(), random_options(&mut rng)), Vec::new(), rng.fork()).play();
        for cut in 1..=journal.len() {
            let kept = journal[..cut].to_vec();
            let resumed = Driver::new(Machine::replay(&kept).unwrap(), kept, rng.fork()).play();
            let mut witness = Witness::new(&terms);
            for entry in &resumed {
                witness.see(entry).unwrap_or_else(|broken| {
                    panic!("seed {seed}, cut {cut}, record {}: {broken}", entry.seq)
                });
            }
            endings.extend(witness.endings);
            doubts += witness.doubts;
        }
    }
    assert_eq!(endings, ["cancelled", "completed", "failed", "needs_review", "rolled_back"].into());
    assert!(doubts > SEEDS);
}

#[test]
fn the_same_events_give_the_same_journal_and_it_survives_json() {
    for seed in 0..SEEDS / 4 {
        let play = || {
            let mut rng = Rng::with_seed(seed);
            Driver::new(submit(random_terms(&mut rng), random_options(&mut rng)), Vec::new(), rng).play()
        };
        let stored: Vec<Entry> = serde_json::from_str(&serde_json::to_string(&play()).unwrap()).unwrap();
        assert_eq!(stored, play());
        let machine = Machine::replay(&stored).unwrap();
        let copy: Machine = serde_json::from_str(&serde_json::to_string(&machine).unwrap()).unwrap();
        assert_eq!(copy.state(), machine.state());
    }
}

fn random_terms(rng: &mut Rng) -> Terms {
    let count = rng.usize(0..8);
    // A step may wait for one that is listed after it.
    let mut order: Vec<usize> = (0..count).collect();
    rng.shuffle(&mut order);
    let mut steps = vec![StepOutline::default(); count];
    for (place, &step) in order.iter().enumerate() {
        let waits_for: Vec<_> = order[..place].iter().copied().filter(|_| rng.u8(..3) == 0).collect();
        let inherited = waits_for.iter().flat_map(|&other| steps[other].waits_for.clone());
        let needs = waits_for.iter().copied().chain(inherited).filter(|_| rng.bool()).collect();
        let undo = (rng.u8(..5) > 0).then(|| call_outline(rng.bool(), rng.bool()));
        steps[step] = StepOutline { waits_for, needs, call: call_outline(rng.bool(), rng.bool()), undo };
    }
    let mut terms = terms(steps);
    for step in &mut terms.steps {
        (step.max_retries, step.continues) = (rng.bool().then(|| rng.u32(..3)), rng.u8(..4) == 0);
    }
    Terms { expires: u64::MAX, ..terms }
}

fn random_options(rng: &mut Rng) -> Options {
    let jobs = rng.usize(1..4).try_into().unwrap();
    Options { jobs, keep_going: rng.u8(..4) == 0, rollback_on_error: rng.u8(..4) == 0, ..Options::default() }
}

/// Plays the tools, the checker and the people.
struct Driver {
    machine: Machine,
    journal: Vec<Entry>,
    rng: Rng,
    now: Time,
}

impl Driver {
    fn new(machine: Machine, journal: Vec<Entry>, rng: Rng) -> Self {
        Self { now: machine.state().updated_at, machine, journal, rng }
    }

    fn play(mut self) -> Vec<Entry> {
        for _ in 0..4 {
            self.decide();
            self.offer(start());
            self.drive();
        }
        self.journal.extend(self.machine.take_entries());
        assert_eq!(Machine::replay(&self.journal).unwrap().state(), self.machine.state());
        self.journal
    }

    /// People also ask for what they may not have.
    fn decide(&mut self) {
        if self.rng.u8(..8) > 0 {
            self.offer(approve(person(), self.now));
        }
        for step in 0..self.machine.state().steps.len() {
            let choices = [Resolution::Done, Resolution::Retry, Resolution::Failed, Resolution::Accept];
            let resolution = choices[self.rng.usize(..4)];
            if self.rng.bool() {
                self.offer(Event::Resolve { step, resolution, result: None, by: person() });
            }
        }
        let to = self.rng.bool().then(|| self.rng.usize(..8));
        match self.rng.u8(..12) {
            0..3 => self.offer(Event::Rollback { by: "ada".into(), to }),
            3 => self.offer(Event::Cancel { by: "ada".into() }),
            4 => self.offer(Event::Reopen { reason: String::new(), terms: None }),
            _ => {}
        }
    }

    fn drive(&mut self) {
        let mut under_way = Vec::new();
        while self.machine.is_driving() {
            if self.rng.u8(..60) == 0 {
                self.tell(Event::Cancel { by: "ada".into() });
            }
            match self.machine.next(self.now) {
                Some(Command::Check(call)) => {
                    let verdict = self.verdict();
                    self.tell(Event::Verdict { call, verdict });
                }
                Some(Command::Call { call, attempt }) => {
                    self.journal.extend(self.machine.take_entries());
                    let is_intent = |entry: &Entry| {
                        entry.record == Record::Intent { call, attempt, payments: Vec::new() }
                    };
                    assert!(self.journal.iter().any(is_intent), "a call came before its intent");
                    under_way.push((call, attempt));
                    assert!(under_way.len() <= self.machine.state().options.jobs.get());
                }
                None if !under_way.is_empty() => {
                    let (call, attempt) = under_way.swap_remove(self.rng.usize(..under_way.len()));
                    let outcome = [failed(true), failed(false), unknown()].get(self.rng.usize(..12)).cloned();
                    self.now += self.rng.u64(..400);
                    self.tell(Event::Outcome { call, attempt, outcome: outcome.unwrap_or_else(done) });
                }
                None if self.machine.is_driving() => {
                    self.now = self.machine.wake_at().expect("the run hangs")
                }
                None => {}
            }
        }
        assert!(under_way.is_empty());
    }

    fn verdict(&mut self) -> Verdict {
        match self.rng.u8(..16) {
            0 => Verdict { violations: vec![finding("v")], ..Verdict::default() },
            1 => Verdict { warnings: vec![finding(&self.rng.u8(..3).to_string())], ..Verdict::default() },
            _ => Verdict::default(),
        }
    }

    fn tell(&mut self, event: Event) {
        self.machine.handle(event, self.now).unwrap();
    }

    fn offer(&mut self, event: Event) {
        let _ = self.machine.handle(event, self.now);
    }
}

/// What is known of a call from the records so far.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Known {
    MayHaveHappened,
    Happened,
    Failed,
    NotYet,
}

struct Witness<'a> {
    terms: &'a Terms,
    calls: BTreeMap<CallId, Known>,
    /// The steps that completed, in order.
    completed: Vec<usize>,
    passed: Option<CallId>,
    is_approved: bool,
    is_cancelled: bool,
    is_backward: bool,
    endings: BTreeSet<&'static str>,
    doubts: u64,
}

impl<'a> Witness<'a> {
    fn new(terms: &'a Terms) -> Self {
        let (calls, completed, endings) = Default::default();
        let (is_approved, is_cancelled, is_backward) = (false, false, false);
        Self {
            terms,
            calls,
            completed,
            passed: None,
            is_approved,
            is_cancelled,
            is_backward,
            endings,
            doubts: 0,
        }
    }

    fn see(&mut self, entry: &Entry) -> Result<(), &'static str> {
        let passed = self.passed.take();
        match entry.record {
            Record::Approved(_) => self.is_approved = true,
            Record::Reopened { .. } => self.is_approved = false,
            Record::Cancelled { .. } => self.is_cancelled = true,
            Record::Started { .. } => self.is_cancelled = false,
            Record::RollbackAsked { .. } => self.is_backward = true,
            Record::Checked { call, ruling: Ruling::Pass, .. } => self.passed = Some(call),
            Record::Checked { call, ruling: Ruling::Refuse, .. } => self.learn(call, Known::Failed),
            Record::Skipped { step } => self.learn(forward(step), Known::Failed),
            Record::Intent { call, .. } => {
                self.may_leave(call, passed == Some(call))?;
                self.learn(call, Known::MayHaveHappened);
            }
            Record::Ended { call, then: Then::Done, .. } => self.learn(call, Known::Happened),
            Record::Ended { call, unknown: true, .. } if !self.terms.is_safe_to_repeat(call) => {
                self.doubts += 1
            }
            Record::Ended { call, then: Then::Fail, .. } => self.learn(call, Known::Failed),
            Record::Ended { call, .. } => self.learn(call, Known::NotYet),
            Record::Resolved { call, resolution: Resolution::Done, .. } => self.learn(call, Known::Happened),
            Record::Resolved { call, resolution: Resolution::Failed, .. } => self.learn(call, Known::Failed),
            Record::Resolved { call, .. } => self.learn(call, Known::NotYet),
            Record::Stopped { status } => {
                self.endings.insert(status.as_str());
                require(
                    status != RunStatus::Completed || self.completed.len() == self.terms.steps.len(),
                    "a step was lost",
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    fn may_leave(&self, call: CallId, has_passed: bool) -> Result<(), &'static str> {
        require(self.is_approved, "a call left without approval")?;
        require(!self.is_cancelled, "a call left after a cancel")?;
        require(has_passed || !self.terms.call(call).unwrap().second_check, "a call left unchecked")?;
        require(self.known(call) != Known::Happened, "a completed call was made again")?;
        require(
            self.known(call) != Known::MayHaveHappened,
            "a call in doubt was repeated without a person's word",
        )?;
        require(call.undo == self.is_backward, "a call went the wrong way")?;
        if call.undo {
            let place =
                self.completed.iter().position(|&step| step == call.step).ok_or("an undo of nothing")?;
            let is_undone = |&step: &usize| {
                self.terms.steps[step].undo.is_none()
                    || self.known(CallId { step, undo: true }) == Known::Happened
            };
            return require(self.completed[place + 1..].iter().all(is_undone), "an undo came out of turn");
        }
        let needs = &self.terms.outline.steps[call.step].needs;
        require(
            needs.iter().all(|&step| self.known(forward(step)) == Known::Happened),
            "a step lacked what it needs",
        )?;
        require(self.has_waited(call.step), "a step started before what it waits for")
    }

    fn has_waited(&self, step: usize) -> bool {
        let is_settled = |other| matches!(self.known(forward(other)), Known::Happened | Known::Failed);
        self.terms.outline.steps[step]
            .waits_for
            .iter()
            .all(|&other| is_settled(other) && self.has_waited(other))
    }

    fn known(&self, call: CallId) -> Known {
        self.calls.get(&call).copied().unwrap_or(Known::NotYet)
    }

    fn learn(&mut self, call: CallId, known: Known) {
        self.calls.insert(call, known);
        if known == Known::Happened && !call.undo {
            self.completed.push(call.step);
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}
