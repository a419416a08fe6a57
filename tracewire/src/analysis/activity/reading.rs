//! Gets ready for an input, and decides what is asked of its reader.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use wildmatch::WildMatch;

use super::choice::Choice;
use super::losses::Losses;
use super::open_spans::Family;
use super::roles::{Meaning, Role, RoleFinder};
use super::{Activity, Observer, Purpose, kinds, linux};
use crate::engine::{Batches, Input, Report, Scan, TimeOrder, WildTimes};
use crate::input::{Need, Outline, Recorded, Request};
use crate::model::filter::Criteria;
use crate::{Format, Job, Notice, Result, Selection, Severity};

pub(crate) const UNNAMED_IN_XRAY: &str = "some functions have only their id; pass the build that was traced with --binary, \
    and then each instrumented library in the order of loading";

/// How the events of one input are read.
pub(crate) struct Reading {
    pub(crate) request: Request,
    order: TimeOrder,
    /// Some spans may overlap, or be chosen only after they have begun.
    pub(crate) has_late_decisions: bool,
}

impl Reading {
    pub(crate) fn batches(&self, scan: &Scan, input: &Input) -> Batches {
        scan.batches_as_asked(input, &self.request).in_order(&self.order)
    }

    /// Returns the same batches for a preliminary reading, which another will follow.
    fn preliminary_batches(&self, scan: &Scan, input: &Input) -> Batches {
        let request = Request { is_preliminary: true, ..self.request.clone() };
        scan.batches_as_asked(input, &request).in_order(&self.order)
    }
}

impl Activity {
    /// Reads all `inputs`. `after_batch` can take what the observer has gathered.
    pub(crate) fn run<O: Observer>(
        &mut self,
        inputs: &[Input],
        job: &mut Job<'_>,
        observer: &mut O,
        mut after_batch: impl FnMut(&mut O) -> Result<()>,
    ) -> Result<()> {
        self.options.check(inputs, &mut job.report)?;
        for input in inputs {
            let request = Request::new(Need::Events);
            let reading = self.open(input, O::PURPOSE, request, &job.scan, &mut job.report)?;
            for batch in reading.batches(&job.scan, input) {
                let mut batch = batch?;
                self.add(&mut batch, observer)?;
                after_batch(observer)?;
                batch.notices.iter().for_each(&mut job.report);
                if batch.is_last {
                    break;
                }
            }
            self.close(observer);
            after_batch(observer)?;
            self.report(input, O::PURPOSE, job)?;
        }
        Ok(())
    }

    /// Runs `observer` over the input that has just been opened, on a copy of the state, so that
    /// `self` does not change.
    pub(crate) fn dry_run(
        &self,
        (input, reading): (&Input, &Reading),
        scan: &Scan,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let mut copy = self.clone();
        copy.wild_times = self.wild_times.as_ref().map(|_| WildTimes::viewable().into());
        for batch in reading.preliminary_batches(scan, input) {
            let mut batch = batch?;
            copy.add(&mut batch, observer)?;
            if batch.is_last {
                break;
            }
        }
        copy.close(observer);
        Ok(())
    }

