//! Records a trace from several threads, with every kind of field:
//!
//!     cargo run -p ctf-writer --example record -- DIR && babeltrace2 DIR

use ctf_writer::{CtfEvent, CtfStream, CtfType, Error, RawStr, TraceWriter, Uuid};

#[derive(CtfEvent)]
#[ctf(name = "net:rx", log_level = 6)]
struct Rx<'a> {
    #[ctf(bits = 12)]
    length: u16,
    #[ctf(bits = 4)]
    priority: i8,
    #[ctf(base = 16)]
    flags: u32,
    #[ctf(byte_order = big)]
    port: u16,
    is_retry: bool,
    peer: &'a str,
    #[ctf(len = 8)]
    device: RawStr<'a>,
    #[ctf(base = 16, len_bits = 8)]
    head: &'a [u8],
}

#[derive(CtfEvent)]
#[ctf(name = "job:done")]
struct Done {
    job: Uuid,
    state: State,
    status: Status,
    load: [f32; 3],
    position: Point,
    samples: Vec<i16>,
    result: Answer,
    note: Option<String>,
}

#[derive(CtfEvent)]
struct Timeout;

#[derive(CtfType)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(CtfType)]
enum State {
    Idle,
    Running,
}

#[derive(CtfType)]
#[ctf(labels("success" = 200..=299, "not found" = 404))]
struct Status(u16);

#[derive(CtfType)]
enum Answer {
    Count(u64),
    Failure { code: i32 },
}

/// Every event has it.
#[derive(CtfType)]
struct Request {
    request: u32,
}

/// Every packet has it.
#[derive(CtfType)]
struct Worker {
    worker: u8,
}

#[derive(CtfStream)]
#[ctf(context = Request, packet_context = Worker)]
enum Server<'a> {
    Rx(Rx<'a>),
    Done(Done),
    Timeout(Timeout),
}

fn work(trace: &TraceWriter<Server<'_>>, worker: u8) -> Result<(), Error> {
    let mut stream = trace.stream_with(Worker { worker })?;
    for request in 0..100 {
        let (context, is_odd) = (Request { request }, request % 2 == 1);
        let rx = Rx {
            length: 1500,
            priority: -3,
            flags: 0x11,
            port: 443,
            is_retry: is_odd,
            peer: "example.org",
            device: "eth0".into(),
            head: b"\x16\x03\x01",
        };
        stream.write_in(&context, &rx)?;
        let done = Done {
            job: Uuid::from_u128(request.into()),
            state: if is_odd { State::Idle } else { State::Running },
            status: Status(if is_odd { 404 } else { 204 }),
            load: [0.5, 0.25, 0.125],
            position: Point { x: 1.5, y: -2.0 },
            samples: vec![-1; request as usize % 3],
            result: if is_odd { Answer::Failure { code: -2 } } else { Answer::Count(7) },
            note: is_odd.then(|| format!("request {request}")),
        };
        stream.write_in(&context, &done)?;
        stream.write_in(&context, &Timeout)?;
    }
    stream.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = std::env::args_os().nth(1).ok_or("usage: record DIR")?;
    let trace = &TraceWriter::<Server>::create(directory)?;
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..4).map(|worker| scope.spawn(move || work(trace, worker))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| Ok(thread.join().map_err(|_| "a thread panicked")??))
    })
}
