//! What each provider has defined: its strings, its threads and its tick rate.

use core::mem;
use std::boxed::Box;
use std::vec::Vec;

use foldhash::HashMap;

use crate::error::Cause;
use crate::layout::NANOSECONDS_PER_SECOND;
use crate::{Body, StringRef, Text, Thread, ThreadRef};

#[derive(Debug)]
pub(super) struct Provider {
    pub(super) id: u32,
    pub(super) ticks_per_second: u64,
    strings: Vec<Option<Box<[u8]>>>,
    threads: Vec<Option<Thread>>,
    text_bytes: usize,
}

impl Provider {
    fn new(id: u32) -> Self {
        let strings = std::vec![Some(Box::default())];
        let ticks_per_second = NANOSECONDS_PER_SECOND;
        Self { id, ticks_per_second, strings, threads: Vec::new(), text_bytes: 0 }
    }

    /// The string, or the index that is undefined.
    #[inline(always)]
    pub(super) fn string<'a>(&'a self, string: StringRef<'a>) -> Result<Text<'a>, u16> {
        match string {
            StringRef::Inline(text) => Ok(text),
            StringRef::Indexed(index) => match self.strings.get(usize::from(index.get())) {
                Some(Some(bytes)) => Ok(Text(bytes)),
                _ => Err(index.get()),
            },
        }
    }

    /// The thread, or the index that is undefined.
    #[inline(always)]
    pub(super) fn thread(&self, thread: ThreadRef) -> Result<Thread, u8> {
        match thread {
            ThreadRef::Inline(thread) => Ok(thread),
            ThreadRef::Indexed(index) => {
                self.threads.get(usize::from(index.get())).copied().flatten().ok_or(index.get())
            }
        }
    }

    fn size_bytes(&self) -> usize {
        let slots = size_of_val(&self.strings[..]) + size_of_val(&self.threads[..]);
        size_of::<Self>() + slots + self.text_bytes
    }
}

fn slot<T>(table: &mut Vec<Option<T>>, index: usize) -> &mut Option<T> {
    if table.len() <= index {
        table.resize_with(index + 1, || None);
    }
    &mut table[index]
}

#[derive(Debug)]
pub(super) struct Tables {
    /// Records before the first provider record belong to provider 0, as in Perfetto.
    pub(super) current: Provider,
    others: HashMap<u32, Provider>,
    others_bytes: usize,
    limit_bytes: usize,
}

impl Tables {
    pub(super) fn new(limit_bytes: usize) -> Self {
        Self { current: Provider::new(0), others: HashMap::default(), others_bytes: 0, limit_bytes }
    }

    /// Takes in what a record defines, if anything.
    pub(super) fn apply(&mut self, body: &Body<'_>) -> Result<(), Cause> {
        match *body {
            Body::ProviderInfo { provider, .. } => {
                self.switch_to(provider);
                self.current = Provider::new(provider);
            }
            Body::ProviderSection { provider } => self.switch_to(provider),
            Body::Initialization { ticks_per_second } => {
                self.current.ticks_per_second = ticks_per_second;
            }
            Body::String { index: index @ 1.., text } => {
                let old = slot(&mut self.current.strings, index.into()).replace(text.0.into());
                self.current.text_bytes += text.0.len();
                self.current.text_bytes -= old.map_or(0, |old| old.len());
            }
            Body::Thread { index: index @ 1.., thread } => {
                *slot(&mut self.current.threads, index.into()) = Some(thread);
            }
            _ => {}
        }
        if self.others_bytes + self.current.size_bytes() > self.limit_bytes {
            return Err(Cause::Limit { name: "table_bytes", bytes: self.limit_bytes });
        }
        Ok(())
    }

    fn switch_to(&mut self, id: u32) {
        if id != self.current.id {
            let next =
                self.others.remove(&id).inspect(|next| self.others_bytes -= next.size_bytes());
            let left = mem::replace(&mut self.current, next.unwrap_or_else(|| Provider::new(id)));
            self.others_bytes += left.size_bytes();
            self.others.insert(left.id, left);
        }
    }
}
