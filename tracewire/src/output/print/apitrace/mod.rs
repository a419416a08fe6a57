//! The text of `apitrace dump`.

mod guid;

use std::collections::BTreeMap;

use apitrace_fmt::{Bitmask, Call, Header, StackFrame, Struct, Value, Values};

use crate::input::Batch;
use crate::input::formats::apitrace::ApitraceEvents;
use crate::model::text::{push_decimal, push_general};
use crate::{PrintOptions, Result, printable};

const BOLD: &[u8] = b"\x1b[1m";
const RED: &[u8] = b"\x1b[31m";
const POINTER: &[u8] = b"\x1b[32m";
const LITERAL: &[u8] = b"\x1b[34m";
const NORMAL: &[u8] = b"\x1b[0m";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DumpOptions {
    verbose: bool,
    thread_ids: bool,
    single_line: bool,
    no_call_numbers: bool,
    no_argument_names: bool,
}

impl DumpOptions {
    /// Each option's name, and whether it differs from the default.
    pub(crate) fn changes(self) -> [(&'static str, bool); 5] {
        [
            ("--verbose", self.verbose),
            ("--thread-ids", self.thread_ids),
            ("--multiline", self.single_line),
            ("--call-nos", self.no_call_numbers),
            ("--arg-names", self.no_argument_names),
        ]
    }
}

impl PrintOptions {
    /// apitrace: also shows the queries that have no effect.
    #[must_use]
    pub fn with_apitrace_verbose(mut self, enabled: bool) -> Self {
        self.apitrace.verbose = enabled;
        self
    }

    /// apitrace: shows each call's thread.
    #[must_use]
    pub fn with_apitrace_thread_ids(mut self, enabled: bool) -> Self {
        self.apitrace.thread_ids = enabled;
        self
    }

    /// apitrace: lets a call take several lines, as it does by default.
    #[must_use]
    pub fn with_apitrace_multiline(mut self, enabled: bool) -> Self {
        self.apitrace.single_line = !enabled;
        self
    }

    /// apitrace: shows each call's number, as it does by default.
    #[must_use]
    pub fn with_apitrace_call_numbers(mut self, enabled: bool) -> Self {
        self.apitrace.no_call_numbers = !enabled;
        self
    }

