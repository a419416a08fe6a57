//! babeltrace2 must print the values that went into the writer.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ctf_writer::{
    ByteOrder, CtfEvent, CtfStream, CtfType, Header, Options, Outcome, PacketWriter, Ring, Sink,
};

use crate::interop::Interop;
use crate::project::{cargo, command, output, text};

#[derive(CtfType, Clone, Copy, Debug)]
#[ctf(bits = 2)]
enum Mode {
    Slow,
    Fast,
}

#[derive(CtfEvent)]
struct Bits {
    #[ctf(bits = 3)]
    s3: i8,
    /// In hexadecimal, babeltrace2 2.0 would show any number of 61 to 63 bits as zero.
    #[ctf(bits = 61)]
    u61: u64,
    mode: Mode,
    #[ctf(bits = 1)]
    flag: bool,
    #[ctf(align = 1)]
    real: f32,
    #[ctf(byte_order = big)]
    port: u16,
    #[ctf(align = 64)]
    s64: i64,
}

#[derive(CtfType)]
enum Answer {
    #[ctf(name = "int")]
    Number(u32),
    Pair {
        x: u8,
        y: f64,
    },
}

#[derive(CtfEvent)]
#[ctf(name = "app:lists")]
struct Lists<'a> {
    text: &'a str,
    #[ctf(len = 12)]
    padded: &'a str,
    #[ctf(bits = 5)]
    items: &'a [u8],
    rows: [&'a [u16]; 1],
    answer: Answer,
    maybe: Option<i16>,
}

#[derive(CtfStream)]
enum Events<'a> {
    Bits(Bits),
    #[ctf(id = 100_000)]
    Lists(Lists<'a>),
}

/// Writes the event for `n`, and returns what babeltrace2 should print after the time.
fn write(
    writer: &mut PacketWriter<Events<'_>, [u8; 256], impl FnMut() -> u64, impl Sink>,
    n: u64,
) -> Result<Option<String>> {
    let seed = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (is_odd, real) = (seed >> 63 == 1, (n % 1000) as f32 / 4.0);
    let (outcome, line) = if !n.is_multiple_of(3) {
        let (s3, u61, port, s64) = (seed as i8 >> 5, seed >> 3, seed as u16, seed.cast_signed());
        let (mode, bit) = (if is_odd { Mode::Fast } else { Mode::Slow }, u8::from(is_odd));
        let line = format!(
            "bits: {{ s3 = {s3}, u61 = {u61}, mode = ( \"{mode:?}\" : container = {bit} ), \
             flag = ( \"{is_odd}\" : container = {bit} ), real = {real}, port = {port}, s64 = {s64} }}"
        );
        (writer.write(&Bits { s3, u61, mode, flag: is_odd, real, port, s64 })?, line)
    } else {
        let (text, item, row) = (&*format!("n° {n}"), seed as u8 >> 3, seed as u16);
        let (items, answer, maybe, varying) = match is_odd {
            true => (
                &[item, 31][..],
                Answer::Number(7),
                Some(-2),
                [
                    &*format!("2, items = [ [0] = {item}, [1] = 31 ]"),
                    "( \"_int\" : container = 0 ), answer = { 7 }",
                    "( \"some\" : container = 1 ), maybe = { -2 }",
                ]
                .map(str::to_owned),
            ),
            false => (
                &[][..],
                Answer::Pair { x: 1, y: -0.5 },
                None,
                [
                    "0, items = [ ]",
                    "( \"Pair\" : container = 1 ), answer = { { x = 1, y = -0.5 } }",
                    "( \"none\" : container = 0 ), maybe = { { } }",
                ]
                .map(str::to_owned),
            ),
        };
        let [items_shown, answer_shown, maybe_shown] = varying;
        let line = format!(
            "app:lists: {{ text = \"{text}\", padded = \"{text}\", _items_len = {items_shown}, \
             rows = [ [0] = {{ _value_len = 1, value = [ [0] = {row} ] }} ], \
             _answer_tag = {answer_shown}, _maybe_tag = {maybe_shown} }}"
        );
        (writer.write(&Lists { text, padded: text, items, rows: [&[row]], answer, maybe })?, line)
    };
    Ok((outcome == Outcome::Written).then_some(line))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    /// Steps on both sides of what each header holds.
    LongSteps,
    /// A 12-bit counter that wraps every few events.
    NarrowClock,
    FullSink,
    Ring,
}

