//! Calls regorus's own built-ins, after rejecting or adjusting the arguments that they would mishandle.

use regorus::Value;
use regorus::unstable::{BuiltinFcn, Expr, Ref, Span};

use super::{Fault, Outcome, string};

pub(super) fn call(name: &str, (function, _): BuiltinFcn, span: &Span, arguments: &[Value]) -> Outcome {
    let unwrapped;
    let arguments = match (name, arguments) {
        ("indexof" | "indexof_n", [_, wanted]) if string(wanted)?.is_empty() => return Err(Fault::Unusable),
        ("substring", [_, start, length]) if start.as_i64().and(length.as_i64()).is_err() => {
            return Err(Fault::Unusable);
        }
        ("units.parse" | "units.parse_bytes", [text]) if is_vast_quantity(string(text)?) => {
            return Err(Fault::Unusable);
        }
        ("urlquery.decode" | "urlquery.decode_object", [text]) if has_bad_escape(string(text)?) => {
            return Err(Fault::Unusable);
        }
        ("base64.decode" | "base64url.decode" | "base64.is_valid", [Value::String(text)]) => {
            unwrapped = [text.replace(['\r', '\n'], "").into()];
            &unwrapped
        }
        _ => arguments,
    };
    // regorus's built-ins need an expression for each argument, to locate their errors.
    let placeholder = Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
    function(span, &vec![placeholder; arguments.len()], arguments, true).map_err(|error| {
        let too_deep =
            error.chain().any(|cause| cause.to_string().starts_with("operation exceeds supported nesting"));
        if too_deep { Fault::Unsupported("a value is nested past the limit of 32") } else { Fault::Unusable }
    })
}

/// Whether a quantity is too large to parse. regorus would compute every digit of `1e999999999K`.
fn is_vast_quantity(text: &str) -> bool {
    let digits = |exponent: &str| exponent.chars().filter(char::is_ascii_digit).count();
    text.len() > 400 || text.split_once(['e', 'E']).is_some_and(|(_, exponent)| digits(exponent) > 3)
}

fn has_bad_escape(text: &str) -> bool {
    text.split('%').skip(1).any(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() < 2)
}
