//! Converts a trace to its lossless text form.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::Write;
use std::rc::Rc;

use apitrace_fmt::{Call, Function, Header, StackFrame, Value};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::engine::Input;
use crate::input::Request;
use crate::input::formats::apitrace::text::{TEXT_VERSION, keys};
use crate::input::formats::apitrace::{ApitraceEvents, Place};
use crate::model::text::json::{close, push_string};
use crate::model::text::push_decimal;
use crate::output::{costs, jsonl};
use crate::{Job, Result};

/// Writes the text. One thread writes all lines, because each signature must be declared before its
/// first use.
pub(crate) fn write(job: &mut Job<'_>, input: &Input, out: &mut dyn Write) -> Result<()> {
    let (mut exporter, mut overlaps) = (Exporter::default(), Overlaps::default());
    job.for_each_batch(input, Request::events(costs::JSON), |batch| {
        let mut text = Vec::with_capacity(64 << 10);
        if let Some(events) = batch.events_of::<ApitraceEvents>() {
            events.header.iter().for_each(|header| push_header(&mut text, header));
            for (call, place) in events.iter() {
                let start = text.len();
                exporter.call(&mut text, call, overlaps.of(call.number(), place));
                if !exporter.declarations.is_empty() {
                    text.splice(start..start, exporter.declarations.drain(..));
                }
            }
        }
        batch.losses().for_each(|loss| jsonl::line(&loss, &mut text));
        Ok(out.write_all(&text)?)
    })?;
    Ok(out.flush()?)
}

/// Works out how many calls before each one were entered after it.
#[derive(Default)]
struct Overlaps {
    calls: u64,
    next_number: u64,
    /// The number and the position of each call that skipped lower numbers.
    leaps: VecDeque<(u64, u64)>,
}

impl Overlaps {
    fn of(&mut self, number: u64, place: Place) -> u64 {
        while self.leaps.pop_front_if(|(leap, _)| *leap <= place.lowest_number_ahead).is_some() {}
        let position = self.calls;
        self.calls += 1;
        if number > self.next_number {
            self.leaps.push_back((number, position));
        }
        self.next_number = self.next_number.max(number + 1);
        let overtaker = self.leaps.get(self.leaps.partition_point(|(leap, _)| *leap <= number));
        overtaker.map_or(0, |(_, earlier)| position - earlier)
    }
}

/// How the text refers to a signature.
struct Declared {
    /// For a function, which of the signatures with its name it is.
    id: usize,
    keys: Vec<String>,
    /// Whether all labels have distinct names, so that a name can stand for its number.
    has_unique_labels: bool,
}

#[derive(Default)]
struct Exporter {
    /// The lines that must come before the call that is being written.
    declarations: Vec<u8>,
    declared: HashMap<usize, Rc<Declared>>,
    variants: HashMap<String, usize>,
    next_id: usize,
}

impl Exporter {
    fn call(&mut self, out: &mut Vec<u8>, call: Call<'_>, overlaps: u64) {
        let function = self.function(call.function());
        push_number(out, "{\"kind\":\"call\",\"id\":", call.number());
        push_number(out, ",\"tid\":", call.thread());
        out.extend_from_slice(b",\"name\":");
        push_string(out, call.name());
        push_nonzero(out, ",\"variant\":", function.id as u64);
        let keys = || function.keys.iter().enumerate();
        self.object(out, ",\"args\":", keys().filter_map(|(at, key)| Some((key, call.input(at)?))));
        let mut outputs = keys().filter_map(|(at, key)| Some((key, call.output(at)?))).peekable();
        if outputs.peek().is_some() {
            self.object(out, ",\"out\":", outputs);
        }
        let mut unwritten = keys().filter(|(at, _)| call.argument(*at).is_none()).peekable();
        if unwritten.peek().is_some() {
            push_list(out, ",\"unwritten\":", unwritten, |out, (_, key)| push_string(out, key));
        }
        if let Some(value) = call.return_value() {
            out.extend_from_slice(b",\"return\":");
            self.value(out, value);
        }
        push_nonzero(out, ",\"flags\":", call.flags());
        push_nonzero(out, ",\"overlaps\":", overlaps);
        if call.is_incomplete() {
            out.extend_from_slice(b",\"incomplete\":true");
        }
        if call.backtrace().len() > 0 {
            push_list(out, ",\"backtrace\":", call.backtrace(), push_frame);
        }
        out.extend_from_slice(b"}\n");
    }

