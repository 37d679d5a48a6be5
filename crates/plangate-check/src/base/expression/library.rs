//! The filters, tests and operators. A name that starts with `_` is the strict form of MiniJinja's own.

use std::cmp::Ordering;
use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};
use rust_decimal::{Decimal, RoundingStrategy};

use super::values::{invalid, kind, measured, plain, to_jinja};
use crate::base::text::listed;
use crate::base::{json, numbers};

/// One unit of fuel covers an instruction or 64 bytes, so this allows about 200 MiB and under a second.
const FUEL: u64 = 3_000_000;

pub(super) const OF_TEXT: &[&str] =
    &["trim", "lines", "split", "lower", "upper", "capitalize", "title", "replace", "urlencode"];
pub(super) const OF_NUMBERS: &[&str] = &["round", "abs", "int", "float"];
/// Filters reimplemented here, because they compare, add or print values.
pub(super) const OWN: &[&str] =
    &["sum", "min", "max", "sort", "unique", "join", "string", "tojson", "fromjson"];
/// MiniJinja filters that are used unchanged.
pub(super) const PLAIN: &[&str] = &[
    "length",
    "count",
    "default",
    "map",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
    "first",
    "last",
    "reverse",
    "list",
    "items",
];
pub(super) const TESTS: &[&str] = &[
    "defined",
    "undefined",
    "none",
    "true",
    "false",
    "boolean",
    "number",
    "string",
    "mapping",
    "sequence",
    "odd",
    "even",
    "divisibleby",
    "startingwith",
    "endingwith",
    "in",
    "eq",
    "equalto",
    "==",
    "ne",
    "!=",
    "lt",
    "lessthan",
    "<",
    "le",
    "<=",
    "gt",
    "greaterthan",
    ">",
    "ge",
    ">=",
];

type Result<T> = std::result::Result<T, Error>;

pub(super) static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_debug(false);
    jinja.set_fuel(Some(FUEL));
    for &name in OF_TEXT.iter().chain(OF_NUMBERS) {
        jinja.add_filter(format!("_{name}"), move |state: &mut State, arguments: Rest<ValueOrKwargs>| {
            on_a_scalar(state, name, arguments.into_values())
        });
    }
    jinja.add_filter("_need", need);
    jinja.add_filter("_each_has", each_has);
    jinja.add_filter("_operate", operate);
    jinja.add_filter("_sum", sum);
    jinja.add_filter("_min", |state: &State, list, options| {
        Ok::<_, Error>(sort(state, list, options)?.first().cloned().unwrap_or_default())
    });
    jinja.add_filter("_max", |state: &State, list, options| {
        Ok::<_, Error>(sort(state, list, options)?.pop().unwrap_or_default())
    });
    jinja.add_filter("_sort", sort);
    jinja.add_filter("_unique", unique);
    jinja.add_filter("_join", join);
    jinja.add_filter("_string", text);
    jinja.add_filter("_tojson", tojson);
    jinja.add_filter("_fromjson", fromjson);
    add_tests(&mut jinja);
    jinja
});

fn add_tests(jinja: &mut Environment<'static>) {
    let mut add_order = |names: &[&'static str], holds: fn(Ordering) -> bool| {
        for &name in names {
            jinja.add_test(name, move |left: &Value, right: &Value| order(left, right).map(holds));
        }
    };
    add_order(&["lt", "lessthan", "<"], Ordering::is_lt);
    add_order(&["le", "<="], Ordering::is_le);
    add_order(&["gt", "greaterthan", ">"], Ordering::is_gt);
    add_order(&["ge", ">="], Ordering::is_ge);
    for name in ["eq", "equalto", "=="] {
        jinja.add_test(name, equal);
    }
    for name in ["ne", "!="] {
        jinja.add_test(name, |state: &State, left: &Value, right: &Value| {
            equal(state, left, right).map(|is| !is)
        });
    }
    jinja.add_test("in", is_in);
    jinja.add_test("number", |value: &Value| plain(value).is_number());
}

/// Fails if `value` is undefined. `what` is the index of the missing input, or else an error message.
fn need(value: Value, what: &Value) -> Result<Value> {
    if value.is_undefined() {
        Err(Error::new(ErrorKind::UndefinedError, what.to_string()))
    } else {
        Ok(value)
    }
}

/// Returns `list` unchanged, or fails unless it is a list whose items all have `attribute`.
fn each_has(state: &State, list: Value, attribute: Option<&str>) -> Result<Value> {
    keyed(state, &list, attribute).map(|_| list)
}

