//! Sums of money as people write them.

use std::fmt;

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::tables::{CURRENCIES, CURRENCY_CODES, CURRENCY_SIGNS};

/// An exact sum of money, in whole units of whatever currency it is in. In JSON it is a number.
///
/// An amount with more than 28 digits before the point is [too large](Self::is_too_large) for arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(Decimal);

impl Amount {
    /// No money.
    pub const ZERO: Self = Self(Decimal::ZERO);
    const TOO_LARGE: Self = Self(Decimal::MAX);

    /// Whether the amount overflowed and was saturated to the maximum.
    pub fn is_too_large(self) -> bool {
        self == Self::TOO_LARGE
    }

    /// Whether the amount is above `limit`. An overflowed amount exceeds every limit.
    pub fn exceeds(self, limit: Self) -> bool {
        self > limit || self.is_too_large()
    }

    /// Saturating addition.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// Saturating subtraction.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// Formats the amount as money: `64.90 EUR`, or `500` with no currency.
    pub fn in_currency(self, currency: &str) -> String {
        let cents = if self.0.normalize().scale() == 1 { "0" } else { "" };
        format!("{self}{cents} {currency}").trim_end().to_owned()
    }

    pub(crate) fn times(self, count: Self) -> Self {
        Self(self.0.saturating_mul(count.0))
    }

    /// Converts cents to whole units.
    pub(crate) fn in_whole_units(self) -> Self {
        if self.is_too_large() { self } else { Self(self.0 / Decimal::ONE_HUNDRED) }
    }

    /// Parses a number in JSON or Rust notation.
    fn of_number(text: &str) -> Option<Self> {
        let rough: f64 = text.parse().ok().filter(|number: &f64| !number.is_nan())?;
        if rough.abs() >= 1e28 {
            return Some(Self(if rough < 0.0 { Decimal::MIN } else { Decimal::MAX }));
        }
        let exact = if text.contains(['e', 'E']) { Decimal::from_scientific(text) } else { text.parse() };
        // An exact parse fails only with more decimal places than any currency has, so round instead.
        exact.or_else(|_| format!("{rough:.20}").parse()).ok().map(Self)
    }

    fn to_f64(self) -> f64 {
        self.0.to_string().parse().expect("a decimal is written as a number")
    }
}

impl From<f64> for Amount {
    /// Converts via the float's shortest decimal form, so `0.1` is exactly a tenth.
    fn from(number: f64) -> Self {
        Self::of_number(&number.to_string()).unwrap_or(Self::TOO_LARGE)
    }
}

impl std::str::FromStr for Amount {
    type Err = rust_decimal::Error;

    /// Reads back exactly what `Display` wrote.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl From<Amount> for Value {
    fn from(amount: Amount) -> Self {
        amount.to_f64().into()
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_too_large() {
            out.write_str("more than can be counted")
        } else {
            self.0.normalize().fmt(out)
        }
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        match self.to_string().parse::<i64>() {
            Ok(whole) if whole.unsigned_abs() > 1 << f64::MANTISSA_DIGITS => writer.serialize_i64(whole),
            _ => writer.serialize_f64(self.to_f64()),
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(parser)?;
        Ok(Self::of_number(&number.to_string()).unwrap_or(Self::TOO_LARGE))
    }
}

/// Parses the amount in a number or a string such as `$7,500.00` or `1.000,50 EUR`. An ambiguous string such as `1.000`
/// is read as the larger value.
pub(crate) fn read(value: &Value) -> Option<Amount> {
    let Value::String(text) = value else { return Amount::of_number(&value.as_number()?.to_string()) };
    let text = text.trim();
    let is_digit = |character: char| character.is_ascii_digit();
    let (start, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
    let start = if text[..start].ends_with('.') { start - 1 } else { start };
    let (before, after) = (&text[..start], &text[end..]);
    if !is_currency(before) || !is_currency(after) {
        return None;
    }
    let is_negative = before.contains(['-', '−', '(']) || after.trim() == "-";
    digits(&text[start..end]).map(|amount| if is_negative { Amount(-amount.0) } else { amount })
}

/// Returns the currency code named in a string such as `$40`, `12 euros` or `usd`.
pub(crate) fn currency_in(text: &str) -> Option<String> {
    let name = text.trim_matches(|mark: char| !mark.is_alphabetic() && !CURRENCY_SIGNS.contains(&mark));
    let code =
        CURRENCY_CODES.iter().find(|(_, names)| names.split(' ').any(|own| own.eq_ignore_ascii_case(name)));
    let is_code = name.len() == 3
        && CURRENCIES.split_ascii_whitespace().any(|own| own.eq_ignore_ascii_case(name))
        || name.len() < text.len()
            && matches!(name.len(), 3 | 4)
            && name.bytes().all(|byte| byte.is_ascii_uppercase());
    code.map(|(code, _)| (*code).to_owned()).or_else(|| is_code.then(|| name.to_ascii_uppercase()))
}

/// Normalizes a `currency` field to a code. An unrecognized value returns `""`, which counts as any currency.
pub(crate) fn currency_code(name: &str) -> String {
    let name = name.trim();
    let is_code = matches!(name.len(), 3 | 4) && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    currency_in(name).or_else(|| is_code.then(|| name.to_ascii_uppercase())).unwrap_or_default()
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

fn digits(text: &str) -> Option<Amount> {
    if text.contains(['e', 'E']) {
        return Amount::of_number(text);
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
    is_grouped.then(|| Amount::of_number(&format!("0{}.{fraction}0", groups.concat())))?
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
            assert_eq!(read(&text.into()), Some(amount.into()), "{text}");
        }
    }

    #[test]
    fn adds_exactly_and_never_overflows() {
        let amount = |text: &str| read(&text.into()).unwrap();
        assert_eq!(Amount::from(0.1).plus(0.2.into()), amount("0.30"));
        assert!(amount("9007199254740993").exceeds(amount("9007199254740992")));
        assert_eq!(amount("1e-400"), Amount::ZERO);
        assert_eq!(amount(&format!("0.5{}", "0".repeat(60))), 0.5.into());
        for huge in [
            amount("1e999"),
            amount(&"9".repeat(40)),
            (0..9).fold(Amount::ZERO, |sum, _| sum.plus(amount("9e27"))),
        ] {
            assert!(huge.exceeds(f64::MAX.into()) && huge.in_whole_units().is_too_large());
        }
    }

    #[test]
    fn is_stored_as_a_float() {
        for stored in ["400.0", "0.1", "1234567.89"] {
            assert_eq!(
                serde_json::to_string(&serde_json::from_str::<Amount>(stored).unwrap()).unwrap(),
                stored
            );
        }
    }

    #[test]
    fn refuses_what_is_no_plain_amount() {
        for text in ["", "all", "5k", "2 million", "2 MIL", "1.2.3", "10-20", "NaN", "5 or 6", "0x10"] {
            assert_eq!(read(&text.into()), None, "{text}");
        }
    }
}
