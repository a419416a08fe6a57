//! What `info` says of a trace.

use std::collections::BTreeMap;

use super::{Apitrace, Found};
use crate::apitrace::Counts;
use crate::info::Detail;
use crate::{Format, Info, Job, Result};

/// Calls of further threads are counted together, so that a hostile file cannot fill memory.
const MAX_THREADS: u64 = 10_000;

pub(super) fn describe(trace: &mut Apitrace, job: &mut Job<'_>) -> Result<Info> {
    let mut info = Info::new(&trace.path, Format::Apitrace);
    let (mut total, mut frames, mut incomplete) = (Counts::default(), 0, 0);
    let mut functions = crate::apitrace::PerFunction::default();
    let mut threads = BTreeMap::<u64, u64>::new();
    trace.each_call(
        job,
        |_| true,
        |found| {
            match found {
                Found::Call(call, _) => {
                    functions.add(call);
                    frames += u64::from(call.function().role().ends_frame());
                    incomplete += u64::from(call.is_incomplete());
                    *threads.entry(call.thread().min(MAX_THREADS)).or_default() += 1;
                }
                Found::Notice(notice) => info.add_notice(notice),
            }
            Ok(())
        },
    )?;
    for (name, counts) in functions.by_name() {
        total += counts;
        info.classes.insert(name, counts.calls);
    }
    info.events = total.calls;
    let label = |thread| match thread {
        MAX_THREADS => "(other threads)".into(),
        _ => format!("thread {thread}"),
    };
    info.streams = threads.into_iter().map(|(thread, calls)| (label(thread), calls)).collect();

    let (reader, binary) = (&trace.reader, !trace.from_text);
    let header = reader.header();
    info.version = binary.then(|| header.version().to_string());
    let number = |number: u64| Some(Detail::Number(number.into()));
    let container = if binary { reader.container().to_string() } else { "lossless text".into() };
    let api = reader.api().map_or("Unknown API".into(), |api| api.to_string());
    let details = [
        ("semantic_version", number(header.semantic_version())),
        ("container", Some(Detail::Text(container))),
        ("api", Some(Detail::Text(api))),
        ("frames", number(frames)),
        ("draws", number(total.draws)),
        ("incomplete_calls", number(incomplete)),
        ("file_bytes", trace.size_bytes.and_then(number)),
        ("unpacked_bytes", number(reader.offset_bytes())),
        ("blob_bytes", number(total.blob_bytes)),
    ];
    info.details.extend(details.into_iter().filter_map(|(key, it)| Some((key.into(), it?))));
    for (name, value) in header.properties().collect::<BTreeMap<_, _>>() {
        let [name, value] = [name, value].map(String::from_utf8_lossy);
        info.details.push((format!("property.{name}"), Detail::Text(value.into())));
    }
    Ok(info)
}
