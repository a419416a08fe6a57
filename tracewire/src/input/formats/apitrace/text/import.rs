//! Converts the text form back to a trace.
//!
//! The lines are in the order in which calls returned, but a call that others overtook must be
//! entered before them. So a first pass finds those calls and the declarations, and a second pass
//! writes the trace.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::PathBuf;

use apitrace_fmt::write::Writer;
use apitrace_fmt::{Container, Header, OwnedCall};

use super::BYTE_ORDER_MARK;
use super::declarations::{self, Declarations};
use super::json::{Json, Object, Parsed};
use super::values::Frames;
use crate::input::Input;
use crate::input::formats::apitrace::refused;
use crate::{Error, OpenOptions, Result};

/// Room for a blob as large as the default of `record-bytes`, in base64.
const MAX_LINE_BYTES: u64 = 3 << 29;

/// Compiles the text into a temporary trace.
pub(crate) fn import(input: Input, options: &OpenOptions) -> Result<File> {
    let mut lines = Lines {
        path: input.name().to_owned(),
        file: BufReader::with_capacity(128 * 1024, input.into_file()?),
        limit_bytes: options
            .limit("record-bytes")
            .map_or(MAX_LINE_BYTES, |it| it.saturating_mul(2)),
        text: Vec::new(),
        at: Position::default(),
        next: Position::default(),
    };
    let header = read_header(&mut lines)?;
    let start = lines.next;
    let (declarations, overtaken) = survey(&mut lines)?;
    lines.go_to(start)?;
    let mut writer =
        Writer::new(tempfile::tempfile()?, &header, Container::Snappy).map_err(refused)?;
    write_calls(&mut lines, &declarations, overtaken, &mut writer)?;
    let mut file = writer.finish().map_err(refused)?;
    file.rewind()?;
    Ok(file)
}

fn read_header(lines: &mut Lines) -> Result<Header> {
    lines.advance()?;
    lines.parse(declarations::header)
}

/// A call that must be entered before its line is reached. They sort in the order of entering.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Overtaken {
    /// How many lines of calls stand before the place where it is entered.
    after_calls: u64,
    id: u64,
    line: Position,
}

fn survey(lines: &mut Lines) -> Result<(Declarations, Vec<Overtaken>)> {
    let (mut declarations, mut overtaken, mut calls) = (Declarations::default(), Vec::new(), 0u64);
    while lines.advance()? {
        if is_plain_call(&lines.text) {
            calls += 1;
            continue;
        }
        lines.parse(|line| {
            match &*line.need("kind", Json::string)? {
                "call" => {
                    if let (id, overlaps @ 1..) = order(line)? {
                        let after_calls = calls.saturating_sub(overlaps);
                        overtaken.push(Overtaken { after_calls, id, line: lines.at });
                    }
                    calls += 1;
                }
                "loss" => {}
                kind => return declarations.add(kind, line),
            }
            line.ignore_rest();
            Ok(())
        })?;
    }
    overtaken.sort_unstable();
    Ok((declarations, overtaken))
}

/// Whether a line is a call that overlaps no other. This test saves the first pass from parsing
/// nearly every line.
fn is_plain_call(line: &[u8]) -> bool {
    line.starts_with(b"{\"kind\":\"call\"")
        && str::from_utf8(line).is_ok_and(|line| !line.contains("\"overlaps\""))
}

/// A call's `id` and `overlaps`.
fn order(line: &mut Object<'_>) -> Parsed<(u64, u64)> {
    let mut number = |key| line.take(key, Json::integer).map(Option::unwrap_or_default);
    Ok((number("id")?, number("overlaps")?))
}

fn write_calls(
    lines: &mut Lines,
    declarations: &Declarations,
    overtaken: Vec<Overtaken>,
    writer: &mut Writer<File>,
) -> Result<()> {
    let mut frames = Frames::default();
    let mut read_call = |lines: &Lines| -> Result<Option<OwnedCall>> {
        lines.parse(|line| {
            if line.need("kind", Json::string)? != "call" {
                line.ignore_rest();
                return Ok(None);
            }
            order(line)?;
            declarations.call(line, &mut frames).map(Some)
        })
    };
    let (mut overtaken, mut calls) = (overtaken.into_iter().peekable(), 0);
    let mut entered = HashMap::new();
    while lines.advance()? {
        let Some(call) = read_call(lines)? else { continue };
        let (here, next) = (lines.at, lines.next);
        while let Some(early) = overtaken.next_if(|it| it.after_calls <= calls) {
            lines.go_to(early.line)?;
            lines.advance()?;
            if let Some(call) = read_call(lines)? {
                entered.insert(early.line, writer.enter(call.as_call()).map_err(refused)?);
            }
            lines.go_to(next)?;
        }
        match (entered.remove(&here), call.as_call()) {
            (Some(_), call) if call.is_incomplete() => {}
            (Some(number), call) => writer.leave(number, call).map_err(refused)?,
            (None, call) => _ = writer.call(call).map_err(refused)?,
        }
        calls += 1;
    }
    Ok(())
}

/// The start of a line.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position {
    offset_bytes: u64,
    lines_before: u64,
}

struct Lines {
    path: PathBuf,
    file: BufReader<File>,
    limit_bytes: u64,
    text: Vec<u8>,
    at: Position,
    next: Position,
}

impl Lines {
    /// Moves to the next line that is not blank, if there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.at = self.next;
            self.text.clear();
            let read = (&mut self.file).take(self.limit_bytes).read_until(b'\n', &mut self.text);
            let length = read.map_err(|cause| self.error(cause))? as u64;
            if length == self.limit_bytes {
                return Err(self.error("the line is too long for the limit `record-bytes`"));
            }
            self.next.offset_bytes += length;
            self.next.lines_before += 1;
            if self.text.starts_with(BYTE_ORDER_MARK) {
                self.text.drain(..BYTE_ORDER_MARK.len());
            }
            if length == 0 || !self.text.trim_ascii().is_empty() {
                return Ok(length > 0);
            }
        }
    }

    /// Moves to the start of `line`. The seek is relative, so that a short step keeps the buffer.
    fn go_to(&mut self, line: Position) -> Result<()> {
        let distance = line.offset_bytes.wrapping_sub(self.next.offset_bytes).cast_signed();
        self.next = line;
        self.file.seek_relative(distance).map_err(|cause| self.error(cause))
    }

    fn parse<T>(&self, read: impl FnOnce(&mut Object<'_>) -> Parsed<T>) -> Result<T> {
        let parsed = Json::parse(self.text.trim_ascii_end()).and_then(|json| json.members(read));
        parsed.map_err(|why| self.error(why))
    }

    fn error(&self, why: impl std::fmt::Display) -> Error {
        Error::input(&self.path, format_args!("line {}: {why}", self.at.lines_before + 1))
    }
}
