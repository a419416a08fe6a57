use std::fs;
use std::path::Path;

use apitrace_fmt::read::{Event, Reader};
use apitrace_fmt::write::Writer;
use apitrace_fmt::{
    Bitmask, Container, Enum, Function, Header, OwnedCall, OwnedValue as V, StackFrame, Struct,
};
use tempfile::TempDir;

use crate::support::{Outcome, run_with_input};

const TRIANGLE: &[u8] = include_bytes!("../../../apitrace-fmt/tests/fixtures/triangle.trace");

/// A directory that holds the recorded trace and the odd one.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().expect("there is a temporary directory"));
        folder.write("triangle", TRIANGLE);
        folder.write("odd", &odd_trace().expect("it can be written"));
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).expect("it can be written");
    }

    fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.0.path().join(name)).expect("it exists")
    }

    fn run(&self, line: &str) -> Outcome {
        run_with_input(self.0.path(), &line.split(' ').collect::<Vec<_>>(), b"")
    }

    fn output(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!((outcome.code, &*outcome.stderr), (0, ""), "{line}");
        outcome.stdout
    }

    fn transcript(&self, lines: &[&str]) -> String {
        lines.iter().map(|line| format!("$ {line}\n{}", self.output(line))).collect()
    }
}

/// Three threads that overtake each other, with the values that OpenGL does not use.
fn odd_trace() -> Result<Vec<u8>, apitrace_fmt::Error> {
    let guid = |first, last: [u64; 8]| {
        let last = V::Array(last.map(V::Unsigned).into());
        let members = vec![V::Unsigned(first), V::Unsigned(0), V::Unsigned(0), last];
        V::Struct(Struct::new("GUID", ["Data1", "Data2", "Data3", "Data4"]), members)
    };
    let union = V::Struct(Struct::new("", ["inner"]), vec![V::Bool(true)]);
    let values = vec![
        V::WideString(vec![0x77, 0xe9]),
        V::WideString(vec![0xd83d, 0xde00]),
        V::String(b"caf\xe9\r\n\"\0hidden".into()),
        V::Float(f32::from_bits(0xffc0_0001)),
        V::Float(7.038531e-26),
        V::Double(-0.0),
        V::Double(f64::INFINITY),
        V::Signed(i64::MIN),
        V::Unsigned(u64::MAX),
        V::Enum(Enum::new([("SAME", 1), ("SAME", 2)]), 2),
        V::Bitmask(Bitmask::new([("NONE", 0), ("ONE", 1)]), 0x11),
        V::Struct(Struct::new("S", ["", "", "last"]), vec![union, V::Null, V::Pointer(0)]),
        V::Pair(Box::new([V::String(b"mov".into()), V::Blob(vec![1, 2])])),
        V::Blob(vec![3]),
        guid(0, [0xc0, 0, 0, 0, 0, 0, 0, 0x46]),
        guid(26, [11; 8]),
    ];
    let mut calls = [0, 17, 2].map(|thread| {
        let mut call = OwnedCall::new(&Function::new("f", ["a", "b"]));
        call.set_thread(thread).inputs_mut()[0] = Some(V::Unsigned(thread));
        call
    });
    calls[0].set_flags(1).backtrace_mut().push(StackFrame::new().with_file("a.c").with_line(3));
    calls[1].outputs_mut().fill(Some(V::Signed(-1)));
    *calls[2].return_value_mut() = Some(V::Array(values));

    let mut header = Header::new();
    header.set_semantic_version(4).add_property("z", "1").add_property("a", b"\xff");
    let mut writer = Writer::new(Vec::new(), &header, Container::Snappy)?;
    writer.enter(calls[0].as_call())?;
    writer.enter(calls[1].as_call())?;
    writer.call(calls[2].as_call())?;
    writer.leave(1, calls[1].as_call())?;
    writer.finish()
}

