//! The CTF reader against babeltrace2, and the metadata printers against the corpus.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ctf_metadata::Metadata;

use super::Interop;
use crate::project::{command, output, shared, text};

/// Traces that babeltrace2 2.0 prints as 2.1 does.
const TRACES: [&str; 3] = [
    "babeltrace/pass/wk-heartbeat-u",
    "babeltrace/pass/session-rotation",
    "tracecompass/pass/cyg-profile",
];

const OPTIONS: &[&[&str]] = &[
    &[],
    &["--clock-gmt", "--clock-date"],
    &["--clock-seconds", "--clock-offset=-3", "--clock-offset-ns=999999999"],
    &["--clock-cycles"],
    &["--no-delta"],
    &["--names=none"],
    &["--names=all"],
    &["--names=header,context", "--no-delta"],
    &["--names=scope,payload"],
    &["--fields=all"],
    &["--fields=all", "--names=all"],
    &["--fields=loglevel,trace:domain"],
];

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    let corpus = shared("corpus/ctf")?;
    for options in OPTIONS {
        interop.check(&format!("babeltrace2's text with {options:?}"), |interop| {
            TRACES.iter().try_for_each(|trace| same_text(interop, &corpus.join(trace), options))
        });
    }
    interop.check("babeltrace2's time ranges", |interop| {
        let trace = corpus.join(TRACES[0]);
        same_text(interop, &trace, &["--begin=1351532897.587", "--end=1351532897.590"])?;
        same_text(interop, &trace, &["--timerange=13:48:17.587,13:48:17.590"])?;
        same_text(interop, &trace, &["--clock-gmt", "--begin=2012-10-29 17:48:17.588"])
    });
    interop.check("babeltrace2's stream intersection", |interop| {
        let traces = [
            "intersection-3eventsintersectreverse",
            "intersection-onestream",
            "lttng-crash",
            "lttng-event-after-packet",
        ];
        traces.iter().try_for_each(|it| {
            same_text(interop, &corpus.join("babeltrace/pass").join(it), &["--stream-intersection"])
        })
    });
    let valid = valid_1_8_traces(&corpus)?;
    interop.check("every valid 1.8 metadata prints back as an equal model", |_| {
        valid.iter().try_for_each(|trace| {
            let metadata = Metadata::parse(fs::read(trace.join("metadata"))?)?;
            ensure!(
                Metadata::parse(metadata.to_tsdl()?)? == metadata,
                "{} differs",
                trace.display()
            );
            Ok(())
        })
    });
    interop.check("every valid 1.8 trace has the same events under CTF 2 metadata", |interop| {
        valid.iter().try_for_each(|trace| {
            let copy = with_printed_metadata(interop, trace, "ctf2")?;
            let events = |path: &Path| {
                text(
                    command(&interop.tracewire, &[&"convert", &path, &"--to=jsonl", &"-o-"])
                        .current_dir(path),
                )
            };
            let [ours, theirs] = [events(&copy)?, events(trace)?];
            let is_event = |line: &&str| !line.starts_with(r#"{"kind":"loss""#);
            ensure!(
                ours.lines().filter(is_event).eq(theirs.lines().filter(is_event)),
                "{} differs",
                trace.display()
            );
            Ok(())
        })
    });
    interop.check("babeltrace2 reads the TSDL that we print", |interop| {
        let traces = [
            TRACES[0],
            "recorded/barectf-be",
            "recorded/lttng-types",
            "tracecompass/pass/flipping-endianness",
        ];
        traces.iter().map(|trace| corpus.join(trace)).try_for_each(|trace| {
            let copy = with_printed_metadata(interop, &trace, "tsdl")?;
            let [ours, theirs] =
                [&copy, &trace].map(|path| output(&mut command("babeltrace2", &[path])));
            ensure!(ours? == theirs?, "{} differs", trace.display());
            Ok(())
        })
    });
    Ok(())
}

fn same_text(interop: &Interop, trace: &Path, options: &[&str]) -> Result<()> {
    let commands = [command(&interop.tracewire, &[&"print"]), command("babeltrace2", &[])];
    let [ours, theirs] = commands
        .map(|mut it| text(it.arg(trace).args(options).env("TZ", "EST5EDT,M3.2.0,M11.1.0")));
    let (ours, theirs) = (ours?, theirs?);
    ensure!(!theirs.is_empty(), "babeltrace2 prints nothing of {}", trace.display());
    if let Some((ours, theirs)) =
        ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs)
    {
        bail!("{}:\n  ours   {ours}\n  theirs {theirs}", trace.display());
    }
    ensure!(ours == theirs, "{}: the number of lines differs", trace.display());
    Ok(())
}

pub(super) fn valid_1_8_traces(corpus: &Path) -> Result<Vec<PathBuf>> {
    valid_traces(corpus, "1.8")
}

/// Each directory with a metadata file, in the corpus cases that are valid CTF of that `version`.
pub(super) fn valid_traces(corpus: &Path, version: &str) -> Result<Vec<PathBuf>> {
    let table = fs::read_to_string(corpus.join("expected.tsv"))?;
    let cases = table.lines().filter_map(|line| line.split_once(&format!("\t{version}\tpass\t")));
    let mut pending: Vec<_> = cases.map(|(case, _)| corpus.join(case)).collect();
    let mut traces = Vec::new();
    while let Some(directory) = pending.pop() {
        pending.extend(entries(&directory)?.into_iter().filter(|entry| entry.is_dir()));
        traces.extend(directory.join("metadata").is_file().then_some(directory));
    }
    ensure!(traces.len() > 250, "only {} traces were found", traces.len());
    Ok(traces)
}

fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    directory.read_dir()?.map(|entry| Ok(entry?.path())).collect()
}

/// A copy of `trace` whose metadata we have printed in `language`.
fn with_printed_metadata(interop: &Interop, trace: &Path, language: &str) -> Result<PathBuf> {
    let copy = tempfile::tempdir_in(&interop.scratch)?.keep();
    for file in
        entries(trace)?.iter().filter(|entry| entry.is_file() && !entry.ends_with("metadata"))
    {
        fs::copy(file, copy.join(file.file_name().unwrap_or_default()))?;
    }
    let printed =
        output(&mut command(&interop.tracewire, &[&"metadata", &trace, &"--to", &language]))?;
    fs::write(copy.join("metadata"), printed)?;
    Ok(copy)
}
