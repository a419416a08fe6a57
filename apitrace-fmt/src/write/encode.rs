//! Events as bytes.

use foldhash::HashMap;
use trace_bits::varint;

use crate::codes::{detail, event, frame, value};
use crate::{Call, Error, Header, StackFrame, VERSION, Value};

#[derive(Debug, Default)]
pub(super) struct Encoder {
    pub(super) bytes: Vec<u8>,
    /// The id of each signature that has been defined, by its key. Ids may be sparse, so one
    /// counter serves all five kinds.
    ids: HashMap<usize, u64>,
}

impl Encoder {
    pub(super) fn header(&mut self, header: &Header) -> Result<(), Error> {
        if header.semantic_version > VERSION {
            return Err(Error::invalid(format_args!("the semantic version is above {VERSION}")));
        }
        self.uint(VERSION);
        self.uint(header.semantic_version);
        for (name, value) in header.properties() {
            if name.is_empty() {
                return Err(Error::invalid("a property has no name"));
            }
            self.text(name);
            self.text(value);
        }
        self.text(b"");
        Ok(())
    }

    /// Runs `encode`, and undoes all of its output if it fails.
    pub(super) fn atomically(
        &mut self,
        encode: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (length, defined) = (self.bytes.len(), self.ids.len() as u64);
        encode(self).inspect_err(|_| {
            self.bytes.truncate(length);
            self.ids.retain(|_, id| *id < defined);
        })
    }

    pub(super) fn enter(&mut self, call: Call<'_>) -> Result<(), Error> {
        let function = call.function();
        self.tagged(event::ENTER, call.thread());
        if self.refer(function.key()) {
            self.names(function.name(), function.parameters());
        }
        if call.backtrace().len() > 0 {
            self.tagged(detail::BACKTRACE, call.backtrace().len() as u64);
            call.backtrace().for_each(|frame| self.frame(frame));
        }
        self.arguments(call, Call::input)?;
        if call.flags() != 0 {
            self.tagged(detail::FLAGS, call.flags());
        }
        self.bytes.push(detail::END);
        Ok(())
    }

    pub(super) fn leave(&mut self, number: u64, call: Call<'_>) -> Result<(), Error> {
        self.tagged(event::LEAVE, number);
        self.arguments(call, Call::output)?;
        if let Some(value) = call.return_value() {
            self.bytes.push(detail::RETURN);
            self.value(value)?;
        }
        self.bytes.push(detail::END);
        Ok(())
    }

    fn arguments<'a>(
        &mut self,
        call: Call<'a>,
        get: impl Fn(Call<'a>, usize) -> Option<Value<'a>>,
    ) -> Result<(), Error> {
        for index in 0..call.function().parameters().len() {
            if let Some(value) = get(call, index) {
                self.tagged(detail::ARGUMENT, index as u64);
                self.value(value)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, value: Value<'_>) -> Result<(), Error> {
        match value {
            Value::Null => self.bytes.push(value::NULL),
            Value::Bool(set) => self.bytes.push(if set { value::TRUE } else { value::FALSE }),
            Value::Signed(number) => self.integer(number),
            Value::Unsigned(number) => self.tagged(value::UNSIGNED, number),
            Value::Float(number) => self.fixed(value::FLOAT, &number.to_le_bytes()),
            Value::Double(number) => self.fixed(value::DOUBLE, &number.to_le_bytes()),
            Value::String(text) => self.tagged_text(value::STRING, text),
            Value::Blob(bytes) => self.tagged_text(value::BLOB, bytes),
            Value::Pointer(address) => self.tagged(value::POINTER, address),
            Value::WideString(text) => {
                self.tagged(value::WIDE_STRING, text.len() as u64);
                text.iter().for_each(|&unit| self.uint(unit.into()));
            }
            Value::Enum(signature, number) => {
                self.bytes.push(value::ENUM);
                self.labels(signature.key(), signature.values(), Self::integer);
                self.integer(number);
            }
            Value::Bitmask(signature, bits) => {
                self.bytes.push(value::BITMASK);
                self.labels(signature.key(), signature.flags(), Self::uint);
                self.uint(bits);
            }
            Value::Array(values) => {
                self.tagged(value::ARRAY, values.len() as u64);
                values.iter().try_for_each(|value| self.value(value))?;
            }
            Value::Struct(signature, values) => {
                let (name, members, given) = (signature.name(), signature.members(), values.len());
                if members.len() != given {
                    let wanted = members.len();
                    let message = format_args!("struct {name} has {wanted} members, not {given}");
                    return Err(Error::invalid(message));
                }
                self.bytes.push(value::STRUCT);
                if self.refer(signature.key()) {
                    self.names(name, members);
                }
                values.iter().try_for_each(|value| self.value(value))?;
            }
            Value::Pair(pair) => {
                self.bytes.push(value::PAIR);
                self.value(pair.human())?;
                self.value(pair.machine())?;
            }
        }
        Ok(())
    }

    fn frame(&mut self, place: &StackFrame) {
        if !self.refer(place.key()) {
            return;
        }
        let texts = [
            (frame::MODULE, place.module()),
            (frame::FUNCTION, place.function()),
            (frame::FILE, place.file()),
        ];
        for (tag, text) in texts {
            text.into_iter().for_each(|text| self.tagged_text(tag, text));
        }
        for (tag, number) in [(frame::LINE, place.line()), (frame::OFFSET, place.offset_bytes())] {
            number.into_iter().for_each(|number| self.tagged(tag, number));
        }
        self.bytes.push(frame::END);
    }

    /// Writes a signature's id, and says whether its definition must follow.
    fn refer(&mut self, key: usize) -> bool {
        let unused = self.ids.len() as u64;
        let id = *self.ids.entry(key).or_insert(unused);
        self.uint(id);
        id == unused
    }

    fn names(&mut self, name: &str, parts: &[String]) {
        self.text(name.as_bytes());
        self.uint(parts.len() as u64);
        parts.iter().for_each(|part| self.text(part.as_bytes()));
    }

    fn labels<T: Copy>(&mut self, key: usize, labels: &[(String, T)], write: fn(&mut Self, T)) {
        if self.refer(key) {
            self.uint(labels.len() as u64);
            for (name, number) in labels {
                self.text(name.as_bytes());
                write(self, *number);
            }
        }
    }

    fn integer(&mut self, number: i64) {
        let tag = if number < 0 { value::NEGATIVE } else { value::UNSIGNED };
        self.tagged(tag, number.unsigned_abs());
    }

    #[inline]
    fn fixed(&mut self, tag: u8, bytes: &[u8]) {
        self.bytes.push(tag);
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn tagged(&mut self, tag: u8, number: u64) {
        self.bytes.push(tag);
        self.uint(number);
    }

    fn tagged_text(&mut self, tag: u8, text: &[u8]) {
        self.bytes.push(tag);
        self.text(text);
    }

    fn text(&mut self, text: &[u8]) {
        self.uint(text.len() as u64);
        self.bytes.extend_from_slice(text);
    }

    #[inline]
    fn uint(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(byte @ ..0x80) => self.bytes.push(byte),
            _ => self.bytes.extend_from_slice(varint::encode_unsigned(number, &mut [0; _])),
        }
    }
}
