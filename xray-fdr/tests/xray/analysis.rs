use xray_fdr::analysis::{AccountBuilder, CallCounts, CallStacks, CallTreeBuilder, Ending};
use xray_fdr::read::Item;
use xray_fdr::{Event, EventKind, Limits};

/// One item per word, ten ticks apart: `+1` enters, `-1` exits, `>1` tail-exits and `!0` is a typed
/// event. A `'` after the word puts it on a second thread.
fn script(text: &str) -> impl Iterator<Item = Item<'static>> {
    (0..).zip(text.split(' ')).map(|(step, word)| {
        let id = word[1..].trim_end_matches('\'').parse().unwrap();
        let kind = match &word[..1] {
            "+" => EventKind::entry(id, &[]),
            "-" => EventKind::exit(id),
            ">" => EventKind::tail_exit(id),
            _ => EventKind::typed(0, b"x"),
        };
        Item::Event(Event::new(1 + u32::from(word.ends_with('\'')), step * 10, kind))
    })
}

fn calls(text: &str) -> (String, CallCounts) {
    let (mut stacks, mut calls) = (CallStacks::new(), Vec::new());
    script(text).for_each(|item| stacks.push(&item, |call| calls.push(call)).unwrap());
    let counts = stacks.finish(|call| calls.push(call));
    let words = calls.iter().map(|call| {
        format!("{} {:?} {}", call.function_id(), call.ending(), call.duration_ticks())
    });
    (words.collect::<Vec<_>>().join(", "), counts)
}

#[test]
fn each_rule_pairs_entries_and_exits() {
    for (text, expected, unmatched) in [
        ("+1 +1' -1 -1'", "1 Returned 20, 1 Returned 20", 0),
        ("+1 >1 +2 -2", "1 TailCalled 10, 2 Returned 10", 0),
        ("+1 +2 +3 -1", "3 Unwound 10, 2 Unwound 20, 1 Returned 30", 0),
        ("+1 +1 +2 -1 -1 -1", "2 Unwound 10, 1 Returned 20, 1 Returned 40", 1),
        ("-9 +2 -8 +3 -3", "2 Unwound 10, 3 Returned 10", 2),
        ("+1 !0 -9 -1 -1", "1 Returned 30", 2),
        ("+1 +2 +3 -3 +4'", "3 Returned 10, 2 Open 20, 1 Open 30, 4 Open 0", 0),
    ] {
        let (found, counts) = calls(text);
        assert_eq!((found.as_str(), counts.unmatched_exits()), (expected, unmatched), "{text}");
        assert_eq!(counts.calls(Ending::Unwound), expected.matches("Unwound").count() as u64);
    }
}

#[test]
fn unmatched_exits_leave_a_deep_stack_alone() {
    let (_, counts) = calls(&format!("!0{}", " +1 -2".repeat(100_000)));
    assert_eq!((counts.calls(Ending::Open), counts.unmatched_exits()), (100_000, 100_000));
}

#[test]
fn percentiles_equal_those_of_a_sorted_list() {
    for (count, spread) in
        [(1, 9), (2, 9), (10, 100), (4096, 5000), (20_000, 3000), (20_001, 4400), (9000, u64::MAX)]
    {
        let mut durations: Vec<u64> =
            (1..=count).map(|n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) % spread).collect();
        let mut account = AccountBuilder::new();
        for &duration in &durations {
            account.push(&Item::Event(Event::new(1, 0, EventKind::entry(5, &[])))).unwrap();
            account.push(&Item::Event(Event::new(1, duration, EventKind::exit(5)))).unwrap();
        }
        durations.sort_unstable();
        let (n, found) = (durations.len(), account.finish().functions()[0]);
        assert_eq!(
            [
                found.min_ticks(),
                found.median_ticks(),
                found.p90_ticks(),
                found.p99_ticks(),
                found.max_ticks()
            ],
            [0, n / 2, n * 9 / 10, n * 99 / 100, n - 1].map(|rank| durations[rank])
        );
        assert_eq!(found.calls(), count);
        assert_eq!(found.total_ticks(), durations.iter().map(|&ticks| u128::from(ticks)).sum());
    }
}

fn paths(text: &str, limits: Limits) -> (Vec<String>, u64) {
    let mut tree = CallTreeBuilder::with_limits(limits);
    script(text).for_each(|item| tree.push(&item).unwrap());
    let tree = tree.finish();
    let paths = tree.paths().map(|path| {
        format!(
            "t{} {:?} {}x {}",
            path.thread().id(),
            path.function_ids(),
            path.calls(),
            path.self_ticks()
        )
    });
    (paths.collect(), tree.truncated_calls())
}

#[test]
fn paths_have_calls_and_self_time() {
    let (found, _) = paths("+7' -7' +1 +3 -3 +2 +3 -2 +3 -3", Limits::default());
    assert_eq!(
        found,
        [
            "t1 [1] 0x 30",
            "t1 [1, 2] 1x 10",
            "t1 [1, 2, 3] 1x 10",
            "t1 [1, 3] 2x 20",
            "t2 [7] 1x 10"
        ]
    );
}

#[test]
fn time_below_the_deepest_path_goes_to_its_last_frame() {
    let (found, truncated) =
        paths("+1 +2 +3 +4 -4 -3 -2 -1", Limits::default().with_max_path_depth(2));
    assert_eq!(found, ["t1 [1] 1x 20", "t1 [1, 2] 1x 50"]);
    assert_eq!(truncated, 2);
}

#[test]
fn a_refusal_names_its_limit() {
    let limits = Limits::default();
    for (limits, name) in [
        (limits.with_max_threads(1), "max_threads"),
        (limits.with_max_stack_depth(1), "max_stack_depth"),
        (limits.with_max_functions(1), "max_functions"),
        (limits.with_max_call_paths(1), "max_call_paths"),
    ] {
        let (mut account, mut tree) =
            (AccountBuilder::with_limits(limits), CallTreeBuilder::with_limits(limits));
        let outcome = script("+1 +2 -2 -1 +1'")
            .try_for_each(|item| account.push(&item).and(tree.push(&item)));
        assert!(outcome.unwrap_err().to_string().contains(name));
    }
}
