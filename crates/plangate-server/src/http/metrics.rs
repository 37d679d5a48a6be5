//! `/metrics`. Run metrics are computed from the store's records, so they cover every process that uses the store.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use plangate::interface::{RecordStream, StoreEvent};
use plangate::{CallId, Filter, Finding, Gate, History, LogLine, RunStatus};
use plangate_machine::{Approval, Entry, Record, Ruling, Then};
use tokio::task::block_in_place;

use super::Shared;
use crate::problem::Result;

/// The bucket bounds of the approval-wait histogram, in seconds.
const WAITS: [u64; 8] = [10, 30, 60, 300, 900, 3600, 4 * 3600, 24 * 3600];
/// The most series per counter. Agents choose the names of refused tools, so further names are counted as `other`.
const MOST_SERIES: usize = 1000;

pub(super) struct Metrics {
    /// For each status code, the number of responses and their total duration.
    answers: Mutex<BTreeMap<u16, (u64, Duration)>>,
    /// A cursor over the records written since the server started, and their counts. Each scrape advances the cursor.
    records: Mutex<(RecordStream, Counts)>,
}

#[derive(Default)]
struct Counts {
    findings: Counter,
    calls: Counter,
    /// How many approvals came within each of [`WAITS`].
    waits: [u64; WAITS.len()],
    approvals: u64,
    waited: Duration,
}

/// A counter with two labels, such as a tool's name and an outcome.
#[derive(Default)]
struct Counter(BTreeMap<(String, &'static str), u64>);

pub(super) async fn read(State(app): Shared) -> Result<impl IntoResponse> {
    let text = block_in_place(|| app.metrics.text(&app.service.gate))?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}

impl Metrics {
    pub fn new(gate: &Gate) -> Result<Self> {
        let records = gate.records(gate.store()?.last_record()?);
        Ok(Self { answers: Mutex::default(), records: Mutex::new((records, Counts::default())) })
    }

    pub fn count(&self, status: StatusCode, took: Duration) {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, total) = answers.entry(status.as_u16()).or_default();
        (*count, *total) = (*count + 1, *total + took);
    }

    fn text(&self, gate: &Gate) -> Result<String> {
        let mut text = heading("plangate_runs", "gauge", "Runs in the store.");
        for status in RunStatus::ALL {
            let count = gate.store()?.count(&Filter { status: Some(status), ..Filter::default() })?;
            let _ = writeln!(text, "plangate_runs{{status=\"{}\"}} {count}", status.as_str());
        }
        let (records, counts) = &mut *self.records.lock().unwrap_or_else(PoisonError::into_inner);
        records.read(|record| -> Result<()> {
            counts.add(&record.event);
            Ok(())
        })?;
        text += &counts.text();
        let name = "plangate_http_request_duration_seconds";
        text += &heading(name, "summary", "Time until the answer's head.");
        for (code, (count, total)) in self.answers.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let _ = writeln!(text, "{name}_sum{{code=\"{code}\"}} {}", total.as_secs_f64());
            let _ = writeln!(text, "{name}_count{{code=\"{code}\"}} {count}");
        }
        Ok(text)
    }
}

impl Counts {
    fn add(&mut self, event: &StoreEvent<'_>) {
        match event {
            StoreEvent::OfRun { line, run } => self.add_line(line, run),
            StoreEvent::OfRefusal { kind: "refused", refused } => {
                self.add_findings(&refused.report.violations, &refused.report.warnings);
                refused.tools.iter().for_each(|tool| self.calls.add(tool, "refused"));
            }
            StoreEvent::OfRefusal { .. } => {}
        }
    }

    fn add_line(&mut self, line: &LogLine, run: &History) {
        let tool = |call: &CallId| {
            let preview = run.state().terms.previews.get(call.step)?;
            Some(&if call.undo { preview.undo.as_ref()? } else { &preview.call }.tool)
        };
        let (call, outcome) = match &line.record {
            Record::Submitted { terms, .. } => return self.add_findings(&[], &terms.report.warnings),
            Record::Approved(Approval { by: Some(_), .. }) => return self.add_wait(line.seq, run),
            Record::Checked { call, verdict, ruling: ruling @ (Ruling::Pause | Ruling::Refuse) } => {
                self.add_findings(&verdict.violations, &verdict.warnings);
                (call, if *ruling == Ruling::Pause { "paused" } else { "refused" })
            }
            Record::Ended { call, then: Then::Done, .. } => (call, "completed"),
            Record::Ended { call, unknown, .. } => (call, if *unknown { "unknown" } else { "failed" }),
            _ => return,
        };
        tool(call).into_iter().for_each(|tool| self.calls.add(tool, outcome));
    }

    fn add_findings(&mut self, violations: &[Finding], warnings: &[Finding]) {
        violations.iter().for_each(|finding| self.findings.add(&finding.rule, "violation"));
        warnings.iter().for_each(|finding| self.findings.add(&finding.rule, "warning"));
    }

    fn add_wait(&mut self, seq: u64, run: &History) {
        let mut earlier = run.entries().iter().filter(|entry| entry.seq <= seq);
        let asks =
            |entry: &&Entry| matches!(entry.record, Record::Submitted { .. } | Record::Reopened { .. });
        let (Some(approval), Some(asked)) = (earlier.next_back(), earlier.rfind(asks)) else { return };
        let waited = Duration::from_millis(approval.at.saturating_sub(asked.at));
        for (count, bound) in self.waits.iter_mut().zip(WAITS) {
            *count += u64::from(waited <= Duration::from_secs(bound));
        }
        (self.approvals, self.waited) = (self.approvals + 1, self.waited + waited);
    }

    fn text(&self) -> String {
        let mut text =
            self.findings.text("plangate_findings_total", "What the checks found.", ["rule", "level"]);
        text += &self.calls.text("plangate_calls_total", "What came of calls.", ["tool", "outcome"]);
        let name = "plangate_approval_wait_seconds";
        text += &heading(name, "histogram", "How long a run waited for a person to approve it.");
        let buckets =
            WAITS.iter().map(u64::to_string).zip(self.waits).chain([("+Inf".to_owned(), self.approvals)]);
        text.extend(buckets.map(|(bound, count)| format!("{name}_bucket{{le=\"{bound}\"}} {count}\n")));
        text + &format!("{name}_sum {}\n{name}_count {}\n", self.waited.as_secs_f64(), self.approvals)
    }
}

impl Counter {
    fn add(&mut self, name: &str, word: &'static str) {
        let mut key = (name.chars().take(100).collect(), word);
        if self.0.len() >= MOST_SERIES && !self.0.contains_key(&key) {
            key.0 = "other".to_owned();
        }
        *self.0.entry(key).or_default() += 1;
    }

    fn text(&self, metric: &str, help: &str, [first, second]: [&str; 2]) -> String {
        let line = |((name, word), count): (&(String, &str), &u64)| {
            let name = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            format!("{metric}{{{first}=\"{name}\",{second}=\"{word}\"}} {count}\n")
        };
        heading(metric, "counter", help) + &String::from_iter(self.0.iter().map(line))
    }
}

fn heading(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n")
}
