//! Random graphs, failures, timeouts, cancels, rollbacks and changes of policy, with crashes anywhere among them.
//!
//! Each journal is cut after every record and played on. A [`Witness`] then holds it to the promises.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use plangate_check::{CallOutline, EffectKind, StepOutline, Verdict};
use plangate_machine::{
    Command, Entry, Event, FileAccess, Machine, Objection, Options, Phase, Record, Resolution, Rollback,
    RunStatus, Standing, Terms, Time, Undo,
};

use crate::support::*;
use crate::witness::Witness;

const SEEDS: u64 = 300;

#[test]
fn every_cut_of_every_journal_keeps_the_promises_and_leaves_a_way_on() {
    let mut endings = BTreeSet::new();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let submitted = submit(random_terms(&mut rng), random_options(&mut rng));
        let journal = Driver::new(submitted, Vec::new(), rng.fork()).play().journal;
        for cut in 1..=journal.len() {
            let kept = journal[..cut].to_vec();
            let mut driver = Driver::new(Machine::replay(&kept).unwrap(), kept, rng.fork()).play();
            assert!(driver.spawn_tracked(), "seed {seed}, cut {cut}: no way on after {}", driver.story());

            let mut shown = Machine::replay(&driver.journal[..1]).unwrap();
            let mut witness = Witness::new(Arc::clone(&shown.state().terms));
            for entry in driver.journal[1..].chunks(1) {
                shown.catch_up(entry).unwrap();
                let seen = witness.see(&entry[0], shown.state());
                assert_eq!(
                    seen,
                    Ok(()),
                    "seed {seed}, cut {cut}, record {} of {}",
                    entry[0].seq,
                    driver.story()
                );
            }
            endings.extend(witness.endings);
        }
    }
    let all =
        ["cancelled", "completed", "failed", "needs_review", "partly_rolled_back", "rejected", "rolled_back"];
    assert_eq!(endings, all.into());
}

