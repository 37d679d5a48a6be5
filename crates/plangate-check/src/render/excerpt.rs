//! The piece of a plan's own text that a finding is shown in.

use std::ops::Range;

use crate::base::json;
use crate::base::secrets::{Scalar, mask_source, masked_in};
use crate::base::source::Spans;
use crate::base::text::is_invisible;
use crate::{Document, Report};

/// Bytes of a long line that are shown before a value, of the value, and after it.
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

/// One line, or a part of it, and the value in it.
pub(super) struct Excerpt {
    pub text: String,
    pub line: usize,
    pub value: Range<usize>,
}

impl<'a> Excerpts<'a> {
    pub fn of(document: &'a Document, report: &Report) -> Self {
        let (plan, spans) = (serde_json::to_value(&document.plan).unwrap_or_default(), document.spans());
        let scalar = |pointer: &str, text: String, hidden| Scalar {
            span: document.span(&spans, pointer),
            text: text.into(),
            hidden,
        };
        let whole = |pointer: &str| {
            let text = json::as_text(plan.pointer(pointer)?).into_owned();
            let all = 0..text.len();
            Some(scalar(pointer, text, vec![all]))
        };
        let reported: Vec<_> = report.credential_pointers().filter_map(whole).collect();
        let masked =
            masked_in(plan).into_iter().map(|masked| scalar(&masked.pointer, masked.text, masked.ranges));
        let scalars: Vec<_> = masked.chain(reported).collect();
        let text = mask_source(document.text().text, &scalars).into_owned();
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        Self { document, spans, text, line_starts }
    }

    pub fn at(&self, pointer: &str) -> Excerpt {
        let (text, span) = (&self.text, self.document.span(&self.spans, pointer));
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
