//! Logs that clang's runtime wrote; see `fixtures/record.sh`.

use xray_fdr::analysis::{Account, AccountBuilder, Ending};
use xray_fdr::read::{Action, Item, Log};
use xray_fdr::symbols::InstrumentationMap;

use crate::support::{Seen, drain, fixture, fixture_bytes, read_whole};

fn account(name: &str) -> Account {
    let mut events = Log::open(fixture(name)).unwrap().events_by_thread();
    let mut account = AccountBuilder::new();
    while let Some(item) = events.next().unwrap() {
        account.push(&item).unwrap();
    }
    account.finish()
}

#[test]
fn call_counts_equal_those_that_the_program_kept() {
    let map = InstrumentationMap::open(fixture("map.yaml")).unwrap();
    let kept = String::from_utf8(fixture_bytes("counts.tsv")).unwrap();
    let mut kept: Vec<_> = kept.lines().collect();
    kept.sort_unstable();
    for name in ["threads.xray", "basic.xray"] {
        let account = account(name);
        let mut found: Vec<_> = (account.functions().iter())
            .map(|function| format!("{}\t{}", map.name(function.function_id()), function.calls()))
            .collect();
        found.sort_unstable();
        assert_eq!(found, kept, "{name}");
        assert_eq!(account.counts().calls(Ending::Unwound), 4, "two frames on each thread");
    }
}

#[test]
fn a_wrapped_ring_has_exits_without_entries() {
    assert!(read_whole(&fixture_bytes("ring.xray")).is_sorted_by_key(|seen| seen.ticks));
    let counts = account("ring.xray").counts();
    assert!(counts.unmatched_exits() > 0);
    assert_eq!(counts.calls(Ending::Open), 0);
}

#[test]
fn a_file_a_slice_and_a_pipe_give_the_same_events() {
    let bytes = fixture_bytes("threads.xray");
    let seen = read_whole(&bytes);
    assert!(seen.is_sorted_by_key(|seen| seen.ticks));
    for what in ["event None request 3", "enter 4 [7]"] {
        assert_eq!(seen.iter().filter(|seen| seen.what == what).count(), 2, "{what}");
    }
    assert_eq!(drain(Log::open(fixture("threads.xray")).unwrap().events()).0, seen);
    assert_eq!(drain(Log::from_reader(&bytes[..]).unwrap().events()).0, seen);
}

#[test]
fn a_file_that_shrinks_under_the_reader_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, fixture_bytes("threads.xray")).unwrap();
    let log = Log::open(&file).unwrap();
    file.as_file().set_len(40).unwrap();
    assert!(log.events().next().unwrap_err().to_string().contains("shrank"));
}

#[test]
fn runs_have_the_events_that_next_gives() {
    for (name, max_events) in [("threads.xray", 1000), ("threads.xray", 2), ("ring.xray", 7)] {
        let log = Log::open(fixture(name)).unwrap();
        let (mut events, mut seen, mut in_runs) = (log.events(), Vec::new(), 0);
        while let Some(Item::Event(event)) = events.next().unwrap() {
            let latest = Seen::from(&event);
            seen.push(latest.clone());
            let count = events.next_run(max_events, |action, function_id, ticks| {
                let verb = match action {
                    Action::Exit => "exit",
                    Action::TailExit => "tail",
                    _ => "enter",
                };
                seen.push(Seen { ticks, what: format!("{verb} {function_id}"), ..latest.clone() });
            });
            assert!(count <= max_events);
            in_runs += count;
        }
        assert_eq!(seen, read_whole(&fixture_bytes(name)));
        assert!(in_runs > seen.len() / 4, "{name}: {in_runs} of {}", seen.len());
    }
}
