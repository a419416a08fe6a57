//! The types of `core`, `std` and other crates as fields.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::Write;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::{NonZeroI64, NonZeroU8, Saturating, Wrapping};
use std::ops::{Bound, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI16, AtomicUsize};
use std::time::{Duration, SystemTime};

use ctf_writer::{CtfEvent, CtfType, ErrorKind, Options, Version};

use crate::support::{VERSIONS, first_as, layouts, metadata, record_one};

/// The payload of the only event, on one line.
fn layout(tsdl: &str) -> String {
    let payload = &tsdl[tsdl.find("fields := ").unwrap() + 10..tsdl.rfind("};").unwrap()];
    let short = payload.split_whitespace().collect::<Vec<_>>().join(" ");
    [8, 16, 32, 64].iter().fold(short.replace(" align(8)", ""), |text, size| {
        let integer =
            |signed| format!("integer {{ size = {size}; signed = {signed}; align = 8; }}");
        text.replace(&integer(true), &format!("i{size}"))
            .replace(&integer(false), &format!("u{size}"))
    })
}

/// Writes each value in every version, expects it back, and returns the layouts. A type that is
/// followed by `=> Owned` is read as that. CTF 1.6 must refuse just the types that have a variant.
macro_rules! check {
    ($($ty:ty $(=> $owned:ty)?: $($value:expr),+;)*) => {{
        let mut pinned = String::new();
        $({
            #[derive(CtfEvent)]
            enum Written<'a> { #[ctf(name = "it")] It { v: $ty, #[ctf(skip)] _borrow: &'a () } }
            #[derive(CtfEvent, Debug)]
            struct It<'a> { v: check!(@first $($owned,)? $ty), #[ctf(skip)] _borrow: &'a str }
            let layout = layout(&metadata::<Written>(&Options::new()));
            writeln!(pinned, "{}\n    {layout}", stringify!($ty)).unwrap();
            let old = Options::new().with_version(Version::V1_6);
            let refusal = old.write_metadata::<Written>(&mut String::new()).err();
            assert_eq!(refusal.is_some(), layout.contains("variant"), "{layout}");
            assert!(refusal.iter().all(|it| it.kind() == ErrorKind::Inexpressible));
            for options in layouts(&VERSIONS[usize::from(refusal.is_some())..]).iter().step_by(3) {
                $(match $value {
                    v => {
                        let wanted = format!("It {{ v: {v:?}, _borrow: \"\" }}");
                        let folder = record_one(options, &Written::It { v, _borrow: &() });
                        assert_eq!(first_as::<It>(&folder), Ok(wanted), "{options:?}");
                    }
                })+
            }
        })*
        pinned
    }};
    (@first $first:ty $(, $other:ty)?) => { $first };
}

#[derive(CtfType, Clone, Debug)]
struct Point {
    x: i8,
}

