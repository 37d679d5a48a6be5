//! Holds a journal to the promises. It works out what happened from the records alone, with none of the machine's code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plangate_check::{CallId, EffectKind};
use plangate_machine::{Entry, FileAccess, Record, Resolution, Ruling, RunStatus, State, Terms, Then};

use crate::support::forward;

type Verdict = Result<(), &'static str>;

/// What is known of a call from the records so far.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Known {
    UnderWay,
    /// It may have happened, and is not safe to repeat.
    Lost,
    Happened,
    Failed,
    NotYet,
}

pub struct Witness {
    terms: Arc<Terms>,
    calls: BTreeMap<CallId, Known>,
    /// The steps of which some attempt may have had its effect, with no person's word against that.
    doubtful: BTreeSet<usize>,
    /// The steps that completed, in order.
    completed: Vec<usize>,
    passed: Option<CallId>,
    is_approved: bool,
    is_cancelled: bool,
    is_rejected: bool,
    /// The step that a rollback goes back to, and those that it skips.
    backward: Option<(Option<usize>, Vec<usize>)>,
    pub endings: BTreeSet<&'static str>,
}

impl Witness {
    pub fn new(terms: Arc<Terms>) -> Self {
        let (calls, doubtful, completed, endings) = Default::default();
        let (is_approved, is_cancelled, is_rejected) = (false, false, false);
        Self {
            terms,
            calls,
            doubtful,
            completed,
            passed: None,
            is_approved,
            is_cancelled,
            is_rejected,
            backward: None,
            endings,
        }
    }

    /// `shown` is what the machine makes of the journal up to and with this entry.
    pub fn see(&mut self, entry: &Entry, shown: &State) -> Verdict {
        let passed = self.passed.take();
        match &entry.record {
            Record::Approved(_) => self.is_approved = true,
            Record::Rejected { .. } => (self.is_approved, self.is_rejected) = (false, true),
            Record::Reopened { terms, .. } => {
                self.terms = terms.clone().unwrap_or_else(|| Arc::clone(&self.terms));
                (self.is_approved, self.is_cancelled) = (false, false);
            }
            Record::Cancelled { .. } => self.is_cancelled = true,
            // A start with a driver's name is one that nobody asked for.
            Record::Started { driver, .. } => self.is_cancelled &= driver.is_some(),
            Record::RollbackAsked { by, to, skip, .. } => {
                self.is_cancelled &= by.is_none();
                self.backward = Some((*to, skip.clone()));
            }
            Record::NothingToUndo { to, .. } => self.names_all_that_stands(*to, shown)?,
            Record::Checked { call, ruling: Ruling::Pass, .. } => self.passed = Some(*call),
            Record::Checked { call, ruling: Ruling::Refuse, .. } => self.learn(*call, Known::Failed),
            Record::Skipped { step, .. } => self.learn(forward(*step), Known::Failed),
            Record::Intent { call, .. } => {
                self.may_be_sent(*call, passed == Some(*call))?;
                self.learn(*call, Known::UnderWay);
            }
            Record::Ended { call, then, unknown, .. } => self.see_end(*call, *then, *unknown),
            Record::Resolved { call, resolution, .. } => self.see_resolution(*call, *resolution),
            Record::Stopped { status } => self.see_stop(*status, shown)?,
            _ => {}
        }
        let is_shown =
            |(call, known): (&CallId, &Known)| *known != Known::Lost || shown.in_review(call.step).is_some();
        require(self.calls.iter().all(is_shown), "a call in doubt is not shown")
    }

    fn see_end(&mut self, call: CallId, then: Then, unknown: bool) {
        self.doubtful.extend((unknown && !call.undo).then_some(call.step));
        let known = match then {
            Then::Done => Known::Happened,
            _ if unknown && !self.terms.is_safe_to_repeat(call) => Known::Lost,
            Then::Fail => Known::Failed,
            _ => Known::NotYet,
        };
        self.learn(call, known);
    }

    fn see_resolution(&mut self, call: CallId, resolution: Resolution) {
        if !call.undo && resolution != Resolution::Accept {
            self.doubtful.remove(&call.step);
        }
        let known = match resolution {
            Resolution::Done => Known::Happened,
            Resolution::Failed => Known::Failed,
            Resolution::Retry | Resolution::Accept => Known::NotYet,
        };
        self.learn(call, known);
    }

