//! State accumulated from earlier calls, used to judge later ones.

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
/// It is a fold over call events in order, so the same journal always produces the same memory. It does no I/O, and the
/// cost of judging or observing a call does not grow with its size.
#[derive(Clone, Default)]
pub struct Memory {
    /// For each step, the labels that its result and parameters pass on.
    flows: Vec<Flow>,
    /// For each loop, where its items come from.
    lists: HashMap<usize, ListOrigin>,
    files: FileMemory,
    values: ValueMemory,
    ledger: Ledger,
    totals: Totals,
    /// The budget charges of a loop's calls while they are checked together. No store has reserved these yet.
    unreserved: Option<Totals>,
    /// The file use of each in-flight call.
    under_way: HashMap<CallId, file_use::FileUse>,
}

/// The history from outside a plan that its check takes into account.
#[derive(Clone, Copy, Default)]
pub struct Past<'a> {
    /// The session's memory, if the plan is a call in a session.
    pub session: Option<&'a SessionMemory>,
    /// Other runs' usage of the budgets.
    pub spending: Option<&'a dyn Spending>,
}

/// How far a call has progressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The call was sent, so it may have had any of its effects. A call in doubt stays at this stage.
    Sent,
    /// The call succeeded.
    Done,
    /// The call failed, possibly after some of its effects.
    Failed,
}

impl Memory {
    /// Returns a memory with no calls observed. It keeps this one's flows and lists as predictions, until each step is
    /// observed.
    pub(crate) fn forecast(&self) -> Self {
        Self { flows: self.flows.clone(), lists: self.lists.clone(), ..Self::default() }
    }

    /// Returns a copy for simulating calls that have not been made.
    pub(crate) fn ahead(&self) -> Self {
        Self { unreserved: Some(Totals::default()), ..self.clone() }
    }

    /// Records where the list of the loop at `step` comes from.
    pub(crate) fn begin_loop(&mut self, step: usize, origin: ListOrigin) {
        self.lists.insert(step, origin);
    }

    /// Records a step's flow before the step runs, for the steps that quote its parameters.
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
            // `expect` may accept a nonzero exit code as done, but then no file is sure to be overwritten.
            let has_failed = result.and_then(|result| result.get("exit_code")).is_some_and(|code| code != 0);
            // A concurrent call may have written the files before this one read them.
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

    /// Observes that the files replaced by an `fs.*` step are being restored.
    pub(crate) fn restore(&mut self, step: usize) {
        self.files.restore(step);
    }

    /// Whether the call is in flight and uses files.
    pub(crate) fn is_under_way(&self, id: CallId) -> bool {
        self.under_way.contains_key(&id)
    }
}