/// Returns a `(key, item)` pair per list item. The key is the item's `attribute`, or the item itself.
fn keyed(state: &State, list: &Value, attribute: Option<&str>) -> Result<Vec<(Value, Value)>> {
    if !matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Err(invalid(format!("a filter for lists is given {}", kind(list))));
    }
    let field = |value: Value, key: &str| {
        let found = key.parse().map_or_else(|_| value.get_attr(key), |index| value.get_item_by_index(index));
        found.ok().filter(|found| !found.is_undefined()).ok_or_else(|| {
            let keys = value.try_iter().ok().filter(|_| value.kind() == ValueKind::Map);
            let has = keys.map(|keys| format!("has {}", listed(keys.map(|key| key.to_string()))));
            invalid(format!(
                "an item has no `{key}`; it {}",
                has.unwrap_or_else(|| format!("is {}", kind(&value)))
            ))
        })
    };
    let with_key = |item: Value| {
        let key = attribute.into_iter().flat_map(|path| path.split('.')).try_fold(item.clone(), field)?;
        state.consume_fuel(1 + key.as_str().map_or(0, str::len) as u64 / 64)?;
        Ok((key, item))
    };
    list.try_iter()?.map(with_key).collect()
}

/// Applies filter `name` only to a string or number. MiniJinja would trim null to `none`, and convert it to 0.
fn on_a_scalar(state: &mut State, name: &str, mut arguments: Vec<Value>) -> Result<Value> {
    let value = arguments.first_mut().ok_or(ErrorKind::MissingArgument)?;
    if !matches!(plain(value).kind(), ValueKind::String | ValueKind::Number) {
        return Err(invalid(format!("`{name}` is given {}", kind(value))));
    }
    *value = if OF_TEXT.contains(&name) { text(state, value)?.into() } else { plain(value) };
    if name == "round" {
        return round(&arguments);
    }
    if name == "split" || name == "lines" {
        // Charge up front: MiniJinja charges fuel for the pieces only after allocating them all.
        state.consume_fuel(value.as_str().map_or(0, str::len) as u64 / 8)?;
    }
    state.apply_filter(name, &arguments)
}

/// Rounds in decimal, with halves away from zero, as on an invoice.
fn round(arguments: &[Value]) -> Result<Value> {
    let (value, places, options): (Value, Option<u32>, Kwargs) = minijinja::value::from_args(arguments)?;
    let places = places.or(options.get("precision")?).unwrap_or_default();
    options.assert_all_used()?;
    if !value.is_number() {
        return Err(invalid(format!("`round` is given {}{}", kind(&value), hint(&value, &0.into()))));
    }
    Ok(number(decimal(&value)?.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero)))
}

fn operate(state: &State, left: &Value, operator: &str, right: &Value) -> Result<Value> {
    let (one, other) = (plain(left), plain(right));
    match (operator, one.kind(), other.kind()) {
        ("~", ..) | ("+", ValueKind::String, ValueKind::String) => {
            Ok((text(state, left)? + &text(state, right)?).into())
        }
        ("+", ValueKind::Seq | ValueKind::Iterable, ValueKind::Seq | ValueKind::Iterable) => {
            Ok(one.try_iter()?.chain(other.try_iter()?).collect())
        }
        (_, ValueKind::Number, ValueKind::Number) => {
            compute(decimal(&one)?, operator, decimal(&other)?).map(number)
        }
        _ => Err(invalid(format!(
            "`{operator}` cannot take {} and {}{}",
            kind(left),
            kind(right),
            hint(&one, &other)
        ))),
    }
}

/// Computes in decimal, so that `100.1 - 100` is `0.1`.
fn compute(left: Decimal, operator: &str, right: Decimal) -> Result<Decimal> {
    let floored = || left.checked_div(right).map(|quotient| quotient.floor());
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        _ if right.is_zero() => return Err(invalid("it divides by zero")),
        "/" => left.checked_div(right),
        "//" => floored(),
        _ => floored().and_then(|times| left.checked_sub(times.checked_mul(right)?)),
    };
    // Quotients are not rounded to 15 digits, so that `7 / 3 * 3` is 7 again.
    let is_exact = |result: &Decimal| {
        operator == "/" || result.scale() == 0 || result.mantissa().abs() < 10_i128.pow(15)
    };
    let result = result.and_then(|result| if is_exact(&result) { Some(result) } else { result.round_sf(15) });
    result.ok_or_else(|| invalid("a number in it is too large"))
}

fn decimal(value: &Value) -> Result<Decimal> {
    let text = if value.is_integer() { value.to_string() } else { f64::try_from(value.clone())?.to_string() };
    text.parse().map_err(|_| invalid("a number in it is too large"))
}

fn number(decimal: Decimal) -> Value {
    let exact = decimal.normalize();
    if exact.scale() == 0 {
        exact.mantissa().into()
    } else {
        exact.to_string().parse().unwrap_or(f64::NAN).into()
    }
}

fn sum(state: &State, list: Value, options: Kwargs) -> Result<Value> {
    let items = keyed(state, &list, options.get("attribute")?)?;
    options.assert_all_used()?;
    let add = |total, (value, _): &(Value, Value)| match plain(value) {
        term if term.is_number() => compute(total, "+", decimal(&term)?),
        other => Err(invalid(format!("`sum` is given {}{}", kind(&other), hint(&other, &0.into())))),
    };
    items.iter().try_fold(Decimal::ZERO, add).map(number)
}

/// Like [`keyed`], but lowercases string keys unless `case_sensitive` is set, as Jinja does.
fn comparable(state: &State, list: &Value, options: &Kwargs) -> Result<Vec<(Value, Value)>> {
    let mut items = keyed(state, list, options.get("attribute")?)?;
    if options.get::<Option<bool>>("case_sensitive")? != Some(true) {
        for (key, _) in &mut items {
            *key = key.as_str().map_or_else(|| key.clone(), |text| text.to_lowercase().into());
        }
    }
    Ok(items)
}

