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
    /// How deep arrays, structs and pairs nest: 48, and at most 256.
    depth, max_depth, with_max_depth = 48,
    /// The strings and blobs of all calls in progress: 1 GiB, and at most 4 GiB.
    record_bytes, max_record_bytes, with_max_record_bytes = 1024 * MIB,
    /// The values, parameters and stack frames of all calls in progress: 2²⁴, and at most 2³¹.
    elements, max_elements, with_max_elements = 1 << 24,
    /// The parameters of a function: 1,024.
    parameters, max_parameters, with_max_parameters = 1024,
    /// The calls that have been entered and not left: 65,536.
    pending_calls, max_pending_calls, with_max_pending_calls = 1 << 16,
    /// The id of a signature or stack frame: 2²⁰, and at most 2²⁸.
    signature_id, max_signature_id, with_max_signature_id = 1 << 20,
    /// All signatures, stack frames and properties together: 128 MiB, and at most 4 GiB.
    table_bytes, max_table_bytes, with_max_table_bytes = 128 * MIB,
    /// One Snappy chunk, packed or unpacked: 64 MiB. apitrace writes 1 MiB.
    chunk_bytes, max_chunk_bytes, with_max_chunk_bytes = 64 * MIB,
    /// The whole unpacked stream: 1 TiB.
    decompressed_bytes, max_decompressed_bytes, with_max_decompressed_bytes = 1 << 40,
}

impl Limits {
    /// Values are decoded by recursion, and indexed in 32 bits.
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
