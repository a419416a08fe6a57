use std::num::NonZeroU64;

use crate::Identity;

const NANOS_PER_SECOND: NonZeroU64 = NonZeroU64::new(1_000_000_000).expect("it is not zero");

/// The moment from which a clock's times count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockOrigin {
    /// It is not stated.
    Unknown,
    /// The start of 1970 in UTC. TSDL calls such a clock absolute.
    UnixEpoch,
    /// A moment that the producer has named.
    Named(Identity),
}

record! {
    /// A source of timestamps.
    Clock {
        /// The id by which stream classes refer to the clock. In TSDL, it is the `name`.
        id, with_id: String => &str;
        /// The identity that distinguishes this clock from those of other traces.
        identity, with_identity: Identity => &Identity;
        /// A human-readable description.
        description, with_description: Option<String> => Option<&str>;
        /// Ticks per second.
        frequency, with_frequency: NonZeroU64 => NonZeroU64;
        /// The whole seconds from the origin to tick 0.
        offset_seconds, with_offset_seconds: i64 => i64;
        /// The rest of that offset, in ticks.
        offset_ticks, with_offset_ticks: u64 => u64;
        /// The random error of a reading, in ticks.
        precision, with_precision: Option<u64> => Option<u64>;
        /// The systematic error of a reading, in ticks.
        accuracy, with_accuracy: Option<u64> => Option<u64>;
        /// The moment from which times count.
        origin, with_origin: ClockOrigin => &ClockOrigin;
    }
}

impl Clock {
    /// A clock that counts nanoseconds from an unknown origin.
    pub fn new(id: impl Into<String>) -> Self {
        let id = id.into();
        Self {
            identity: Identity::default().with_name(id.clone()),
            id,
            description: None,
            frequency: NANOS_PER_SECOND,
            offset_seconds: 0,
            offset_ticks: 0,
            precision: None,
            accuracy: None,
            origin: ClockOrigin::Unknown,
        }
    }

    /// Exact nanoseconds from the origin at the reading `ticks`, rounded down.
    #[inline]
    pub fn nanos(&self, ticks: u64) -> i128 {
        let mut nanos = u128::from(self.offset_ticks) + u128::from(ticks);
        if self.frequency != NANOS_PER_SECOND {
            nanos = nanos * u128::from(NANOS_PER_SECOND.get()) / u128::from(self.frequency.get());
        }
        i128::from(self.offset_seconds) * i128::from(NANOS_PER_SECOND.get()) + nanos.cast_signed()
    }
}
