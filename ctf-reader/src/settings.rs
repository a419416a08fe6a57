use std::path::{Path, PathBuf};

use crate::{Key, Limits};

/// What [`OpenOptions`](crate::OpenOptions) has set. Every stream of the trace shares it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) resync: bool,
    pub(crate) is_ring: bool,
    pub(crate) shift_nanos: i128,
    pub(crate) key: Option<Key>,
    /// Paths, each with the name that it goes by.
    pub(crate) aliases: Vec<(PathBuf, PathBuf)>,
}

impl Settings {
    /// What to call the file or directory at `path`.
    pub(crate) fn name_of(&self, path: &Path) -> PathBuf {
        let aliased = self.aliases.iter().find_map(|(real, name)| {
            Some(name.components().chain(path.strip_prefix(real).ok()?.components()).collect())
        });
        aliased.unwrap_or_else(|| path.to_owned())
    }
}
