/// Bounds on the resources that a trace may make the reader use. The defaults are far above what
/// real traces need.
///
/// When a limit is exceeded, the message names it, and only the rest of that packet is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) metadata: ctf_metadata::Limits,
    pub(crate) record_bytes: u64,
    pub(crate) elements: u64,
    pub(crate) decompressed_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            metadata: ctf_metadata::Limits::default(),
            record_bytes: 64 << 20,
            elements: 1 << 22,
            decompressed_bytes: 256 << 20,
        }
    }
}

impl Limits {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The limits on metadata.
    #[must_use]
    pub fn with_metadata(self, metadata: ctf_metadata::Limits) -> Self {
        Self { metadata, ..self }
    }

    /// Sets the limit `record-bytes`, which is the size of one event. The default is 64 MiB.
    #[must_use]
    pub fn with_max_record_bytes(self, record_bytes: u64) -> Self {
        Self { record_bytes, ..self }
    }

    /// Sets the limit `elements`, which counts the parts of one event that are in arrays and have a
    /// variable or zero size. Arrays of numbers do not count. The default is 2^22.
    #[must_use]
    pub fn with_max_elements(self, elements: u64) -> Self {
        Self { elements, ..self }
    }

    /// Sets the limit `decompressed-bytes`, which is the size of one compressed packet's content
    /// after decompression. The default is 256 MiB.
    #[must_use]
    pub fn with_max_decompressed_bytes(self, decompressed_bytes: u64) -> Self {
        Self { decompressed_bytes, ..self }
    }

    /// The limits on metadata.
    pub fn metadata(&self) -> ctf_metadata::Limits {
        self.metadata
    }

    /// The most bytes that one event may have.
    pub fn max_record_bytes(&self) -> u64 {
        self.record_bytes
    }

    /// The most elements without a fixed size that one event may have.
    pub fn max_elements(&self) -> u64 {
        self.elements
    }

    /// The most bytes that one packet may decompress to.
    pub fn max_decompressed_bytes(&self) -> u64 {
        self.decompressed_bytes
    }
}
