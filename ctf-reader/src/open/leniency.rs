//! Tolerates a wrong UUID or a byte-swapped magic number in packet headers. Such traces exist
//! because babeltrace2 reads them.
//!
//! If any file agrees with the metadata, a file that disagrees is still reported as damage. The
//! metadata is assumed to be wrong only when no file agrees with it.

use ctf_metadata::Version;

use crate::plan::TracePlan;
use crate::source::Segment;
use crate::stream::HeadReader;
use crate::{Limits, Notice, NoticeKind};

/// Relaxes what `plan` asks of packets, if that makes `files` readable, and warns of it.
pub(super) fn adapt(plan: &mut TracePlan, limits: &Limits, files: &[Segment]) -> Option<Notice> {
    let is_readable = |plan: &TracePlan| {
        let heads = HeadReader { plan, limits };
        let starts_well =
            |file: &Segment| heads.at(&mut file.probe(), 0).is_ok_and(|it| it.is_some());
        files.iter().any(|file| file.is_pipe() || starts_well(file))
    };
    if files.is_empty() || is_readable(plan) {
        return None;
    }
    let warning = |plan: &TracePlan, what| {
        Some(Notice::new(NoticeKind::Warning, plan.recording.path(), what))
    };
    if plan.recording.metadata().version() == Version::V1_8 {
        let uuid = plan.uuid.take();
        if is_readable(plan) {
            return warning(
                plan,
                "the packets do not have the metadata's UUID; is it the right metadata?",
            );
        }
        plan.uuid = uuid;
    }
    swap_magic(plan);
    if is_readable(plan) {
        return warning(
            plan,
            "the packets' magic number has the other byte order; is the metadata right?",
        );
    }
    swap_magic(plan);
    None
}

fn swap_magic(plan: &mut TracePlan) {
    plan.magic_value = plan.magic_value.swap_bytes();
    plan.magic.iter_mut().for_each(|bytes| bytes.reverse());
}
