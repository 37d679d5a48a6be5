//! String built-ins where Go and Rust differ.

use regorus::Value;

use super::watch::reserve;
use super::{Outcome, string};

/// Lowercases as Go does: each character maps to exactly one character, regardless of its context.
pub(super) fn lower(arguments: &[Value]) -> Outcome {
    let text = string(&arguments[0])?;
    if text.is_ascii() {
        return Ok(text.to_ascii_lowercase().into());
    }
    Ok(text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect::<String>().into())
}

pub(super) fn upper(arguments: &[Value]) -> Outcome {
    let upper = |c: char| Some(c.to_uppercase()).filter(|upper| upper.len() == 1).and_then(Iterator::last);
    Ok(string(&arguments[0])?.chars().map(|c| upper(c).unwrap_or(c)).collect::<String>().into())
}

/// Implements `strings.replace_n` in a single pass, so that replacement text is never replaced again.
pub(super) fn replace_n(arguments: &[Value]) -> Outcome {
    let pairs = arguments[0].as_object()?.iter_sorted().map(|(old, new)| Ok((string(old)?, string(new)?)));
    let pairs = pairs.collect::<Outcome<Vec<_>>>()?;
    let mut rest = string(&arguments[1])?;
    let mut replaced = String::new();
    while let Some(next) = rest.chars().next() {
        let found = pairs.iter().find(|(old, _)| !old.is_empty() && rest.starts_with(old));
        let unchanged = &rest[..next.len_utf8()];
        let (old, new) = found.copied().unwrap_or((unchanged, unchanged));
        if new.len() > old.len() {
            reserve(replaced.len() + new.len())?;
        }
        replaced += new;
        rest = &rest[old.len()..];
    }
    Ok(replaced.into())
}
