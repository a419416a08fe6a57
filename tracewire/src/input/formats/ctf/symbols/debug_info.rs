//! The context `debug_info`, with the text that babeltrace2 gives it.

use std::sync::{Arc, PoisonError};

use ctf_reader::metadata::Scope;
use ctf_reader::{Class, Event, FieldHandle};
use trace_symbols::Binary;

use super::{Symbols, function_field};
use crate::input::formats::ctf::Ids;
use crate::input::{Address, BinaryOptions};
use crate::model::schema::{Column, Shape};
use crate::{Fields, Value};

pub(crate) const DEBUG_INFO: &str = "debug_info";
pub(crate) const DEBUG_INFO_MEMBERS: [&str; 3] = ["bin", "func", "src"];

/// The cache is bounded, because a trace may have a new address in each event.
const MAX_KEPT: usize = 1 << 16;

/// The binary, the function and the source line of an address. What is not known is empty.
#[derive(Debug, Default)]
pub(crate) struct DebugInfo(pub(crate) [String; 3]);

impl DebugInfo {
    pub(crate) fn column() -> Column {
        let members = DEBUG_INFO_MEMBERS.map(|name| (name, Column::required(Shape::Text)));
        Column::required(Shape::Struct(members.into_iter().collect()))
    }
}

impl Fields for DebugInfo {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        for (name, text) in DEBUG_INFO_MEMBERS.iter().zip(&self.0) {
            visit(name, Value::Text(text.as_bytes()));
        }
    }
}

/// The fields from which the events of a class get their `debug_info`.
#[derive(Debug)]
pub(super) struct AddressFields {
    address: FieldHandle,
    pid: Option<FieldHandle>,
}

impl AddressFields {
    /// The address is the context `ip`. Firmware has no such context, so there it is the function
    /// that an event enters or leaves.
    pub(super) fn of(
        class: Class<'_>,
        options: &BinaryOptions,
        has_binaries: bool,
    ) -> Option<Self> {
        let context = |name| class.handle_in(Scope::CommonContext, name);
        let ip = context("ip").filter(|_| options.wants_debug_info() && context("vpid").is_some());
        let address = ip.or_else(|| function_field(class).filter(|_| has_binaries))?;
        let is_free = context(DEBUG_INFO).is_none() && address.ty().as_integer().is_some();
        is_free.then(|| Self { address, pid: Ids::new(class).pid })
    }
}

impl Symbols {
    /// The address that an event's `debug_info` describes.
    #[inline]
    pub(crate) fn address_of(&self, event: &Event<'_>) -> Option<u64> {
        event.get(&self.address_fields.get(event.class().index())?.as_ref()?.address)?.as_u64()
    }

    /// The times around `time` during which each address of a process keeps its meaning.
    pub(crate) fn times_with_same_mappings(&self, time: i128) -> std::ops::Range<i128> {
        self.loaded().0.steady_times(time)
    }

    /// Whether the events of the class with this index are given `debug_info`.
    pub(crate) fn adds_debug_info(&self, class: usize) -> bool {
        self.address_fields.get(class).is_some_and(Option::is_some)
    }

    /// A key that is the same for two events only if their `debug_info` is. `None` if they have none.
    #[inline]
    fn debug_info_key(&self, event: &Event<'_>) -> Option<(usize, u64)> {
        let class = event.class().index();
        let AddressFields { address, pid } = self.address_fields.get(class)?.as_ref()?;
        let number = |handle| event.get(handle)?.as_u64();
        let (pid, time) = (pid.as_ref().and_then(number), event.time());
        let address = Address { class, pid, time, value: number(address).unwrap_or(0) };
        // As in babeltrace2, a file counts only from the event that announces it.
        Some(self.place(address, false).unwrap_or((usize::MAX, 0)))
    }

    pub(crate) fn debug_info(&self, event: &Event<'_>) -> Option<Arc<DebugInfo>> {
        let key = self.debug_info_key(event)?;
        if let Some(kept) = self.kept.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Some(kept.clone());
        }
        let found = Arc::new(self.look_up(key).unwrap_or_default());
        let mut kept = self.kept.write().unwrap_or_else(PoisonError::into_inner);
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        Some(kept.entry(key).or_insert(found).clone())
    }

    fn look_up(&self, (file, address): (usize, u64)) -> Option<DebugInfo> {
        let (path, is_pic, binary) = match self.given.get(file) {
            Some(given) => (given.path.clone(), false, Some(&*given.binary)),
            None if file == usize::MAX => return self.note_unnamed(),
            None => {
                let (objects, object) = (&self.loaded().1, file - self.given.len());
                let (identity, binary) = (objects.identity(object), objects.binary(object));
                // babeltrace2 shows nothing for a file in the state dump whose build id it cannot
                // confirm. The exception is the address that announced the file, which it resolves
                // before it sees the build id.
                if binary.is_none()
                    && identity.is_dumped
                    && identity.build_id.is_some()
                    && identity.announced_from != Some(address)
                {
                    return self.note_unnamed();
                }
                (self.search.local_path(&identity.path), identity.is_pic, binary)
            }
        };
        let (path, sign) = (path.to_string_lossy(), if is_pic { '+' } else { '@' });
        let place = format!("{}{sign}{}", self.shown(&path), hexadecimal(address));
        let Some(binary) = binary.or_else(|| self.note_unnamed()) else {
            return Some(DebugInfo([place, String::new(), String::new()]));
        };
        let line = binary
            .inlined_call(address)
            .or_else(|| binary.location(address).filter(|it| it.is_row_start()));
        let line = line.map(|it| format!("{}:{}", self.shown(it.file()), it.line()));
        Some(DebugInfo([
            place,
            function(binary, address).unwrap_or_default(),
            line.unwrap_or_default(),
        ]))
    }

    fn shown<'a>(&self, path: &'a str) -> &'a str {
        if self.shows_full_paths { path } else { path.rsplit('/').next().unwrap_or(path) }
    }
}

fn function(binary: &Binary, address: u64) -> Option<String> {
    let symbol =
        || binary.symbols_at(address).next().map(|it| (it.name().into(), it.offset_bytes()));
    let (name, offset_bytes) = binary.source_name(address).or_else(symbol)?;
    Some(format!("{name}+{}", hexadecimal(offset_bytes)))
}

/// C's `%#x`, which gives zero no prefix.
fn hexadecimal(number: u64) -> String {
    if number == 0 { "0".into() } else { format!("{number:#x}") }
}
