//! What earlier calls leave behind for the judging of later ones.

mod decodings;
mod file_use;
mod files;
mod flow;
mod harvest;
mod hasher;
pub(crate) mod labels;
mod ledger;
pub(crate) mod session;
mod slot;
mod splice;
mod totals;
mod traced;
mod values;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use traced::TracedCall;

use self::files::FileMemory;
use self::flow::Flow;
use self::labels::{Labels, ListOrigin};
use self::ledger::Ledger;
use self::totals::Totals;
use self::values::ValueMemory;
use crate::facts::resolve::Known;
use crate::{CallId, SessionMemory, Spending};

/// What is sensitive or untrusted, which files hold it, and what was paid.
///
/// It is a fold over what became of calls, in the order in which that happened, so the same journal always
/// gives the same memory. It reads nothing, and neither judging a call nor observing one costs more as it grows.
#[derive(Clone, Default)]
pub struct Memory {
    /// For each step, what its result and its parameters hand on.
    flows: Vec<Flow>,
    /// For each loop, where its items come from.
    lists: HashMap<usize, ListOrigin>,
    files: FileMemory,
    values: ValueMemory,
    ledger: Ledger,
    totals: Totals,
    /// While a loop's calls are checked together, what they take from the budgets. No store has that yet.
    unreserved: Option<Totals>,
    /// What the calls that are under way do with files.
    under_way: HashMap<CallId, file_use::FileUse>,
}

/// What came before a plan.
#[derive(Clone, Copy, Default)]
pub struct Past<'a> {
    /// What its session remembers, if it is a call of one.
    pub session: Option<&'a SessionMemory>,
    /// What other runs have used of the budgets.
    pub spending: Option<&'a dyn Spending>,
}

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It was sent. From now on it may have had any of its effects, and while it is in doubt it stays here.
    Sent,
    /// It did its work.
    Done,
    /// It is over, and may have done some of its work.
    Failed,
}

impl Memory {
    /// A memory of no call, which expects of each step what this one has seen until it observes that step itself.
    pub(crate) fn forecast(&self) -> Self {
        Self { flows: self.flows.clone(), lists: self.lists.clone(), ..Self::default() }
    }

    /// A copy in which to try calls that have not been made.
    pub(crate) fn ahead(&self) -> Self {
        Self { unreserved: Some(Totals::default()), ..self.clone() }
    }

    /// Observes that the loop at `step` has its list.
    pub(crate) fn begin_loop(&mut self, step: usize, origin: ListOrigin) {
        self.lists.insert(step, origin);
    }

    /// Notes what a step hands on, before its turn, for the steps that quote its parameters.
    pub(crate) fn foresee(&mut self, step: usize, flow: Flow) {
        if self.flows.len() <= step {
            self.flows.resize_with(step + 1, Flow::default);
        }
        self.flows[step] = flow;
    }

    /// Observes that a call was sent.
    pub(crate) fn begin(&mut self, sent: traced::Footprint) {
        let traced::Footprint { id, flow, payments, charges, files } = sent;
        if let Some(earlier_attempt) = self.under_way.remove(&id) {
            self.files.end(id, &earlier_attempt, false);
        }
        if let Some(mut files) = files {
            self.files.begin(id, &mut files);
            self.under_way.insert(id, files);
        }
        if !id.undo {
            self.foresee(id.step, flow);
            self.ledger.enter(id.step, payments);
            self.unreserved.iter_mut().for_each(|totals| totals.enter(id.step, charges.clone()));
            self.totals.enter(id.step, charges);
        }
    }

    /// Observes the end of a call. In the plan check there is no `run`, and so no result.
    pub(crate) fn end(&mut self, id: CallId, is_done: bool, run: Option<&dyn Known>) {
        let result = run.filter(|_| is_done && !id.undo).and_then(|run| run.result(id.step));
        if let Some(files) = self.under_way.remove(&id) {
            // A command's `expect` may count a failure as done, and then nothing is sure to be overwritten.
            let has_failed = result.and_then(|result| result.get("exit_code")).is_some_and(|code| code != 0);
            // A call that ran beside this one may have filled the files before this one read them.
            let read = self.files.end(id, &files, is_done && !has_failed);
            if let Some(flow) = self.flows.get_mut(id.step).filter(|_| !id.undo) {
                flow.take_in(&read);
            }
            if let (Some(file), Some(result)) = (files.only_source(), result)
                && let Some(label) = self.recognise(result, id.step, run)
            {
                self.files.learn(file, &Labels { sensitive: Some(label), ..Labels::default() });
            }
        }
        if let (Some(result), Some(flow)) = (result, self.flows.get(id.step)) {
            for (text, kind) in harvest::of_step(result, flow) {
                if let Some(value) = self.values.fingerprint(&text, kind, true) {
                    self.values.add(&value, id.step);
                }
            }
        }
        if !is_done && !id.undo && run.is_some_and(|run| !run.is_in_doubt(id.step)) {
            self.totals.enter(id.step, Vec::new());
        }
    }

    /// Observes that the files which an `fs.*` step replaced are being put back.
    pub(crate) fn restore(&mut self, step: usize) {
        self.files.restore(step);
    }

    /// Whether a call that was sent has files in hand.
    pub(crate) fn is_under_way(&self, id: CallId) -> bool {
        self.under_way.contains_key(&id)
    }
}
