//! Handles parameters and results that are not JSON types. The check sees their JSON form, and the executor gets the
//! original objects.

use plangate_check::{limits, result_reference};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::Value;

use crate::value::{self, to_python};

/// Looks up a step's result by the step's id.
pub type Results<'a, 'py> = &'a dyn Fn(&str) -> Option<Bound<'py, PyAny>>;

/// Returns a copy of `object` that survives a round trip through `json.dumps`. With `is_result`, an object that cannot
/// be converted gives a placeholder instead of an error.
#[pyfunction]
#[pyo3(signature = (object, is_result=false))]
pub fn json_form<'py>(object: &Bound<'py, PyAny>, is_result: bool) -> PyResult<Bound<'py, PyAny>> {
    let mut budget = limits::PLAN_BYTES / 2;
    match plain_copy(object, 0, &mut budget) {
        Some(copy) => Ok(copy),
        None => to_python(
            object.py(),
            &if is_result { value::recorded(object)? } else { value::lenient(object)? },
        ),
    }
}

/// Converts a call's `checked` parameters to Python, reusing the caller's own objects wherever their JSON form matches.
///
/// Dicts and lists are always copied, so an executor that mutates them cannot change the plan.
pub fn restored<'py>(
    given: &Bound<'py, PyAny>,
    checked: &Value,
    results: Results<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = given.py();
    if let (Ok(dict), Value::Object(entries)) = (given.cast_exact::<PyDict>(), checked)
        && dict.iter().all(|(key, _)| key.is_exact_instance_of::<PyString>())
    {
        let copy = PyDict::new(py);
        for (key, item) in entries {
            let key = PyString::new(py, key);
            let own = dict.get_item(&key)?;
            copy.set_item(
                key,
                own.map_or_else(|| to_python(py, item), |own| restored(&own, item, results))?,
            )?;
        }
        return Ok(copy.into_any());
    }
    if let (Ok(list), Value::Array(items)) = (given.cast_exact::<PyList>(), checked)
        && list.len() == items.len()
    {
        let copy: PyResult<Vec<_>> =
            list.iter().zip(items).map(|(own, item)| restored(&own, item, results)).collect();
        return Ok(PyList::new(py, copy?)?.into_any());
    }
    let form = value::recorded(given)?;
    if form == *checked {
        return Ok(given.clone());
    }
    match form.as_str().and_then(|text| referred(text, results)) {
        Some(part) => restored(&part, checked, &|_| None),
        None => to_python(py, checked),
    }
}

/// Returns the part of an earlier result that the reference in `text` points to.
fn referred<'py>(text: &str, results: Results<'_, 'py>) -> Option<Bound<'py, PyAny>> {
    let (step, mut keys) = result_reference(text)?;
    keys.try_fold(results(step)?, |whole, key| match (whole.cast::<PyDict>(), key.parse::<usize>()) {
        (Ok(dict), _) => dict.get_item(key).ok()?,
        (_, Ok(index)) => whole.get_item(index).ok(),
        _ => whole.getattr(key).ok(),
    })
}

/// Returns a deep copy if `object` consists only of the types that `json.loads` returns.
fn plain_copy<'py>(
    object: &Bound<'py, PyAny>,
    depth: usize,
    budget: &mut usize,
) -> Option<Bound<'py, PyAny>> {
    *budget = budget.checked_sub(1).filter(|_| depth <= limits::NESTING)?;
    if let Ok(dict) = object.cast_exact::<PyDict>() {
        let copy = PyDict::new(object.py());
        for (key, item) in dict {
            copy.set_item(key.cast_exact::<PyString>().ok()?, plain_copy(&item, depth + 1, budget)?).ok()?;
        }
        return Some(copy.into_any());
    }
    if let Ok(list) = object.cast_exact::<PyList>() {
        let items: Option<Vec<_>> = list.iter().map(|item| plain_copy(&item, depth + 1, budget)).collect();
        return Some(PyList::new(object.py(), items?).ok()?.into_any());
    }
    let is_scalar = object.is_exact_instance_of::<PyString>()
        || object.is_none()
        || object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyBool>();
    is_scalar.then(|| object.clone())
}
