//! The `time.*` built-ins. regorus has them too, but its table of time zones adds a millisecond to every start.

use jiff::civil::Date;
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
use regorus::Value;

use super::{Fault, Outcome, string};

const RFC3339: &str = "2006-01-02T15:04:05Z07:00";
const RFC3339_NANO: &str = "2006-01-02T15:04:05.999999999Z07:00";

const NAMED_LAYOUTS: &[(&str, &str)] = &[
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", RFC3339),
    ("RFC3339Nano", RFC3339_NANO),
];

/// Maps each part of a Go layout to its `strftime` directive. A part is listed before any shorter prefix of it.
#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    ("January", "%B"), ("Jan", "%b"), ("Monday", "%A"), ("Mon", "%a"), ("MST", "%Z"), ("PM", "%p"), ("pm", "%P"),
    ("Z07:00", "%:z"), ("Z0700", "%z"), ("-07:00", "%:z"), ("-0700", "%z"),
    (".999999999", "%.f"), (".000000000", "%.9f"), (".000000", "%.6f"), (".000", "%.3f"),
    ("2006", "%Y"), ("_2006", "_%Y"), ("002", "%j"), ("01", "%m"), ("02", "%d"), ("_2", "%e"), ("06", "%y"),
    ("15", "%H"), ("03", "%I"), ("04", "%M"), ("05", "%S"),
    ("1", "%-m"), ("2", "%-d"), ("3", "%-I"), ("4", "%-M"), ("5", "%-S"), ("%", "%%"),
];

