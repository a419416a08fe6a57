//! Reads a capture of a serial line with types that `build.rs` generates from `kernel.tsdl`:
//!
//!     cargo run -p build-script-example -- examples/build-script/capture.bin

#[expect(unreachable_pub, reason = "generated types are public")]
mod kernel {
    include!(concat!(env!("OUT_DIR"), "/kernel.rs"));
}

use std::fmt::Write;
use std::path::Path;

use ctf_reader::{CtfType, OpenOptions, StreamSource};
use kernel::{ObjectWait, ObjectWaitType, Stream};

fn timeline(capture: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let schema = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernel.tsdl");
    let trace = OpenOptions::new().open_streams(schema, [StreamSource::file(capture)?])?;
    let (kernel, mut events, mut text) = (trace.bind::<Stream>()?, trace.events(), String::new());
    while let Some(event) = events.next()? {
        write!(text, "{:>6} ns  ", event.time().unwrap_or_default())?;
        match kernel.decode(&event)? {
            Some(Stream::ThreadSwitchedIn(thread)) => writeln!(text, "{} runs", thread.name),
            Some(Stream::ObjectWait(ObjectWait { r#type: ObjectWaitType::MUTEX, object })) => {
                writeln!(text, "blocks on the lock {object:#x}")
            }
            Some(Stream::ObjectWait(wait)) => {
                writeln!(text, "waits for a {}", wait.r#type.label().unwrap_or("?"))
            }
            Some(Stream::IsrEnter(_)) | None => writeln!(text, "{}", event.name()),
        }?;
    }
    Ok(text)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let capture = std::env::args_os().nth(1).ok_or("usage: build-script-example CAPTURE")?;
    print!("{}", timeline(capture.as_ref())?);
    Ok(())
}

#[test]
fn the_capture_reads_as_it_was_assembled() {
    let expected = "  1000 ns  main runs\n  2500 ns  blocks on the lock 0x20000140\n  2600 ns  sensor runs\n  \
                    4000 ns  isr_enter\n  4200 ns  waits for a QUEUE\n";
    assert_eq!(timeline("capture.bin".as_ref()).unwrap(), expected);
}
