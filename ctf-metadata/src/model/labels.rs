//! Finds the labels of a value without trying each of an enumeration's mappings.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Mapping;

/// A table is used only if it spans at most this many values for each range.
const VALUES_PER_RANGE: i128 = 8;

#[derive(Debug)]
pub(super) enum LabelIndex {
    /// A table with the index of the one mapping for each value from `first` on. Most enumerations
    /// fit this form.
    Table { first: i128, places: Vec<Option<u32>> },
    /// The ranges of all mappings, split into as few lists as possible so that no list has
    /// overlapping ranges.
    Lists(Vec<Vec<Entry>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    start: i128,
    end: i128,
    /// The place of its mapping.
    place: usize,
}

impl LabelIndex {
    pub(super) fn new(mappings: &[Mapping]) -> Self {
        let mut entries = Vec::new();
        for (place, mapping) in mappings.iter().enumerate() {
            let ranges = mapping.ranges.as_slice().iter();
            entries.extend(ranges.map(|it| Entry { start: *it.start(), end: *it.end(), place }));
        }
        entries.sort_unstable();
        let (mut lists, mut ends) = (Vec::new(), BinaryHeap::new());
        for entry in entries {
            let list = match ends.peek() {
                Some(&Reverse((end, list))) if end < entry.start => {
                    ends.pop();
                    list
                }
                _ => {
                    lists.push(Vec::new());
                    lists.len() - 1
                }
            };
            lists[list].push(entry);
            ends.push(Reverse((entry.end, list)));
        }
        match &lists[..] {
            [only] => Self::table(only),
            _ => None,
        }
        .unwrap_or(Self::Lists(lists))
    }

    fn table(entries: &[Entry]) -> Option<Self> {
        let first = entries.first()?.start;
        let span = entries.last()?.end.checked_sub(first)?;
        if span > VALUES_PER_RANGE * entries.len() as i128 {
            return None;
        }
        let mut places = vec![None; span as usize + 1];
        for entry in entries {
            let values = (entry.start - first) as usize..=(entry.end - first) as usize;
            places[values].fill(Some(entry.place.try_into().ok()?));
        }
        Some(Self::Table { first, places })
    }

    /// Returns the indexes of the mappings that hold `value`, in order. It allocates only if there
    /// are several.
    #[inline]
    pub(super) fn find(&self, value: i128) -> impl Iterator<Item = usize> + use<> {
        let (only, several) = match self {
            Self::Table { first, places } => {
                let offset = value.checked_sub(*first).and_then(|it| usize::try_from(it).ok());
                (offset.and_then(|it| *places.get(it)?).map(|place| place as usize), Vec::new())
            }
            Self::Lists(lists) => search(lists, value),
        };
        only.into_iter().chain(several)
    }
}

/// Returns the single matching index in the first part of the result, or several in the second.
fn search(lists: &[Vec<Entry>], value: i128) -> (Option<usize>, Vec<usize>) {
    let mut places = lists.iter().filter_map(|list| {
        let entry = list[..list.partition_point(|entry| entry.start <= value)].last()?;
        (value <= entry.end).then_some(entry.place)
    });
    let mut only = places.next();
    let mut several: Vec<_> = places.collect();
    if !several.is_empty() {
        several.extend(only.take());
        several.sort_unstable();
        several.dedup();
    }
    (only, several)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_trying_each_mapping_does() {
        let overlapping =
            |n: i128| Mapping::new("", [n * 7 % 50..=n * 7 % 50 + n % 9, -n..=-n + n % 3]);
        let dense = |n| Mapping::new("", [50 - 2 * n..=50 - 2 * n + n % 2]);
        let sparse = |n| Mapping::new("", [30 * n..=30 * n + 1]);
        for mapping in [overlapping, dense, sparse] {
            let mappings: Vec<_> = (0..60).map(mapping).collect();
            let index = LabelIndex::new(&mappings);
            for value in (-80..80).chain([i128::MIN, i128::MAX]) {
                let wanted = (0..60).filter(|&place| mappings[place].ranges.contains(value));
                assert!(index.find(value).eq(wanted), "{value}");
            }
        }
    }
}
