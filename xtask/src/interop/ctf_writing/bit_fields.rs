//! GNU bit fields against structs that gcc has compiled.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, ensure};
use ctf_writer::dynamic::metadata::{Metadata, StreamClass};
use ctf_writer::dynamic::{self, Event, Value};
use ctf_writer::{CtfEvent, CtfStream, Options, TraceWriter, Version};

use super::events::fresh;
use crate::interop::Interop;
use crate::project::{command, output, text};

const UNITS: [(&str, u64); 4] = [("char", 8), ("short", 16), ("int", 32), ("long long", 64)];
/// The proposal's own example, and then a wider unit.
const DERIVED: &str = "short f0:12; short f1:5; unsigned int f2:20; unsigned char f3:7;";

#[derive(CtfEvent)]
#[ctf(align = 64)]
struct Derived {
    #[ctf(bits = 12, unit = 16)]
    f0: i16,
    #[ctf(bits = 5, unit = 16)]
    f1: i8,
    #[ctf(bits = 20, unit = 32)]
    f2: u32,
    #[ctf(bits = 7, unit = 8)]
    f3: u8,
}

#[derive(CtfStream)]
enum Events {
    Derived(Derived),
}

/// The members of a struct, which are both C and TSDL, and their values.
type Case = (String, Vec<i64>);

fn random_cases() -> impl Iterator<Item = Case> {
    let mut state = 1u64;
    let mut next = move |below: u64| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) % below
    };
    std::iter::repeat_with(move || {
        let (mut members, mut values) = (String::new(), Vec::new());
        for index in 0..2 + next(8) {
            let (unit, unit_bits) = UNITS[next(4) as usize];
            let (size_bits, is_signed) = (1 + next(unit_bits), next(2) == 1);
            _ = write!(
                members,
                "{}signed {unit} f{index}:{size_bits}; ",
                if is_signed { "" } else { "un" }
            );
            let value = (next(1 << 52) << 11 | 1).cast_signed() >> (63 - size_bits.min(63));
            values.push(if is_signed { !(value >> 1) } else { value });
        }
        (members, values)
    })
}

/// The bytes of each struct, without the zeros at its end.
fn compiled(interop: &Interop, cases: &[Case]) -> Result<Vec<Vec<u8>>> {
    let mut source = String::from("#include <stdio.h>\nint main(void) {\n");
    for (members, values) in cases {
        let values: Vec<_> = values.iter().map(|value| format!("{value}LL")).collect();
        writeln!(
            source,
            "{{ static union {{ struct {{ {members} }} s; char b[128]; }} u = {{{{ {} }}}};",
            values.join(", ")
        )?;
        source += "fwrite(u.b, 128, 1, stdout); }\n";
    }
    let (file, program) =
        (interop.scratch.join("bit_fields.c"), interop.scratch.join("bit_fields"));
    fs::write(&file, source + "}\n")?;
    output(&mut command("gcc", &[&"-Wall", &"-Werror", &file, &"-o", &program]))?;
    Ok(output(&mut command(program, &[]))?
        .chunks(128)
        .map(|bytes| trimmed(bytes).to_vec())
        .collect())
}

fn trimmed(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

pub(super) fn check(interop: &Interop) -> Result<()> {
    let derived = (DERIVED.to_owned(), vec![-378, -16, 0xfedcb, 99]);
    let cases: Vec<_> = [derived].into_iter().chain(random_cases().take(200)).collect();
    let (expected, options) =
        (compiled(interop, &cases)?, Options::new().with_version(Version::V1_6));
    let ends_with = |trace: &std::path::Path, bytes| -> Result<bool> {
        Ok(trimmed(&fs::read(trace.join("stream_00000"))?).ends_with(bytes))
    };

    let trace = fresh(interop)?;
    let mut stream = TraceWriter::<Events>::create_with(&trace, &options)?.stream()?;
    stream.write(&Derived { f0: -378, f1: -16, f2: 0xfedcb, f3: 99 })?;
    stream.finish()?;
    ensure!(ends_with(&trace, &expected[0])?, "the derive lays `{DERIVED}` out otherwise");

    // The writer's bytes are gcc's, and the reader finds the values in them.
    for ((members, values), expected) in cases.iter().zip(&expected) {
        let model = Metadata::parse(format!(
            "trace {{ major = 1; minor = 6; }};
             stream {{ packet {{ context_type = struct {{ uint content_size; uint packet_size; }}; }}; }};
             event {{ name = e; fields = struct {{ {members} }}; }};"
        ))?;
        let trace = fresh(interop)?;
        let mut writer = dynamic::TraceWriter::create(&trace, &options)?;
        let class = writer.add_stream_class(
            &StreamClass::default().with_events(model.streams()[0].events()),
            None,
        )?;
        let (stream, payload) = (
            writer.add_stream(class, None)?,
            Vec::from_iter(values.iter().copied().map(Value::Signed)),
        );
        writer.write(stream, &Event::new(class.event_class(0), 0).with_payload(&payload))?;
        writer.finish()?;
        ensure!(ends_with(&trace, expected)?, "we lay `{members}` out otherwise");
        let line =
            text(&mut command(&interop.tracewire, &[&"convert", &trace, &"--to=jsonl", &"-o-"]))?;
        let event: serde_json::Value = serde_json::from_str(&line)?;
        let read = event["fields"]
            .as_object()
            .context("no fields")?
            .values()
            .map(serde_json::Value::as_i64);
        ensure!(read.eq(values.iter().copied().map(Some)), "we read `{members}` otherwise");
    }
    Ok(())
}
