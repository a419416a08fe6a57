//! The numeric codes of the format. Each type accepts any value, so that a code that this crate
//! does not name survives a round trip.

macro_rules! codes {
    ($($(#[$doc:meta])* $code:ident($integer:ty) {
        $($(#[$value_doc:meta])* $constant:ident = $value:literal $name:literal,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $code(pub $integer);

        impl $code {
            $($(#[$value_doc])* pub const $constant: Self = Self($value);)*

            /// The name of the constant in lower case, if the value has one.
            #[must_use]
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some($name),)*
                    _ => None,
                }
            }
        }
    )*};
}

codes! {
    /// What a blob holds.
    BlobType(u8) {
        /// Bytes that only their consumer understands.
        DATA = 1 "data",
        /// Intel last-branch records.
        LAST_BRANCH = 2 "last_branch",
        /// Perfetto's protobuf packets.
        PERFETTO = 3 "perfetto",
    }

    /// What a kernel object is, as Zircon numbers it.
    KernelObjectType(u8) {
        /// A process, whose koid is its pid.
        PROCESS = 1 "process",
        /// A thread, whose koid is its tid.
        THREAD = 2 "thread",
    }

    /// The state in which a context switch leaves the outgoing thread. At most 15.
    ThreadState(u8) {
        /// Not yet started.
        NEW = 0 "new",
        /// Preempted, and ready to go on.
        RUNNING = 1 "running",
        /// Stopped from outside.
        SUSPENDED = 2 "suspended",
        /// Waiting.
        BLOCKED = 3 "blocked",
        /// Exiting.
        DYING = 4 "dying",
        /// Gone.
        DEAD = 5 "dead",
    }

    /// What an instant event applies to. The specification lacks it, but Fuchsia writes it.
    Scope(u64) {
        /// The event's thread.
        THREAD = 0 "thread",
        /// The event's process.
        PROCESS = 1 "process",
        /// The whole system.
        GLOBAL = 2 "global",
    }
}
