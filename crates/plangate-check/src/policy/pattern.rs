//! A regular expression of the policy, compiled only once a text could match it.
//!
//! A policy may hold thousands, and the hook loads it for every call. Compiling one with a Unicode class
//! such as `\w` takes far more time and memory than parsing it does. So a text must first contain the pattern's literal
//! part, and then match a cheap over-approximation of it (the "sketch") that has no such class.

use std::sync::{Arc, OnceLock};

use regex_automata::meta::{self, Regex};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

/// A pattern whose `weight` is below this cannot reach [`SIZE_LIMIT`], so validating it needs no compiling.
const LIGHT: usize = 60_000;
const SIZE_LIMIT: usize = 10 << 20;

#[derive(Clone)]
pub(crate) struct Pattern {
    source: String,
    /// Every match, once [`folded`], contains one of these.
    needles: Vec<String>,
    sketch: Arc<OnceLock<Regex>>,
    compiled: Arc<OnceLock<Regex>>,
}

/// A text to search, prepared once for any number of patterns.
pub(crate) struct Haystack<'a> {
    pub text: &'a str,
    folded: String,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: folded(text) }
    }
}

impl Pattern {
    /// Parses and validates a pattern, or returns an error message.
    pub fn new(source: &str) -> Result<Self, String> {
        let hir = regex_syntax::parse(source)
            .map_err(|error| error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned())?;
        if weight(&hir) > LIGHT && builder(Some(SIZE_LIMIT)).build_from_hir(&hir).is_err() {
            return Err("it is larger than the limit of 10 MiB when compiled".to_owned());
        }
        Ok(Self {
            source: source.to_owned(),
            needles: needles(&hir),
            sketch: Arc::default(),
            compiled: Arc::default(),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Returns the compiled regex, or `None` if the prefilters rule out a match in `haystack`.
    pub fn for_text(&self, haystack: &Haystack<'_>) -> Option<&Regex> {
        let compile = |convert: fn(&Hir) -> Hir| {
            let hir = regex_syntax::parse(&self.source).expect("the pattern was parsed at load");
            builder(None).build_from_hir(&convert(&hir)).expect("only a limit on size can fail")
        };
        let may_match = self.needles.iter().any(|needle| haystack.folded.contains(needle))
            && self.sketch.get_or_init(|| compile(sketch)).is_match(haystack.text);
        may_match.then(|| self.compiled.get_or_init(|| compile(Hir::clone)))
    }
}

fn builder(size_limit: Option<usize>) -> meta::Builder {
    let mut builder = Regex::builder();
    // Disable the eagerly built engines. The one-pass DFA takes up to 1 MiB per pattern.
    builder.configure(meta::Config::new().onepass(false).dfa(false).nfa_size_limit(size_limit));
    builder
}

/// Lowercases ASCII, and maps the other letters that `(?i)` equates with an ASCII letter to that letter.
fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold).collect() }
}

fn fold(character: char) -> char {
    match character {
        '\u{17F}' => 's',
        '\u{212A}' => 'k',
        other => other.to_ascii_lowercase(),
    }
}

/// Returns strings of which every match contains at least one. Falls back to the empty string.
fn needles(hir: &Hir) -> Vec<String> {
    match hir.kind() {
        HirKind::Capture(group) => needles(&group.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => needles(&repetition.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(needles).collect(),
        HirKind::Concat(parts) => {
            let (mut candidates, mut run) = (Vec::new(), String::new());
            for part in parts {
                match fixed_text(part) {
                    Some(text) => run.push_str(&text),
                    None => candidates.extend([vec![std::mem::take(&mut run)], needles(part)]),
                }
            }
            candidates.push(vec![run]);
            let shortest = |needles: &Vec<String>| needles.iter().map(String::len).min();
            candidates.into_iter().max_by_key(shortest).unwrap_or_default()
        }
        _ => vec![fixed_text(hir).unwrap_or_default()],
    }
}

/// Returns the [`folded`] string that `hir` matches, if there is exactly one.
fn fixed_text(hir: &Hir) -> Option<String> {
    match hir.kind() {
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok().map(folded),
        HirKind::Class(Class::Unicode(class)) => {
            let mut members = class.iter().flat_map(|range| range.start()..=range.end()).map(fold);
            let first = members.next()?;
            members.all(|member| member == first).then(|| first.to_string())
        }
        _ => None,
    }
}

/// Returns a cheap pattern that matches a superset of `hir`: word boundaries are removed, and a class with any
/// non-ASCII character is widened to all of them.
fn sketch(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => {
            let mut wider = ClassUnicode::new([ClassUnicodeRange::new('\u{80}', char::MAX)]);
            wider.union(class);
            Hir::class(Class::Unicode(wider))
        }
        HirKind::Look(_) if hir.properties().look_set().contains_word() => Hir::empty(),
        HirKind::Capture(group) => sketch(&group.sub),
        HirKind::Repetition(repetition) => {
            Hir::repetition(Repetition { sub: Box::new(sketch(&repetition.sub)), ..*repetition })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(sketch).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(sketch).collect()),
        _ => hir.clone(),
    }
}

/// Roughly the compiled size, in hundreds of bytes.
fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => class.ranges().len() + 32,
        HirKind::Capture(group) => weight(&group.sub).saturating_add(2),
        HirKind::Repetition(repetition) => {
            let times = repetition.max.unwrap_or(repetition.min).max(1) as usize;
            weight(&repetition.sub).saturating_add(1).saturating_mul(times)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(weight).fold(1, usize::saturating_add)
        }
        _ => 2,
    }
}
