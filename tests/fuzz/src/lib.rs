//! What the fuzz targets share. They go through `tracewire`, so that its printers are tried too.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use ctf_reader::metadata::{Compiler, Limits, Metadata};
use tempfile::TempDir;
use tracewire::{Job, OpenOptions, PrintOptions, Selection, Traces};

/// A few bytes may rightly ask for much work, which would only slow the search.
const MAX_EVENTS: u64 = 2000;
const LIMITS: [(&str, u64); 4] = [
    ("fields", 5000),
    ("elements", 5000),
    ("record-bytes", 1 << 20),
    ("decompressed-bytes", 1 << 20),
];

static SCRATCH: LazyLock<TempDir> =
    LazyLock::new(|| tempfile::tempdir().expect("there is a temporary directory"));

/// Puts `bytes` in a file of this process.
pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = SCRATCH.path().join(name);
    // Some file systems flush a file that is truncated.
    _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).expect("the file is written");
    path
}

/// Counts lines.
struct Lines(u64);

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(str::from_utf8(bytes).is_ok(), "JSON is UTF-8");
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        self.0 += lines.filter(|line| !line.starts_with(br#"{"kind":"loss""#)).count() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads `path` in every way. Errors are welcome; panics, hangs and disagreements are not.
pub fn read_every_way(path: PathBuf, mut options: OpenOptions, selection: Selection) {
    for (name, value) in LIMITS {
        options = options.with_limit(name, value).expect("the limit exists");
    }
    let selection = selection.with_limit(MAX_EVENTS);
    let paths = [path];
    let start = || {
        let job = Job::new(|notice| _ = notice.to_string())
            .with_threads(NonZeroUsize::MIN)
            .with_selection(selection.clone());
        Traces::open(&paths, &options).map(|traces| (traces, job))
    };
    let Ok(counted) = start().and_then(|(traces, mut job)| traces.count(&mut job)) else { return };
    let mut lines = Lines(0);
    if start().and_then(|(traces, mut job)| traces.write_jsonl(&mut job, &mut lines)).is_ok() {
        assert_eq!(lines.0, counted, "`count` is the number of lines");
    }
    _ = start().and_then(|(traces, mut job)| {
        traces.print(&mut job, &PrintOptions::new(), &mut io::sink())
    });
    _ = start()
        .and_then(|(traces, mut job)| traces.info(&mut job))
        .map(|all| all.iter().map(ToString::to_string).count());
}

/// The model of metadata that is valid and not huge.
pub fn compile(text: &[u8]) -> Option<Metadata> {
    let compiler = Compiler::new().with_limits(Limits::default().with_max_fields(5000));
    compiler.compile(text).ok().map(|compiled| compiled.into_metadata())
}