/// All that a trace holds, with floats as their bits, whatever ids its signatures have.
fn normalised(trace: &[u8]) -> Result<Vec<u8>, apitrace_fmt::Error> {
    let mut reader = Reader::new(trace)?;
    let mut writer = Writer::new(Vec::new(), reader.header(), Container::Snappy)?;
    while let Some(event) = reader.next_event()? {
        match event {
            Event::Enter(call) => _ = writer.enter(call)?,
            Event::Leave(call) => writer.leave(call.number(), call)?,
            Event::Damage(damage) => return Err(damage),
        }
    }
    writer.finish()
}

#[test]
fn print() {
    insta::assert_snapshot!(Folder::new().transcript(&[
        "print triangle --calls 3-14",
        "print -v --call-nos=no --arg-names=no triangle --frames 2",
        "print triangle --calls 10- --limit 2",
        "print odd --thread-ids",
        "print odd --multiline=no --calls 0,2",
    ]));
}

#[test]
fn colour_adds_only_colour() {
    let folder = Folder::new();
    let coloured = folder.output("print odd --color=always");
    assert!(coloured.contains("\x1b[1mf\x1b[0m(a = \x1b[34m-1\x1b[0m"));
    let plain = ["0", "1", "31", "32", "34"]
        .iter()
        .fold(coloured, |text, code| text.replace(&format!("\x1b[{code}m"), ""));
    assert_eq!(plain, folder.output("print odd"));
}

#[test]
fn summaries() {
    insta::assert_snapshot!(Folder::new().transcript(&[
        "count triangle",
        "count triangle --calls draw",
        "check odd",
        "info triangle",
        "apitrace stats triangle --frames 1-",
        "apitrace stats triangle --by frame --format csv",
        "apitrace stats odd --format csv --thread 2",
    ]));
}

#[test]
fn json_lines() {
    insta::assert_snapshot!(
        Folder::new()
            .transcript(
                &["convert odd --to jsonl -o -", "convert odd --to jsonl -o - --lossless",]
            )
    );
}

#[test]
fn the_text_form_loses_nothing() {
    let folder = Folder::new();
    for name in ["triangle", "odd"] {
        folder.output(&format!("convert {name} --lossless -f -o text.jsonl"));
        folder.output("convert text.jsonl -f -o back.trace");
        assert!(folder.read("back.trace") == normalised(&folder.read(name)).unwrap(), "{name}");
    }
}