fn sort(state: &State, list: Value, options: Kwargs) -> Result<Vec<Value>> {
    let (mut items, is_reversed) =
        (comparable(state, &list, &options)?, options.get::<Option<bool>>("reverse")?);
    options.assert_all_used()?;
    items.windows(2).try_for_each(|pair| order(&pair[0].0, &pair[1].0).map(drop))?;
    items.iter_mut().for_each(|(key, _)| *key = plain(key));
    items.sort_by(
        |(left, _), (right, _)| if is_reversed == Some(true) { right.cmp(left) } else { left.cmp(right) },
    );
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

fn unique(state: &State, list: Value, options: Kwargs) -> Result<Vec<Value>> {
    let (mut seen, mut kept) = (foldhash::HashSet::default(), Vec::new());
    for (key, item) in comparable(state, &list, &options)? {
        kept.extend(seen.insert(json::canonical(&to_json(state, &key)?)).then_some(item));
    }
    options.assert_all_used().map(|()| kept)
}

fn join(state: &State, list: Value, separator: Option<&str>, options: Kwargs) -> Result<String> {
    let (items, separator) = (keyed(state, &list, options.get("attribute")?)?, separator.unwrap_or_default());
    options.assert_all_used()?;
    state.consume_fuel((items.len() * separator.len() / 64) as u64)?;
    Ok(items.iter().map(|(value, _)| text(state, value)).collect::<Result<Vec<_>>>()?.join(separator))
}

/// Formats a value as a reference does when it is interpolated into a string.
fn text(state: &State, value: &Value) -> Result<String> {
    to_json(state, value).map(|value| json::as_text(&value).into_owned())
}

fn tojson(state: &State, value: &Value, indent: Option<usize>, options: Kwargs) -> Result<String> {
    let (value, indent) = (to_json(state, value)?, indent.or(options.get("indent")?));
    options.assert_all_used()?;
    Ok(if indent.is_some() { format!("{:#}", numbers::shown(&value)) } else { numbers::to_json(&value) })
}

fn fromjson(state: &State, value: &Value) -> Result<Value> {
    let text =
        value.as_str().ok_or_else(|| invalid(format!("`fromjson` is given {}, not text", kind(value))))?;
    state.consume_fuel(text.len() as u64 / 4)?;
    // The parser's own message may quote the text.
    numbers::parse(text)
        .map(|value| to_jinja(&value))
        .map_err(|_| invalid("`fromjson` is given text that is not JSON"))
}

fn to_json(state: &State, value: &Value) -> Result<serde_json::Value> {
    let (value, bytes) = measured(value)?;
    state.consume_fuel(bytes as u64 / 64).map(|()| value)
}

fn order(left: &Value, right: &Value) -> Result<Ordering> {
    let (one, other) = (plain(left), plain(right));
    match one.kind() {
        ValueKind::Number | ValueKind::String if one.kind() == other.kind() => Ok(one.cmp(&other)),
        _ => Err(invalid(format!("it compares {} with {}{}", kind(left), kind(right), hint(&one, &other)))),
    }
}

fn equal(state: &State, left: &Value, right: &Value) -> Result<bool> {
    let (one, other) = (plain(left), plain(right));
    // Comparing `5` with `'5'` is ambiguous, so it goes to `order`, which returns an error.
    let spells = |text: &Value, number: &Value| {
        number.is_number() && text.as_str().is_some_and(|text| text.parse::<Decimal>().is_ok())
    };
    if spells(&one, &other) || spells(&other, &one) {
        return order(left, right).map(Ordering::is_eq);
    }
    if one.as_object().is_none() || other.as_object().is_none() {
        return Ok(one == other);
    }
    Ok(numbers::shown(&to_json(state, &one)?) == numbers::shown(&to_json(state, &other)?))
}

fn is_in(state: &State, value: &Value, whole: &Value) -> Result<bool> {
    match (value.as_str(), whole.as_str(), whole.kind()) {
        (Some(part), Some(text), _) => {
            state.consume_fuel(text.len() as u64 / 64).map(|()| text.contains(part))
        }
        (_, _, ValueKind::Map) => Ok(!whole.get_item(value)?.is_undefined()),
        (_, _, ValueKind::Seq | ValueKind::Iterable) => {
            state.consume_fuel(whole.len().unwrap_or_default() as u64 / 8)?;
            whole.try_iter()?.try_fold(false, |is_found, item| Ok(is_found || equal(state, value, &item)?))
        }
        _ => Err(invalid(format!("`in` looks for {} in {}", kind(value), kind(whole)))),
    }
}

fn hint(one: &Value, other: &Value) -> &'static str {
    match (one.kind(), other.kind()) {
        (ValueKind::String, ValueKind::Number) | (ValueKind::Number, ValueKind::String) => {
            "; `| float` makes a number of text, and `~` joins texts"
        }
        _ => "",
    }
}
