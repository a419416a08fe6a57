//! The text of the shared contexts with `debug_info`, which ends the common context.

use std::ops::Range;
use std::sync::Arc;

use ctf_reader::Event;
use foldhash::HashMap;

use super::Style;
use super::values::push_escaped;
use crate::input::formats::ctf::{DEBUG_INFO, DEBUG_INFO_MEMBERS, Symbols};
use crate::model::text::Snippet;

/// A trace may have a new address in each event.
const MAX_KEPT: usize = 1 << 12;

pub(super) struct DebugInfoPrinter {
    pub(super) symbols: Arc<Symbols>,
    /// The constant text before each member's value.
    before: [String; 3],
    /// The address changes with each event, but a few recur, so their texts are kept.
    kept: HashMap<Vec<u8>, Snippet>,
    /// The kept texts hold during these times, in which no file is loaded or unloaded.
    times: Range<i128>,
    key: Vec<u8>,
}

impl DebugInfoPrinter {
    pub(super) fn new(symbols: Arc<Symbols>, style: &Style) -> Self {
        let label = |name| match style.shows_context_names() {
            true => style.paint("36", name) + " = ",
            false => String::new(),
        };
        let mut before = DEBUG_INFO_MEMBERS.map(|name| format!("\", {}\"", label(name)));
        before[0] = format!("{}{{ {}\"", label(DEBUG_INFO), label(DEBUG_INFO_MEMBERS[0]));
        Self { symbols, before, kept: HashMap::default(), times: 0..0, key: Vec::new() }
    }

    /// Calls `show` with the whole text. `start` returns the text before `debug_info`. `stored` is
    /// the common context as it is stored; without it, no kept text can be used.
    #[inline(never)]
    pub(super) fn with_text(
        &mut self,
        event: &Event<'_>,
        stored: Option<&[u8]>,
        start: impl FnOnce() -> Vec<u8>,
        show: impl FnOnce(&Snippet),
    ) {
        let (time, packet) = (event.time().unwrap_or(i128::MIN), event.packet());
        if !self.times.contains(&time) || self.kept.len() == MAX_KEPT {
            self.times = self.symbols.times_with_same_mappings(time);
            self.kept.clear();
        }
        let numbers = [
            packet.stream_index() as u64,
            packet.number(),
            event.class().index() as u64,
            self.symbols.address_of(event).unwrap_or(0),
        ];
        self.key.clear();
        self.key.extend_from_slice(numbers.map(u64::to_ne_bytes).as_flattened());
        self.key.extend_from_slice(stored.unwrap_or_default());
        if let Some(text) = stored.and_then(|_| self.kept.get(&self.key)) {
            return show(text);
        }
        let (mut text, found) = (start(), self.symbols.debug_info(event).unwrap_or_default());
        for (before, value) in self.before.iter().zip(&found.0) {
            text.extend_from_slice(before.as_bytes());
            push_escaped(&mut text, value.as_bytes());
        }
        text.extend_from_slice(b"\" } }");
        let text = Snippet::new(&text);
        show(&text);
        self.kept.extend(stored.map(|_| (self.key.clone(), text)));
    }
}