    /// Prepares for the next input. This may read some or all of the input once.
    pub(crate) fn open(
        &mut self,
        input: &Input,
        purpose: Purpose,
        request: Request,
        scan: &Scan,
        report: &mut Report<'_>,
    ) -> Result<Reading> {
        let (outline, mut selection) = (input.outline(), scan.selection_for(input, report)?);
        self.choice = Choice::take(&mut selection, purpose, outline);
        self.losses = Losses::new(input.source.restart_times());
        self.wild_times = (purpose == Purpose::Timeline).then(|| WildTimes::viewable().into());
        let mut reading = Reading {
            request: Request {
                selection,
                wants_unchosen: true,
                is_prompt: request.is_prompt || self.choice.has_limit(),
                ..request
            },
            order: TimeOrder::default(),
            has_late_decisions: self.choice.has_criteria || self.choice.has_time_range(),
        };
        if outline.recordings.is_empty() {
            // The marks of inputs that cannot be read go at the end of the one before.
            if self.threads.machines.is_empty() {
                self.threads.add_machine("");
            }
            reading.has_late_decisions = false;
            return Ok(reading);
        }
        (self.format, self.offset_nanos) = (outline.format, outline.offset_nanos);
        (self.first, self.now, self.roles) = (None, None, None);
        (self.spans, self.names) = Default::default();
        self.symbols =
            outline.symbols.clone().filter(|it| self.options.has_all_names || it.is_asked_for());
        self.machine = self.threads.machines.len();
        let machines = self.add_machines(outline);
        if outline.classes.is_some() {
            let roles = self.assign_roles(input, &machines);
            // A thread moves between streams, so with only some packets its events would pair
            // wrongly.
            let has_state = |it: &Role| it.begins.is_some() || it.meaning.is_about_threads();
            let selection = &mut reading.request.selection;
            if let Some(shard) = selection.shard.take_if(|_| roles.iter().any(has_state))
                && !shard.owns(input.place)
            {
                let what =
                    "spans and schedules need all of its events, so another shard reads it whole";
                report(&Notice::new(Severity::Note, &outline.path, what));
                selection.limit = Some(0);
            }
            if !outline.has_pipe && selection.limit != Some(0) {
                self.preview(input, &roles, purpose, selection, scan)?;
                self.names.number_callbacks();
            }
            if purpose.has_spans() {
                choose_spans_by_name(&mut reading.request.selection.criteria, outline, &roles);
            }
            if purpose == Purpose::Scheduling {
                let only = names_of(outline, &roles, Meaning::is_about_threads);
                reading.request.selection.criteria.only = Some(only);
                reading.request.wants_unchosen = false;
                reading.request.follows_threads = true;
            }
            reading.has_late_decisions &= roles.iter().any(|role| role.begins.is_some());
            reading.has_late_decisions |= may_overlap(&roles);
            self.roles = Some(roles);
        } else if outline.format == Format::Fxt && !outline.has_pipe {
            reading.request.batch_events = 4096;
            let lane_of = kinds::lanes(self.options.clone());
            reading.order = TimeOrder::survey(reading.preliminary_batches(scan, input), lane_of)?;
            reading.has_late_decisions |= reading.order.mixes_kinds_of_spans;
        }
        reading.has_late_decisions |= outline.classes.is_none() && !self.options.spans.is_empty();
        Ok(reading)
    }

    /// Says what could not be shown as it is, and counts the events against the job's limit.
    pub(crate) fn report(
        &mut self,
        input: &Input,
        purpose: Purpose,
        job: &mut Job<'_>,
    ) -> Result<()> {
        let path = &input.outline().path;
        job.scan.spend(self.choice.chosen);
        if let Some(wild_times) = &self.wild_times {
            wild_times.report(path, self.choice.chosen, &mut job.report)?;
        }
        std::mem::take(&mut self.tally).report(path, purpose, job);
        let shows_names = self.options.has_all_names || purpose == Purpose::Statistics;
        if shows_names && self.format == Format::Xray && self.names.has_bare_ids() {
            job.report(&Notice::new(Severity::Note, path, UNNAMED_IN_XRAY));
        }
        Ok(())
    }

    /// Returns the machine of each recording. A kernel trace and the user-space traces of its host
    /// speak of the same threads.
    fn add_machines(&mut self, outline: &Outline) -> Vec<usize> {
        let mut by_host = HashMap::default();
        let machine_of = |Recorded { name, host, release, .. }: &Recorded| {
            let mut add = || self.threads.add_machine(host.as_ref().unwrap_or(name));
            let machine = match host {
                Some(host) => *by_host.entry(host.clone()).or_insert_with(add),
                None => add(),
            };
            let kernel = &mut self.threads.machines[machine].kernel;
            *kernel = kernel.or(release.as_deref().and_then(linux::version));
            machine
        };
        outline.recordings.iter().map(machine_of).collect()
    }

