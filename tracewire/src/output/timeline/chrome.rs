//! A timeline in Chrome's JSON trace format.

use std::io::Write;

use super::{Omissions, arguments, shorten, write_marks};
use crate::analysis::timeline::{Mark, MarkKind, MarkSink, Marks, Subject, Viewer};
use crate::engine::Input;
use crate::input::Batch;
use crate::model::text::keys::Object;
use crate::model::text::{json, push_hex, push_hex_bytes, push_readable, push_unsigned};
use crate::{Job, Result, TimelineOptions, Value};

/// Every event is written after a comma, so the head ends with a dummy event.
const HEAD: &str = concat!(
    r#"{"displayTimeUnit":"ns","traceEvents":["#,
    "\n",
    r#"{"ph":"M","name":"process_sort_index","pid":0,"tid":0,"args":{"sort_index":0}}"#,
);
/// Longer blobs are cut, because viewers hold the file in memory and cannot show a texture anyway.
const MAX_BLOB_BYTES: usize = 12_000;
/// Viewers read numbers as doubles, so larger integers are written as strings.
const MAX_EXACT_INTEGER: u128 = 1 << 53;

pub(crate) fn write(
    job: &mut Job<'_>,
    inputs: &[Input],
    options: &TimelineOptions,
    out: &mut dyn Write,
) -> Result<()> {
    out.write_all(HEAD.as_bytes())?;
    write_marks(job, inputs, options, Viewer::Chrome, encode, out)?;
    out.write_all(b"\n]}\n")?;
    Ok(out.flush()?)
}

fn encode(marks: &Marks, batch: &Batch, omissions: &Omissions, out: &mut Vec<u8>) -> Result<()> {
    let mut chrome = Chrome { text: std::mem::take(out), value: Vec::new(), omissions };
    marks.replay(batch, &mut chrome, |_, _, _| Ok(false)).map(|()| *out = chrome.text)
}

struct Chrome<'a> {
    text: Vec<u8>,
    /// The text of one value, before it is escaped.
    value: Vec<u8>,
    omissions: &'a Omissions,
}

/// The format counts microseconds.
fn push_micros(out: &mut Vec<u8>, nanos: u64) {
    push_unsigned(out, nanos / 1000);
    let digit = |unit: u64| b'0' + (nanos / unit % 10) as u8;
    out.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
}

impl Chrome<'_> {
    fn push_member(&mut self, object: &mut Object, name: &str, value: Value<'_>) {
        object.key(&mut self.text, name);
        self.push_value(value);
    }

    fn push_value(&mut self, value: Value<'_>) {
        let is_inexact = value.as_integer().is_some_and(|it| it.unsigned_abs() > MAX_EXACT_INTEGER);
        self.value.clear();
        match value {
            Value::Struct(members) => {
                let mut object = Object::open(&mut self.text);
                members.for_each(&mut |name, member| self.push_member(&mut object, name, member));
                return object.close(&mut self.text);
            }
            Value::Array(elements) => {
                self.text.push(b'[');
                elements.for_each(&mut |_, element| {
                    self.push_value(element);
                    self.text.push(b',');
                });
                return json::close(&mut self.text, b']');
            }
            Value::Variant(option, inner) => {
                return self.push_value(Value::Struct(&[(option, *inner)]));
            }
            Value::Hex(number) => {
                self.value.extend_from_slice(b"0x");
                push_hex(&mut self.value, number);
            }
            Value::Blob(bytes) => {
                push_hex_bytes(&mut self.value, &bytes[..bytes.len().min(MAX_BLOB_BYTES + 1)]);
                if shorten(&mut self.value, 0, 2 * MAX_BLOB_BYTES) {
                    self.omissions.note_shortened();
                }
            }
            Value::Text(_) | Value::Enum(..) => push_readable(&mut self.value, value),
            _ if is_inexact => push_readable(&mut self.value, value),
            _ => return json::push_value(&mut self.text, value),
        }
        json::push_text(&mut self.text, &self.value);
    }
}

impl MarkSink for Chrome<'_> {
    fn draw(&mut self, mark: &Mark<'_>, subject: Subject<'_>) -> Result<()> {
        let (phase, name, id) = match mark.kind {
            MarkKind::NameProcess => ("M\"", "process_name", None),
            MarkKind::NameThread => ("M\"", "thread_name", None),
            MarkKind::Begin => ("B\"", mark.name, None),
            // An end gets no name and no category, or viewers would pair it by those.
            MarkKind::End => ("E\"", "", None),
            MarkKind::Complete { .. } => ("X\"", mark.name, None),
            MarkKind::Counter(id) => ("C\"", mark.name, Some(id).filter(|&id| id > 0)),
            MarkKind::AsyncBegin(id) => ("b\"", mark.name, Some(id)),
            MarkKind::AsyncInstant(id) => ("n\"", mark.name, Some(id)),
            MarkKind::AsyncEnd(id) => ("e\"", mark.name, Some(id)),
            MarkKind::FlowBegin(id) => ("s\"", mark.name, Some(id)),
            MarkKind::FlowStep(id) => ("t\"", mark.name, Some(id)),
            MarkKind::FlowEnd(id) => ("f\",\"bp\":\"e\"", mark.name, Some(id)),
            // The timeline knows that CPUs have no tracks here, and draws slices instead.
            _ => ("i\",\"s\":\"t\"", mark.name, None),
        };
        let out = &mut self.text;
        out.extend_from_slice(b",\n{\"ph\":\"");
        out.extend_from_slice(phase.as_bytes());
        if mark.kind != MarkKind::End {
            out.extend_from_slice(b",\"name\":");
            json::push_string(out, name);
            out.extend_from_slice(b",\"cat\":");
            json::push_string(out, mark.category);
        }
        out.extend_from_slice(b",\"pid\":");
        push_unsigned(out, mark.track.pid.into());
        out.extend_from_slice(b",\"tid\":");
        push_unsigned(out, mark.track.tid.into());
        if matches!(mark.kind, MarkKind::NameProcess | MarkKind::NameThread) {
            out.extend_from_slice(b",\"args\":{\"name\":");
            json::push_string(out, mark.name);
            out.extend_from_slice(b"}}");
            return Ok(());
        }
        out.extend_from_slice(b",\"ts\":");
        push_micros(out, mark.nanos(0)?);
        if let MarkKind::Complete { nanos } = mark.kind {
            out.extend_from_slice(b",\"dur\":");
            push_micros(out, nanos);
        }
        if let Some(id) = id {
            out.extend_from_slice(b",\"id\":\"0x");
            push_hex(out, id);
            out.push(b'"');
        }
        out.extend_from_slice(b",\"args\":");
        let mut object = Object::open(out);
        arguments::each(mark.kind, subject, &mut |name, value| match mark.kind {
            MarkKind::Counter(_) => match arguments::as_level(value) {
                Some(level) => {
                    object.key(&mut self.text, name);
                    json::push_value(&mut self.text, level);
                }
                None => self.omissions.note_not_a_number(),
            },
            _ => self.push_member(&mut object, name, value),
        });
        object.close(&mut self.text);
        self.text.push(b'}');
        Ok(())
    }
}