#[test]
fn the_types_of_core_are_read_back() {
    let (epoch, v6) = (SystemTime::UNIX_EPOCH, Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 1));
    insta::assert_snapshot!(check! {
        Duration: Duration::ZERO, Duration::new(3, 999_999_999), Duration::MAX;
        SystemTime: SystemTime::now(), epoch - Duration::new(5, 1), epoch - Duration::new(5, 0);
        char: 'a', '\0', '\u{10ffff}';
        (PhantomData<str>,): (PhantomData,);
        NonZeroU8: NonZeroU8::MAX;
        NonZeroI64: NonZeroI64::MIN;
        Wrapping<u16>: Wrapping(65535);
        Saturating<i32>: Saturating(-1);
        Reverse<u8>: Reverse(7);
        Range<u8>: 1..5;
        RangeInclusive<char>: 'a'..='z';
        RangeFrom<u8>: 1..;
        RangeTo<u8>: ..5;
        RangeToInclusive<u8>: ..=5;
        RangeFull: ..;
        Bound<u8>: Bound::Included(1), Bound::Excluded(2), Bound::Unbounded;
        (u8, &'a str, Vec<i16>): (1, "two", vec![-3]);
        Result<Vec<u8>, &'a str>: Ok(vec![1]), Err("refused");
        Result<(), Option<u8>>: Ok(()), Err(None), Err(Some(1));
        Ipv4Addr: Ipv4Addr::UNSPECIFIED, Ipv4Addr::new(10, 9, 100, 255);
        Ipv6Addr: v6;
        IpAddr: IpAddr::from(v6), IpAddr::from([127, 0, 0, 1]);
        SocketAddrV4: SocketAddrV4::new(Ipv4Addr::BROADCAST, 65535);
        SocketAddrV6: SocketAddrV6::new(v6, 443, 0, 2);
        SocketAddr: SocketAddr::from((v6, 0)), SocketAddr::from(([10, 0, 0, 1], 80));
        AtomicBool: AtomicBool::new(true);
        AtomicI16: AtomicI16::new(-2);
        AtomicUsize: AtomicUsize::new(9);
        Cell<(u8, &'a str)>: Cell::new((1, "a"));
    });
}

#[test]
fn pointers_and_system_strings_are_read_back() {
    insta::assert_snapshot!(check! {
        Box<Point>: Box::new(Point { x: -1 });
        Box<str>: Box::from("a");
        Box<[u16]>: Box::from([1, 2]);
        Rc<Point>: Rc::new(Point { x: 1 });
        Rc<[String]>: Rc::from(["a".to_owned()]);
        Arc<str>: Arc::from("a");
        Arc<Path>: Arc::from(Path::new("/a"));
        Arc<Vec<u8>>: Arc::new(vec![1]);
        Cow<'a, Point>: Cow::Borrowed(&Point { x: 1 });
        Cow<'a, [u8]>: Cow::Borrowed(&[1, 2][..]);
        Cow<'a, [&'a str]>: Cow::Owned(vec!["a"]);
        Cow<'a, Path>: Cow::Borrowed(Path::new("a"));
        Cow<'a, OsStr>: Cow::Borrowed(OsStr::new("a"));
        Cow<'a, CStr>: Cow::Borrowed(c"a");
        &'a Point => Point: &Point { x: 1 };
        &'a mut u8 => u8: &mut 1;
        &'a mut [i8] => Vec<i8>: &mut [-1][..];
        &'a String => String: &"a".to_owned();
        &'a [&'a Point] => Vec<Point>: &[&Point { x: 1 }][..];
        &'a Path: Path::new("/tmp/é");
        &'a OsStr: OsStr::new("a");
        &'a CStr => CString: c"caf\xe9";
        PathBuf: PathBuf::new(), PathBuf::from("a/b");
        OsString: OsString::from("a");
        Box<CStr>: Box::from(c"");
    });
}

#[test]
fn collections_are_read_back_at_any_depth() {
    let mut wrapped = VecDeque::from([0, 1, 2]);
    wrapped.rotate_left(2);
    let deep =
        BTreeMap::from([("a", vec![HashMap::from([((1, 'b'), Some(BTreeSet::from([2, 3])))])])]);
    insta::assert_snapshot!(check! {
        VecDeque<u8>: wrapped.clone(), VecDeque::new();
        LinkedList<String>: LinkedList::from(["a".to_owned()]);
        BinaryHeap<u8>: BinaryHeap::from([1, 2]);
        BTreeSet<&'a str>: BTreeSet::from(["a", "b"]);
        HashSet<u32>: HashSet::from([7]);
        BTreeMap<String, Vec<u8>>: BTreeMap::from([("a".into(), vec![1]), ("b".into(), vec![])]);
        HashMap<&'a str, f32>: HashMap::from([("a", 0.5)]), HashMap::new();
        BTreeMap<&'a str, Vec<HashMap<(u8, char), Option<BTreeSet<u8>>>>>: deep.clone();
    });
}

