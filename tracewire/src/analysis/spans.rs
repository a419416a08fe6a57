//! A row for each span.

use super::activity::{Activity, End, Ending, Moment, Observer, Purpose, Span, Threads};
use super::report::{Cell, Column, Ranking, Row, Unit};
use crate::engine::Input;
use crate::model::owned::Store;
use crate::model::slot;
use crate::model::text::json;
use crate::model::value::fields;
use crate::{Error, Fields, Job, Report, ReportOptions, Result, TimelineOptions, Value};

/// The place of the column `duration`.
const DURATION: usize = 2;
/// Rows that need no sorting are delivered once there are this many.
const CHUNK_ROWS: usize = 4096;

/// Gives `deliver` the rows as soon as their order is final, and returns those that are left at the
/// end.
pub(crate) fn gather(
    inputs: &[Input],
    job: &mut Job<'_>,
    options: &TimelineOptions,
    rows: &ReportOptions,
    mut deliver: impl FnMut(&[Column], Vec<Row>) -> Result<()>,
) -> Result<Report> {
    if !rows.keys.is_empty() {
        return Err(Error::usage("spans have a row each; it is `stats` that groups them"));
    }
    let columns = vec![
        Column::new("name", Unit::Text),
        Column::new("time", Unit::Time),
        Column::new("duration", Unit::Nanos),
        Column::new("self_duration", Unit::Nanos).titled("self"),
        Column::new("depth", Unit::Count),
        Column::new("pid", Unit::Id),
        Column::new("tid", Unit::Id),
        Column::new("procname", Unit::Text),
        Column::new("fields", Unit::Json),
    ];
    let sort = rows.sort.clone().or(rows.top.map(|_| "duration".to_owned()));
    let ranking = Ranking::new(columns, &ReportOptions { sort, ..rows.clone() })?;
    let mut spans = Spans { ranking, begins: Vec::new() };
    Activity::new(&options.with_all_names()).run(inputs, job, &mut spans, |spans| {
        let ready = spans.ranking.take_ready(CHUNK_ROWS);
        ready.map_or(Ok(()), |rows| deliver(spans.ranking.columns(), rows))
    })?;
    Ok(spans.ranking.finish())
}

struct Spans {
    ranking: Ranking,
    /// By slot, the fields that the begin of each open span has.
    begins: Vec<Store>,
}

impl Observer for Spans {
    const PURPOSE: Purpose = Purpose::Spans;

    fn begin(&mut self, _: &mut Threads, at: &Moment<'_>, span: &Span) {
        let store = slot(&mut self.begins, span.slot);
        store.clear();
        at.event.fields.map(|fields| store.add_fields(fields));
    }

    fn end(&mut self, threads: &mut Threads, span: &Span, end: &End<'_>) {
        let duration = Cell::Integer(end.nanos.into());
        if !end.is_chosen
            || end.ending != Ending::Timed
            || !self.ranking.may_keep(DURATION, &duration)
        {
            return;
        }
        let thread = &threads[span.thread];
        self.ranking.push(vec![
            Cell::Text(span.name.span.to_string()),
            Cell::Integer(span.begin),
            duration,
            Cell::Integer(end.nanos.saturating_sub(span.inner_nanos).into()),
            Cell::Integer(span.depth.unwrap_or(0) as i128),
            Cell::integer(thread.pid),
            Cell::integer(thread.tid),
            Cell::name(&thread.name.text),
            join_fields(&self.begins[span.slot], end.at.and_then(|at| at.event.fields)),
        ]);
    }
}

/// Returns the fields of both events as JSON. A field that the end has with another value gets the
/// prefix `end_`.
fn join_fields(begin: &dyn Fields, end: Option<&dyn Fields>) -> Cell {
    let is_same = |a: Value<'_>, b: Value<'_>| match a.as_integer() {
        Some(number) => b.as_integer() == Some(number),
        None => {
            let mut texts = [Vec::new(), Vec::new()];
            texts.iter_mut().zip([a, b]).for_each(|(text, value)| json::push_value(text, value));
            texts[0] == texts[1]
        }
    };
    let both = fields(|visit| {
        begin.for_each(visit);
        end.inspect(|end| {
            end.for_each(&mut |name, value| match begin.find(name, |it| is_same(it, value)) {
                Some(true) => {}
                Some(false) => visit(&format!("end_{name}"), value),
                None => visit(name, value),
            })
        });
    });
    let mut text = Vec::with_capacity(128);
    json::push_object(&mut text, &both);
    Cell::Json(String::from_utf8(text).unwrap_or_default())
}
