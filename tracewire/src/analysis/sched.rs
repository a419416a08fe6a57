//! How long threads have run and waited.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::activity::{Activity, Interval, Observer, Purpose, State, Threads, nanos_between};
use super::report::{Cell, Column, Ranking, Row, Unit, percentile};
use crate::engine::Input;
use crate::model::filter::{Criteria, Matcher};
use crate::model::slot;
use crate::{
    Error, Event, Filter, GroupKey, Job, Notice, Report, ReportOptions, Result, Severity,
    TimelineOptions, Value,
};

/// What a filter can ask of a row.
const FILTER_FIELDS: [&str; 5] = ["pid", "tid", "procname", "name", "cpu"];

/// A trace may name a new CPU in each switch, and the search for a thread's entry must stay short.
const MAX_SEARCHED_CPUS: usize = 1024;

#[derive(Default)]
struct Times {
    /// The time spent running, runnable, blocked and sleeping.
    nanos: [u64; 4],
    switches: u64,
    latencies: Vec<u64>,
    /// The longest of the latencies, and when it began.
    worst: Option<(u64, Reverse<i128>)>,
}

impl Times {
    fn join(&mut self, other: &mut Self) {
        self.nanos
            .iter_mut()
            .zip(other.nanos)
            .for_each(|(sum, nanos)| *sum = sum.saturating_add(nanos));
        self.switches += other.switches;
        self.latencies.append(&mut other.latencies);
        self.worst = self.worst.max(other.worst);
    }

    fn add_cells(&mut self, row: &mut Row) {
        self.latencies.sort_unstable();
        row.extend(self.nanos.map(|nanos| Cell::Integer(nanos.into())));
        row.extend([self.switches, self.latencies.len() as u64].map(|it| Cell::Integer(it.into())));
        row.extend(
            [50, 99, 100].map(|percent| Cell::integer(percentile(&self.latencies, percent))),
        );
        row.push(Cell::integer(self.worst.map(|(_, Reverse(time))| time)));
    }
}

/// The times of a thread on one CPU, or on all.
struct Entry {
    thread: usize,
    cpu: u64,
    /// The place of the thread's entry before this one.
    earlier: Option<usize>,
    times: Times,
}

struct Tally {
    range: RangeInclusive<i128>,
    tells_cpus_apart: bool,
    entries: Vec<Entry>,
    /// By thread, the place of its latest entry.
    latest: Vec<Option<usize>>,
}

impl Tally {
    #[inline]
    fn times(&mut self, thread: usize, cpu: u64) -> &mut Times {
        let (latest, cpu) =
            (slot(&mut self.latest, thread), if self.tells_cpus_apart { cpu } else { 0 });
        let own = std::iter::successors(*latest, |&place| self.entries[place].earlier);
        // A thread that has been on very many CPUs may get a second entry for one. They are joined later.
        let found = own.take(MAX_SEARCHED_CPUS).find(|&place| self.entries[place].cpu == cpu);
        let place = found.unwrap_or_else(|| {
            let earlier = latest.replace(self.entries.len());
            self.entries.push(Entry { thread, cpu, earlier, times: Times::default() });
            self.entries.len() - 1
        });
        &mut self.entries[place].times
    }
}

impl Observer for Tally {
    const PURPOSE: Purpose = Purpose::Scheduling;

    fn start(&mut self, range: RangeInclusive<i128>) {
        self.range = range;
    }

    #[inline]
    fn interval(&mut self, interval: &Interval) {
        let Interval { thread, state, begin, end, cpu, is_wakeup_latency } = *interval;
        let column = match state {
            _ if begin > *self.range.end() || end < *self.range.start() => return,
            State::Dying | State::Dead => return,
            State::Running => 0,
            _ if state.waits_for_cpu() => 1,
            State::Blocked => 2,
            _ => 3,
        };
        let nanos = nanos_between(begin.max(*self.range.start()), end.min(*self.range.end()));
        let is_switch = state == State::Running && self.range.contains(&begin);
        let times = self.times(thread, cpu);
        times.nanos[column] = times.nanos[column].saturating_add(nanos);
        times.switches += u64::from(is_switch);
        if is_wakeup_latency {
            let nanos = nanos_between(begin, end);
            times.latencies.push(nanos);
            times.worst = times.worst.max(Some((nanos, Reverse(begin))));
        }
    }
}

/// What a row stands for.
#[derive(Clone, Copy)]
struct Groups {
    by_thread: bool,
    by_process: bool,
    by_cpu: bool,
}

impl Groups {
    fn new(options: &ReportOptions) -> Result<Self> {
        let known = [GroupKey::Thread, GroupKey::Process, GroupKey::Cpu];
        if !options.keys.iter().all(|key| known.contains(key)) {
            return Err(Error::usage("scheduling can be grouped by thread, process and cpu"));
        }
        let [by_thread, by_process, by_cpu] = known.map(|key| options.has(&key));
        let by_thread = by_thread || options.keys.is_empty();
        Ok(Self { by_thread, by_process: by_process || by_thread, by_cpu })
    }

    /// Takes values for the thread, the process and the CPU, and keeps those that the rows are
    /// grouped by.
    fn pick<T>(self, all: [T; 3]) -> impl Iterator<Item = T> {
        all.into_iter()
            .zip([self.by_thread, self.by_process, self.by_cpu])
            .filter(|it| it.1)
            .map(|it| it.0)
    }

