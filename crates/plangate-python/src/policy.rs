//! The `Policy` class, which is compiled once, and the functions that check a plan without a gate.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use plangate::files::{self, Loaded};
use plangate_check::Checker;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use serde_json::Value;

use crate::error::{Raise, Result, released};
use crate::input::{self, GivenPlan};
use crate::report::Report;
use crate::{lock, value};

static NO_POLICY: LazyLock<Arc<Compiled>> = LazyLock::new(Arc::default);

/// A policy merged and compiled from YAML files, Rego files, folders and dicts. It is thread-safe.
#[pyclass(frozen, module = "plangate")]
pub struct Policy(Arc<Compiled>);

#[derive(Default)]
pub struct Compiled {
    pub loaded: Loaded,
    /// The parts that were dicts, kept for merging with another policy.
    data: Vec<Value>,
    /// The cached checkers for the latest working directory: one for `check`, and one for `planlint`.
    checkers: [CachedChecker; 2],
}

/// A checker, with the working directory that it was made for.
type CachedChecker = Mutex<Option<(PathBuf, Arc<Checker>)>>;

/// The `policies` argument, as the caller gave it.
pub enum GivenPolicy {
    /// `plangate.yaml`, if it exists.
    Default,
    Compiled(Arc<Compiled>),
    Parts(Parts),
}

#[derive(Default)]
pub struct Parts {
    paths: Vec<PathBuf>,
    data: Vec<Value>,
}

#[pymethods]
impl Policy {
    #[new]
    #[pyo3(signature = (*sources))]
    fn new(sources: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let given = GivenPolicy::of(Some(sources.as_any()))?;
        released(sources.py(), || given.compile(&std::env::current_dir()?).map(Self))
    }

    /// Every file that was read.
    #[getter]
    fn files(&self) -> Vec<PathBuf> {
        self.0.loaded.files.clone()
    }

    fn __len__(&self) -> usize {
        self.0.loaded.files.len() + self.0.data.len()
    }

    fn __repr__(&self) -> String {
        let files = self.0.loaded.paths.iter().map(|path| path.display().to_string());
        let parts: Vec<_> = files.chain(self.0.data.iter().map(|_| "{...}".to_owned())).collect();
        format!(
            "<Policy {}>",
            if parts.is_empty() { "with the built-in rules".to_owned() } else { parts.join(", ") }
        )
    }
}

/// Checks a plan without calling any tool. With no `policies`, `plangate.yaml` is used if it exists.
///
/// The plan is a dict, a list of steps, JSON or YAML text, a `pathlib.Path`, or a model's reply or response.
/// A plan that cannot be parsed raises `InputError`.
#[pyfunction]
#[pyo3(signature = (plan, policies=None, context=None))]
pub fn check(
    plan: &Bound<'_, PyAny>,
    policies: Option<&Bound<'_, PyAny>>,
    context: Option<&Bound<'_, PyAny>>,
) -> PyResult<Report> {
    check_as(plan, policies, context, false)
}

/// Like `check`, but gives Rego the plan's own `context` as `input.context`, as Plan-Lint does.
#[pyfunction]
pub fn plan_lint_check(
    plan: &Bound<'_, PyAny>,
    policies: Option<&Bound<'_, PyAny>>,
    context: Option<&Bound<'_, PyAny>>,
) -> PyResult<Report> {
    check_as(plan, policies, context, true)
}

/// Parses a JSON or YAML file.
#[pyfunction]
pub fn read_data(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    value::serialized(py, &released(py, || Ok(files::read_source(&path)?.parse()?))?)
}

fn check_as(
    plan: &Bound<'_, PyAny>,
    policies: Option<&Bound<'_, PyAny>>,
    context: Option<&Bound<'_, PyAny>>,
    is_plan_lint: bool,
) -> PyResult<Report> {
    let (given, policy, context) =
        (GivenPlan::of(plan)?, GivenPolicy::of(policies)?, input::context(context)?);
    released(plan.py(), || {
        let cwd = std::env::current_dir()?;
        let policy = policy.compile(&cwd)?;
        given.read()?.check(
            &*policy.checker(cwd, is_plan_lint)?,
            context.as_ref(),
            policy.loaded.default_file.as_ref(),
        )
    })
}

impl GivenPolicy {
    pub fn of(given: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let Some(given) = given else { return Ok(Self::Default) };
        if let Ok(policy) = given.cast::<Policy>() {
            return Ok(Self::Compiled(Arc::clone(&policy.get().0)));
        }
        let mut parts = Parts::default();
        if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() {
            given.try_iter()?.try_for_each(|part| parts.add(&part?))?;
        } else {
            parts.add(given)?;
        }
        Ok(Self::Parts(parts))
    }

    pub fn compile(self, cwd: &Path) -> Result<Arc<Compiled>> {
        let (loaded, data) = match self {
            Self::Compiled(compiled) => return Ok(compiled),
            Self::Default if !files::default_policies(cwd).is_empty() => {
                (files::load_policy(&[], cwd)?, Vec::new())
            }
            Self::Parts(parts) if !parts.paths.is_empty() || !parts.data.is_empty() => {
                (parts.load(cwd)?, parts.data)
            }
            _ => return Ok(Arc::clone(&NO_POLICY)),
        };
        Ok(Arc::new(Compiled { loaded, data, checkers: Default::default() }))
    }
}

impl Parts {
    fn add(&mut self, part: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(policy) = part.cast::<Policy>() {
            let Compiled { loaded, data, .. } = &*policy.get().0;
            self.paths.extend_from_slice(&loaded.paths);
            self.data.extend_from_slice(data);
        } else if let Some(path) = input::path(part)? {
            self.paths.push(path);
        } else {
            let data = Some(value::exact(part)?).filter(Value::is_object);
            self.data
                .push(data.ok_or_else(|| input::wrong_type("a policy is a path, a dict or a Policy", part))?);
        }
        Ok(())
    }

    fn load(&self, cwd: &Path) -> Result<Loaded> {
        let mut policy = plangate::Policy::default();
        self.data.iter().try_for_each(|data| policy.add_value(data.clone(), cwd))?;
        let paths: Vec<_> = self.paths.iter().map(|path| cwd.join(path)).collect();
        files::load_policy_with(policy, &paths, cwd).map_err(|error| Raise::reading(&paths, error))
    }
}

impl Compiled {
    fn checker(&self, cwd: PathBuf, is_plan_lint: bool) -> plangate::Result<Arc<Checker>> {
        let mut latest = lock(&self.checkers[usize::from(is_plan_lint)]);
        if let Some((_, checker)) = latest.as_ref().filter(|(folder, _)| *folder == cwd) {
            return Ok(Arc::clone(checker));
        }
        let checker = self.loaded.clone().checker(&cwd)?;
        let checker = if is_plan_lint { checker.for_plan_lint() } else { checker };
        Ok(Arc::clone(&latest.insert((cwd, Arc::new(checker))).1))
    }
}
