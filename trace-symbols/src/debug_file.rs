//! Finds the separate debug file of a stripped binary, by GDB's rules.

use std::io;
use std::path::{Component, Path, PathBuf};

use flate2::CrcWriter;
use object::{Object, ReadCache};

use crate::{open_file, parse};

/// The directory of separate debug files. The default is `/usr/lib/debug`.
#[derive(Clone, Debug)]
pub struct DebugDirectory(PathBuf);

/// The name and the checksum of the debug file, as a stripped binary states them.
pub(crate) struct DebugLink {
    name: PathBuf,
    checksum: u32,
}

impl DebugLink {
    pub(crate) fn new((name, checksum): (&[u8], u32)) -> Self {
        Self { name: String::from_utf8_lossy(name).into_owned().into(), checksum }
    }
}

impl DebugDirectory {
    /// The directory at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Finds the debug file for `build_id` in this directory. A debug file has the symbols too, so
    /// it can stand in for a missing binary.
    pub fn file_of(&self, build_id: &[u8]) -> Option<PathBuf> {
        let digits = String::from_iter(build_id.iter().map(|byte| format!("{byte:02x}")));
        let (first, rest) = digits.split_at_checked(2)?;
        let path = self.0.join(format!(".build-id/{first}/{rest}.debug"));
        let data = ReadCache::new(open_file(&path).ok()?);
        (parse(&data).ok()?.build_id() == Ok(Some(build_id))).then_some(path)
    }

    pub(crate) fn find(
        &self,
        binary: &Path,
        build_id: Option<&[u8]>,
        link: Option<DebugLink>,
    ) -> Option<PathBuf> {
        build_id.and_then(|id| self.file_of(id)).or_else(|| {
            let (DebugLink { name, checksum }, binary) = (link?, binary.canonicalize().ok()?);
            let folder = binary.parent()?;
            let mut mirror = self.0.clone();
            mirror.extend(folder.components().filter(|it| matches!(it, Component::Normal(_))));
            let paths = [folder.to_owned(), folder.join(".debug"), mirror].map(|it| it.join(&name));
            paths.into_iter().find(|path| checksum_of(path).is_ok_and(|it| it == checksum))
        })
    }
}

impl Default for DebugDirectory {
    fn default() -> Self {
        Self::new("/usr/lib/debug")
    }
}

fn checksum_of(path: &Path) -> io::Result<u32> {
    let mut sum = CrcWriter::new(io::sink());
    io::copy(&mut open_file(path)?, &mut sum)?;
    Ok(sum.crc().sum())
}
