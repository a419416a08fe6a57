//! The partitions that other processes can ask for.
//!
//! The reader names a partition by the index of its stream, which depends on the other traces that
//! are open. So the name here is `NUMBER.RANGE:FILE`, where the number tells apart the streams that
//! start in one file.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ctf_reader::Stream;

use super::CtfSource;
use crate::Result;
use crate::input::{Part, Request};
use crate::model::parent;

/// What the name of a partition stands for.
pub(super) enum Named {
    /// The notices of opening, such as that a trace was skipped.
    Opening,
    /// Some packets, by the reader's name for them.
    Packets(String),
}

impl CtfSource {
    pub(super) fn parts(
        &self,
        request: &Request,
        size_bytes: u64,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Part>> {
        // With a time range, the size of a stream's first and last part includes bytes outside the
        // range. Those are not read, so cap the size.
        let max_bytes = if request.selection.has_time_range() { size_bytes } else { u64::MAX };
        let opening = Part { name: self.opening_name(), ..Part::default() };
        let mut parts = Vec::from_iter((!self.trace.notices().is_empty()).then_some(opening));
        let index_of = super::recording_indexes(&self.trace);
        let mut streams_by_file = HashMap::<_, usize>::new();
        for partitions in self.select(request)?.partitions(size_bytes) {
            let stream = &self.trace.streams()[partitions.stream_index()];
            let recording = index_of(stream.recording());
            let count = streams_by_file.entry(stream.path()).or_default();
            let number = std::mem::replace(count, *count + 1);
            if !is_wanted(recording) {
                continue;
            }
            let mut paths = self.paths_of(stream);
            parts.extend(partitions.map(|partition| {
                let name = partition.to_string();
                let range = name.trim_start_matches(|c: char| c.is_ascii_digit());
                Part {
                    name: format!("{number}{range}:{}", stream.path().display()),
                    size_bytes: partition.size_bytes().min(max_bytes),
                    recording: Some(recording),
                    paths: std::mem::take(&mut paths),
                }
            }));
        }
        Ok(parts)
    }

    /// Returns `None` if the partition is not of this source.
    pub(super) fn find_part(&self, name: &str) -> Option<Named> {
        if name == self.opening_name() {
            return Some(Named::Opening);
        }
        let (place, file) = name.split_once(':')?;
        let (number, range) = place.split_once('.')?;
        let streams = self.trace.streams().iter().enumerate();
        let mut in_file = streams.filter(|(_, stream)| stream.path().to_string_lossy() == file);
        let (index, _) = in_file.nth(number.parse().ok()?)?;
        Some(Named::Packets(format!("{index}.{range}")))
    }

    fn opening_name(&self) -> String {
        format!("opening:{}", self.outline.path.display())
    }

    /// Returns the paths that must be opened to read `stream` again: its folders, or its files if
    /// the user named those.
    fn paths_of(&self, stream: &Stream) -> Vec<PathBuf> {
        let paths: BTreeSet<_> = match self.searched.is_empty() {
            true => stream.paths().collect(),
            false => stream.paths().map(parent).chain([stream.recording().path()]).collect(),
        };
        paths.into_iter().map(Path::to_owned).collect()
    }
}
