use crate::{ByteOrder, Limits, Numbering};

/// How a trace is read. The defaults suit the files of every known producer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub(super) order: Option<ByteOrder>,
    pub(super) numbering: Numbering,
    pub(super) limits: Limits,
}

impl Options {
    /// The default options.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the byte order to use until a magic record states one. By default it is guessed from
    /// the first records.
    #[must_use]
    pub const fn with_byte_order(self, order: ByteOrder) -> Self {
        Self { order: Some(order), ..self }
    }

    /// The codes for the event types.
    #[must_use]
    pub const fn with_numbering(self, numbering: Numbering) -> Self {
        Self { numbering, ..self }
    }

    /// How much memory the trace may take.
    #[must_use]
    pub const fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}
