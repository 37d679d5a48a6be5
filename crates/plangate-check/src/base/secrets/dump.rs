//! The layout of hex dumps, as `od`, `xxd` and `hexdump` print them.

use std::ops::Range;

/// The fewest digits in the offset that a line starts with.
const OFFSET_DIGITS: usize = 6;

/// The two columns of a dump that shows its bytes both as hex and as text.
#[derive(Default)]
pub(super) struct Columns {
    /// Each group of hex digits.
    pub hex: Vec<Range<usize>>,
    /// The text of each line.
    pub text: Vec<Range<usize>>,
}

impl Columns {
    pub fn of(text: &str) -> Self {
        let mut columns = Self::default();
        // Fast path: almost no text is a dump, and a dump's offsets contain `000`.
        if !text.contains("000") {
            return columns;
        }
        let place = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        for (hex, shown) in text.lines().map(str::trim_start).filter_map(split_line) {
            columns.hex.extend(hex.split_ascii_whitespace().map(place));
            columns.text.push(place(shown));
        }
        columns
    }
}

/// Renders `secret` as a dump's text column does, with dots for unprintable bytes.
pub(super) fn dotted(secret: &str) -> String {
    secret.bytes().map(|byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' }).collect()
}

/// The length of the offset that `line` starts with, or 0.
pub(super) fn offset_length(line: &[u8]) -> usize {
    let digits = line.iter().take(9).take_while(|byte| byte.is_ascii_hexdigit()).count();
    let is_offset = (OFFSET_DIGITS..=8).contains(&digits) && line[0] == b'0';
    if is_offset && matches!(line.get(digits), Some(b' ' | b':')) { digits } else { 0 }
}

/// Splits a dump line into its hex and text columns.
fn split_line(line: &str) -> Option<(&str, &str)> {
    let rest = Some(offset_length(line.as_bytes())).filter(|length| *length > 0).map(|at| &line[at..])?;
    let Some(rest) = rest.strip_prefix(':') else {
        let between = |opening, closing| rest.strip_suffix(closing)?.split_once(opening);
        return between("  |", '|').or_else(|| between("  >", '<'));
    };
    // `xxd` has no delimiter and its text may start with a space, so find that column by counting the bytes.
    let (hex, padded) = rest.split_once("  ")?;
    let bytes = hex.bytes().filter(u8::is_ascii_hexdigit).count() / 2;
    Some((hex, padded.get(padded.len().saturating_sub(bytes)..)?))
}
