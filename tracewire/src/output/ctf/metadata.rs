//! Compiles a CTF trace's metadata and prints it again.

use std::path::Path;

use ctf_reader::Stream;
use ctf_reader::metadata::{Metadata, Role, Type, Version};

use crate::input::formats::ctf::open_metadata;
use crate::{Error, Job, Notice, OpenOptions, Result, Severity};

/// A language in which [`compile_metadata`] prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataLanguage {
    /// TSDL: CTF 1.6 for metadata of that version, or else CTF 1.8.
    Tsdl,
    /// CTF 2's JSON.
    Ctf2,
    /// Rust types that read and write the events, in a crate that depends on `ctf-reader`.
    Rust,
    /// Rust types that write streams in the metadata's own layout, in a crate that depends on
    /// `ctf-writer`.
    ExactRust,
}

/// Compiles and prints the metadata of the CTF trace at `path`, or of a lone metadata file. The
/// result describes the same bytes. Without a `language`, it is printed in the language that it was
/// written in.
///
/// # Errors
///
/// If there is not exactly one trace, its metadata is not valid, or `language` cannot express it.
pub fn compile_metadata(
    path: &Path,
    language: Option<MetadataLanguage>,
    options: &OpenOptions,
    job: &mut Job<'_>,
) -> Result<String> {
    let (trace, notices) = open_metadata(path, options)?;
    notices.iter().for_each(|notice| job.report(notice));
    trace.notices().iter().for_each(|notice| job.report(&notice.into()));
    let recordings: Vec<_> = trace.recordings().collect();
    let [recording] = recordings[..] else {
        return Err(Error::several(recordings.iter().map(|it| it.path())));
    };
    // CTF 2 requires the packets' UUID to match the metadata's, so use the one that the packets
    // have.
    let found = trace
        .streams()
        .iter()
        .find_map(Stream::packet_uuid)
        .filter(|_| language == Some(MetadataLanguage::Ctf2));
    let metadata = &recording.metadata().clone().with_uuid(found.or(recording.metadata().uuid()));
    let is_exact = language == Some(MetadataLanguage::ExactRust);
    if is_exact || language == Some(MetadataLanguage::Rust) {
        let text =
            ctf_metadata::codegen::Builder::new().with_exact_layout(is_exact).generate(metadata);
        return text.map_err(|cause| Error::input(path, cause));
    }
    let is_new = metadata.version() >= Version::V2;
    let wants_new = language.map_or(is_new, |language| language == MetadataLanguage::Ctf2);
    let text = if wants_new { metadata.to_ctf2() } else { metadata.to_tsdl() };
    let text = text.map_err(|cause| Error::input(path, cause))?;
    if wants_new != is_new && has_undated_packets(metadata) {
        let what = "the clock starts again in each CTF 2 packet but not in each CTF 1.8 packet, and these \
                    packets have no 64-bit `timestamp_begin`: times after the first packet may differ";
        job.report(&Notice::new(Severity::Warning, path, what));
    }
    Ok(text)
}

fn has_undated_packets(metadata: &Metadata) -> bool {
    let is_date = |ty: &Type| {
        ty.roles().contains(&Role::Timestamp) && ty.bits().is_some_and(|it| it.size_bits() == 64)
    };
    let clocked = metadata.streams().iter().filter(|stream| stream.clock_id().is_some());
    clocked.filter_map(|stream| stream.packet_context()).any(|context| {
        let has_size = context.has_role(Role::PacketSize) || context.has_role(Role::ContentSize);
        has_size && !context.members().iter().any(|member| is_date(member.ty()))
    })
}
