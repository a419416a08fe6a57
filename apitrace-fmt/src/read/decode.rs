//! The details of an event, and their values.

use std::io::Read;
use std::sync::Arc;

use super::definitions::Ids;
use super::input::Input;
use crate::call::store::{Cost, Node, Signatures, Store};
use crate::codes::{detail, since, value};
use crate::{Api, Error, Limits, VERSION};

/// Which of a parameter's two slots an event fills.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    Enter,
    Leave,
}

pub(super) struct Decoder<R: Read> {
    pub(super) input: Input<R>,
    pub(super) limits: Limits,
    pub(super) version: u64,
    pub(super) api: Option<Api>,
    /// The signatures so far. Batches share them, so adding a definition may copy them.
    pub(super) signatures: Arc<Signatures>,
    pub(super) ids: Ids,
    pub(super) table_bytes: u64,
    /// How much of the limits the calls in progress have not used.
    left: Cost,
}

impl<R: Read> Decoder<R> {
    pub(super) fn new(reader: R, limits: Limits) -> Result<Self, Error> {
        Ok(Self {
            input: Input::new(reader, &limits)?,
            limits,
            version: VERSION,
            api: None,
            signatures: Arc::default(),
            ids: Ids::default(),
            table_bytes: 0,
            left: Cost { elements: limits.elements, bytes: limits.record_bytes },
        })
    }

    /// Reads the details of an event into `store`, up to their end mark.
    #[inline(always)]
    pub(super) fn details(&mut self, store: &mut Store, phase: Phase) -> Result<(), Error> {
        loop {
            match self.input.byte()? {
                detail::END => return Ok(()),
                detail::ARGUMENT => {
                    let index = self.input.uint()?;
                    let slot = usize::try_from(index).ok().and_then(|it| store.slots.get_mut(it));
                    let Some(slot) = slot else { return Err(self.no_parameter(store, index)) };
                    slot[phase as usize] = store.nodes.len() as u32;
                    self.take_elements(store, 1)?;
                    self.value(store, 0)?;
                }
                tag => self.other_detail(store, tag)?,
            }
        }
    }

    fn other_detail(&mut self, store: &mut Store, tag: u8) -> Result<(), Error> {
        match tag {
            detail::RETURN => {
                store.returned = store.nodes.len() as u32;
                self.take_elements(store, 1)?;
                self.value(store, 0)?;
            }
            detail::BACKTRACE => {
                let count = self.input.uint()?;
                self.take_elements(store, count)?;
                store.backtrace.clear();
                for _ in 0..count {
                    store.backtrace.push(self.frame()?);
                }
            }
            detail::THREAD if self.version < since::THREADS => store.thread = self.input.uint()?,
            detail::FLAGS => store.flags |= self.input.uint()?,
            _ => return Err(unknown("call detail", tag)),
        }
        Ok(())
    }

    /// Reads a value whose own node has already been counted against the limits.
    #[inline(always)]
    fn value(&mut self, store: &mut Store, depth: u64) -> Result<(), Error> {
        let node = match self.input.byte()? {
            value::UNSIGNED => Node::Unsigned(self.input.uint()?),
            value::FLOAT => Node::Float(f32::from_le_bytes(self.input.array()?)),
            tag => return self.other_value(store, tag, depth),
        };
        store.nodes.push(node);
        Ok(())
    }

