//! Checks that values substituted into a statement do not change its structure.

use crate::dialect::DIALECTS;
use crate::reading::{Soundness, Tokenized};
use crate::token::{Token, TokenKind, name_length, starts};

/// Whether `filled` is `template` with one value or name at each [`UNKNOWN`](crate::UNKNOWN), in every
/// dialect that can read the template.
pub fn same_shape(template: &str, filled: &str) -> bool {
    let (templates, fillings) = (Tokenized::all(template), Tokenized::all(filled));
    let best = templates.iter().map(Tokenized::soundness).max().unwrap_or(Soundness::Sound);
    templates.iter().filter(|template| template.soundness() == best).all(|template| {
        fillings
            .iter()
            .filter(|filled| DIALECTS.iter().any(|&it| template.holds_for(it) && filled.holds_for(it)))
            .all(|filled| {
                template.comments.len() == filled.comments.len() && fits(&template.tokens, &filled.tokens)
            })
    })
}

fn fits(template: &[Token], mut filled: &[Token]) -> bool {
    for (at, wanted) in template.iter().enumerate() {
        let Some(found) = filled.first() else { return false };
        let length = match wanted.kind {
            TokenKind::Unknown => value_length(filled, starts(&template[at + 1..], ".")),
            _ if wanted.holds_unknown() => {
                usize::from(found.quote == wanted.quote && found.closed == wanted.closed)
            }
            _ => usize::from(wanted.same(found)),
        };
        if length == 0 {
            return false;
        }
        filled = &filled[length..];
    }
    filled.is_empty()
}

/// Returns the number of tokens in the value or name at the start of `tokens`, or 0 if there is none.
fn value_length(tokens: &[Token], dot_follows: bool) -> usize {
    match tokens {
        [sign, number, ..] if sign.is_any(&["-", "+"]) && number.kind == TokenKind::Number => 2,
        [first, ..] if first.kind == TokenKind::Symbol || !first.closed => 0,
        _ if dot_follows => 1,
        _ => name_length(tokens).max(1),
    }
}
