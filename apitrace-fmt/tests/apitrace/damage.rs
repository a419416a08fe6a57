use std::io::{self, Read};

use apitrace_fmt::read::{Item, Reader};
use apitrace_fmt::{Container, ErrorKind, Limits};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::{
    CONTAINERS, RECORDED, everything, gzip, read, read_whole, read_within, write,
};

#[test]
fn a_file_cut_at_any_byte_gives_its_first_calls_and_says_so() {
    let calls = vec![read_whole(&gzip(&everything())).remove(0); 20];
    for container in CONTAINERS {
        let file = write(&calls, container);
        let (whole, mut silent, mut most) = (read_whole(&file), 0, 0);
        for cut in 4..file.len() {
            let (mut found, errors) = read(&file[..cut]);
            found.pop_if(|call| call.as_call().is_incomplete());
            assert!(whole.starts_with(&found), "{container} at {cut}");
            assert!(errors.iter().all(|it| it.kind() == ErrorKind::Cut), "{container} {errors:?}");
            silent += usize::from(errors.is_empty());
            most = most.max(found.len());
        }
        // Without its seek table, a seekable file is a whole plain one.
        assert_eq!(silent, usize::from(container == Container::SeekableZstd), "{container}");
        assert!(most >= 19 || container == Container::Brotli, "{container} gave {most}");
    }
}

#[test]
fn a_stream_cut_at_any_byte_drops_only_the_cut_event() {
    let stream = everything();
    let (header_end, enter_end) = (7, stream.len() - 9);
    for cut in header_end..stream.len() {
        let (calls, errors) = read(&gzip(&stream[..cut]));
        // Until the leave event has named it, the call counts as one that never returned.
        assert_eq!(calls.len(), usize::from(cut == enter_end || cut == enter_end + 1));
        assert_eq!(errors.is_empty(), cut == header_end || cut == enter_end);
        let start = if cut < enter_end { header_end } else { enter_end };
        assert!(errors.iter().all(|error| error.offset_bytes() == start as u64));
    }
}

#[test]
fn zeros_after_the_end_are_no_damage_but_other_bytes_are() {
    let calls = read_whole(&gzip(&everything()));
    for container in [Container::Snappy, Container::Gzip, Container::Zstd] {
        let mut file = write(&calls, container);
        file.extend([0; 1001]);
        assert_eq!(read_whole(&file), calls);
        file.push(1);
        assert!(read(&file).1[0].to_string().contains("the file goes on"));
    }
}

#[test]
fn zeros_in_place_of_a_chunk_s_end_make_up_no_calls() {
    let mut file = RECORDED.to_vec();
    file[RECORDED.len() - 100..].fill(0);
    let (mut calls, errors) = read(&file);
    calls.pop_if(|call| call.as_call().is_incomplete());
    assert!(!calls.is_empty() && read_whole(RECORDED).starts_with(&calls));
    assert_eq!(errors.len(), 1);
}

#[test]
fn reading_goes_on_after_a_stray_leave() {
    let (calls, errors) = read(&gzip(b"\x04\x01\x09\x01\x02\x00\x00\0\0\0\x01f\0\0\x01\0\0"));
    assert_eq!((calls.len(), errors.len(), errors[0].kind()), (1, 1, ErrorKind::StrayLeave));
}

#[test]
fn each_limit_refuses_by_name() {
    let limits = Limits::new();
    let cases = [
        ("depth", limits.with_max_depth(2)),
        ("record_bytes", limits.with_max_record_bytes(8)),
        ("elements", limits.with_max_elements(15)),
        ("parameters", limits.with_max_parameters(1)),
        ("pending_calls", limits.with_max_pending_calls(0)),
        ("signature_id", limits.with_max_signature_id(3)),
        ("table_bytes", limits.with_max_table_bytes(500)),
        ("chunk_bytes", limits.with_max_chunk_bytes(50)),
        ("decompressed_bytes", limits.with_max_decompressed_bytes(50)),
    ];
    let call = read_whole(&gzip(&everything())).remove(0);
    let file = write(&vec![call; 100], Container::Snappy);
    for (name, limits) in cases {
        let error = read_within(&file, limits).1.remove(0);
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.to_string().contains(&format!("`{name}`")), "{error}");
    }
    let (calls, errors) =
        read_within(&file, limits.with_max_elements(30).with_max_record_bytes(12));
    assert_eq!((calls.len(), errors.len()), (100, 0), "a finished call gives its share back");
}

#[test]
fn a_failing_input_is_an_error_and_no_damage() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let file = write(&read_whole(RECORDED), Container::Gzip);
    let mut reader = Reader::new(file[..file.len() / 2].chain(Broken)).unwrap();
    let error = loop {
        match reader.next() {
            Ok(item) => assert!(matches!(item, Some(Item::Call(_)))),
            Err(error) => break error,
        }
    };
    assert_eq!(io::Error::from(error).to_string(), "unplugged");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn what_is_read_from_a_damaged_stream_can_be_written(hits: [(Index, u8); 2]) {
        let mut stream = everything();
        hits.iter().for_each(|(at, byte)| *at.get_mut(&mut stream) = byte % 32);
        let (calls, _) = read(&gzip(&stream));
        prop_assert_eq!(read_whole(&write(&calls, Container::Snappy)).len(), calls.len());
    }

    #[test]
    fn a_damaged_container_is_no_failure_of_the_input(which: Index, at: Index, bits in 1..=255u8) {
        let mut file = write(&read_whole(&gzip(&everything())), *which.get(&CONTAINERS));
        *at.get_mut(&mut file) ^= bits;
        prop_assert!(read(&file).1.iter().all(|error| error.kind() != ErrorKind::Io));
    }
}
