//! `count` and `check`. They need no order between streams, so threads take a stream each.

use std::hint::black_box;
use std::sync::Mutex;
use std::thread;

use ctf_reader::{Event, Field, Struct, Value};

use super::CtfSource;
use super::reading::{self, Next, Reading};
use crate::{Job, Notice, Result};

/// Each thread holds a buffer and a file.
const MAX_THREADS: usize = 32;

pub(super) fn count(source: &CtfSource, job: &mut Job<'_>) -> Result<u64> {
    tally(source, job, false, |_| {})
}

pub(super) fn check(source: &CtfSource, job: &mut Job<'_>) -> Result<u64> {
    tally(source, job, true, |event| {
        decode_scope(event.common_context());
        event.specific_context().inspect(|scope| decode_all(scope.iter()));
        decode_scope(event.payload());
    })
}

#[inline(always)]
fn decode_scope(scope: Option<Struct<'_>>) {
    let Some(scope) = scope else { return };
    for field in scope.iter() {
        decode(field);
    }
}

#[inline(always)]
fn decode(field: Field<'_>) {
    match field.value() {
        Value::Unsigned(number) => _ = black_box(number),
        Value::Signed(number) => _ = black_box(number),
        Value::Float(number) => _ = black_box(number),
        Value::Text(text) => _ = black_box(text.as_bytes()),
        Value::Array(elements) => decode_all(elements.iter()),
        Value::Struct(members) => decode_all(members.iter()),
        Value::Variant(inner) | Value::Optional(inner) => decode_all([inner].into_iter()),
        Value::Wide(number) => _ = black_box(number.bytes().last()),
        Value::Blob(bytes) => _ = black_box(bytes),
        Value::Bool(value) => _ = black_box(value),
        _ => {}
    }
}

#[inline(never)]
fn decode_all<'a>(fields: impl Iterator<Item = Field<'a>>) {
    for field in fields {
        decode(field);
    }
}

fn tally(
    source: &CtfSource,
    job: &mut Job<'_>,
    is_pedantic: bool,
    visit: impl Fn(&Event<'_>) + Sync,
) -> Result<u64> {
    let drain = |mut reading: Reading, report: &mut dyn FnMut(Notice)| {
        reading.is_pedantic = is_pedantic;
        loop {
            match reading.next()? {
                Next::Event(event) => visit(&event),
                Next::Notice(notice) => report(*notice),
                Next::Waiting | Next::Unchosen(_) | Next::Skipped => {}
                Next::End => return Ok(reading.count),
            }
        }
    };
    if job.events_left() < u64::MAX || source.has_pipe() {
        let count = drain(source.read(&job.selection, job.events_left())?, &mut |notice| {
            job.report(&notice)
        })?;
        job.spend(count);
        return Ok(count);
    }
    source.trace.notices().iter().for_each(|notice| job.report(&notice.into()));
    let (select, rest) = reading::select(source, &job.selection)?;
    let streams: Vec<_> = select.each_stream().collect();
    let outcomes = in_parallel(&streams, job.threads.min(MAX_THREADS), |stream| {
        let mut notices = Vec::new();
        let reading = Reading::new(stream, rest.clone(), u64::MAX, &source.progress);
        (drain(reading, &mut |notice| notices.push(notice)), notices)
    });
    let reported = |(count, notices): (Result<u64>, Vec<Notice>)| {
        notices.iter().for_each(|notice| job.report(notice));
        count
    };
    outcomes.into_iter().map(reported).sum()
}

/// The results of `work` on each of `inputs`, in their order.
fn in_parallel<I: Sync, O: Send>(
    inputs: &[I],
    threads: usize,
    work: impl Fn(&I) -> O + Sync,
) -> Vec<O> {
    let mut outputs: Vec<Option<O>> = inputs.iter().map(|_| None).collect();
    let queue = Mutex::new(inputs.iter().zip(&mut outputs));
    let serve = || {
        while let Some((input, output)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            *output = Some(work(input));
        }
    };
    thread::scope(|scope| {
        // The work gets done however few threads the system grants.
        (1..threads.min(inputs.len()))
            .for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, serve));
        serve();
    });
    outputs.into_iter().flatten().collect()
}