    /// apitrace: shows the names of arguments, as it does by default.
    #[must_use]
    pub fn with_apitrace_argument_names(mut self, enabled: bool) -> Self {
        self.apitrace.no_argument_names = !enabled;
        self
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Dump {
    options: DumpOptions,
    color: bool,
    is_for_hashing: bool,
}

impl Dump {
    pub(super) fn new(options: &PrintOptions) -> Self {
        Self { options: options.apitrace, color: options.color, is_for_hashing: false }
    }

    /// A plain line for each call, without its number.
    pub(crate) fn for_diff(options: &PrintOptions) -> Self {
        let options = DumpOptions { single_line: true, no_call_numbers: true, ..options.apitrace };
        Self { options, color: false, is_for_hashing: false }
    }

    /// Also hides the values of pointers and the names of arguments, to leave only what two runs
    /// can be expected to share. Floats and strings are written exactly, since their usual text is
    /// the same for some that differ.
    pub(crate) fn for_hashing(self) -> Self {
        Self {
            options: DumpOptions { no_argument_names: true, ..self.options },
            is_for_hashing: true,
            ..self
        }
    }

    pub(crate) fn hides_calls(self) -> bool {
        !self.options.verbose
    }

    pub(super) fn batch(self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        if let Some(events) = batch.events_of::<ApitraceEvents>() {
            events.header.iter().for_each(|header| self.properties(out, header));
            events.iter().for_each(|(call, _)| self.call(out, call));
        }
        Ok(())
    }

    fn properties(&self, out: &mut Vec<u8>, header: &Header) {
        for (name, value) in header.properties().collect::<BTreeMap<_, _>>() {
            out.extend_from_slice(b"// ");
            push_name(out, name);
            out.extend_from_slice(b" = ");
            self.value(out, Value::String(value));
            out.push(b'\n');
        }
    }

    pub(crate) fn call(&self, out: &mut Vec<u8>, call: Call<'_>) {
        if !self.options.no_call_numbers {
            push_decimal(out, call.number());
            out.push(b' ');
        }
        if self.options.thread_ids {
            out.push(b'@');
            push_hex_digits(out, call.thread());
            out.push(b' ');
        }
        self.word(out, BOLD, call.name());
        out.push(b'(');
        for (index, (name, value)) in call.arguments().enumerate() {
            if index > 0 {
                out.extend_from_slice(b", ");
            }
            if !self.options.no_argument_names {
                push_name(out, name.as_bytes());
                out.extend_from_slice(b" = ");
            }
            match value {
                Some(value) => self.value(out, value),
                None => out.push(b'?'),
            }
        }
        out.push(b')');
        if let Some(value) = call.return_value() {
            out.extend_from_slice(b" = ");
            self.value(out, value);
        }
        self.remarks(out, call);
        out.push(b'\n');
        if !self.options.single_line {
            if call.backtrace().len() > 0 {
                self.word(out, RED, "Backtrace:");
                out.push(b'\n');
                call.backtrace().for_each(|frame| push_frame(out, frame));
            }
            if call.function().role().ends_frame() {
                out.push(b'\n');
            }
        }
    }

    #[inline]
    fn remarks(&self, out: &mut Vec<u8>, call: Call<'_>) {
        if call.is_fake() {
            out.extend_from_slice(b" // fake");
        }
        if call.is_incomplete() {
            out.extend_from_slice(if call.is_fake() { b" " } else { b" // " });
            self.word(out, RED, "incomplete");
        }
    }

    fn value(&self, out: &mut Vec<u8>, value: Value<'_>) {
        match value {
            Value::Null => self.word(out, LITERAL, "NULL"),
            Value::Bool(value) => self.word(out, LITERAL, if value { "true" } else { "false" }),
            Value::Signed(number) => self.paint(out, LITERAL, |out| push_decimal(out, number)),
            Value::Unsigned(number) => self.paint(out, LITERAL, |out| push_decimal(out, number)),
            Value::Float(number) if self.is_for_hashing => out.extend(number.to_le_bytes()),
            Value::Double(number) if self.is_for_hashing => out.extend(number.to_le_bytes()),
            Value::Float(number) => {
                self.paint(out, LITERAL, |out| push_general(out, widen(number), 7))
            }
            Value::Double(number) => self.paint(out, LITERAL, |out| push_general(out, number, 16)),
            Value::String(text) => self.string(out, b"\"", text.iter().map(|&byte| byte.into())),
            Value::WideString(text) => self.string(out, b"L\"", text.iter().copied()),
            Value::Pointer(1..) if self.is_for_hashing => out.extend_from_slice(b"0x"),
            Value::Pointer(address) => self.paint(out, POINTER, |out| push_hex(out, address)),
            Value::Blob(bytes) => self.paint(out, POINTER, |out| {
                out.extend_from_slice(b"blob(");
                push_decimal(out, bytes.len());
                out.push(b')');
            }),
            Value::Enum(names, number) => match names.name_of(number) {
                Some(name) => self.word(out, LITERAL, name),
                None => self.value(out, Value::Signed(number)),
            },
            Value::Bitmask(names, bits) => self.bitmask(out, names, bits),
            Value::Array(values) => self.array(out, values),
            Value::Struct(signature, values) => self.structure(out, signature, values),
            Value::Pair(pair) => self.value(out, pair.human()),
            _ => out.push(b'?'),
        }
    }

    fn array(&self, out: &mut Vec<u8>, values: Values<'_>) {
        let is_pointer = values.len() == 1;
        out.push(if is_pointer { b'&' } else { b'{' });
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                out.extend_from_slice(b", ");
            }
            self.value(out, value);
        }
        if !is_pointer {
            out.push(b'}');
        }
    }

    fn structure(&self, out: &mut Vec<u8>, signature: &Struct, values: Values<'_>) {
        if signature.name() == "GUID"
            && let Some(guid) = guid::of(values)
        {
            return self.paint(out, LITERAL, |out| guid::push(out, guid));
        }
        out.push(b'{');
        self.members(out, signature, values, out.len());
        out.push(b'}');
    }

