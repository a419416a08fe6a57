//! Holds the engine against models that move one bit at a time.

use proptest::collection::vec;
use proptest::prelude::*;
use trace_bits::{
    ByteOrder, Cursor, WriteError, align_up, fits_signed, mask, read_bits, sign_extend, varint,
    write_bits,
};

/// For each bit of a field: its byte, its place in that byte, and its place in the value.
fn places(offset: u64, size: u32, order: ByteOrder) -> impl Iterator<Item = (usize, u64, u32)> {
    (0..size).map(move |index| {
        let at = offset + u64::from(index);
        match order {
            ByteOrder::Little => (at as usize / 8, at % 8, index),
            ByteOrder::Big => (at as usize / 8, 7 - at % 8, size - 1 - index),
        }
    })
}

fn orders() -> impl Strategy<Value = ByteOrder> {
    prop_oneof![Just(ByteOrder::Little), Just(ByteOrder::Big)]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn reads_like_the_model(data in vec(any::<u8>(), 0..24), offset in 0..160u64, size in 1..=64u32, order in orders()) {
        let wanted = places(offset, size, order).try_fold(0, |value, (byte, bit, place)| {
            Some(value | u64::from(data.get(byte)? >> bit & 1) << place)
        });
        prop_assert_eq!(read_bits(&data, offset, size, order), wanted);
        let signed = trace_bits::BitField::new(size, order).unwrap().read_signed(&data, offset);
        let placed = trace_bits::BitField::new(size, order).unwrap().at(offset);
        prop_assert_eq!(placed.is_some(), offset % 8 + u64::from(size) <= 64);
        prop_assert_eq!(placed.and_then(|it| it.read(&data, 0)).or(wanted), wanted);
        prop_assert_eq!(signed, wanted.map(|raw| sign_extend(raw, size)));
    }

    #[test]
    fn writes_like_the_model(data in vec(any::<u8>(), 0..24), offset in 0..160u64, size in 1..=64u32, order in orders(), value: u64) {
        let (value, mut ours, mut wanted) = (value & mask(size), data.clone(), data);
        let fits = offset + u64::from(size) <= 8 * wanted.len() as u64;
        for (byte, bit, place) in places(offset, size, order).filter(|_| fits) {
            wanted[byte] = wanted[byte] & !(1 << bit) | ((value >> place & 1) as u8) << bit;
        }
        prop_assert_eq!(write_bits(&mut ours, offset, size, order, value).is_ok(), fits);
        prop_assert_eq!(ours, wanted);
    }

    #[test]
    fn signs_like_the_model(raw: u64, size in 1..=64u32) {
        let low = i128::from(raw & mask(size));
        let wanted = if low >> (size - 1) == 1 { low - (1 << size) } else { low };
        prop_assert_eq!(i128::from(sign_extend(raw, size)), wanted);
        prop_assert_eq!(fits_signed(raw as i64, size), i128::from(raw as i64) == wanted);
    }

    #[test]
    fn aligns_like_the_model(offset: u64, power in 0..64u32) {
        let wanted = offset.checked_next_multiple_of(1 << power).unwrap_or(u64::MAX);
        prop_assert_eq!(align_up(offset, 1 << power), wanted);
    }

    #[test]
    fn varints_decode_like_the_model(groups in vec(prop_oneof![Just(0u8), Just(0x7f), 0..0x80u8], 1..14)) {
        let mut data: Vec<u8> = groups.iter().map(|group| group | 0x80).collect();
        prop_assert_eq!(varint::decode_signed(&data), Err(varint::Error::Cut));
        data[groups.len() - 1] &= 0x7f;
        let unsigned = groups.iter().rev().fold(0i128, |value, &group| value << 7 | i128::from(group));
        let unused = 128 - 7 * groups.len();
        let signed = unsigned << unused >> unused;
        prop_assert_eq!(varint::decode_unsigned(&data).ok(), u64::try_from(unsigned).ok().map(|v| (v, data.len())));
        prop_assert_eq!(varint::decode_signed(&data).ok(), i64::try_from(signed).ok().map(|v| (v, data.len())));
    }

    #[test]
    fn varints_round_trip(value: i64, shift in 0..64u32) {
        let mut buffer = [0; varint::MAX_BYTES];
        let (signed, unsigned) = (value >> shift, value as u64 >> shift);
        let bytes = varint::encode_signed(signed, &mut buffer);
        prop_assert_eq!(varint::decode_signed(bytes), Ok((signed, bytes.len())));
        let bytes = varint::encode_unsigned(unsigned, &mut buffer);
        prop_assert_eq!(varint::decode_unsigned(bytes), Ok((unsigned, bytes.len())));
    }

    #[cfg(feature = "std")]
    #[test]
    fn a_window_gives_the_input_in_order(data in vec(any::<u8>(), 0..300), capacity in 1..40usize, steps in vec(0..50usize, 0..20)) {
        let mut window = trace_bits::Window::with_capacity(&data[..], capacity);
        let mut at = 0;
        for step in steps {
            let end = (at + step).min(data.len());
            if step % 3 == 0 {
                prop_assert_eq!(window.skip(step as u64)?, (end - at) as u64);
            } else {
                window.fill(step)?;
                prop_assert_eq!(window.consume(step), &data[at..end]);
            }
            at = end;
            prop_assert_eq!(window.offset_bytes(), at as u64);
        }
        prop_assert_eq!(window.fill(usize::MAX)?, &data[at..]);
    }
}

#[test]
fn absurd_requests_are_refused() {
    let mut data = [0; 16];
    assert_eq!(read_bits(&data, u64::MAX, 8, ByteOrder::Big), None);
    assert_eq!(read_bits(&data, 0, 0, ByteOrder::Big), None);
    assert_eq!(write_bits(&mut data, 0, 65, ByteOrder::Big, 0), Err(WriteError::InvalidSize));
    assert_eq!(write_bits(&mut data, 0, 3, ByteOrder::Big, 8), Err(WriteError::ValueTooBig));
}

#[test]
fn a_cursor_tells_a_cut_varint_from_a_huge_one() {
    assert_eq!(Cursor::new(&[0x80]).varint().unwrap_err().wanted_bytes(), Some(2));
    assert_eq!(Cursor::new(&[0xff; 11]).varint().unwrap_err().wanted_bytes(), None);
}
