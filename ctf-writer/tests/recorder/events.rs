//! What the macros take, what is switched on, and what becomes of odd values.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::hint::black_box;

use ctf_writer::{CtfEvent, CtfStream, CtfType, ErrorKind, flush, record, set_filter, span};

use crate::support::{Folder, Tick};

#[test]
fn nothing_is_evaluated_unless_it_is_recorded() {
    let (folder, evaluations) = (Folder::new(), Cell::new(0));
    let tick = || record!(Tick { n: evaluations.replace(evaluations.get() + 1) });
    tick();
    let recording = folder.install();
    tick();
    set_filter("tick=off").unwrap();
    tick();
    tick();
    set_filter("").unwrap();
    tick();
    recording.finish().unwrap();
    set_filter("").unwrap();
    tick();
    assert_eq!((folder.ticks(), evaluations.get()), (vec![0, 1], 2));
}

#[derive(CtfEvent)]
enum Disk {
    #[ctf(log_level = warn)]
    Slow,
    Mounted,
    #[ctf(log_level = trace)]
    Seek(u8),
}

#[test]
fn classes_are_switched_by_glob_and_level() {
    let folder = Folder::new();
    let recording = folder.recorder().with_filter("warn").install().unwrap();
    let all = |n| {
        [Disk::Slow, Disk::Mounted, Disk::Seek(1)].iter().for_each(|event| record!(event));
        record!(Tick { n });
    };
    all(0);
    for (n, filter) in (1..).zip(["info,t*=off", "recorder::events::Disk:se?k", "off"]) {
        set_filter(filter).unwrap();
        all(n);
    }
    assert_eq!(set_filter("tick=loud").unwrap_err().kind(), ErrorKind::Setup);
    all(4);
    recording.finish().unwrap();
    assert_eq!(folder.lines(), ["slow", "slow", "mounted", "seek {_0: (1)}"]);
}

#[test]
fn one_use_in_a_generic_function_serves_every_type() {
    #[derive(CtfEvent)]
    struct Muted;
    #[derive(CtfStream)]
    enum Listed {
        Tick(Tick),
    }
    fn any<E: CtfEvent>(event: E) -> Option<()> {
        record!(Some(event)?);
        None
    }
    let folder = Folder::of(|| {
        set_filter("muted=off").unwrap();
        for n in 0..2 {
            any(Muted);
            any(Tick { n });
        }
        record!(Listed::Tick(Tick { n: 2 }));
    });
    assert_eq!(folder.lines(), ["tick {n: (0)}", "tick {n: (1)}", "tick {n: (2)}"]);
}

#[test]
fn a_second_recorder_is_refused() {
    let folder = Folder::new();
    let recording = folder.install();
    assert_eq!(folder.recorder().install().unwrap_err().kind(), ErrorKind::Setup);
    record!(Tick { n: 1 });
    drop(recording);
    assert_eq!(folder.ticks(), [1]);
}

#[derive(CtfEvent)]
struct Shown<'a>(#[ctf(display)] &'a dyn Display);

/// Runs a function when it is shown.
struct Runs<F>(F);

impl<F: Fn()> Display for Runs<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("before ")?;
        (self.0)();
        f.write_str("after")
    }
}

#[test]
fn a_display_can_record_and_flush() {
    let folder = Folder::of(|| {
        record!(Shown(&Runs(|| {
            record!(Tick { n: 1 });
            flush().unwrap();
            std::thread::spawn(|| flush().unwrap()).join().unwrap();
        })));
    });
    assert_eq!(folder.lines(), ["tick {n: (1)}", "shown {_0: (before after)}"]);
}

#[test]
fn endless_nesting_is_stopped_even_with_other_events_between() {
    fn endless() {
        record!(Tick { n: 0 });
        record!(Shown(&Runs(endless)));
    }
    let folder = Folder::new();
    let recording = folder.install();
    endless();
    assert_eq!(recording.discarded(), 2);
    recording.finish().unwrap_err();
    assert_eq!(folder.lines().iter().filter(|line| line.starts_with("tick")).count(), 8);
}

