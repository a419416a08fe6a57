//! The tag bytes of the format. Data with an unknown tag cannot be skipped, so unknown tags never
//! reach the caller.

pub(crate) mod event {
    pub(crate) const ENTER: u8 = 0;
    pub(crate) const LEAVE: u8 = 1;
}

pub(crate) mod detail {
    pub(crate) const END: u8 = 0;
    pub(crate) const ARGUMENT: u8 = 1;
    pub(crate) const RETURN: u8 = 2;
    /// This detail exists only before version 4. apitrace itself refuses it, but its specification
    /// has it.
    pub(crate) const THREAD: u8 = 3;
    pub(crate) const BACKTRACE: u8 = 4;
    pub(crate) const FLAGS: u8 = 5;
}

pub(crate) mod frame {
    pub(crate) const END: u8 = 0;
    pub(crate) const MODULE: u8 = 1;
    pub(crate) const FUNCTION: u8 = 2;
    pub(crate) const FILE: u8 = 3;
    pub(crate) const LINE: u8 = 4;
    pub(crate) const OFFSET: u8 = 5;
}

pub(crate) mod value {
    pub(crate) const NULL: u8 = 0;
    pub(crate) const FALSE: u8 = 1;
    pub(crate) const TRUE: u8 = 2;
    pub(crate) const NEGATIVE: u8 = 3;
    pub(crate) const UNSIGNED: u8 = 4;
    pub(crate) const FLOAT: u8 = 5;
    pub(crate) const DOUBLE: u8 = 6;
    pub(crate) const STRING: u8 = 7;
    pub(crate) const BLOB: u8 = 8;
    pub(crate) const ENUM: u8 = 9;
    pub(crate) const BITMASK: u8 = 10;
    pub(crate) const ARRAY: u8 = 11;
    pub(crate) const STRUCT: u8 = 12;
    pub(crate) const POINTER: u8 = 13;
    pub(crate) const PAIR: u8 = 14;
    pub(crate) const WIDE_STRING: u8 = 15;
}

/// The versions that changed the grammar.
pub(crate) mod since {
    pub(crate) const WHOLE_ENUMS: u64 = 3;
    pub(crate) const THREADS: u64 = 4;
    pub(crate) const PROPERTIES: u64 = 6;
}

/// The call flag of a call that the tracer made up.
pub(crate) const FAKE_FLAG: u64 = 1;
