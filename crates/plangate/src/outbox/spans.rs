//! Exports runs and calls as OpenTelemetry spans, following the GenAI conventions. Spans contain no parameters, results
//! or error text.
//!
//! Spans are built from the journal and their IDs derive from the run's ID, so a run stays in one trace when another
//! process resumes it.

use percent_encoding::percent_decode_str;
use plangate_machine::{Entry, Record, State, Then, Time};
use prost::Message as _;

use super::Post;
use super::otlp::*;
use crate::call::idempotency_key;
use crate::digest::{hash, hex};
use crate::store::OutboxMessage;
use crate::{CallId, History, RunStatus};

/// The OTLP collector configured by the standard `OTEL_*` environment variables.
#[derive(Clone)]
pub(super) struct Collector {
    pub url: String,
    headers: Vec<(String, String)>,
    service: String,
}

/// The trace that a run is a part of.
struct Trace {
    id: Vec<u8>,
    parent: Vec<u8>,
    is_sampled: bool,
}

impl Collector {
    pub fn from_environment() -> Option<Self> {
        let variable =
            |name: &str| std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.trim().is_empty());
        let url = variable("EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| {
            Some(format!("{}/v1/traces", variable("EXPORTER_OTLP_ENDPOINT")?.trim().trim_end_matches('/')))
        })?;
        let says =
            |name, word: &str| variable(name).is_some_and(|value| value.trim().eq_ignore_ascii_case(word));
        let listed = variable("EXPORTER_OTLP_TRACES_HEADERS")
            .or_else(|| variable("EXPORTER_OTLP_HEADERS"))
            .unwrap_or_default();
        let header = |(name, value): (&str, &str)| {
            (name.trim().to_owned(), percent_decode_str(value.trim()).decode_utf8_lossy().into_owned())
        };
        (!says("SDK_DISABLED", "true") && !says("TRACES_EXPORTER", "none")).then(|| Self {
            url,
            headers: listed.split(',').filter_map(|entry| entry.split_once('=')).map(header).collect(),
            service: variable("SERVICE_NAME").unwrap_or("plangate".to_owned()),
        })
    }

    pub fn request(&self, spans: &[OutboxMessage]) -> Post {
        let scope = InstrumentationScope {
            name: "plangate".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        let resource_spans = ResourceSpans {
            resource: Some(Resource {
                attributes: attributes([("service.name", Some(self.service.clone()))]),
            }),
            scope_spans: Some(ScopeSpans {
                scope: Some(scope),
                spans: spans.iter().map(|span| span.body.clone()).collect(),
            }),
        };
        let kind = ("content-type".to_owned(), "application/x-protobuf".to_owned());
        let body = Export { resource_spans: Some(resource_spans) }.encode_to_vec();
        (self.url.clone(), self.headers.iter().cloned().chain([kind]).collect(), body)
    }
}

impl Trace {
    fn given_to(run: &State) -> Option<Self> {
        Self::parse(run.submission.traceparent.as_ref()?)
    }

    fn parse(context: &str) -> Option<Self> {
        let bytes = |text: &str, length: usize| {
            let pairs = (0..length).map(|at| u8::from_str_radix(text.get(2 * at..2 * at + 2)?, 16).ok());
            pairs.collect::<Option<Vec<_>>>().filter(|bytes| hex(bytes) == text)
        };
        let parts = Vec::from_iter(context.split('-'));
        let ["00", id, parent, flags] = parts[..] else { return None };
        let trace =
            Self { id: bytes(id, 16)?, parent: bytes(parent, 8)?, is_sampled: bytes(flags, 1)?[0] & 1 == 1 };
        [&trace.id, &trace.parent].iter().all(|id| id.iter().any(|byte| *byte != 0)).then_some(trace)
    }

    fn of(run: &State) -> Self {
        let own = || Self {
            id: hash(&[run.submission.run_id.as_bytes()])[..16].into(),
            parent: Vec::new(),
            is_sampled: true,
        };
        Self::given_to(run).unwrap_or_else(own)
    }
}

pub(crate) fn is_traceparent(text: &str) -> bool {
    Trace::parse(text).is_some()
}

/// Returns the `traceparent` to pass to the tool for an attempt. It names the attempt's span if that is exported, and
/// otherwise is the one that the run was submitted with.
pub(crate) fn traceparent_for(run: &State, call: CallId, attempt: u32, is_exported: bool) -> Option<String> {
    let trace = if is_exported { Trace::of(run) } else { Trace::given_to(run)? };
    let parent = if is_exported && trace.is_sampled { call_id(run, call, attempt) } else { trace.parent };
    Some(format!("00-{}-{}-0{}", hex(&trace.id), hex(&parent), u8::from(trace.is_sampled)))
}

