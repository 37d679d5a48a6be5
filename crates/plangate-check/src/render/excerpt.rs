//! Extracts the source text to show with a finding.

use std::ops::Range;

use serde_json::Value;

use crate::base::json;
use crate::base::secrets::{Scalar, mask_source, masked_in};
use crate::base::source::Spans;
use crate::base::text::is_invisible;
use crate::{Document, Finding, Plan, Report};

/// For a long line, how many bytes are shown before the value, of the value, and after it.
const BEFORE: usize = 48;
const LONGEST_VALUE: usize = 160;
const AFTER: usize = 24;

pub(super) struct Excerpts<'a> {
    document: &'a Document,
    spans: Spans<'a>,
    /// The text with its secrets masked in place.
    text: String,
    line_starts: Vec<usize>,
}

/// One source line, or part of one, and the range of the reported value in it.
pub(super) struct Excerpt {
    pub text: String,
    pub line: usize,
    pub value: Range<usize>,
}

impl<'a> Excerpts<'a> {
    pub fn of(document: &'a Document, report: &Report) -> Self {
        let (plan, spans) = (&document.plan, document.spans());
        let scalar = |pointer: &str, text: String, hidden| Scalar {
            span: document.span(&spans, pointer),
            text: text.into(),
            hidden,
        };
        let mut reported: Vec<_> = report.credential_pointers().collect();
        reported.sort_unstable();
        let mut scalars = Vec::new();
        for (above, part) in parts(plan) {
            let first = reported.partition_point(|pointer| *pointer < above.as_str());
            for pointer in reported[first..].iter().map_while(|pointer| pointer.strip_prefix(&above)) {
                if let Some(text) = part.pointer(&format!("/{pointer}")).map(json::as_text) {
                    let all = 0..text.len();
                    scalars.push(scalar(&format!("{above}{pointer}"), text.into_owned(), vec![all]));
                }
            }
            scalars.extend(masked_in(part).into_iter().map(|masked| {
                scalar(&format!("{above}{}", &masked.pointer[1..]), masked.text, masked.ranges)
            }));
        }
        let text = mask_source(document.text().text, &scalars, document.hidden()).into_owned();
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        Self { document, spans, text, line_starts }
    }

    pub fn of_finding(&self, finding: &Finding) -> Excerpt {
        self.around(self.document.span_of(&self.spans, finding))
    }

    pub fn at(&self, pointer: &str) -> Excerpt {
        self.around(self.document.span(&self.spans, pointer))
    }

    fn around(&self, span: Range<usize>) -> Excerpt {
        let text = &self.text;
        let line = self.line_starts.partition_point(|start| *start <= span.start) - 1;
        let line_start = self.line_starts[line];
        let line_end = line_start
            + text[line_start..self.line_starts.get(line + 1).copied().unwrap_or(text.len())]
                .trim_end()
                .len();
        let start = text.floor_char_boundary(span.start.min(line_end));
        let end = text.floor_char_boundary(span.end.min(line_end).min(start + LONGEST_VALUE)).max(start);
        let is_short = line_end - line_start <= BEFORE + LONGEST_VALUE / 2;
        let (from, to) = if is_short {
            (line_start, line_end)
        } else {
            (
                text.ceil_char_boundary(start.saturating_sub(BEFORE).max(line_start)),
                text.floor_char_boundary((end + AFTER).min(line_end)),
            )
        };
        let shown = |range: Range<usize>| text[range].replace('\t', "    ").replace(is_invisible, "\u{FFFD}");
        let before = format!("{}{}", if from > line_start { "..." } else { "" }, shown(from..start));
        let value = shown(start..end);
        Excerpt {
            value: before.len()..before.len() + value.len(),
            text: format!("{before}{value}{}{}", shown(end..to), if to < line_end { "..." } else { "" }),
            line: line + self.document.text().first_line,
        }
    }
}

/// Serialises the plan one step at a time, since a large plan is slow to copy whole. Each part comes with its JSON
/// pointer prefix.
fn parts(plan: &Plan) -> impl Iterator<Item = (String, Value)> {
    let Plan { title, context, steps, extra, .. } = plan;
    let rest =
        Plan { title: title.clone(), context: context.clone(), extra: extra.clone(), ..Plan::default() };
    let steps =
        steps.iter().enumerate().map(|(index, step)| (format!("/steps/{index}/"), serde_json::json!(step)));
    steps.chain([("/".to_owned(), serde_json::json!(rest))])
}
