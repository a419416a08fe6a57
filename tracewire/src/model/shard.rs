use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use crate::{Error, Result};

/// One of several shares of the events, which together hold each event and each loss once.
///
/// It parses from `I/N`. Shares count from 1; share 0 is another name for share N, so counting
/// from 0 works as well. Every share must be given the same inputs in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// The number of the share, counted from 0.
    pub(crate) index: u64,
    pub(crate) count: NonZeroU64,
}

impl Shard {
    /// Returns share `number` of `count` shares.
    ///
    /// # Errors
    ///
    /// If `count` is 0 or less than `number`.
    pub fn new(number: u64, count: u64) -> Result<Self> {
        let count = NonZeroU64::new(count).filter(|count| number <= count.get());
        let count = count.ok_or_else(expected)?;
        Ok(Self { index: number.checked_sub(1).unwrap_or(count.get() - 1), count })
    }

    /// Whether the input at `place`, which cannot be split, belongs to this share.
    pub(crate) fn owns(self, place: usize) -> bool {
        place as u64 % self.count == self.index
    }
}

fn expected() -> Error {
    Error::usage("expected I/N, with I from 1 to N")
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        numbers.map_or_else(|| Err(expected()), |(number, count)| Self::new(number, count))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}
