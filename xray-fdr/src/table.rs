use std::hash::Hash;

use foldhash::HashMap;

/// A map that keeps the order of insertion, and is quickest when one key comes many times running,
/// as a thread does.
#[derive(Debug)]
pub(crate) struct Table<K, V> {
    entries: Vec<(K, V)>,
    positions: HashMap<K, usize>,
    latest: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), positions: HashMap::default(), latest: 0 }
    }
}

impl<K: Copy + Eq + Hash, V: Default> Table<K, V> {
    /// The value of `key`; `None` if the key is new and there are `max_keys` already.
    #[inline(always)]
    pub(crate) fn entry(&mut self, key: K, max_keys: usize) -> Option<&mut V> {
        if self.entries.get(self.latest).is_none_or(|(latest, _)| *latest != key) {
            self.latest = self.find_or_insert(key, max_keys)?;
        }
        Some(&mut self.entries[self.latest].1)
    }

    fn find_or_insert(&mut self, key: K, max_keys: usize) -> Option<usize> {
        if let Some(&position) = self.positions.get(&key) {
            return Some(position);
        }
        let position = self.entries.len();
        (position < max_keys).then(|| {
            self.entries.push((key, V::default()));
            self.positions.insert(key, position);
            position
        })
    }

    pub(crate) fn entries_mut(&mut self) -> &mut [(K, V)] {
        &mut self.entries
    }

    pub(crate) fn into_entries(self) -> Vec<(K, V)> {
        self.entries
    }
}
