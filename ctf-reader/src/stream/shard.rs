//! Which packets a share of the work takes.

use std::num::NonZeroU64;

use super::cursor::Cursor;
use super::head::Head;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    pub(crate) index: u64,
    pub(crate) count: NonZeroU64,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 0, count: NonZeroU64::MIN };
}

impl Cursor {
    /// Whether the packet with `head` is ours. Without one: whether damage between packets is.
    pub(super) fn owns(&self, head: Option<&Head>) -> bool {
        let stands_alone = head.is_some_and(|head| head.is_dated && head.size.is_some());
        let turn = self.stream.index as u64 + if stands_alone { self.packets_met } else { 0 };
        turn % self.shard.count == self.shard.index
    }
}
