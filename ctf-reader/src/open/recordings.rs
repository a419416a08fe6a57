//! Compiles each directory's metadata, and joins the directories that are parts of one recording.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use ctf_metadata::{ByteOrder, Compiler, Metadata, Version};

use crate::plan::MAGIC;
use crate::recording::covers;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Notice, NoticeKind, Recording, StreamSource};

/// A recording, and its stream files.
pub(super) type Part = (Recording, Vec<StreamSource>);

pub(super) struct Loader<'a> {
    settings: &'a Settings,
    /// Compiled metadata, by file content. The chunks of a long session mostly repeat one metadata
    /// file.
    compiled: HashMap<Vec<u8>, Arc<Metadata>>,
    pub(super) notices: Vec<Notice>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, compiled: HashMap::new(), notices: Vec::new() }
    }

    /// Compiles the file at `path`, which describes `sources`.
    pub(super) fn load(
        &mut self,
        path: &Path,
        sources: &mut [StreamSource],
    ) -> Result<Arc<Metadata>, Error> {
        let mut content = Vec::new();
        let limits = self.settings.limits.metadata;
        let most = limits.max_metadata_bytes().saturating_add(1);
        let read = File::open(path).and_then(|file| file.take(most).read_to_end(&mut content));
        let path = &self.settings.name_of(path);
        read.map_err(|cause| Error::new(ErrorKind::Io, path, cause))?;
        if let Some(metadata) = self.compiled.get(&content) {
            return Ok(metadata.clone());
        }
        // Recovery only serves to read events. Metadata without streams is being checked or turned
        // into code.
        let has_streams = !sources.is_empty();
        let compile = |order| {
            let compiler = Compiler::new()
                .with_file_name(path.display().to_string())
                .with_recovery(has_streams)
                .with_limits(limits);
            let compiled = compiler.with_native_order(order).compile(&content);
            compiled.map_err(|cause| Error::worded(ErrorKind::Metadata, path, cause.to_string()))
        };
        let mut compiled = compile(ByteOrder::Little)?;
        // CTF 1.6 in plain text leaves the byte order to the packets.
        let is_old = compiled.metadata().version() == Version::V1_6;
        if is_old
            && sources.iter_mut().any(|source| source.first_word() == Some(MAGIC.to_be_bytes()))
        {
            compiled = compile(ByteOrder::Big)?;
        }
        let warnings = compiled.warnings().iter();
        self.notices
            .extend(warnings.map(|it| Notice::worded(NoticeKind::Warning, path, it.to_string())));
        let cut = compiled.cut().map(|it| Notice::worded(NoticeKind::Damage, path, it.to_string()));
        let is_whole = cut.is_none();
        self.notices.extend(cut);
        let metadata = Arc::new(compiled.into_metadata());
        if is_whole && !is_old {
            self.compiled.insert(content, metadata.clone());
        }
        Ok(metadata)
    }
}

/// Joins the parts that share a UUID, and uses their most complete metadata, since it grows during
/// a session. The result is sorted by UUID and then by path, which is the order that breaks ties
/// between events.
pub(super) fn join(mut parts: Vec<Part>, settings: &Settings) -> Vec<Part> {
    let id = |recording: &Recording| {
        let metadata = recording.metadata();
        metadata
            .uuid()
            .map(|uuid| uuid.to_string())
            .or(metadata.identity().uid().map(str::to_owned))
    };
    let classes = |recording: &Recording| {
        recording.metadata().streams().iter().map(|it| 1 + it.events().len()).sum::<usize>()
    };
    parts.sort_by_cached_key(|(it, _)| {
        (
            id(it).is_none(),
            id(it),
            std::cmp::Reverse(id(it).map(|_| classes(it))),
            settings.name_of(it.path()),
        )
    });
    let mut joined: Vec<Part> = Vec::new();
    for (recording, sources) in parts {
        let own = id(&recording);
        let mut kin =
            joined.iter_mut().rev().take_while(|(other, _)| own.is_some() && id(other) == own);
        match kin.find(|(other, _)| covers(other.metadata(), recording.metadata())) {
            Some((other, others)) => {
                other.chunks += 1;
                others.extend(sources);
            }
            None => joined.push((recording, sources)),
        }
    }
    joined
}