#[test]
fn unfit_values_are_counted_and_reported() {
    #[derive(CtfEvent)]
    struct Narrow(#[ctf(bits = 2)] u8);
    #[derive(CtfEvent)]
    struct Dangling(#[ctf(len = packet_context::count)] Vec<u8>);
    fn endless() {
        record!(Shown(&Runs(endless)));
    }
    let folder = Folder::new();
    let recording = folder.install();
    record!(Narrow(4));
    let error = flush().unwrap_err().to_string();
    assert_eq!(
        error,
        "1 event was lost: `_0` of event `narrow`: the value is too big for its field"
    );
    flush().unwrap();
    assert_eq!(span!(Narrow(4)).id(), None);
    record!(Dangling(Vec::new()));
    record!(Shown(&Runs(|| panic!("on purpose"))));
    endless();
    assert_eq!(recording.discarded(), 5);
    let error = recording.finish().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unwritten);
    assert!(error.to_string().starts_with("5 events were lost; the first: `_0` of event `narrow`"));
    let lines = folder.lines();
    let lost = lines.iter().filter_map(|it| it.strip_prefix("lost ")?.parse::<u64>().ok());
    assert_eq!(lost.sum::<u64>(), 5);
    assert!(lines.iter().filter(|it| it.starts_with("shown")).count() >= 8);
}

#[derive(CtfType, Debug, PartialEq)]
enum Rare {
    Aligned(#[ctf(align = 256)] u8),
}

#[derive(CtfEvent, Debug, PartialEq)]
enum Odd {
    Texts {
        plain: String,
        #[ctf(len = 4)]
        fixed: String,
    },
    Wide {
        #[ctf(bits = 3)]
        before: u8,
        #[ctf(bits = 70)]
        narrow: i128,
        #[ctf(byte_order = big, align = 64)]
        big: u128,
        list: Vec<Option<i128>>,
    },
    Aligned(Vec<Rare>),
    Little(#[ctf(bits = 3)] u8),
    Big(#[ctf(bits = 3, byte_order = big)] u8),
    Large(Vec<u8>),
}

#[test]
fn odd_fields_are_read_back() {
    let texts = |nul: &str| Odd::Texts { plain: format!("a{nul}b"), fixed: nul.repeat(3) };
    let events = |nul| {
        let wide = Odd::Wide {
            before: 5,
            narrow: -3 << 65,
            big: u128::MAX - 7,
            list: vec![Some(i128::MIN), None],
        };
        let large = [4000, 5000, 100_000, 3_000_000].map(|size| Odd::Large(vec![7; size]));
        [texts(nul), wide, Odd::Aligned(vec![Rare::Aligned(1)]), Odd::Little(5), Odd::Big(5)]
            .into_iter()
            .chain(large)
    };
    // With a flush after each, every kind of event is also the last of its packet.
    for flushes in [false, true] {
        let folder = Folder::of(|| {
            for event in events("\0") {
                record!(event);
                flushes.then(|| flush().unwrap());
            }
        });
        assert!(folder.all::<Odd>().into_iter().eq(events("\x1a")));
    }
}

#[test]
fn a_span_has_its_fields_and_an_id_of_its_own() {
    #[derive(CtfEvent)]
    struct Query {
        span_id: &'static str,
    }
    let mut ids = [0; 2];
    let folder = Folder::of(|| {
        let spans = [span!(Query { span_id: "a" }), span!(Disk::Slow)];
        ids = spans.each_ref().map(|span| span.id().unwrap());
        set_filter("off").unwrap();
        assert_eq!(black_box(span!(Disk::Slow)).id(), None);
    });
    let [first, second] = ids;
    assert_ne!(first, second);
    let wanted = [
        format!("query_begin {{span_id_2: (a), span_id: ({first})}}"),
        format!("slow_begin {{span_id: ({second})}}"),
        format!("query_end {{span_id: ({first})}}"),
        format!("slow_end {{span_id: ({second})}}"),
    ];
    assert_eq!(folder.lines(), wanted);
}
