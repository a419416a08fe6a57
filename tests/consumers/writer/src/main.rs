//! A program whose only dependency is `ctf-writer`.
#![deny(warnings)]

use ctf_writer::{CtfEvent, CtfStream, Options, PacketWriter, Ring, Uuid};

#[derive(CtfEvent)]
struct Boot {
    image: Uuid,
}

#[derive(CtfStream)]
enum Events {
    Boot(Boot),
}

fn main() -> Result<(), ctf_writer::Error> {
    let ring = Ring::new([0; 128]);
    let mut writer = PacketWriter::<Events, _, _, _>::new([0; 128], || 0, ring, &Options::new())?;
    writer.write(&Events::Boot(Boot { image: Uuid::max() }))?;
    assert!(writer.flush()? && writer.sink().memory().contains(&0xff));
    Ok(())
}
