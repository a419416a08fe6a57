//! The real apitrace reads and replays what we write, and agrees with what we print.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Interop;
use crate::project::{command, output, shared, text};

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    let corpus = shared("corpus/apitrace")?;
    let table = fs::read_to_string(corpus.join("expected.tsv"))?;
    for row in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let (name, trace) = (row[0], corpus.join(row[0]));
        if ["cut", "sigkill", "no-eof"].iter().any(|word| name.contains(word)) {
            continue;
        }
        // apitrace 11.1 cannot read zstd; the answer is its text for the same trace in gzip.
        let original = || match row[1] {
            "zstd" => output(&mut command(
                "gzip",
                &[&"-dc", &corpus.join(format!("expected/{name}.txt.gz"))],
            )),
            _ => dump(&trace, &[]),
        };
        interop.check(&format!("{name} is the same repacked and through text"), |it| {
            round_trips(it, &trace, &original()?)
        });
    }
    let threads = corpus.join("recorded/scene-threads.trace");
    interop.check("zstd unpacks our zstd", |it| zstd(it, &threads));
    interop.check("print takes the options of dump", |it| {
        options(it, &corpus.join("recorded/scene-backtraces.trace"))
    });
    interop.check("odd values print as in dump", odd_values);
    interop.check("trim keeps the calls that apitrace keeps", |it| trims(it, &threads));
    interop.check("info and stats agree with apitrace info", |it| {
        frames(it, &corpus.join("public/gltrim-tests/glxgears.trace"))
    });
    interop.check("blobs are those of dump --blobs", |it| {
        blobs(it, &corpus.join("recorded/scene.trace"))
    });
    for name in ["recorded/scene.trace", "recorded/glmark2-build.trace"] {
        interop.check(&format!("{name} replays repacked, through text and trimmed"), |it| {
            replays(it, &corpus.join(name))
        });
    }
    Ok(())
}

fn ours(interop: &Interop, words: &str, path: &Path) -> Command {
    let mut command = Command::new(&interop.tracewire);
    command.args(words.split_whitespace()).arg(path);
    command
}

/// Runs a command of ours that writes a file, and returns that.
fn make(interop: &Interop, words: &str, input: &Path, name: &str) -> Result<PathBuf> {
    let path = interop.scratch.join(name);
    output(ours(interop, words, input).args([OsStr::new("-fo"), path.as_os_str()]))?;
    Ok(path)
}

fn through_text(interop: &Interop, trace: &Path) -> Result<PathBuf> {
    let lines = make(interop, "convert --to jsonl --lossless", trace, "text")?;
    make(interop, "convert --to apitrace", &lines, "from-text")
}

fn dump(trace: &Path, options: &[&str]) -> Result<Vec<u8>> {
    output(command("apitrace", &[&"dump", &"-v", &"--color=never"]).args(options).arg(trace))
}

fn same(what: &str, found: &[u8], wanted: &[u8]) -> Result<()> {
    ensure!(!wanted.is_empty(), "{what}: apitrace printed nothing");
    let [found_text, wanted_text] = [found, wanted].map(String::from_utf8_lossy);
    if let Some((found, wanted)) = found_text.lines().zip(wanted_text.lines()).find(|(a, b)| a != b)
    {
        bail!("{what}: found\n{found:.300}\nwanted\n{wanted:.300}");
    }
    ensure!(found == wanted, "{what}: {} bytes, wanted {}", found.len(), wanted.len());
    Ok(())
}

fn round_trips(interop: &Interop, trace: &Path, wanted: &[u8]) -> Result<()> {
    for container in ["--snappy", "--gzip", "--brotli=4"] {
        let packed = make(interop, &format!("apitrace repack {container}"), trace, "packed")?;
        same(container, &dump(&packed, &[])?, wanted)?;
    }
    same("text", &dump(&through_text(interop, trace)?, &[])?, wanted)
}

fn zstd(interop: &Interop, trace: &Path) -> Result<()> {
    let gzip = make(interop, "apitrace repack --gzip", trace, "gzip")?;
    let stream = output(&mut command("gzip", &[&"-dc", &gzip]))?;
    for container in ["--zstd", "--zstd-seekable"] {
        let packed = make(interop, &format!("apitrace repack {container}"), trace, "packed")?;
        ensure!(output(&mut command("zstd", &[&"-dc", &packed]))? == stream, "{container} differs");
    }
    Ok(())
}

fn options(interop: &Interop, trace: &Path) -> Result<()> {
    let options = "--multiline=no --thread-ids --call-nos=no --arg-names=no --calls=5,20-90/7,400- \
        --calls=frame --calls=*/fbo --calls=100-300/draw";
    options.split_whitespace().try_for_each(|option| {
        let printed = output(&mut ours(interop, &format!("print -v {option}"), trace))?;
        same(option, &printed, &dump(trace, &[option])?)
    })
}

