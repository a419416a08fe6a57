use crate::time::NANOS_PER_SECOND;

#[inline]
pub(crate) fn push_decimal(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends `nanos` as `[-]SECONDS.NNNNNNNNN`.
pub(crate) fn push_seconds(out: &mut Vec<u8>, nanos: i128) {
    if nanos < 0 {
        out.push(b'-');
    }
    let nanos = nanos.unsigned_abs();
    // Division in 128 bits is a slow library call.
    let (seconds, fraction) = match u64::try_from(nanos) {
        Ok(nanos) => (u128::from(nanos / 1_000_000_000), nanos % 1_000_000_000),
        Err(_) => (nanos / NANOS_PER_SECOND as u128, (nanos % NANOS_PER_SECOND as u128) as u64),
    };
    push_decimal(out, seconds);
    let point = out.len();
    push_decimal(out, 1_000_000_000 + fraction);
    out[point] = b'.';
}
