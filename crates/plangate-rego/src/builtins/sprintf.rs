//! Go's `Sprintf`. A verb that does not fit its value puts an error marker in the text, so the finding is never lost.

use regorus::Value;

use super::re2::next;
use super::watch::reserve;
use super::{Outcome, string};
use crate::json::quote;

/// The largest width or precision that Rust's formatting accepts.
const MAX_WIDTH: usize = u16::MAX as usize;

/// The flags, width and precision between a `%` and its verb.
#[derive(Default)]
struct Layout<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
}

pub(super) fn sprintf(arguments: &[Value]) -> Outcome {
    let (mut rest, values) = (string(&arguments[0])?, arguments[1].as_array()?.as_slice());
    let (mut text, mut position, mut reordered) = (String::new(), 0, false);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        rest = after;
        let layout = Layout::read(&mut rest);
        if let Some((index, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (position, reordered, rest) = (index.parse().unwrap_or(0_usize).wrapping_sub(1), true, after);
        }
        match (next(&mut rest), values.get(position)) {
            (None, _) => text += "%!(NOVERB)",
            (Some('%'), _) => text.push('%'),
            (Some(verb), None) => {
                text += &format!("%!{verb}({})", if reordered { "BADINDEX" } else { "MISSING" })
            }
            (Some(verb), Some(value)) => {
                text += &layout.format(verb, value).unwrap_or_else(|| format!("%!{verb}({})", typed(value)));
                position += 1;
            }
        }
        reserve(text.len())?;
    }
    text += rest;
    if !reordered && position < values.len() {
        text += &format!("%!(EXTRA {})", values[position..].iter().map(typed).collect::<Vec<_>>().join(", "));
    }
    Ok(text.into())
}

impl<'a> Layout<'a> {
    fn read(rest: &mut &'a str) -> Self {
        let mut take = |wanted: &str| {
            let taken;
            (taken, *rest) = rest.split_at(rest.find(|c| !wanted.contains(c)).unwrap_or(rest.len()));
            taken
        };
        let number = |digits: &str| digits.parse().unwrap_or(0).min(MAX_WIDTH);
        let (flags, width) = (take("+-# 0"), number(take("0123456789")));
        let precision = (!take(".").is_empty()).then(|| number(take("0123456789")));
        Self { flags, width, precision }
    }

    /// Formats `value`, or returns `None` if `verb` does not fit it. Like OPA, treats any non-number as a string.
    fn format(&self, verb: char, value: &Value) -> Option<String> {
        let text = match value {
            Value::Number(number) if number.is_integer() && !("fFeg".contains(verb) && is_float(value)) => {
                let magnitude = number.abs();
                let digits = match verb {
                    'v' | 'd' => magnitude.format_decimal(),
                    'b' => magnitude.format_bin(),
                    'o' => magnitude.format_octal(),
                    'x' => magnitude.format_hex(),
                    'X' => magnitude.format_big_hex(),
                    'c' => char::from_u32(value.as_u32().ok()?)?.to_string(),
                    _ => return None,
                };
                return Some(self.pad(self.sign(value), &digits));
            }
            Value::Number(number) => {
                return Some(self.pad(self.sign(value), &self.float(verb, number.abs().as_f64()?)?));
            }
            Value::String(text) => text.to_string(),
            other => rego_text(other),
        };
        let text = self.precision.map_or(text.clone(), |most| text.chars().take(most).collect());
        let text = match verb {
            'v' | 's' => text,
            'q' => quote(&text),
            'x' => text.bytes().map(|byte| format!("{byte:02x}")).collect(),
            _ => return None,
        };
        Some(self.pad("", &text))
    }

    fn float(&self, verb: char, float: f64) -> Option<String> {
        let precision = self.precision.unwrap_or(6);
        let text = match verb {
            'f' | 'F' => format!("{float:.precision$}"),
            'e' => format!("{float:.precision$e}"),
            'v' | 'g' if (1e-4..1e6).contains(&float) => float.to_string(),
            'v' | 'g' => format!("{float:e}"),
            _ => return None,
        };
        let Some((digits, exponent)) = text.split_once('e') else { return Some(text) };
        Some(format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?))
    }

    fn sign(&self, number: &Value) -> &'static str {
        match *number < Value::from(0) {
            true => "-",
            false if self.flags.contains('+') => "+",
            false => "",
        }
    }

    fn pad(&self, sign: &str, text: &str) -> String {
        let width = self.width.saturating_sub(sign.len());
        if self.flags.contains('-') {
            format!("{sign}{text:<width$}")
        } else if self.flags.contains('0') {
            format!("{sign}{text:0>width$}")
        } else {
            format!("{:>1$}", format!("{sign}{text}"), self.width)
        }
    }
}

/// Whether `value` is stored as a float, like `2.0` but not `2`. regorus does not export its number enum.
fn is_float(value: &Value) -> bool {
    let kind = |value: &Value| value.as_number().ok().map(std::mem::discriminant);
    kind(value) == kind(&Value::from(0.5))
}

/// Formats a value as it appears in Go's error markers, such as `int=5`.
fn typed(value: &Value) -> String {
    let kind = match value {
        Value::Number(number) if number.is_integer() => "int",
        Value::Number(_) => "float64",
        _ => "string",
    };
    format!("{kind}={}", Layout::default().format('v', value).unwrap_or_default())
}

/// Formats a value in Rego syntax.
fn rego_text(value: &Value) -> String {
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    match value {
        Value::Array(items) => format!("[{}]", list(&mut items.iter().map(rego_text))),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", list(&mut items.iter().map(rego_text))),
        Value::Object(fields) => {
            let field = |(key, value)| format!("{}: {}", rego_text(key), rego_text(value));
            format!("{{{}}}", list(&mut fields.iter_sorted().map(field)))
        }
        scalar => crate::json::to_json(scalar).to_string(),
    }
}
