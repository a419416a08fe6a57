use foldhash::HashMap;

use crate::read::Item;
use crate::table::Table;
use crate::{Error, EventKind, Limits, Thread};

/// Pairs entries with exits, on a stack per thread. No order of events is an error.
///
/// 1. An exit or tail exit ends the nearest frame of its function.
/// 2. Frames above that one were left without an exit, by an exception or `longjmp`. They end at
///    the same time, as [`Ending::Unwound`].
/// 3. An exit whose function is not on the stack is counted as unmatched. Its entry is older than
///    the log, and so older than every frame on the stack: these are unwound too.
/// 4. But once a thread may have lost records, the entry may be among them, and an unmatched exit
///    leaves the stack alone. That is so after a loss, and after a typed event, for each of which
///    clang's runtime drops the last 16 bytes of the buffer.
/// 5. Frames left at the end are [`Ending::Open`], and last until their thread's last event.
#[derive(Debug, Default)]
pub struct CallStacks {
    stacks: Table<Thread, Stack>,
    counts: CallCounts,
    limits: Limits,
}

/// How a [`Call`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The call ended with its own exit.
    Returned,
    /// The call ended with its own tail exit.
    TailCalled,
    /// The call ended with the exit of a caller, so its duration is an upper bound.
    Unwound,
    /// The call did not end within the log, so its duration is a lower bound.
    Open,
}

/// A frame that has come off its stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    thread: Thread,
    function_id: u32,
    entry_ticks: u64,
    exit_ticks: u64,
    depth: usize,
    ending: Ending,
}

impl Call {
    /// The thread that made the call.
    #[must_use]
    pub const fn thread(&self) -> Thread {
        self.thread
    }

    /// The function that was called.
    #[must_use]
    pub const fn function_id(&self) -> u32 {
        self.function_id
    }

    /// When it began.
    #[must_use]
    pub const fn entry_ticks(&self) -> u64 {
        self.entry_ticks
    }

    /// When it ended.
    #[must_use]
    pub const fn exit_ticks(&self) -> u64 {
        self.exit_ticks
    }

    /// Returns the absolute difference between the entry and exit times. llvm-xray does the same,
    /// even where the clock stepped back.
    #[must_use]
    pub const fn duration_ticks(&self) -> u64 {
        self.exit_ticks.abs_diff(self.entry_ticks)
    }

    /// How many frames were under it.
    #[must_use]
    pub const fn depth(&self) -> usize {
        self.depth
    }

    /// How it ended.
    #[must_use]
    pub const fn ending(&self) -> Ending {
        self.ending
    }
}

/// How the calls of a log ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallCounts {
    by_ending: [u64; 4],
    unmatched_exits: u64,
}

impl CallCounts {
    /// The calls that ended in the given way.
    #[must_use]
    pub const fn calls(&self, ending: Ending) -> u64 {
        self.by_ending[ending as usize]
    }

    /// The exits whose entry is not in the log.
    #[must_use]
    pub const fn unmatched_exits(&self) -> u64 {
        self.unmatched_exits
    }
}

impl CallStacks {
    /// Creates empty stacks with the default limits.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates empty stacks with the given limits.
    #[must_use]
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Takes the next item of a log, and gives `ended` each call that it ends, innermost first.
    ///
    /// # Errors
    ///
    /// If a limit is exceeded.
    #[inline(always)]
    pub fn push(&mut self, item: &Item<'_>, mut ended: impl FnMut(Call)) -> Result<(), Error> {
        let thread = match item {
            Item::Event(event) => event.thread,
            Item::Damage(damage) => match damage.thread() {
                Some(thread) => thread,
                None => return Ok(()),
            },
        };
        let stack = self.stacks.entry(thread, self.limits.max_threads());
        let stack = stack.ok_or_else(|| self.limits.too_many_threads())?;
        let Item::Event(event) = item else {
            stack.may_have_gaps = true;
            return Ok(());
        };
        stack.latest_ticks = event.ticks;
        match event.kind {
            EventKind::Entry { function_id, .. } => {
                let max_depth = self.limits.max_stack_depth();
                if stack.frames.len() >= max_depth {
                    let what = format!("thread {} has more open calls", thread.id);
                    return Err(Error::limit("max_stack_depth", max_depth, &what));
                }
                stack.frames.push(Frame { function_id, entry_ticks: event.ticks });
            }
            EventKind::Exit { function_id, tail } => {
                let counts = &mut self.counts;
                if !stack.has_on_top(function_id)
                    && !stack.unwind_to(function_id, thread, counts, &mut ended)
                {
                    counts.unmatched_exits += 1;
                    return Ok(());
                }
                let ending = if tail { Ending::TailCalled } else { Ending::Returned };
                if let Some(call) = stack.pop(thread, ending, counts) {
                    ended(call);
                }
            }
            EventKind::Custom { event_type, .. } => stack.may_have_gaps |= event_type.is_some(),
        }
        Ok(())
    }

    /// Gives `ended` the calls that are still open, and tells how all calls ended.
    pub fn finish(mut self, mut ended: impl FnMut(Call)) -> CallCounts {
        for (thread, mut stack) in self.stacks.into_entries() {
            while let Some(call) = stack.pop(thread, Ending::Open, &mut self.counts) {
                ended(call);
            }
        }
        self.counts
    }
}

#[derive(Debug)]
struct Frame {
    function_id: u32,
    entry_ticks: u64,
}

#[derive(Debug, Default)]
struct Stack {
    frames: Vec<Frame>,
    latest_ticks: u64,
    may_have_gaps: bool,
    /// How many times each function occurs in the lowest `tallied` frames. It is updated only when
    /// an exit does not match the top frame. Without it, many such exits on a deep stack would take
    /// quadratic time.
    tally: HashMap<u32, usize>,
    tallied: usize,
}

impl Stack {
    #[inline]
    fn has_on_top(&self, function_id: u32) -> bool {
        self.frames.last().is_some_and(|frame| frame.function_id == function_id)
    }

    #[inline(always)]
    fn pop(&mut self, thread: Thread, ending: Ending, counts: &mut CallCounts) -> Option<Call> {
        let Frame { function_id, entry_ticks } = self.frames.pop()?;
        let depth = self.frames.len();
        if depth < self.tallied {
            self.untally(function_id);
        }
        counts.by_ending[ending as usize] += 1;
        Some(Call {
            thread,
            function_id,
            entry_ticks,
            exit_ticks: self.latest_ticks,
            depth,
            ending,
        })
    }

    #[cold]
    fn untally(&mut self, function_id: u32) {
        self.tallied -= 1;
        if let Some(count @ 2..) = self.tally.remove(&function_id) {
            self.tally.insert(function_id, count - 1);
        }
    }

    /// Applies rules 2 to 4, and tells if the function is now on top.
    #[cold]
    fn unwind_to(
        &mut self,
        function_id: u32,
        thread: Thread,
        counts: &mut CallCounts,
        ended: &mut impl FnMut(Call),
    ) -> bool {
        for frame in &self.frames[self.tallied..] {
            *self.tally.entry(frame.function_id).or_default() += 1;
        }
        self.tallied = self.frames.len();
        let is_open = self.tally.contains_key(&function_id);
        if is_open || !self.may_have_gaps {
            while !self.has_on_top(function_id)
                && let Some(call) = self.pop(thread, Ending::Unwound, counts)
            {
                ended(call);
            }
        }
        is_open
    }
}
