//! A report and its findings. Python objects are made only for the parts that are asked for.

use plangate_check::{Document, json, render};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyType};

use crate::error::Raise;
use crate::value::serialized;

/// The verdict on one plan. It is true if the plan is valid, and prints as the command line shows it.
#[pyclass(frozen, module = "plangate")]
pub struct Report {
    report: plangate::Report,
    document: Option<Box<Document>>,
    violations: PyOnceLock<Py<PyList>>,
    warnings: PyOnceLock<Py<PyList>>,
}

/// One thing that a rule found.
#[pyclass(frozen, eq, module = "plangate")]
#[derive(PartialEq)]
pub struct Finding(plangate::Finding);

/// What `pickle` calls to get an object back, and with what.
type Reduced<'py> = (Bound<'py, PyAny>, (String,));

impl Report {
    pub fn new(report: plangate::Report, document: Option<Box<Document>>) -> Self {
        Self { report, document, violations: PyOnceLock::new(), warnings: PyOnceLock::new() }
    }
}

#[pymethods]
impl Report {
    /// Whether the plan may be approved and run.
    #[getter]
    fn valid(&self) -> bool {
        self.report.valid
    }

    fn _as_plan_lint<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &plangate_cli::plan_lint::result(&self.report))
    }

    /// `valid`, as Plan-Lint calls it.
    #[getter]
    fn is_valid(&self) -> bool {
        self.report.valid
    }

    /// From 0 to 1: one weight for each rule that fired.
    #[getter]
    fn risk_score(&self) -> f64 {
        self.report.risk_score
    }

    /// The file that the plan came from.
    #[getter]
    fn source(&self) -> Option<&str> {
        self.report.source.as_deref()
    }

    /// Findings that make the plan invalid.
    #[getter]
    fn violations(&self, py: Python<'_>) -> PyResult<&Py<PyList>> {
        self.violations.get_or_try_init(py, || listed(py, &self.report.violations))
    }

    /// Findings that a person should see before approving.
    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<&Py<PyList>> {
        self.warnings.get_or_try_init(py, || listed(py, &self.report.warnings))
    }

    /// The findings as plain lines that tell a model how to repair its plan.
    fn feedback(&self) -> String {
        render::repair(&self.report)
    }

    /// The object that `plangate check --format json` prints.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.report)
    }

    /// That object as one line of JSON.
    fn to_json(&self) -> String {
        json::to_line(&self.report)
    }

    /// Reads what `to_json` or the command line wrote.
    #[staticmethod]
    fn from_json(text: String) -> PyResult<Self> {
        Ok(Self::new(serde_json::from_str(&text).map_err(Raise::from)?, None))
    }

    fn _repr_html_(this: &Bound<'_, Self>) -> PyResult<String> {
        let verdict = render::verdict(&this.get().report);
        this.py().import("plangate._notebook")?.call_method1("report_html", (this, verdict))?.extract()
    }

    fn __bool__(&self) -> bool {
        self.report.valid
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.report == other.report
    }

    fn __str__(&self) -> String {
        render::text(&self.report, self.document.as_deref(), false).trim_end().to_owned()
    }

    fn __repr__(&self) -> String {
        format!("<Report {}>", render::verdict(&self.report))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Reduced<'py>> {
        Ok((this.get_type().getattr("from_json")?, (this.get().to_json(),)))
    }
}

#[pymethods]
impl Finding {
    /// The rule's name.
    #[getter]
    fn rule(&self) -> &str {
        &self.0.rule
    }

    /// `"low"`, `"medium"`, `"high"` or `"critical"`.
    #[getter]
    fn severity(&self) -> &'static str {
        self.0.severity.as_str()
    }

    /// The kind of concern, such as `"security"`.
    #[getter]
    fn category(&self) -> &str {
        &self.0.category
    }

    /// The step, unless the finding is about the whole plan.
    #[getter]
    fn step_id(&self) -> Option<&str> {
        self.0.step_id.as_deref()
    }

    /// What is wrong.
    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    /// Why, in terms of this plan.
    #[getter]
    fn detail(&self) -> &str {
        &self.0.detail
    }

    /// How to repair the plan.
    #[getter]
    fn help(&self) -> &str {
        &self.0.help
    }

    /// The value in question, as a JSON pointer into the plan's canonical form.
    #[getter]
    fn path(&self) -> &str {
        &self.0.path
    }

    /// The `line` and `column` of that value, if the plan was text.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0.location)
    }

    /// More facts, which depend on the rule.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0.metadata)
    }

    /// The finding as the JSON report has it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0)
    }

    #[classmethod]
    fn _unpickle(_class: &Bound<'_, PyType>, text: String) -> PyResult<Self> {
        Ok(Self(serde_json::from_str(&text).map_err(Raise::from)?))
    }

    fn __str__(&self) -> String {
        plangate_check::visible(&format!("{}: {}", self.0.rule, render::sentences(&self.0))).into_owned()
    }

    fn __repr__(&self) -> String {
        let plangate::Finding { rule, severity, step_id, message, .. } = &self.0;
        let step = step_id.as_ref().map(|id| format!(" in {id}")).unwrap_or_default();
        plangate_check::visible(&format!("<Finding {rule} ({severity}){step}: {message}>")).into_owned()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Reduced<'py>> {
        Ok((this.get_type().getattr("_unpickle")?, (json::to_line(&this.get().0),)))
    }
}

fn listed(py: Python<'_>, findings: &[plangate::Finding]) -> PyResult<Py<PyList>> {
    Ok(PyList::new(py, findings.iter().cloned().map(Finding))?.unbind())
}