    fn columns(self) -> Vec<Column> {
        let figures = [
            Column::new("name", Unit::Text),
            Column::new("running_ns", Unit::Nanos),
            Column::new("runnable_ns", Unit::Nanos),
            Column::new("blocked_ns", Unit::Nanos),
            Column::new("sleeping_ns", Unit::Nanos),
            Column::new("switches", Unit::Count),
            Column::new("wakeups", Unit::Count),
            Column::new("wakeup_median_ns", Unit::Nanos).titled("median wait"),
            Column::new("wakeup_p99_ns", Unit::Nanos).titled("99%"),
            Column::new("wakeup_max_ns", Unit::Nanos).titled("longest"),
            Column::new("wakeup_max_time", Unit::Time).titled("which began at"),
        ];
        self.pick(["tid", "pid", "cpu"])
            .map(|key| Column::new(key, Unit::Id))
            .chain(figures)
            .collect()
    }

    /// What the entries of one row share.
    fn key(self, threads: &Threads, entry: &Entry) -> (usize, usize, u64) {
        let own = &threads[entry.thread];
        let owner = if self.by_thread {
            entry.thread
        } else if self.by_process {
            own.process
        } else {
            0
        };
        (owner, own.machine, if self.by_cpu { entry.cpu } else { 0 })
    }

    fn row(self, threads: &Threads, entry: &mut Entry) -> Row {
        let (own, cpu) = (&threads[entry.thread], entry.cpu);
        let name = match &threads.machines[..] {
            _ if self.by_thread => Cell::name(&own.name.text),
            _ if self.by_process => Cell::name(&threads.processes[own.process].name.text),
            [_] => Cell::Text(format!("CPU {cpu}")),
            machines => Cell::Text(format!("{}: CPU {cpu}", machines[own.machine].name)),
        };
        let mut row = Row::with_capacity(14);
        row.extend(self.pick([own.tid, own.pid, Some(cpu)]).map(Cell::integer).chain([name]));
        entry.times.add_cells(&mut row);
        row
    }
}

pub(crate) fn gather(
    inputs: &[Input],
    job: &mut Job<'_>,
    options: &ReportOptions,
) -> Result<Report> {
    let groups = Groups::new(options)?;
    let mut ranking = Ranking::new(groups.columns(), options)?;
    let filters = job.scan.selection.criteria.filters.clone();
    filters.iter().try_for_each(|filter| filter.check_only(&FILTER_FIELDS, "scheduling"))?;
    let tells_cpus_apart = groups.by_cpu || filters.iter().any(|filter| filter.asks_for(&["cpu"]));
    let mut tally = Tally {
        range: i128::MIN..=i128::MAX,
        tells_cpus_apart,
        entries: Vec::new(),
        latest: Vec::new(),
    };
    let mut activity = Activity::new(&TimelineOptions::new());
    // Every scheduling event is needed, and the filters choose among the rows instead.
    let criteria = std::mem::take(&mut job.scan.selection.criteria);
    let has_range = job.scan.selection.has_time_range();
    let outcome = activity.run(inputs, job, &mut tally, |_| Ok(()));
    let has_names = !criteria.names.is_empty();
    job.scan.selection.criteria = Criteria { misses: Default::default(), ..criteria };
    outcome?;
    if let Some(input) = inputs.first() {
        let warning =
            |what: &str| Notice::worded(Severity::Warning, &input.outline().path, what.to_owned());
        if has_names {
            job.report(&warning("--event has no effect on scheduling; --where chooses threads"));
        }
        if tally.entries.is_empty() {
            job.report_empty_result(&warning(match has_range {
                true => "no thread is seen to run in this time range; the schedule is known only between events such as `sched_switch`",
                false => "no thread is seen to run; this needs `sched_switch` or another event of a context switch",
            }));
        }
    }

    let (threads, mut entries) = (&activity.threads, tally.entries);
    keep_chosen(&mut entries, filters, threads);
    // The first entry names the row, so put first the threads whose process id was seen. Some of a
    // process's threads may lack it.
    entries.sort_by_cached_key(|it| (groups.key(threads, it), threads[it.thread].pid.is_none()));
    entries.dedup_by(|later, first| {
        let is_same = groups.key(threads, later) == groups.key(threads, first);
        if is_same {
            first.times.join(&mut later.times);
        }
        is_same
    });
    let mut order = Vec::from_iter(
        entries.iter().zip(0..).map(|(it, place)| (Reverse(it.times.nanos[0]), place)),
    );
    order.sort_unstable();
    let wanted = options.top.filter(|_| options.sort.is_none()).unwrap_or(usize::MAX);
    order
        .into_iter()
        .take(wanted)
        .for_each(|(_, place): (_, usize)| ranking.push(groups.row(threads, &mut entries[place])));
    Ok(ranking.finish())
}

fn keep_chosen(entries: &mut Vec<Entry>, filters: Vec<Filter>, threads: &Threads) {
    let mut matcher = Matcher::new(&Criteria { filters, ..Criteria::default() });
    entries.retain(|entry| {
        let thread = &threads[entry.thread];
        let context = [("procname", Value::Text(thread.name.text.as_bytes()))];
        matcher.admits(&Event {
            name: Some(&thread.name.text),
            pid: thread.pid,
            tid: thread.tid,
            cpu: Some(entry.cpu),
            context: Some(&context),
            ..Event::default()
        })
    });
}
