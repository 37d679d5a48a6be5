//! The `regex.*` built-ins. Each pattern is compiled on first use and cached.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use regex::{Regex, RegexBuilder};
use regorus::Value;

use super::watch::reserve;
use super::{Fault, Outcome, re2, string};
use crate::memory::SLOT;

/// The most patterns to cache. The cache is bounded because patterns may come from plans.
const MAX_KEPT: usize = 512;

static COMPILED: RwLock<BTreeMap<String, Arc<Regex>>> = RwLock::new(BTreeMap::new());

pub(super) fn compile(pattern: &str) -> Outcome<Arc<Regex>> {
    if let Some(regex) = COMPILED.read().unwrap_or_else(PoisonError::into_inner).get(pattern) {
        return Ok(regex.clone());
    }
    let regex = RegexBuilder::new(&re2::translate(pattern)).build().map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => Fault::Unsupported("the pattern is past the size limit"),
        _ => Fault::Unusable,
    })?;
    let mut compiled = COMPILED.write().unwrap_or_else(PoisonError::into_inner);
    if compiled.len() >= MAX_KEPT {
        compiled.clear();
    }
    Ok(compiled.entry(pattern.to_owned()).or_insert(Arc::new(regex)).clone())
}

pub(super) fn matches(arguments: &[Value]) -> Outcome {
    Ok(compile(string(&arguments[0])?)?.is_match(string(&arguments[1])?).into())
}

pub(super) fn is_valid(arguments: &[Value]) -> Outcome {
    match string(&arguments[0]).and_then(compile) {
        Err(Fault::Unusable) => Ok(false.into()),
        other => other.map(|_| true.into()),
    }
}

pub(super) fn find(arguments: &[Value]) -> Outcome {
    let regex = compile(string(&arguments[0])?)?;
    let found = regex.find_iter(string(&arguments[1])?).take(at_most(&arguments[2])?);
    strings(found.map(|found| found.as_str()), &mut 0)
}

pub(super) fn find_groups(arguments: &[Value]) -> Outcome {
    let regex = compile(string(&arguments[0])?)?;
    let mut bytes = 0;
    let found = regex.captures_iter(string(&arguments[1])?).take(at_most(&arguments[2])?).map(|groups| {
        strings(groups.iter().map(|group| group.map_or("", |group| group.as_str())), &mut bytes)
    });
    Ok(found.collect::<Outcome<Vec<_>>>()?.into())
}

/// Implements `regex.split`. As in Go, an empty match at either end of the text produces no empty part.
pub(super) fn split(arguments: &[Value]) -> Outcome {
    let (regex, text) = (compile(string(&arguments[0])?)?, string(&arguments[1])?);
    let mut start = 0;
    let cuts = regex.find_iter(text).filter(|cut| cut.end() > 0 && cut.start() < text.len());
    let cuts = cuts.map(|cut| (cut.start(), cut.end())).chain([(text.len(), text.len())]);
    strings(cuts.map(|(end, next)| &text[std::mem::replace(&mut start, next)..end]), &mut 0)
}

pub(super) fn replace(arguments: &[Value]) -> Outcome {
    let (text, template) = (string(&arguments[0])?, string(&arguments[2])?);
    let (mut replaced, mut start) = (String::new(), 0);
    let references = template.matches('$').count();
    for groups in compile(string(&arguments[1])?)?.captures_iter(text) {
        let whole = groups.get_match();
        reserve(replaced.len() + template.len() + references * whole.len())?;
        replaced += &text[start..whole.start()];
        groups.expand(template, &mut replaced);
        start = whole.end();
    }
    Ok((replaced + &text[start..]).into())
}

/// Converts a `count` argument to a limit on matches. A negative count means no limit.
fn at_most(count: &Value) -> Outcome<usize> {
    Ok(count.as_i64()?.try_into().unwrap_or(usize::MAX))
}

/// Collects `parts` into an array, adding their size to `bytes` and checking it against the memory limit.
fn strings<'a>(parts: impl Iterator<Item = &'a str>, bytes: &mut usize) -> Outcome {
    let parts = parts.map(|part| {
        *bytes += 2 * SLOT + part.len();
        reserve(*bytes).map(|()| Value::from(part))
    });
    Ok(parts.collect::<Outcome<Vec<_>>>()?.into())
}
