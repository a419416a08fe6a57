//! Finds trace directories: those that hold a file called `metadata`.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::Settings;
use super::incomplete::{lacks_metadata, missing_packets};
use crate::{Notice, NoticeKind, StreamSource};

pub(super) const METADATA: &str = "metadata";

#[derive(Debug)]
pub(super) struct Directory {
    pub(super) path: PathBuf,
    pub(super) sources: Vec<StreamSource>,
}

#[derive(Debug)]
pub(super) struct Search<'a> {
    settings: &'a Settings,
    pub(super) found: Vec<Directory>,
    pub(super) notices: Vec<Notice>,
    /// The directories seen so far. Links may form a cycle, and a path may be given twice.
    visited: HashSet<PathBuf>,
}

impl<'a> Search<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, found: Vec::new(), notices: Vec::new(), visited: HashSet::new() }
    }

    fn report(&mut self, kind: NoticeKind, path: &Path, what: impl std::fmt::Display) {
        self.notices.push(Notice::new(kind, &self.settings.name_of(path), what));
    }

    /// Searches `top` and its subdirectories in name order. Returns whether any of them holds a
    /// trace, including one that an earlier search found.
    pub(super) fn below(&mut self, top: &Path) -> io::Result<bool> {
        let (real, before) = (top.canonicalize()?, self.found.len());
        let mut pending = self.visit(top)?;
        while let Some(path) = pending.pop() {
            match self.visit(&path) {
                Ok(children) => pending.extend(children),
                Err(cause) => self.report(NoticeKind::Damage, &path, cause),
            }
        }
        let is_below = |directory: &Directory| {
            directory.path.canonicalize().is_ok_and(|it| it.starts_with(&real))
        };
        Ok(self.found.len() > before || self.found.iter().any(is_below))
    }

    /// Returns the subdirectories, last first.
    fn visit(&mut self, path: &Path) -> io::Result<Vec<PathBuf>> {
        if !self.visited.insert(path.canonicalize()?) {
            return Ok(Vec::new());
        }
        let mut entries =
            path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| {
            entry.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
        });
        entries.sort();
        let (mut children, files): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.is_dir());
        if path.join(METADATA).is_file() {
            let mut sources = Vec::new();
            // Opening a named pipe would wait for a writer.
            for file in files
                .iter()
                .filter(|file| !file.ends_with(METADATA) && (file.is_file() || !file.exists()))
            {
                match StreamSource::file(file) {
                    Ok(source) => {
                        sources.extend((source.size_bytes() != Some(0)).then_some(source))
                    }
                    Err(cause) => self.report(NoticeKind::Damage, file, cause),
                }
            }
            for (stream, what) in missing_packets(path) {
                self.report(NoticeKind::Warning, &stream, what);
            }
            self.found.push(Directory { path: path.to_owned(), sources });
        } else if lacks_metadata(&files) {
            let what = "it holds CTF streams, but no file called `metadata`, and is passed over";
            self.report(NoticeKind::Warning, path, what);
        }
        children.reverse();
        Ok(children)
    }
}
