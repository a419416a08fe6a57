//! What is known of each CPU.

use foldhash::HashMap;

/// A machine, and the number of a CPU in it.
type Key = (usize, u64);

#[derive(Clone, Debug, Default)]
pub(super) struct Cpu {
    pub(super) running: Option<usize>,
    /// Whether `running` is known. If not, `None` there does not mean that the CPU is idle.
    pub(super) is_known: bool,
    /// When the thread started to run, if that was seen.
    pub(super) since: Option<i128>,
    /// The time of the latest event that is known to be the running thread's.
    pub(super) seen: i128,
    /// The stream that has its switches.
    pub(super) stream: Option<u32>,
    /// Its lane, once that has been looked up.
    pub(super) lane: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cpus {
    pub(super) all: Vec<(Key, Cpu)>,
    places: HashMap<Key, usize>,
    /// A cache of the indexes of CPUs, by the low bits of their numbers. Every event needs this
    /// look-up.
    recent: [usize; 32],
}

impl Cpus {
    #[inline(always)]
    fn place(&mut self, key: Key) -> Option<usize> {
        let recent = &mut self.recent[key.1 as usize % 32];
        if self.all.get(*recent).is_none_or(|cpu| cpu.0 != key) {
            *recent = *self.places.get(&key)?;
        }
        Some(*recent)
    }

    #[inline(always)]
    pub(super) fn get(&mut self, key: Key) -> Option<&mut Cpu> {
        self.place(key).map(|place| &mut self.all[place].1)
    }

    /// Adds the CPU if it is new.
    #[inline(always)]
    pub(super) fn entry(&mut self, key: Key) -> &mut Cpu {
        let place = self.place(key).unwrap_or_else(|| self.add(key));
        &mut self.all[place].1
    }

    #[cold]
    fn add(&mut self, key: Key) -> usize {
        self.places.insert(key, self.all.len());
        self.all.push((key, Cpu::default()));
        self.all.len() - 1
    }
}