    fn see_stop(&mut self, status: RunStatus, shown: &State) -> Verdict {
        self.endings.insert(status.as_str());
        let is_open = self.calls.values().any(|known| matches!(known, Known::Lost | Known::UnderWay));
        require(!is_open || status == RunStatus::NeedsReview, "a run finished with a call in doubt")?;
        let is_whole = self.completed.len() == self.terms.steps.len()
            && !self.completed.iter().any(|&step| self.is_undone(step));
        require(status != RunStatus::Completed || is_whole, "a step was lost")?;
        let Some((to, _)) = self.backward else { return Ok(()) };
        require(
            status != RunStatus::RolledBack || self.standing(to).next().is_none(),
            "rolled back over an effect",
        )?;
        self.names_all_that_stands(to, shown)
    }

    fn names_all_that_stands(&self, to: Option<usize>, shown: &State) -> Verdict {
        let named: BTreeSet<_> = shown.standing().map(|(step, _)| step).collect();
        require(self.standing(to).all(|step| named.contains(&step)), "an effect that may stand is not named")
    }

    /// The writes after `to` that happened or may have, and that no undo has reversed.
    fn standing(&self, to: Option<usize>) -> impl Iterator<Item = usize> {
        let first =
            to.and_then(|to| self.completed.iter().position(|&step| step == to)).map_or(0, |place| place + 1);
        let doubtful = self.doubtful.iter().filter(move |_| to.is_none());
        let writes = |step: usize| self.terms.outline.steps[step].call.effect.kind != EffectKind::Read;
        self.completed[first..]
            .iter()
            .chain(doubtful)
            .copied()
            .filter(move |&step| writes(step) && !self.is_undone(step))
    }

    fn is_undone(&self, step: usize) -> bool {
        let only_reads = self.terms.outline.steps[step]
            .undo
            .as_ref()
            .is_some_and(|undo| undo.effect.kind == EffectKind::Read);
        self.known(CallId { step, undo: true }) == Known::Happened && !only_reads
    }

    fn may_be_sent(&self, call: CallId, has_passed: bool) -> Verdict {
        require(self.is_approved, "a call was sent without approval")?;
        let is_covered =
            self.terms.undoes.as_ref().is_none_or(|steps| call.undo && steps.contains(&call.step));
        require(is_covered, "a call was sent on the approval of another rollback")?;
        require(!self.is_cancelled, "a call was sent after a cancel")?;
        require(call.undo || !self.is_rejected, "a rejected plan went on")?;
        require(has_passed || !self.terms.call(call).unwrap().second_check, "a call was sent unchecked")?;
        require(
            matches!(self.known(call), Known::Failed | Known::NotYet),
            "a call that may have happened was repeated",
        )?;
        require(
            call.undo || !self.doubtful.contains(&call.step) || self.terms.is_safe_to_repeat(call),
            "a call in doubt was repeated though it is no longer safe",
        )?;
        require(call.undo == self.backward.is_some(), "a call went the wrong way")?;
        if call.undo { self.may_undo(call.step) } else { self.may_start(call.step) }
    }

    fn may_undo(&self, step: usize) -> Verdict {
        let skip = self.backward.as_ref().map_or(&[][..], |(_, skip)| skip);
        require(!skip.contains(&step), "a skipped step was undone")?;
        let Some(place) = self.completed.iter().position(|&other| other == step) else {
            let undo = CallId { step, undo: true };
            let is_harmless = self.terms.is_safe_to_repeat(undo)
                || self.terms.call(undo).unwrap().effect.kind == EffectKind::Read;
            return require(is_harmless, "an undo of what may never have happened");
        };
        let is_dealt_with = |&later: &usize| {
            self.terms.steps[later].undo.is_none()
                || skip.contains(&later)
                || self.known(CallId { step: later, undo: true }) == Known::Happened
        };
        require(self.completed[place + 1..].iter().all(is_dealt_with), "an undo came out of turn")
    }

    fn may_start(&self, step: usize) -> Verdict {
        let needs = &self.terms.outline.steps[step].needs;
        require(
            needs.iter().all(|&step| self.known(forward(step)) == Known::Happened),
            "a step lacked what it needs",
        )?;
        let files = |step: usize| self.terms.steps[step].files;
        let clashes = |other: usize| {
            self.known(forward(other)) == Known::UnderWay
                && files(step)
                    .zip(files(other))
                    .is_some_and(|pair| pair != (FileAccess::Read, FileAccess::Read))
        };
        require(!(0..self.terms.steps.len()).any(clashes), "two steps had the files at once")?;
        require(self.has_waited(step), "a step started before what it waits for")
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
            self.doubtful.remove(&call.step);
            self.completed.push(call.step);
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}
