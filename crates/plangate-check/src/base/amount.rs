//! Sums of money as people write them.

use serde_json::Value;

use super::tables::{CURRENCIES, CURRENCY_SIGNS};

/// The amount in a number or a text such as `$7,500.00` or `1.000,50 EUR`. Where a text can be read two
/// ways, as `1.000` can, it is read the larger way.
pub(crate) fn read(value: &Value) -> Option<f64> {
    let Value::String(text) = value else { return value.as_f64() };
    let text = text.trim();
    let is_digit = |character: char| character.is_ascii_digit();
    let (start, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
    let start = if text[..start].ends_with('.') { start - 1 } else { start };
    let (before, after) = (&text[..start], &text[end..]);
    if !is_currency(before) || !is_currency(after) {
        return None;
    }
    let is_negative = before.contains(['-', '−', '(']) || after.trim() == "-";
    digits(&text[start..end]).map(|amount| if is_negative { -amount } else { amount })
}

/// Whether the text beside a number only names a currency. `5k` and `2 million` do not.
fn is_currency(text: &str) -> bool {
    let name = text.trim_matches(|mark: char| {
        mark.is_whitespace() || "+-−()".contains(mark) || CURRENCY_SIGNS.contains(&mark)
    });
    let is_code = matches!(name.len(), 3 | 4)
        && name.bytes().all(|byte| byte.is_ascii_uppercase())
        && !name.starts_with("MIL")
        && !name.starts_with("BIL");
    name.is_empty()
        || is_code
        || CURRENCIES.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(name))
}

fn digits(text: &str) -> Option<f64> {
    if text.contains(['e', 'E']) {
        return text.parse().ok().filter(|amount: &f64| amount.is_finite());
    }
    let is_separator =
        |mark: char| matches!(mark, '.' | ',' | ' ' | '\'' | '’' | '_' | '\u{A0}' | '\u{202F}');
    let (whole, fraction) = match text.rfind(['.', ',']) {
        Some(at) => {
            let (before, mark, after) = (&text[..at], &text[at..=at], &text[at + 1..]);
            let groups_thousands = after.len() == 3
                && !before.starts_with('0')
                && (before.contains(mark)
                    || (1..=3).contains(&before.len()) && !before.contains(is_separator));
            if groups_thousands { (text, "") } else { (before, after) }
        }
        None => (text, ""),
    };
    let groups: Vec<&str> = whole.split(is_separator).collect();
    let is_grouped = groups[1..].iter().all(|group| matches!(group.len(), 2 | 3))
        && groups[1..].last().is_none_or(|last| last.len() == 3);
    is_grouped.then(|| format!("0{}.{fraction}0", groups.concat()).parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_amounts_as_people_write_them() {
        for (text, amount) in [
            ("1,000,000", 1e6),
            ("$7500.00", 7500.0),
            ("1.000,50", 1000.5),
            ("1.000", 1000.0),
            ("0.125", 0.125),
            ("1234.567", 1234.567),
            ("1,234.567", 1234.567),
            ("12,5 €", 12.5),
            ("CHF 1'250.50", 1250.5),
            ("1,00,000", 1e5),
            ("-$5", -5.0),
            ("(20.00)", -20.0),
            (".5", 0.5),
            ("1e6", 1e6),
        ] {
            assert_eq!(read(&text.into()), Some(amount), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_plain_amount() {
        for text in
            ["", "all", "5k", "2 million", "2 MIL", "1.2.3", "10-20", "NaN", "1e999", "5 or 6", "0x10"]
        {
            assert_eq!(read(&text.into()), None, "{text}");
        }
    }
}
