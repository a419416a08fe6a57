//! Restarts, rotation and the flight recorder.

use std::sync::Barrier;
use std::time::Duration;
use std::{fs, thread};

use ctf_writer::{CtfEvent, ErrorKind, Recorder, flush, record};

use crate::support::{Folder, Tick};

fn ticks(range: std::ops::Range<u64>) {
    range.for_each(|n| record!(Tick { n }));
}

/// Expects `found` to be the last of the ticks before `end`, and returns how many they are.
fn newest(found: Vec<u64>, end: u64) -> u64 {
    let count = found.len() as u64;
    assert!(found.into_iter().eq(end - count..end));
    count
}

#[test]
fn a_restart_adds_a_directory() {
    let folder = Folder::new();
    for run in 1..=3 {
        let recording = folder.install();
        assert_eq!(recording.directory(), folder.path().join(format!("run-00000{run}")));
        record!(Tick { n: run });
    }
    assert_eq!(folder.ticks(), [1, 2, 3]);
}

#[test]
fn a_folder_that_cannot_be_made_is_an_error() {
    let folder = Folder::new();
    fs::write(folder.path().join("file"), "").unwrap();
    let error = Recorder::new(folder.path().join("file/traces")).install().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    folder.install().finish().unwrap();
}

#[test]
fn files_rotate_and_lose_nothing() {
    let folder = Folder::new();
    let recording = folder.recorder().with_max_file_bytes(50_000).install().unwrap();
    ticks(0..30_000);
    recording.finish().unwrap();
    assert_eq!(newest(folder.ticks(), 30_000), 30_000);
    assert!(folder.files().len() > 8 && folder.files().iter().all(|(_, size)| *size <= 50_000));
}

#[test]
fn the_oldest_files_of_all_runs_make_room() {
    const MOST_BYTES: u64 = 400_000;
    let folder = Folder::new();
    let strangers = ["notes.txt", "run-000000/notes.txt"].map(|name| folder.path().join(name));
    fs::create_dir(strangers[1].parent().unwrap()).unwrap();
    strangers.iter().for_each(|path| fs::write(path, "").unwrap());
    for run in 0..6 {
        let recording = folder.recorder().with_max_total_bytes(MOST_BYTES).install().unwrap();
        for step in 10 * run..10 * (run + 1) {
            ticks(1500 * step..1500 * (step + 1));
            flush().unwrap();
            assert!(folder.total_bytes() <= MOST_BYTES);
            newest(folder.ticks(), 1500 * (step + 1));
        }
        recording.finish().unwrap();
    }
    assert!(folder.total_bytes() > MOST_BYTES * 3 / 4);
    assert!(!folder.path().join("run-000001").exists() && strangers.iter().all(|it| it.exists()));
}

#[test]
fn the_cap_holds_with_more_threads_than_files_fit() {
    let folder = Folder::new();
    let recorder = folder.recorder().with_max_total_bytes(200_000).with_max_file_bytes(60_000);
    let recording = recorder.install().unwrap();
    thread::scope(|scope| (0..12).for_each(|_| _ = scope.spawn(|| ticks(0..20_000))));
    recording.finish().unwrap();
    assert!(folder.total_bytes() <= 200_000);
    assert_eq!(folder.ticks().last(), Some(&19_999));
}

#[test]
fn recording_goes_on_after_its_directory_is_removed() {
    let folder = Folder::new();
    let recording = folder.install();
    ticks(0..3);
    flush().unwrap();
    fs::remove_dir_all(recording.directory()).unwrap();
    ticks(3..5);
    recording.finish().unwrap();
    assert_eq!(folder.ticks(), [3, 4]);
}

#[test]
fn a_stream_that_gets_no_file_is_counted_in_another() {
    let folder = Folder::new();
    let recording = folder.install();
    ticks(0..3);
    flush().unwrap();
    for id in 0..256 {
        _ = fs::File::create_new(recording.directory().join(format!("stream_{id:03}_000000")));
    }
    thread::spawn(|| ticks(0..5)).join().unwrap();
    assert!(recording.finish().unwrap_err().to_string().starts_with("5 events were lost"));
    assert_eq!(folder.lines()[3..], ["lost 5"]);
}

