//! The gate behind `plangate.Gate`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use plangate::session::Joining;
use plangate::view::FileChange;
use plangate::{Call, Context, Error, Filter, InputError, Options, Plan, Sheet, Submit, Tool};
use pyo3::prelude::*;

use crate::drive::Attempt;
use crate::error::released;
use crate::input::{self, GivenPlan, ReadPlan};
use crate::policy::GivenPolicy;
use crate::report::Report;
use crate::run::Run;
use crate::session::Session;
use crate::value::serialized;

/// A policy, its tools and an optional store.
#[pyclass(frozen, module = "plangate._native")]
pub struct Gate {
    built: plangate::Gate,
    /// The gate with a store, which replaces `built` from the first session on. `None` if the caller passed
    /// `store=False`.
    durable: Option<OnceLock<plangate::Gate>>,
    default_policy: Option<String>,
}

#[derive(serde::Serialize)]
struct DryRun {
    #[serde(flatten)]
    sheet: Sheet,
    changes: Vec<FileChange>,
}

/// The fields of [`Submit`] that Python sets: the submitter, the key, `again` and `rehearse`.
#[derive(FromPyObject)]
struct How(Option<String>, Option<String>, bool, bool);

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
        folders: (Option<PathBuf>, Option<PathBuf>),
        secrets: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        let (policy, mut builder) = (GivenPolicy::of(policies)?, plangate::Gate::builder());
        let (store, (cwd, workspace)) = (store.map(StoreChoice::of).transpose()?, folders);
        let durable = (!matches!(store, Some(StoreChoice::Usual(false)))).then(OnceLock::new);
        builder = input::functions(&functions)?.into_iter().fold(builder, plangate::Builder::declare);
        if let Some(catalog) = input::catalog(catalog)? {
            builder = builder.catalog(catalog);
        }
        builder = secrets.into_iter().fold(builder, |builder, (name, value)| builder.secret(name, value));
        released(py, || {
            let cwd = std::path::absolute(cwd.unwrap_or_else(|| ".".into()))?;
            let loaded = policy.compile(&cwd)?.loaded.clone();
            let needs_one =
                loaded.policy.store.is_some() || workspace.is_some() || loaded.policy.workspace.is_some();
            let builder = match store.unwrap_or(StoreChoice::Usual(needs_one)) {
                StoreChoice::At(path) => builder.store(path),
                StoreChoice::Usual(true) => builder.default_store(),
                StoreChoice::Usual(false) => builder,
            };
            let default_policy = loaded.default_file.clone();
            Ok(Self {
                built: builder.cwd(cwd).workspace(workspace).loaded_policy(loaded).build()?,
                durable,
                default_policy,
            })
        })
    }

    #[getter]
    fn store(&self) -> Option<&std::ffi::OsStr> {
        self.gate().store().ok().map(|store| store.path().as_os_str())
    }

    fn check(&self, plan: &Bound<'_, PyAny>, context: Option<&Bound<'_, PyAny>>) -> PyResult<Report> {
        let (given, context) = (GivenPlan::of(plan)?, input::context(context)?);
        released(plan.py(), || {
            given.read()?.check(self.gate().checker(), context.as_ref(), self.default_policy.as_ref())
        })
    }

    fn dry_run<'py>(
        &self,
        plan: &Bound<'py, PyAny>,
        context: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let sheet = with_plan(&self.built, plan, context, |plan, context| {
            let proposal = self.gate().preview(plan, context)?;
            Ok(DryRun { sheet: proposal.sheet(&Options::default()), changes: proposal.diff()?.changes })
        })?;
        serialized(plan.py(), &sheet)
    }

    /// Submits a plan. During a rehearsal, `read` calls a Python tool, or declines by leaving the attempt untouched. If
    /// `read` raises, it is not called again and the exception is re-raised.
    fn submit(
        &self,
        plan: &Bound<'_, PyAny>,
        context: Option<&Bound<'_, PyAny>>,
        how: How,
        read: Py<PyAny>,
    ) -> PyResult<Run> {
        let How(submitter, key, again, rehearse) = how;
        let (how, mut raised) = (Submit { submitter, key, again, rehearse, ..Submit::default() }, None);
        let mut read = |call: &Call| {
            let attempt = Some(Attempt::new(call.clone())).filter(|_| raised.is_none())?;
            raised = Python::attach(|py| read.call1(py, (attempt.clone(),))).err();
            attempt.take()
        };
        let run = with_plan(&self.built, plan, context, |plan, context| {
            let proposal = self.gate().propose_as(how.submitter.as_deref(), plan, context)?;
            Ok(Run::new(self.gate().submit_with(proposal, how, &mut read)?))
        });
        raised.map_or(run, Err)
    }

    fn session(
        &self,
        py: Python<'_>,
        name: Option<String>,
        agent: Option<String>,
        context: Option<&Bound<'_, PyAny>>,
        observe: bool,
    ) -> PyResult<Session> {
        let joining = Joining { name, agent, context: input::context(context)?.unwrap_or_default(), observe };
        released(py, || {
            let durable = self.durable.as_ref().ok_or(Error::NoStore)?;
            Ok(Session::new(durable.get_or_init(|| self.built.durable()).join(joining)?))
        })
    }

    fn open(&self, py: Python<'_>, run: String) -> PyResult<Run> {
        released(py, || Ok(Run::new(self.gate().open(&run)?)))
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
            Ok(self.gate().store()?.list(&Filter { status, limit, ..Filter::default() })?)
        })?;
        serialized(py, &listings)
    }

    fn tools<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let definitions: Vec<_> =
            released(py, || Ok(self.gate().connect()?.tools().map(Tool::definition).collect()))?;
        serialized(py, &definitions)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.gate().close());
    }
}

impl Gate {
    fn gate(&self) -> &plangate::Gate {
        self.durable.as_ref().and_then(OnceLock::get).unwrap_or(&self.built)
    }
}

/// Parses a plan and passes it to `work`. If the plan is invalid, adds source locations to the findings.
fn with_plan<T: Send>(
    gate: &plangate::Gate,
    plan: &Bound<'_, PyAny>,
    context: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(Plan, Context) -> plangate::Result<T> + Send,
) -> PyResult<T> {
    let (given, context) = (GivenPlan::of(plan)?, input::context(context)?);
    released(plan.py(), || {
        let mut read = given.read()?;
        match work(read.plan().clone(), context.unwrap_or_default()) {
            Err(Error::Invalid(report)) => {
                if let ReadPlan::Text(document) = &mut read {
                    gate.secrets().conceal_source(document);
                }
                Err(read.locate(*report).into())
            }
            done => Ok(done?),
        }
    })
}