#[test]
fn the_text_form_can_be_edited_on_any_system() {
    let folder = Folder::new();
    let text = folder.output("convert triangle --lossless --to jsonl -o -");
    let kept = text.lines().filter(|line| !line.contains(r#""name":"glRotated","args""#));
    let mut text =
        kept.collect::<Vec<_>>().join("\r\n\r\n").replace(r#"{"float":2.5}"#, r#"{"float":4}"#);
    text += "\n{ \"args\": {\"width\": {\"float\": 0.1}}, \"name\": \"glLineWidth\", \"kind\": \"call\" }";
    let input = format!("\u{feff}{text}");
    let printed = run_with_input(folder.0.path(), &["print", "-"], input.as_bytes()).stdout;
    assert!(printed.contains("\n5 glLineWidth(width = 4)\n") && !printed.contains("glRotated"));
    assert!(printed.ends_with("\n22 glLineWidth(width = 0.1)\n"), "{printed}");
}

#[test]
fn a_bad_edit_is_refused_with_its_line() {
    let folder = Folder::new();
    let text = folder.output("convert triangle --lossless --to jsonl -o - --calls 5,10");
    let edits = [
        (r#"{"float":2.5}"#, "2.5"),
        (r#"{"float":2.5}"#, r#"{"float":1e39}"#),
        (r#"{"float":2.5}"#, r#"{"float":2.5"#),
        (r#""width":{"#, r#""wdith":{"#),
        (r#""first":0,"#, ""),
        (r#""first":0,"#, r#""first":0,"first":1,"#),
        (r#""glDrawArrays","args""#, r#""glDrawArray","args""#),
        (r#""value":"GL_TRIANGLES""#, r#""value":"GL_TRAINGLES""#),
        (r#"{"enum":0"#, r#"{"enum":9"#),
        (r#""tid":0"#, r#""thread":0"#),
        (r#""tid":0"#, r#""tid":-1"#),
        (r#""text_version":1"#, r#""text_version":2"#),
        (r#""kind":"apitrace""#, r#""kind":"call""#),
    ];
    let messages = edits.map(|(before, after)| {
        folder.write("text", text.replacen(before, after, 1).as_bytes());
        let outcome = folder.run("convert text -o out.trace");
        assert_eq!(outcome.code, 1, "{after}");
        outcome.stderr
    });
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3, "no output or draft is left");
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn every_container_is_written_and_detected() {
    let folder = Folder::new();
    let wanted = folder.output("print odd --thread-ids");
    let containers = [
        ("-s", "Snappy"),
        ("--zlib", "gzip"),
        ("--brotli=5", "Brotli"),
        ("--zstd", "zstd"),
        ("--zstd-seekable", "seekable zstd"),
    ];
    for (flag, name) in containers {
        folder.output(&format!("apitrace repack {flag} -f odd packed"));
        assert_eq!(folder.output("print packed --thread-ids"), wanted);
        let info = folder.output("info --json packed");
        assert!(info.contains(&format!(r#""semantic_version":4,"container":"{name}""#)), "{info}");
    }
    assert_eq!(folder.run("apitrace repack --gzip=10 odd other").code, 2);
    folder.write("notes", b"attach the trace, please\n");
    folder.write("events", folder.output("convert odd --to jsonl -o -").as_bytes());
    for name in ["notes", "events"] {
        assert!(
            folder.run(&format!("count {name}")).stderr.contains("not a trace of a known format")
        );
    }
}

#[test]
fn trimming_moves_definitions_and_numbers_anew() {
    let folder = Folder::new();
    folder.write("set", b"5\n");
    folder.output("apitrace trim triangle --frames 2/draw --calls @set -o part");
    let wanted = "// process.name = \"/tmp/triangle\"\n0 glLineWidth(2.5)\n\
        1 glClear(GL_DEPTH_BUFFER_BIT | GL_COLOR_BUFFER_BIT)\n2 glDrawArrays(GL_TRIANGLES, 0, 3)\n";
    assert_eq!(folder.output("print part --arg-names=no"), wanted);
    folder.output("apitrace trim odd --thread 17 -o thread");
    assert!(
        folder.output("print thread --thread-ids").ends_with("\"1\"\n0 @11 f(a = -1, b = -1)\n")
    );
    assert_eq!(folder.run("apitrace trim odd -o nothing-chosen").code, 2);
}

#[test]
fn blobs_are_saved_under_their_call_s_number() {
    let folder = Folder::new();
    assert_eq!(folder.output("apitrace blobs odd -o out"), "2 blobs saved\n");
    assert_eq!(
        ["out/blob_call2.bin", "out/blob_call2_2.bin"].map(|it| folder.read(it)),
        [&[1, 2][..], &[3]]
    );
    assert!(folder.run("apitrace blobs odd -o out").stderr.contains("--force"));
}

#[test]
fn damage_costs_only_what_follows_it() {
    let folder = Folder::new();
    folder.write("cut", &TRIANGLE[..TRIANGLE.len() - 40]);
    let outcome = folder.run("print -v cut");
    assert_eq!(outcome.code, 3);
    assert!(outcome.stdout.contains("\n12 glXSwapBuffers"));
    assert!(outcome.stderr.contains("the file is cut inside the Snappy chunk at offset 2"));
    assert_eq!(
        (folder.run("check cut").code, folder.run("apitrace repack cut whole").code),
        (1, 3)
    );
    assert_eq!(folder.run("check whole").code, 0);
    let refusal = folder.run("count triangle --set-limit record-bytes=10");
    assert_eq!((refusal.code, &*refusal.stdout), (3, "9\n"));
    assert!(refusal.stderr.contains("`record-bytes`"));
}