    /// Appends to the list that starts at `start`.
    fn members(&self, out: &mut Vec<u8>, signature: &Struct, values: Values<'_>, start: usize) {
        for (name, value) in signature.members().iter().zip(values.iter()) {
            if !name.is_empty() {
                if out.len() > start {
                    out.extend_from_slice(b", ");
                }
                push_name(out, name.as_bytes());
                out.extend_from_slice(b" = ");
                self.value(out, value);
            } else if let Value::Struct(signature, values) = value {
                self.members(out, signature, values, start);
            }
        }
    }

    fn bitmask(&self, out: &mut Vec<u8>, names: &Bitmask, bits: u64) {
        let mut separator: &[u8] = b"";
        let rest = names.split(bits, |name| {
            out.extend_from_slice(std::mem::replace(&mut separator, b" | "));
            self.word(out, LITERAL, name);
        });
        if rest != 0 || separator.is_empty() {
            out.extend_from_slice(separator);
            self.paint(out, LITERAL, |out| push_hex(out, rest));
        }
    }

    fn string(&self, out: &mut Vec<u8>, opening: &[u8], text: impl Iterator<Item = u32>) {
        self.paint(out, LITERAL, |out| {
            out.extend_from_slice(opening);
            for unit in text.take_while(|&unit| unit != 0) {
                match u8::try_from(unit) {
                    Ok(byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
                    Ok(b'\r') | Ok(0x7f..) | Err(_) if self.is_for_hashing => {
                        push_hex(out, unit.into())
                    }
                    Ok(b'\r') => {}
                    Ok(b'\n') if self.options.single_line => out.extend_from_slice(b"\\n"),
                    // A pager forgets the colour at the end of a line.
                    Ok(b'\n') if self.color => out.extend([NORMAL, b"\n", LITERAL].concat()),
                    Ok(byte @ (b' '..=b'~' | b'\t' | b'\n')) => out.push(byte),
                    _ => push_faulty_octal(out, unit),
                }
            }
            out.push(b'"');
        });
    }

    #[inline]
    fn word(&self, out: &mut Vec<u8>, color: &[u8], word: &str) {
        self.paint(out, color, |out| push_name(out, word.as_bytes()));
    }

    #[inline(always)]
    fn paint(&self, out: &mut Vec<u8>, color: &[u8], push: impl FnOnce(&mut Vec<u8>)) {
        if self.color {
            out.extend_from_slice(color);
        }
        push(out);
        if self.color {
            out.extend_from_slice(NORMAL);
        }
    }
}

/// Appends a name from the trace, with its control characters escaped.
#[inline]
fn push_name(out: &mut Vec<u8>, name: &[u8]) {
    // Without an early exit, this test takes many bytes at a time.
    if name.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
        out.extend_from_slice(name);
    } else {
        out.extend_from_slice(printable(&String::from_utf8_lossy(name)).as_bytes());
    }
}

/// Widens a float and keeps its sign. A plain conversion need not keep the sign of a NaN, which C
/// prints.
fn widen(number: f32) -> f64 {
    f64::from(number).copysign(if number.is_sign_negative() { -1.0 } else { 1.0 })
}

/// Appends an octal escape as apitrace does, which wrongly writes the middle digit in place of the
/// first too.
fn push_faulty_octal(out: &mut Vec<u8>, unit: u32) {
    let [middle, last] = [unit >> 3, unit].map(|digit| b'0' + (digit & 7) as u8);
    match middle {
        b'0' => out.extend_from_slice(&[b'\\', last]),
        _ => out.extend_from_slice(&[b'\\', middle, middle, last]),
    }
}

fn push_frame(out: &mut Vec<u8>, frame: &StackFrame) {
    push_name(out, frame.module().unwrap_or(b"?"));
    if let Some(function) = frame.function() {
        out.extend_from_slice(b": ");
        push_name(out, function);
    }
    if let Some(offset) = frame.offset_bytes() {
        out.push(b'+');
        push_hex(out, offset);
    }
    if let Some(file) = frame.file() {
        out.extend_from_slice(b": ");
        push_name(out, file);
        if let Some(line) = frame.line() {
            out.push(b':');
            push_decimal(out, line);
        }
    }
    out.push(b'\n');
}

fn push_hex(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(b"0x");
    push_hex_digits(out, number);
}

fn push_hex_digits(out: &mut Vec<u8>, number: u64) {
    let places = (0..=number.max(1).ilog2() / 4).rev();
    out.extend(places.map(|place| b"0123456789abcdef"[(number >> (4 * place) & 0xf) as usize]));
}