    fn assign_roles(&mut self, input: &Input, machines: &[usize]) -> Arc<[Role]> {
        let roles = RoleFinder::new(&self.options, input).roles(machines);
        for role in &roles {
            self.threads.machines[role.machine].is_linux |= role.meaning == Meaning::Switch;
        }
        self.has_interrupts =
            roles.iter().any(|it| matches!(it.begins, Some(Family::Interrupt(_))));
        roles.into()
    }

    /// Reads ahead to learn about threads. Names and processes are often stated late, and the
    /// thread that runs at the start is known only when it stops.
    fn preview(
        &mut self,
        input: &Input,
        roles: &[Role],
        purpose: Purpose,
        selection: &Selection,
        scan: &Scan,
    ) -> Result<()> {
        let only = names_of(input.outline(), roles, Meaning::is_worth_a_preview);
        if only.is_empty() {
            return Ok(());
        }
        // These reports name threads at their end, so they need only know who runs at the start.
        let may_stop = matches!(purpose, Purpose::Statistics | Purpose::Scheduling)
            && !selection.has_time_range()
            && !roles.iter().any(|role| matches!(role.meaning, Meaning::Ros2(_)));
        let begin = selection.has_time_range().then(|| selection.time_range(0)).transpose()?;
        let begin = begin.map(|range| *range.start());
        let mut request = Request {
            is_preliminary: true,
            ignores_intersection: true,
            follows_threads: true,
            ..Request::new(Need::Events)
        };
        request.selection.criteria.only = Some(only);
        let mut preview = linux::Preview::default();
        for batch in scan.batches_as_asked(input, &request) {
            let batch = batch?;
            batch.for_each(|event| {
                let role = &roles[event.origin.class as usize];
                let is_past = begin.is_some_and(|begin| event.time < Some(begin));
                match role.meaning {
                    Meaning::Ros2(fact) => self.learn_of_ros2(role, fact, event),
                    Meaning::Zephyr(step) => self.preview_zephyr(role, step, event, is_past),
                    _ => self.preview_linux(role, event, is_past, &mut preview),
                }
                Ok(())
            })?;
            batch.notices.iter().for_each(|notice| preview.add_notice(notice, begin));
            if may_stop && preview.settled_cpus() >= input.outline().streams {
                break;
            }
        }
        preview.finish(&mut self.scheduler);
        Ok(())
    }
}

/// Lets a pattern that matches no event choose the events of the spans that it matches, because
/// reports show the span's name.
fn choose_spans_by_name(criteria: &mut Criteria, outline: &Outline, roles: &[Role]) {
    let mut unmatched = criteria.names.clone();
    unmatched.retain(|glob| !outline.names().any(|name| glob.matches(name)));
    for (name, role) in outline.names().zip(roles) {
        let span = &*role.name.span;
        if role.begins.or(role.ends).is_some() && unmatched.iter().any(|glob| glob.matches(span)) {
            criteria.misses.see_name(span);
            criteria.names.push(WildMatch::new(name));
        }
    }
}

fn names_of(
    outline: &Outline,
    roles: &[Role],
    is_wanted: fn(Meaning) -> bool,
) -> Arc<BTreeSet<String>> {
    let wanted = outline.names().zip(roles).filter(|(_, role)| is_wanted(role.meaning));
    Arc::new(wanted.map(|(name, _)| name.to_owned()).collect())
}

/// Whether spans may overlap. Those of a single family nest, unless they have ids or are callbacks.
fn may_overlap(roles: &[Role]) -> bool {
    let mut families = roles.iter().filter_map(|role| role.begins);
    families.next().is_some_and(|first| {
        matches!(first, Family::Identified(_) | Family::Callback) || families.any(|it| it != first)
    })
}
