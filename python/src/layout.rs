//! The columns of a table, which Spark's driver sends to its tasks.

use pyo3::prelude::*;
use tracewire::binding::TableLayout;

use crate::arrow::Batches;
use crate::messages;

#[pyclass(frozen, module = "tracewire._native")]
pub(crate) struct Layout(pub(crate) TableLayout);

#[pymethods]
impl Layout {
    /// Parses a layout from `text`. Without `text`, returns the layout of the table of losses.
    #[new]
    #[pyo3(signature = (text = None))]
    fn new(py: Python<'_>, text: Option<&str>) -> PyResult<Self> {
        let layout = text.map_or_else(|| Ok(TableLayout::of_losses()), str::parse);
        layout.map(Self).map_err(|error| messages::exception(py, &error))
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }

    fn empty_table(&self) -> Batches {
        Batches::new(self.0.schema(), Vec::new())
    }

    fn filter_name(&self, column: &str) -> Option<String> {
        self.0.filter_name(column)
    }
}
