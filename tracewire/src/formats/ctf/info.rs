//! `info`: one summary for each recording.

use std::collections::HashMap;

use ctf_reader::Recording;
use ctf_reader::metadata::{ClockOrigin, EnvValue, Metadata};

use super::CtfSource;
use super::reading::Next;
use crate::info::Detail;
use crate::{Format, Info, Job, Result};

pub(super) fn describe(source: &CtfSource, job: &mut Job<'_>) -> Result<Vec<Info>> {
    let trace = &source.trace;
    let mut infos: Vec<_> = trace.recordings().map(introduce).collect();
    let places: HashMap<_, _> =
        trace.recordings().zip(0..).map(|(it, place)| (std::ptr::from_ref(it), place)).collect();
    let place_of =
        |recording: &Recording| places.get(&std::ptr::from_ref(recording)).copied().unwrap_or(0);
    let stream_places: Vec<usize> =
        trace.streams().iter().map(|stream| place_of(stream.recording())).collect();
    let (mut by_stream, mut by_class) =
        (vec![0; trace.streams().len()], vec![0; trace.classes().count()]);

    let mut reading = source.read(&job.selection, job.events_left())?;
    loop {
        match reading.next()? {
            Next::Event(event) => {
                let stream = event.packet().stream_index();
                by_stream[stream] += 1;
                by_class[event.class().index()] += 1;
                event.time().inspect(|&time| infos[stream_places[stream]].add_time(time));
            }
            Next::Notice(notice) => {
                // A trace that was skipped whole has no summary of its own.
                let owner = trace
                    .streams()
                    .iter()
                    .position(|it| it.path().parent() == notice.path().parent());
                infos
                    .get_mut(owner.map_or(0, |stream| stream_places[stream]))
                    .into_iter()
                    .for_each(|it| it.add_notice(&notice));
                job.report(&notice);
            }
            Next::Waiting | Next::Unchosen(_) | Next::Skipped => {}
            Next::End => break,
        }
    }
    job.spend(reading.count);

    for ((stream, events), place) in trace.streams().iter().zip(by_stream).zip(stream_places) {
        let name = stream.path().strip_prefix(stream.recording().path()).unwrap_or(stream.path());
        infos[place].streams.push((name.display().to_string(), events));
        infos[place].events += events;
    }
    for (class, events) in trace.classes().zip(by_class).filter(|(_, events)| *events > 0) {
        *infos[place_of(class.recording())].classes.entry(class.name().to_owned()).or_default() +=
            events;
    }
    Ok(infos)
}

/// What the metadata alone says.
fn introduce(recording: &Recording) -> Info {
    let metadata = recording.metadata();
    let mut info = Info::new(recording.path(), Format::Ctf);
    info.version = Some(metadata.version().to_string());
    info.producer = producer(metadata);
    info.details
        .extend(metadata.uuid().map(|uuid| ("uuid".into(), Detail::Text(uuid.to_string()))));
    for (name, value) in metadata.environment() {
        let detail =
            value.as_integer().map_or_else(|| Detail::Text(value.to_string()), Detail::Number);
        info.details.push((format!("env.{name}"), detail));
    }
    for clock in metadata.clocks() {
        let origin =
            if *clock.origin() == ClockOrigin::UnixEpoch { ", from the Unix epoch" } else { "" };
        info.details.push((
            format!("clock.{}", clock.id()),
            Detail::Text(format!("{} Hz{origin}", clock.frequency())),
        ));
    }
    let declared: usize = metadata.streams().iter().map(|stream| stream.events().len()).sum();
    info.details.push(("declared_event_classes".into(), Detail::Number(declared as i128)));
    info
}

fn producer(metadata: &Metadata) -> Option<String> {
    let name = metadata.env("tracer_name").and_then(EnvValue::as_str)?;
    let parts = ["tracer_major", "tracer_minor", "tracer_patch", "tracer_patchlevel"];
    let version: Vec<_> =
        parts.into_iter().filter_map(|part| Some(metadata.env(part)?.to_string())).collect();
    Some(format!("{name} {}", version.join(".")).trim_end().to_owned())
}
