/// Bounds on the resources that metadata may make the compiler use. The defaults are far above what
/// real traces need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) depth: u64,
    pub(crate) fields: u64,
    pub(crate) size_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 64, fields: 1 << 20, size_bytes: 1 << 28 }
    }
}

impl Limits {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limit `depth`, which is how deeply types may nest. The default is 64. Types are
    /// walked by recursion, so values above 256 count as 256.
    #[must_use]
    pub fn with_max_depth(self, levels: u64) -> Self {
        Self { depth: levels.min(256), ..self }
    }

    /// Sets the limit `fields`, which counts the fields of all classes with aliases expanded. The
    /// default is 2^20.
    #[must_use]
    pub fn with_max_fields(self, fields: u64) -> Self {
        Self { fields, ..self }
    }

    /// Sets the limit `metadata-bytes`, which is the size of the metadata file. The default is 256
    /// MiB.
    #[must_use]
    pub fn with_max_metadata_bytes(self, size_bytes: u64) -> Self {
        Self { size_bytes, ..self }
    }

    /// How deeply types may nest.
    pub fn max_depth(&self) -> u64 {
        self.depth
    }

    /// The most fields that all classes may have together.
    pub fn max_fields(&self) -> u64 {
        self.fields
    }

    /// The most bytes that a metadata file may have.
    pub fn max_metadata_bytes(&self) -> u64 {
        self.size_bytes
    }
}
