use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use chrono::{Offset, TimeDelta, TimeZone, Timelike};

use crate::types::prelude::*;

structs! {
    // Any zone that can be named by its type alone: `Utc`, `FixedOffset` and `Local`.
    [Zone: TimeZone + 'static] DateTime<Zone> => Self where [Self: From<DateTime<FixedOffset>>],
    |time| {
        unix_secs: i64 = &time.timestamp(),
        nanos: u32 = &time.timestamp_subsec_nanos(),
        offset_secs: i32 = &time.offset().fix().local_minus_utc(),
    } => DateTime::from_timestamp(unix_secs, 0)
        // Unlike the constructor, this takes a leap second at any second of the minute.
        .and_then(|time| time.with_nanosecond(nanos))
        .zip(FixedOffset::east_opt(offset_secs))
        .map(|(time, offset)| time.with_timezone(&offset).into());

    [] NaiveDate => Self, |date| {
        year: i32 = &date.year(),
        month: u8 = &(date.month() as u8),
        day: u8 = &(date.day() as u8),
    } => Self::from_ymd_opt(year, month.into(), day.into());

    [] NaiveTime => Self, |time| {
        hour: u8 = &(time.hour() as u8),
        minute: u8 = &(time.minute() as u8),
        second: u8 = &(time.second() as u8),
        nanos: u32 = &time.nanosecond(),
    } => Self::from_hms_opt(hour.into(), minute.into(), second.into())
        .and_then(|time| time.with_nanosecond(nanos));

    [] NaiveDateTime => Self,
    |both| { date: NaiveDate = &both.date(), time: NaiveTime = &both.time() }
    => Some(Self::new(date, time));

    [] TimeDelta => Self,
    |delta| { secs: i64 = &delta.num_seconds(), nanos: i32 = &delta.subsec_nanos() }
    => Self::try_seconds(secs).and_then(|it| it.checked_add(&Self::nanoseconds(nanos.into())));
}
