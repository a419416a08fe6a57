//! The header, and the signatures, which are defined where their id first appears.

use std::io::Read;

use super::decode::{Decoder, unknown};
use crate::call::store::{EMPTY, Signatures};
use crate::codes::{frame, since, value};
use crate::{Api, Bitmask, Enum, Error, ErrorKind, Function, Header, StackFrame, Struct, VERSION};

/// Roughly what a name or a signature takes beyond its text.
const OVERHEAD_BYTES: u64 = 64;

#[derive(Clone, Copy)]
enum Space {
    Function,
    Struct,
    Enum,
    Bitmask,
    Frame,
}

/// For each [`Space`] and id, the position in [`Signatures`].
#[derive(Default)]
pub(super) struct Ids([Vec<u32>; 5]);

impl<R: Read> Decoder<R> {
    pub(super) fn header(&mut self) -> Result<Header, Error> {
        let version = self.input.uint()?;
        if version > VERSION {
            let message = format_args!("format version {version} is newer than {VERSION}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.version = version;
        let mut header = Header { version, semantic_version: version, properties: Vec::new() };
        if version >= since::PROPERTIES {
            header.semantic_version = self.input.uint()?;
            if header.semantic_version > version {
                return Err(Error::malformed("the semantic version is above the format version"));
            }
            while let Some(name) = Some(self.text()?).filter(|name| !name.is_empty()) {
                header.add_property(name, self.text()?);
            }
        }
        Ok(header)
    }

    #[inline(always)]
    pub(super) fn function(&mut self) -> Result<u32, Error> {
        self.signature(
            Space::Function,
            |it| &mut it.functions,
            |this| {
                let (name, count) = (this.name()?, this.input.uint()?);
                if count > this.limits.parameters {
                    let what = format!("a function with {count} parameters");
                    return Err(Error::limit(&what, "parameters", this.limits.parameters));
                }
                this.api = this.api.or_else(|| Api::of(&name));
                Ok(Function::new(name, this.list(count, Self::name)?))
            },
        )
    }

    pub(super) fn structure(&mut self) -> Result<u32, Error> {
        self.signature(
            Space::Struct,
            |it| &mut it.structs,
            |this| {
                let (name, count) = (this.name()?, this.input.uint()?);
                Ok(Struct::new(name, this.list(count, Self::name)?))
            },
        )
    }

    /// An enumeration and its value. Before version 3, each value is a signature of its own.
    #[inline]
    pub(super) fn enumerator(&mut self) -> Result<(u32, i64), Error> {
        let whole = self.version >= since::WHOLE_ENUMS;
        let signature = self.signature(
            Space::Enum,
            |it| &mut it.enums,
            |this| {
                let count = if whole { this.input.uint()? } else { 1 };
                Ok(Enum::new(this.list(count, |this| Ok((this.name()?, this.integer()?)))?))
            },
        )?;
        match whole {
            true => Ok((signature, self.integer()?)),
            false => Ok((signature, self.signatures.enums[signature as usize].values()[0].1)),
        }
    }

    pub(super) fn bitmask(&mut self) -> Result<u32, Error> {
        self.signature(
            Space::Bitmask,
            |it| &mut it.bitmasks,
            |this| {
                let count = this.input.uint()?;
                Ok(Bitmask::new(this.list(count, |this| Ok((this.name()?, this.input.uint()?)))?))
            },
        )
    }

    pub(super) fn frame(&mut self) -> Result<u32, Error> {
        self.signature(
            Space::Frame,
            |it| &mut it.frames,
            |this| {
                let mut frame = StackFrame::new();
                loop {
                    frame = match this.input.byte()? {
                        frame::END => return Ok(frame),
                        frame::MODULE => frame.with_module(this.text()?),
                        frame::FUNCTION => frame.with_function(this.text()?),
                        frame::FILE => frame.with_file(this.text()?),
                        frame::LINE => frame.with_line(this.input.uint()?),
                        frame::OFFSET => frame.with_offset_bytes(this.input.uint()?),
                        tag => return Err(unknown("stack frame detail", tag)),
                    }
                }
            },
        )
    }

    /// Reads an id, and its definition if it is new. Returns its position in `table`.
    #[inline(always)]
    fn signature<T>(
        &mut self,
        space: Space,
        table: fn(&mut Signatures) -> &mut Vec<T>,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<u32, Error> {
        let id = self.input.uint()?;
        match usize::try_from(id).ok().and_then(|id| self.ids.0[space as usize].get(id)) {
            Some(&position) if position != EMPTY => Ok(position),
            _ => self.define(space, id, table, read),
        }
    }

    #[cold]
    #[inline(never)]
    fn define<T>(
        &mut self,
        space: Space,
        id: u64,
        table: fn(&mut Signatures) -> &mut Vec<T>,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<u32, Error> {
        if id > self.limits.signature_id {
            let what = format!("signature id {id}");
            return Err(Error::limit(&what, "signature_id", self.limits.signature_id));
        }
        self.take_table_bytes(OVERHEAD_BYTES)?;
        let signature = read(self)?;
        let (table, ids) = (
            table(std::sync::Arc::make_mut(&mut self.signatures)),
            &mut self.ids.0[space as usize],
        );
        let position = table.len() as u32;
        table.push(signature);
        ids.resize(ids.len().max(id as usize + 1), EMPTY);
        ids[id as usize] = position;
        Ok(position)
    }

    /// apitrace keeps an enumeration's values signed, and wraps those above `i64::MAX`.
    #[inline]
    fn integer(&mut self) -> Result<i64, Error> {
        match self.input.byte()? {
            value::UNSIGNED => self.input.uint().map(u64::cast_signed),
            value::NEGATIVE => self.negative(),
            tag => Err(unknown("type of an enumeration's value", tag)),
        }
    }

    fn list<T>(
        &mut self,
        count: u64,
        mut read: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }

    /// Reads a name. Names are C identifiers, so invalid UTF-8 is damage, and is shown as U+FFFD.
    fn name(&mut self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.text()?).into_owned())
    }

    fn text(&mut self) -> Result<Vec<u8>, Error> {
        let (length, mut text) = (self.input.uint()?, Vec::new());
        self.take_table_bytes(length)?;
        self.input.append(length as usize, &mut text)?;
        Ok(text)
    }

    fn take_table_bytes(&mut self, count: u64) -> Result<(), Error> {
        self.table_bytes = self.table_bytes.saturating_add(count).saturating_add(OVERHEAD_BYTES);
        if self.table_bytes > self.limits.table_bytes {
            let what = "the size of the signatures";
            return Err(Error::limit(what, "table_bytes", self.limits.table_bytes));
        }
        Ok(())
    }
}
