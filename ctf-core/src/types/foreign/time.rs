use time::{Date, Duration, OffsetDateTime, PrimitiveDateTime, Time, UtcDateTime, UtcOffset};

use crate::types::prelude::*;

structs! {
    [] UtcDateTime => Self,
    |time| { unix_secs: i64 = &time.unix_timestamp(), nanos: u32 = &time.nanosecond() }
    => Self::from_unix_timestamp(unix_secs).and_then(|it| it.replace_nanosecond(nanos)).ok();

    [] OffsetDateTime => Self, |time| {
        unix_secs: i64 = &time.unix_timestamp(),
        nanos: u32 = &time.nanosecond(),
        offset_secs: i32 = &time.offset().whole_seconds(),
    } => with_offset(unix_secs, nanos, offset_secs);

    [] Date => Self,
    |date| { year: i32 = &date.year(), month: u8 = &u8::from(date.month()), day: u8 = &date.day() }
    => month.try_into().and_then(|month| Self::from_calendar_date(year, month, day)).ok();

    [] Time => Self, |time| {
        hour: u8 = &time.hour(),
        minute: u8 = &time.minute(),
        second: u8 = &time.second(),
        nanos: u32 = &time.nanosecond(),
    } => Self::from_hms_nano(hour, minute, second, nanos).ok();

    [] PrimitiveDateTime => Self,
    |both| { date: Date = &both.date(), time: Time = &both.time() } => Some(Self::new(date, time));

    [] Duration => Self,
    |duration| { secs: i64 = &duration.whole_seconds(), nanos: i32 = &duration.subsec_nanoseconds() }
    => Self::seconds(secs).checked_add(Self::nanoseconds(nanos.into()));
}

/// Builds the value from the local time, which is in range even where the UTC time is not.
fn with_offset(unix_secs: i64, nanos: u32, offset_secs: i32) -> Option<OffsetDateTime> {
    let local = OffsetDateTime::from_unix_timestamp(unix_secs.checked_add(offset_secs.into())?);
    let offset = UtcOffset::from_whole_seconds(offset_secs).ok()?;
    Some(local.ok()?.replace_nanosecond(nanos).ok()?.replace_offset(offset))
}
