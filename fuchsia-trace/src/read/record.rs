use super::tables::Provider;
use super::{Labels, RawArguments};
use crate::layout::NANOSECONDS_PER_SECOND;
use crate::{Argument, Body, EventKind, Text, Thread, Value};

/// A record with its strings and threads looked up.
///
/// An undefined string reads as [`Text::UNDEFINED`] and an undefined thread as `None`.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    pub(super) body: Body<'a, Text<'a>, Option<Thread>>,
    pub(super) arguments: Arguments<'a>,
    pub(super) labels: &'a Labels,
    pub(super) offset_bytes: u64,
}

impl<'a> Record<'a> {
    /// What the record says.
    #[inline]
    #[must_use]
    pub const fn body(&self) -> &Body<'a, Text<'a>, Option<Thread>> {
        &self.body
    }

    /// The arguments in their order, without any that were reported as damage.
    #[inline]
    #[must_use]
    pub fn arguments(&self) -> Arguments<'a> {
        self.arguments.clone()
    }

    /// The id of the provider that wrote it; 0 if the trace names none.
    #[inline]
    #[must_use]
    pub const fn provider(&self) -> u32 {
        self.arguments.provider.id
    }

    /// The rate of that provider's clock.
    #[inline]
    #[must_use]
    pub const fn ticks_per_second(&self) -> u64 {
        self.arguments.provider.ticks_per_second
    }

    /// The timestamp in exact nanoseconds, rounded down, if this type of record has one.
    #[inline]
    #[must_use]
    pub fn time(&self) -> Option<u128> {
        self.body.ticks().map(|ticks| self.nanoseconds(ticks))
    }

    /// Returns the duration of a complete event in nanoseconds, which is its end minus
    /// [`time`](Self::time). It is negative if the producer's clock stepped back.
    #[inline]
    #[must_use]
    pub fn duration(&self) -> Option<i128> {
        let Body::Event { kind: EventKind::DurationComplete(end), ticks, .. } = self.body else {
            return None;
        };
        // Both times are below 2^94, so the casts and the subtraction cannot overflow.
        Some(self.nanoseconds(end).cast_signed() - self.nanoseconds(ticks).cast_signed())
    }

    /// The name of what a koid or pointer among this record's arguments refers to.
    #[must_use]
    pub fn label(&self, value: Value<'_, Text<'_>>) -> Option<Text<'a>> {
        match value {
            Value::Koid(koid) => self.labels.kernel_object(koid),
            Value::Pointer(pointer) => {
                self.labels.userspace_object(self.body.thread()??.pid(), pointer)
            }
            _ => None,
        }
    }

    /// The names of all objects so far, processes and threads among them.
    #[inline]
    #[must_use]
    pub const fn labels(&self) -> &'a Labels {
        self.labels
    }

    /// Where the record starts in the input.
    #[inline]
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    #[inline]
    fn nanoseconds(&self, ticks: u64) -> u128 {
        match self.ticks_per_second() {
            NANOSECONDS_PER_SECOND => ticks.into(),
            rate => u128::from(ticks) * u128::from(NANOSECONDS_PER_SECOND) / u128::from(rate),
        }
    }
}

/// The arguments of a [`Record`].
#[derive(Clone, Debug)]
pub struct Arguments<'a> {
    pub(super) raw: RawArguments<'a>,
    pub(super) provider: &'a Provider,
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Argument<'a, Text<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let argument = self.raw.find_map(Result::ok)?;
        Some(argument.map(|string| self.provider.string(string).unwrap_or(Text::UNDEFINED)))
    }
}
