macro_rules! limits {
    ($($(#[doc = $doc:literal])* $name:ident, $with_name:ident = $default:expr;)*) => {
        /// Bounds on the memory that a log can claim. The defaults are far above real logs.
        ///
        /// ```
        /// let limits = xray_fdr::Limits::new().with_max_threads(64);
        /// assert_eq!(limits.max_threads(), 64);
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Limits {
            $($name: usize,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {$(
            $(#[doc = $doc])*
            #[must_use]
            pub const fn $name(&self) -> usize {
                self.$name
            }

            #[doc = concat!("Changes [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            #[must_use]
            pub const fn $with_name(mut self, value: usize) -> Self {
                self.$name = value;
                self
            }
        )*}
    };
}

limits! {
    /// The size of one custom or typed event's data. 64 MiB by default.
    max_payload_bytes, with_max_payload_bytes = 64 << 20;
    /// The arguments of one call. 65,536 by default.
    max_arguments, with_max_arguments = 1 << 16;
    /// The threads of a log. 262,144 by default.
    max_threads, with_max_threads = 1 << 18;
    /// The buffers of a log, or in basic mode its batches of records. 16,777,216 by default.
    max_buffers, with_max_buffers = 1 << 24;
    /// The distinct functions in an account. 4,194,304 by default.
    max_functions, with_max_functions = 1 << 22;
    /// The open frames of one thread. 16,777,216 by default.
    max_stack_depth, with_max_stack_depth = 1 << 24;
    /// The distinct call paths in a call tree. 8,388,608 by default.
    max_call_paths, with_max_call_paths = 1 << 23;
    /// The longest call path. Deeper calls are not refused: they are counted, and their time goes
    /// to the deepest frame that is kept. The default is 1,024.
    max_path_depth, with_max_path_depth = 1 << 10;
}

impl Limits {
    /// The default limits.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    #[cold]
    pub(crate) fn too_many_threads(&self) -> crate::Error {
        crate::Error::limit("max_threads", self.max_threads, "the log has more threads")
    }
}
