//! String helpers for display and for matching names.

use std::borrow::Cow;

/// Whether a terminal or a page would act on this character, or hide it, instead of showing it.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

/// `text` on one line, with control, invisible and direction-changing characters written as escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_invisible(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Whether a policy's name or glob matches `tool`. Coding agents spell `SERVER.TOOL` as `mcp__SERVER__TOOL` or
/// `mcp_SERVER_TOOL`.
pub(crate) fn names_tool(pattern: &str, tool: &str) -> bool {
    let fits = |pattern: String| glob_matches(&pattern, tool);
    let as_a_host_has_it = || {
        let (server, name) = pattern.split_once('.')?;
        Some(fits(format!("mcp__{server}__{name}")) || fits(format!("mcp_{server}_{name}")))
    };
    glob_matches(pattern, tool)
        || tool.starts_with("mcp_") && as_a_host_has_it() == Some(true)
        || pattern
            .strip_prefix("mcp__")
            .and_then(|rest| rest.split_once("__"))
            .is_some_and(|(server, name)| fits(format!("{server}.{name}")))
}

/// The known name that `wrong` was most likely meant to be.
pub(crate) fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let allowed = (wrong.len() / 3).clamp(1, 6);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(wrong.len()) <= allowed && name.len() <= 128)
        .map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

/// Formats a count with its noun: `1 step`, `2 steps`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the first 12 characters of a run id.
pub fn short_id(id: &str) -> &str {
    id.get(..12).unwrap_or(id)
}

/// Uppercases the first letter of `text`.
pub(crate) fn capitalized(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// The first few names in backticks, for a message.
pub(crate) fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(8).map(|name| format!("`{}`", name.as_ref())).collect();
    if shown.is_empty() {
        return "nothing".to_owned();
    }
    shown.join(", ") + if names.next().is_some() { " and more" } else { "" }
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}

/// Keeps only letters and digits, in lower case, so that `for_each`, `forEach` and `for-each` compare equal.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_names() {
        assert!(
            glob_matches("crm.*", "crm.get") && glob_matches("*", "") && glob_matches("a*b*c", "a-b-b-c")
        );
        assert!(
            !glob_matches("crm.*", "crm_old.get") && !glob_matches("a*a", "a") && !glob_matches("a", "ab")
        );
    }

    #[test]
    fn escapes_and_overrides_become_text() {
        assert_eq!(visible("é\u{1b}[2J\n\u{202E}"), r"é\u{1b}[2J\n\u{202e}");
    }
}
