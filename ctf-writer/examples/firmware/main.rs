//! A flight recorder as firmware would have it. Only `main`, which stands in for the debugger that
//! fetches the ring, uses `std`:
//!
//!     cargo run -p ctf-writer --example firmware -- DIR && babeltrace2 DIR

mod device;

use std::fs;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: firmware DIR")?);
    let mut timer = 0u16;
    let read_timer = move || {
        timer = timer.wrapping_add(5000);
        u64::from(timer)
    };
    let recorder = device::run(read_timer)?;

    let mut metadata = String::new();
    device::describe(&mut metadata)?;
    fs::create_dir_all(&directory)?;
    fs::write(directory.join("metadata"), metadata)?;
    Ok(fs::write(directory.join("stream"), recorder.sink().packets().collect::<Vec<_>>().concat())?)
}
