//! Turns what a search has found into sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::live::{self, Live};
use super::{FileSource, Inventory, Outline, Reading, Request, Search, Source};
use crate::{Error, Format, Notice, OpenOptions, Result};

/// The headers of this many files are checked at opening. The others are checked when they are
/// read.
const CHECKED_FILES: usize = 8;

/// All that a run reads.
pub(crate) struct Inputs {
    /// CTF sources come first. If some inputs cannot be read, a stand-in for them comes last.
    pub(crate) sources: Vec<Arc<dyn Source>>,
    /// Whether there are several sources. A failure to read one is then damage and not an error.
    pub(crate) are_several: bool,
    pub(crate) inventory: Inventory,
    /// Set if the only source is still being written.
    pub(crate) live: Option<Live>,
}

impl Inputs {
    /// Fails if none of the inputs can be read.
    pub(crate) fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        if let Some(inputs) = live::open(paths, options)? {
            return Ok(inputs);
        }
        let (mut search, mut sources) =
            (Search::run(paths, options)?, Vec::<Arc<dyn Source>>::new());
        search.options.binaries.serve_xray =
            search.files.iter().any(|it| it.driver.format == Format::Xray);
        #[cfg(feature = "ctf")]
        for (nanos, inputs) in std::mem::take(&mut search.ctf) {
            for (path, source) in super::formats::ctf::open(inputs, nanos, &search.options)? {
                sources.extend(search.tolerate(&path, source)?);
            }
        }
        let all_options =
            search.load_options(sources.iter().any(|it| it.outline().symbols.is_some()))?;
        let files = std::mem::take(&mut search.files).into_iter().zip(all_options);
        for (place, (mut file, options)) in files.enumerate() {
            let (name, format) = (file.input.name().to_owned(), file.driver.format);
            #[cfg(feature = "ctf")]
            if format == Format::Ctf {
                let source = super::formats::ctf::open_lone_metadata(&mut file.input, &options);
                sources.extend(search.tolerate(&name, source)?);
                continue;
            }
            let is_early = place < CHECKED_FILES || sources.is_empty();
            is_early.then(|| file.input.check_access()).transpose()?;
            let source = FileSource::new(file, &options);
            // FXT has no header, and a pipe of apitrace may have to be copied before it is read.
            let has_check =
                format == Format::Xray || format == Format::Apitrace && !source.is_pipe();
            let checked = if is_early && has_check { source.check() } else { Ok(()) };
            sources.extend(search.tolerate(&name, checked)?.map(|()| Arc::new(source) as _));
        }
        if sources.is_empty() && !search.failures.is_empty() {
            return Err(search.into_error());
        }
        let (damage, are_several) = (search.take_damage(), sources.len() > 1);
        if !damage.is_empty() {
            sources.push(Arc::new(Unreadable::new(damage)));
        }
        Ok(Self { sources, are_several, inventory: search.inventory, live: None })
    }

    /// Opens the input of a command that takes one file. `path` may also be an archive or a
    /// directory with one trace of `format` in it. `vet` may refuse the file after a look at its
    /// first bytes.
    pub(crate) fn open_one(
        path: &Path,
        format: Format,
        options: &OpenOptions,
        vet: impl FnOnce(&mut super::Input) -> Result<()>,
    ) -> Result<(Self, Arc<FileSource>)> {
        let mut search = Search::run(&[path], &options.clone().with_format(format))?;
        if search.files.len() > 1 {
            return Err(Error::several(search.files.iter().map(|file| file.input.name())));
        }
        let loaded = search.load_options(false)?.pop();
        let Some((mut file, loaded)) = search.files.pop().zip(loaded) else {
            return Err(search.into_error());
        };
        let mut inventory = search.into_inventory();
        let mut unused = options.unused(&[format], &inventory);
        let has_offset = std::mem::take(&mut file.offset_nanos) != 0;
        unused.extend(has_offset.then(|| "--offset has no effect on one input".into()));
        inventory.warn(file.input.name(), unused);
        vet(&mut file.input)?;
        let source = Arc::new(FileSource::new(file, &loaded));
        source.check()?;
        Ok((
            Self { sources: vec![source.clone()], are_several: false, inventory, live: None },
            source,
        ))
    }

    /// The outlines of all sources but the stand-in for unreadable inputs.
    pub(crate) fn traces(&self) -> impl Iterator<Item = &Outline> {
        self.sources.iter().map(|it| it.outline()).filter(|it| !it.recordings.is_empty())
    }

    pub(crate) fn formats(&self) -> Vec<Format> {
        self.traces().map(|outline| outline.format).collect()
    }

    /// The path that warnings about the whole run are reported for.
    pub(crate) fn first_path(&self) -> &Path {
        self.sources.first().map_or(Path::new(""), |source| &source.outline().path)
    }
}

impl Search {
    /// Returns the options for each file, with its binaries loaded. A binary that cannot be read is
    /// an error of the run, and not damage of a log. If `ctf_has_addresses`, a binary need not be
    /// instrumented.
    fn load_options(&self, ctf_has_addresses: bool) -> Result<Vec<Arc<OpenOptions>>> {
        let mut loaded = BTreeMap::<Vec<PathBuf>, Arc<OpenOptions>>::new();
        let load = |file: &super::search::TraceFile| {
            let (binaries, path) = (&self.options.binaries, [file.input.name()]);
            let own = binaries.xray_program.as_deref().into_iter().chain(binaries.files_for(&path));
            let own = Vec::from_iter(
                own.filter(|_| file.driver.format == Format::Xray).map(Path::to_owned),
            );
            if !loaded.contains_key(&own) {
                let options = OpenOptions {
                    #[cfg(feature = "xray")]
                    xray_names: super::formats::xray::Names::open(&own, ctf_has_addresses)?.into(),
                    ..self.options.clone()
                };
                loaded.insert(own.clone(), options.into());
            }
            Ok(loaded[&own].clone())
        };
        self.files.iter().map(load).collect()
    }
}

/// A stand-in source for the inputs that could not be read, so that exports can mark them as lost.
pub(super) struct Unreadable {
    outline: Outline,
    notices: Vec<Notice>,
}

impl Unreadable {
    pub(super) fn new(notices: Vec<Notice>) -> Self {
        let outline =
            Outline::new(Format::Ctf, notices.first().map_or(Path::new(""), Notice::path));
        Self {
            outline: Outline { recordings: Vec::new(), classes: Some(Vec::new()), ..outline },
            notices,
        }
    }
}

impl Source for Unreadable {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn read(&self, _: &Request) -> Result<Reading> {
        Ok(Reading::of_notices(self.notices.clone()))
    }
}
