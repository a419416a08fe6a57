//! Buffers and caches that outlive a task, so that the next one need not build them again.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

/// Idle values that any thread can take. Clones share them.
pub(crate) struct Pool<T>(Arc<Mutex<Vec<T>>>);

/// A value that goes back to its pool when it is dropped.
pub(crate) struct Pooled<T: Default> {
    value: T,
    /// `None` if the value is not worth keeping.
    pool: Option<Pool<T>>,
}

impl<T: Default> Pool<T> {
    /// An idle value as it was left, or else a new one.
    pub(crate) fn take(&self) -> Pooled<T> {
        let idle = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Pooled { value: idle.unwrap_or_default(), pool: Some(self.clone()) }
    }
}

impl<T: Default> Pooled<T> {
    /// Keeps the value from going back to the pool. Use this when a large event has made it grow.
    pub(crate) fn detach(&mut self) {
        self.pool = None;
    }
}

impl<T> Clone for Pool<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Default> Deref for Pooled<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Default> DerefMut for Pooled<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Default> Drop for Pooled<T> {
    fn drop(&mut self) {
        if let Some(Pool(idle)) = &self.pool {
            idle.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(std::mem::take(&mut self.value));
        }
    }
}
