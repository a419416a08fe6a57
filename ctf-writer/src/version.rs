/// A version of the Common Trace Format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// The proposal of January 2011. Its times are nanoseconds, and it has no variants.
    V1_6,
    /// CTF 1.8, with metadata in TSDL, which every reader of today takes.
    #[default]
    V1_8,
    /// CTF 2, with metadata in JSON. Its streams are byte for byte those of 1.8.
    V2,
}