#[test]
fn the_same_events_give_the_same_journal_and_it_survives_json() {
    for seed in 0..SEEDS / 4 {
        let play = || {
            let mut rng = Rng::with_seed(seed);
            Driver::new(submit(random_terms(&mut rng), random_options(&mut rng)), Vec::new(), rng)
                .play()
                .journal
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
        let undo = (rng.u8(..5) > 0).then(|| random_call(rng));
        steps[step] =
            StepOutline { waits_for, needs, call: random_call(rng), undo, ..StepOutline::default() };
    }
    let mut terms = terms(steps);
    for step in &mut terms.steps {
        (step.max_retries, step.continues) = (rng.bool().then(|| rng.u32(..3)), rng.u8(..4) == 0);
        step.files = [FileAccess::Read, FileAccess::Change].get(rng.usize(..4)).copied();
    }
    Terms { expires: u64::MAX, ..terms }
}

fn random_call(rng: &mut Rng) -> CallOutline {
    let mut call = call_outline(rng.bool(), rng.bool());
    if rng.u8(..6) == 0 {
        (call.effect.kind, call.effect.declared) = (EffectKind::Read, true);
    }
    call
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
    /// The terms that a check would give now.
    policy: Arc<Terms>,
    /// Whether all goes well: no crash, cancel, finding or failure.
    is_calm: bool,
}

impl Driver {
    fn new(machine: Machine, journal: Vec<Entry>, rng: Rng) -> Self {
        let policy = Arc::new(Terms { undoes: None, ..Terms::clone(&machine.state().terms) });
        Self { now: machine.state().updated_at, machine, journal, rng, policy, is_calm: false }
    }

    fn play(mut self) -> Self {
        for _ in 0..4 {
            self.decide();
            if self.rng.bool() {
                self.start(None);
            } else if self.machine.state().is_due() {
                self.start(Some("server".into()));
            }
            self.drive();
        }
        self.store();
        assert_eq!(Machine::replay(&self.journal).unwrap().state(), self.machine.state());
        self
    }

    /// Does what a person would to be done with the run, and says whether that took it to either of its ends.
    fn spawn_tracked(&mut self) -> bool {
        self.is_calm = true;
        let mut goes_back =
            self.rng.bool() && self.machine.state().steps.iter().any(|step| step.call.attempts > 0);
        for _ in 0..3 {
            self.tell(Event::Recover);
            for step in 0..self.machine.state().steps.len() {
                if let Some(call) = self.machine.state().resolvable(step) {
                    let is_paused = self.machine.state().call(call).phase == Phase::Paused;
                    self.tell(resolve(step, if is_paused { Resolution::Accept } else { Resolution::Done }));
                }
            }
            goes_back |= self.machine.state().rollback.is_some();
            if goes_back {
                self.roll_back(None, Vec::new());
            }
            for _ in 0..2 {
                self.offer(approve(person(), self.now));
                if !goes_back || self.machine.state().rollback.is_some() {
                    self.start(None);
                }
                self.drive();
            }
        }
        self.store();
        let state = self.machine.state();
        let is_beyond_help = |step| !state.effect_may_remain(step) || !state.terms.can_reverse(step);
        let is_named = state.standing().all(|(_, why)| why == Standing::NoUndo);
        match state.status {
            status if goes_back => {
                status.is_finished() && is_named && (0..state.steps.len()).all(is_beyond_help)
            }
            status => status == RunStatus::Completed || state.is_rejected && status == RunStatus::Rejected,
        }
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
                self.offer(resolve(step, resolution));
            }
        }
        let to = self.rng.bool().then(|| self.rng.usize(..8));
        let skip = (self.rng.u8(..3) == 0).then(|| self.rng.usize(..4));
        match self.rng.u8(..12) {
            0..3 => self.roll_back(to, Vec::from_iter(skip)),
            3 => self.offer(cancel()),
            4 | 5 => self.change_policy(),
            _ => {}
        }
        if self.rng.u8(..6) == 0 {
            self.offer(Event::Reject { by: "ada".into(), reason: String::new() });
        }
    }

    /// The new policy gives some steps an undo, and takes back its word that they are safe to repeat.
    fn change_policy(&mut self) {
        let policy = Arc::make_mut(&mut self.policy);
        policy.policy_digest.push('+');
        for (step, outline) in
            policy.steps.iter_mut().zip(&mut policy.outline.steps).filter(|_| self.rng.bool())
        {
            step.undo = Some(Undo::Call);
            outline.call.effect.safe_to_repeat = false;
            outline.undo.get_or_insert_with(|| call_outline(false, true));
        }
    }

    fn objection(&self, rollback: Option<&Rollback>) -> Option<Objection> {
        let state = self.machine.state();
        let undoes = rollback.map(|rollback| state.undone_by(rollback, &self.policy));
        let is_covered = state
            .terms
            .undoes
            .as_ref()
            .is_none_or(|covered| undoes.iter().flatten().all(|step| covered.contains(step)));
        let terms = Arc::new(Terms { undoes, ..Terms::clone(&self.policy) });
        (terms.policy_digest != state.terms.policy_digest || !is_covered)
            .then_some(Objection { reason: String::new(), terms })
    }

    fn roll_back(&mut self, to: Option<usize>, skip: Vec<usize>) {
        let objection = self
            .machine
            .state()
            .rollback_to(to, &skip)
            .ok()
            .and_then(|rollback| self.objection(Some(&rollback)));
        self.offer(Event::Rollback { force: false, by: "ada".into(), to, skip, objection });
    }

    fn start(&mut self, driver: Option<String>) {
        if let Some(objection) = self.objection(self.machine.state().rollback.as_ref()) {
            self.offer(objection.into());
        }
        self.offer(Event::Start { driver, options: None, by: None });
    }

    fn drive(&mut self) {
        let mut under_way = Vec::new();
        while self.machine.is_driving() {
            if self.happens(40) {
                self.tell(cancel());
            }
            if self.happens(40) {
                self.store();
                self.machine = Machine::replay(&self.journal).unwrap();
                return;
            }
            match self.machine.next(self.now) {
                Some(Command::Check(call)) => {
                    let verdict = self.verdict();
                    self.tell(Event::Verdict { call, verdict });
                }
                Some(Command::Call { call, attempt }) => {
                    self.store();
                    let is_intent = |entry: &Entry| {
                        entry.record == Record::Intent { call, attempt, payments: Vec::new() }
                    };
                    assert!(self.journal.iter().any(is_intent), "a call came before its intent");
                    under_way.push((call, attempt));
                    assert!(under_way.len() <= self.machine.state().options.jobs.get());
                }
                None if !under_way.is_empty() => {
                    let (call, attempt) = under_way.swap_remove(self.rng.usize(..under_way.len()));
                    let outcome = [failed(true), failed(false), unknown()]
                        .get(self.rng.usize(..10))
                        .cloned()
                        .filter(|_| !self.is_calm);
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
            _ if self.is_calm => Verdict::default(),
            0 => Verdict { violations: vec![finding("v")], ..Verdict::default() },
            1 => Verdict { warnings: vec![finding(&self.rng.u8(..3).to_string())], ..Verdict::default() },
            _ => Verdict::default(),
        }
    }

    fn happens(&mut self, once_in: u8) -> bool {
        !self.is_calm && self.rng.u8(..once_in) == 0
    }

    /// The journal, a record to a line and without the terms.
    fn story(&self) -> String {
        self.journal
            .iter()
            .map(|entry| format!("\n{} {:.110}", entry.seq, format!("{:?}", entry.record)))
            .collect()
    }

    fn store(&mut self) {
        self.journal.extend(self.machine.take_entries());
    }

    fn tell(&mut self, event: Event) {
        self.machine.handle(event, self.now).unwrap();
    }

    fn offer(&mut self, event: Event) {
        let _ = self.machine.handle(event, self.now);
    }
}
