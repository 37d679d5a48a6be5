//! Translates a regular expression from Go's syntax to that of the `regex` crate.
//!
//! In Go, `\d`, `\w`, `\s` and `\b` are ASCII-only, `\Q...\E` quotes text, and a `{` that starts no repetition is a
//! literal. So are `[`, `&&`, `--` and `~~` inside a character class.

pub(super) fn translate(pattern: &str) -> String {
    let mut translated = String::new();
    let mut rest = pattern;
    while let Some(c) = next(&mut rest) {
        match c {
            '\\' => translated += &escape(&mut rest),
            '[' => translated += &class(&mut rest),
            '{' if !starts_repetition(rest) => translated += r"\{",
            c => translated.push(c),
        }
    }
    translated
}

/// Removes and returns the first character of `rest`.
pub(super) fn next(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

/// Escapes `c` so that it matches literally, inside or outside a character class.
pub(super) fn literal(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

fn starts_repetition(rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after_least = rest.trim_start_matches(is_digit);
    let after_most =
        after_least.strip_prefix(',').map_or(after_least, |most| most.trim_start_matches(is_digit));
    rest.starts_with(is_digit) && after_most.starts_with('}')
}

/// Consumes and translates an escape sequence. `rest` starts after the backslash.
fn escape(rest: &mut &str) -> String {
    let Some(c) = next(rest) else { return r"\".to_owned() };
    match c {
        'd' => "[0-9]".to_owned(),
        'D' => "[^0-9]".to_owned(),
        'w' => "[0-9A-Za-z_]".to_owned(),
        'W' => "[^0-9A-Za-z_]".to_owned(),
        's' => r"[\t\n\f\r ]".to_owned(),
        'S' => r"[^\t\n\f\r ]".to_owned(),
        'b' | 'B' => format!(r"(?-u:\{c})"),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            *rest = after;
            regex::escape(quoted)
        }
        'p' | 'P' | 'x' if rest.starts_with('{') => {
            let (name, after) = rest[1..].split_once('}').unwrap_or((rest, ""));
            *rest = after;
            match (name.strip_prefix('^'), c) {
                (Some(name), 'p') => format!(r"\P{{{name}}}"),
                (Some(name), 'P') => format!(r"\p{{{name}}}"),
                _ => format!(r"\{c}{{{name}}}"),
            }
        }
        c if c.is_ascii_punctuation() || c == ' ' => literal(c),
        c => format!(r"\{c}"),
    }
}

/// Consumes and translates a character class, including its `]`. `rest` starts after the `[`.
fn class(rest: &mut &str) -> String {
    let mut class = "[".to_owned();
    if let Some(after) = rest.strip_prefix('^') {
        class.push('^');
        *rest = after;
    }
    let start = class.len();
    // Whether the last item was one character, from which a range may start.
    let (mut after_character, mut in_range) = (false, false);
    while let Some(c) = next(rest) {
        let (item, is_character) = match c {
            ']' if class.len() > start => return class + "]",
            '-' if after_character && !rest.starts_with(']') => {
                class.push('-');
                (after_character, in_range) = (false, true);
                continue;
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                *rest = after;
                (format!("[{name}:]"), false)
            }
            '\\' => {
                let is_class = rest.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']);
                (escape(rest), !is_class)
            }
            c => (literal(c), true),
        };
        class += &item;
        (after_character, in_range) = (is_character && !in_range, false);
    }
    class
}
