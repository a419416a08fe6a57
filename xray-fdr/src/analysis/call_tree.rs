use std::collections::hash_map::Entry;
use std::iter;

use foldhash::HashMap;

use super::{CallCounts, CallStacks};
use crate::read::Item;
use crate::table::Table;
use crate::{Error, EventKind, Limits, Thread};

/// Gathers a [`CallTree`]. Its memory grows with the distinct call paths, not with the calls.
#[derive(Debug, Default)]
pub struct CallTreeBuilder {
    stacks: CallStacks,
    nodes: Vec<Node>,
    /// The node of a function under a caller's node, or at the root of a thread.
    children: HashMap<(Parent, u32), usize>,
    positions: Table<Thread, Position>,
    truncated_calls: u64,
    limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Parent {
    Thread(Thread),
    Node(usize),
}

#[derive(Clone, Debug)]
struct Node {
    thread: Thread,
    caller: Option<usize>,
    function_id: u32,
    calls: u64,
    self_ticks: u64,
}

/// Where in the tree a thread is, and since when.
#[derive(Debug, Default)]
struct Position {
    node: Option<usize>,
    depth: usize,
    ticks: u64,
}

impl CallTreeBuilder {
    /// An empty tree, with the default limits.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty tree, with the given limits.
    #[must_use]
    pub fn with_limits(limits: Limits) -> Self {
        Self { stacks: CallStacks::with_limits(limits), limits, ..Self::default() }
    }

    /// Takes the next item of a log.
    ///
    /// # Errors
    ///
    /// If a limit is exceeded.
    #[inline]
    pub fn push(&mut self, item: &Item<'_>) -> Result<(), Error> {
        let Item::Event(event) = item else { return self.stacks.push(item, |_| {}) };
        let position = self.positions.entry(event.thread, self.limits.max_threads());
        let position = position.ok_or_else(|| self.limits.too_many_threads())?;
        if let Some(node) = position.node {
            let elapsed = event.ticks.saturating_sub(position.ticks);
            self.nodes[node].self_ticks = self.nodes[node].self_ticks.saturating_add(elapsed);
        }
        position.ticks = event.ticks;
        self.stacks.push(item, |call| {
            if call.depth() < position.depth
                && let Some(node) = position.node
            {
                self.nodes[node].calls += 1;
                (position.node, position.depth) = (self.nodes[node].caller, call.depth());
            }
        })?;
        let EventKind::Entry { function_id, .. } = event.kind else { return Ok(()) };
        if position.depth >= self.limits.max_path_depth() {
            self.truncated_calls += 1;
            return Ok(());
        }
        let (thread, caller) = (event.thread, position.node);
        let parent = caller.map_or(Parent::Thread(thread), Parent::Node);
        let node = match self.children.entry((parent, function_id)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let max_paths = self.limits.max_call_paths();
                if self.nodes.len() >= max_paths {
                    let what = "the log has more distinct call paths";
                    return Err(Error::limit("max_call_paths", max_paths, what));
                }
                self.nodes.push(Node { thread, caller, function_id, calls: 0, self_ticks: 0 });
                *new.insert(self.nodes.len() - 1)
            }
        };
        (position.node, position.depth) = (Some(node), position.depth + 1);
        Ok(())
    }

    /// Ends the log. A call that is still open keeps the time that it has had so far.
    #[must_use]
    pub fn finish(self) -> CallTree {
        let counts = self.stacks.finish(|_| {});
        CallTree { nodes: self.nodes, counts, truncated_calls: self.truncated_calls }
    }
}

/// The calls and the time of each distinct path of calls, per thread.
#[derive(Clone, Debug)]
pub struct CallTree {
    nodes: Vec<Node>,
    counts: CallCounts,
    truncated_calls: u64,
}

impl CallTree {
    /// Returns every path in depth-first order, with threads and callees sorted by ascending id.
    pub fn paths(&self) -> impl Iterator<Item = CallPath<'_>> {
        let key = |&node: &usize| {
            let Node { thread, caller, function_id, .. } = self.nodes[node];
            (caller, thread, function_id)
        };
        let mut by_caller: Vec<usize> = (0..self.nodes.len()).collect();
        by_caller.sort_unstable_by_key(key);
        let mut pending = vec![None];
        let nodes = iter::from_fn(move || {
            let caller = pending.pop()?;
            let start = by_caller.partition_point(|&node| self.nodes[node].caller < caller);
            let end = by_caller.partition_point(|&node| self.nodes[node].caller <= caller);
            pending.extend(by_caller[start..end].iter().rev().copied().map(Some));
            Some(caller)
        });
        nodes.flatten().map(|node| CallPath { nodes: &self.nodes, node: &self.nodes[node] })
    }

    /// How the calls ended.
    #[must_use]
    pub const fn counts(&self) -> CallCounts {
        self.counts
    }

    /// The calls that are in no path, because they were deeper than
    /// [`max_path_depth`](Limits::max_path_depth).
    #[must_use]
    pub const fn truncated_calls(&self) -> u64 {
        self.truncated_calls
    }
}

/// A function, reached through one particular chain of callers.
#[derive(Clone, Copy, Debug)]
pub struct CallPath<'a> {
    nodes: &'a [Node],
    node: &'a Node,
}

impl CallPath<'_> {
    /// The thread that took the path.
    #[must_use]
    pub const fn thread(&self) -> Thread {
        self.node.thread
    }

    /// The functions on the path, outermost first.
    #[must_use]
    pub fn function_ids(&self) -> Vec<u32> {
        let chain = iter::successors(Some(self.node), |node| Some(&self.nodes[node.caller?]));
        let mut ids: Vec<u32> = chain.map(|node| node.function_id).collect();
        ids.reverse();
        ids
    }

    /// The calls of the innermost function that ended, by an exit or by unwinding.
    #[must_use]
    pub const fn calls(&self) -> u64 {
        self.node.calls
    }

    /// The time in the innermost function, without its traced callees.
    #[must_use]
    pub const fn self_ticks(&self) -> u64 {
        self.node.self_ticks
    }
}
