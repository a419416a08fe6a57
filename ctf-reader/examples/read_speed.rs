//! The benchmark of typed reading: decodes every field of a trace like `examples/lttng`.
//!
//!     read_speed TRACE

use std::hint::black_box;

use ctf_reader::{CtfEvent, CtfStream, CtfType, RawStr, Sequence, Trace};

#[derive(CtfType)]
struct Context<'a> {
    cpu_id: u32,
    vpid: i32,
    vtid: i32,
    procname: RawStr<'a>,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:ints")]
struct Ints {
    s8: i8,
    u8: u8,
    s16: i16,
    u16: u16,
    s32: i32,
    u32: u32,
    s64: i64,
    u64: u64,
    hex64: u64,
    signed_hex16: i16,
    net16: u16,
    net_hex32: u32,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:reals")]
struct Reals {
    f32: f32,
    f64: f64,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:text")]
struct Text<'a> {
    msg: RawStr<'a>,
    state: i32,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:lists")]
struct Lists<'a> {
    fixed: [i32; 3],
    fixed_text: RawStr<'a>,
    _seq_length: u8,
    seq: Sequence<'a, i32>,
    _bytes_length: u16,
    bytes: &'a [u8],
    _seq_text_length: u32,
    seq_text: RawStr<'a>,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:tick")]
struct Tick {
    index: u32,
}

#[derive(CtfEvent)]
#[ctf(name = "sample:empty")]
struct Empty;

#[derive(CtfStream)]
enum Sample<'a> {
    Ints(Ints),
    Reals(Reals),
    Text(Text<'a>),
    Lists(Lists<'a>),
    Tick(Tick),
    Empty(Empty),
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = Trace::open(std::env::args_os().nth(1).ok_or("usage: read_speed TRACE")?)?;
    let (samples, contexts) = (trace.bind::<Sample>()?, trace.bind_context::<Context>()?);
    let (mut events, mut count) = (trace.events(), 0u64);
    while let Some(event) = events.next()? {
        black_box(&contexts.decode(&event)?);
        count += u64::from(black_box(&samples.decode(&event)?).is_some());
    }
    println!("{count}");
    Ok(())
}
