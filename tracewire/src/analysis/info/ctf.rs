//! One input of CTF may have several recordings, and each gets a summary.

use ctf_reader::{Recording, Stream};

use super::Info;
use crate::engine::Input;
use crate::input::formats::ctf::{CtfEvents, CtfSource, describe, recording_indexes};
use crate::input::{Need, Request};
use crate::{Format, Job, Result};

pub(super) fn gather(job: &mut Job<'_>, input: &Input, source: &CtfSource) -> Result<Vec<Info>> {
    let trace = &source.trace;
    let introduce =
        |it: &Recording| Info { description: describe(it), ..Info::new(it.path(), Format::Ctf) };
    let mut infos: Vec<_> = trace.recordings().map(introduce).collect();
    let place_of = recording_indexes(trace);
    let stream_places: Vec<usize> =
        trace.streams().iter().map(|stream| place_of(stream.recording())).collect();
    let (mut by_stream, mut by_class) =
        (vec![0; trace.streams().len()], vec![0; trace.classes().count()]);

    job.for_each_batch(input, Request::new(Need::Events), |batch| {
        for event in batch.events_of().into_iter().flat_map(CtfEvents::iter) {
            let stream = event.packet().stream_index();
            by_stream[stream] += 1;
            by_class[event.class().index()] += 1;
            event.time().inspect(|&time| infos[stream_places[stream]].add_time(time));
        }
        for notice in &batch.notices {
            // A trace that was skipped whole has no summary, and its damage is not another's.
            let folder = notice.path().parent();
            let is_there = |it: &Stream| it.paths().any(|path| path.parent() == folder);
            let stream = trace.streams().iter().position(is_there);
            let owner = stream.map(|stream| stream_places[stream]);
            if let Some(place) =
                owner.or_else(|| trace.recordings().position(|it| Some(it.path()) == folder))
            {
                infos[place].add_notice(notice);
            }
        }
        Ok(())
    })?;

    for ((stream, events), place) in trace.streams().iter().zip(by_stream).zip(stream_places) {
        let name = stream.path().strip_prefix(stream.recording().path()).unwrap_or(stream.path());
        infos[place].description.streams.push((name.display().to_string(), events));
        infos[place].events += events;
    }
    for (class, events) in trace.classes().zip(by_class).filter(|(_, events)| *events > 0) {
        *infos[place_of(class.recording())].classes.entry(class.name().to_owned()).or_default() +=
            events;
    }
    Ok(infos)
}
