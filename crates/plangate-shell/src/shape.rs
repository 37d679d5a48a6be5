//! The shape of a line: its structure, with the text of each word.

use std::mem::{Discriminant, discriminant};

use crate::UNKNOWN;
use crate::pattern::fits;
use crate::syntax::{Body, Connector, Part, RedirectKind, Script, Word};

/// The structure of a line, and of the scripts that it passes to other shells, as a flat sequence of marks.
#[derive(Default)]
pub(crate) struct Shape(Vec<Mark>);

#[derive(PartialEq)]
enum Mark {
    Stage {
        link: Connector,
        body: Discriminant<Body>,
        in_background: bool,
    },
    Redirect(RedirectKind),
    Word(String),
    Expansion(Discriminant<Part>),
    /// An unquoted glob or brace expansion, which can turn one word into several.
    Multiplier,
    End {
        parsed: bool,
    },
}

impl Shape {
    pub fn add_script(&mut self, script: &Script) {
        for stage in &script.stages {
            self.0.push(Mark::Stage {
                link: stage.link,
                body: discriminant(&stage.body),
                in_background: stage.in_background,
            });
            match &stage.body {
                Body::Simple(words) | Body::Expansions(words) => {
                    words.iter().for_each(|word| self.add_word(word))
                }
                Body::For { values, body, .. } => {
                    values.iter().for_each(|word| self.add_word(word));
                    self.add_script(body);
                }
                Body::Block(body)
                | Body::Branches(body)
                | Body::Subshell(body)
                | Body::Function { body, .. } => {
                    self.add_script(body);
                }
            }
            for redirect in &stage.redirects {
                self.0.push(Mark::Redirect(redirect.kind));
                self.add_word(&redirect.target);
            }
        }
        self.0.push(Mark::End { parsed: script.unparsed.is_none() });
    }

    fn add_word(&mut self, word: &Word) {
        let mut literal = String::new();
        for part in word {
            if !matches!(part, Part::Bare(_) | Part::Quoted(_)) {
                self.0.push(Mark::Expansion(discriminant(part)));
            }
            match part {
                Part::Bare(text) => {
                    let braces = text.contains('{') && (text.contains(',') || text.contains(".."));
                    self.0.extend(
                        (0..text.matches('*').count() + usize::from(braces)).map(|_| Mark::Multiplier),
                    );
                    literal.push_str(text);
                }
                Part::Quoted(text) => literal.push_str(text),
                Part::Output { script, .. } | Part::Process { script, .. } => self.add_script(script),
                Part::Variable { fallback: Some(inner), .. } | Part::Opaque(inner) => self.add_word(inner),
                Part::Variable { fallback: None, .. } => {}
            }
        }
        self.0.push(Mark::Word(literal));
    }

    /// Whether `filled` is this shape with some text, or none, for each [`UNKNOWN`].
    pub fn admits(&self, filled: &Self) -> bool {
        let Some(mut vanished) = self.0.len().checked_sub(filled.0.len()) else { return false };
        let mut filled = filled.0.iter();
        self.0.iter().all(|mark| match mark {
            Mark::Word(text) if vanished > 0 && text.strip_prefix(UNKNOWN) == Some("") => {
                vanished -= 1;
                true
            }
            Mark::Word(text) => {
                matches!(filled.next(), Some(Mark::Word(other)) if fits(text, UNKNOWN, other))
            }
            _ => filled.next() == Some(mark),
        })
    }
}
