//! The benchmark of writing: a counter for a clock, and 64 KiB packets that stay in memory.
//!
//!     packet_speed fixed|text EVENTS

use std::hint::black_box;

use ctf_writer::{CtfEvent, CtfStream, Options, PacketWriter};

#[derive(CtfEvent)]
struct Fixed {
    a: u32,
    b: u64,
    c: u16,
}

#[derive(CtfEvent)]
struct Text<'a> {
    a: u32,
    text: &'a str,
}

#[derive(CtfStream)]
enum Events<'a> {
    Fixed(Fixed),
    Text(Text<'a>),
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, kind, events] = &arguments[..] else {
        return Err("usage: packet_speed fixed|text EVENTS".into());
    };
    let (mut ticks, mut packets) = (0, 0);
    let clock = || {
        ticks += 1;
        ticks
    };
    let sink = |packet: &[u8]| {
        packets += 1;
        !black_box(packet).is_empty()
    };
    let mut writer =
        PacketWriter::<Events, _, _, _>::new(vec![0; 64 << 10], clock, sink, &Options::new())?;
    let (events, is_text) = (events.parse::<u32>()?, kind == "text");
    // `black_box` keeps the writer in memory and the text unknown, as at a real call site.
    for a in 0..events {
        match is_text {
            true => black_box(&mut writer).write(&Text { a, text: black_box("hello, world") })?,
            false => {
                black_box(&mut writer).write(&Fixed { a, b: u64::from(a) * 3, c: a as u16 })?
            }
        };
    }
    writer.flush()?;
    println!("{packets}");
    Ok(())
}
