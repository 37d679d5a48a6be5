//! Analyses each reading of a text, and merges the results.

use crate::dialect::HASH_COMMENTS;
use crate::effect::Effects;
use crate::reading::{Soundness, Tokenized, soundness};
use crate::token::holds;
use crate::{Analysis, Uncertainty, injection, parser};

/// Analyses `text`. `depth` counts the enclosing dynamic SQL literals, plus each enclosing text that had
/// several readings, since both multiply the work.
pub(crate) fn of_text(text: &str, depth: usize) -> Analysis {
    let readings = Tokenized::all(text);
    if let [only] = &readings[..] {
        return of_reading(only, depth);
    }
    let depth = depth + 1;
    let ranked: Vec<_> = readings.iter().map(|reading| (reading, reading.soundness())).collect();
    let best = ranked.iter().map(|(_, soundness)| *soundness).max();
    let (sound, broken): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|(_, it)| Some(*it) == best);

    let mut judged: Vec<_> =
        sound.iter().map(|(reading, _)| (*reading, of_reading(reading, depth))).collect();
    if judged.windows(2).any(|pair| findings(&pair[0].1) != findings(&pair[1].1)) {
        keep_plausible(&mut judged);
    }
    let mut answer = judged.into_iter().map(|(_, analysis)| analysis).reduce(common).unwrap_or_default();
    for (reading, _) in broken {
        // Some databases run the statements that come before a broken one.
        let run = reading.statements().take_while(|statement| soundness(statement) == Soundness::Sound);
        let early = Effects::of(run, depth);
        if early.write.is_some() && answer.write.is_none()
            || early.destructive.is_some() && answer.destructive.is_none()
        {
            answer.doubt = Uncertainty::gravest([Some(split_differently(true)), answer.doubt]);
        }
    }
    answer
}

fn of_reading(reading: &Tokenized, depth: usize) -> Analysis {
    let effects = Effects::of(reading.statements(), depth);
    Analysis { injection: injection::find(reading).or(effects.injection), ..effects }
}

fn findings(analysis: &Analysis) -> [bool; 4] {
    let Analysis { injection, write, destructive, doubt } = analysis;
    [injection.is_some(), write.is_some(), destructive.is_some(), doubt.is_some()]
}

/// Drops the readings that the writer plainly did not mean, such as a `WHERE` cut off at `#temp`.
///
/// The parser does not support all of SQL, so a parse failure is never used to decide whether a text writes, or
/// to discard a reading that has more statements than the others.
fn keep_plausible(judged: &mut Vec<(&Tokenized, Analysis)>) {
    let outline = |(reading, analysis): &(&Tokenized, Analysis)| {
        (analysis.write.is_some(), reading.statements().count())
    };
    if judged.windows(2).any(|pair| outline(&pair[0]) != outline(&pair[1])) {
        return;
    }
    let has_json_path = judged.iter().any(|(it, _)| holds(&it.tokens, "#>|#>>|#- '"));
    let is_plausible = |reading: &Tokenized| {
        let cuts_json_path = has_json_path && reading.quirks & HASH_COMMENTS != 0;
        !cuts_json_path && reading.statements().all(parser::is_statement)
    };
    let plausible: Vec<_> = judged.iter().filter(|(reading, _)| is_plausible(reading)).cloned().collect();
    if !plausible.is_empty() {
        *judged = plausible;
    }
}

/// Keeps the findings that both readings share. A finding in only one becomes an uncertainty.
fn common(one: Analysis, other: Analysis) -> Analysis {
    let differ = findings(&one)[..3] != findings(&other)[..3];
    let may_write = [&one, &other]
        .iter()
        .any(|it| it.write.is_some() || it.doubt.as_ref().is_some_and(|doubt| doubt.may_write));
    let doubt = Uncertainty::gravest([differ.then(|| split_differently(may_write)), one.doubt, other.doubt]);
    Analysis {
        injection: other.injection.and(one.injection),
        write: other.write.and(one.write),
        destructive: other.destructive.and(one.destructive),
        doubt: doubt.map(|doubt| Uncertainty { may_write, ..doubt }),
    }
}

fn split_differently(may_write: bool) -> Uncertainty {
    let reason = "dialects disagree on where a quote or a comment ends, and one reading does harm";
    Uncertainty { reason: reason.to_owned(), may_write, is_past_limit: false }
}