const UNITS: &[(&str, f64)] =
    &[("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];

impl From<jiff::Error> for Fault {
    fn from(_: jiff::Error) -> Self {
        Self::Unusable
    }
}

pub(super) fn date(arguments: &[Value]) -> Outcome {
    let time = zoned(&arguments[0])?;
    Ok(numbers([time.year().into(), time.month().into(), time.day().into()]))
}

pub(super) fn clock(arguments: &[Value]) -> Outcome {
    let time = zoned(&arguments[0])?;
    Ok(numbers([time.hour(), time.minute(), time.second()].map(i64::from)))
}

pub(super) fn weekday(arguments: &[Value]) -> Outcome {
    Ok(strtime::format("%A", &zoned(&arguments[0])?)?.into())
}

pub(super) fn format(arguments: &[Value]) -> Outcome {
    let time = zoned(&arguments[0])?;
    let layout = if arguments[0][2] == Value::Undefined { RFC3339_NANO } else { string(&arguments[0][2])? };
    let directives =
        directives(layout, |part| (part.starts_with('Z') && time.offset() == Offset::UTC).then_some("Z"))?;
    Ok(strtime::format(directives, &time)?.into())
}

/// Implements `time.add_date`. As in Go, a day past the end of a month overflows into the next month.
pub(super) fn add_date(arguments: &[Value]) -> Outcome {
    let time = zoned(&arguments[0])?;
    let months = Span::new()
        .try_years(arguments[1].as_i64()?)?
        .checked_add((Span::new().try_months(arguments[2].as_i64()?)?, time.date().first_of_month()))?;
    let days = Span::new().try_days(arguments[3].as_i64()?.saturating_add(i64::from(time.day()) - 1))?;
    let date = time.date().first_of_month().checked_add(months)?.checked_add(days)?;
    nanoseconds(date.to_datetime(time.time()).to_zoned_datetime(time.time_zone().clone())?.timestamp())
}

/// Returns the difference in years, months, days, hours, minutes and seconds. A negative unit borrows from the next
/// larger one.
pub(super) fn diff(arguments: &[Value]) -> Outcome {
    let first = zoned(&arguments[0])?;
    let second = zoned(&arguments[1])?.with_time_zone(first.time_zone().clone());
    let (early, late) = if first <= second { (first, second) } else { (second, first) };
    let parts = |time: &ZonedDateTime| {
        let (year, rest) =
            (time.year(), [time.month(), time.day(), time.hour(), time.minute(), time.second()]);
        std::iter::once(i64::from(year)).chain(rest.map(i64::from))
    };
    let mut gaps: Vec<i64> = parts(&late).zip(parts(&early)).map(|(late, early)| late - early).collect();
    for (place, size) in [(5, 60), (4, 60), (3, 24), (2, early.days_in_month().into()), (1, 12)] {
        if gaps[place] < 0 {
            gaps[place] += size;
            gaps[place - 1] -= 1;
        }
    }
    Ok(numbers(gaps))
}

pub(super) fn parse_rfc3339_ns(arguments: &[Value]) -> Outcome {
    parse(RFC3339, string(&arguments[0])?)
}

pub(super) fn parse_ns(arguments: &[Value]) -> Outcome {
    parse(string(&arguments[0])?, string(&arguments[1])?)
}

pub(super) fn parse_duration_ns(arguments: &[Value]) -> Outcome {
    let text = string(&arguments[0])?;
    let is_digit = |mark: char| mark.is_ascii_digit() || mark == '.';
    let (mut rest, mut total) = (text.strip_prefix(['-', '+']).unwrap_or(text), SignedDuration::ZERO);
    while rest != "0" || !total.is_zero() {
        let (number, after) = rest.split_at(rest.find(|mark| !is_digit(mark)).ok_or(Fault::Unusable)?);
        let (unit, after) = after.split_at(after.find(is_digit).unwrap_or(after.len()));
        let (_, size) = UNITS.iter().find(|(name, _)| *name == unit).ok_or(Fault::Unusable)?;
        let seconds = number.parse::<f64>().map_err(|_| Fault::Unusable)? * size / 1e9;
        total = total.saturating_add(SignedDuration::try_from_secs_f64(seconds)?);
        if after.is_empty() {
            break;
        }
        rest = after;
    }
    let nanoseconds = i64::try_from(total.as_nanos()).map_err(|_| Fault::Unusable)?;
    Ok(if text.starts_with('-') { -nanoseconds } else { nanoseconds }.into())
}

fn parse(layout: &str, text: &str) -> Outcome {
    // Go accepts fractional seconds even if the layout has none, and takes no offset from a zone's name.
    let zone_name = text
        .split(' ')
        .find(|word| (3..=5).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase()));
    let directives = directives(layout, |part| match part {
        "05" => Some("%S%.f"),
        "MST" => zone_name,
        _ if part.starts_with('.') => Some(""),
        _ => (part.starts_with('Z') && text.ends_with('Z')).then_some("Z"),
    })?;
    let read = strtime::parse(directives, text)?;
    let date = match read.to_date() {
        Ok(date) => date,
        Err(_) => Date::new(read.year().unwrap_or(0), read.month().unwrap_or(1), read.day().unwrap_or(1))?,
    };
    nanoseconds(read.offset().unwrap_or(Offset::UTC).to_timestamp(date.to_datetime(read.to_time()?))?)
}

/// Translates a Go layout to `strftime` directives. `instead` may override the directive for any part.
fn directives<'a>(layout: &str, instead: impl Fn(&str) -> Option<&'a str>) -> Outcome<String> {
    let mut rest =
        NAMED_LAYOUTS.iter().find(|(name, _)| *name == layout).map_or(layout, |(_, layout)| layout);
    let mut directives = String::new();
    while let Some(first) = rest.chars().next() {
        match PARTS.iter().find(|(part, _)| rest.starts_with(part)) {
            Some((part, directive)) => {
                directives.push_str(instead(part).unwrap_or(directive));
                rest = &rest[part.len()..];
            }
            None if ["07", "9", "__2", "00"].iter().any(|part| rest.starts_with(part)) => {
                return Err(Fault::Unsupported("the time layout has a part that plangate lacks"));
            }
            None => {
                directives.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
    }
    Ok(directives)
}

/// Converts a time argument, which is either nanoseconds since 1970 (taken as UTC) or `[nanoseconds, zone]`.
fn zoned(time: &Value) -> Outcome<ZonedDateTime> {
    let (count, zone) = match time {
        Value::Array(parts) if parts.len() > 1 => (&time[0], string(&time[1])?),
        Value::Array(_) => (&time[0], ""),
        count => (count, ""),
    };
    let zone = match zone {
        "" | "UTC" => TimeZone::UTC,
        "Local" => {
            return Err(Fault::Unsupported("the time zone `Local` differs between machines; name a zone"));
        }
        name => TimeZoneDatabase::bundled().get(name)?,
    };
    Ok(Timestamp::from_nanosecond(count.as_i64()?.into())?.to_zoned_datetime(zone))
}

fn nanoseconds(time: Timestamp) -> Outcome {
    i64::try_from(time.as_nanosecond()).map(Value::from).map_err(|_| Fault::Unusable)
}

fn numbers(parts: impl IntoIterator<Item = i64>) -> Value {
    parts.into_iter().map(Value::from).collect::<Vec<_>>().into()
}
