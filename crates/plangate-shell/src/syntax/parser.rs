//! Wraps tree-sitter, and guards it against inputs that it misparses, or that stall or crash it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::budget::Fuel;

/// The masking byte: it is part of a word in any position, and never part of a variable name.
const FILLER: u8 = b'%';
/// Input is fed to the parser in chunks of this size, so that excessive re-reading can be detected.
const PIECE: usize = 256;
/// The scanner keeps open here-documents in a buffer of 1024 bytes, and overruns it when it is full.
const HEREDOC_STATE: usize = 900;

/// The parser's time grows with the square of a pipeline's length.
const MOST_PIPES: usize = 256;
/// In a text longer than this, recovery from an error can take very long.
const SHORT: usize = 1024;

thread_local! {
    static PARSER: RefCell<Option<Parser>> = RefCell::new(bash_parser());
}

fn bash_parser() -> Option<Parser> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    Some(parser)
}

/// Parses `source`. Returns `None` on a syntax error, or if parsing would take more than linear time.
pub(super) fn parse(source: &str, budget: &mut Fuel) -> Option<Tree> {
    let mut text = mask(source);
    // The grammar rejects a line continuation at the end of the input.
    if source.trim_end_matches(' ').ends_with("\\\n") {
        text.push(b'\n');
    }
    if source.contains("<<") && !limit_heredocs(&mut text) {
        return None;
    }
    let allowance = 64 * PIECE + 16 * text.len();
    let used = Cell::new(0);
    let mut read = |offset: usize, _| {
        let rest = text.get(offset..).filter(|_| used.get() <= allowance).unwrap_or_default();
        let piece = &rest[..rest.len().min(PIECE)];
        used.set(used.get() + piece.len());
        piece
    };
    let failed = Rc::new(Cell::new(false));
    let mut should_stop = |_: &ParseState| failed.get() || used.get() > allowance;
    let tree = PARSER.with_borrow_mut(|parser| {
        let parser = parser.as_mut()?;
        parser.reset();
        // The parser's log is the only signal that it has started error recovery.
        let failed = Rc::clone(&failed);
        let watch = move |_, message: &str| failed.set(failed.get() || message.starts_with("resume version"));
        parser.set_logger(if text.len() > SHORT { Some(Box::new(watch)) } else { None });
        parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut should_stop)),
        )
    });
    budget.spend(used.get());
    tree.filter(|tree| used.get() <= allowance && !tree.root_node().has_error())
}

/// Returns a copy of the same length, with the bytes that the grammar misparses replaced by harmless ones.
fn mask(source: &str) -> Vec<u8> {
    let bytes = source.as_bytes();
    let mut masked = bytes.to_vec();
    let (mut escaped, mut pipes) = (false, 0);
    for (at, &byte) in bytes.iter().enumerate() {
        let before = |distance: usize| at.checked_sub(distance).map(|at| bytes[at]);
        match byte {
            // The grammar skips an escaped blank, and joins a line that starts with an escape to the previous one.
            _ if escaped
                && (matches!(byte, b' ' | b'\t' | b'\r')
                    || before(2) == Some(b'\n') && !b"\n'".contains(&byte)) =>
            {
                masked[at - 1..=at].fill(FILLER);
            }
            b'#' if bytes[..at].ends_with(b"\\\n")
                && before(3).is_some_and(|byte| !byte.is_ascii_whitespace()) =>
            {
                masked[at] = FILLER;
            }
            b'\r' if bytes.get(at + 1) != Some(&b'\n') => masked[at] = FILLER,
            // Masking is harmless inside a quote or a here-document, and word splitting still detects a real pipe.
            b'|' if before(1) != Some(b'|') && bytes.get(at + 1) != Some(&b'|') => {
                pipes += 1;
                if pipes > MOST_PIPES {
                    masked[at] = FILLER;
                }
            }
            // The scanner accepts every file descriptor except 0.
            b'0' if before(1) == Some(b' ') && matches!(bytes.get(at + 1), Some(b'<' | b'>')) => {
                masked[at] = b'3'
            }
            0 | 0x0b | 0x0c => masked[at] = FILLER,
            _ => {}
        }
        // The scanner indexes C's `isdigit` table with whole code points.
        if !byte.is_ascii() {
            masked[at] = b'g' + byte % 19;
        }
        escaped = byte == b'\\' && !escaped;
    }
    masked
}

/// Masks each `<<` inside an apparent here-document. Returns whether the rest fit in the scanner's buffer.
///
/// A wrong guess hides nothing: the operator is still in the source, where splitting words finds it.
fn limit_heredocs(text: &mut [u8]) -> bool {
    let mut awaited: Option<Vec<u8>> = None;
    let (mut state, mut start) = (0, 0);
    while start < text.len() {
        let end =
            text[start..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| start + at + 1);
        let in_body = awaited.is_some();
        awaited.take_if(|delimiter| delimiter == text[start..end].trim_ascii());
        for at in start..end {
            if !text[at..].starts_with(b"<<") {
                continue;
            }
            if in_body {
                text[at..at + 2].fill(FILLER);
                continue;
            }
            let delimiter = delimiter(&text[at + 2..]);
            state += delimiter.len() + 8;
            if state > HEREDOC_STATE {
                return false;
            }
            let is_string = text[at..].starts_with(b"<<<") || text[..at].ends_with(b"<");
            if !is_string && delimiter.first().is_some_and(u8::is_ascii_alphabetic) {
                awaited = Some(delimiter.to_vec());
            }
        }
        start = end;
    }
    true
}

/// The word that the scanner would take as a delimiter after `<<`.
fn delimiter(rest: &[u8]) -> &[u8] {
    let rest = rest.strip_prefix(b"-").unwrap_or(rest).trim_ascii_start();
    let (quote, word) = match rest {
        [quote @ (b'\'' | b'"'), word @ ..] => (Some(*quote), word),
        _ => (None, rest),
    };
    let ends = |byte: u8| quote.map_or(byte.is_ascii_whitespace(), |quote| byte == quote || byte == b'\n');
    let length = (0..word.len()).find(|&at| ends(word[at]) && (at == 0 || word[at - 1] != b'\\'));
    &word[..length.unwrap_or(word.len())]
}

/// The `$(...)`, `<(...)` and `>(...)` nodes, by the offset of their `(`.
pub(super) fn substitutions<'a>(tree: &'a Tree, source: &str) -> HashMap<usize, Node<'a>> {
    let mut found = HashMap::new();
    if !source.contains('(') {
        return found;
    }
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        if matches!(node.kind(), "command_substitution" | "process_substitution")
            && let Some(opening) = node.child(0).filter(|opening| opening.kind().ends_with('('))
        {
            found.insert(opening.end_byte() - 1, node);
        }
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}
