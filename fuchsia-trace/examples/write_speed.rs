//! Writes ten million complete events in one of several ways, for `cargo xtask bench fxt` to time.
//!
//! `write_speed plain|interned|by-name|arguments PATH`. The first two write the same bytes.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::{array, env, hint};

use fuchsia_trace::write::{Options, Writer};
use fuchsia_trace::{Argument, EventKind, StringRef, Thread, ThreadRef};

const EVENTS: u64 = 10_000_000;
const NAMES: usize = 16;
const THREAD: Thread = Thread::new(1, 2);

fn main() -> Result<(), Box<dyn Error>> {
    let [_, way, path] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: write_speed plain|interned|by-name|arguments PATH".into());
    };
    let texts: [String; NAMES] = array::from_fn(|number| format!("function_{number}"));
    let texts = texts.each_ref().map(String::as_str);
    let mut writer = Writer::new(File::create(path)?, Options::new())?;
    let (thread, category) = (writer.intern_thread(THREAD)?, writer.intern("bench")?);
    let mut names = [StringRef::EMPTY; NAMES];
    for (name, text) in names.iter_mut().zip(texts) {
        *name = writer.intern(text)?;
    }
    let events = (0..hint::black_box(EVENTS)).map(|n| (n as usize % NAMES, n * 100, n * 100 + 60));
    match way.as_str() {
        "plain" => return plain(writer.finish()?, thread, category, names, events),
        "interned" => {
            for (name, begin, end) in events {
                writer.event(
                    EventKind::DurationComplete(end),
                    begin,
                    thread,
                    category,
                    names[name],
                    &[],
                )?;
            }
        }
        "by-name" => {
            for (name, begin, end) in events {
                writer.event(
                    EventKind::DurationComplete(end),
                    begin,
                    THREAD,
                    "bench",
                    texts[name],
                    &[],
                )?;
            }
        }
        "arguments" => {
            let (size, path) = (writer.intern("size")?, writer.intern("path")?);
            for (name, begin, end) in events {
                let arguments = [Argument::new(size, end), Argument::new(path, texts[name])];
                writer.event(
                    EventKind::DurationComplete(end),
                    begin,
                    thread,
                    category,
                    names[name],
                    &arguments,
                )?;
            }
        }
        _ => return Err(format!("there is no way `{way}`").into()),
    }
    writer.finish()?;
    Ok(())
}

/// The least that any writer must do: three stores for each event, and a write for each buffer.
fn plain(
    mut file: File,
    thread: ThreadRef,
    category: StringRef<'_>,
    names: [StringRef<'_>; NAMES],
    events: impl Iterator<Item = (usize, u64, u64)>,
) -> Result<(), Box<dyn Error>> {
    let ThreadRef::Indexed(thread) = thread else { return Err("the thread is inline".into()) };
    let index = |string: StringRef<'_>| string.index().map_or(0, |index| u64::from(index.get()));
    let common = 0x0004_0034 | u64::from(thread.get()) << 24 | index(category) << 32;
    let headers = names.map(|name| common | index(name) << 48);
    let (mut buffer, mut used) = (vec![[[0; 8]; 3]; 4096], 0);
    for (name, begin, end) in events {
        if used == buffer.len() {
            file.write_all(buffer.as_flattened().as_flattened())?;
            used = 0;
        }
        buffer[used] = [headers[name], begin, end].map(u64::to_le_bytes);
        used += 1;
    }
    Ok(file.write_all(buffer[..used].as_flattened().as_flattened())?)
}
