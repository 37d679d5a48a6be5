//! Parses a command's arguments into options and operands, as its program would.

use crate::pattern::listed;
use crate::tables::{ProgramTable, Style};
use crate::value::Value;

/// `-a` for every ASCII character, so that the letters of `-abc` have names without allocation.
static DASHED: [[u8; 2]; 128] = {
    let mut names = [[b'-', 0]; 128];
    let mut letter = 0;
    while letter < names.len() {
        names[letter][1] = letter as u8;
        letter += 1;
    }
    names
};

/// An argument, or the part of one that is an option's value.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub text: &'a str,
    pub whole: &'a Value,
    /// The position of `whole` among the arguments.
    pub at: usize,
}

pub(crate) struct Opt<'a> {
    pub name: &'a str,
    pub value: Option<Piece<'a>>,
    pub at: usize,
}

/// A command's arguments, parsed into options and operands.
pub(crate) struct Arguments<'a> {
    pub program: &'a ProgramTable,
    pub all: &'a [Value],
    pub options: Vec<Opt<'a>>,
    pub operands: Vec<Piece<'a>>,
    /// The position of `--`.
    pub dashes: Option<usize>,
}

impl Piece<'_> {
    pub fn to_value(self) -> Value {
        if self.text.len() == self.whole.text.len() {
            self.whole.clone()
        } else {
            self.whole.with_text(self.text)
        }
    }
}

impl<'a> Arguments<'a> {
    pub fn new(program: &'a ProgramTable, all: &'a [Value]) -> Self {
        let mut sorted = Self { program, all, options: Vec::new(), operands: Vec::new(), dashes: None };
        let mut pieces =
            all.iter().enumerate().map(|(at, whole)| Piece { text: &whole.text, whole, at }).peekable();
        while let Some(piece) = pieces.next() {
            let ended = sorted.dashes.is_some() || program.options_first && !sorted.operands.is_empty();
            if ended || !program.style.is_option(piece.text) {
                sorted.operands.push(piece);
            } else if piece.text == "--" {
                sorted.dashes = Some(piece.at);
            } else if listed(program.pairs, piece.text, false) {
                pieces.nth(1);
            } else {
                sorted.add_options(piece);
                if let Some(last) = sorted.options.last_mut().filter(|last| last.value.is_none()) {
                    last.value = pieces.next_if(|next| program.takes(last.name, next.text));
                }
            }
        }
        sorted
    }

    fn add_options(&mut self, piece: Piece<'a>) {
        let Piece { text, at, .. } = piece;
        let style = self.program.style;
        let is_cluster = style == Style::Posix && !text.starts_with("--");
        if is_cluster && !(text.len() > 2 && self.program.has_value(text)) {
            self.add_cluster(piece);
        } else if let Some((name, text)) = text.split_once(if style.ignores_case() { ':' } else { '=' }) {
            self.options.push(Opt { name, value: Some(Piece { text, ..piece }), at });
        } else if text.starts_with('/') {
            let starts = text.match_indices('/').map(|(start, _)| start);
            let names = starts
                .map(|start| &text[start..text[start + 1..].find('/').map_or(text.len(), |n| start + 1 + n)]);
            self.options.extend(names.map(|name| Opt { name, value: None, at }));
        } else {
            self.options.push(Opt { name: text, value: None, at });
        }
    }

    fn add_cluster(&mut self, piece: Piece<'a>) {
        for (offset, letter) in piece.text.bytes().enumerate().skip(1) {
            let Some(name) = DASHED.get(usize::from(letter)).and_then(|name| str::from_utf8(name).ok())
            else {
                return;
            };
            let rest = &piece.text[offset + 1..];
            let has_value = !rest.is_empty()
                && (rest.starts_with('=')
                    || self.program.has_value(name)
                    || listed(self.program.attached, name, false));
            let value = has_value.then(|| Piece { text: rest.strip_prefix('=').unwrap_or(rest), ..piece });
            self.options.push(Opt { name, value, at: piece.at });
            if has_value {
                return;
            }
        }
    }

    /// The options that `names` lists.
    pub fn named(&self, names: &str) -> impl Iterator<Item = &Opt<'a>> {
        self.options
            .iter()
            .filter(move |option| listed(names, option.name, self.program.style.ignores_case()))
    }

    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    /// The values of the options that `names` lists.
    pub fn values(&self, names: &str) -> impl Iterator<Item = Piece<'a>> {
        self.named(names).filter_map(|option| option.value)
    }
}

impl Style {
    pub fn ignores_case(self) -> bool {
        matches!(self, Self::Cmd | Self::PowerShell)
    }

    pub fn is_option(self, word: &str) -> bool {
        match word.as_bytes() {
            [b'-', _, ..] => true,
            [b'/', _, ..] if self == Self::Cmd => true,
            [b'/', _, ..] if self == Self::PowerShell => word.split('/').skip(1).all(|switch| {
                matches!(switch.as_bytes(), [letter] | [letter, b':', ..] if letter.is_ascii_alphabetic())
            }),
            _ => false,
        }
    }
}

impl ProgramTable {
    /// Whether the table names `option` as one with a value.
    pub fn has_value(&self, option: &str) -> bool {
        [self.values, self.files, self.links]
            .into_iter()
            .chain(self.hosts.iter().map(|(names, _)| *names))
            .any(|names| listed(names, option, self.style.ignores_case()))
    }

    pub fn is_switch(&self, option: &str) -> bool {
        listed(self.switches, option, self.style.ignores_case())
    }

    /// Whether `next` is the value of the `option` before it.
    fn takes(&self, option: &str, next: &str) -> bool {
        self.has_value(option)
            || self.long_options_take_values
                && (option.starts_with("--") || self.style == Style::Words)
                && !next.starts_with('-')
                && !self.is_switch(option)
    }
}
