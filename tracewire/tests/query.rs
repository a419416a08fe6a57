//! What a binding or a query engine needs of a query. The Python package's tests have more cases.
#![cfg(all(feature = "arrow-60", feature = "ctf"))]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use tracewire::binding::{TableLayout, partition_groups, table_layout, table_with_layout};
use tracewire::{ErrorKind, Job, OpenOptions, Query, Selection, Stop, TableReader, Traces};

/// A trace whose events `tick` have these times, and one field that is declared so.
fn write(folder: &Path, name: &str, field: &str, times: &[u8]) -> PathBuf {
    let metadata = format!(
        "trace {{ major = 1; minor = 8; byte_order = le; }};
         typealias integer {{ size = 8; }} := u8;
         stream {{ event.header := struct {{ u8 timestamp; }}; }};
         event {{ name = tick; fields := struct {{ u8 {field}; }}; }};"
    );
    let (path, events) = (folder.join(name), times.iter().flat_map(|&time| [time, 1]));
    fs::create_dir(&path).expect("the folder is new");
    fs::write(path.join("metadata"), metadata).expect("the folder is writable");
    fs::write(path.join("stream"), Vec::from_iter(events)).expect("the folder is writable");
    path
}

fn query(paths: &[impl AsRef<Path>]) -> Query {
    Traces::open(paths, &OpenOptions::new()).expect("the traces open").query(|_| {})
}

fn batches(table: tracewire::Result<TableReader>) -> Vec<RecordBatch> {
    table.expect("the query is valid").map(|it| it.expect("the rows are read")).collect()
}

#[test]
fn a_partition_is_read_with_only_its_own_trace_open() {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [write(folder.path(), "a", "old", &[10, 30]), write(folder.path(), "b", "new", &[20, 40])];
    let late = Selection::new().with_begin("+15ns".parse().unwrap());
    let planned = || query(&[folder.path()]).with_selection(late.clone());
    let layout: TableLayout = table_layout(planned(), "tick").unwrap().to_string().parse().unwrap();
    assert!(
        layout.schema().fields().iter().map(|it| it.name()).eq(["time", "source", "old", "new"])
    );
    assert_eq!(layout.filter_name("new").as_deref(), Some("fields.`new`"));

    let groups = partition_groups(planned(), 1 << 20, Some("tick")).unwrap();
    assert_eq!(groups.len(), 2);
    for ((group, path), time) in groups.iter().zip(&paths).zip([30, 40]) {
        assert_eq!(
            (group.trace.as_ref(), &group.paths[..]),
            (Some(path), std::slice::from_ref(path))
        );
        let partition = group.partitions[0].to_string().parse().unwrap();
        let part = query(&group.paths).with_selection(late.clone()).with_partition(&partition);
        let rows = &batches(table_with_layout(part, &layout))[0];
        assert_eq!(rows.schema(), layout.schema());
        assert_eq!(rows.column(0).as_primitive::<Int64Type>().values(), &[time]);
    }
    let stray = query(&paths[..1]).with_partition(&groups[1].partitions[0]);
    assert_eq!(stray.events().unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn relative_times_in_a_partition_count_from_the_start_of_all_traces() {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [write(folder.path(), "a", "x", &[10, 30]), write(folder.path(), "b", "x", &[100, 140])];
    let all = Traces::open(&paths, &OpenOptions::new()).unwrap();
    let partition = all.partitions(1 << 20).unwrap()[1].to_string().parse().unwrap();
    let late = Selection::new().with_begin("+15ns".parse().unwrap());
    let events = query(&paths[1..]).with_selection(late).with_partition(&partition).events();
    assert!(events.unwrap().map(|it| it.unwrap().as_event().time()).eq([100, 140].map(Some)));
}

#[test]
fn a_table_takes_a_filter_on_the_field_of_another_event() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng");
    let selection = Selection::new().with_filter("index == 1 || cpu_id >= 0".parse().unwrap());
    let traces = Traces::open(&[path], &OpenOptions::new()).unwrap();
    let filtered = traces.query(|notice| panic!("{notice}")).with_selection(selection);
    assert_eq!(
        batches(filtered.table("sample:text")),
        batches(query(&[path]).table("sample:text"))
    );
}

#[test]
fn a_trace_that_cannot_be_opened_is_one_loss_among_the_partitions() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "good", "value", &[1]);
    write(folder.path(), "bad", "}", &[1]);
    let mut losses = Vec::new();
    for group in partition_groups(query(&[folder.path()]), 1 << 20, None).unwrap() {
        for partition in &group.partitions {
            losses.extend(batches(query(&group.paths).with_partition(partition).losses()));
        }
    }
    assert_eq!(losses, batches(query(&[folder.path()]).losses()));
    assert_eq!(losses.iter().map(RecordBatch::num_rows).sum::<usize>(), 1);
}

#[test]
fn events_by_time_interleave_the_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [write(folder.path(), "a", "x", &[10, 30]), write(folder.path(), "b", "x", &[10, 30])];
    // Traces with different offsets are inputs of their own.
    let traces = Traces::open(&paths, &OpenOptions::new().with_offset(&paths[1], 5)).unwrap();
    let events =
        traces.query(|_| {}).with_selection(Selection::new().with_limit(3)).events_by_time();
    assert!(events.unwrap().map(|it| it.unwrap().as_event().time()).eq([10, 15, 30].map(Some)));
}

#[test]
fn a_live_input_gives_one_table_and_its_losses() {
    let (path, stop) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/lttng"), Stop::new());
    stop.request();
    let options = OpenOptions::new().with_follow(true).with_stop(stop);
    let open = || Traces::open(&[path], &options).unwrap();
    let ticks = batches(open().query(|_| {}).table("sample:tick"));
    assert_eq!(ticks, batches(query(&[path]).table("sample:tick")));
    assert_eq!(batches(open().query(|_| {}).losses()), []);
    assert_eq!(open().partitions(1).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_flag_cancels_the_work() {
    let (folder, flag) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let path = write(folder.path(), "a", "x", &[1]);
    let mut archive = tar::Builder::new(fs::File::create(folder.path().join("a.tar")).unwrap());
    archive.append_dir_all("a", path).and_then(|()| archive.finish()).unwrap();
    let options = OpenOptions::new().with_cancel_flag(flag.clone());
    let open = || Traces::open(&[folder.path().join("a.tar")], &options);
    let traces = open().unwrap();

    flag.store(true, Relaxed);
    let mut events = traces.query(|_| {}).with_cancel_flag(flag.clone()).events().unwrap();
    let count = traces.count(&mut Job::new(|_| {}).with_cancel_flag(flag));
    for error in [events.next().unwrap().unwrap_err(), count.unwrap_err(), open().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
}
