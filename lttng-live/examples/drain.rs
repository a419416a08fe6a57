//! `drain URL` fetches a live session from its beginning, decodes nothing, and prints how many
//! packets and bytes came. With a second argument, it stops after so many bytes.

use std::error::Error;

use lttng_live::{Options, Relay, Start, Update, Url};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let url: Url = arguments.next().ok_or("usage: drain URL [BYTES]")?.parse()?;
    let max_bytes = arguments.next().map_or(Ok(usize::MAX), |it| it.parse())?;
    let (target, name) = url.session().ok_or("the URL names no session")?;

    let (mut packets, mut size_bytes) = (0, 0);
    for update in Relay::connect(&url, &Options::new())?.attach(target, name, Start::Beginning)? {
        if let Update::Packet(packet) = update? {
            (packets, size_bytes) = (packets + 1, size_bytes + packet.bytes().len());
        }
        if size_bytes >= max_bytes {
            break;
        }
    }
    println!("{packets} packets, {size_bytes} bytes");
    Ok(())
}
