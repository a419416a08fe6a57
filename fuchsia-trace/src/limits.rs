const MIB: usize = 1 << 20;

/// How much memory a trace may make a reader hold. The defaults are far above real traces.
///
/// ```
/// use fuchsia_trace::{Limits, read::Options};
///
/// let options = Options::new().with_limits(Limits::new().with_max_record_bytes(1 << 30));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) record_bytes: usize,
    pub(crate) table_bytes: usize,
    pub(crate) label_bytes: usize,
    pub(crate) blob_bytes: usize,
}

impl Limits {
    /// The default limits.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            record_bytes: 256 * MIB,
            table_bytes: 256 * MIB,
            label_bytes: 16 * MIB,
            blob_bytes: 1024 * MIB,
        }
    }

    /// Sets the largest size of one large record. A bigger record is skipped and reported. The
    /// default is 256 MiB.
    #[must_use]
    pub const fn with_max_record_bytes(self, record_bytes: usize) -> Self {
        Self { record_bytes, ..self }
    }

    /// Sets the total size of the string and thread tables of all providers. Exceeding it is an
    /// error. The default is 256 MiB.
    #[must_use]
    pub const fn with_max_table_bytes(self, table_bytes: usize) -> Self {
        Self { table_bytes, ..self }
    }

    /// Sets the total size of the labels of kernel and userspace objects. Beyond it, older labels
    /// are forgotten, which is reported once. Their records are still delivered. The default is 16
    /// MiB.
    #[must_use]
    pub const fn with_max_label_bytes(self, label_bytes: usize) -> Self {
        Self { label_bytes, ..self }
    }

    /// Sets the total size of what one [`Blobs`](crate::read::Blobs) holds. Exceeding it is an
    /// error. The default is 1 GiB.
    #[must_use]
    pub const fn with_max_blob_bytes(self, blob_bytes: usize) -> Self {
        Self { blob_bytes, ..self }
    }

    /// The most bytes that one large record may have.
    pub const fn max_record_bytes(&self) -> usize {
        self.record_bytes
    }

    /// The most bytes that the string and thread tables may take.
    pub const fn max_table_bytes(&self) -> usize {
        self.table_bytes
    }

    /// The most bytes that labels may take.
    pub const fn max_label_bytes(&self) -> usize {
        self.label_bytes
    }

    /// The most bytes that one [`Blobs`](crate::read::Blobs) may hold.
    pub const fn max_blob_bytes(&self) -> usize {
        self.blob_bytes
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}
