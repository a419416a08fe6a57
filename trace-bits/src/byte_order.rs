/// The order of a field's bytes, and with it the order in which fields fill a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant byte first. Fields fill a byte from its lowest bit.
    Little,
    /// Most significant byte first. Fields fill a byte from its highest bit.
    Big,
}

macro_rules! conversions {
    ($($integer:ident $from_bytes:ident $to_bytes:ident),*) => {$(
        #[doc = concat!("Decodes a `", stringify!($integer), "` stored in this order.")]
        #[inline]
        #[must_use]
        pub const fn $from_bytes(self, bytes: [u8; size_of::<$integer>()]) -> $integer {
            match self {
                Self::Little => $integer::from_le_bytes(bytes),
                Self::Big => $integer::from_be_bytes(bytes),
            }
        }

        #[doc = concat!("Encodes a `", stringify!($integer), "` in this order.")]
        #[inline]
        #[must_use]
        pub const fn $to_bytes(self, value: $integer) -> [u8; size_of::<$integer>()] {
            match self {
                Self::Little => value.to_le_bytes(),
                Self::Big => value.to_be_bytes(),
            }
        }
    )*};
}

impl ByteOrder {
    /// The order of the machine that this code is built for.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    conversions!(u16 u16_from u16_bytes, u32 u32_from u32_bytes, u64 u64_from u64_bytes);
}
