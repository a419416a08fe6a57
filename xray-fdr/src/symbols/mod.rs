//! Function names, from the instrumentation map of the traced program.
//!
//! ```no_run
//! let map = xray_fdr::symbols::InstrumentationMap::open("server")?;
//! println!("{}", map.name(7)); // "store::Table<int, 8>::put(unsigned long)", or "#7"
//! # Ok::<(), xray_fdr::Error>(())
//! ```

mod elf;
mod map;
mod yaml;

pub use map::{Function, InstrumentationMap, Location, Sled, SledKind};

fn bad_map(message: impl std::fmt::Display) -> crate::Error {
    crate::Error::new(crate::ErrorKind::BadMap, message)
}
