//! Compares a derived stream with a metadata file that is checked in.

use std::fmt::Write;
use std::path::Path;
use std::string::{String, ToString};
use std::{env, format, fs};

use ctf_core::CtfStream;
use ctf_metadata::{Compiler, EventClass, Metadata, Version};
use similar::TextDiff;

use crate::Options;

/// If this variable is `1`, a file that differs is rewritten instead of failing the test.
const UPDATE: &str = "CTF_UPDATE_METADATA";

impl Options<'_> {
    /// For a test: checks that the file at `path` is the metadata of `S` under these options.
    ///
    /// The comparison is by meaning, so comments, spacing, aliases and the order of events may
    /// differ. If the environment variable `CTF_UPDATE_METADATA` is `1`, a file that differs or is
    /// missing is rewritten.
    ///
    /// ```no_run
    /// # use ctf_writer::{CtfEvent, CtfStream, Options};
    /// # #[derive(CtfEvent)] struct Boot;
    /// # #[derive(CtfStream)] enum Events { Boot(Boot) }
    /// # const OPTIONS: Options = Options::new();
    /// OPTIONS.assert_metadata::<Events>("firmware.tsdl");
    /// ```
    ///
    /// # Panics
    ///
    /// If the file and the derived metadata differ, or if either cannot be obtained. The message
    /// shows the lines that differ.
    #[track_caller]
    pub fn assert_metadata<S: CtfStream>(&self, path: impl AsRef<Path>) {
        let (path, stream, mut derived) =
            (path.as_ref(), std::any::type_name::<S>(), String::new());
        if let Err(error) = self.write_metadata::<S>(&mut derived) {
            panic!("`{stream}` has no metadata: {error}");
        }
        let Err(why) = compare(path, stream, &derived) else { return };
        if env::var_os(UPDATE).is_none_or(|value| value != "1") {
            panic!("{why}\nTo write the file anew, run the test with {UPDATE}=1.");
        }
        if let Err(error) = fs::write(path, derived) {
            panic!("cannot write {}: {error}", path.display());
        }
    }
}

fn compare(path: &Path, stream: &str, derived: &str) -> Result<(), String> {
    let file = path.display().to_string();
    let stored = fs::read(path).map_err(|error| format!("cannot read {file}: {error}"))?;
    let [stored, derived] = [(&*file, &*stored), (stream, derived.as_bytes())]
        .map(|(name, content)| normal_form(name, content).map_err(|error| error.to_string()));
    let (stored, derived) = (stored?, derived?);
    if stored == derived {
        return Ok(());
    }
    let mut report = format!("`{stream}` has drifted from {file}:\n--- {file}\n+++ {stream}\n");
    let diff = TextDiff::from_lines(&stored, &derived);
    for hunk in diff.unified_diff().iter_hunks() {
        let before = stored.lines().take(hunk.ops().first().map_or(0, |it| it.old_range().end));
        _ = writeln!(report, "@@ {} @@", place(before));
        for change in hunk.iter_changes() {
            _ = write!(report, "{}{change}", change.tag());
        }
    }
    Err(report)
}

/// Names the block in which `lines` end. Line numbers would not match the file, because the text is
/// normalized.
fn place<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut block, mut name) = ("", None);
    for line in lines {
        if !line.starts_with([' ', '\t', '}']) && line.ends_with('{') {
            (block, name) = (line.trim_matches(['{', ' ', '\x1e']), None);
        }
        let stated = ["name = ", "\"name\": "].iter().find_map(|key| line.trim().strip_prefix(key));
        name = name.or(stated);
    }
    format!("{block} {}", name.unwrap_or_default().trim_end_matches([';', ','])).trim().into()
}

/// The metadata as our own printer spells it, with its events in the order of their ids.
fn normal_form(name: &str, content: &[u8]) -> Result<String, ctf_metadata::Error> {
    let metadata = Compiler::new().with_file_name(name).compile(content)?.into_metadata();
    let streams = metadata.streams().iter().map(|stream| {
        let mut events = stream.events().to_vec();
        events.sort_by_key(EventClass::id);
        stream.clone().with_events(events)
    });
    let sorted: Metadata = metadata.clone().with_streams(streams.collect::<std::vec::Vec<_>>());
    if sorted.version() == Version::V2 { sorted.to_ctf2() } else { sorted.to_tsdl() }
}
