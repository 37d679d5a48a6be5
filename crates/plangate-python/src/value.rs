//! Converts between Python objects and JSON values directly, without going through JSON text.

use plangate::InputError;
use plangate_check::limits;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::Serialize;
use serde_json::{Map, Number, Value};

use crate::error::Raise;

/// How to handle values that JSON cannot represent: NaN, infinity, integers over 64 bits and lone surrogates.
#[derive(Clone, Copy, PartialEq)]
enum Misfits {
    Refused,
    AsText,
}

struct Reader {
    misfits: Misfits,
    /// The bytes left of the size limit. Without it, a few nested lists that share their items could exhaust memory.
    budget: usize,
}

enum Fault {
    /// One value has no JSON form.
    At(InputError),
    /// The value as a whole exceeds the size or nesting limit.
    Limit(&'static str),
    Raised(PyErr),
}

/// Converts `object` to JSON. Fails on any number or string that JSON cannot represent exactly.
pub fn exact(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    read(object, Misfits::Refused)
}

/// Converts `object` to JSON, using a text form for any number or string that JSON cannot represent.
pub fn lenient(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    read(object, Misfits::AsText)
}

/// Converts a tool's result for the journal. The call has had its effect, so a result that cannot be converted is
/// recorded by its type name instead of failing.
pub fn recorded(result: &Bound<'_, PyAny>) -> PyResult<Value> {
    match lenient(result) {
        Err(error) if error.is_instance_of::<PyException>(result.py()) => {
            Ok(format!("<{} that JSON cannot hold>", result.get_type().name()?).into())
        }
        read => read,
    }
}

/// Converts `value` to the dicts, lists and scalars that `json.loads` would return.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    Ok(match value {
        Value::Null => py.None().into_bound(py),
        Value::Bool(flag) => PyBool::new(py, *flag).to_owned().into_any(),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => PyInt::new(py, whole).into_any(),
            (_, Some(whole)) => PyInt::new(py, whole).into_any(),
            _ => PyFloat::new(py, number.as_f64().unwrap_or(f64::NAN)).into_any(),
        },
        Value::String(text) => PyString::new(py, text).into_any(),
        Value::Array(items) => {
            let items: PyResult<Vec<_>> = items.iter().map(|item| to_python(py, item)).collect();
            PyList::new(py, items?)?.into_any()
        }
        Value::Object(entries) => {
            let dict = PyDict::new(py);
            entries.iter().try_for_each(|(key, item)| dict.set_item(key, to_python(py, item)?))?;
            dict.into_any()
        }
    })
}

/// Serializes `view` into Python data.
pub fn serialized<'py>(py: Python<'py>, view: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &serde_json::to_value(view).map_err(Raise::from)?)
}

fn read(object: &Bound<'_, PyAny>, misfits: Misfits) -> PyResult<Value> {
    let mut reader = Reader { misfits, budget: limits::PLAN_BYTES };
    reader.value(object, 0).map_err(|fault| match fault {
        Fault::At(error) => Raise::from(error).into(),
        Fault::Limit(message) => Raise::from(InputError::new(message)).into(),
        Fault::Raised(error) => error,
    })
}

impl Reader {
    fn value(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Result<Value, Fault> {
        self.spend(2)?;
        if let Ok(text) = object.cast::<PyString>() {
            self.text(text).map(Value::String)
        } else if object.is_none() {
            Ok(Value::Null)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Ok(flag.is_true().into())
        } else if object.is_instance_of::<PyInt>() {
            let whole = object
                .extract::<i64>()
                .map(Value::from)
                .or_else(|_| object.extract::<u64>().map(Value::from));
            whole.or_else(|_| self.misfit(object, "this integer does not fit in 64 bits"))
        } else if depth >= limits::NESTING {
            self.float(object).unwrap_or(Err(Fault::Limit(
                "a value contains itself, or its nesting is deeper than the limit of 128",
            )))
        } else if let Ok(dict) = object.cast::<PyDict>() {
            self.object(dict, depth + 1)
        } else if let Ok(list) = object.cast::<PyList>() {
            self.array(list.iter(), depth + 1)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            self.array(tuple.iter(), depth + 1)
        } else {
            self.float(object).unwrap_or_else(|| self.value(&simpler(object)?, depth + 1))
        }
    }

    fn float(&mut self, object: &Bound<'_, PyAny>) -> Option<Result<Value, Fault>> {
        let number = Number::from_f64(object.cast::<PyFloat>().ok()?.value());
        Some(number.map_or_else(
            || self.misfit(object, "JSON has no NaN and no infinity"),
            |number| Ok(number.into()),
        ))
    }

    fn object(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> Result<Value, Fault> {
        let mut entries = Map::with_capacity(dict.len());
        // Copy the items first, because another thread or a `__str__` may change the dict during the conversion.
        let items: Vec<_> = dict.iter().collect();
        for (key, item) in items {
            let key = match self.value(&key, depth)? {
                Value::String(key) => key,
                other => other.to_string(),
            };
            if key == limits::RESERVED_KEY {
                return Err(Fault::At(InputError::new(format!("the key `{key}` is reserved"))));
            }
            let item = self.value(&item, depth).map_err(|fault| fault.below(&key))?;
            if entries.insert(key, item).is_some() {
                return Err(Fault::At(InputError::new("two keys of this dict are the same as text")));
            }
        }
        Ok(entries.into())
    }

    fn array<'py>(
        &mut self,
        items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> Result<Value, Fault> {
        let mut values = Vec::with_capacity(items.len());
        for (index, item) in items.enumerate() {
            values.push(self.value(&item, depth).map_err(|fault| fault.below(&index.to_string()))?);
        }
        Ok(values.into())
    }

    fn text(&mut self, text: &Bound<'_, PyString>) -> Result<String, Fault> {
        let text = match text.to_cow() {
            Ok(text) => text.into_owned(),
            Err(_) if self.misfits == Misfits::AsText => {
                let escaped = text.call_method1("encode", ("utf-8", "backslashreplace"))?;
                String::from_utf8_lossy(escaped.cast::<PyBytes>().map_err(PyErr::from)?.as_bytes())
                    .into_owned()
            }
            Err(_) => {
                return Err(Fault::At(InputError::new(
                    "this string has a lone surrogate, so it is not text",
                )));
            }
        };
        self.spend(text.len())?;
        Ok(text)
    }

    fn misfit(&mut self, number: &Bound<'_, PyAny>, fault: &str) -> Result<Value, Fault> {
        match self.misfits {
            Misfits::Refused => Err(Fault::At(InputError::new(fault).help("write it as a string"))),
            Misfits::AsText => self.text(&number.str()?).map(Value::String),
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        let too_large = || Fault::Limit("the value is larger than the limit of 64 MiB");
        self.budget = self.budget.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

/// Converts an object of any other type to a dict, list or string, using `plangate._values.simpler`.
fn simpler<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static SIMPLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    SIMPLER.import(object.py(), "plangate._values", "simpler")?.call1((object,))
}

impl Fault {
    fn below(self, key: &str) -> Self {
        match self {
            Self::At(error) => Self::At(error.at(key)),
            other => other,
        }
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}
