use core::fmt;

/// A part of a trace that is missing or could not be read. Reading goes on after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage {
    pub(super) fault: Fault,
    offset_bytes: u64,
    size_bytes: u64,
}

/// The kind of a [`Damage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DamageKind {
    /// A provider says that its buffer filled up, so that it probably dropped records.
    BufferFull,
    /// The input ends inside a record.
    Cut,
    /// A header is garbage or has a wrong size. Everything up to the next run of valid records was
    /// skipped.
    LostFraming,
    /// Zero words lie between records. (Zeros at the end are not reported.)
    ZeroWords,
    /// A record of an unknown type was skipped.
    UnknownRecord,
    /// A record whose contents do not fit its type was skipped.
    MalformedRecord,
    /// An argument of an unknown type was skipped. Its record follows.
    UnknownArgument,
    /// An argument whose contents do not fit its type was skipped. Its record follows.
    MalformedArgument,
    /// The record that follows is the first to use a string index that its provider has not defined.
    UndefinedString,
    /// The record that follows is the first to use a thread index that its provider has not defined.
    UndefinedThread,
    /// A record over the limit `record_bytes` was skipped.
    RecordOverLimit,
    /// Older labels are being forgotten, to keep within the limit `label_bytes`.
    LabelsForgotten,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fault {
    BufferFull { provider: u32 },
    Cut { record_bytes: Option<u64> },
    LostFraming { header: u64 },
    ZeroWords,
    ZeroedEvent,
    UnknownRecord { field: &'static str, code: u8 },
    MalformedRecord(&'static str),
    UnknownArgument { code: u8 },
    MalformedArgument,
    UndefinedString(u16),
    UndefinedThread(u8),
    RecordOverLimit { limit_bytes: usize },
    LabelsForgotten { limit_bytes: usize },
}

impl Damage {
    #[cold]
    pub(super) const fn new(fault: Fault, offset_bytes: u64, size_bytes: u64) -> Self {
        Self { fault, offset_bytes, size_bytes }
    }

    /// What is wrong.
    #[must_use]
    pub const fn kind(&self) -> DamageKind {
        match self.fault {
            Fault::BufferFull { .. } => DamageKind::BufferFull,
            Fault::Cut { .. } | Fault::ZeroedEvent => DamageKind::Cut,
            Fault::LostFraming { .. } => DamageKind::LostFraming,
            Fault::ZeroWords => DamageKind::ZeroWords,
            Fault::UnknownRecord { .. } => DamageKind::UnknownRecord,
            Fault::MalformedRecord(_) => DamageKind::MalformedRecord,
            Fault::UnknownArgument { .. } => DamageKind::UnknownArgument,
            Fault::MalformedArgument => DamageKind::MalformedArgument,
            Fault::UndefinedString(_) => DamageKind::UndefinedString,
            Fault::UndefinedThread(_) => DamageKind::UndefinedThread,
            Fault::RecordOverLimit { .. } => DamageKind::RecordOverLimit,
            Fault::LabelsForgotten { .. } => DamageKind::LabelsForgotten,
        }
    }

    /// Where it starts in the input.
    #[must_use]
    pub const fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// How many bytes of the input were skipped, which may be none.
    #[must_use]
    pub const fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// What is wrong, in words, without the place that `Display` adds.
    #[must_use]
    pub fn reason(&self) -> impl fmt::Display + use<> {
        self.fault
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BufferFull { provider } => {
                write!(
                    f,
                    "the buffer of provider {provider} filled up, so records were probably lost"
                )
            }
            Self::ZeroedEvent => f.write_str("a run of zeros begins inside an event"),
            Self::Cut { record_bytes: None } => {
                f.write_str("the trace ends inside a record's header")
            }
            Self::Cut { record_bytes: Some(bytes) } => {
                write!(f, "the trace ends inside a record of {bytes} bytes")
            }
            Self::LostFraming { header } => {
                write!(f, "expected a record's header, found {header:#018x}")
            }
            Self::ZeroWords => f.write_str("zeros lie between records"),
            Self::UnknownRecord { field, code } => write!(f, "unknown {field} {code}"),
            Self::MalformedRecord(why) => write!(f, "malformed record: {why}"),
            Self::UnknownArgument { code } => write!(f, "unknown argument type {code}"),
            Self::MalformedArgument => {
                f.write_str("an argument is too short for its name and value")
            }
            Self::UndefinedString(index) => write!(f, "string index {index} is not defined"),
            Self::UndefinedThread(index) => write!(f, "thread index {index} is not defined"),
            Self::RecordOverLimit { limit_bytes } => {
                write!(f, "a record is over the limit `record_bytes` of {limit_bytes} bytes")
            }
            Self::LabelsForgotten { limit_bytes } => write!(
                f,
                "older object labels are forgotten, to keep to the limit `label_bytes` of {limit_bytes} bytes"
            ),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {}: {}", self.offset_bytes, self.fault)?;
        match self.size_bytes {
            0 => Ok(()),
            size => write!(f, "; skipped {size} bytes"),
        }
    }
}

/// For callers that want to stop at the first damage.
impl core::error::Error for Damage {}