    fn object<'a>(
        &mut self,
        out: &mut Vec<u8>,
        before: &str,
        members: impl Iterator<Item = (&'a String, Value<'a>)>,
    ) {
        out.extend_from_slice(before.as_bytes());
        out.push(b'{');
        for (key, value) in members {
            push_string(out, key);
            out.push(b':');
            self.value(out, value);
            out.push(b',');
        }
        close(out, b'}');
    }

    fn value(&mut self, out: &mut Vec<u8>, value: Value<'_>) {
        match value {
            Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Value::Signed(number) => push_decimal(out, number),
            Value::Unsigned(number) => push_decimal(out, number),
            Value::String(text) => push_text(out, text),
            Value::Array(values) => {
                push_list(out, "", values.iter(), |out, it| self.value(out, it))
            }
            Value::Float(number) => push_float(out, number),
            Value::Double(number) if number.is_finite() => {
                _ = write!(out, "{{\"double\":{}}}", zmij::Buffer::new().format_finite(number));
            }
            Value::Double(number) => _ = write!(out, "{{\"double\":\"{:#x}\"}}", number.to_bits()),
            Value::Pointer(address) => _ = write!(out, "{{\"pointer\":\"{address:#x}\"}}"),
            Value::Blob(bytes) => push_base64(out, "blob", bytes),
            Value::WideString(units) => push_wide_string(out, units),
            Value::Enum(names, number) => {
                let declared = self.labels("enum", names.key(), names.values());
                _ = write!(out, "{{\"enum\":{},\"value\":", declared.id);
                match names.name_of(number).filter(|_| declared.has_unique_labels) {
                    Some(name) => push_string(out, name),
                    None => push_decimal(out, number),
                }
                out.push(b'}');
            }
            Value::Bitmask(names, mut bits) => {
                let declared = self.labels("bitmask", names.key(), names.flags());
                _ = write!(out, "{{\"bitmask\":{},\"value\":[", declared.id);
                if declared.has_unique_labels {
                    bits = names.split(bits, |name| {
                        push_string(out, name);
                        out.push(b',');
                    });
                }
                push_nonzero(out, "", bits);
                close(out, b']');
                out.push(b'}');
            }
            Value::Struct(signature, values) => {
                let declared = self.structure(signature);
                push_number(out, "{\"struct\":", declared.id as u64);
                self.object(out, ",\"value\":", declared.keys.iter().zip(values.iter()));
                out.push(b'}');
            }
            Value::Pair(pair) => {
                for (before, form) in
                    [("{\"human\":", pair.human()), (",\"machine\":", pair.machine())]
                {
                    out.extend_from_slice(before.as_bytes());
                    self.value(out, form);
                }
                out.push(b'}');
            }
            _ => out.extend_from_slice(b"null"),
        }
    }

    fn function(&mut self, function: &Function) -> Rc<Declared> {
        self.declare(function.key(), |this| {
            let variants = this.variants.entry(function.name().to_owned()).or_default();
            let (id, out) = (*variants, &mut this.declarations);
            *variants += 1;
            out.extend_from_slice(b"{\"kind\":\"function\",\"name\":");
            push_string(out, function.name());
            push_nonzero(out, ",\"variant\":", id as u64);
            push_list(out, ",\"parameters\":", function.parameters(), |out, it| {
                push_string(out, it)
            });
            Declared { id, keys: keys(function.parameters()), has_unique_labels: false }
        })
    }

    fn structure(&mut self, signature: &apitrace_fmt::Struct) -> Rc<Declared> {
        self.declare(signature.key(), |this| {
            let (id, out) = (this.start_declaration("struct"), &mut this.declarations);
            out.extend_from_slice(b",\"name\":");
            push_string(out, signature.name());
            push_list(out, ",\"members\":", signature.members(), |out, it| push_string(out, it));
            Declared { id, keys: keys(signature.members()), has_unique_labels: false }
        })
    }

    fn labels(
        &mut self,
        kind: &str,
        key: usize,
        labels: &[(String, impl itoa::Integer + TryInto<i64>)],
    ) -> Rc<Declared> {
        self.declare(key, |this| {
            let id = this.start_declaration(kind);
            push_list(&mut this.declarations, ",\"values\":", labels, |out, (name, number)| {
                out.push(b'[');
                push_string(out, name);
                out.push(b',');
                push_decimal(out, *number);
                out.push(b']');
            });
            let names: HashSet<_> = labels.iter().map(|(name, _)| name).collect();
            Declared { id, keys: Vec::new(), has_unique_labels: names.len() == labels.len() }
        })
    }

    fn start_declaration(&mut self, kind: &str) -> usize {
        _ = write!(self.declarations, "{{\"kind\":\"{kind}\",\"id\":{}", self.next_id);
        self.next_id += 1;
        self.next_id - 1
    }

    /// Returns the declaration of a signature. At its first use, `write` writes the line, and this
    /// function closes it.
    fn declare(&mut self, key: usize, write: impl FnOnce(&mut Self) -> Declared) -> Rc<Declared> {
        if let Some(declared) = self.declared.get(&key) {
            return Rc::clone(declared);
        }
        let declared = Rc::new(write(self));
        self.declarations.extend_from_slice(b"}\n");
        self.declared.insert(key, Rc::clone(&declared));
        declared
    }
}

