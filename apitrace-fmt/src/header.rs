use crate::VERSION;

/// What stands before the first event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub(crate) version: u64,
    pub(crate) semantic_version: u64,
    pub(crate) properties: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Header {
    /// The header of a new trace, without properties.
    #[must_use]
    pub fn new() -> Self {
        Self { version: VERSION, semantic_version: VERSION, properties: Vec::new() }
    }

    /// The format version that the trace was read in. A writer always writes [`VERSION`].
    #[must_use]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The version whose rules a replay follows. Before version 6 it is the format version.
    #[must_use]
    pub fn semantic_version(&self) -> u64 {
        self.semantic_version
    }

    /// Sets the semantic version. A writer refuses one above [`VERSION`].
    pub fn set_semantic_version(&mut self, version: u64) -> &mut Self {
        self.semantic_version = version;
        self
    }

    /// The names and values of the properties, in file order.
    pub fn properties(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.properties.iter().map(|(name, value)| (&name[..], &value[..]))
    }

    /// Adds a property. A writer refuses an empty name, which would end the list.
    pub fn add_property(
        &mut self,
        name: impl Into<Vec<u8>>,
        value: impl Into<Vec<u8>>,
    ) -> &mut Self {
        self.properties.push((name.into(), value.into()));
        self
    }
}

impl Default for Header {
    fn default() -> Self {
        Self::new()
    }
}
