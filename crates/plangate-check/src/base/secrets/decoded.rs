//! Unescaped source text with offsets back into the source, so that a secret is found however it is escaped.

use std::ops::Range;

pub(super) struct Decoded {
    pub text: String,
    /// Where each replaced piece ends: in the decoded text, and in the source.
    ends: Vec<(usize, usize)>,
}

impl Decoded {
    /// The text with one level of backslash escapes undone, if it has any.
    pub fn unescaped(source: &str) -> Option<Self> {
        Self::of(source, &['\\'], escape)
    }

    /// Applies YAML folding: a line break becomes a space, and `''` one quote. `None` if nothing changes.
    pub fn folded(source: &str) -> Option<Self> {
        Self::of(source, &['\'', '\r', '\n'], |rest| match rest.strip_prefix('\'') {
            Some(after) => after.starts_with('\'').then_some(('\'', 2)),
            None => Some((' ', rest.len() - rest.trim_start().len())),
        })
    }

    /// Maps a range of the decoded text back to the source.
    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let passed = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
            passed.last().map_or(at, |(end, source_end)| at - end + source_end)
        };
        place(range.start)..place(range.end)
    }

    /// Decodes `source`. At each of `marks`, `read` may return a character and the number of bytes it replaces.
    fn of(source: &str, marks: &[char], read: fn(&str) -> Option<(char, usize)>) -> Option<Self> {
        let (mut text, mut ends, mut copied) = (String::new(), Vec::new(), 0);
        for (at, _) in source.match_indices(marks) {
            if at >= copied
                && let Some((character, length)) = read(&source[at..])
            {
                text.push_str(&source[copied..at]);
                text.push(character);
                copied = at + length;
                ends.push((text.len(), copied));
            }
        }
        (copied > 0).then(|| Self { text: text + &source[copied..], ends })
    }
}

/// Decodes the JSON or YAML escape at the start of `text` into its character and length.
fn escape(text: &str) -> Option<(char, usize)> {
    let code = |digits: Range<usize>| u32::from_str_radix(text.get(digits)?, 16).ok();
    let numbered = |length| Some((char::from_u32(code(2..length)?)?, length));
    let surrogates = || {
        let units = [u16::try_from(code(2..6)?).ok()?, u16::try_from(code(8..12)?).ok()?];
        Some((char::decode_utf16(units).next()?.ok()?, 12))
    };
    match *text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'x' => numbered(4),
        b'u' => numbered(6).or_else(surrogates),
        b'U' => numbered(10),
        mark @ (b'"' | b'\\' | b'/') => Some((char::from(mark), 2)),
        _ => None,
    }
}