/// Encodes the spans that end in the entries after the first `stored`. A run gets a span each time it stops.
pub(super) fn of(run: &History, stored: usize, title: impl Fn() -> Option<String>) -> Vec<Vec<u8>> {
    let (state, entries, trace) = (run.state(), run.entries(), Trace::of(run.state()));
    let span = |(place, entry): (usize, &Entry)| {
        let last_stop = state.stops.iter().rfind(|(seq, _)| *seq < entry.seq);
        let (since, began) = last_stop.copied().unwrap_or((0, state.created_at));
        let stretch = span_id(&format!("{}-after-{since}", run.id()));
        let span = match &entry.record {
            Record::Ended { call, then, unknown, .. } => {
                let is_its = |earlier: &&Entry| matches!(&earlier.record, Record::Intent { call: own, .. } | Record::Ended { call: own, .. } if own == call);
                let intent = entries[..place].iter().rfind(is_its)?;
                let Record::Intent { attempt, .. } = intent.record else { return None };
                let error =
                    (*then != Then::Done).then_some(if *unknown { "unknown_outcome" } else { "tool_error" });
                Span {
                    parent_span_id: stretch,
                    start: nanoseconds(intent.at),
                    ..of_call(state, *call, attempt, error)
                }
            }
            Record::Stopped { .. } | Record::Rejected { .. }
                if !matches!(entries.get(place + 1), Some(Entry { record: Record::Stopped { .. }, .. })) =>
            {
                let status =
                    if let Record::Stopped { status } = entry.record { status } else { RunStatus::Rejected };
                Span {
                    span_id: stretch,
                    parent_span_id: trace.parent.clone(),
                    start: nanoseconds(began),
                    ..of_run(state, status, title())
                }
            }
            _ => return None,
        };
        Some(
            Span { trace_id: trace.id.clone(), kind: INTERNAL, end: nanoseconds(entry.at), ..span }
                .encode_to_vec(),
        )
    };
    entries.iter().enumerate().skip(stored).filter(|_| trace.is_sampled).filter_map(span).collect()
}

fn of_run(run: &State, status: RunStatus, title: Option<String>) -> Span {
    let title = title.map(|title| title.chars().take(100).collect::<String>());
    let error = matches!(status, RunStatus::Failed | RunStatus::NeedsReview | RunStatus::PartlyRolledBack)
        .then(|| status.as_str());
    Span {
        name: format!("invoke_workflow {}", title.as_deref().unwrap_or_default()).trim_end().to_owned(),
        attributes: attributes([
            ("gen_ai.operation.name", Some("invoke_workflow".to_owned())),
            ("gen_ai.workflow.name", title),
            ("gen_ai.agent.name", run.submission.submitter.clone()),
            ("gen_ai.conversation.id", run.submission.session.as_ref().map(|session| session.name.clone())),
            ("plangate.run.id", Some(run.submission.run_id.clone())),
            ("plangate.run.status", Some(status.as_str().to_owned())),
            ("error.type", error.map(str::to_owned)),
        ]),
        status: error.map(|_| SpanStatus { code: ERROR }),
        ..Span::default()
    }
}

fn of_call(run: &State, call: CallId, attempt: u32, error: Option<&str>) -> Span {
    let preview = &run.terms.previews[call.step];
    let tool = if call.undo {
        preview.undo.as_ref().map_or("restore", |undo| &undo.tool)
    } else {
        &preview.call.tool
    };
    Span {
        span_id: call_id(run, call, attempt),
        name: format!("execute_tool {tool}"),
        attributes: attributes([
            ("gen_ai.operation.name", Some("execute_tool".to_owned())),
            ("gen_ai.tool.name", Some(tool.to_owned())),
            ("gen_ai.tool.call.id", Some(idempotency_key(&run.submission.run_id, call))),
            ("plangate.run.id", Some(run.submission.run_id.clone())),
            ("plangate.step.id", Some(run.terms.steps[call.step].id.clone())),
            ("error.type", error.map(str::to_owned)),
        ]),
        status: error.map(|_| SpanStatus { code: ERROR }),
        ..Span::default()
    }
}

fn call_id(run: &State, call: CallId, attempt: u32) -> Vec<u8> {
    span_id(&format!("{}-{attempt}", idempotency_key(&run.submission.run_id, call)))
}

fn span_id(name: &str) -> Vec<u8> {
    hash(&[name.as_bytes()])[..8].into()
}

fn nanoseconds(time: Time) -> u64 {
    time.saturating_mul(1_000_000)
}

fn attributes<const N: usize>(entries: [(&str, Option<String>); N]) -> Vec<Attribute> {
    let entry = |(key, value): (&str, Option<String>)| {
        Some(Attribute { key: key.to_owned(), value: Some(AnyValue { text: Some(value?) }) })
    };
    entries.into_iter().filter_map(entry).collect()
}
