//! A guess at the commands in a text that is not valid shell.

use std::ops::Range;

use super::words::Token;
use super::{Body, Connector, Part, Reader, Redirect, RedirectKind, Script, Word};

fn starts_comment(word: &Word) -> bool {
    matches!(word.first(), Some(Part::Bare(text)) if text.starts_with('#'))
}

impl Reader<'_> {
    /// Parses loosely, treating the words between any two operators as a command.
    pub(super) fn guess(&mut self) -> Script {
        let mut script = Script { stages: Vec::new(), unparsed: Some(self.source.to_owned()) };
        let mut rest = 0..self.source.len();
        let mut link = Some(Connector::Sequence);
        let mut redirection = None;
        let mut heredocs: Vec<(usize, Word)> = Vec::new();
        while let (before, Some(token)) = (rest.start, self.token(&mut rest)) {
            match token {
                Token::Operator(operator) if operator.contains(['<', '>']) => redirection = Some(operator),
                Token::Operator("|" | "|&") => link = Some(Connector::Pipe),
                Token::Operator(operator) => {
                    link = link.or(Some(if operator == "&&" { Connector::And } else { Connector::Or }));
                    let due = if operator == "\n" { std::mem::take(&mut heredocs) } else { Vec::new() };
                    for (owner, delimiter) in due {
                        let target = self.heredoc_body(&mut rest, &delimiter);
                        script.stages[owner].redirects.push(Redirect {
                            kind: RedirectKind::Text,
                            truncates: false,
                            target,
                        });
                    }
                }
                Token::Word(word) if starts_comment(&word) => {
                    rest.start =
                        before + self.slice(before..rest.end).find('\n').unwrap_or(rest.end - before);
                }
                Token::Word(word) => {
                    if let Some(link) = link.take() {
                        script.push(link, Body::Simple(Vec::new()));
                    }
                    let last = script.stages.len() - 1;
                    match redirection.take() {
                        Some("<<") => heredocs.push((last, word)),
                        Some(operator) => {
                            script.stages[last].redirects.extend(Redirect::new("", operator, word))
                        }
                        None => script.stages[last].add_words([word]),
                    }
                }
            }
        }
        script
    }

    /// Consumes a here-document's body. If the delimiter never appears, its lines are left to be parsed as commands.
    fn heredoc_body(&mut self, rest: &mut Range<usize>, delimiter: &Word) -> Word {
        let written: String = delimiter.iter().filter_map(Part::literal).collect();
        let (indent, name) =
            written.strip_prefix('-').map_or((&[][..], &*written), |name| (&['\t'][..], name));
        let mut body = rest.start..rest.start;
        for line in self.slice(rest.clone()).split_inclusive('\n') {
            if !self.budget.spend(line.len()) {
                break;
            }
            if line.trim_start_matches(indent).trim_end_matches(['\n', '\r']) == name {
                rest.start = body.end + line.len();
                let is_quoted = delimiter.iter().any(|part| matches!(part, Part::Quoted(_)));
                return if is_quoted {
                    vec![Part::Quoted(self.slice(body).to_owned())]
                } else {
                    self.document(body)
                };
            }
            body.end += line.len();
        }
        Word::new()
    }
}
