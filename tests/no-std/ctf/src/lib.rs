//! Firmware that writes CTF, and its metadata in any version.
#![no_std]

#[path = "../../../../ctf-writer/examples/firmware/device.rs"]
mod device;

use core::fmt::Write;

use ctf_writer::{Error, Options, Version};

/// Records a trace, and returns the number of its packets.
pub fn record(timer: fn() -> u64, metadata: &mut dyn Write) -> Result<usize, Error> {
    device::describe(metadata)?;
    Ok(device::run(timer)?.sink().packets().count())
}

/// Writes the metadata for another version.
pub fn describe(version: Version, metadata: &mut dyn Write) -> Result<(), Error> {
    Options::new().with_version(version).write_metadata::<device::Events>(metadata)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
