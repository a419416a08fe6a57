//! The native part of the Python package. It turns values of one language into those of the other,
//! and leaves every decision about traces to the crate `tracewire`.

#[cfg(panic = "abort")]
compile_error!("a panic must unwind into a Python exception, and not abort the interpreter");

mod arrow;
mod events;
mod layout;
mod live;
mod messages;
mod options;
mod reading;
mod traces;
mod values;

use pyo3::prelude::*;

/// Events and batches are allocated on one thread and freed on another, which is slow with glibc's
/// allocator.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrow::{BatchIterator, Batches},
        events::{Event, EventIterator},
        layout::Layout,
        traces::Traces,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn remove_temporary_files() {
        tracewire::remove_temporary_files(|| {});
    }

    /// No input is known to cause a panic, so the tests need this to see what one does.
    #[pyfunction]
    fn panic_while_reading(py: Python<'_>) -> PyResult<()> {
        crate::reading::run(py, None, |_| panic!("on purpose"))
    }
}
