//! Arithmetic, and parsing numbers from text.

use std::sync::LazyLock;

use regorus::Value;

use super::{Fault, Outcome, collections, members};

/// The cap on a product. Without it, repeated squaring would outgrow the time and memory limits.
static LARGEST_PRODUCT: LazyLock<Value> =
    LazyLock::new(|| Value::from_numeric_string("1e1000").unwrap_or(Value::Null));

pub(super) fn plus(sides: &[Value]) -> Outcome {
    Ok(sides[0].as_number()?.add(sides[1].as_number()?)?.into())
}

pub(super) fn minus(sides: &[Value]) -> Outcome {
    match &sides[0] {
        Value::Set(_) => collections::difference(sides),
        left => Ok(left.as_number()?.sub(sides[1].as_number()?)?.into()),
    }
}

pub(super) fn negate(arguments: &[Value]) -> Outcome {
    minus(&[Value::from(0), arguments[0].clone()])
}

pub(super) fn mul(sides: &[Value]) -> Outcome {
    let product = sides[0].as_number()?.mul(sides[1].as_number()?).map_err(|_| too_large())?;
    if product.as_f64().is_none() && Value::from(product.abs()) > *LARGEST_PRODUCT {
        return Err(too_large());
    }
    Ok(product.into())
}

fn too_large() -> Fault {
    Fault::Unsupported("the product is past the limit on the size of a number")
}

pub(super) fn div(sides: &[Value]) -> Outcome {
    Ok(sides[0].as_number()?.clone().divide(sides[1].as_number()?)?.into())
}

pub(super) fn rem(sides: &[Value]) -> Outcome {
    Ok(sides[0].as_number()?.clone().modulo(sides[1].as_number()?)?.into())
}

pub(super) fn product(arguments: &[Value]) -> Outcome {
    members(&arguments[0])?.try_fold(Value::from(1), |product, factor| mul(&[product, factor.clone()]))
}

/// Converts to a number. Like Go's `ParseFloat`, accepts `+5`, `007`, `.5` and `1_000`, but no spaces or infinities.
pub(super) fn to_number(arguments: &[Value]) -> Outcome {
    let text = match &arguments[0] {
        Value::Null => return Ok(Value::from(0)),
        Value::Bool(flag) => return Ok(Value::from(i32::from(*flag))),
        Value::Number(_) => return Ok(arguments[0].clone()),
        other => other.as_string()?,
    };
    let between_digits = |(at, _): (usize, &str)| {
        text[..at].ends_with(|c: char| c.is_ascii_digit())
            && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    if !text.match_indices('_').all(between_digits) {
        return Err(Fault::Unusable);
    }
    let text = text.replace('_', "");
    match (text.parse::<i128>(), text.parse::<f64>()) {
        (Ok(integer), _) => Ok(integer.into()),
        (_, Ok(float)) if float.is_finite() => Ok(float.into()),
        _ => Err(Fault::Unusable),
    }
}
