//! Firmware that writes FXT.
#![no_std]

use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{Argument, BlobType, Error, EventKind, Thread};

/// Records a sample in `memory`, and returns the size of the trace.
pub fn record(memory: &mut [u8], clock: fn() -> u64, level: u16) -> Result<usize, Error> {
    let thread = Thread::new(1, 1);
    let mut writer = Writer::in_buffer(memory, Options::new().with_ticks_per_second(32_768))?;
    writer.name_thread(thread, "main")?;
    let mut span = writer.span(clock, thread, "adc", "sample", &[])?;
    span.event(
        EventKind::Counter(0),
        clock(),
        thread,
        "adc",
        "level",
        &[Argument::new("mV", level)],
    )?;
    span.blob("raw", BlobType::DATA, &level.to_le_bytes())?;
    span.end(&[])?;
    Ok(writer.bytes().len())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
