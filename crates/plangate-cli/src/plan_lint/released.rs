//! `plan-lint PLAN`: the command line and the JSON of plan-lint 0.0.x.

use std::path::{Path, PathBuf};

use plangate::files;
use plangate_check::{Document, Finding, InputError, Report, Schema, Severity, Source, json, render};
use serde_json::{Value, json};

use crate::options::{self, PolicyOptions};
use crate::{Exit, output};

const SCHEMA_RULE: &str = "schema_invalid";

#[derive(clap::Args)]
pub(super) struct Lint {
    /// The plan
    #[arg(required = true)]
    plan: Option<PathBuf>,
    /// A YAML policy or a Rego file
    #[arg(short, long, value_name = "FILE")]
    policy: Vec<PathBuf>,
    /// Has no effect: a policy's type follows from its file's name
    #[arg(short = 't', long, value_name = "TYPE")]
    policy_type: Option<String>,
    /// A JSON Schema that the plan must also meet
    #[arg(short, long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The risk score at which a plan fails [default: the policy's, or 0.8]
    #[arg(short = 'r', long, value_name = "SCORE", value_parser = score)]
    fail_risk: Option<f64>,
    /// Has no effect: Rego always runs in-process
    #[arg(long)]
    opa: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Cli,
    Json,
}

impl Lint {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut loaded = PolicyOptions { policies: self.policy, tools: None }.load()?;
        loaded.policy.fail_risk_threshold = self.fail_risk.or(loaded.policy.fail_risk_threshold);
        let source = files::read_source(&self.plan.unwrap_or_default())?;
        let mismatch = self.schema.map(|schema| schema_mismatch(&schema, &source)).transpose()?.flatten();
        let document = Document::read(source)?;
        let mut report = options::checker(loaded)?.for_plan_lint().check_document(&document, None)?;
        if let Some(finding) = mismatch {
            report.violations.insert(0, finding);
            (report.valid, report.risk_score) = (false, 1.0);
        }
        let text = match self.format {
            Format::Cli => {
                render::text(&report, Some(&document), self.output.is_none() && output::has_color())
            }
            Format::Json => json::to_line(&result(&report)) + "\n",
        };
        output::deliver(&text, self.output.as_deref())?;
        Ok(Exit::passed_if(report.valid))
    }
}

fn schema_mismatch(schema: &Path, plan: &Source) -> Result<Option<Finding>, InputError> {
    let error = Schema::new(files::read_source(schema)?.parse()?).first_error(&plan.parse()?);
    Ok(error.map(|detail| Finding {
        rule: SCHEMA_RULE.to_owned(),
        severity: Severity::High,
        message: format!("The plan does not meet the schema in {}", schema.display()),
        detail,
        ..Finding::default()
    }))
}

/// Converts a report to the JSON of plan-lint's `ValidationResult`.
pub fn result(report: &Report) -> Value {
    let entry = |finding: &Finding| json!({"step": finding.step_index(), "code": code(&finding.rule), "msg": render::sentences(finding)});
    json!({
        "status": if !report.valid { "error" } else if report.is_clean() { "pass" } else { "warn" },
        "risk_score": report.risk_score,
        "errors": report.violations.iter().map(entry).collect::<Value>(),
        "warnings": report.warnings.iter().map(entry).collect::<Value>(),
    })
}

fn code(rule: &str) -> String {
    match rule {
        "invalid_parameters" => SCHEMA_RULE,
        "unauthorized_tool" => "tool_deny",
        "parameter_bounds" => "bound_violation",
        "denied_pattern" => "raw_secret",
        "dependency_cycle" => "loop_detected",
        "too_many_steps" => "max_steps_exceeded",
        other => other,
    }
    .to_uppercase()
}

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|score| *score > 0.0 && *score <= 1.0)
        .ok_or("expected a number above 0, up to 1")
}