bitflags::bitflags! {
    #[derive(CtfType, Debug)]
    struct Access: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

#[test]
fn the_types_of_other_crates_are_read_back() {
    use chrono::{DateTime, FixedOffset, Local, NaiveDateTime, TimeDelta, Utc};
    let late: DateTime<FixedOffset> = "2016-12-31T23:59:60.5-03:30".parse().unwrap();
    let odd = FixedOffset::east_opt(15).unwrap();
    let east = time::UtcOffset::from_hms(5, 30, 0).unwrap();
    insta::assert_snapshot!(check! {
        bytes::Bytes: bytes::Bytes::from_static(b"\0a");
        bytes::BytesMut: bytes::BytesMut::from("a");
        smallvec::SmallVec<[&'a str; 1]>: smallvec::SmallVec::from_iter(["a", "b"]);
        arrayvec::ArrayVec<u16, 2>: arrayvec::ArrayVec::from([1, 2]);
        arrayvec::ArrayString<4>: arrayvec::ArrayString::from("four").unwrap();
        heapless::Vec<u8, 4>: heapless::Vec::from_iter([1, 2]);
        heapless::Deque<u8, 4>: heapless::Deque::try_from([1, 2]).unwrap();
        heapless::LinearMap<u8, char, 4>: heapless::LinearMap::from_iter([(1, 'a')]);
        heapless::String<4>: heapless::String::try_from("a").unwrap();
        Access: Access::all(), Access::empty(), Access::from_bits_retain(0x81);
        DateTime<Utc>: late.to_utc(), DateTime::<Utc>::MIN_UTC;
        DateTime<FixedOffset>: late, late.naive_local().and_local_timezone(odd).unwrap();
        DateTime<Local>: Local::now();
        NaiveDateTime: late.naive_local(), NaiveDateTime::MAX;
        TimeDelta: TimeDelta::MIN, TimeDelta::MAX, TimeDelta::milliseconds(-1500);
        time::UtcDateTime: time::UtcDateTime::now(), time::UtcDateTime::MIN;
        time::OffsetDateTime: time::PrimitiveDateTime::MIN.assume_offset(east);
        time::PrimitiveDateTime: time::PrimitiveDateTime::MAX;
        time::Duration: time::Duration::MIN, time::Duration::milliseconds(-1500);
        jiff::Timestamp: jiff::Timestamp::MAX, jiff::Timestamp::MIN, jiff::Timestamp::new(-1, -5).unwrap();
        jiff::civil::DateTime: jiff::civil::DateTime::MAX, jiff::civil::DateTime::MIN;
        jiff::SignedDuration: jiff::SignedDuration::MIN;
        jiff::ZonedDateTime: "2024-06-01T12:00+02:00[+02:00]".parse::<jiff::ZonedDateTime>().unwrap();
        jiff::Span: jiff::Span::new().months(2).milliseconds(1500);
    });
}

/// Writes `$value`, and returns it as a `$read`, or the error.
macro_rules! reread {
    ($written:ty = $value:expr => $read:ty) => {{
        #[derive(CtfEvent)]
        enum Written {
            It { v: $written },
        }
        #[derive(CtfEvent, Debug)]
        struct It {
            v: $read,
        }
        first_as::<It>(&record_one(&Options::new(), &Written::It { v: $value }))
    }};
}

#[test]
fn nothing_that_equality_sees_is_lost() {
    #[derive(CtfEvent, Debug, PartialEq)]
    enum Events {
        Odd { socket: SocketAddr, path: PathBuf },
    }
    #[cfg(unix)]
    let name: &OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"caf\xe9");
    #[cfg(not(unix))]
    let name = OsStr::new("café");
    let socket = SocketAddrV6::new(Ipv6Addr::LOCALHOST, 1, 77, 3).into();
    let events = [Events::Odd { socket, path: name.into() }];
    crate::support::assert_round_trip!(Events, layouts(&VERSIONS), events);
}

#[test]
fn one_crate_reads_the_times_of_another() {
    let before = SystemTime::UNIX_EPOCH - Duration::from_millis(1500);
    let shown = reread!(SystemTime = before => jiff::Timestamp);
    assert_eq!(shown.unwrap(), "It { v: 1969-12-31T23:59:58.5Z }");
    let shown = reread!(time::Date = time::Date::MAX => chrono::NaiveDate);
    assert_eq!(shown.unwrap(), "It { v: 9999-12-31 }");
}

#[test]
fn a_value_that_its_type_cannot_have_is_an_error() {
    #[derive(CtfType)]
    struct Overfull {
        secs: u64,
        nanos: u32,
    }
    let unconvertible = [
        reread!(u8 = 0 => NonZeroU8),
        reread!(&'static str = "ab" => char),
        reread!(&'static str = "10.0.0" => IpAddr),
        reread!(&'static str = "EXECUTE" => Access),
        reread!(&'static str = "abc" => heapless::String<2>),
        reread!(Overfull = Overfull { secs: u64::MAX, nanos: u32::MAX } => Duration),
    ];
    for error in unconvertible.map(Result::unwrap_err) {
        assert!(error.ends_with("`v` of event `it` cannot be converted to its type"), "{error}");
    }
    let error = reread!([u8; 3] = [1, 2, 3] => heapless::Vec<u8, 2>).unwrap_err();
    assert!(error.ends_with("is too big for its type"), "{error}");
    let error = reread!(u8 = 1 => &'static u8).unwrap_err();
    assert!(error.contains("`v` of event `it` can only be written"), "{error}");
    let error = reread!(Range<u8> = 1..2 => RangeInclusive<u8>).unwrap_err();
    assert!(error.contains("`v.last` of event `it` is not in the trace"), "{error}");
}
