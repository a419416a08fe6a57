use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use crate::types::prelude::*;
use crate::types::text::parse;

const NANOS_PER_SECOND: i32 = 1_000_000_000;

structs! {
    // Before 1970, jiff rounds its seconds up, and we round them down.
    [] Timestamp => Self, |time| {
        unix_secs: i64 = &(time.as_second() - i64::from(time.subsec_nanosecond() < 0)),
        nanos: u32 = &time.subsec_nanosecond().rem_euclid(NANOS_PER_SECOND).cast_unsigned(),
    } => nanos.try_into().ok().and_then(|nanos| Self::new(unix_secs, nanos).ok());

    [] Date => Self, |date| {
        year: i32 = &i32::from(date.year()),
        month: u8 = &date.month().cast_unsigned(),
        day: u8 = &date.day().cast_unsigned(),
    } => year.try_into().ok().and_then(|year| {
        Self::new(year, month.cast_signed(), day.cast_signed()).ok()
    });

    [] Time => Self, |time| {
        hour: u8 = &time.hour().cast_unsigned(),
        minute: u8 = &time.minute().cast_unsigned(),
        second: u8 = &time.second().cast_unsigned(),
        nanos: u32 = &time.subsec_nanosecond().cast_unsigned(),
    } => {
        let [hour, minute, second] = [hour, minute, second].map(u8::cast_signed);
        Self::new(hour, minute, second, nanos.cast_signed()).ok()
    };

    [] DateTime => Self,
    |both| { date: Date = &both.date(), time: Time = &both.time() }
    => Some(Self::from_parts(date, time));

    [] SignedDuration => Self,
    |duration| { secs: i64 = &duration.as_secs(), nanos: i32 = &duration.subsec_nanos() }
    => Self::from_secs(secs).checked_add(Self::from_nanos(nanos.into()));
}

// These are stored as text, since only that form holds the zone's name and each calendar unit.
stored_as_text! {
    [] ZonedDateTime, |time| format_args!("{time}"), |text| parse(text);
    [] Span, |span| format_args!("{span:#}"), |text| parse(text);
}
