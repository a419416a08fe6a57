//! `init` sets the subscriber of the whole process, so it has a test program of its own.

use std::cell::Cell;

use ctf_reader::Trace;
use ctf_tracing::set_filter;

#[test]
fn what_is_off_is_not_evaluated_and_can_be_switched_on() {
    let (folder, evaluated) = (tempfile::tempdir().unwrap(), Cell::new(0));
    let recording = ctf_tracing::init(&folder).unwrap();
    assert!(log::set_logger(log::logger()).is_ok(), "the program can still choose its logger");
    let count = || evaluated.replace(evaluated.get() + 1);
    let mut found = Vec::new();
    for filter in ["info", "debug", "off"] {
        set_filter(filter).unwrap();
        let span = tracing::debug_span!("query", n = count());
        tracing::debug!(name: "detail", n = count());
        tracing::info!(name: "done", filter);
        found.push((span.is_disabled(), evaluated.get()));
    }
    recording.finish().unwrap();
    assert_eq!(found, [(true, 0), (false, 2), (true, 2)]);

    let (trace, mut names) = (Trace::open(&folder).unwrap(), Vec::new());
    let mut events = trace.events();
    while let Some(event) = events.next().unwrap() {
        names.push(event.class().name().to_owned());
    }
    assert_eq!(
        names,
        ["init:done", "init:query_begin", "init:detail", "init:done", "init:query_end"]
    );
    assert_eq!(ctf_tracing::init(&folder).unwrap_err().kind(), ctf_tracing::ErrorKind::Setup);
}
