//! A guess at the commands in a text that is not valid shell.

use super::words::Token;
use super::{Body, Link, Reader, Redirect, Script, bare};

const KEYWORDS: [&str; 13] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"];

impl Reader<'_> {
    /// Takes the words between each two operators as a command.
    pub(super) fn guess(&mut self) -> Script {
        let mut script = Script { stages: Vec::new(), unparsed: Some(self.source.to_owned()) };
        let mut rest = 0..self.source.len();
        let mut link = Some(Link::Sequence);
        let mut redirection = None;
        while let Some(token) = self.token(&mut rest) {
            match token {
                Token::Operator(operator) if operator.contains(['<', '>']) => redirection = Some(operator),
                Token::Operator("|" | "|&") => link = Some(Link::Pipe),
                Token::Operator(_) => link = link.or(Some(Link::Condition)),
                Token::Word(word)
                    if link.is_some() && bare(&word).is_some_and(|text| KEYWORDS.contains(&text)) => {}
                Token::Word(word) => {
                    if let Some(link) = link.take() {
                        script.push(link, Body::Simple(Vec::new()));
                    }
                    let Some(stage) = script.stages.last_mut() else { continue };
                    match redirection.take() {
                        Some(operator) => stage.redirects.extend(Redirect::new("", operator, word)),
                        None => stage.add_words([word]),
                    }
                }
            }
        }
        script
    }
}
