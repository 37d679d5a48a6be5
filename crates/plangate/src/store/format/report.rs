//! The stored form of reports and verdicts, the results of the first and second checks.

use plangate_check::{Amount, Charge, Finding, Location, Payment, Report, Severity, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::nested;

nested::stored_as! {
    Report => StoredReport,
    Verdict => StoredVerdict,
    Finding => StoredFinding,
    Severity => StoredSeverity,
    Location => StoredLocation,
    Payment => StoredPayment,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Report")]
struct StoredReport {
    version: u32,
    source: Option<String>,
    valid: bool,
    risk_score: f64,
    #[serde(with = "nested")]
    violations: Vec<Finding>,
    #[serde(with = "nested")]
    warnings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(default, with = "nested", skip_serializing_if = "Option::is_none")]
    location: Option<Location>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Verdict")]
struct StoredVerdict {
    #[serde(with = "nested")]
    violations: Vec<Finding>,
    #[serde(with = "nested")]
    warnings: Vec<Finding>,
    #[serde(with = "nested")]
    payments: Vec<Payment>,
    #[serde(skip)]
    is_skipped: bool,
    #[serde(skip)]
    list: Option<Value>,
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    charges: Vec<Charge>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Finding")]
struct StoredFinding {
    rule: String,
    #[serde(with = "nested")]
    severity: Severity,
    category: String,
    step_id: Option<String>,
    message: String,
    detail: String,
    help: String,
    path: String,
    #[serde(with = "nested")]
    location: Option<Location>,
    metadata: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Severity", rename_all = "snake_case")]
enum StoredSeverity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Location")]
struct StoredLocation {
    line: usize,
    column: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Payment")]
struct StoredPayment {
    recipient: String,
    amount: Amount,
}
