//! A request from another thread to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct CancelFlag(pub(crate) Arc<AtomicBool>);

impl CancelFlag {
    /// Fails once the flag is set.
    pub(crate) fn check(&self) -> Result<()> {
        match self.0.load(Relaxed) {
            true => Err(Error::new(ErrorKind::Cancelled, "the reading was cancelled")),
            false => Ok(()),
        }
    }
}
