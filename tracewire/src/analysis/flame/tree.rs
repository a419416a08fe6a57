//! Call stacks that share their outer frames.

use foldhash::HashMap;

use crate::{Error, ErrorKind, Result, printable};

/// The depth is bounded because the text of all stacks grows with its square. XRay has the same
/// limit.
const MAX_DEPTH: u32 = 1 << 10;
const MAX_NODES: usize = 1 << 23;

/// The place of a stack in its tree.
pub(super) type Node = u32;

#[derive(Debug)]
struct Frame {
    parent: Option<Node>,
    name: u32,
    /// The depth is 0 for the frame of a thread.
    depth: u32,
    value: u128,
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    frames: Vec<Frame>,
    nodes: HashMap<(Option<Node>, u32), Node>,
    /// The names, escaped for a line of folded stacks.
    names: Vec<Box<str>>,
    name_places: HashMap<Box<str>, u32>,
    /// How many frames were too deep, and count as their callers.
    pub(super) too_deep: u64,
}

/// Escapes a name for folded stacks. Rust's array types have semicolons, which would split the
/// frame.
pub(crate) fn frame_name(name: &str) -> String {
    printable(name).replace(';', ",")
}

impl Tree {
    pub(super) fn root(&mut self, name: &str) -> Node {
        self.node(None, name)
    }

    pub(super) fn child(&mut self, parent: Node, name: &str) -> Node {
        let is_too_deep = self.frames[parent as usize].depth >= MAX_DEPTH;
        self.too_deep += u64::from(is_too_deep);
        if is_too_deep { parent } else { self.node(Some(parent), name) }
    }

    /// Finds or adds a node, without the limit on depth that `child` applies.
    pub(super) fn node(&mut self, parent: Option<Node>, name: &str) -> Node {
        let name = self.name_places.get(name).copied().unwrap_or_else(|| {
            self.names.push(frame_name(name).into());
            *self.name_places.entry(name.into()).or_insert(self.names.len() as u32 - 1)
        });
        *self.nodes.entry((parent, name)).or_insert_with(|| {
            let depth = parent.map_or(0, |parent| self.frames[parent as usize].depth + 1);
            self.frames.push(Frame { parent, name, depth, value: 0 });
            self.frames.len() as Node - 1
        })
    }

    pub(super) fn add(&mut self, node: Node, value: u128) {
        let sum = &mut self.frames[node as usize].value;
        *sum = sum.saturating_add(value);
    }

    pub(super) fn has_values(&self) -> bool {
        self.frames.iter().any(|frame| frame.value > 0)
    }

    /// Fails once the tree has too many stacks for any picture.
    pub(super) fn check(&self) -> Result<()> {
        if self.frames.len() <= MAX_NODES {
            return Ok(());
        }
        let what = format_args!(
            "there are more than {MAX_NODES} call stacks; --begin and --end choose fewer"
        );
        Err(Error::new(ErrorKind::Input, what))
    }

    /// Each stack that has a value, from its thread inwards, in the order in which they were met.
    pub(super) fn stacks(&self) -> impl Iterator<Item = (Vec<&str>, u128)> {
        self.frames.iter().filter(|frame| frame.value > 0).map(|innermost| {
            let outer = |frame: &&Frame| frame.parent.map(|node| &self.frames[node as usize]);
            let frames = std::iter::successors(Some(innermost), outer);
            let mut names = Vec::from_iter(frames.map(|frame| &*self.names[frame.name as usize]));
            names.reverse();
            (names, innermost.value)
        })
    }
}
