//! A snapshot of a Task Planner plan, which can be checked and run.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::Arc;

use plangate::{Context, Gate, Options, Outcome, Plan, Proposal, RunStatus, Submit};
use plangate_check::render;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use serde_json::Value;

use super::objects::restored;
use crate::drive::{Attempt, Drive};
use crate::error::{Result, released};
use crate::run::Run;
use crate::value::{self, serialized};

/// A snapshot of a plan. Later edits to its Python objects do not affect it.
#[pyclass(frozen, module = "plangate._native")]
pub struct Draft {
    gate: Gate,
    plan: Plan,
    context: Context,
}

/// Findings as sentences, each with the index of its step.
type Remarks = Vec<(Option<usize>, String)>;

impl Draft {
    pub(super) fn new(gate: Gate, plan: Plan, context: Context) -> Self {
        Self { gate, plan, context }
    }

    fn propose(&self) -> Result<Proposal> {
        Ok(self.gate.propose(self.plan.clone(), self.context.clone())?)
    }

    /// Returns, for each step, whether anything reads its result. An unread result is not converted, so has no size
    /// limit.
    fn read_results(&self, run: &plangate::Run) -> Vec<bool> {
        let is_judged = self.gate.policy().tools.values().any(|tool| tool.expect.is_some());
        let mut is_read = vec![is_judged || self.gate.store().is_ok(); self.plan.steps.len()];
        for step in &run.state().terms.outline.steps {
            for &used in step.undo.iter().chain([&step.call]).flat_map(|call| &call.results) {
                is_read[used] = true;
            }
        }
        is_read
    }
}

#[pymethods]
impl Draft {
    /// Returns whether the plan is valid, and the findings.
    fn check(&self, py: Python<'_>) -> PyResult<(bool, Remarks)> {
        let report = released(py, || Ok(self.gate.check(&self.plan, Some(&self.context))?))?;
        let remark = |found: &plangate::Finding| {
            let text = format!("{} [{}]", render::sentences(found), found.rule);
            (found.step_index(), plangate_check::visible(&text).into_owned())
        };
        let mut remarks: Remarks = report.findings().map(remark).collect();
        if !report.valid && report.violations.is_empty() {
            remarks.push((None, format!("The plan is {}", render::verdict(&report))));
        }
        Ok((report.valid, remarks))
    }

    /// Returns the parameters of each step, as far as they are known before a run.
    fn previews<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let proposal = released(py, || self.propose())?;
        serialized(
            py,
            &proposal.terms().previews.iter().map(|step| &step.call.parameters).collect::<Vec<_>>(),
        )
    }

    /// Returns the stored run that an earlier execution of this plan left unfinished, if any.
    fn unfinished_run(&self, py: Python<'_>) -> PyResult<Option<Run>> {
        if self.gate.store().is_err() {
            return Ok(None);
        }
        released(py, || Ok(self.gate.unfinished_run(&self.propose()?)?.map(Run::new)))
    }

    /// Checks the plan again and records a run. The steps in `completed` start out done, with the given results.
    fn submit(
        &self,
        py: Python<'_>,
        completed: Vec<(String, Bound<'_, PyAny>)>,
        retried: BTreeSet<String>,
        again: bool,
    ) -> PyResult<Run> {
        let seed = |(id, result): (String, Bound<'_, PyAny>)| Ok((id, value::recorded(&result)?));
        let completed = completed.into_iter().map(seed).collect::<PyResult<_>>()?;
        released(py, || {
            let proposal = self.propose()?;
            let options = Options { retries: proposal.eager_retries(&retried), ..Options::default() };
            Ok(Run::new(
                self.gate.submit(proposal, Submit { again, options, completed, ..Submit::default() })?,
            ))
        })
    }

    /// Drives a run of this plan until it stops, and returns whether it completed.
    ///
    /// `steps` are the plan's `Step`s, and `invoke(step, is_undo, attempt, action, parameters)` makes a call.
    fn drive<'py>(
        &self,
        py: Python<'py>,
        run: &Run,
        steps: Vec<Bound<'py, PyAny>>,
        invoke: &Bound<'py, PyAny>,
        keep_going: bool,
    ) -> PyResult<bool> {
        let (is_read, last) = run.view(py, |run| (self.read_results(run), run.state().options.clone()))?;
        let options = Options { jobs: NonZeroUsize::MIN, keep_going, backoff: false, ..last };
        let by_id: HashMap<_, _> = self.plan.steps.iter().map(|step| step.id.as_str()).zip(&steps).collect();
        let results = |id: &str| by_id.get(id)?.getattr(intern!(py, "result")).ok();
        let make_call = |attempt: &Attempt| {
            let call = attempt.call();
            let step = by_id[call.step_id.as_str()];
            let parameters = restored(&given_parameters(step, call.id.undo), &call.parameters, &results)?;
            attempt.leave()?;
            match invoke.call1((step, call.id.undo, call.attempt, &call.tool, parameters)) {
                Ok(result) if is_read[call.id.step] => attempt.end(Outcome::Done(value::recorded(&result)?)),
                Ok(_) => attempt.end(Outcome::Done(Value::Null)),
                Err(error) if error.is_instance_of::<PyException>(py) => {
                    attempt.fail(error.value(py), false)?
                }
                Err(interrupt) => return Err(interrupt),
            }
            Ok(())
        };
        released(py, || Drive::start(Arc::clone(&run.run), options, false))?.finish_with(
            py,
            make_call,
            |_| Ok(()),
        )?;
        run.view(py, |run| run.status() == RunStatus::Completed)
    }
}

/// Returns the parameters as the caller wrote them, or `None` if the call comes from the policy.
fn given_parameters<'py>(step: &Bound<'py, PyAny>, is_undo: bool) -> Bound<'py, PyAny> {
    let (py, key) = (step.py(), intern!(step.py(), "parameters"));
    let given =
        if is_undo { step.getattr("undo").and_then(|undo| undo.get_item(key)) } else { step.getattr(key) };
    given.unwrap_or_else(|_| py.None().into_bound(py))
}
