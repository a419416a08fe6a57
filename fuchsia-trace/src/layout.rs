//! Where each field lies in a header word. The decoder and the encoder both work from this table.

use trace_bits::WordField;

/// The word that opens a file, in the file's byte order.
pub const MAGIC_RECORD: u64 = 0x0016_5478_4604_0010;
/// The most arguments that a record can have.
pub const MAX_ARGUMENTS: usize = 15;
/// The size of the biggest record, large blobs aside.
pub const MAX_RECORD_BYTES: usize = MAX_RECORD_WORDS * WORD_BYTES;
/// The length of the longest string that may be written.
pub const MAX_STRING_BYTES: usize = 32_000;

pub(crate) type Word = [u8; WORD_BYTES];
pub(crate) const WORD_BYTES: usize = 8;
pub(crate) const MAX_RECORD_WORDS: usize = 4095;
pub(crate) const MAX_STRING_INDEX: u16 = 0x7fff;
/// Set in a string reference whose other bits are the length of an inline string.
pub(crate) const INLINE_STRING: u64 = 0x8000;
/// The tick rate of a provider that states none.
pub(crate) const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

/// Bits of a header word, with the name that errors call them by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(crate) bits: WordField,
    pub(crate) name: &'static str,
}

impl Field {
    #[inline(always)]
    pub(crate) const fn get(self, word: u64) -> u64 {
        self.bits.get(word)
    }
}

macro_rules! headers {
    ($($header:ident {
        $($field:ident: $low:literal..=$high:literal $name:literal,)*
        $(; $($code:ident = $value:literal),*)?
    })*) => {$(
        pub(crate) mod $header {
            use super::{Field, WordField};
            $(pub(crate) const $field: Field =
                Field { bits: WordField::new($low, $high), name: $name };)*
            $($(pub(crate) const $code: u64 = $value;)*)?
        }
    )*};
}

headers! {
    record {
        TYPE: 0..=3 "record type",
        SIZE: 4..=15 "record size",
        ; METADATA = 0, INITIALIZATION = 1, STRING = 2, THREAD = 3, EVENT = 4, BLOB = 5,
        USERSPACE_OBJECT = 6, KERNEL_OBJECT = 7, SCHEDULING = 8, LOG = 9, PROFILER = 10, LARGE = 15
    }
    metadata {
        TYPE: 16..=19 "metadata type",
        PROVIDER: 20..=51 "provider id",
        NAME_LENGTH: 52..=59 "length of the provider's name",
        EVENT: 52..=55 "provider event",
        ; PROVIDER_INFO = 1, PROVIDER_SECTION = 2, PROVIDER_EVENT = 3, BUFFER_FULL = 0
    }
    string {
        INDEX: 16..=30 "string index",
        LENGTH: 32..=46 "string length",
    }
    thread {
        INDEX: 16..=23 "thread index",
    }
    event {
        TYPE: 16..=19 "event type",
        ARGUMENTS: 20..=23 "argument count",
        THREAD: 24..=31 "thread",
        CATEGORY: 32..=47 "category",
        NAME: 48..=63 "name",
    }
    blob {
        NAME: 16..=31 "name",
        LENGTH: 32..=46 "blob length",
        TYPE: 48..=55 "blob type",
    }
    object {
        PROCESS: 16..=23 "process",
        KERNEL_TYPE: 16..=23 "kernel object type",
        NAME: 24..=39 "name",
        ARGUMENTS: 40..=43 "argument count",
    }
    scheduling {
        ARGUMENTS: 16..=19 "argument count",
        CPU: 20..=35 "CPU number",
        STATE: 36..=39 "thread state",
        TYPE: 60..=63 "scheduling record type",
        ; LEGACY_SWITCH = 0, SWITCH = 1, WAKEUP = 2
    }
    legacy_switch {
        CPU: 16..=23 "CPU number",
        STATE: 24..=27 "thread state",
        OUTGOING: 28..=35 "outgoing thread",
        INCOMING: 36..=43 "incoming thread",
        OUTGOING_PRIORITY: 44..=51 "outgoing priority",
        INCOMING_PRIORITY: 52..=59 "incoming priority",
    }
    log {
        LENGTH: 16..=30 "message length",
        THREAD: 32..=39 "thread",
    }
    profiler {
        TYPE: 16..=19 "profiler record type",
        THREAD: 20..=27 "thread",
        MODULE_ID: 28..=43 "module id",
        NAME_LENGTH: 44..=51 "length of the module's name",
        BUILD_ID_LENGTH: 52..=59 "length of the build id",
        FLAGS: 44..=46 "value of the mapping's flags",
        FRAMES: 28..=35 "number of frames",
        ; MODULE = 0, MAPPING = 1, BACKTRACE = 2
    }
    large {
        SIZE: 4..=35 "large record's size in words",
        TYPE: 36..=39 "large record type",
        FORMAT: 40..=43 "large blob format",
        ; BLOB = 0, WITH_METADATA = 0, BARE = 1
    }
    large_blob {
        CATEGORY: 0..=15 "category",
        NAME: 16..=31 "name",
        ARGUMENTS: 32..=35 "argument count",
        THREAD: 36..=43 "thread",
    }
    argument {
        TYPE: 0..=3 "argument type",
        SIZE: 4..=15 "argument's size in words",
        NAME: 16..=31 "name",
        VALUE: 32..=63 "length of the blob argument",
        STRING: 32..=47 "value",
        BOOL: 32..=32 "value",
        ; NULL = 0, I32 = 1, U32 = 2, I64 = 3, U64 = 4, F64 = 5, TEXT = 6, POINTER = 7, KOID = 8,
        BOOLEAN = 9, BLOB = 10
    }
}
