//! The gate behind `plangate.Gate`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use plangate::{Error, Filter, InputError, Options, Proposal, Submit, Tool};
use pyo3::prelude::*;

use crate::error::{Raise, Result, released};
use crate::input::{self, GivenPlan};
use crate::policy::GivenPolicy;
use crate::report::Report;
use crate::run::Run;
use crate::value::{self, serialized};

/// A policy, its tools and perhaps a store.
#[pyclass(frozen, module = "plangate._native")]
pub struct Gate {
    gate: plangate::Gate,
    default_policy: Option<String>,
}

enum StoreChoice {
    /// Whether to use the store that the command line would.
    Usual(bool),
    At(PathBuf),
}

impl StoreChoice {
    fn of(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        let choice = input::path(given)?.map(Self::At).or_else(|| given.extract().ok().map(Self::Usual));
        choice.ok_or_else(|| input::wrong_type("`store` is a path or a bool", given))
    }
}

#[pymethods]
impl Gate {
    #[new]
    fn new(
        py: Python<'_>,
        policies: Option<&Bound<'_, PyAny>>,
        functions: Vec<Bound<'_, PyAny>>,
        catalog: Option<&Bound<'_, PyAny>>,
        store: Option<&Bound<'_, PyAny>>,
        cwd: Option<PathBuf>,
        secrets: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        let (policy, mut builder) = (GivenPolicy::of(policies)?, plangate::Gate::builder());
        let store = store.map(StoreChoice::of).transpose()?;
        for definition in &functions {
            builder = builder.declare(Tool::from_definition(value::exact(definition)?).map_err(Raise::from)?);
        }
        if let Some(catalog) = input::catalog(catalog)? {
            builder = builder.catalog(catalog);
        }
        builder = secrets.into_iter().fold(builder, |builder, (name, value)| builder.secret(name, value));
        released(py, || {
            let cwd = std::path::absolute(cwd.unwrap_or_else(|| ".".into()))?;
            let loaded = policy.compile(&cwd)?.loaded.clone();
            let builder = match store.unwrap_or(StoreChoice::Usual(loaded.policy.store.is_some())) {
                StoreChoice::At(path) => builder.store(path),
                StoreChoice::Usual(true) => builder.default_store(),
                StoreChoice::Usual(false) => builder,
            };
            let default_policy = loaded.default_file.clone();
            Ok(Self { gate: builder.cwd(cwd).loaded_policy(loaded).build()?, default_policy })
        })
    }

    #[getter]
    fn store(&self) -> Option<&std::ffi::OsStr> {
        self.gate.store().ok().map(|store| store.path().as_os_str())
    }

    fn check(&self, plan: &Bound<'_, PyAny>, context: Option<&Bound<'_, PyAny>>) -> PyResult<Report> {
        let (given, context) = (GivenPlan::of(plan)?, input::context(context)?);
        released(plan.py(), || {
            given.read()?.check(self.gate.checker(), context.as_ref(), self.default_policy.as_ref())
        })
    }

    fn dry_run<'py>(
        &self,
        plan: &Bound<'py, PyAny>,
        context: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let sheet = self.with_proposal(plan, context, |proposal| Ok(proposal.sheet(&Options::default())))?;
        serialized(plan.py(), &sheet)
    }

    fn submit(
        &self,
        plan: &Bound<'_, PyAny>,
        context: Option<&Bound<'_, PyAny>>,
        submitter: Option<String>,
        key: Option<String>,
        again: bool,
    ) -> PyResult<Run> {
        let how = Submit { submitter, key, again, ..Submit::default() };
        self.with_proposal(plan, context, |proposal| Ok(Run::new(self.gate.submit(proposal, how)?)))
    }

    fn open(&self, py: Python<'_>, run: String) -> PyResult<Run> {
        released(py, || Ok(Run::new(self.gate.open(&run)?)))
    }

    fn runs<'py>(
        &self,
        py: Python<'py>,
        status: Option<String>,
        limit: Option<u32>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let listings = released(py, || {
            let status = status.map(|name| name.parse()).transpose();
            let status = status.map_err(|error| InputError::new(format!("`status`: {error}")))?;
            Ok(self.gate.store()?.list(&Filter { status, limit, ..Filter::default() })?)
        })?;
        serialized(py, &listings)
    }

    fn tools<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let definitions: Vec<_> =
            released(py, || Ok(self.gate.connect()?.tools().map(Tool::definition).collect()))?;
        serialized(py, &definitions)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.gate.close());
    }
}

impl Gate {
    fn with_proposal<T: Send>(
        &self,
        plan: &Bound<'_, PyAny>,
        context: Option<&Bound<'_, PyAny>>,
        then: impl FnOnce(Proposal) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (given, context) = (GivenPlan::of(plan)?, input::context(context)?);
        released(plan.py(), || {
            let read = given.read()?;
            match self.gate.propose(read.plan().clone(), context.unwrap_or_default()) {
                Err(Error::Invalid(report)) => Err(read.locate(*report).into()),
                proposed => then(proposed?),
            }
        })
    }
}
