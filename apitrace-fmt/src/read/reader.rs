use std::collections::VecDeque;
use std::fmt;
use std::io::Read;

use super::Batch;
use super::decode::{Decoder, Phase, unknown};
use crate::call::Parts;
use crate::call::store::{Store, Stored};
use crate::codes::{event, since};
use crate::{Api, Call, Container, Error, ErrorKind, Header, Limits};

/// The most spare stores that are kept for reuse. Only small stores are kept.
const MAX_SPARES: usize = 64;
const MAX_SPARE_BYTES: usize = 256 * 1024;
const MAX_IDLE_BYTES: usize = 4096;

/// What [`Reader::next`] finds.
#[derive(Debug)]
pub enum Item<'a> {
    /// A call that returned or, at the end, one that never did.
    Call(Call<'a>),
    /// Data that could not be read. Unless it is a [stray leave](ErrorKind::StrayLeave), only
    /// incomplete calls follow.
    Damage(Error),
}

/// What [`Reader::next_event`] finds.
#[derive(Debug)]
pub enum Event<'a> {
    /// A call begins. It has its inputs and its backtrace.
    Enter(Call<'a>),
    /// A call returns. It now also has its outputs and its return value.
    Leave(Call<'a>),
    /// Data that could not be read. Unless it is a [stray leave](ErrorKind::StrayLeave), nothing
    /// follows.
    Damage(Error),
}

enum Step {
    Entered,
    Left,
    Ended,
}

/// Reads a trace from a file or a pipe. The input does not need to be buffered.
pub struct Reader<R: Read> {
    decoder: Decoder<R>,
    header: Header,
    /// The calls in progress, by number. They are boxed because they move twice per call.
    pending: VecDeque<Box<Store>>,
    /// The call that was last delivered.
    finished: Option<Box<Store>>,
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spares: Vec<Box<Store>>,
    next_number: u64,
    ended: bool,
}

impl<R: Read> Reader<R> {
    /// Finds the container and reads the header, with the default limits.
    ///
    /// # Errors
    ///
    /// If `input` fails, or does not start with the header of a known version.
    pub fn new(input: R) -> Result<Self, Error> {
        Self::with_limits(input, Limits::new())
    }

    /// The same as [`new`](Self::new), with other limits.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as `new`.
    pub fn with_limits(input: R, limits: Limits) -> Result<Self, Error> {
        let mut decoder = Decoder::new(input, limits)?;
        Ok(Self {
            header: decoder.header()?,
            decoder,
            pending: VecDeque::new(),
            finished: None,
            spares: Vec::new(),
            next_number: 0,
            ended: false,
        })
    }

    /// The versions and properties.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Returns the container. Seekable zstd is reported as plain zstd until the end of the file is
    /// reached.
    pub fn container(&self) -> Container {
        self.decoder.input.container()
    }

    /// Returns the graphics API, once a function name has revealed it.
    pub fn api(&self) -> Option<Api> {
        self.decoder.api
    }

    /// How much of the unpacked stream has been read.
    pub fn offset_bytes(&self) -> u64 {
        self.decoder.input.offset_bytes()
    }

    /// Returns a lower bound on the numbers of the calls that are still to be delivered.
    pub fn lowest_number_ahead(&self) -> u64 {
        self.pending.front().map_or(self.next_number, |store| store.number)
    }

    /// Returns the next call in the order of `apitrace dump`: calls in the order in which they
    /// return, then those that never returned. A call whose enter or leave event is cut is dropped.
    ///
    /// # Errors
    ///
    /// Only if the input fails. The incomplete calls can still be read afterwards.
    #[expect(clippy::should_implement_trait, reason = "an item borrows from the reader")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<Item<'_>>, Error> {
        if let Err(error) = self.finish_call() {
            return damage(error).map(|damage| Some(Item::Damage(damage)));
        }
        Ok(self.finished.as_ref().map(|store| Item::Call(self.lend(store, self.ended))))
    }

    /// Moves the call that [`next`](Self::next) has just delivered to the end of `batch`, which must
    /// hold no calls of another reader.
    #[inline]
    #[doc(hidden)]
    pub fn keep_call(&mut self, batch: &mut Batch) {
        if let Some(store) = self.finished.take() {
            self.finished = batch.exchange((store, self.ended), &self.decoder.signatures);
        }
    }

    /// Moves the next call, if there is one, to `finished`. This is the part of `next` that is not
    /// inlined, so that the item need not go through memory.
    #[inline(never)]
    fn finish_call(&mut self) -> Result<(), Error> {
        loop {
            match self.step()? {
                Step::Entered => {}
                Step::Left => return Ok(()),
                Step::Ended => {
                    self.finished = self.pending.pop_front();
                    return Ok(());
                }
            }
        }
    }

    /// The next enter or leave event, in file order.
    ///
    /// # Errors
    ///
    /// Only if the input fails.
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>, Error> {
        Ok(match self.step() {
            Ok(Step::Entered) => self.pending.back().map(|it| Event::Enter(self.lend(it, true))),
            Ok(Step::Left) => self.finished.as_ref().map(|it| Event::Leave(self.lend(it, false))),
            Ok(Step::Ended) => None,
            Err(error) => Some(Event::Damage(damage(error)?)),
        })
    }

    #[inline]
    fn lend<'a>(&'a self, store: &'a Store, incomplete: bool) -> Call<'a> {
        let stored = Stored { store, signatures: &self.decoder.signatures };
        Call { parts: Parts::Stored(stored), incomplete }
    }

    #[inline(always)]
    fn step(&mut self) -> Result<Step, Error> {
        if self.ended {
            return Ok(Step::Ended);
        }
        let offset_bytes = self.offset_bytes();
        self.event().map_err(|error| {
            self.ended = error.kind() != ErrorKind::StrayLeave;
            error.at(offset_bytes)
        })
    }

    #[inline(always)]
    fn event(&mut self) -> Result<Step, Error> {
        if self.decoder.input.at_end()? {
            self.ended = true;
            return Ok(Step::Ended);
        }
        match self.decoder.input.byte()? {
            event::ENTER => self.enter().map(|()| Step::Entered),
            event::LEAVE => self.leave().map(|()| Step::Left),
            _ if self.decoder.input.has_started_frame() => {
                Err(Error::malformed("the trace ends, but the file goes on, perhaps with a second"))
            }
            tag => Err(unknown("event type", tag)),
        }
    }

    #[inline(always)]
    fn enter(&mut self) -> Result<(), Error> {
        let decoder = &mut self.decoder;
        let limit = decoder.limits.pending_calls;
        if self.pending.len() as u64 >= limit {
            return Err(Error::limit("the number of calls in progress", "pending_calls", limit));
        }
        let thread = if decoder.version >= since::THREADS { decoder.input.uint()? } else { 0 };
        let function = decoder.function()?;
        let parameters = decoder.signatures.functions[function as usize].parameters().len();
        // A call that stays in progress must not keep the memory of an earlier, larger call.
        if !self.pending.is_empty() {
            self.trim_newest();
        }
        let decoder = &mut self.decoder;
        let mut store = self.finished.take().or_else(|| self.spares.pop()).unwrap_or_default();
        store.reset(function, parameters);
        (store.number, store.thread) = (self.next_number, thread);
        decoder.take_elements(&mut store, parameters as u64)?;
        decoder.details(&mut store, Phase::Enter)?;
        self.pending.push_back(store);
        self.next_number += 1;
        Ok(())
    }

    #[inline(always)]
    fn leave(&mut self) -> Result<(), Error> {
        let number = self.decoder.input.uint()?;
        let newest = self.pending.pop_back_if(|store| store.number == number);
        let Some(mut store) = newest.or_else(|| self.take_older(number)) else {
            return Err(self.skip_stray_leave(number));
        };
        self.decoder.details(&mut store, Phase::Leave)?;
        self.decoder.release(&store);
        if let Some(earlier) = self.finished.replace(store) {
            self.keep_spare(earlier);
        }
        Ok(())
    }

    fn take_older(&mut self, number: u64) -> Option<Box<Store>> {
        let position = self.pending.binary_search_by_key(&number, |store| store.number).ok()?;
        self.pending.remove(position)
    }

    fn trim_newest(&mut self) {
        if let Some(store) =
            self.pending.back_mut().filter(|it| it.capacity_bytes() > MAX_IDLE_BYTES)
        {
            store.shrink_to_fit();
        }
    }

    fn keep_spare(&mut self, store: Box<Store>) {
        if self.spares.len() < MAX_SPARES && store.capacity_bytes() <= MAX_SPARE_BYTES {
            self.spares.push(store);
        }
    }

    /// Skips a leave event that matches no call. It must still be decoded, because it may define
    /// signatures.
    #[cold]
    fn skip_stray_leave(&mut self, number: u64) -> Error {
        let mut store = Store { number, ..Store::default() };
        store.reset(0, self.decoder.limits.parameters.min(1024) as usize);
        if let Err(error) = self.decoder.details(&mut store, Phase::Leave) {
            return error;
        }
        self.decoder.release(&store);
        let message = format_args!("call {number} returns, but is not in progress");
        Error::new(ErrorKind::StrayLeave, message)
    }
}

fn damage(error: Error) -> Result<Error, Error> {
    if error.kind() == ErrorKind::Io { Err(error) } else { Ok(error) }
}

impl<R: Read> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("header", &self.header)
            .field("offset_bytes", &self.offset_bytes())
            .finish_non_exhaustive()
    }
}
