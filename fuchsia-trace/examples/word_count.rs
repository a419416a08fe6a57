//! Counts words on three threads, and writes a trace of that for <https://ui.perfetto.dev>.
//!
//! `cargo run -p fuchsia-trace --example word_count -- word_count.fxt`

use std::fs::File;
use std::sync::{Mutex, mpsc};
use std::time::Instant;
use std::{env, process, thread};

use fuchsia_trace::write::{Options, Stream, Writer};
use fuchsia_trace::{Argument, EventKind, Thread};

const WORKERS: u64 = 3;
const JOBS: u64 = 12;

type Error = Box<dyn std::error::Error + Send + Sync>;
type Trace = Writer<Stream<File>>;

struct Job {
    id: u64,
    text: String,
}

fn main() -> Result<(), Error> {
    let path = env::args().nth(1).unwrap_or_else(|| "word_count.fxt".into());
    let mut trace =
        Writer::new(File::create(&path)?, Options::new().with_provider(1, "word_count"))?;
    let start = Instant::now();
    let clock = move || start.elapsed().as_nanos() as u64;
    let pid = u64::from(process::id());
    trace.name_process(pid, "word_count")?;

    let (sender, receiver) = mpsc::channel();
    let receiver = &Mutex::new(receiver);
    let words = thread::scope(|scope| {
        let workers: Vec<_> = (1..=WORKERS)
            .map(|number| {
                let (trace, me) = (trace.fork(), Thread::new(pid, pid + number));
                scope.spawn(move || work(trace, clock, me, number, receiver))
            })
            .collect();
        produce(&mut trace, clock, Thread::new(pid, pid), sender)?;
        let counts =
            workers.into_iter().map(|worker| worker.join().map_err(|_| "a worker panicked")?);
        counts.sum::<Result<usize, Error>>()
    })?;
    trace.finish()?;
    println!("counted {words} words; open {path} in https://ui.perfetto.dev");
    Ok(())
}

fn produce(
    trace: &mut Trace,
    clock: impl Fn() -> u64 + Copy,
    me: Thread,
    jobs: mpsc::Sender<Job>,
) -> Result<(), Error> {
    trace.name_thread(me, "main")?;
    for id in 1..=JOBS {
        let mut span = trace.span(clock, me, "queue", "prepare", &[Argument::new("job", id)])?;
        let text = "the quick brown fox ".repeat(5_000 * id as usize);
        // A flow draws an arrow from the slice around its begin to the slice around its end.
        span.event(EventKind::FlowBegin(id), clock(), me, "queue", "job", &[])?;
        span.event(
            EventKind::Counter(0),
            clock(),
            me,
            "queue",
            "jobs",
            &[Argument::new("sent", id)],
        )?;
        jobs.send(Job { id, text })?;
    }
    Ok(())
}

fn work(
    mut trace: Trace,
    clock: impl Fn() -> u64 + Copy,
    me: Thread,
    number: u64,
    jobs: &Mutex<mpsc::Receiver<Job>>,
) -> Result<usize, Error> {
    trace.name_thread(me, format!("worker {number}").as_str())?;
    let mut total = 0;
    while let Some(job) = jobs.lock().ok().and_then(|jobs| jobs.recv().ok()) {
        let mut span = trace.span(clock, me, "work", "count", &[Argument::new("job", job.id)])?;
        span.event(EventKind::FlowEnd(job.id), clock(), me, "queue", "job", &[])?;
        let words = job.text.split_whitespace().count();
        span.end(&[Argument::new("words", words)])?;
        total += words;
    }
    trace.flush()?;
    Ok(total)
}
