//! The queues, sets and maps of `alloc` and `std`. All are sequences, in their order of iteration.

use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
#[cfg(feature = "std")]
use core::hash::{BuildHasher, Hash};
#[cfg(feature = "std")]
use std::collections::{HashMap, HashSet};

use super::lists::{self, Entry};
use super::prelude::*;

// A key must be orderable or hashable in its decoded form, for any lifetime. Decoding that form
// gives the same type again for every field type, but the trait cannot state this, so the bounds
// do.
collections! {
    [T: CtfType] VecDeque<T> => VecDeque<T::At<'a>>,
    T, |queue| queue.iter(), |items| Some(items.collect());

    [T: CtfType] LinkedList<T> => LinkedList<T::At<'a>>,
    T, |list| list.iter(), |items| Some(items.collect());

    [T: CtfType] BinaryHeap<T> => BinaryHeap<T::At<'a>>
    where [for<'a, 'b> T::At<'a>: Ord + CtfType<At<'b> = T::At<'b>>],
    T, |heap| heap.iter(), |items| Some(items.collect());

    [T: CtfType] BTreeSet<T> => BTreeSet<T::At<'a>>
    where [for<'a, 'b> T::At<'a>: Ord + CtfType<At<'b> = T::At<'b>>],
    T, |set| set.iter(), |items| Some(items.collect());

    [K: CtfType, V: CtfType] BTreeMap<K, V> => BTreeMap<K::At<'a>, V::At<'a>>
    where [for<'a, 'b> K::At<'a>: Ord + CtfType<At<'b> = K::At<'b>>],
    Entry<K, V>, |map| map.iter().map(Entry), |items| Some(items.map(|it| it.0).collect());

    #[cfg(feature = "std")]
    [T: CtfType, S: BuildHasher + Default + 'static] HashSet<T, S> => HashSet<T::At<'a>, S>
    where [for<'a, 'b> T::At<'a>: Eq + Hash + CtfType<At<'b> = T::At<'b>>],
    T, |set| set.iter(), |items| Some(items.collect());

    #[cfg(feature = "std")]
    [K: CtfType, V: CtfType, S: BuildHasher + Default + 'static]
    HashMap<K, V, S> => HashMap<K::At<'a>, V::At<'a>, S>
    where [for<'a, 'b> K::At<'a>: Eq + Hash + CtfType<At<'b> = K::At<'b>>],
    Entry<K, V>, |map| map.iter().map(Entry), |items| Some(items.map(|it| it.0).collect());
}
