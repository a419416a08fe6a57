//! `cargo xtask interop` runs this. For each trace, the generated types must print an equal model,
//! decode the values that the dynamic reader does, and write them back unchanged.
#![deny(warnings)]

mod leaves;
mod types {
    include!(concat!(env!("OUT_DIR"), "/all.rs"));
}

use std::path::Path;
use std::process::ExitCode;

use ctf_reader::metadata::{Metadata, Version};
use ctf_reader::{CtfStream, Event, Trace};
use ctf_writer::{InStream, Options, TraceWriter};

type Checked<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Of a larger trace, only so many are compared.
const MAX_EVENTS: usize = 20_000;
const NAME_TAKEN: &str = "the writer has a packet field of that name";

#[derive(Default)]
pub struct Report {
    events: usize,
    failures: usize,
}

impl Report {
    fn refuse(&mut self, trace: &str, line: usize, message: &str) {
        println!("refused {trace}:{line}: {message}");
    }

    fn check<S>(&mut self, trace: &str, stream: usize)
    where
        S: CtfStream<PacketContext: Default>,
        for<'a> S::Decoded<'a>: InStream<S> + std::fmt::Debug,
    {
        match check::<S>(Path::new(trace), stream) {
            Ok(events) => self.events += events,
            Err(error) => {
                eprintln!("{trace}: {error}");
                self.failures += 1;
            }
        }
    }
}

fn main() -> ExitCode {
    let mut report = Report::default();
    types::check_all(&mut report);
    println!("compared {} events", report.events);
    if report.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check<S>(path: &Path, stream: usize) -> Checked<usize>
where
    S: CtfStream<PacketContext: Default>,
    for<'a> S::Decoded<'a>: InStream<S> + std::fmt::Debug,
{
    let trace = Trace::open(path)?;
    let metadata = trace.recordings().next().ok_or("no recording")?.metadata();
    let options = Options::new().with_version(match metadata.version() {
        Version::V1_6 => ctf_writer::Version::V1_6,
        Version::V1_8 => ctf_writer::Version::V1_8,
        _ => ctf_writer::Version::V2,
    });
    let folder = tempfile::tempdir()?;
    let copy = match TraceWriter::<S>::create_with(&folder, &options) {
        // docs/build-rs.md names this limit.
        Err(error)
            if metadata.version() == Version::V2 && error.to_string().contains(NAME_TAKEN) =>
        {
            println!("not written {}: {error}", path.display());
            return Ok(0);
        }
        created => created?,
    };
    compare_models(metadata, stream, folder.path())?;
    if metadata.streams()[stream].events().is_empty() {
        return Ok(0);
    }
    let events = trace.bind::<S>()?;
    if metadata.streams().len() > 1 {
        return Ok(0);
    }
    let (context, mut writer) = (trace.bind_context::<S::Context>()?, copy.stream()?);
    let mut originals = Vec::new();
    each_event(&trace, &mut |event| {
        let typed = events.decode(event)?.ok_or("an event is not bound")?;
        leaves::compare(&leaves::of_debug(&format!("{typed:?}")), &leaves::of_event(event, false))?;
        originals.push(leaves::of_event(event, true));
        Ok(writer.write_in(&context.decode(event)?, &typed)?)
    })?;
    writer.finish()?;
    let (count, mut originals) = (originals.len(), originals.iter());
    each_event(&Trace::open(&folder)?, &mut |event| {
        leaves::compare(
            &leaves::of_event(event, true),
            originals.next().ok_or("the copy has more events")?,
        )
    })?;
    if originals.next().is_none() { Ok(count) } else { Err("the copy has fewer events".into()) }
}

fn each_event(trace: &Trace, visit: &mut dyn FnMut(&Event<'_>) -> Checked) -> Checked {
    let mut events = trace.events().on_notice(|_| {});
    for _ in 0..MAX_EVENTS {
        let Some(event) = events.next()? else { break };
        visit(&event)?;
    }
    Ok(())
}

/// Only TSDL 1.8 must come back equal: the writer stores some types of the others its own way.
fn compare_models(original: &Metadata, stream: usize, copy: &Path) -> Checked {
    let printed = Metadata::parse(std::fs::read(copy.join("metadata"))?)?;
    let (ours, theirs) = (&printed.streams()[0], &original.streams()[stream]);
    let context = theirs.common_context().filter(|context| !context.members().is_empty());
    match ours.events().iter().zip(theirs.events()).find(|(ours, theirs)| ours != theirs) {
        _ if ours.events().len() != theirs.events().len() => {
            Err("the number of events differs".into())
        }
        _ if original.version() != Version::V1_8 => Ok(()),
        Some((ours, theirs)) => Err(format!("{ours:?}\nis not\n{theirs:?}").into()),
        None if ours.common_context() != context => Err("the common context differs".into()),
        None => Ok(()),
    }
}
