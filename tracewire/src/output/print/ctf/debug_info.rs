//! The text of `debug_info`, which ends the common context.

use std::sync::Arc;

use ctf_reader::Event;
use foldhash::HashMap;

use super::Style;
use super::values::push_escaped;
use crate::input::formats::ctf::{DEBUG_INFO, DEBUG_INFO_MEMBERS, Symbols};
use crate::model::text::{LineBuffer, Snippet};

/// The cache is bounded, because a trace may have a new address in each event.
const MAX_KEPT: usize = 1 << 14;

pub(super) struct DebugInfoPrinter {
    pub(super) symbols: Arc<Symbols>,
    /// The constant text before each member's value.
    before: [String; 3],
    kept: HashMap<(usize, u64), Snippet>,
}

impl DebugInfoPrinter {
    pub(super) fn new(symbols: Arc<Symbols>, style: &Style) -> Self {
        let label = |name| match style.shows_context_names() {
            true => style.paint("36", name) + " = ",
            false => String::new(),
        };
        let mut before = DEBUG_INFO_MEMBERS.map(|name| format!("\", {}\"", label(name)));
        before[0] = format!("{}{{ {}\"", label(DEBUG_INFO), label(DEBUG_INFO_MEMBERS[0]));
        Self { symbols, before, kept: HashMap::default() }
    }

    /// Adds the member and closes the context, if the event has `debug_info`.
    #[inline(never)]
    pub(super) fn push(&mut self, event: &Event<'_>, out: &mut LineBuffer<'_>) {
        let Some(key) = self.symbols.debug_info_key(event) else { return };
        if self.kept.len() == MAX_KEPT {
            self.kept.clear();
        }
        let text = self.kept.entry(key).or_insert_with(|| {
            let mut text = Vec::new();
            for (before, value) in self.before.iter().zip(&self.symbols.describe(key).0) {
                text.extend_from_slice(before.as_bytes());
                push_escaped(&mut text, value.as_bytes());
            }
            text.extend_from_slice(b"\" } }");
            Snippet::new(&text)
        });
        text.push_to(out);
    }
}