pub(super) fn run(interop: &mut Interop) {
    for case in [Case::LongSteps, Case::NarrowClock, Case::FullSink, Case::Ring] {
        interop.check(&format!("babeltrace2 prints what we write: {case:?}"), |interop| {
            for order in [ByteOrder::Little, ByteOrder::Big] {
                for header in [Header::Compact, Header::Large] {
                    let bits = if case == Case::NarrowClock { 12 } else { 64 };
                    let options = Options::new()
                        .with_byte_order(order)
                        .with_header(header)
                        .with_clock_bits(bits);
                    check(&fresh(interop)?, case, &options)
                        .map_err(|it| it.context(format!("{order:?} {header:?}")))?;
                }
            }
            Ok(())
        });
    }
    for (example, count, last) in
        [("record", 1200, "timeout: "), ("firmware", 0, "reason = \"brown-out\"")]
    {
        interop.check(&format!("babeltrace2 reads the example `{example}`"), |interop| {
            let trace = fresh(interop)?;
            output(cargo(&["run", "--package=ctf-writer", "--example", example]).arg(&trace))?;
            let printed = text(&mut command("babeltrace2", &[&trace]))?;
            ensure!(printed.lines().count() >= count, "events are missing");
            ensure!(
                printed.lines().last().is_some_and(|line| line.contains(last)),
                "the end is missing"
            );
            Ok(())
        });
    }
}

pub(super) fn fresh(interop: &Interop) -> Result<PathBuf> {
    Ok(tempfile::tempdir_in(&interop.scratch)?.keep())
}

fn check(trace: &Path, case: Case, options: &Options<'_>) -> Result<()> {
    let (now, is_full, bytes) = (Cell::new(0), Cell::new(false), RefCell::new(Vec::<u8>::new()));
    let clock = || if case == Case::NarrowClock { now.get() % 4096 } else { now.get() };
    let sink = |packet: &[u8]| {
        bytes.borrow_mut().extend(packet.iter().filter(|_| !is_full.get()));
        !is_full.get()
    };
    let mut plain = PacketWriter::new([0; 256], clock, sink, options)?;
    let mut recorder = PacketWriter::new([0; 256], clock, Ring::new([0; 5 * 256]), options)?;
    let steps = [1, 1 << 26, (1 << 27) - 1, 1 << 27, 0, (1 << 32) - 1, 1 << 32, 1 << 45];
    let mut expected = Vec::new();
    for n in 0..1000 {
        now.set(now.get() + if case == Case::LongSteps { steps[n as usize % 8] } else { 1500 });
        is_full.set(case == Case::FullSink && n / 100 % 2 == 1);
        let line = if case == Case::Ring { write(&mut recorder, n) } else { write(&mut plain, n) }?;
        expected.extend(line.map(|line| format!("[{:020}] {line}", now.get())));
    }
    is_full.set(false);
    ensure!(plain.flush()? && recorder.flush()?, "the sink is full");
    recorder.sink().packets().for_each(|packet| bytes.borrow_mut().extend(packet));
    let mut metadata = String::new();
    options.write_metadata::<Events<'_>>(&mut metadata)?;
    fs::write(trace.join("metadata"), metadata)?;
    fs::write(trace.join("stream"), &*bytes.borrow())?;

    let done = command("babeltrace2", &[&"--clock-cycles", &"--no-delta", &trace]).output()?;
    let (printed, warnings) = (String::from_utf8(done.stdout)?, String::from_utf8(done.stderr)?);
    ensure!(done.status.success(), "babeltrace2 fails: {warnings}");
    let count = printed.lines().count();
    let is_whole =
        if case == Case::Ring { (10..50).contains(&count) } else { count == expected.len() };
    ensure!(is_whole, "babeltrace2 prints {count} of {} events", expected.len());
    if let Some((theirs, ours)) =
        printed.lines().rev().zip(expected.iter().rev()).find(|(a, b)| a != b)
    {
        bail!("\n  wrote   {ours}\n  printed {theirs}");
    }
    let losses = warnings
        .split("Tracer discarded ")
        .filter_map(|it| it.split(' ').next()?.parse::<usize>().ok());
    let lost = losses.sum::<usize>();
    ensure!(
        lost == 1000 - expected.len() && (lost > 0) == (case == Case::FullSink),
        "{lost} events are reported lost"
    );
    Ok(())
}
