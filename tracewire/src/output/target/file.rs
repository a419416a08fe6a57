use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Existing, check_target, links, parent};
use crate::model::temporary::{Temporary, uninterrupted};
use crate::{Error, Result};

/// A file that appears under its name whole or not at all.
///
/// It is written under a hidden name beside its place and renamed by [`finish`](Self::finish). `-`
/// is standard output; devices and named pipes are written directly. A symbolic link stays, and the
/// file goes where it leads. When a file is replaced, the new one gets its permissions.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// The open file, or `None` for standard output.
    file: Option<File>,
    /// The temporary file, and the path that it is renamed to.
    draft: Option<(Temporary, PathBuf)>,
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
        if path.is_dir() {
            return Err(Error::output(path, "it is a directory"));
        }
        let status = fs::metadata(path).ok();
        if let Some(descriptor) = links(path).find(|place| is_descriptor(place)) {
            if status.is_some_and(|it| it.is_file()) {
                check_target(path, Existing::Replace, inputs)?;
            }
            // Standard output is not opened again, because that would give it a separate position.
            if !descriptor.ends_with("1") {
                output.file = Some(File::options().append(true).open(path).map_err(failed)?);
            }
            return Ok(output);
        }
        if status.as_ref().is_some_and(|it| !it.is_file()) {
            output.file = Some(File::options().write(true).open(path).map_err(failed)?);
            return Ok(output);
        }
        check_target(path, existing, inputs)?;
        let place = links(path).last().unwrap_or_default();
        let (draft, file) = Temporary::file_in(parent(&place)).map_err(failed)?;
        if let Some(status) = status {
            file.set_permissions(status.permissions()).map_err(failed)?;
        }
        (output.file, output.draft) = (Some(file), Some((draft, place)));
        Ok(output)
    }

    /// Puts the file in its place. Dropping it instead leaves nothing behind.
    ///
    /// # Errors
    ///
    /// If the last bytes cannot be written or the file cannot be renamed.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Some((draft, place)) = &self.draft else { return Ok(()) };
        let renamed = uninterrupted(|| {
            let draft = TempPath::try_from_path(draft.path())?;
            Ok(match self.existing {
                Existing::Replace => draft.persist(place),
                Existing::Keep => draft.persist_noclobber(place),
            }?)
        });
        renamed.map_err(|cause: io::Error| Error::output(&self.path, cause))
    }
}

/// Whether `path` stands for a file that this process has open, as `/dev/stdout` leads to one.
fn is_descriptor(path: &Path) -> bool {
    let own = [format!("/proc/{}/fd", std::process::id()), "/dev/fd".to_owned()];
    parent(path).canonicalize().is_ok_and(|folder| own.iter().any(|it| folder == Path::new(it)))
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
