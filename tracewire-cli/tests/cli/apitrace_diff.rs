//! `apitrace diff`.

use std::fs::File;

use apitrace_fmt::write::Writer;
use apitrace_fmt::{Container, Function, Header, OwnedCall, OwnedValue};
use tempfile::TempDir;

use crate::made_up::{code_with_closed_output, run_in, stdout};

/// Writes the traces `a` and `b`. Each call has a count, and a pointer that differs between them.
fn traces(a: &[u64], b: &[u64]) -> TempDir {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let function = Function::new("glDrawElements", ["count", "indices"]);
    for (name, counts, pointer) in [("a", a, 0x7f00_0000_1000), ("b", b, 0x7f00_0000_2000)] {
        let file = File::create(folder.path().join(name)).expect("the folder is writable");
        let mut writer = Writer::new(file, &Header::new(), Container::Snappy).expect("it is too");
        for &count in counts {
            let (mut call, values) = (
                OwnedCall::new(&function),
                [OwnedValue::Unsigned(count), OwnedValue::Pointer(pointer)],
            );
            call.inputs_mut().clone_from_slice(&values.map(Some));
            writer.call(call.as_call()).expect("it is valid");
        }
        writer.finish().expect("the folder is writable");
    }
    folder
}

#[test]
fn pointers_do_not_count() {
    let folder = traces(&[1, 2, 3], &[1, 2, 3]);
    assert_eq!(stdout(folder.path(), "apitrace diff a b --exit-code"), "");
}

#[test]
fn an_inserted_call_does_not_change_those_after_it() {
    let a = Vec::from_iter(0..20);
    let b = [&a[..2], &[77], &a[2..15], &[99], &a[16..]].concat();
    let folder = traces(&a, &b);
    let text = stdout(folder.path(), "apitrace diff a b");
    insta::assert_snapshot!(text);
    assert_eq!(text.lines().skip(2).filter(|line| line.starts_with(['+', '-'])).count(), 3);
    assert_eq!(run_in(folder.path(), "apitrace diff a b --exit-code").code, 4);
    assert_eq!(code_with_closed_output(folder.path(), "apitrace diff a b --exit-code"), Some(4));
    assert_eq!(stdout(folder.path(), "apitrace diff a b --calls 0-1"), "");
}

/// Writes a trace of one call with one argument.
fn write_call(folder: &TempDir, file: &str, name: &str, value: OwnedValue) {
    let file = File::create(folder.path().join(file)).expect("the folder is writable");
    let mut writer = Writer::new(file, &Header::new(), Container::Snappy).expect("it is too");
    let mut call = OwnedCall::new(&Function::new(name, [name]));
    call.inputs_mut()[0] = Some(value);
    writer.call(call.as_call()).expect("it is valid");
    writer.finish().expect("the folder is writable");
}

#[test]
fn values_that_print_alike_still_differ() {
    let folder = tempfile::tempdir().unwrap();
    for [a, b] in [
        [1.0, 1.000_000_1].map(OwnedValue::Float),
        [0x4e2d, 0x5e2d].map(|unit| OwnedValue::WideString(vec![unit])),
        [0, 16].map(OwnedValue::Pointer),
    ] {
        write_call(&folder, "a", "f", a);
        write_call(&folder, "b", "f", b);
        assert_eq!(run_in(folder.path(), "apitrace diff a b --exit-code").code, 4);
    }
}

#[test]
fn names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    write_call(&folder, "a", "f\x1b\n", OwnedValue::Null);
    assert_eq!(stdout(folder.path(), "print a"), "0 f\\u{1b}\\n(f\\u{1b}\\n = NULL)\n");
}

#[test]
fn comparing_no_calls_is_a_warning() {
    let done = run_in(traces(&[1], &[2]).path(), "apitrace diff a b --calls 9 --deny-warnings");
    assert!(done.code == 1 && done.stderr.contains("nothing is compared"), "{done:?}");
}

#[test]
fn a_trace_may_have_no_calls() {
    let text = stdout(traces(&[], &[5]).path(), "apitrace diff a b");
    assert!(
        text.contains("@@ -0,0 +1,1 @@") && text.contains("+glDrawElements(count = 5"),
        "{text}"
    );
}
