//! The blobs of calls: textures, buffers and compiled shaders.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::analysis::apitrace::for_each_call;
use crate::engine::Input;
use crate::input::formats::apitrace::each_blob;
use crate::input::{Need, Request};
use crate::{Error, Existing, Job, OutputFile, Result};

/// Saves each blob in `folder`, and returns how many there were. No blob replaces any of
/// `read_paths`.
pub(crate) fn save(
    job: &mut Job<'_>,
    input: &Input,
    folder: &Path,
    existing: Existing,
    read_paths: &[PathBuf],
) -> Result<u64> {
    let mut saved = 0;
    for_each_call(job, input, Request::new(Need::Events), |call, _| {
        let mut blobs = Vec::new();
        each_blob(call, &mut |blob| blobs.push(blob));
        for (blob, nth) in blobs.into_iter().zip(1u64..) {
            let suffix = if nth == 1 { String::new() } else { format!("_{nth}") };
            let path = folder.join(format!("blob_call{}{suffix}.bin", call.number()));
            let mut file = OutputFile::create(&path, existing, read_paths)?;
            file.write_all(blob).map_err(|cause| Error::output(&path, cause))?;
            file.finish()?;
            saved += 1;
        }
        Ok(())
    })?;
    Ok(saved)
}
