//! The keys by which the rows of the statistics are grouped.

use crate::analysis::activity::Threads;
use crate::analysis::report::{Cell, Column, Row, Unit};
use crate::model::text::push_readable;
use crate::{Error, Event, GroupKey, ReportOptions, Result, Value};

pub(super) struct Groups {
    /// Whether the counts are of spans. Otherwise they are of events.
    pub(super) by_span: bool,
    pub(super) by_name: bool,
    pub(super) by_thread: bool,
    pub(super) by_process: bool,
    pub(super) by_cpu: bool,
    pub(super) fields: Vec<String>,
}

impl Groups {
    pub(super) fn new(options: &ReportOptions) -> Result<Self> {
        let [by_event, by_span, by_process, by_thread, by_cpu] =
            [GroupKey::Event, GroupKey::Span, GroupKey::Process, GroupKey::Thread, GroupKey::Cpu]
                .map(|key| options.has(&key));
        if by_event && by_span {
            return Err(Error::usage(
                "a row can stand for an event or for a span, but not for both",
            ));
        }
        let field = |key: &GroupKey| {
            if let GroupKey::Field(name) = key { Some(name.clone()) } else { None }
        };
        let fields = options.keys.iter().filter_map(field).collect();
        let by_name = by_event || by_span || options.keys.is_empty();
        Ok(Self { by_span, by_name, by_thread, by_process, by_cpu, fields })
    }

    pub(super) fn has_only_names(&self) -> bool {
        !(self.by_thread || self.by_process || self.by_cpu) && self.fields.is_empty()
    }

    /// Adds the columns of the keys to the usual `columns`.
    pub(super) fn columns(&self, mut columns: Vec<Column>) -> Vec<Column> {
        let has_task = self.by_thread || self.by_process;
        let own = [
            (has_task, "pid", Unit::Id),
            (self.by_thread, "tid", Unit::Id),
            (has_task, "procname", Unit::Text),
            (self.by_cpu, "cpu", Unit::Id),
        ];
        columns
            .extend(own.into_iter().filter(|it| it.0).map(|(_, key, unit)| Column::new(key, unit)));
        for name in &self.fields {
            let mut key = name.clone();
            while columns.iter().any(|column| column.key() == key) {
                key.insert_str(0, "fields_");
            }
            columns.push(Column::new(&key, Unit::Text));
        }
        if !self.by_name {
            // The name of a row would only repeat the keys.
            columns[0] = columns[0].clone().hidden();
        }
        columns
    }

    /// The cells that say which process or thread a row is of.
    pub(super) fn task_cells(&self, threads: &Threads, thread: usize) -> Row {
        let (pid, own) = (Cell::integer(threads[thread].pid), &threads[thread]);
        if self.by_thread {
            vec![pid, Cell::integer(own.tid), Cell::name(&own.name.text)]
        } else {
            vec![pid, Cell::name(&threads.processes[own.process].name.text)]
        }
    }

    /// Fills the `values` that are still absent from `event`.
    pub(super) fn fill_values(&self, event: &Event<'_>, values: &mut Row) {
        values.resize(self.fields.len(), Cell::Absent);
        for (path, value) in self.fields.iter().zip(values).filter(|it| *it.1 == Cell::Absent) {
            let (field, members) = path.split_once('.').unwrap_or((path, ""));
            let whole = || event.find(path, cell);
            *value = event
                .find(field, |it| follow(it, members))
                .flatten()
                .or_else(whole)
                .unwrap_or(Cell::Absent);
        }
    }
}

/// The cell of the member of `value` that `path` leads to.
fn follow(value: Value<'_>, path: &str) -> Option<Cell> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        _ if path.is_empty() => Some(cell(value)),
        Value::Struct(members) => members.find(name, |member| follow(member, rest))?,
        Value::Variant(option, inner) => follow(*inner, if option == name { rest } else { path }),
        _ => None,
    }
}

fn cell(value: Value<'_>) -> Cell {
    match value {
        Value::Absent => Cell::Absent,
        Value::Signed(_) | Value::Unsigned(_) | Value::Hex(_) => Cell::integer(value.as_integer()),
        _ => {
            let mut text = Vec::new();
            push_readable(&mut text, value);
            Cell::Text(String::from_utf8_lossy(&text).into_owned())
        }
    }
}
