use std::ops::ControlFlow;

use super::storage::RangeReader;
use super::{Action, Damage, EventTime, Item, Log, Record, RecordItem, Records};
use crate::{Error, Event, EventKind, Mode, Thread};

/// Turns one thread's records into events, and holds the latest until it is asked to move on.
#[derive(Debug)]
pub(super) struct Decoder<'a> {
    lane: usize,
    next_section: usize,
    records: Option<Records<RangeReader<'a>>>,
    read_bytes: usize,
    base_ticks: u64,
    cpu: u16,
    thread: Thread,
    /// The time of the latest event.
    pub(super) ticks: u64,
    head: Head,
    arguments: Vec<u64>,
    data: Vec<u8>,
}

#[derive(Debug)]
enum Head {
    Function { action: Action, function_id: u32 },
    Custom { event_type: Option<u16>, cpu: u16 },
    Damage(Damage),
}

impl<'a> Decoder<'a> {
    /// A decoder that holds nothing until [`advance`](Self::advance) has returned true.
    pub(super) fn new(lane: usize, read_bytes: usize) -> Self {
        Self {
            lane,
            next_section: 0,
            records: None,
            read_bytes,
            base_ticks: 0,
            cpu: 0,
            thread: Thread { id: 0, process_id: None },
            ticks: 0,
            head: Head::Custom { event_type: None, cpu: 0 },
            arguments: Vec::new(),
            data: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn item(&self) -> Item<'_> {
        let (kind, cpu) = match self.head {
            Head::Function { action, function_id } if action.is_entry() => {
                (EventKind::Entry { function_id, arguments: &self.arguments }, self.cpu)
            }
            Head::Function { action, function_id } => {
                (EventKind::Exit { function_id, tail: action == Action::TailExit }, self.cpu)
            }
            Head::Custom { event_type, cpu } => {
                (EventKind::Custom { event_type, data: &self.data }, cpu)
            }
            Head::Damage(damage) => return Item::Damage(damage),
        };
        Item::Event(Event { ticks: self.ticks, thread: self.thread, cpu, kind })
    }

    /// Moves to the next item, and tells if there is one.
    #[inline(always)]
    pub(super) fn advance(&mut self, log: &Log<'a>) -> Result<bool, Error> {
        self.arguments.clear();
        let plain = self.records.as_mut().and_then(Records::plain_function);
        let Some((action, function_id, delta_ticks)) = plain else {
            return self.advance_slowly(log);
        };
        self.base_ticks = self.base_ticks.wrapping_add(delta_ticks.into());
        self.ticks = self.base_ticks;
        self.head = Head::Function { action, function_id };
        Ok(true)
    }

    /// Passes up to `max_events` function records that follow the latest one and are earlier than
    /// `end_ticks`. It shows each to `visit`, and returns their number.
    #[inline(always)]
    pub(super) fn pass_functions(
        &mut self,
        max_events: usize,
        end_ticks: u64,
        mut visit: impl FnMut(Action, u32, u64),
    ) -> usize {
        let (Some(records), Head::Function { .. }) = (&mut self.records, &self.head) else {
            return 0;
        };
        let (mut ticks, mut count) = (self.base_ticks, 0);
        records.plain_functions(|action, function_id, delta_ticks| {
            let next = ticks.saturating_add(delta_ticks.into());
            if count == max_events || next >= end_ticks {
                return ControlFlow::Break(false);
            }
            (ticks, count) = (next, count + 1);
            visit(action, function_id, ticks);
            ControlFlow::Continue(())
        });
        if count > 0 {
            (self.base_ticks, self.ticks) = (ticks, ticks);
        }
        count
    }

    #[inline(never)]
    fn advance_slowly(&mut self, log: &Log<'a>) -> Result<bool, Error> {
        let lane = &log.lanes[self.lane];
        // A basic-mode section may span other threads' records, which their own lanes deliver.
        let is_ours = |thread| log.header.mode() == Mode::Fdr || thread == lane.thread;
        let (action, function_id) = loop {
            let Some(records) = &mut self.records else {
                let Some(section) = lane.sections.get(self.next_section) else { return Ok(false) };
                let input = log.storage.input(section.range.clone(), self.read_bytes);
                self.records = Some(Records::resume(input, log.header, &log.limits));
                self.next_section += 1;
                continue;
            };
            let record = match records.next()? {
                Some(RecordItem::Record(record)) => record,
                Some(RecordItem::Damage(damage)) if is_ours(damage.thread) => {
                    self.head = Head::Damage(damage);
                    return Ok(true);
                }
                Some(RecordItem::Damage(_)) => continue,
                None => {
                    self.records = None;
                    continue;
                }
            };
            match record {
                Record::Function { action, function_id, delta_ticks } => {
                    self.base_ticks = self.base_ticks.wrapping_add(delta_ticks.into());
                    self.ticks = self.base_ticks;
                    break (action, function_id);
                }
                Record::BasicFunction { action, function_id, ticks, thread, cpu }
                    if is_ours(Some(thread)) =>
                {
                    (self.ticks, self.thread, self.cpu) = (ticks, thread, cpu.into());
                    break (action, function_id);
                }
                Record::CustomEvent { time, cpu, event_type, data } => {
                    self.ticks = match time {
                        EventTime::Ticks(ticks) => ticks,
                        EventTime::DeltaTicks(delta) => {
                            self.base_ticks = self.base_ticks.wrapping_add_signed(delta.into());
                            self.base_ticks
                        }
                    };
                    data.clone_into(&mut self.data);
                    self.head = Head::Custom { event_type, cpu: cpu.unwrap_or(self.cpu) };
                    return Ok(true);
                }
                Record::NewCpu { cpu, ticks } => {
                    (self.cpu, self.base_ticks) = (cpu, ticks);
                    self.thread = records.buffer_thread().unwrap_or(self.thread);
                }
                Record::TscWrap { ticks } => self.base_ticks = ticks,
                _ => {}
            }
        };
        self.head = Head::Function { action, function_id };
        if action.is_entry() {
            self.read_arguments(log.limits.max_arguments())?;
        }
        Ok(true)
    }

    fn read_arguments(&mut self, max_arguments: usize) -> Result<(), Error> {
        let Some(records) = &mut self.records else { return Ok(()) };
        while let Some(value) = records.argument()? {
            if self.arguments.len() == max_arguments {
                let error =
                    Error::limit("max_arguments", max_arguments, "a call has more arguments");
                return Err(error.at(records.offset_bytes()));
            }
            self.arguments.push(value);
        }
        Ok(())
    }
}
