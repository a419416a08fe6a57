//! The values of fields as plain Python values.

use std::cell::RefCell;

use foldhash::HashMap;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyString, PyTuple, PyType};
use tracewire::{Fields, Value};

/// The cache of names is bounded, because a format that declares no classes may have new names in
/// each event.
const MAX_KEPT_NAMES: usize = 1 << 14;

pub(crate) fn to_python<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Unsigned(number) | Value::Hex(number) => number.into_bound_py_any(py),
        Value::Signed(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        // With `surrogateescape`, the caller can recover bytes that are not UTF-8, as with bt2 and
        // `os.listdir`.
        Value::Text(text) => PyString::from_bytes(py, text).map(Bound::into_any).or_else(|_| {
            PyBytes::new(py, text).call_method1("decode", ("utf-8", "surrogateescape"))
        }),
        Value::Blob(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Enum(number, labels) => {
            static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
            let mut names = Vec::new();
            labels.for_each(&mut |label| names.push(to_name(py, label)));
            let value =
                CLASS.import(py, "tracewire._values", "EnumValue")?.call1((to_int(py, number),))?;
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

/// Converts through `i64` where possible, because Python's stable ABI builds a 128-bit integer from
/// several others, which is slow.
pub(crate) fn to_int(py: Python<'_>, number: i128) -> Bound<'_, PyInt> {
    i64::try_from(number).map_or_else(|_| PyInt::new(py, number), |small| PyInt::new(py, small))
}

pub(crate) fn to_dict<'py>(
    py: Python<'py>,
    members: Option<&dyn Fields>,
) -> PyResult<Bound<'py, PyDict>> {
    let (members, dict, mut count) = (members.unwrap_or(&[]), PyDict::new(py), 0);
    try_for_each(members, |name, value| {
        count += 1;
        dict.set_item(to_name(py, name), to_python(py, value)?)
    })?;
    if dict.len() < count {
        number_repeats(&dict, members)?;
    }
    Ok(dict)
}

/// A trace may repeat a name. The later members get `_2`, `_3` and so on, so that none is lost.
#[cold]
fn number_repeats(dict: &Bound<'_, PyDict>, members: &dyn Fields) -> PyResult<()> {
    let mut numbers = HashMap::<String, u64>::default();
    try_for_each(members, |name, value| {
        let (number, mut key) = (numbers.entry(name.to_owned()).or_default(), name.to_owned());
        *number += 1;
        while *number > 1 && dict.contains(&key)? {
            *number += u64::from(key != name);
            key = format!("{name}_{number}");
        }
        dict.set_item(key, to_python(dict.py(), value)?)
    })
}

/// Gives the same object for a name each time, which Python need not make or hash again.
pub(crate) fn to_name<'py>(py: Python<'py>, name: &str) -> Bound<'py, PyString> {
    thread_local! {
        static NAMES: RefCell<HashMap<Box<str>, Py<PyString>>> = RefCell::default();
    }
    if let Some(known) = NAMES.with_borrow(|names| Some(names.get(name)?.bind(py).clone())) {
        return known;
    }
    let new = PyString::new(py, name);
    NAMES.with_borrow_mut(|names| {
        if names.len() == MAX_KEPT_NAMES {
            names.clear();
        }
        names.insert(name.into(), new.clone().unbind());
    });
    new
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
