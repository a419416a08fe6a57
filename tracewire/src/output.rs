use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// What becomes of an earlier output of the same name. An input is never replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// It stays, and writing fails.
    #[default]
    Keep,
    /// It is replaced, once the new output is whole.
    Replace,
}

/// A file that appears under its name whole or not at all.
///
/// It is written under a hidden name beside its place and renamed by [`finish`](Self::finish).
/// `-` is standard output; devices and named pipes are written directly.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// `None` is standard output.
    file: Option<File>,
    draft: Option<TempPath>,
    existing: Existing,
}

impl OutputFile {
    /// Starts the file at `path`.
    ///
    /// # Errors
    ///
    /// If `path` exists and is to be kept, is one of `inputs` or part of one, or cannot be created.
    pub fn create(path: &Path, existing: Existing, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        let mut output = Self { path: path.to_owned(), file: None, draft: None, existing };
        let failed = |cause| Error::output(path, cause);
        if path == Path::new("-") {
            return Ok(output);
        }
        if fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            output.file = Some(File::options().write(true).open(path).map_err(failed)?);
            return Ok(output);
        }
        if path.is_dir() {
            return Err(Error::output(path, "it is a directory"));
        }
        check_target(path, existing, inputs)?;
        let (file, draft) = tempfile::Builder::new()
            .prefix(".tracewire-")
            .make_in(parent(path), |draft| File::create_new(draft))
            .map_err(failed)?
            .into_parts();
        (output.file, output.draft) = (Some(file), Some(draft));
        Ok(output)
    }

    /// Puts the file in its place. Dropping it instead leaves nothing behind.
    ///
    /// # Errors
    ///
    /// If the last bytes cannot be written or the file cannot be renamed.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let renamed = match self.draft {
            Some(draft) if self.existing == Existing::Replace => draft.persist(&self.path),
            Some(draft) => draft.persist_noclobber(&self.path),
            None => Ok(()),
        };
        renamed.map_err(|failure| Error::output(&self.path, failure.error))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.file.is_none() { io::stdout().flush() } else { Ok(()) }
    }
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses to overwrite an input, or anything else without leave.
pub(crate) fn check_target(
    path: &Path,
    existing: Existing,
    inputs: &[impl AsRef<Path>],
) -> Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let overlaps = |input: PathBuf| target.starts_with(&input) || input.starts_with(&target);
    if inputs.iter().filter_map(|input| input.as_ref().canonicalize().ok()).any(overlaps) {
        Err(Error::output(path, "that would replace an input"))
    } else if existing == Existing::Replace {
        Ok(())
    } else {
        Err(Error::output(path, "it exists; --force replaces it"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_INPUTS: &[&Path] = &[];

    #[test]
    fn an_unfinished_file_leaves_the_earlier_one_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        OutputFile::create(&path, Existing::Replace, NO_INPUTS)
            .unwrap()
            .write_all(b"half")
            .unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

        let mut output = OutputFile::create(&path, Existing::Replace, NO_INPUTS).unwrap();
        output.write_all(b"new").unwrap();
        output.finish().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }

    #[test]
    fn existing_files_and_inputs_are_safe() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("stream");
        fs::write(&path, "data").unwrap();
        let refusal = |existing, inputs: &[&Path]| {
            OutputFile::create(&path, existing, inputs).unwrap_err().to_string()
        };
        assert!(refusal(Existing::Keep, &[]).contains("--force"));
        assert!(refusal(Existing::Replace, &[&path]).contains("an input"));
        assert!(refusal(Existing::Replace, &[folder.path()]).contains("an input"));
    }
}
