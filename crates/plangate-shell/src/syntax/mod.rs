//! Parses shell text into a small syntax tree that keeps only what affects which commands run.
//!
//! tree-sitter finds the statements, redirections and here-documents. Words are split here, because its
//! grammar misses some substitutions and breaks words at escaped newlines.

pub(crate) mod code;
mod escapes;
mod expansions;
mod loose;
mod parser;
mod statements;
mod words;

use std::collections::HashMap;

use tree_sitter::Node;

use crate::budget::Fuel;

pub(crate) use escapes::unescape;

/// Commands in the order in which they run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub stages: Vec<PipelineStage>,
    /// The source text, if it is not valid shell. `stages` is then a guess from its tokens.
    pub unparsed: Option<String>,
}

/// One command or compound command.
#[derive(Clone, Debug)]
pub(crate) struct PipelineStage {
    pub link: Connector,
    pub body: Body,
    pub redirects: Vec<Redirect>,
    pub in_background: bool,
}

/// How a stage is joined to the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Connector {
    #[default]
    Sequence,
    /// `&&`.
    And,
    /// `||`.
    Or,
    Pipe,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// Assignments, then a program and its arguments.
    Simple(Vec<Word>),
    /// Words that are expanded and not run, as in `[[ ]]` and the patterns of `case`.
    Expansions(Vec<Word>),
    Block(Script),
    /// The inside of `if`, `while` or `case`, any part of which may be skipped.
    Branches(Script),
    Subshell(Script),
    For {
        variable: String,
        values: Vec<Word>,
        body: Script,
    },
    Function {
        name: String,
        body: Script,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Redirect {
    pub kind: RedirectKind,
    /// Whether it empties its target first, as `>` does and `>>` does not.
    pub truncates: bool,
    pub target: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RedirectKind {
    Read,
    /// Standard output goes to the target.
    Write,
    /// Another descriptor goes to the target.
    WriteOther,
    /// A here-document or here-string: the target is the input itself.
    Text,
}

pub(crate) type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// Unquoted text, in which braces and `~` expand.
    Bare(String),
    Quoted(String),
    /// `$name`, or `${name:-fallback}`.
    Variable {
        name: String,
        fallback: Option<Word>,
        quoted: bool,
    },
    /// `$(...)` or backticks.
    Output {
        script: Script,
        quoted: bool,
    },
    /// `<(...)`, or `>(...)` if `consumes`.
    Process {
        script: Script,
        consumes: bool,
    },
    /// An expansion that is not evaluated, with the parts nested inside it.
    Opaque(Word),
}

/// Turns one text into a [`Script`].
struct Reader<'a> {
    source: &'a str,
    budget: &'a mut Fuel,
    /// The substitutions that tree-sitter found, by the offset of their `(`.
    substitutions: HashMap<usize, Node<'a>>,
    /// Set when word splitting disagrees with tree-sitter's tree, which then cannot be trusted.
    flawed: bool,
}

/// Parses `source`, or guesses from its tokens if it is not valid shell.
pub(crate) fn read(source: &str, budget: &mut Fuel) -> Script {
    if !budget.spend(source.len() + 64) {
        return Script::default();
    }
    // Without these bytes there is at most one simple command, so tree-sitter is not needed.
    if !source.bytes().any(|byte| b"|&;<>()#\n".contains(&byte)) {
        let mut reader = Reader { source, budget, substitutions: HashMap::new(), flawed: false };
        let stages =
            vec![PipelineStage::new(Connector::Sequence, Body::Simple(reader.words(0..source.len())))];
        if !reader.flawed {
            return Script { stages, unparsed: None };
        }
    } else if let Some(tree) = parser::parse(source, budget) {
        let substitutions = parser::substitutions(&tree, source);
        let mut reader = Reader { source, budget, substitutions, flawed: false };
        let script = reader.script(tree.root_node());
        if !reader.flawed {
            return script;
        }
    }
    Reader { source, budget, substitutions: HashMap::new(), flawed: true }.guess()
}

impl Reader<'_> {
    /// Calls `read` one nesting level deeper. Past the limit, returns the default value instead.
    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if !self.budget.descend() {
            return T::default();
        }
        let result = read(self);
        self.budget.ascend();
        result
    }
}

impl Part {
    /// The text, unless this is an expansion.
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Bare(text) | Self::Quoted(text) => Some(text),
            _ => None,
        }
    }
}

impl PipelineStage {
    fn new(link: Connector, body: Body) -> Self {
        Self { link, body, redirects: Vec::new(), in_background: false }
    }

    fn add_words(&mut self, more: impl IntoIterator<Item = Word>) {
        if let Body::Simple(words) | Body::Expansions(words) = &mut self.body {
            words.extend(more);
        }
    }
}

impl Script {
    fn push(&mut self, link: Connector, body: Body) {
        self.stages.push(PipelineStage::new(link, body));
    }
}

/// The text of a word with no quotes or expansions.
pub(crate) fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}
