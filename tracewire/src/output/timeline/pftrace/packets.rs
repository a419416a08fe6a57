//! Puts packets together, and interns their names.

use foldhash::HashMap;

use super::fields::{annotation, event, interned, packet, trace};
use super::wire::{Message, Open};
use crate::Value;
use crate::model::text::{RecentNames, push_readable};
use crate::output::timeline::arguments::Arguments;
use crate::output::timeline::shorten;

/// Longer values are cut, because viewers hold the file in memory and cannot show a texture anyway.
const MAX_VALUE_BYTES: usize = 24_000;
/// Members that are nested deeper than this are written as JSON.
const MAX_DEPTH: usize = 16;
const SEQUENCE: u8 = 1;
const INCREMENTAL_STATE_CLEARED: u8 = 1;

/// The tables of interned names, by their field numbers.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Categories = 1,
    Names = 2,
    Keys = 3,
}

#[derive(Default)]
struct Interner {
    recent: RecentNames<u32>,
    ids: HashMap<Box<str>, u32>,
}

/// The writer of one batch, which interns the names that the batch uses.
pub(super) struct Packets {
    pub(super) out: Message,
    tables: [Interner; 3],
    /// The entries that the current packet adds to the tables.
    entries: Message,
    pub(super) is_shortened: bool,
}

impl Packets {
    pub(super) fn new(buffer: Vec<u8>) -> Self {
        let (tables, entries) = Default::default();
        let mut packets = Self { out: Message(buffer), tables, entries, is_shortened: false };
        packets.packet(|packet| packet.unsigned(packet::SEQUENCE_FLAGS, INCREMENTAL_STATE_CLEARED));
        packets
    }

    pub(super) fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        self.out.nest(trace::PACKET, |packet| {
            packet.unsigned(packet::SEQUENCE_ID, SEQUENCE);
            fill(packet);
        });
    }

    /// Starts the packet of an event, whose fields must then be added to `out`.
    #[inline(always)]
    pub(super) fn open_event(&mut self, time: u64, track: u64) -> [Open; 2] {
        let packet = self.out.open(trace::PACKET);
        self.out.unsigned(packet::TIMESTAMP, time);
        self.out.unsigned(packet::SEQUENCE_ID, SEQUENCE);
        let event = self.out.open(packet::TRACK_EVENT);
        self.out.unsigned(event::TRACK_UUID, track);
        [packet, event]
    }

    #[inline(always)]
    pub(super) fn close_event(&mut self, [packet, event]: [Open; 2]) {
        self.out.close(event);
        if !self.entries.0.is_empty() {
            self.out.bytes(packet::INTERNED_DATA, &self.entries.0);
            self.entries.0.clear();
        }
        self.out.close(packet);
    }

    #[inline(always)]
    pub(super) fn intern(&mut self, table: Table, name: &str) -> u32 {
        let Interner { recent, ids } = &mut self.tables[table as usize - 1];
        let find = || {
            Some(ids.get(name).copied().unwrap_or_else(|| {
                let id = ids.len() as u32 + 1;
                ids.insert(name.into(), id);
                self.entries.nest(table as u64, |entry| {
                    entry.unsigned(interned::IID, id);
                    entry.bytes(interned::TEXT, name);
                });
                id
            }))
        };
        recent.get(name.as_bytes(), find).unwrap_or(0)
    }

    #[inline(always)]
    fn annotation(&mut self, field: u64, key: u32, value: Value<'_>, depth: usize) {
        let open = self.out.open(field);
        self.out.unsigned(annotation::NAME_IID, key);
        match value {
            Value::Bool(truth) => self.out.unsigned(annotation::BOOL, truth),
            Value::Signed(number) => self.out.signed(annotation::SIGNED, number),
            // Perfetto would show a larger one as negative.
            Value::Unsigned(number) if number.cast_signed() >= 0 => {
                self.out.unsigned(annotation::UNSIGNED, number)
            }
            Value::Hex(number) => self.out.unsigned(annotation::POINTER, number),
            Value::Float(number) => self.out.double(annotation::DOUBLE, number),
            _ => self.add_compound(value, depth),
        }
        self.out.close(open);
    }

    #[inline(never)]
    fn add_compound(&mut self, value: Value<'_>, depth: usize) {
        let start = self.out.0.len();
        let mut add_member = |name: &str, member: Value<'_>| {
            let key = self.intern(Table::Keys, name);
            self.annotation(annotation::MEMBER, key, member, depth + 1);
        };
        match value {
            Value::Struct(members) if depth < MAX_DEPTH => members.for_each(&mut add_member),
            Value::Variant(option, inner) if depth < MAX_DEPTH => add_member(option, *inner),
            Value::Blob(bytes) => {
                let shown = Value::Blob(&bytes[..bytes.len().min(MAX_VALUE_BYTES)]);
                return self.add_text(|text| push_readable(text, shown));
            }
            _ => {}
        }
        if self.out.0.len() == start {
            self.add_text(|text| push_readable(text, value));
        }
    }

    /// Gives the open annotation the text that `write` appends.
    #[inline(always)]
    fn add_text(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let open = self.out.open(annotation::STRING);
        let start = self.out.0.len();
        write(&mut self.out.0);
        self.is_shortened |= shorten(&mut self.out.0, start, MAX_VALUE_BYTES);
        self.out.close(open);
    }
}

/// The arguments are added to the event that is open.
impl Arguments for Packets {
    type Key = u32;

    fn key(&mut self, name: &str) -> Option<u32> {
        Some(self.intern(Table::Keys, name))
    }

    #[inline(always)]
    fn add_signed(&mut self, key: u32, number: i64) -> bool {
        self.annotation(event::ANNOTATION, key, Value::Signed(number), 0);
        true
    }

    #[inline(always)]
    fn add_unsigned(&mut self, key: u32, number: u64) -> bool {
        self.annotation(event::ANNOTATION, key, Value::Unsigned(number), 0);
        true
    }

    #[inline(always)]
    fn add_pointer(&mut self, key: u32, address: u64) -> bool {
        self.annotation(event::ANNOTATION, key, Value::Hex(address), 0);
        true
    }

    #[inline(always)]
    fn add_written(&mut self, key: u32, write: impl FnOnce(&mut Vec<u8>)) -> bool {
        let open = self.out.open(event::ANNOTATION);
        self.out.unsigned(annotation::NAME_IID, key);
        self.add_text(write);
        self.out.close(open);
        true
    }

    #[inline]
    fn add(&mut self, name: &str, value: Value<'_>) {
        let key = self.intern(Table::Keys, name);
        self.annotation(event::ANNOTATION, key, value, 0);
    }
}
