//! `drain URL` fetches a live session from its beginning to its end, decodes nothing, and prints how
//! many packets and bytes came.

use std::error::Error;

use lttng_live::{Options, Relay, Start, Update, Url};

fn main() -> Result<(), Box<dyn Error>> {
    let url: Url = std::env::args().nth(1).ok_or("usage: drain URL")?.parse()?;
    let (target, name) = url.session().ok_or("the URL names no session")?;

    let (mut packets, mut size_bytes) = (0, 0);
    for update in Relay::connect(&url, &Options::new())?.attach(target, name, Start::Beginning)? {
        if let Update::Packet(packet) = update? {
            (packets, size_bytes) = (packets + 1, size_bytes + packet.bytes().len());
        }
    }
    println!("{packets} packets, {size_bytes} bytes");
    Ok(())
}
