//! Counts events and times spans.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use foldhash::HashMap;

use super::StatsRow;
use super::groups::Groups;
use crate::analysis::activity::{End, Ending, Moment, Observer, Purpose, Span, Threads};
use crate::analysis::report::{Cell, Row};
use crate::model::slot;
use crate::{Job, Notice, Severity};

/// The number of rows is bounded, because a trace may have a new name or value for each event.
const MAX_ROWS: usize = 100_000;
const OTHERS: &str = "(others)";

/// The keys of a row other than its name. A thread whose process is not yet known is merged into
/// the row of its process only at the end.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Group {
    thread: Option<usize>,
    cpu: Option<u64>,
    values: Row,
}

pub(super) struct Tally {
    groups: Groups,
    rows: Vec<(StatsRow, Group)>,
    /// The number of each name. Where only names count, it is the place of its row.
    names: HashMap<Box<str>, usize>,
    places: HashMap<(usize, Group), usize>,
    /// The number of the name of each class, in the current input.
    class_names: Vec<Option<usize>>,
    /// Where rows are of processes, the thread that stands for each process.
    first_threads: HashMap<usize, usize>,
    /// By slot, the values that the begin of each open span has.
    values: Vec<Row>,
}

impl Tally {
    pub(super) fn new(groups: Groups) -> Self {
        let (rows, names, places, class_names, first_threads, values) = Default::default();
        Self { groups, rows, names, places, class_names, first_threads, values }
    }

    /// The place of the row of a name, if rows have no other keys.
    #[inline]
    fn named_row(&mut self, name: &str) -> usize {
        self.names.get(name).copied().unwrap_or_else(|| {
            let name = if self.rows.len() < MAX_ROWS { name } else { OTHERS };
            *self.names.entry(name.into()).or_insert_with(|| {
                self.rows.push((StatsRow::new(name), Group::default()));
                self.rows.len() - 1
            })
        })
    }

    #[inline(never)]
    fn grouped_row(
        &mut self,
        name: &str,
        (threads, mut thread): (&Threads, usize),
        cpu: Option<u64>,
        values: Row,
    ) -> usize {
        let Groups { by_name, by_thread, by_process, by_cpu, .. } = self.groups;
        if by_process && !by_thread && threads[thread].pid.is_some() {
            thread = *self.first_threads.entry(threads[thread].process).or_insert(thread);
        }
        let group = Group {
            thread: (by_thread || by_process).then_some(thread),
            cpu: cpu.filter(|_| by_cpu),
            values,
        };
        let mut name = if by_name { name } else { "" };
        let mut key = (self.names.get(name).copied().unwrap_or(self.names.len()), group);
        if let Some(&place) = self.places.get(&key) {
            return place;
        }
        if self.rows.len() < MAX_ROWS {
            self.names.insert(name.into(), key.0);
        } else {
            (name, key) = (OTHERS, (usize::MAX, Group::default()));
        }
        *self.places.entry(key).or_insert_with_key(|(_, group)| {
            self.rows.push((StatsRow::new(name), group.clone()));
            self.rows.len() - 1
        })
    }

    pub(super) fn warn_of_missing_fields(&self, path: &Path, job: &mut Job<'_>) {
        for (place, field) in self.groups.fields.iter().enumerate() {
            let has_value =
                |it: &(_, Group)| it.1.values.get(place).is_some_and(|it| *it != Cell::Absent);
            if !self.rows.iter().any(has_value) {
                let what = format!("--by: nothing that was counted has a field `{field}`");
                job.report(&Notice::worded(Severity::Warning, path, what));
            }
        }
    }

    pub(super) fn into_rows(self, threads: &Threads) -> Vec<StatsRow> {
        let (groups, mut joined) = (&self.groups, BTreeMap::<_, StatsRow>::new());
        let columns = groups.columns(super::columns()).len() - super::columns().len();
        for (mut row, Group { thread, cpu, values }) in self.rows {
            let owner = thread.map(|it| if groups.by_thread { it } else { threads[it].process });
            row.group.extend(thread.into_iter().flat_map(|it| groups.task_cells(threads, it)));
            row.group.extend(groups.by_cpu.then(|| Cell::integer(cpu)));
            row.group.extend_from_slice(&values);
            row.group.resize(columns, Cell::Absent);
            let key = (row.name.clone(), owner, cpu, values);
            if !groups.by_name && row.name.is_empty() {
                row.name = label(&row.group, cpu);
            }
            if let Some(earlier) = joined.get_mut(&key) {
                earlier.count += row.count;
                earlier.self_nanos += row.self_nanos;
                earlier.durations.append(&mut row.durations);
                // Some threads of a process may lack its id, so keep the cells that have it.
                earlier.group = row.group.min(std::mem::take(&mut earlier.group));
            } else {
                joined.insert(key, row);
            }
        }
        joined.into_values().collect()
    }
}

/// The name of a row that stands for no event and no span.
fn label(group: &[Cell], cpu: Option<u64>) -> String {
    let text = group.iter().find(|cell| matches!(cell, Cell::Text(_))).and_then(Cell::text);
    let other = || group.iter().rev().find_map(Cell::text).unwrap_or_default().into_owned();
    text.map(String::from).or_else(|| cpu.map(|cpu| format!("CPU {cpu}"))).unwrap_or_else(other)
}

impl Observer for Tally {
    const PURPOSE: Purpose = Purpose::Statistics;

    fn start(&mut self, _: RangeInclusive<i128>) {
        self.class_names.clear();
    }

    #[inline(always)]
    fn event(&mut self, threads: &Threads, at: &Moment<'_>) {
        if !at.is_chosen || self.groups.by_span {
            return;
        }
        let (event, class) = (at.event, at.event.origin.class as usize);
        let place = if !self.groups.has_only_names() {
            let mut values = Row::new();
            self.groups.fill_values(event, &mut values);
            self.grouped_row(event.title(), (threads, at.thread), event.cpu, values)
        } else if let Some(&Some(place)) = self.class_names.get(class) {
            place
        } else {
            let place = self.named_row(event.title());
            *slot(&mut self.class_names, class) = at.has_class.then_some(place);
            place
        };
        self.rows[place].0.count += 1;
    }

    #[inline]
    fn begin(&mut self, _: &mut Threads, at: &Moment<'_>, span: &Span) {
        if !self.groups.fields.is_empty() {
            let values = slot(&mut self.values, span.slot);
            values.clear();
            self.groups.fill_values(at.event, values);
        }
    }

    #[inline]
    fn end(&mut self, threads: &mut Threads, span: &Span, end: &End<'_>) {
        if !end.is_chosen || end.ending != Ending::Timed {
            return;
        }
        let name = if self.groups.by_span { &span.name.span } else { &span.name.event };
        let class = span.name.class.filter(|_| !self.groups.by_span);
        let place = if let Some(&Some(place)) = class.and_then(|it| self.class_names.get(it)) {
            place
        } else if self.groups.has_only_names() {
            self.named_row(name)
        } else {
            let mut values = self.values.get_mut(span.slot).map(std::mem::take).unwrap_or_default();
            end.at.inspect(|at| self.groups.fill_values(at.event, &mut values));
            self.grouped_row(name, (threads, span.thread), span.cpu, values)
        };
        let row = &mut self.rows[place].0;
        row.count += u64::from(self.groups.by_span || end.is_chosen_by_duration);
        row.durations.push(end.nanos);
        row.self_nanos += u128::from(end.nanos.saturating_sub(span.inner_nanos));
    }
}
