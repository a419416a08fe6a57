use core::mem;
use std::boxed::Box;

use foldhash::HashMap;

use crate::{KernelObjectType, Text};

/// About what a hash table and the allocator add to each label.
const ENTRY_BYTES: usize = 96;

/// Producers on Linux give a process and its first thread the same id, so each has its own keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Process(u64),
    Thread(u64),
    OtherKernelObject(u64),
    Pointer { pid: u64, pointer: u64 },
}

impl Key {
    pub(super) fn kernel_object(object_type: KernelObjectType, koid: u64) -> Self {
        match object_type {
            KernelObjectType::PROCESS => Self::Process(koid),
            KernelObjectType::THREAD => Self::Thread(koid),
            _ => Self::OtherKernelObject(koid),
        }
    }
}

/// The names that kernel and userspace object records have given so far.
///
/// They hold across providers, since on Fuchsia the kernel's provider names everyone's threads.
#[derive(Debug)]
pub struct Labels {
    // When `newer` has used half the limit it replaces `older`, which keeps memory flat.
    newer: HashMap<Key, Box<[u8]>>,
    older: HashMap<Key, Box<[u8]>>,
    newer_bytes: usize,
    pub(super) limit_bytes: usize,
    pub(super) has_forgotten: bool,
}

impl Labels {
    pub(super) fn new(limit_bytes: usize) -> Self {
        let (newer, older) = Default::default();
        Self { newer, older, newer_bytes: 0, limit_bytes, has_forgotten: false }
    }

    /// The name of a process.
    #[must_use]
    pub fn process(&self, pid: u64) -> Option<Text<'_>> {
        self.get(Key::Process(pid))
    }

    /// The name of a thread.
    #[must_use]
    pub fn thread(&self, tid: u64) -> Option<Text<'_>> {
        self.get(Key::Thread(tid))
    }

    /// The name of a kernel object of any type.
    #[must_use]
    pub fn kernel_object(&self, koid: u64) -> Option<Text<'_>> {
        self.get(Key::OtherKernelObject(koid))
            .or_else(|| self.process(koid))
            .or_else(|| self.thread(koid))
    }

    /// The name of the object at `pointer` in process `pid`.
    #[must_use]
    pub fn userspace_object(&self, pid: u64, pointer: u64) -> Option<Text<'_>> {
        self.get(Key::Pointer { pid, pointer })
    }

    fn get(&self, key: Key) -> Option<Text<'_>> {
        self.newer.get(&key).or_else(|| self.older.get(&key)).map(|name| Text(name))
    }

    pub(super) fn insert(&mut self, key: Key, name: Text<'_>) {
        if self.get(key) == Some(name) {
            return;
        }
        if self.newer_bytes >= self.limit_bytes / 2 {
            self.has_forgotten |= !self.older.is_empty();
            self.older = mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
        self.newer_bytes += ENTRY_BYTES + name.0.len();
        if let Some(old) = self.newer.insert(key, name.0.into()) {
            self.newer_bytes -= ENTRY_BYTES + old.len();
        }
    }
}
