//! tree-sitter, kept away from the inputs that mislead, stall or crash it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::budget::Budget;

/// A byte that is part of a word wherever it stands, and never part of a variable's name.
const FILLER: u8 = b'%';
/// Input is handed over in pieces, so that reading it again and again can be noticed.
const PIECE: usize = 256;
/// The scanner keeps open here-documents in a buffer of 1024 bytes, and overruns it when it is full.
const HEREDOC_STATE: usize = 900;

thread_local! {
    static PARSER: RefCell<Option<Parser>> = RefCell::new(bash_parser());
}

fn bash_parser() -> Option<Parser> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    Some(parser)
}

/// The tree of `source`, if it has no error and was found in linear time.
pub(super) fn parse(source: &str, budget: &mut Budget) -> Option<Tree> {
    let text = mask(source);
    if heredoc_state(&text) > HEREDOC_STATE {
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
    let mut should_stop = |state: &ParseState| state.has_error() || used.get() > allowance;
    let tree = PARSER.with_borrow_mut(|parser| {
        let parser = parser.as_mut()?;
        parser.reset();
        parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut should_stop)),
        )
    });
    budget.spend(used.get());
    tree.filter(|tree| used.get() <= allowance && !tree.root_node().has_error())
}

/// A copy of the same length in which the bytes that the grammar misreads are plain parts of a word.
fn mask(source: &str) -> Vec<u8> {
    let bytes = source.as_bytes();
    let mut masked = bytes.to_vec();
    let mut escaped = false;
    for (at, &byte) in bytes.iter().enumerate() {
        let before = |distance: usize| at.checked_sub(distance).map(|at| bytes[at]);
        match byte {
            // The grammar skips an escaped blank, and joins a line that starts with an escape to the last.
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

/// At most how many bytes the scanner needs for the here-documents that are open at one time.
fn heredoc_state(text: &[u8]) -> usize {
    let mut open: Vec<&[u8]> = Vec::new();
    let (mut size, mut peak, mut offset) = (0, 0, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if let Some(closed) = open.pop_if(|delimiter| *delimiter == line.trim_ascii()) {
            size -= closed.len() + 8;
        }
        for at in (0..line.len()).filter(|&at| line[at..].starts_with(b"<<")) {
            let delimiter = delimiter(&text[offset + at + 2..]);
            size += delimiter.len() + 8;
            peak = peak.max(size);
            if peak > HEREDOC_STATE {
                return peak;
            }
            open.push(delimiter);
        }
        offset += line.len();
    }
    peak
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
