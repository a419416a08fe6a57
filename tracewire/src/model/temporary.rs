//! Temporary files and directories, which a process that is stopped by a signal can still remove.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const PREFIX: &str = ".tracewire-tmp-";

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A hidden file or directory that is removed when this is dropped, unless it was renamed.
#[derive(Debug)]
pub(crate) struct Temporary(PathBuf);

impl Temporary {
    pub(crate) fn directory_in(parent: &Path) -> io::Result<Self> {
        Self::directory(&mut tempfile::Builder::new(), parent)
    }

    /// Creates a directory in the system's temporary folder. Other users cannot look into it.
    pub(crate) fn private_directory() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Self::directory(&mut builder, &std::env::temp_dir())
    }

    fn directory(builder: &mut tempfile::Builder<'_, '_>, parent: &Path) -> io::Result<Self> {
        let mut live = lock();
        let path = builder.prefix(PREFIX).tempdir_in(parent)?.keep();
        live.insert(path.clone());
        Ok(Self(path))
    }

    /// The file has the permissions of any new file, as it may become an output.
    pub(crate) fn file_in(parent: &Path) -> io::Result<(Self, File)> {
        let mut live = lock();
        let made =
            tempfile::Builder::new().prefix(PREFIX).make_in(parent, |it| File::create_new(it));
        let (file, path) = made?.keep()?;
        live.insert(path.clone());
        Ok((Self(path), file))
    }

    /// Whether `path` has the name of a temporary, which may be this process's or a killed one's.
    pub(crate) fn has_name_of(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut live = lock();
        remove(&self.0);
        live.remove(&self.0);
    }
}

/// Runs `work` so that [`remove_temporary_files`] comes before it or after it, and not in between.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = lock();
    work()
}

/// Removes this process's unfinished outputs and unpacked archives, and then calls `exit`.
///
/// It is for a thread that waits for SIGINT or SIGTERM, after which no destructor runs. `exit`
/// should end the process: until it returns, no other thread can start or finish an output. It
/// must not drop a `Traces` or an `OutputFile`, which would wait for it for ever.
pub fn remove_temporary_files(exit: impl FnOnce()) {
    let live = lock();
    live.iter().for_each(|path| remove(path));
    exit();
}

fn lock() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Another thread may still be adding files to a directory, so it takes a few tries.
fn remove(path: &Path) {
    for _ in 0..16 {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        if !removed.is_err_and(|cause| cause.kind() == io::ErrorKind::DirectoryNotEmpty) {
            break;
        }
    }
}
