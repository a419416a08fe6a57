//! `--event` and `--where` for the commands that work on whole calls.

use foldhash::HashMap;
use xray_fdr::{Event, EventKind, Thread};

/// Entries whose exits were never logged must not pile up.
const MAX_OPEN_CALLS: usize = 1 << 16;

/// The open calls of each thread, paired by the rules of `xray_fdr`'s `CallStacks`.
#[derive(Default)]
pub(super) struct OpenCalls(HashMap<Thread, Stack>);

#[derive(Default)]
struct Stack {
    /// The function of each call, and whether that call was chosen.
    open: Vec<(u32, bool)>,
    may_have_gaps: bool,
}

impl OpenCalls {
    pub(super) fn note_damage(&mut self, thread: Thread) {
        self.0.entry(thread).or_default().may_have_gaps = true;
    }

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
        let Stack { open, may_have_gaps } = self.0.entry(event.thread()).or_default();
        match event.kind() {
            EventKind::Entry { function_id, .. } => {
                if open.len() == MAX_OPEN_CALLS {
                    open.drain(..MAX_OPEN_CALLS / 2);
                }
                open.push((function_id, matches));
                matches
            }
            EventKind::Exit { function_id, .. } => {
                let (at, is_chosen) = match open.iter().rposition(|&(id, _)| id == function_id) {
                    Some(at) => (at, open[at].1),
                    None if *may_have_gaps => return matches,
                    None => (0, matches),
                };
                let ended = open.drain(at..).rev().filter(|call| call.1 && !is_chosen);
                unwound.extend(ended.map(|call| call.0));
                is_chosen
            }
            EventKind::Custom { event_type, .. } => {
                *may_have_gaps |= event_type.is_some();
                matches
            }
            _ => matches,
        }
    }
}