#[test]
fn what_a_stream_loses_before_its_first_write_is_counted() {
    let folder = Folder::new();
    let recording = folder.recorder().with_flush_interval(Duration::MAX).install().unwrap();
    // The thread of an earlier test may still hold the first stream.
    let obstacles = (0..256).map(|id| recording.directory().join(format!("stream_{id:03}_000000")));
    obstacles.clone().for_each(|path| fs::create_dir(path).unwrap());
    ticks(0..3);
    flush().unwrap_err();
    obstacles.for_each(|path| fs::remove_dir(path).unwrap());
    ticks(3..4);
    recording.finish().unwrap_err();
    assert_eq!(folder.lines(), ["lost 3", "tick {n: (3)}"]);
}

#[test]
fn an_event_larger_than_a_batch_is_lost_and_not_retried_while_writes_fail() {
    #[derive(CtfEvent)]
    struct Large(Vec<u8>);
    let folder = Folder::new();
    let recording = folder.recorder().with_max_file_bytes(50_000).install().unwrap();
    let obstacles = (0..256).map(|id| recording.directory().join(format!("stream_{id:03}_000000")));
    obstacles.for_each(|path| fs::create_dir(path).unwrap());
    record!(Large(vec![1; 5000]));
    let error = recording.finish().unwrap_err().to_string();
    assert!(error.starts_with("1 event was lost"), "{error}");
}

#[test]
fn no_packet_crosses_the_end_of_a_page() {
    let folder = Folder::of(|| {
        for step in 0..300 {
            ticks(0..step * step % 700);
            flush().unwrap();
        }
    });
    let (path, _) =
        folder.files().into_iter().find(|(path, _)| !path.ends_with("metadata")).unwrap();
    let bytes = fs::read(path).unwrap();
    assert!(bytes.len() > 100 * 4096);
    assert!(bytes.chunks(4096).all(|page| page.starts_with(&0xC1FC_1FC1_u32.to_ne_bytes())));
}

#[test]
fn a_flight_recorder_writes_the_newest_events_on_request() {
    let folder = Folder::new();
    let recorder = folder.recorder().with_flight_recorder(140_000);
    let unused = recorder.clone().install().unwrap();
    ticks(0..100);
    unused.finish().unwrap();
    assert_eq!(folder.files(), []);

    let recording = recorder.install().unwrap();
    ticks(0..50_000);
    assert_eq!(folder.files().len(), 1);
    flush().unwrap();
    assert!((8000..10_000).contains(&newest(folder.ticks(), 50_000)));
    ticks(50_000..50_010);
    flush().unwrap();
    newest(folder.ticks(), 50_010);

    ticks(0..50_000);
    thread::spawn(|| panic!("on purpose")).join().unwrap_err();
    record!(Tick { n: 7 });
    recording.finish().unwrap();
    let lines = folder.lines();
    assert_eq!(lines.iter().filter(|it| *it == "lost packets").count(), 1);
    assert_eq!(lines.last().unwrap(), "tick {n: (49999)}");
}

#[test]
fn the_old_events_of_idle_threads_do_not_push_the_newest_out_of_a_flight_recorder() {
    #[derive(CtfEvent)]
    struct Old(u64);
    let (folder, barrier) = (Folder::new(), Barrier::new(13));
    let recorder = folder.recorder().with_flush_interval(Duration::MAX);
    let _recording = recorder.with_flight_recorder(32 << 10).install().unwrap();
    ticks(0..1);
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                (0..250).for_each(|n| record!(Old(n)));
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        ticks(1..10_000);
        flush().unwrap();
        barrier.wait();
    });
    assert!(newest(folder.ticks(), 10_000) > 1900);
}

#[test]
fn an_event_of_over_half_the_cap_is_lost_alone() {
    #[derive(CtfEvent)]
    struct Blob(Vec<u8>);
    let folder = Folder::new();
    let recording = folder.recorder().with_max_total_bytes(200_000).install().unwrap();
    ticks(0..3);
    record!(Blob(vec![7; 300_000]));
    record!(Blob(vec![7; 90_000]));
    ticks(3..5);
    let error = recording.finish().unwrap_err().to_string();
    assert!(error.starts_with("1 event was lost: an event of 300004 bytes is more"), "{error}");
    let lines = folder.lines();
    let count = |start| lines.iter().filter(|it| it.starts_with(start)).count();
    assert_eq!([count("tick"), count("blob"), count("lost 1")], [5, 1, 1]);
    assert!(folder.total_bytes() <= 200_000);
}
