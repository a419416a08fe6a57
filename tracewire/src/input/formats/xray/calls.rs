//! `--event` and `--where` for the commands that work on whole calls.

use foldhash::HashMap;
use xray_fdr::{Event, EventKind, Thread};

/// Entries whose exits were never logged must not pile up.
const MAX_OPEN_CALLS: usize = 1 << 16;

/// For each thread, the function of each open call and whether that call was chosen.
#[derive(Default)]
pub(super) struct OpenCalls(HashMap<Thread, Vec<(u32, bool)>>);

impl OpenCalls {
    /// Returns whether `event` is chosen. An exit follows its entry, because it has no arguments
    /// and may be on another CPU.
    ///
    /// An exit that is not chosen may still unwind calls that are. Their functions are added to
    /// `unwound`, from the innermost.
    pub(super) fn decide(
        &mut self,
        event: &Event<'_>,
        matches: bool,
        unwound: &mut Vec<u32>,
    ) -> bool {
        let open = self.0.entry(event.thread()).or_default();
        match event.kind() {
            EventKind::Entry { function_id, .. } => {
                if open.len() == MAX_OPEN_CALLS {
                    open.drain(..MAX_OPEN_CALLS / 2);
                }
                open.push((function_id, matches));
                matches
            }
            EventKind::Exit { function_id, .. } => {
                let Some(at) = open.iter().rposition(|&(id, _)| id == function_id) else {
                    return matches;
                };
                let is_chosen = open[at].1;
                let ended = open.drain(at..).rev().filter(|call| call.1 && !is_chosen);
                unwound.extend(ended.map(|call| call.0));
                is_chosen
            }
            _ => matches,
        }
    }
}
