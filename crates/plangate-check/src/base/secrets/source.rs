//! Masks a plan's source text, preserving all byte offsets and line breaks.

use std::borrow::Cow;
use std::ops::Range;

use super::covered;
use super::decoded::Decoded;
use super::mask::suspected;

/// The deepest escaping handled: a JSON body, inside a command, inside arguments encoded as a JSON string.
const ESCAPE_LEVELS: usize = 3;
/// Each credential costs a pass over its scalar, so a scalar with more is masked whole.
const MOST_LOCATED: usize = 64;

/// A scalar of the plan that holds something like a credential.
pub(crate) struct Scalar<'a> {
    /// Its range in the source. If the arguments are one JSON-encoded string, they all share that string's span.
    pub span: Range<usize>,
    pub text: Cow<'a, str>,
    /// The parts of `text` to hide. The rest of it is shown, whatever it looks like.
    pub hidden: Vec<Range<usize>>,
}

/// Masks the `hidden` ranges of `scalars` in `source`, anything credential-like outside those scalars, and the ranges
/// in `known`.
pub(crate) fn mask_source<'a>(
    source: &'a str,
    scalars: &[Scalar<'_>],
    known: &[Range<usize>],
) -> Cow<'a, str> {
    let mut spans: Vec<_> = scalars.iter().map(|scalar| scalar.span.clone()).collect();
    spans.sort_by_key(|span| span.start);
    let mut ranges = suspected_under_escapes(source, ESCAPE_LEVELS);
    ranges.retain(|range| {
        let before = &spans[..spans.partition_point(|span| span.start <= range.start)];
        before.last().is_none_or(|span| span.end <= range.start)
    });
    ranges.extend_from_slice(known);
    for scalar in scalars {
        let (start, written) = (scalar.span.start, &source[scalar.span.clone()]);
        let parts = scalar.hidden.iter().zip(0..);
        let found =
            parts.map(|(part, count)| locate(written, &scalar.text, part).filter(|_| count < MOST_LOCATED));
        match found.collect::<Option<Vec<_>>>() {
            Some(found) => {
                ranges.extend(found.concat().iter().map(|range| start + range.start..start + range.end))
            }
            None => ranges.push(scalar.span.clone()),
        }
        // A YAML alias has its value at an anchor somewhere else.
        if written.starts_with('*') {
            let anchor = source.find(&written.replacen('*', "&", 1)).map(|at| at + written.len());
            ranges.extend(anchor.map(|at| at..source[at..].find('\n').map_or(source.len(), |end| at + end)));
        }
    }
    covered(source, ranges, |secret| {
        secret.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect()
    })
}

/// Maps `part` of a scalar's decoded `text` to ranges in its source form, `written`.
fn locate(written: &str, text: &str, part: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let literal = &text[part.clone()];
    let place = text[..part.start].matches(literal).count();
    let count = text.matches(literal).count();
    let search = |written: &str| {
        let all: Vec<_> = written.match_indices(literal).map(|(at, _)| at..at + literal.len()).collect();
        match all.get(place) {
            Some(one) if all.len() == count => Some(vec![one.clone()]),
            _ if all.len() <= count => None,
            // Other scalars share this span, so take only the matches that look like credentials, if any do.
            _ => {
                let introduced: Vec<_> = suspected(written).filter(|range| all.contains(range)).collect();
                (!introduced.is_empty()).then_some(introduced)
            }
        }
    };
    let in_folded = || {
        let folded = Decoded::folded(written)?;
        Some(search(&folded.text)?.into_iter().map(|range| folded.in_source(range)).collect())
    };
    under_escapes(written, ESCAPE_LEVELS, &search).or_else(in_folded)
}

/// Runs `search` on `text`, and retries after removing each of up to `levels` levels of backslash escapes.
fn under_escapes(
    text: &str,
    levels: usize,
    search: &dyn Fn(&str) -> Option<Vec<Range<usize>>>,
) -> Option<Vec<Range<usize>>> {
    search(text).or_else(|| {
        let inner = Decoded::unescaped(text).filter(|_| levels > 0)?;
        Some(
            under_escapes(&inner.text, levels - 1, search)?
                .into_iter()
                .map(|range| inner.in_source(range))
                .collect(),
        )
    })
}

fn suspected_under_escapes(text: &str, levels: usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = suspected(text).collect();
    if levels > 0
        && let Some(inner) = Decoded::unescaped(text)
    {
        let found = suspected_under_escapes(&inner.text, levels - 1);
        ranges.extend(found.into_iter().map(|range| inner.in_source(range)));
    }
    ranges
}
