/// Records an event: a value of a type that derives [`CtfEvent`](macro@crate::CtfEvent), or a
/// reference to one.
///
/// It works in any crate, thread or task, and never fails. Unless a [`Recorder`](crate::Recorder)
/// is installed and the event's class is switched on, it costs one load, and its argument is not
/// evaluated. For an enum, that holds only while all of its variants are off.
///
/// ```
/// #[derive(ctf_writer::CtfEvent)]
/// #[ctf(log_level = debug)]
/// struct Miss<'a> { key: &'a str }
///
/// ctf_writer::record!(Miss { key: "user:7" });
/// ```
#[macro_export]
macro_rules! record {
    ($event:expr $(,)?) => {{
        static __SITE: $crate::__recorder::Site = $crate::__recorder::Site::for_events();
        // Its type is inferred from the event below, which need not be evaluated for that.
        let kind = $crate::__recorder::Kind::new();
        if let ::core::option::Option::Some(record) = __SITE.recorder(kind) {
            record(&$event);
        }
    }};
}

/// Begins a span, which ends when the [`Span`](crate::Span) that it returns is dropped, on any
/// thread.
///
/// It takes the same argument as [`record!`]. For an event `X`, the trace gets `X_begin` with the
/// event's fields and `X_end` without them. Both have the same `span_id`.
///
/// ```
/// #[derive(ctf_writer::CtfEvent)]
/// struct Query<'a> { table: &'a str }
///
/// let _query = ctf_writer::span!(Query { table: "users" });
/// ```
#[macro_export]
macro_rules! span {
    ($event:expr $(,)?) => {{
        static __SITE: $crate::__recorder::Site = $crate::__recorder::Site::for_spans();
        let kind = $crate::__recorder::Kind::new();
        match __SITE.span_starter(kind) {
            ::core::option::Option::Some(begin) => begin(&$event),
            ::core::option::Option::None => $crate::Span::none(),
        }
    }};
}
