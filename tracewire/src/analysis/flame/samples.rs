//! Sampled call chains, as `perf data convert --to-ctf` writes them.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;

use super::spans::root_name;
use super::tree::Tree;
use super::{Flame, Unit, Weight};
use crate::analysis::activity::{Moment, Threads};
use crate::input::Address;
use crate::{Error, Event, Job, Notice, Result, Severity, Value, printable};

/// Higher entries of a chain are not addresses, but mark whose frames follow (`PERF_CONTEXT_MAX`).
const MAX_ADDRESS: u64 = -4096_i64 as u64;

/// The cache is bounded, because a profile may have a new address in each sample.
const MAX_KEPT_NAMES: usize = 1 << 16;

/// The index of a mapped file, and an address in that file.
type FileAddress = (usize, u64);

#[derive(Default)]
pub(super) struct Samples {
    weighs_time: bool,
    tree: Tree,
    /// The names of the events that were sampled.
    event_names: BTreeSet<String>,
    /// By the machine, the file and the address in it.
    names: HashMap<(usize, FileAddress), Option<Box<str>>>,
    /// The current call chain, innermost frame first. Each address has a flag for whether it is a
    /// return address.
    chain: Vec<(u64, bool)>,
}

/// Whether an event is one of perf's clocks, whose period is in nanoseconds.
fn is_clock(name: &str) -> bool {
    ["cpu-clock", "task-clock"].iter().any(|clock| name.starts_with(clock))
}

impl Samples {
    pub(super) fn new(weight: Option<Weight>) -> Self {
        Self { weighs_time: weight == Some(Weight::Time), ..Self::default() }
    }

    #[inline]
    pub(super) fn add(&mut self, threads: &Threads, at: &Moment<'_>) {
        if at.is_chosen && at.is_sample {
            self.add_sample(threads, at);
        }
    }

    fn add_sample(&mut self, threads: &Threads, at: &Moment<'_>) {
        let event = at.event;
        self.read_chain(event);
        if !self.event_names.contains(event.title()) {
            self.event_names.insert(event.title().to_owned());
        }
        if self.names.len() >= MAX_KEPT_NAMES {
            self.names.clear();
        }
        let mut node = self.tree.root(&root_name(threads, at.thread));
        for &(address, is_return) in self.chain.iter().rev() {
            // Look up the byte before a return address, because a call may be the last instruction
            // of its function.
            let in_code = Address::of(event, address.saturating_sub(is_return.into()));
            let name = at.symbols.and_then(|symbols| {
                let place = symbols.locate(in_code)?;
                let name = || symbols.name(place, false).map(Box::from);
                self.names.entry((at.machine, place)).or_insert_with(name).as_deref()
            });
            node = match name {
                Some(name) => self.tree.child(node, name),
                None => self.tree.child(node, &format!("{address:#x}")),
            };
        }
        let value = if self.weighs_time { event.number("perf_period").unwrap_or(0) } else { 1 };
        self.tree.add(node, value.into());
    }

    fn read_chain(&mut self, event: &Event<'_>) {
        self.chain.clear();
        let mut is_return = false;
        event.find("perf_callchain", |chain| {
            let Value::Array(entries) = chain else { return };
            entries.for_each(&mut |_, entry| {
                let entry = entry.as_integer().unwrap_or(0) as u64;
                self.chain.extend((entry <= MAX_ADDRESS).then_some((entry, is_return)));
                is_return = entry <= MAX_ADDRESS;
            });
        });
        if self.chain.is_empty() {
            self.chain.extend(event.number("perf_ip").map(|address| (address, false)));
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.event_names.iter().find(|name| self.weighs_time && !is_clock(name)) {
            Some(name) => Err(Error::usage(format!(
                "samples of `{}` do not measure time; --weight count counts them",
                printable(name)
            ))),
            None => self.tree.check(),
        }
    }

    /// Returns `None` if there were no samples.
    pub(super) fn finish(self, path: &Path, job: &mut Job<'_>) -> Option<Flame> {
        if self.event_names.len() > 1 {
            let count = self.event_names.len();
            let what =
                format_args!("the samples of {count} events are added up; --event chooses one");
            job.report(&Notice::new(Severity::Note, path, what));
        }
        let unit = if self.weighs_time { Unit::Nanos } else { Unit::Samples };
        (!self.event_names.is_empty()).then_some(Flame { tree: self.tree, unit })
    }
}
