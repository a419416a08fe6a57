//! Events one by one. A field becomes a Python value only when it is asked for.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyIterator, PyList, PyString};
use tracewire::{OwnedEvent, Query, Result, printable};

use crate::live::LiveInput;
use crate::messages;
use crate::reading::{Reading, Sink};
use crate::values::{to_dict, to_int, to_name, to_python};

const USUAL_BATCH_EVENTS: usize = 1024;

/// One event of a trace.
///
/// `event["name"]` gives a field of the payload, or else of the context, as in `bt2`. So do `get`,
/// `in`, `keys` and `items`. An attribute that the format lacks is `None`.
#[pyclass(frozen, mapping, module = "tracewire")]
pub(crate) struct Event(OwnedEvent);

#[pymethods]
impl Event {
    /// The name, under which `Trace.table` has the event.
    #[getter]
    fn name<'py>(&self, py: Python<'py>) -> Bound<'py, PyString> {
        let event = self.0.as_event();
        to_name(py, event.name().unwrap_or(event.kind().name()))
    }

    /// Exact nanoseconds from the clock's origin.
    #[getter]
    fn time<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyInt>> {
        self.0.as_event().time().map(|time| to_int(py, time))
    }

    /// The length of a complete span, in nanoseconds.
    #[getter]
    fn duration(&self) -> Option<i128> {
        self.0.as_event().duration()
    }

    /// What the event stands for, such as `instant`, `begin` or `counter`.
    #[getter]
    fn kind(&self) -> &str {
        self.0.as_event().kind().name()
    }

    /// The category that the tracer gave it.
    #[getter]
    fn category(&self) -> Option<&str> {
        self.0.as_event().category()
    }

    /// The raw value of the clock.
    #[getter]
    fn ticks(&self) -> Option<u64> {
        self.0.as_event().ticks()
    }

    /// The process.
    #[getter]
    fn pid(&self) -> Option<u64> {
        self.0.as_event().pid()
    }

    /// The thread.
    #[getter]
    fn tid(&self) -> Option<u64> {
        self.0.as_event().tid()
    }

    /// The CPU.
    #[getter]
    fn cpu(&self) -> Option<u64> {
        self.0.as_event().cpu()
    }

    /// The counter, async or flow id; the XRay function id; the apitrace call number.
    #[getter]
    fn id(&self) -> Option<u64> {
        self.0.as_event().id()
    }

    /// Whether the event was found by guessing, after damage.
    #[getter]
    fn guessed(&self) -> bool {
        self.0.as_event().is_guessed()
    }

    /// The payload or the arguments, as a new dictionary.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.0.as_event().fields())
    }

    /// The context of the packet, the stream and the event, as a new dictionary.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.0.as_event().context())
    }

    /// The field called `name`, or `default` if there is none.
    #[pyo3(signature = (name, default = None, /))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.find(py, name)?.or(default))
    }

    /// The names of the fields.
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        Ok(self.all(py)?.keys())
    }

    /// The name and the value of each field.
    fn items<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        Ok(self.all(py)?.items())
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        match self.find(py, name)? {
            Some(value) => Ok(value),
            None => {
                Err(messages::raise(py, "missing_field", (self.name(py), name, self.keys(py)?)))
            }
        }
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        Ok(self.find(py, name)?.is_some())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys(py)?.try_iter()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let time = self.time(py).map(|time| format!(" at {time}")).unwrap_or_default();
        Ok(format!(
            "<Event {}{time} {}>",
            printable(self.name(py).to_str()?),
            self.all(py)?.repr()?
        ))
    }
}

impl Event {
    fn find<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let event = self.0.as_event();
        let mut scopes = event.fields().into_iter().chain(event.context());
        match scopes.find_map(|fields| fields.find(name, |value| to_python(py, value))) {
            // The name may be one that `number_repeats` makes, such as `size_2`.
            None if name.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('_') => {
                self.all(py)?.get_item(name)
            }
            found => found.transpose(),
        }
    }

    fn all<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = self.context(py)?;
        all.update(self.fields(py)?.as_mapping())?;
        Ok(all)
    }
}

#[pyclass(module = "tracewire._native")]
pub(crate) struct EventIterator {
    reading: Reading<Vec<OwnedEvent>>,
    ready: std::vec::IntoIter<OwnedEvent>,
}

impl EventIterator {
    pub(crate) fn start(
        py: Python<'_>,
        live: Option<LiveInput>,
        query: impl FnOnce(&Sink<Vec<OwnedEvent>>) -> Query + Send + 'static,
    ) -> PyResult<Self> {
        let is_live = live.is_some();
        let mut reading = Reading::start(live, move |sink| {
            if is_live {
                sink.warn_of_all();
            }
            let (mut events, mut batch) = (query(sink).events_by_time()?, Vec::new());
            // The first batch is empty, so that a wrong query fails in this call and not later in
            // the caller's loop.
            while sink.send(batch) {
                batch = next_batch(&mut events)?;
                if batch.is_empty() {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(Self { ready: reading.expect(py)?.into_iter(), reading })
    }
}

/// Takes the next event and all others that are ready, so that no event is held back while a pipe
/// is waited for.
fn next_batch(events: &mut impl Iterator<Item = Result<OwnedEvent>>) -> Result<Vec<OwnedEvent>> {
    let mut batch = Vec::with_capacity(USUAL_BATCH_EVENTS);
    while (batch.is_empty() || events.size_hint().0 > 0)
        && let Some(event) = events.next()
    {
        batch.push(event?);
    }
    Ok(batch)
}

#[pymethods]
impl EventIterator {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Event>> {
        if self.ready.len() == 0 {
            self.ready = self.reading.next(py)?.unwrap_or_default().into_iter();
        }
        Ok(self.ready.next().map(Event))
    }
}
