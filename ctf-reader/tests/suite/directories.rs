use ctf_reader::{ErrorKind, NoticeKind, Trace};

use crate::packets::*;

/// A directory's name, its metadata and its stream files.
type Directory<'a> = (&'a str, &'a str, &'a [(&'a str, Vec<u8>)]);

fn open_all(traces: &[Directory<'_>]) -> (tempfile::TempDir, Trace) {
    let top = tempfile::tempdir().expect("there is a temporary directory");
    for (name, metadata, files) in traces {
        write_trace(&top.path().join(name), metadata, files);
    }
    let trace = Trace::open(&top).expect("the traces open");
    (top, trace)
}

#[test]
fn rotated_files_and_chunks_are_one_stream_in_time_order() {
    let grown = format!("{METADATA} event {{ name = late; id = 2; }};");
    let (_top, trace) = open_all(&[
        (
            "z/first",
            METADATA,
            &[
                ("s_0", stream(0, 2..4)),
                ("s_1", stream(0, 0..2)),
                (".hidden", vec![1]),
                ("empty", vec![]),
            ],
        ),
        ("a/second", &grown, &[("s_0", stream(0, 4..6))]),
    ]);
    assert_eq!((trace.recordings().len(), trace.streams().len()), (1, 1));
    assert_eq!(read(trace.items()), (Vec::from_iter(0..30), vec![]));
}

#[test]
fn packets_that_snapshots_repeat_are_read_once() {
    let (_top, trace) = open_all(&[
        ("1", METADATA, &[("s", stream(0, 0..4))]),
        ("2", METADATA, &[("s", stream(0, 2..6))]),
    ]);
    assert_eq!(read(trace.items()), (Vec::from_iter(0..30), vec![]));
}

#[test]
fn two_runs_with_one_uuid_lose_nothing() {
    let mut other = stream(0, 0..1);
    other[HEAD_BYTES + 7] = b'O';
    let (_top, trace) =
        open_all(&[("1", METADATA, &[("s", stream(0, 0..1))]), ("2", METADATA, &[("s", other)])]);
    assert_eq!(read(trace.items()).0, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);

    let renamed = METADATA.replace("sample", "other");
    let (_top, trace) = open_all(&[
        ("1", METADATA, &[("s", stream(0, 0..1))]),
        ("2", &renamed, &[("s", stream(0, 1..2))]),
    ]);
    assert_eq!(trace.classes().map(|class| class.name()).collect::<Vec<_>>(), ["sample", "other"]);
}

#[test]
fn many_streams_merge_by_time_and_then_by_id() {
    let files: Vec<_> =
        (0..200u8).map(|id| ((255 - id).to_string(), stream(id, u64::from(id % 3)..4))).collect();
    let files: Vec<_> = files.iter().map(|(name, bytes)| (name.as_str(), bytes.clone())).collect();
    let (_top, trace) = open_all(&[("", METADATA, &files)]);
    let key = |event: ctf_reader::Event<'_>| {
        (event.time(), trace.streams()[event.packet().stream_index()].id())
    };
    let keys: Vec<_> =
        trace.events().into_owned().map(|event| key(event.unwrap().as_event())).collect();
    assert_eq!(keys.len(), 5 * (67 * 4 + 67 * 3 + 66 * 2));
    assert!(keys.is_sorted());
}

#[test]
fn a_stray_file_and_a_bad_trace_cost_only_themselves() {
    let (_top, trace) = open_all(&[
        ("good", METADATA, &[("s", stream(0, 0..2)), ("README", b"notes".to_vec())]),
        ("bad", "trace {", &[]),
    ]);
    let (found, notices) = read(trace.items());
    assert_eq!(found.len(), 10);
    let places: Vec<_> = notices
        .iter()
        .map(|it| (it.kind(), it.path().file_name().unwrap().to_str().unwrap()))
        .collect();
    assert_eq!(places, [(NoticeKind::Damage, "metadata"), (NoticeKind::Damage, "README")]);
}

#[test]
fn a_uuid_that_no_packet_has_is_only_a_warning() {
    let (_top, trace) =
        open_all(&[("", &METADATA.replace("07070707-", "08070707-"), &[("s", stream(0, 0..2))])]);
    let (found, notices) = read(trace.items());
    assert_eq!((found.len(), notices.len(), notices[0].kind()), (10, 1, NoticeKind::Warning));
}

#[test]
fn odd_clocks_give_a_warning_and_all_events() {
    let absolute = format!("clock {{ name = wall; absolute = true; }}; {METADATA}");
    let (_top, trace) = open_all(&[
        ("1", METADATA, &[("s", stream(0, 0..1))]),
        ("2", &absolute, &[("s", stream(0, 0..1))]),
    ]);
    let (found, notices) = read(trace.items());
    assert!(found.len() == 10 && messages(&notices).concat().contains("cannot be related"));

    let mut reset = packet(0, 0, 0);
    reset[41] = 8;
    let (found, notices) = read(open_bytes(&[packet(0, 7, 0), reset].concat()).items());
    assert_eq!(found, numbers(&[35..40, 0..5]));
    assert_eq!(
        messages(&notices),
        ["stream: at offset 143: time steps back from 0.000391000 to 0.000001000"]
    );
}

#[test]
fn no_trace_and_bad_metadata_are_errors() {
    let top = tempfile::tempdir().unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&top, top.path().join("loop")).unwrap();
    assert_eq!(Trace::open(&top).unwrap_err().kind(), ErrorKind::NoTrace);
    write_trace(top.path(), "trace {", &[]);
    assert_eq!(Trace::open(&top).unwrap_err().kind(), ErrorKind::Metadata);
}