/// What no corpus trace has: wide strings, GUIDs, anonymous members, and floats of every size.
fn odd_values(interop: &Interop) -> Result<()> {
    let guid = |first: u32, last: [u8; 8]| json!({"struct": 0, "value": {"a": first, "b": 0, "c": 0, "d": last}});
    let inner = json!({"struct": 1, "value": {"#0": 1, "x": 2}});
    let mut values = vec![
        json!({"wide": "wide \u{e9}\u{263a}\n\"\u{1f600}"}),
        guid(0, [0xc0, 0, 0, 0, 0, 0, 0, 0x46]),
        guid(26, [11; 8]),
        json!({"struct": 1, "value": {"#0": inner, "x": [[], [null]]}}),
        json!({"human": "text", "machine": {"blob": "AAE="}}),
        json!([{"float": "0xffc00000"}, {"pointer": "0x0"}, i64::MIN, u64::MAX, true]),
    ];
    values.extend((0..9).map(|bits| json!({"bitmask": 2, "value": [bits]})));
    values.extend((1..20_000u64).map(|it| it.wrapping_mul(0x9e37_79b9_7f4a_7c15)).map(
        |bits| json!([{"float": format!("{:#x}", bits >> 32)}, {"double": format!("{bits:#x}")}]),
    ));
    let declarations = [
        json!({"kind": "apitrace", "text_version": 1, "semantic_version": 6}),
        json!({"kind": "function", "name": "f", "parameters": ["a"]}),
        json!({"kind": "struct", "id": 0, "name": "GUID", "members": ["a", "b", "c", "d"]}),
        json!({"kind": "struct", "id": 1, "name": "S", "members": ["", "x"]}),
        json!({"kind": "bitmask", "id": 2, "values": [["NONE", 0], ["BOTH", 3], ["LOW", 1]]}),
    ];
    let calls = values.iter().map(|it| json!({"kind": "call", "name": "f", "args": {"a": it}}));
    let lines: Vec<_> = declarations.into_iter().chain(calls).map(|it| it.to_string()).collect();
    let path = interop.scratch.join("odd.jsonl");
    fs::write(&path, lines.join("\n"))?;
    let trace = make(interop, "convert --to apitrace", &path, "odd")?;
    same("odd values", &output(&mut ours(interop, "print -v", &trace))?, &dump(&trace, &[])?)
}

fn trims(interop: &Interop, trace: &Path) -> Result<()> {
    let theirs = interop.scratch.join("theirs");
    for choice in ["--frames=3-5", "--thread=2", "--frames=1 --calls=2", "--calls=900-5000/draw"] {
        let mut trim = command("apitrace", &[&"trim", &"-o", &theirs]);
        output(trim.args(choice.split(' ')).arg(trace))?;
        let trimmed = make(interop, &format!("apitrace trim {choice}"), trace, "trimmed")?;
        same(choice, &dump(&trimmed, &["--thread-ids"])?, &dump(&theirs, &["--thread-ids"])?)?;
    }
    Ok(())
}

fn frames(interop: &Interop, trace: &Path) -> Result<()> {
    let parse =
        |command: &mut Command| anyhow::Ok(serde_json::from_slice::<Value>(&output(command)?)?);
    let wanted = parse(&mut command("apitrace", &[&"info", &"--dump-frames", &trace]))?;
    let info = parse(&mut ours(interop, "info --json", trace))?;
    let keys = [
        ("api", "API"),
        ("frames", "FramesCount"),
        ("unpacked_bytes", "ActualDataSize"),
        ("file_bytes", "ContainerSize"),
    ];
    for (key, theirs) in keys {
        ensure!(info[key] == wanted[theirs], "{key} is {}, wanted {}", info[key], wanted[theirs]);
    }
    let table = text(&mut ours(interop, "apitrace stats --by frame --format csv", trace))?;
    let mut rows = table.lines().skip(1);
    for (number, it) in wanted["Frames"].as_array().context("no frames")?.iter().enumerate() {
        let start =
            format!("{number},{},{},{},", it["FirstCallId"], it["LastCallId"], it["TotalCalls"]);
        ensure!(rows.next().is_some_and(|row| row.starts_with(&start)), "no row starts {start}");
    }
    Ok(())
}

fn blobs(interop: &Interop, trace: &Path) -> Result<()> {
    let theirs = tempfile::tempdir()?;
    output(command("apitrace", &[&"dump", &"--blobs", &trace]).current_dir(&theirs))?;
    let contents = |folder: &Path| -> Result<Vec<Vec<u8>>> {
        let mut files =
            fs::read_dir(folder)?.map(|it| fs::read(it?.path())).collect::<Result<Vec<_>, _>>()?;
        files.sort();
        Ok(files)
    };
    let found = contents(&make(interop, "apitrace blobs", trace, "blobs")?)?;
    ensure!(!found.is_empty() && found == contents(theirs.path())?, "the blobs differ");
    Ok(())
}

/// Replays a trace in software, and returns the checksum of each frame's picture. The first is left
/// out: it may show uninitialised memory, and differs from run to run.
fn pictures(trace: &Path) -> Result<Vec<String>> {
    let mut replay = command(
        "xvfb-run",
        &[&"--auto-servernum", &"--server-args=-screen 0 320x240x24 -nolisten tcp"],
    );
    replay.args(["glretrace", "--snapshot-prefix=-", "--snapshot-format=MD5"]).arg(trace);
    let sums = text(replay.env("LIBGL_ALWAYS_SOFTWARE", "1"))?;
    let is_sum = |line: &&str| line.len() == 32 && line.bytes().all(|it| it.is_ascii_hexdigit());
    Ok(sums.lines().filter(is_sum).skip(1).map(String::from).collect())
}

fn replays(interop: &Interop, trace: &Path) -> Result<()> {
    let wanted = pictures(trace)?;
    ensure!(
        wanted.len() > 3 && wanted[1] != wanted[2],
        "the original gives the pictures {wanted:?}"
    );
    let repacked = make(interop, "apitrace repack --brotli", trace, "packed")?;
    ensure!(pictures(&repacked)? == wanted, "the repacked trace draws other pictures");
    ensure!(pictures(&through_text(interop, trace)?)? == wanted, "the text draws other pictures");
    let trimmed = make(interop, "apitrace trim --frames 0-3", trace, "trimmed")?;
    ensure!(pictures(&trimmed)? == wanted[..3], "the trimmed trace draws other pictures");
    Ok(())
}
