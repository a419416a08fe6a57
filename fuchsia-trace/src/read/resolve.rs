//! Resolves a raw record into a [`Record`]. There is a fast path for valid events, and a slow path
//! that reports each fault.

use core::cell::Cell;

use foldhash::HashSet;

use super::damage::{Damage, Fault};
use super::tables::Provider;
use super::{Arguments, Item, Labels, RawRecord, Record, probe};
use crate::{Body, StringRef, Text, ThreadRef, Value};

/// How many undefined indexes are remembered as reported, before they are reported anew.
const MAX_REPORTED: usize = 1 << 16;

/// The record, if it is an event with nothing to report.
#[inline(always)]
pub(super) fn plain_event<'a>(
    raw: RawRecord<'a>,
    provider: &'a Provider,
    labels: &'a Labels,
) -> Option<Record<'a>> {
    let (Body::Event { kind, ticks, thread, category, name }, arguments) =
        raw.decode_plain_event()?
    else {
        return None;
    };
    let body = Body::Event {
        kind,
        ticks,
        thread: Some(provider.thread(thread).ok()?),
        category: provider.string(category).ok()?,
        name: provider.string(name).ok()?,
    };
    for argument in arguments.clone() {
        let argument = argument.ok()?;
        provider.string(argument.name).ok()?;
        if let Value::String(value) = argument.value {
            provider.string(value).ok()?;
        }
    }
    let arguments = Arguments { raw: arguments, provider };
    Some(Record { body, arguments, labels, offset_bytes: raw.offset_bytes() })
}

/// The damage that has been reported without skipping its record, so that it is reported only once.
#[derive(Debug, Default)]
pub(super) struct Reported {
    indexes: HashSet<(u32, Fault)>,
    last_argument_offset_bytes: u64,
    pub(super) labels: bool,
}

impl Reported {
    /// Returns the next item for `raw`, and how many bytes to consume. Damage that does not skip
    /// the record consumes none, so the record is seen again.
    #[inline(never)]
    pub(super) fn resolve<'a>(
        &mut self,
        raw: RawRecord<'a>,
        provider: &'a Provider,
        labels: &'a Labels,
    ) -> (Item<Record<'a>>, usize) {
        let size_bytes = raw.bytes().len();
        let (body, arguments) = match probe::decode_trusted(&raw) {
            Ok((Body::BufferFull { provider }, _)) => {
                return (Item::Damage(raw.notice(Fault::BufferFull { provider })), size_bytes);
            }
            Ok(contents) => contents,
            Err(damage) => return (Item::Damage(damage), damage.size_bytes() as usize),
        };
        let undefined = Cell::new(None);
        let note = |fault: Fault| {
            if undefined.get().is_none() && !self.indexes.contains(&(provider.id, fault)) {
                undefined.set(Some(fault));
            }
        };
        let string = |string: StringRef<'a>| {
            let found = provider.string(string);
            found.map_err(|index| note(Fault::UndefinedString(index))).unwrap_or(Text::UNDEFINED)
        };
        let thread = |thread: ThreadRef| {
            provider.thread(thread).map_err(|index| note(Fault::UndefinedThread(index))).ok()
        };
        let body = body.resolve(string, thread);
        for argument in arguments.clone() {
            match argument {
                Ok(argument) => _ = argument.map(string),
                Err(damage) if damage.offset_bytes() > self.last_argument_offset_bytes => {
                    self.last_argument_offset_bytes = damage.offset_bytes();
                    return (Item::Damage(damage), 0);
                }
                Err(_) => {}
            }
        }
        if let Some(fault) = undefined.get() {
            return (Item::Damage(self.remember(provider, fault, &raw)), 0);
        }
        let arguments = Arguments { raw: arguments, provider };
        let record = Record { body, arguments, labels, offset_bytes: raw.offset_bytes() };
        (Item::Record(record), size_bytes)
    }

    fn remember(&mut self, provider: &Provider, fault: Fault, raw: &RawRecord<'_>) -> Damage {
        if self.indexes.len() == MAX_REPORTED {
            self.indexes.clear();
        }
        self.indexes.insert((provider.id, fault));
        raw.notice(fault)
    }
}
