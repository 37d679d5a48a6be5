//! Fills results into a call's preview. It needs no policy, so it works on any recorded run.

use serde_json::Value;

use crate::base::json;
use crate::base::reference::references;
use crate::facts::resolve::{Gap, select};

/// `parameters` with each result that `result_of` has for a step's id in place of the references to it.
///
/// Other references stay as they are written. The error names a field that a result lacks.
pub fn fill_results<'a>(
    parameters: &Value,
    result_of: &impl Fn(&str) -> Option<&'a Value>,
) -> Result<Value, String> {
    match parameters {
        Value::Array(items) => items.iter().map(|item| fill_results(item, result_of)).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| Ok((key.clone(), fill_results(item, result_of)?))).collect()
        }
        Value::String(written) => fill_text(written, result_of),
        scalar => Ok(scalar.clone()),
    }
}

fn fill_text<'a>(written: &str, result_of: &impl Fn(&str) -> Option<&'a Value>) -> Result<Value, String> {
    let (mut text, mut copied) = (String::new(), 0);
    for found in references(written).filter(|found| found.is_well_formed) {
        let mut keys = found.keys();
        let Some(result) = result_of(found.root).filter(|_| keys.next() == Some("result")) else { continue };
        let value = match select(result, keys, "the result") {
            Ok(value) => value,
            Err(Gap::NotYet | Gap::Undecodable(_)) => continue,
            Err(Gap::Broken(reason)) => return Err(format!("`{}`, and {reason}", &written[found.range])),
        };
        if found.range.len() == written.len() {
            return Ok(value.clone());
        }
        text.extend([&written[copied..found.range.start], &json::as_text(value)]);
        copied = found.range.end;
    }
    Ok((text + &written[copied..]).into())
}
