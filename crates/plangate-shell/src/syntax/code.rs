//! A tokenizer for Python, JavaScript and similar languages: enough to distinguish calls from strings and comments.

use crate::UNKNOWN;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum CodeToken<'a> {
    /// A dotted name such as `os.path.join`. A method called on an expression starts with a dot.
    Name(&'a str),
    /// A string's contents, with [`UNKNOWN`] for each interpolated part.
    Text(String),
    Mark(char),
}

/// Tokenizes `code`. Pass false for `has_slash_comments` in Python, where `//` is division.
pub(crate) fn tokens(mut code: &str, has_slash_comments: bool) -> Vec<CodeToken<'_>> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.$".contains(letter);
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let length = if first == '#' || has_slash_comments && code.starts_with("//") {
            code.find('\n').unwrap_or(code.len())
        } else if let Some((text, length)) = string(code) {
            let prefix =
                tokens.pop_if(|last| matches!(last, CodeToken::Name("f" | "r" | "b" | "rf" | "fr" | "rb")));
            let is_filled =
                first == '`' || matches!(prefix, Some(CodeToken::Name(name)) if name.contains('f'));
            tokens.push(CodeToken::Text(if is_filled { with_gaps(text) } else { text.to_owned() }));
            length
        } else if is_in_name(first) {
            let length = code.find(|letter| !is_in_name(letter)).unwrap_or(code.len());
            tokens.push(CodeToken::Name(&code[..length]));
            length
        } else {
            tokens.extend((first == '\n' || !first.is_whitespace()).then_some(CodeToken::Mark(first)));
            first.len_utf8()
        };
        code = &code[length..];
    }
    tokens
}

/// Returns the contents and total length of the string that `code` starts with. An unclosed `'` or `"` ends at
/// the end of its line.
fn string(code: &str) -> Option<(&str, usize)> {
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| code.starts_with(quote))?;
    let (body, mut is_escaped) = (&code[quote.len()..], false);
    for (at, letter) in body.char_indices() {
        if !is_escaped && body[at..].starts_with(quote) {
            return Some((&body[..at], at + 2 * quote.len()));
        } else if !is_escaped && letter == '\n' && matches!(quote, "'" | "\"") {
            return Some((&body[..at], at + 1));
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    Some((body, code.len()))
}

fn with_gaps(text: &str) -> String {
    let mut pieces = text.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut text, piece| {
        text.truncate(text.trim_end_matches('$').len());
        text.push(UNKNOWN);
        text + piece.split_once('}').map_or("", |(_, rest)| rest)
    })
}
