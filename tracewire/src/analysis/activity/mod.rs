//! What happens in a trace: who runs on each CPU, and which events make spans.
//!
//! An [`Activity`] sees the events in order, and holds all the state that they build up. It tells an
//! [`Observer`] what they mean. Every report and every timeline is such an observer, so they agree.

mod choice;
mod cpus;
mod declared;
mod kinds;
mod linux;
mod losses;
mod names;
mod observer;
mod open_spans;
mod options;
mod pairing;
mod reading;
mod roles;
mod ros2;
mod scheduler;
mod tally;
mod threads;
mod zephyr;

use std::sync::Arc;

use crate::engine::WildTimes;
use crate::input::{Batch, Symbolizer};
use crate::model::event::{Item, Label};
use crate::{Format, Result};
pub(crate) use kinds::IDLE_WEIGHT;
pub(crate) use names::SpanName;
pub(crate) use observer::{End, Ending, Moment, Observer, Point, Purpose};
pub(crate) use open_spans::{Span, nanos_between};
pub use options::TimelineOptions;
pub(crate) use reading::{Reading, UNNAMED_IN_XRAY};
pub(crate) use roles::is_switch;
pub(crate) use scheduler::{Interval, State, Switch, Wakeup};
pub(crate) use threads::{Lane, Threads};

/// Where there is no clock, each event takes this long.
pub(crate) const TICK_NANOS: i128 = 1000;

#[derive(Clone)]
pub(crate) struct Activity {
    options: TimelineOptions,
    pub(crate) threads: Threads,
    /// This is `None` unless a timeline is drawn, since other outputs accept any time.
    wild_times: Option<Arc<WildTimes>>,

    // The rest is about the current input.
    format: Format,
    machine: usize,
    offset_nanos: i128,
    /// The role of each class, if the input declares its classes.
    roles: Option<Arc<[roles::Role]>>,
    symbols: Option<Arc<dyn Symbolizer>>,
    has_interrupts: bool,
    choice: choice::Choice,
    scheduler: scheduler::Scheduler,
    spans: open_spans::OpenSpans,
    names: names::Names,
    losses: losses::Losses,
    /// The times of the first and of the latest event.
    first: Option<i128>,
    now: Option<i128>,
    tally: tally::Tally,
}

impl Activity {
    pub(crate) fn new(options: &TimelineOptions) -> Self {
        Self {
            options: options.clone(),
            threads: Threads::default(),
            wild_times: None,
            format: Format::Ctf,
            machine: 0,
            offset_nanos: 0,
            roles: None,
            symbols: None,
            has_interrupts: false,
            choice: Default::default(),
            scheduler: Default::default(),
            spans: Default::default(),
            names: Default::default(),
            losses: Default::default(),
            first: None,
            now: None,
            tally: Default::default(),
        }
    }

    /// Processes the next batch, and updates its count and its notices to those that the whole
    /// selection keeps.
    pub(crate) fn add<O: Observer>(&mut self, batch: &mut Batch, observer: &mut O) -> Result<()> {
        let (roles, before, mut place) = (self.roles.clone(), self.choice.chosen, 0);
        let symbols = self.symbols.clone();
        batch.for_each_item(&mut |item| {
            place += 1;
            let (event, matches) = match item {
                _ if self.choice.is_at_limit() => return Ok(()),
                Item::Chosen(event) => (event, true),
                Item::Unchosen(event) => (event, false),
                Item::Label(label) => {
                    self.add_label(label);
                    return Ok(());
                }
            };
            let outcomes = self.choice.test(event, matches);
            let matches = matches && self.choice.admits_event(outcomes.as_ref());
            let at = &mut Moment {
                event,
                place: place - 1,
                time: 0,
                machine: self.machine,
                thread: 0,
                category: "",
                has_class: roles.is_some(),
                is_idle: false,
                is_sample: false,
                symbols: symbols.as_deref(),
                matches,
                is_chosen: self.choice.choose(event, matches)?,
                outcomes: outcomes.as_ref(),
            };
            match &roles {
                Some(roles) => self.add_declared(at, &roles[event.origin.class as usize], observer),
                None => self.add_by_kind(at, observer),
            }
            Ok(())
        })?;
        batch.count = self.choice.chosen - before;
        batch.is_last = self.choice.is_at_limit() || self.is_past_range::<O>();
        batch.notices.retain(|notice| self.add_notice(notice, observer));
        Ok(())
    }

    /// Ends the current input.
    pub(crate) fn close<O: Observer>(&mut self, observer: &mut O) {
        self.announce_early_losses(0, observer);
        self.close_spans(Ending::Open, observer);
        self.close_intervals(observer);
        self.scheduler = Default::default();
    }

    /// The times of the first and of the latest event of the current input.
    pub(crate) fn extent(&self) -> Option<(i128, i128)> {
        self.first.zip(self.now)
    }

    fn add_label(&mut self, label: Label<'_>) {
        match label {
            Label::Process { pid, name } => self.threads.name_process(self.machine, pid, name),
            Label::Thread { pid, tid, name } => {
                let thread = self.threads.find(self.machine, tid, pid);
                self.threads.name_thread(thread, name);
            }
            Label::Other => self.tally.omitted += 1,
        }
    }

    /// Whether nothing that is still to come can matter.
    fn is_past_range<O: Observer>(&self) -> bool {
        let end = *self.choice.range.end();
        let awaits_an_end = || match O::PURPOSE {
            Purpose::Timeline if !self.choice.has_criteria => false,
            Purpose::Scheduling => self.scheduler.has_any_woken_by(end),
            _ => self.spans.has_any_begun_by(end),
        };
        self.choice.is_in_order && self.now > Some(end) && !awaits_an_end()
    }

    /// Moves on to the time of an event, and returns whether the output can hold that time. A
    /// chosen event that is left out is counted.
    #[inline(always)]
    fn advance<O: Observer>(&mut self, at: &Moment<'_>, observer: &mut O) -> bool {
        let duration = at.event.duration.filter(|&nanos| nanos > 0);
        let fits = self.wild_times.as_ref().is_none_or(|wild| match at.is_chosen {
            true => wild.admits(Some(at.time), duration),
            false => wild.fits(Some(at.time), duration),
        });
        if !fits {
            return false;
        }
        if self.first.is_none() {
            self.first = Some(at.time);
            observer.start(self.choice.range.clone());
            self.announce_early_losses(at.time.max(*self.choice.range.start()), observer);
        }
        self.apply_losses(at, observer);
        self.now = Some(at.time);
        true
    }
}
