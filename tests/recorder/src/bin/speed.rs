//! `speed WORK THREADS COUNT FOLDER` records so many events or spans on each thread, and prints the
//! seconds from the first until all are in their files. `cargo xtask bench recorder` runs it.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;
use std::{env, thread};

use ctf_writer::{CtfEvent, record};
use tracing_perfetto_file::PerfettoLayer;
use tracing_subscriber::prelude::*;

type Outcome = Result<(), Box<dyn Error>>;

/// The same fields as the tracepoint in xtask/lttng.
#[derive(CtfEvent)]
struct Request<'a> {
    id: u64,
    length: u32,
    peer: &'a str,
}

fn requests(count: u64) {
    let peer = black_box("10.0.0.1:443");
    (0..count).for_each(|id| record!(Request { id, length: id as u32 % 1500, peer }));
}

fn events(count: u64) {
    let peer = black_box("10.0.0.1:443");
    (0..count).for_each(|id| tracing::info!(id, length = id as u32 % 1500, peer, "request"));
}

fn spans(count: u64) {
    (0..count).for_each(|id| drop(tracing::info_span!("request", id).entered()));
}

/// Starts the recorder that `name` stands for, and returns what ends it.
fn start(name: &str, folder: &Path) -> Result<Box<dyn FnOnce() -> Outcome>, Box<dyn Error>> {
    if name == "perfetto" {
        let file = File::create(folder.join("trace.pftrace"))?;
        let (layer, guard) = PerfettoLayer::builder(file).with_debug_annotations().build();
        tracing_subscriber::registry().with(layer).init();
        return Ok(Box::new(move || Ok(guard.flush()?)));
    }
    let recording = ctf_tracing::init(folder)?;
    ctf_writer::set_filter(if name == "off" { "off" } else { "" })?;
    Ok(Box::new(|| Ok(recording.finish()?)))
}

fn main() -> Outcome {
    let [_, work, threads, count, folder] = &env::args().collect::<Vec<_>>()[..] else {
        return Err(
            "usage: speed (on|off|perfetto)-(record|events|spans) THREADS COUNT FOLDER".into()
        );
    };
    let (recorder, work): (_, fn(u64)) = match work.split_once('-') {
        Some((recorder, "record")) => (recorder, requests),
        Some((recorder, "events")) => (recorder, events),
        Some((recorder, "spans")) => (recorder, spans),
        _ => return Err("there is no such work".into()),
    };
    let (threads, count): (u32, u64) = (threads.parse()?, count.parse()?);
    let finish = start(recorder, folder.as_ref())?;
    let begin = Instant::now();
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(|| work(count))));
    finish()?;
    println!("{}", begin.elapsed().as_secs_f64());
    Ok(())
}