    fn other_value(&mut self, store: &mut Store, tag: u8, depth: u64) -> Result<(), Error> {
        let at = store.nodes.len();
        let node = match tag {
            value::NULL => Node::Null,
            value::FALSE => Node::Bool(false),
            value::TRUE => Node::Bool(true),
            value::NEGATIVE => match self.negative()? {
                0 => Node::Unsigned(0),
                number => Node::Signed(number),
            },
            value::DOUBLE => Node::Double(f64::from_le_bytes(self.input.array()?)),
            value::POINTER => Node::Pointer(self.input.uint()?),
            value::STRING => self.bytes(store).map(|(start, end)| Node::String { start, end })?,
            value::BLOB => self.bytes(store).map(|(start, end)| Node::Blob { start, end })?,
            value::WIDE_STRING => self.wide_string(store)?,
            value::ENUM => {
                self.enumerator().map(|(signature, value)| Node::Enum { signature, value })?
            }
            value::BITMASK => {
                Node::Bitmask { signature: self.bitmask()?, value: self.input.uint()? }
            }
            value::ARRAY => {
                let count = self.input.uint()?;
                let end = self.parts(store, count, depth)?;
                store.nodes[at] = Node::Array { count: count as u32, end };
                return Ok(());
            }
            value::STRUCT => {
                let signature = self.structure()?;
                let count = self.signatures.structs[signature as usize].members().len() as u64;
                let end = self.parts(store, count, depth)?;
                store.nodes[at] = Node::Struct { signature, count: count as u32, end };
                return Ok(());
            }
            value::PAIR => {
                store.nodes[at] = Node::Pair { end: self.parts(store, 2, depth)? };
                return Ok(());
            }
            _ => return Err(unknown("value type", tag)),
        };
        store.nodes.push(node);
        Ok(())
    }

    /// Leaves a place for a composite's node, reads its parts, and returns where they end.
    #[inline]
    fn parts(&mut self, store: &mut Store, count: u64, depth: u64) -> Result<u32, Error> {
        if depth >= self.limits.depth {
            return Err(Error::limit("the nesting of a value", "depth", self.limits.depth));
        }
        self.take_elements(store, count)?;
        store.nodes.push(Node::Null);
        for _ in 0..count {
            self.value(store, depth + 1)?;
        }
        Ok(store.nodes.len() as u32)
    }

    pub(super) fn negative(&mut self) -> Result<i64, Error> {
        let magnitude = self.input.uint()?;
        let too_low = || Error::malformed(format_args!("-{magnitude} does not fit 64 bits"));
        0i64.checked_sub_unsigned(magnitude).ok_or_else(too_low)
    }

    fn bytes(&mut self, store: &mut Store) -> Result<(u32, u32), Error> {
        let (start, length) = (store.bytes.len(), self.input.uint()?);
        self.take_bytes(store, length)?;
        self.input.append(length as usize, &mut store.bytes)?;
        Ok((start as u32, store.bytes.len() as u32))
    }

    fn wide_string(&mut self, store: &mut Store) -> Result<Node, Error> {
        let (start, length) = (store.wide.len(), self.input.uint()?);
        self.take_bytes(store, length.saturating_mul(4))?;
        for _ in 0..length {
            let unit = self.input.uint()?;
            let too_wide = |_| Error::malformed(format_args!("{unit:#x} is no wide character"));
            store.wide.push(u32::try_from(unit).map_err(too_wide)?);
        }
        Ok(Node::WideString { start: start as u32, end: store.wide.len() as u32 })
    }

    #[inline(always)]
    pub(super) fn take_elements(&mut self, store: &mut Store, count: u64) -> Result<(), Error> {
        let over = || Error::limit("the number of values", "elements", self.limits.elements);
        self.left.elements = self.left.elements.checked_sub(count).ok_or_else(over)?;
        store.cost.elements += count;
        Ok(())
    }

    fn take_bytes(&mut self, store: &mut Store, count: u64) -> Result<(), Error> {
        let over = || {
            let what = format!("a call with a string or blob of {count} bytes");
            Error::limit(&what, "record_bytes", self.limits.record_bytes)
        };
        self.left.bytes = self.left.bytes.checked_sub(count).ok_or_else(over)?;
        store.cost.bytes += count;
        Ok(())
    }

    /// Returns a finished call's share of the limits.
    #[inline]
    pub(super) fn release(&mut self, store: &Store) {
        self.left.elements += store.cost.elements;
        self.left.bytes += store.cost.bytes;
    }

    #[cold]
    fn no_parameter(&self, store: &Store, index: u64) -> Error {
        let (number, count) = (store.number, store.slots.len());
        Error::malformed(format_args!(
            "call {number} has {count} parameters, but an argument {index}"
        ))
    }
}

#[cold]
pub(super) fn unknown(what: &str, tag: u8) -> Error {
    Error::malformed(format_args!("unknown {what} {tag:#04x}"))
}
