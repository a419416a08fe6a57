//! An output holds all of an event in memory, and a failed allocation would abort the process. So
//! the memory for a large event is asked for first, in a way that can fail.

use std::hint::black_box;

use crate::{Error, ErrorKind, Event, Fields, Result, Value};

/// An event that is stored in fewer bytes than this is not measured.
pub(crate) const LARGE_EVENT_BYTES: u64 = 64 << 10;
/// A batch larger than this holds a large event, and nothing is read ahead while it is in memory.
pub(crate) const LARGE_BATCH_BYTES: usize = 4 << 20;
/// This much memory is assumed to be available without asking.
const SPARE_BYTES: usize = 16 << 20;

/// How many bytes of memory an output takes for each part of an event. The figures are the most
/// that was seen in trials, as buffers grow by doubling and are copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cost {
    pub(crate) value: u64,
    pub(crate) blob_byte: u64,
    pub(crate) text_byte: u64,
    /// For each byte of numbers, names and labels as they are written out.
    pub(crate) word_byte: u64,
    /// For each byte that escapes may add to the text.
    pub(crate) escape_byte: u64,
}

/// The sizes of an event's fields, added up.
#[derive(Debug, Default)]
struct Measure {
    values: u64,
    blob_bytes: u64,
    text_bytes: u64,
    /// The bytes of numbers, names and labels as they are written out.
    word_bytes: u64,
    /// What escapes add to the text, at most.
    escape_bytes: u64,
}

impl Cost {
    /// Refuses an event that this output has no memory for.
    #[cold]
    pub(crate) fn check(self, event: &Event<'_>) -> Result<()> {
        if self == Self::default() {
            return Ok(());
        }
        let mut measure = Measure::default();
        event.context.into_iter().chain(event.fields).for_each(|fields| measure.add_all(fields));
        let bytes = usize::try_from(self.bytes_for(&measure)).unwrap_or(usize::MAX);
        let mut trial = Vec::<u8>::new();
        if bytes <= SPARE_BYTES
            || black_box(&mut trial).try_reserve_exact(bytes + SPARE_BYTES).is_ok()
        {
            return Ok(());
        }
        let time = event.time.map(|time| format!(" at {time} ns"));
        let place = time.or_else(|| Some(format!(" (number {})", event.id?))).unwrap_or_default();
        let what = format_args!(
            "the event `{}`{place} takes about {} MiB of memory in this output, which the system \
             refuses; --where or --event can leave it out",
            event.title(),
            bytes >> 20
        );
        Err(Error::new(ErrorKind::Output, what))
    }

    fn bytes_for(self, measure: &Measure) -> u64 {
        self.value * measure.values
            + self.blob_byte * measure.blob_bytes
            + self.text_byte * measure.text_bytes
            + self.word_byte * measure.word_bytes
            + self.escape_byte * measure.escape_bytes
    }
}

impl Measure {
    fn add_all(&mut self, fields: &dyn Fields) {
        fields.for_each(&mut |name, value| {
            self.word_bytes += name.len() as u64;
            self.add(value);
        });
    }

    fn add(&mut self, value: Value<'_>) {
        let digits = |number: u64| u64::from(number.checked_ilog10().unwrap_or(0)) + 1;
        self.values += 1;
        let bytes = match value {
            Value::Absent | Value::Bool(_) => 5,
            Value::Unsigned(number) => digits(number),
            Value::Hex(number) => digits(number) + 2,
            Value::Signed(number) => digits(number.unsigned_abs()) + 1,
            Value::Float(_) => 24,
            Value::Text(text) => {
                let is_plain = |byte: &&u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte);
                self.escape_bytes += 5 * (text.len() - text.iter().filter(is_plain).count()) as u64;
                return self.text_bytes += text.len() as u64;
            }
            Value::Blob(bytes) => return self.blob_bytes += bytes.len() as u64,
            Value::Enum(_, labels) => {
                let mut bytes = 40;
                labels.for_each(&mut |label| bytes += label.len() as u64 + 4);
                bytes
            }
            Value::Variant(name, inner) => {
                self.add(*inner);
                name.len() as u64 + 4
            }
            Value::Struct(inner) | Value::Array(inner) => return self.add_all(inner),
        };
        self.word_bytes += bytes;
    }
}
