use std::fmt;
use std::sync::Arc;

use crate::Call;
use crate::call::Parts;
use crate::call::store::{Signatures, Store, Stored};

/// A store that has grown beyond this is not kept for reuse.
const MAX_IDLE_BYTES: usize = 2048;

/// Calls that a reader has [handed over](super::Reader::keep_call) without a copy. A batch can be
/// sent to another thread, and reused.
#[derive(Default)]
pub struct Batch {
    /// Each call, and whether it is incomplete.
    calls: Vec<(Box<Store>, bool)>,
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spares: Vec<Box<Store>>,
    signatures: Arc<Signatures>,
}

impl Batch {
    /// An empty batch.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// The call at `index`, in the order in which they were kept.
    #[inline]
    #[must_use]
    pub fn get(&self, index: usize) -> Option<Call<'_>> {
        let (store, incomplete) = self.calls.get(index)?;
        let stored = Stored { store, signatures: &self.signatures };
        Some(Call { parts: Parts::Stored(stored), incomplete: *incomplete })
    }

    /// Drops the calls, and keeps the memory of the small ones.
    pub fn clear(&mut self) {
        let stores = self.calls.drain(..).rev().map(|(store, _)| store);
        self.spares.extend(stores.filter(|store| store.capacity_bytes() <= MAX_IDLE_BYTES));
    }

    /// Takes a call, and returns a store for the reader to use in its place.
    #[inline]
    pub(super) fn exchange(
        &mut self,
        call: (Box<Store>, bool),
        signatures: &Arc<Signatures>,
    ) -> Option<Box<Store>> {
        if !Arc::ptr_eq(&self.signatures, signatures) {
            self.signatures = signatures.clone();
        }
        self.calls.push(call);
        self.spares.pop()
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..).map_while(|index| self.get(index))).finish()
    }
}
