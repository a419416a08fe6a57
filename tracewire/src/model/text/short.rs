/// A name packed into machine words, so that comparing it needs no call. Most field names fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShortName {
    length: usize,
    /// The first and the last bytes, which may overlap.
    words: [u64; 2],
}

impl ShortName {
    #[inline(always)]
    pub(crate) fn of(name: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = name.as_ref();
        let words = if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [*first, *last].map(|four| u32::from_le_bytes(four).into())
        } else if let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) {
            [u16::from_le_bytes([first, bytes[bytes.len() / 2]]).into(), last.into()]
        } else {
            [0; 2]
        };
        Self { length: bytes.len(), words }
    }

    /// Whether the words hold the whole name, so that equal values mean equal names.
    #[inline(always)]
    pub(crate) fn is_whole(self) -> bool {
        self.length <= size_of_val(&self.words)
    }

    /// A number below 256 that few names share.
    #[inline(always)]
    fn slot(self) -> usize {
        let mixed = self.words[0] ^ self.words[1].rotate_left(29) ^ self.length as u64;
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    }
}

/// A small cache that avoids most look-ups of short names in a larger table.
pub(crate) struct RecentNames<T>(Box<[Option<(ShortName, T)>; 256]>);

impl<T: Copy> RecentNames<T> {
    /// Returns the cached value for `name`, or else calls `find`.
    #[inline(always)]
    pub(crate) fn get(&mut self, name: &[u8], find: impl FnOnce() -> Option<T>) -> Option<T> {
        let short = ShortName::of(name);
        match &mut self.0[short.slot()] {
            Some((known, found)) if *known == short => Some(*found),
            slot => find().inspect(|&found| *slot = short.is_whole().then_some((short, found))),
        }
    }
}

impl<T: Copy> Default for RecentNames<T> {
    fn default() -> Self {
        Self(Box::new([None; _]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_a_whole_one_counts() {
        for (length, place) in (1..=16).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let (plain, mut other) = ("a".repeat(length), "a".repeat(length));
            other.replace_range(place..=place, "b");
            assert!(
                ShortName::of(&plain).is_whole() && ShortName::of(&plain) != ShortName::of(&other)
            );
        }
        assert!(!ShortName::of(&"a".repeat(17)).is_whole());
    }
}