fn push_header(out: &mut Vec<u8>, header: &Header) {
    push_number(out, "{\"kind\":\"apitrace\",\"text_version\":", TEXT_VERSION);
    push_number(out, ",\"semantic_version\":", header.semantic_version());
    push_list(out, ",\"properties\":", header.properties(), |out, (name, value)| {
        push_list(out, "", [name, value], push_text);
    });
    out.extend_from_slice(b"}\n");
}

fn push_frame(out: &mut Vec<u8>, frame: &StackFrame) {
    out.push(b'{');
    for (key, text) in
        [("module", frame.module()), ("function", frame.function()), ("file", frame.file())]
    {
        if let Some(text) = text {
            _ = write!(out, "\"{key}\":");
            push_text(out, text);
            out.push(b',');
        }
    }
    for (key, number) in [("line", frame.line()), ("offset", frame.offset_bytes())] {
        if let Some(number) = number {
            _ = write!(out, "\"{key}\":{number},");
        }
    }
    close(out, b'}');
}

fn push_float(out: &mut Vec<u8>, number: f32) {
    let mut buffer = zmij::Buffer::new();
    if !number.is_finite() {
        _ = write!(out, "{{\"float\":\"{:#x}\"}}", number.to_bits());
        return;
    }
    out.extend_from_slice(b"{\"float\":");
    // JSON parsers read a double, and rounding that to a float may give another value. If so, write
    // the exact double.
    let shortest = buffer.format_finite(number);
    match shortest.parse::<f64>().is_ok_and(|wide| wide as f32 == number) {
        true => out.extend_from_slice(shortest.as_bytes()),
        false => out.extend_from_slice(buffer.format_finite(f64::from(number)).as_bytes()),
    }
    out.push(b'}');
}

fn push_wide_string(out: &mut Vec<u8>, units: &[u32]) {
    out.extend_from_slice(b"{\"wide\":");
    match units.iter().map(|&unit| char::from_u32(unit)).collect::<Option<String>>() {
        Some(text) => push_string(out, &text),
        None => push_list(out, "", units, |out, unit| push_decimal(out, *unit)),
    }
    out.push(b'}');
}

fn push_text(out: &mut Vec<u8>, text: &[u8]) {
    match str::from_utf8(text) {
        Ok(text) => push_string(out, text),
        Err(_) => push_base64(out, "string", text),
    }
}

fn push_base64(out: &mut Vec<u8>, key: &str, bytes: &[u8]) {
    _ = write!(out, "{{\"{key}\":\"{}\"}}", STANDARD.encode(bytes));
}

fn push_list<T>(
    out: &mut Vec<u8>,
    before: &str,
    items: impl IntoIterator<Item = T>,
    mut push: impl FnMut(&mut Vec<u8>, T),
) {
    out.extend_from_slice(before.as_bytes());
    out.push(b'[');
    for item in items {
        push(out, item);
        out.push(b',');
    }
    close(out, b']');
}

fn push_number(out: &mut Vec<u8>, before: &str, number: u64) {
    out.extend_from_slice(before.as_bytes());
    push_decimal(out, number);
}

fn push_nonzero(out: &mut Vec<u8>, before: &str, number: u64) {
    if number != 0 {
        push_number(out, before, number);
    }
}
