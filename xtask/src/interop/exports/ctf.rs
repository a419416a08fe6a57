//! The other formats as CTF, in babeltrace2.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{convert, corpus};
use crate::interop::Interop;
use crate::project::{command, text};

/// Each format's column of `expected.tsv` that counts its events.
const COUNTS: [(&str, &str); 3] = [("fxt", "events"), ("xray", "records"), ("apitrace", "calls")];
/// FXT's answers count these as other records.
const NO_FXT_EVENTS: [&str; 4] = ["log", "context_switch", "wakeup", "sample"];
/// Its times need more than 64 bits, which the export refuses.
const BEYOND_THE_CLOCK: &str = "public/fdr-log-version-1.xray";
/// babeltrace2 is slow.
const MAX_EVENTS: usize = 50_000;

pub(super) fn run(interop: &mut Interop) {
    for (format, column) in COUNTS {
        let name = format!("babeltrace2 prints every event of the {format} corpus as CTF");
        interop.check(&name, |interop| check(interop, format, column));
    }
}

fn check(interop: &Interop, format: &str, column: &str) -> Result<()> {
    let answers = fs::read_to_string(corpus(format)?.join("expected.tsv"))?;
    let mut rows = answers.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let heading = rows.next().unwrap_or_default();
    let place = heading.iter().position(|it| *it == column).context("no such column")?;
    let mut checked = 0;
    for row in rows {
        let path = corpus(format)?.join(row[0]);
        let is_whole = command(&interop.tracewire, &[&"check", &path]).output()?.status.success();
        if !is_whole || row[0] == BEYOND_THE_CLOCK {
            continue;
        }
        let expected @ ..=MAX_EVENTS = row[place].parse()? else { continue };
        let copy = convert(interop, &[&path], "as-ctf", &["--to=ctf"])?;
        let printed = text(&mut command("babeltrace2", &[&copy]))?;
        let is_other = |line: &str, kind| line.contains(&format!(" {{ kind = \"{kind}\""));
        let events = printed.lines().filter(|line| line.starts_with('['));
        let found =
            events.filter(|line| !NO_FXT_EVENTS.iter().any(|it| is_other(line, it))).count();
        ensure!(found == expected, "{} has {found} events, not {expected}", row[0]);
        checked += 1;
    }
    ensure!(checked >= 8, "only {checked} traces are small and whole");
    Ok(())
}
