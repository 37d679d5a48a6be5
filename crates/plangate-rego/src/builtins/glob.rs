//! Translates OPA's globs to regular expressions. `*` and `?` stop at a delimiter, and `**` does not.

use regorus::Value;

use super::re2::{literal, next};
use super::{Fault, Outcome, regex, string};

pub(super) fn matches(arguments: &[Value]) -> Outcome {
    let pattern = translate(string(&arguments[0])?, &undelimited(&arguments[1])?)?;
    Ok(regex::compile(&pattern)?.is_match(string(&arguments[2])?).into())
}

pub(super) fn quote_meta(arguments: &[Value]) -> Outcome {
    let quoted = |c| r"*?\[]{}".contains(c).then_some('\\').into_iter().chain([c]);
    Ok(string(&arguments[0])?.chars().flat_map(quoted).collect::<String>().into())
}

/// Returns a pattern that matches any one character except the delimiters. `null` means none, and `[]` means `["."]`.
fn undelimited(delimiters: &Value) -> Outcome<String> {
    if *delimiters == Value::Null {
        return Ok(".".to_owned());
    }
    let listed = delimiters
        .as_array()?
        .iter()
        .map(|delimiter| string(delimiter)?.parse().map(literal).map_err(|_| Fault::Unusable));
    let listed = listed.collect::<Outcome<String>>()?;
    Ok(format!("[^{}]", if listed.is_empty() { "." } else { &listed }))
}

fn translate(mut glob: &str, undelimited: &str) -> Outcome<String> {
    let mut pattern = "(?s)^".to_owned();
    let mut open_braces = 0;
    while let Some(c) = next(&mut glob) {
        pattern += &match c {
            '*' if glob.starts_with('*') => {
                glob = &glob[1..];
                ".*".to_owned()
            }
            '*' => format!("{undelimited}*"),
            '?' => undelimited.to_owned(),
            '[' => {
                let (class, rest) = glob.split_once(']').ok_or(Fault::Unusable)?;
                glob = rest;
                let (negation, class) = class.strip_prefix('!').map_or(("", class), |class| ("^", class));
                let class = class.chars().map(|c| if c == '-' { c.to_string() } else { literal(c) });
                format!("[{negation}{}]", class.collect::<String>())
            }
            '{' => {
                open_braces += 1;
                "(?:".to_owned()
            }
            ',' if open_braces > 0 => "|".to_owned(),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                ")".to_owned()
            }
            '\\' => next(&mut glob).map(literal).unwrap_or_default(),
            c => literal(c),
        };
    }
    Ok(pattern + "$")
}
