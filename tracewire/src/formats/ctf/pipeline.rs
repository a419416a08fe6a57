//! Formats the merged events on several threads.
//!
//! Framing and merging are a small part of the work, so the threads take turns at the one reader.
//! Each copies out a batch and formats it by itself, and the calling thread writes the texts in
//! order. Memory does not depend on the number of streams, and output not on the number of threads.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, mpsc};
use std::thread;

use ctf_reader::{Batch, Event};

use super::CtfSource;
use super::reading::{Next, Reading};
use crate::text::Buffered;
use crate::{Error, Job, Notice, Result};

/// A batch and its text stay in the second-level cache.
const BATCH_BYTES: usize = 192 * 1024;
/// How far a thread may run ahead of the writing.
const TEXTS_PER_THREAD: usize = 4;
/// More would only queue for the reader.
const MAX_THREADS: usize = 8;

/// The time and the ticks of an event.
pub(super) type Moment = (i128, u64);

/// Turns events into text. Each thread has its own.
pub(super) trait Formatter {
    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>);

    fn notice(&mut self, _notice: &Notice, _out: &mut Vec<u8>) {}

    /// Says which event came before the next, as another thread may have had it.
    fn follow(&mut self, _previous: Option<Moment>) {}
}

pub(super) fn write<F: Formatter>(
    source: &CtfSource,
    job: &mut Job<'_>,
    formatter: &(dyn Fn() -> F + Sync),
    out: &mut dyn Write,
) -> Result<()> {
    let mut reading = source.read(&job.selection, job.events_left())?;
    // A batch would hold back the events of a pipe.
    if job.threads == 1 || source.has_pipe() {
        write_alone(&mut reading, job, formatter(), out)?;
    } else {
        write_together(&mut reading, job, formatter, out)?;
    }
    job.spend(reading.count);
    Ok(())
}

fn write_alone(
    reading: &mut Reading,
    job: &mut Job<'_>,
    mut formatter: impl Formatter,
    out: &mut dyn Write,
) -> Result<()> {
    let mut out = Buffered::new(out);
    loop {
        match reading.next() {
            Ok(Next::Event(event)) => out.append(|text| formatter.event(&event, text))?,
            Ok(Next::Notice(notice)) => {
                out.append(|text| formatter.notice(&notice, text))?;
                out.flush()?;
                job.report(&notice);
            }
            Ok(Next::Waiting) => out.flush()?,
            Ok(Next::Unchosen(_) | Next::Skipped) => {}
            Ok(Next::End) => return out.flush(),
            Err(error) => return out.flush().and(Err(error)),
        }
    }
}

/// The reader, and what the threads must agree on.
struct Shared<'a> {
    reading: &'a mut Reading,
    batches: u64,
    previous: Option<Moment>,
    has_ended: bool,
}

/// What has cut a batch short.
enum Ending {
    Notice(Box<Notice>),
    Failure(Error),
}

/// The text of a batch.
struct Done {
    number: u64,
    text: Vec<u8>,
    ending: Option<Ending>,
    /// Where the buffer goes back to.
    owner: usize,
}

struct Worker<'a, 'r, F> {
    shared: &'a Mutex<Shared<'r>>,
    formatter: F,
    batch: Batch,
    index: usize,
}

impl<F: Formatter> Worker<'_, '_, F> {
    /// Takes the next batch and formats it into `text`; `None` at the end.
    fn work(&mut self, mut text: Vec<u8>) -> Option<Done> {
        let (number, ending) = {
            let mut shared = self.shared.lock().ok().filter(|shared| !shared.has_ended)?;
            self.formatter.follow(shared.previous);
            shared.fill(&mut self.batch)
        };
        text.clear();
        self.batch.iter().for_each(|event| self.formatter.event(&event, &mut text));
        if let Some(Ending::Notice(notice)) = &ending {
            self.formatter.notice(notice, &mut text);
        }
        Some(Done { number, text, ending, owner: self.index })
    }
}

impl Shared<'_> {
    fn fill(&mut self, batch: &mut Batch) -> (u64, Option<Ending>) {
        let mut ending = None;
        batch.clear();
        while batch.size_bytes() < BATCH_BYTES && ending.is_none() && !self.has_ended {
            match self.reading.next() {
                Ok(Next::Event(event)) => batch.push(&event),
                Ok(Next::Notice(notice)) => ending = Some(Ending::Notice(notice)),
                Ok(Next::Waiting | Next::Unchosen(_) | Next::Skipped) => {}
                Ok(Next::End) => self.has_ended = true,
                Err(error) => (ending, self.has_ended) = (Some(Ending::Failure(error)), true),
            }
        }
        self.previous =
            batch.iter().rev().find_map(|event| event.time().zip(event.ticks())).or(self.previous);
        self.batches += 1;
        (self.batches - 1, ending)
    }
}

fn write_together<F: Formatter>(
    reading: &mut Reading,
    job: &mut Job<'_>,
    formatter: &(dyn Fn() -> F + Sync),
    out: &mut dyn Write,
) -> Result<()> {
    let shared = &Mutex::new(Shared { reading, batches: 0, previous: None, has_ended: false });
    let worker = move |index| Worker { shared, formatter: formatter(), batch: Batch::new(), index };
    thread::scope(|scope| {
        let (done_sender, done_receiver) = mpsc::channel();
        let (returns, mut spares): (Vec<_>, Vec<_>) =
            (0..job.threads.min(MAX_THREADS)).map(|_| mpsc::channel()).unzip();
        returns
            .iter()
            .cycle()
            .take(TEXTS_PER_THREAD * returns.len())
            .for_each(|it| _ = it.send(Vec::new()));
        for (index, spare) in (1..).zip(spares.drain(1..)) {
            let done = done_sender.clone();
            let serve = move || {
                let mut worker = worker(index);
                spare
                    .iter()
                    .map_while(|text| worker.work(text))
                    .try_for_each(|text| done.send(text))
            };
            // The work gets done however few threads the system grants.
            _ = thread::Builder::new().spawn_scoped(scope, serve);
        }
        drop(done_sender);
        let (mut own, mut ready, mut next) = (worker(0), BTreeMap::new(), 0);
        loop {
            let own_work = || own.work(spares[0].try_recv().ok()?);
            let Some(done) = done_receiver
                .try_recv()
                .ok()
                .or_else(own_work)
                .or_else(|| done_receiver.recv().ok())
            else {
                return Ok(out.flush()?);
            };
            ready.insert(done.number, done);
            while let Some(Done { text, ending, owner, .. }) = ready.remove(&next) {
                out.write_all(&text)?;
                match ending {
                    Some(Ending::Notice(notice)) => job.report(&notice),
                    Some(Ending::Failure(error)) => return Err(error),
                    None => {}
                }
                _ = returns[owner].send(text);
                next += 1;
            }
        }
    })
}
