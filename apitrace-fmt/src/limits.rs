const MIB: u64 = 1 << 20;

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident, $max:ident, $with_max:ident = $default:expr,)*) => {
        /// How much memory and work a trace may ask of a reader. The defaults are far above real
        /// traces. A refusal names its limit.
        ///
        /// ```
        /// let limits = apitrace_fmt::Limits::new().with_max_record_bytes(3 << 30).with_max_depth(100);
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Limits {
            $(pub(crate) $name: u64,)*
        }

        impl Limits {
            /// The default limits.
            #[must_use]
            pub const fn new() -> Self {
                Self { $($name: $default,)* }
            }

            $(
                $(#[$doc])*
                pub const fn $max(&self) -> u64 {
                    self.$name
                }

                #[doc = concat!("Changes [`", stringify!($max), "`](Self::", stringify!($max), ").")]
                #[must_use]
                pub const fn $with_max(self, $name: u64) -> Self {
                    Self { $name, ..self }.clamped()
                }
            )*
        }
    };
}

limits! {
    /// How deeply arrays, structs and pairs may nest. The default is 48, and the maximum is 256.
    depth, max_depth, with_max_depth = 48,
    /// The total size of the strings and blobs of all calls in progress. The default is 1 GiB, and
    /// the maximum is 4 GiB.
    record_bytes, max_record_bytes, with_max_record_bytes = 1024 * MIB,
    /// The number of values, parameters and stack frames of all calls in progress. The default is
    /// 2²⁴, and the maximum is 2³¹.
    elements, max_elements, with_max_elements = 1 << 24,
    /// The number of parameters of one function. The default is 1,024.
    parameters, max_parameters, with_max_parameters = 1024,
    /// The number of calls that have been entered and not left. The default is 65,536.
    pending_calls, max_pending_calls, with_max_pending_calls = 1 << 16,
    /// The highest id of a signature or stack frame. The default is 2²⁰, and the maximum is 2²⁸.
    signature_id, max_signature_id, with_max_signature_id = 1 << 20,
    /// The total size of all signatures, stack frames and properties. The default is 128 MiB, and
    /// the maximum is 4 GiB.
    table_bytes, max_table_bytes, with_max_table_bytes = 128 * MIB,
    /// The size of one Snappy chunk, packed or unpacked. The default is 64 MiB, and apitrace writes
    /// 1 MiB.
    chunk_bytes, max_chunk_bytes, with_max_chunk_bytes = 64 * MIB,
    /// The size of the whole unpacked stream. The default is 1 TiB.
    decompressed_bytes, max_decompressed_bytes, with_max_decompressed_bytes = 1 << 40,
}

impl Limits {
    /// Caps the limits, because values are decoded by recursion and indexed with 32 bits.
    const fn clamped(self) -> Self {
        const fn min(a: u64, b: u64) -> u64 {
            if a < b { a } else { b }
        }
        Self {
            depth: min(self.depth, 256),
            record_bytes: min(self.record_bytes, u32::MAX as u64),
            elements: min(self.elements, 1 << 31),
            signature_id: min(self.signature_id, 1 << 28),
            table_bytes: min(self.table_bytes, u32::MAX as u64),
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}
