//! The values of fields as plain Python values.

use std::collections::BTreeMap;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple, PyType};
use tracewire::{Fields, Value};

pub(crate) fn to_python<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Unsigned(number) | Value::Hex(number) => number.into_bound_py_any(py),
        Value::Signed(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        // Bytes that are not UTF-8 are spelled as the tables have them.
        Value::Text(text) => PyString::from_bytes(py, text).map(Bound::into_any).or_else(|_| {
            PyBytes::new(py, text).call_method1("decode", ("utf-8", "backslashreplace"))
        }),
        Value::Blob(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Enum(number, labels) => {
            static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
            let mut names = Vec::new();
            labels.for_each(&mut |label| names.push(PyString::new(py, label)));
            let value = CLASS.import(py, "tracewire._values", "EnumValue")?.call1((number,))?;
            value.setattr(pyo3::intern!(py, "labels"), PyTuple::new(py, names)?)?;
            Ok(value)
        }
        Value::Struct(members) => to_dict(py, Some(members)).map(Bound::into_any),
        Value::Array(elements) => {
            let list = PyList::empty(py);
            try_for_each(elements, |_, element| list.append(to_python(py, element)?))?;
            Ok(list.into_any())
        }
        Value::Variant(_, chosen) => to_python(py, *chosen),
        Value::Absent => Ok(py.None().into_bound(py)),
        other => unreachable!("the binding has no form for {other:?}"),
    }
}

/// A trace may repeat a name. The later members get `_2`, `_3` and so on, so that none is lost.
pub(crate) fn to_dict<'py>(
    py: Python<'py>,
    members: Option<&dyn Fields>,
) -> PyResult<Bound<'py, PyDict>> {
    let (dict, mut repeats) = (PyDict::new(py), Vec::new());
    try_for_each(members.unwrap_or(&[]), |name, value| {
        let (name, value) = (PyString::new(py, name), to_python(py, value)?);
        if dict.contains(&name)? {
            repeats.push((name, value));
            return Ok(());
        }
        dict.set_item(name, value)
    })?;
    let mut numbers = BTreeMap::new();
    for (name, value) in repeats {
        let number = numbers.entry(name.to_string()).or_insert(2u64);
        while dict.contains(format!("{name}_{number}"))? {
            *number += 1;
        }
        dict.set_item(format!("{name}_{number}"), value)?;
    }
    Ok(dict)
}

fn try_for_each(
    fields: &dyn Fields,
    mut visit: impl FnMut(&str, Value<'_>) -> PyResult<()>,
) -> PyResult<()> {
    let mut outcome = Ok(());
    fields.for_each(&mut |name, value| {
        if outcome.is_ok() {
            outcome = visit(name, value);
        }
    });
    outcome
}
