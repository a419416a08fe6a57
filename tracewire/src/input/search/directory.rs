//! Which files of a directory are read, and which are passed over.

use std::path::PathBuf;

use super::Search;
use crate::input::compression::unpack_head;
use crate::input::formats::{Confidence, judge};
use crate::input::packing::Packing;
use crate::input::survey::{Survey, is_metadata};
use crate::input::unpacked::Unpacked;
use crate::input::{Input, Location};
use crate::{Format, Notice, Result, Severity};

impl Search {
    /// Treats each file of `directory` as a stream of the metadata that the user gave.
    pub(super) fn add_streams(&mut self, directory: &Location, nesting: usize) -> Result<bool> {
        let survey = Survey::of(&directory.path);
        let Some(given) = self.given_metadata() else { return Ok(false) };
        let real_metadata = given.canonicalize().ok();
        let mut files = [survey.ctf, survey.others].concat();
        // An archive usually has its files in a folder, so take its shallowest files.
        let depth = |file: &PathBuf| file.components().count();
        let top = if nesting == 0 { Some(1) } else { files.iter().map(depth).min() };
        files.retain(|file| {
            Some(depth(file)) == top
                && !is_metadata(file)
                && directory.path.join(file).canonicalize().ok() != real_metadata
        });
        files.sort();
        self.inventory.read_paths.extend(survey.links);
        if files.is_empty() {
            let metadata = self.open_metadata(given)?;
            self.ctf().streams.push((metadata, Vec::new()));
        }
        for file in files.iter().map(|file| directory.join(file)) {
            let outcome = self.add(&file, nesting);
            self.tolerate(&file.name, outcome)?;
        }
        Ok(true)
    }

    /// In a directory that holds CTF, only the CTF is read, and the user must name other traces to
    /// read them. In any other directory, and in an archive, all traces are read.
    pub(super) fn add_directory(&mut self, directory: &Location, nesting: usize) -> Result<bool> {
        let survey = Survey::of(&directory.path);
        let has_ctf = self.reads_ctf() && !survey.ctf.is_empty();
        if has_ctf {
            let mut place = directory.clone();
            if survey.has_compressed_ctf(directory) {
                let unpack = |into: &mut Unpacked<'_>| {
                    survey.unpack_ctf(directory, into).map(|()| into.root())
                };
                place = self.unpack_with(&directory.name, unpack)?;
            }
            self.ctf().directories.push(place);
            self.inventory.files.extend(survey.ctf.iter().map(|file| directory.path.join(file)));
        } else {
            // CTF's reader reports these itself.
            let failed = |cause: &walkdir::Error| (directory.name.clone(), directory.error(cause));
            self.failures.extend(survey.failures.iter().map(failed));
        }
        self.inventory.read_paths.extend(survey.links);
        let mut has_traces = has_ctf;
        for file in survey.others.iter().map(|file| directory.join(file)) {
            let Some((input, format)) = self.identify(&file) else { continue };
            let is_wanted = self.options.format.zip(format).is_none_or(|(wanted, it)| wanted == it);
            let why = match format {
                Some(Format::Ctf) if has_ctf => continue,
                Some(Format::Ctf) => "this CTF stream has no metadata beside it".to_owned(),
                Some(format) if !is_wanted => format!("it is a trace of another format, {format}"),
                Some(format) if has_ctf && nesting == 0 => {
                    format!("name this {format} trace to read it")
                }
                None if has_ctf && nesting == 0 => "name this archive to read it".to_owned(),
                _ => {
                    let outcome = self.add_file(input, None, nesting);
                    if self.tolerate(&file.name, outcome)? != Some(false) {
                        has_traces = true;
                        continue;
                    }
                    "it holds no trace".to_owned()
                }
            };
            let what = format_args!("passed over: {why}");
            self.inventory.notices.push(Notice::new(Severity::Warning, &file.name, what));
        }
        Ok(has_traces)
    }

    /// Opens a file that the user did not name, if it is a trace or an archive. For an archive, the
    /// format is `None`.
    fn identify(&self, file: &Location) -> Option<(Input, Option<Format>)> {
        let mut input = Input::open(file.clone()).ok()?;
        let head = input.head().ok()?;
        let judged = match Packing::of(head, None) {
            Some(Packing::Compressed(_)) => judge(&unpack_head(head)),
            Some(Packing::Tar(_) | Packing::Zip) => return Some((input, None)),
            None => judge(head),
        };
        let (confidence, driver) = judged?;
        let is_trace = match (confidence, driver.format) {
            // Lone metadata has no events.
            (Confidence::Plausible, Format::Ctf) => false,
            // Any bytes may look like Brotli, so try to open the file.
            (Confidence::Plausible, Format::Apitrace) => {
                (driver.open)(Input::open(file.clone()).ok()?, &self.options).is_ok()
            }
            _ => true,
        };
        is_trace.then_some((input, Some(driver.format)))
    }
}
