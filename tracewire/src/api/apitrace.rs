use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use crate::analysis::apitrace::{self as stats, Grouping, Layout};
use crate::input::formats::apitrace::{unlike, vet};
use crate::input::{FileSource, Inputs};
use crate::output::apitrace::rewrite::{self, Packing};
use crate::output::apitrace::{blobs, diff, lossless};
use crate::output::target::{create_output, warn_if_inside};
use crate::{Error, Existing, Format, Job, OpenOptions, OutputFile, PrintOptions, Result};

/// An open apitrace file. Each method reads it once.
pub struct Trace {
    inputs: Inputs,
    file: Arc<FileSource>,
}

impl Trace {
    /// Opens a trace, or the text of [`write_lossless`](Self::write_lossless). It may be
    /// compressed, or the only one in an archive. `-` is standard input.
    ///
    /// # Errors
    ///
    /// If the input cannot be read, or is neither a trace nor that text. An error in the text names
    /// its line.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let (inputs, file) =
            Inputs::open_one(path, Format::Apitrace, options, |input| match options.format {
                Some(Format::Apitrace) => Ok(()),
                Some(_) => Err(unlike(input)),
                None => vet(input),
            })?;
        Ok(Self { inputs, file })
    }

    /// Creates an output file, as [`Traces::create_output`](crate::Traces::create_output) does.
    ///
    /// # Errors
    ///
    /// If `path` exists and is to be kept, is read by this run, or cannot be created.
    pub fn create_output(
        &self,
        job: &mut Job<'_>,
        path: &Path,
        existing: Existing,
    ) -> Result<OutputFile> {
        create_output(&self.inputs.inventory, job, path, existing)
    }

    /// Writes how many of the selected calls, draws and blob bytes each function or frame has.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_stats(
        self,
        job: &mut Job<'_>,
        grouping: Grouping,
        layout: Layout,
        out: &mut dyn Write,
    ) -> Result<()> {
        job.run_one(&self.inputs, |job, input| match grouping {
            Grouping::Function => stats::write_functions(job, input, layout, out),
            Grouping::Frame => stats::write_frames(job, input, layout, out),
        })
    }

    /// Writes the selected calls as a trace of format version 6, with the same semantic version and
    /// properties. `out` needs no buffer.
    ///
    /// A whole trace keeps its call numbers and the interleaving of its threads. A part of one is
    /// numbered anew, in the order in which its calls returned.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the container does not support the compression level.
    pub fn rewrite(self, job: &mut Job<'_>, packing: Packing, out: &mut dyn Write) -> Result<()> {
        job.run_one(&self.inputs, |job, input| rewrite::write(job, input, &self.file, packing, out))
    }

    /// Writes the selected calls as JSON Lines that lose nothing, one call a line.
    /// [`open`](Self::open) reads that text again, edited or not. `out` needs no buffer.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_lossless(self, job: &mut Job<'_>, out: &mut dyn Write) -> Result<()> {
        job.run_one(&self.inputs, |job, input| lossless::write(job, input, out))
    }

    /// Writes a unified diff of the selected calls of this trace and of `other`, and returns how many
    /// are in only one of them. `out` needs no buffer.
    ///
    /// Calls are compared by their text, without call numbers and the values of pointers.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_diff(
        self,
        other: Self,
        job: &mut Job<'_>,
        options: &PrintOptions,
        out: &mut dyn Write,
    ) -> Result<u64> {
        job.run_one(&self.inputs, |job, first| {
            job.run_one(&other.inputs, |job, second| {
                diff::write(job, [first, second], options, out)
            })
        })
    }

    /// Saves each blob of the selected calls in `folder`, and returns how many there were.
    ///
    /// A call's first blob is `blob_callNUMBER.bin`, and further ones end in `_2.bin`, `_3.bin` and
    /// so on.
    ///
    /// # Errors
    ///
    /// If a file cannot be written. Those saved before it stay.
    pub fn save_blobs(self, job: &mut Job<'_>, folder: &Path, existing: Existing) -> Result<u64> {
        let read_paths = &self.inputs.inventory.read_paths;
        warn_if_inside(folder, read_paths, job);
        fs::create_dir_all(folder).map_err(|cause| Error::output(folder, cause))?;
        job.run_one(&self.inputs, |job, input| {
            blobs::save(job, input, folder, existing, read_paths)
        })
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Trace").field(&self.inputs.first_path()).finish()
    }
}
