//! The replies of a relay daemon, and the packets in them as chunks of a live stream.
#![no_main]

use std::io::{self, Cursor, Read, Write};
use std::time::Duration;

use ctf_reader::metadata::Metadata;
use ctf_reader::{Block, LiveStream, OpenOptions};
use lttng_live::{Error, Options, Relay, Start, Update};

/// Gives its bytes whatever is asked.
struct Replies(Cursor<Vec<u8>>);

impl Read for Replies {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Replies {
    fn write(&mut self, request: &[u8]) -> io::Result<usize> {
        Ok(request.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Polls, as the iterator would sleep. Each round takes a reply, so the bytes come to an end.
fn view(bytes: &[u8], updates: &mut Vec<Update>) -> Result<(), Error> {
    let options = Options::new().with_timeout(Duration::ZERO);
    let relay = Relay::from_transport(Replies(Cursor::new(bytes.to_vec())), &options)?;
    let (mut viewer, mut ids) = (relay.attach("h", "s", Start::Beginning)?, Vec::new());
    while !viewer.has_ended() {
        let polled = ids.iter().try_for_each(|&id| viewer.poll_stream(id));
        let polled = polled.and_then(|()| viewer.poll_session());
        while let Some(update) = viewer.take_update() {
            if let Update::Stream(stream) = &update {
                ids.push(stream.id());
            }
            updates.push(update);
        }
        polled?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut updates = Vec::new();
    _ = view(bytes, &mut updates);
    let mut trace = OpenOptions::new().open(&[] as &[&str]).expect("there is nothing to fail");
    let (mut text, mut stream, mut block) = (Vec::new(), LiveStream::new(0), Block::new());
    for update in updates {
        match update {
            Update::Metadata { bytes, .. } => {
                text.extend(bytes);
                match Metadata::parse(&text) {
                    Ok(first) if trace.recordings().len() == 0 => {
                        _ = trace.add_recording("", first)
                    }
                    Ok(longer) => trace.extend_metadata(0, longer),
                    Err(_) => {}
                }
            }
            Update::Packet(packet) if trace.recordings().len() > 0 => {
                let chunk = trace.chunk(0, "".into(), packet.offset_bytes(), packet.into_bytes());
                assert!(chunk.whole_bytes() <= chunk.bytes().len());
                chunk.has_undeclared_event(&trace);
                stream.push(&trace, &chunk);
                while stream.read(&mut block).unwrap_or(false) {
                    std::hint::black_box(format!("{block:?}"));
                }
            }
            _ => {}
        }
    }
});
