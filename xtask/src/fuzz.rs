//! Runs the targets in tests/fuzz with cargo-fuzz, seeded from the project's own fixtures.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::choose;
use crate::project::{build_example, build_tracewire, cache, cargo, command, output, root};

type Seeds = fn(&Path) -> Result<Vec<Vec<u8>>>;

const TARGETS: &[(&str, Seeds)] = &[
    ("tsdl", |_| {
        read(&[
            "ctf-metadata/tests/data/kitchen-sink.tsdl",
            "examples/lttng/metadata",
            "tracewire-cli/tests/data/ctf16/metadata",
        ])
    }),
    ("ctf2_metadata", |tracewire| {
        let converted = run_on(tracewire, "examples/lttng", &["metadata", "--to=ctf2"])?;
        Ok([read(&["tracewire-cli/tests/data/ctf2-kinds/metadata"])?, vec![converted]].concat())
    }),
    ("ctf_stream", ctf_streams),
    ("filter", |_| {
        let seed = r#"(n == "two" || !(hex < -0x2)) && words[1] =~ "*?" && either.text != 'a' && half >= 1.5"#;
        Ok(vec![seed.into(), "name =~ \"k*\"".into()])
    }),
    ("fxt", fxt_files),
    ("lttng_live", relay_replies),
    ("symbols", |_| {
        read(
            &["root/opt/libgeometry.so", "thumb.elf"]
                .map(|it| format!("tracewire-cli/tests/data/profile/{it}")),
        )
    }),
    ("xray", |_| {
        read(
            &["basic", "ring", "threads"]
                .map(|name| format!("xray-fdr/tests/fixtures/{name}.xray")),
        )
    }),
    ("apitrace", |tracewire| {
        let packed = cache("fuzz")?.join("seed.gz");
        let trim = [
            &"apitrace" as &dyn AsRef<OsStr>,
            &"repack",
            &"--calls=0-60",
            &"--gzip",
            &"--force",
            &"-o",
            &packed,
        ];
        output(command(tracewire, &trim).arg(root().join(APITRACE)))?;
        Ok(vec![output(&mut command("gzip", &[&"-dc", &packed]))?])
    }),
    ("apitrace_text", |tracewire| {
        let text = run_on(
            tracewire,
            APITRACE,
            &["convert", "--to=jsonl", "--lossless", "--limit=40", "-o-"],
        )?;
        Ok([read(&[APITRACE])?, vec![text]].concat())
    }),
];

const APITRACE: &str = "apitrace-fmt/tests/fixtures/triangle.trace";

pub(crate) fn run(targets: &[String], seconds: u32) -> Result<()> {
    let tracewire = build_tracewire()?;
    for (target, seeds) in choose(TARGETS, targets)? {
        let corpus = cache(&format!("fuzz/{target}"))?;
        for (number, seed) in seeds(&tracewire)?.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
        // No code of ours is unsafe, so the overflow checks matter and a sanitiser does not.
        let mut fuzz = cargo(&["fuzz", "run", "--fuzz-dir=tests/fuzz", "--sanitizer=none", target]);
        fuzz.arg(&corpus).args([
            "--",
            "-timeout=20",
            "-max_len=16384",
            &format!("-max_total_time={seconds}"),
        ]);
        ensure!(
            fuzz.status()?.success(),
            "`{target}` has found something, or cargo-fuzz is not installed"
        );
    }
    Ok(())
}

fn read(paths: &[impl AsRef<Path>]) -> Result<Vec<Vec<u8>>> {
    paths.iter().map(|path| Ok(fs::read(root().join(path))?)).collect()
}

fn run_on(tracewire: &Path, path: &str, args: &[&str]) -> Result<Vec<u8>> {
    output(command(tracewire, &[]).args(args).arg(root().join(path)))
}

fn ctf_streams(tracewire: &Path) -> Result<Vec<Vec<u8>>> {
    let lttng = run_on(tracewire, "examples/lttng", &["metadata"])?;
    let packets = read(&["examples/lttng/chan_0", "examples/lttng/chan_1"])?.concat();
    let mut seeds = vec![[lttng, vec![0, 0], packets].concat()];
    for (name, options) in [("ctf2-kinds", 0), ("ctf16", 2), ("serial", 1)] {
        let files =
            ["metadata", "stream"].map(|file| format!("tracewire-cli/tests/data/{name}/{file}"));
        seeds.push(read(&files)?.join(&[0, options][..]));
    }
    Ok(seeds)
}

fn fxt_files(_: &Path) -> Result<Vec<Vec<u8>>> {
    let path = cache("fuzz")?.join("seed.fxt");
    output(&mut command(build_example("fuchsia-trace", "word_count")?, &[&path]))?;
    Ok(vec![fs::read(path)?])
}

/// What a relay of each layout says of a session with a packet, a beacon and longer metadata.
fn relay_replies(_: &Path) -> Result<Vec<Vec<u8>>> {
    const METADATA: [&str; 2] = [
        "typealias integer { size = 8; } := u8; clock { name = c; }; trace { byte_order = le; };
         stream { event.header := struct { u8 id; }; packet.context := struct { u8 packet_size;
             u8 packet_seq_num; integer { size = 8; map = clock.c.value; } timestamp_end; }; };
         event { id = 0; name = a; fields := struct { string text; }; };",
        "event { id = 1; name = b; fields := struct { u8 length; u8 items[length]; }; };",
    ];
    let numbers = |long: &[u64], short: &[u32]| {
        let long = long.iter().flat_map(|it| it.to_be_bytes());
        Vec::from_iter(long.chain(short.iter().flat_map(|it| it.to_be_bytes())))
    };
    let padded = |text: &str, size| [text.as_bytes(), &vec![0; size - text.len()]].concat();
    let stream = |id| [numbers(&[id, 1], &[u32::from(id == 1)]), padded("c", 4096 + 255)].concat();
    let metadata =
        |text: &str| [numbers(&[text.len() as u64], &[1]), text.into(), numbers(&[0], &[2])];
    let index = |status, flags| numbers(&[0, 56, 56, 0, 9, 0, 0], &[status, flags]);
    let packet = |bytes: &[u8; 7]| [numbers(&[], &[1, 7, 0]), bytes.into(), numbers(&[], &[1, 0])];
    let session = [
        vec![numbers(&[], &[1, 1, 2]), stream(1), stream(2)],
        metadata(METADATA[0]).into(),
        vec![numbers(&[], &[1, 0]), index(1, 0)],
        packet(b"\x38\x00\x05\x00hi\x00").into(),
        vec![index(5, 0), numbers(&[], &[2, 0]), index(1, 1)],
        metadata(METADATA[1]).into(),
        packet(b"\x38\x02\x09\x01\x02ab").into(),
        vec![index(3, 0), numbers(&[0], &[2, 4, 0])],
    ];
    let names = [[padded("h", 64), padded("s", 255)], [numbers(&[], &[1, 1, 0]), "hs".into()]];
    let seed = |(minor, names): (u32, [Vec<u8>; 2])| {
        let start =
            [numbers(&[0], &[2, minor, 1, 1]), numbers(&[5], &[1000, 0, 2]), names.concat()];
        [start.concat(), session.concat().concat()].concat()
    };
    Ok([13, 15].into_iter().zip(names).map(seed).collect())
}
