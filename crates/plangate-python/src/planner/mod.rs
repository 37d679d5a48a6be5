//! The backend of `task_planner`: a gate that delegates every tool call to the caller's executor.

mod draft;
mod objects;

use std::path::PathBuf;

use plangate::{Context, Gate};
use pyo3::prelude::*;
use serde_json::json;

pub use draft::Draft;
pub use objects::json_form;

use crate::error::{Raise, released};
use crate::input;
use crate::policy::GivenPolicy;
use crate::value::{self, to_python};

/// A gate and the context that its plans are checked in.
#[pyclass(frozen, module = "plangate._native")]
pub struct Planner {
    gate: Gate,
    context: Context,
}

#[pymethods]
impl Planner {
    /// Builds a planner. `lists`, if given, replaces the policy's dangerous operations and sensitive paths.
    #[new]
    fn new(
        policies: &Bound<'_, PyAny>,
        context: Option<&Bound<'_, PyAny>>,
        store: Option<PathBuf>,
        lists: Option<(Vec<String>, Vec<PathBuf>)>,
    ) -> PyResult<Self> {
        let (policy, context) =
            (GivenPolicy::of(Some(policies))?, input::context(context)?.unwrap_or_default());
        released(policies.py(), || {
            let mut loaded = policy.compile(&std::env::current_dir()?)?.loaded.clone();
            if let Some((operations, paths)) = lists {
                loaded.policy.dangerous_operations = operations;
                loaded.policy.sensitive_paths =
                    paths.iter().map(|path| path.to_string_lossy().into()).collect();
            }
            let builder = Gate::builder().delegate_all().loaded_policy(loaded);
            Ok(Self { gate: store.into_iter().fold(builder, plangate::Builder::store).build()?, context })
        })
    }

    fn lists(&self) -> (Vec<String>, Vec<String>) {
        let policy = self.gate.policy();
        (policy.dangerous_operations.clone(), policy.sensitive_paths.clone())
    }

    #[getter]
    fn has_secrets(&self) -> bool {
        !self.gate.policy().secrets.is_empty()
    }

    /// Returns `object` unchanged or, if it contains a secret, its JSON form with placeholders for the secrets.
    fn conceal<'py>(&self, object: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let output = self.gate.secrets().conceal(value::recorded(&object)?);
        if output.hidden.is_empty() { Ok(object) } else { to_python(object.py(), &output.value) }
    }

    /// Builds a draft from steps in plangate's own plan format.
    fn draft(&self, title: &Bound<'_, PyAny>, steps: &Bound<'_, PyAny>) -> PyResult<Draft> {
        let mut plan = json!({"title": value::lenient(title)?});
        plan["steps"] = value::lenient(steps)?;
        let plan = plangate::Plan::from_value(plan).map_err(Raise::from)?;
        Ok(Draft::new(self.gate.clone(), plan, self.context.clone()))
    }
}
