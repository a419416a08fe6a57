//! Tracers whose packet times are known to be wrong. Event times are never changed.

use ctf_metadata::{EnvValue, Metadata};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Quirks {
    /// LTTng before 2.11 can record an event after it has taken the packet's end.
    pub(crate) ends_early: bool,
    /// barectf before 2.3.1 takes a packet's beginning after the time of its first event.
    pub(crate) begins_late: bool,
}

impl Quirks {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let number = |name| metadata.env(name).and_then(EnvValue::as_integer);
        let Some(major) = number("tracer_major") else { return Self::default() };
        let patch = number("tracer_patch").or(number("tracer_patchlevel")).unwrap_or(0);
        let version = (major, number("tracer_minor").unwrap_or(0), patch);
        let name = metadata.env("tracer_name").and_then(EnvValue::as_str).unwrap_or_default();
        let is_mended = name == "lttng-modules" && matches!(version, (2, 9, 13..) | (2, 10, 10..));
        Self {
            ends_early: matches!(name, "lttng-ust" | "lttng-modules")
                && version < (2, 11, 0)
                && !is_mended,
            begins_late: name == "barectf" && version < (2, 3, 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quirks(name: &str, [major, minor, patch]: [u32; 3]) -> (bool, bool) {
        let text = format!(
            "trace {{ byte_order = le; }}; env {{ tracer_name = {name:?}; tracer_major = {major};
             tracer_minor = {minor}; tracer_patchlevel = {patch}; }};"
        );
        let quirks = Quirks::of(&Metadata::parse(text).unwrap());
        (quirks.ends_early, quirks.begins_late)
    }

    #[test]
    fn only_the_faulty_versions_have_them() {
        assert_eq!(quirks("lttng-ust", [2, 10, 10]), (true, false));
        assert_eq!(quirks("lttng-ust", [2, 11, 0]), (false, false));
        assert_eq!(quirks("lttng-modules", [2, 9, 12]), (true, false));
        assert_eq!(quirks("lttng-modules", [2, 9, 13]), (false, false));
        assert_eq!(quirks("barectf", [2, 3, 0]), (false, true));
        assert_eq!(quirks("barectf", [2, 3, 1]), (false, false));
    }
}
