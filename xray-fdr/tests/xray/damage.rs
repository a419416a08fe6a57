use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use xray_fdr::analysis::{AccountBuilder, CallTreeBuilder};
use xray_fdr::read::{DamageKind, Log, RecordItem, Records};
use xray_fdr::{Event, EventKind, Header};

use crate::support::{fixture_bytes, read, read_whole, write};

/// One buffer for each of three threads, all of one size.
fn three_buffers(version: u16) -> Vec<u8> {
    let kinds = [EventKind::entry(1, &[]), EventKind::custom(b"data"), EventKind::exit(1)];
    let events: Vec<_> =
        (0..18).map(|n| Event::new(n / 6, n.into(), kinds[n as usize % 3])).collect();
    write(Header::fdr(version, 1000).with_buffer_size_bytes(200), &events)
}

#[test]
fn a_cut_at_any_byte_gives_a_prefix_and_says_so() {
    for version in 1..=5 {
        let bytes = three_buffers(version);
        let (whole, buffer_size) = (read_whole(&bytes), (bytes.len() - 32) / 3);
        let mut before = 0;
        for cut in 32..=bytes.len() {
            let (seen, losses) = read(&bytes[..cut]);
            assert_eq!(seen, whole[..seen.len()]);
            assert!((before..=before + 1).contains(&seen.len()), "version {version}, cut {cut}");
            before = seen.len();
            let kinds: Vec<_> = losses.iter().map(|damage| damage.kind()).collect();
            let expected =
                if (cut - 32) % buffer_size == 0 { vec![] } else { vec![DamageKind::Cut] };
            assert_eq!(kinds, expected, "version {version}, cut {cut}");
        }
        assert_eq!(before, 18);
    }
}

#[test]
fn a_cut_recording_keeps_its_whole_records() {
    for name in ["ring.xray", "basic.xray"] {
        let bytes = &fixture_bytes(name)[..1200];
        let mut before = 0;
        for cut in 32..=bytes.len() {
            let (seen, losses) = read(&bytes[..cut]);
            assert!((before..=before + 1).contains(&seen.len()), "{name}, cut {cut}");
            assert!(
                losses.len() <= 1 && losses.iter().all(|damage| damage.kind() == DamageKind::Cut)
            );
            before = seen.len();
        }
        assert!(before > 30);
    }
}

#[test]
fn a_wrong_extent_costs_no_other_buffer() {
    let good = three_buffers(5);
    let whole = read_whole(&good);
    for extent in (1..400).chain([u64::MAX]) {
        let mut bytes = good.clone();
        bytes[33..41].copy_from_slice(&extent.to_le_bytes());
        let (seen, losses) = read(&bytes);
        assert!(seen.ends_with(&whole[6..]), "extent {extent}");
        assert_eq!(losses.is_empty(), bytes == good, "extent {extent}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damage_to_one_buffer_spares_the_others(
        version in 1u16..=5,
        hits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..8),
    ) {
        let mut bytes = three_buffers(version);
        let (whole, buffer_size) = (read_whole(&bytes), (bytes.len() - 32) / 3);
        for (place, byte) in hits {
            bytes[32 + buffer_size + place.index(buffer_size)] = byte;
        }
        let (seen, _) = read(&bytes);
        prop_assert!(whole.iter().filter(|event| event.thread != 1).all(|event| seen.contains(event)));
    }

    #[test]
    fn any_damage_is_read_to_the_end(
        name in prop::sample::select(vec!["threads.xray", "basic.xray"]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0usize..20, prop::collection::vec(any::<u8>(), 0..20)), 1..10),
    ) {
        let mut bytes = fixture_bytes(name);
        for (place, removed, inserted) in edits {
            let start = 32 + place.index(bytes.len() - 52);
            bytes.splice(start..start + removed, inserted);
        }
        let mut records = Records::new(&bytes[..]).unwrap();
        while let Some(item) = records.next().unwrap() {
            if let RecordItem::Damage(damage) = item {
                prop_assert_eq!(damage.offset_bytes() + damage.size_bytes(), records.offset_bytes());
            }
        }
        prop_assert_eq!(records.offset_bytes(), bytes.len() as u64);

        let (mut account, mut tree) = (AccountBuilder::new(), CallTreeBuilder::new());
        let mut events = Log::from_bytes(&bytes).unwrap().events();
        while let Some(item) = events.next().unwrap() {
            account.push(&item).unwrap();
            tree.push(&item).unwrap();
        }
        let calls: u64 = account.finish().functions().iter().map(|function| function.calls()).sum();
        prop_assert_eq!(calls, tree.finish().paths().map(|path| path.calls()).sum::<u64>());
    }
}
