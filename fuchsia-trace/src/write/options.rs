use crate::encode::Dialect;
use crate::layout::NANOSECONDS_PER_SECOND;
use crate::{ByteOrder, Numbering};

/// How a trace is written. The defaults make a file that Perfetto opens.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub(super) dialect: Dialect,
    pub(super) ticks_per_second: u64,
    pub(super) provider: u32,
    pub(super) provider_name: &'a str,
    pub(super) standalone: bool,
}

impl<'a> Options<'a> {
    /// Returns the defaults: little-endian words, the current numbering, ticks in nanoseconds, and
    /// provider 1.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            dialect: Dialect::USUAL,
            ticks_per_second: NANOSECONDS_PER_SECOND,
            provider: 1,
            provider_name: "fuchsia-trace",
            standalone: true,
        }
    }

    /// The order of each word's bytes. Perfetto refuses big-endian files.
    #[must_use]
    pub const fn with_byte_order(mut self, order: ByteOrder) -> Self {
        self.dialect.order = order;
        self
    }

    /// The codes for the event types.
    #[must_use]
    pub const fn with_numbering(mut self, numbering: Numbering) -> Self {
        self.dialect.numbering = numbering;
        self
    }

    /// The rate of the clock that timestamps come from. Zero makes opening the writer fail.
    #[must_use]
    pub const fn with_ticks_per_second(self, ticks_per_second: u64) -> Self {
        Self { ticks_per_second, ..self }
    }

    /// Sets the id and name of the provider that writes the trace. The name can have at most 255
    /// bytes.
    #[must_use]
    pub const fn with_provider(self, id: u32, name: &'a str) -> Self {
        Self { provider: id, provider_name: name, ..self }
    }

    /// Leaves out the magic number and the provider's record, for a buffer that will join an archive.
    #[must_use]
    pub const fn for_provider_buffer(self) -> Self {
        Self { standalone: false, ..self }
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}
