//! `--event` and `--where` for the commands that work on whole calls.

use foldhash::HashMap;
use xray_fdr::{Event, EventKind};

use super::Xray;
use super::events::View;
use crate::filter::{Chooser, Judge};

/// Entries whose exits were never logged must not pile up.
const MAX_OPEN_CALLS: usize = 1 << 16;

/// The function, and whether the call was chosen.
type OpenCall = (u32, bool);

/// Judges a call by its entry, since the exit has neither the arguments nor always the same CPU.
pub(super) struct CallChooser<'a> {
    view: View<'a>,
    judge: Judge,
    has_filters: bool,
    /// By process and thread.
    open: HashMap<(Option<u32>, u32), Vec<OpenCall>>,
}

impl<'a> CallChooser<'a> {
    pub(super) fn new(xray: &'a Xray, chooser: &Chooser) -> Self {
        Self {
            view: View::new(xray.log.header(), &xray.map),
            judge: Judge::new(chooser),
            has_filters: !chooser.filters.is_empty(),
            open: HashMap::default(),
        }
    }

    pub(super) fn admits(&mut self, event: &Event<'_>) -> bool {
        let is_chosen = self.view.lend(event, |event| self.judge.admits(event));
        if !self.has_filters {
            return is_chosen;
        }
        let open = self.open.entry((event.thread().process_id(), event.thread().id())).or_default();
        match event.kind() {
            EventKind::Entry { function_id, .. } => {
                if open.len() == MAX_OPEN_CALLS {
                    open.drain(..MAX_OPEN_CALLS / 2);
                }
                open.push((function_id, is_chosen));
                is_chosen
            }
            EventKind::Exit { function_id, .. } => {
                let entry = open.iter().rposition(|&(id, _)| id == function_id);
                entry.and_then(|at| open.drain(at..).next()).map_or(is_chosen, |entry| entry.1)
            }
            _ => is_chosen,
        }
    }
}
