//! Finds the traces at the user's paths, and unpacks archives and compressed files.

mod directory;
mod metadata;

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use super::compression::Compression;
use super::packing::Packing;
use super::survey::{METADATA, is_metadata};
use super::unpacked::{UnpackBudget, Unpacked};
use super::{Input, Inventory, Location, archive};
use crate::input::formats::{Confidence, Driver, detect, judge};
use crate::model::parent;
use crate::{Error, ErrorKind, Format, Notice, OpenOptions, Result, Severity};

/// Nesting is bounded, because an archive may hold itself.
const MAX_NESTING: usize = 4;

/// CTF inputs whose events are merged. Unlike other formats, CTF spreads over many files.
#[derive(Debug, Default)]
pub(crate) struct CtfInputs {
    pub(crate) directories: Vec<Location>,
    /// Metadata files, each with the streams that were named for it.
    pub(crate) streams: Vec<(PathBuf, Vec<Input>)>,
}

/// A trace that is one file.
pub(crate) struct TraceFile {
    pub(crate) input: Input,
    pub(crate) driver: &'static Driver,
    pub(crate) offset_nanos: i128,
}

pub(crate) struct Search {
    /// The options, to which the search adds the names of what it unpacks.
    pub(crate) options: OpenOptions,
    /// The CTF inputs, grouped by their time offset.
    pub(crate) ctf: BTreeMap<i128, CtfInputs>,
    pub(crate) files: Vec<TraceFile>,
    /// Why inputs cannot be read at all, each with its name.
    pub(crate) failures: Vec<(PathBuf, Error)>,
    /// What was lost in unpacking.
    damage: Vec<Notice>,
    pub(crate) inventory: Inventory,
    /// Where each metadata file that has been asked for can be read.
    metadata: BTreeMap<PathBuf, PathBuf>,
    /// The time offset of the path that is being searched.
    offset_nanos: i128,
    budget: UnpackBudget,
}

impl Search {
    fn new(options: &OpenOptions) -> Self {
        Self {
            options: options.clone(),
            ctf: BTreeMap::new(),
            files: Vec::new(),
            failures: Vec::new(),
            damage: Vec::new(),
            inventory: Inventory::default(),
            metadata: BTreeMap::new(),
            offset_nanos: 0,
            budget: UnpackBudget::new(options),
        }
    }

    /// Fails only for a path that does not exist, or for wrong usage.
    pub(crate) fn run(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        let mut search = Self::new(options);
        let offsets = options.offsets_of(paths)?;
        search.inventory.settings = format!("{offsets:?} {}", options.settings());
        search.inventory.read_paths.extend(options.files().map(Path::to_owned));
        search.inventory.files.extend(options.binaries.all_files().cloned());
        options.binaries.check_inputs(paths)?;
        for (path, nanos) in paths.iter().map(AsRef::as_ref).zip(offsets) {
            let location = Location::of(path);
            if !location.is_stdin() {
                path.metadata().map_err(|cause| location.error(cause))?;
            }
            (search.offset_nanos, search.budget) = (nanos, UnpackBudget::new(options));
            search.inventory.read_paths.push(path.to_owned());
            search.inventory.named_paths.push(path.to_owned());
            search.add_named(&location, 0)?;
        }
        Ok(search)
    }

    /// Records an input error as a failure of only the input called `name`. Other errors are
    /// returned.
    pub(crate) fn tolerate<T>(&mut self, name: &Path, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Input => {
                self.failures.push((name.to_owned(), error));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Returns the error for a search in which nothing can be read. Damage to an archive comes
    /// first, since it is the likely cause of the rest.
    pub(crate) fn into_error(mut self) -> Error {
        let first = self.failures.drain(..).next();
        let mut causes: Vec<_> = self.damage.iter().take(3).map(ToString::to_string).collect();
        causes.extend(first.iter().map(|(_, error)| error.to_string()));
        let error = Error::new(ErrorKind::Input, causes.join("\n"));
        match (self.damage.first(), &first) {
            (Some(damage), _) => error.at(damage.path(), damage.skipped_bytes().map(|it| it.start)),
            (None, Some((name, it))) => error.at(it.path().unwrap_or(name), it.offset_bytes()),
            (None, None) => error,
        }
    }

    /// Returns the inventory with the damage among its notices, for a run that has no export to
    /// mark damage in.
    pub(crate) fn into_inventory(mut self) -> Inventory {
        let damage = self.take_damage();
        self.inventory.notices.extend(damage);
        self.inventory
    }

    pub(crate) fn take_damage(&mut self) -> Vec<Notice> {
        let failures =
            self.failures.drain(..).map(|(name, error)| Notice::skipped_input(&name, &error));
        self.damage.drain(..).chain(failures).collect()
    }

    fn reads_ctf(&self) -> bool {
        cfg!(feature = "ctf") && self.options.format.is_none_or(|format| format == Format::Ctf)
    }

    fn given_metadata(&self) -> Option<PathBuf> {
        self.options.ctf.metadata.clone().filter(|_| self.reads_ctf())
    }

    fn ctf(&mut self) -> &mut CtfInputs {
        self.ctf.entry(self.offset_nanos).or_default()
    }

    fn add_named(&mut self, location: &Location, nesting: usize) -> Result<()> {
        let has_traces = self.add(location, nesting);
        if self.tolerate(&location.name, has_traces)? == Some(false) {
            let what = "no trace is in or below it; a CTF trace is a directory with a file called `metadata`, or else needs --metadata";
            self.failures.push((location.name.clone(), location.error(what)));
        }
        Ok(())
    }

    /// Returns whether there is any trace. `nesting` counts the archives around `location`.
    fn add(&mut self, location: &Location, nesting: usize) -> Result<bool> {
        let (path, given) = (&location.path, self.given_metadata());
        if path.is_dir() {
            return match given {
                Some(_) => self.add_streams(location, nesting),
                None => self.add_directory(location, nesting),
            };
        }
        let beside = METADATA.iter().map(|name| path.with_file_name(name)).find(|it| it.is_file());
        let beside = beside.filter(|_| self.reads_ctf() && given.is_none() && path.is_file());
        if beside.is_some() && is_metadata(path) {
            self.inventory.read_paths.push(parent(path).to_owned());
            return self.add_directory(&Location::of(parent(path)), nesting);
        }
        self.add_file(Input::open(location.clone())?, given.or(beside), nesting)
    }

    /// Adds one file. If the file is a CTF stream, `metadata` describes it.
    fn add_file(
        &mut self,
        mut input: Input,
        metadata: Option<PathBuf>,
        nesting: usize,
    ) -> Result<bool> {
        let is_asked = self.options.format.is_some() || self.options.ctf.metadata.is_some();
        let metadata = match metadata {
            Some(_) if !is_asked && is_no_stream(input.head()?) => None,
            metadata => metadata,
        };
        let format = if metadata.is_some() { Some(Format::Ctf) } else { self.options.format };
        let packing = match metadata.is_some() && input.size_bytes().is_none() {
            // Do not wait for a whole head here, because the events of a pipe must be delivered as
            // they come.
            true if !input.location.is_stdin() || !looks_packed(io::stdin().lock().fill_buf()) => {
                None
            }
            _ => Packing::of(input.head()?, format),
        };
        if let Some(packing) = packing {
            let content = self.unpack(input, packing, nesting)?;
            return match packing {
                Packing::Compressed(_) => {
                    self.add_file(Input::open(content)?, metadata, nesting + 1)
                }
                Packing::Tar(_) | Packing::Zip => self.add(&content, nesting + 1),
            };
        }
        let driver = metadata.is_none().then(|| detect(&mut input, &self.options)).transpose()?;
        let path = input.location.path.clone();
        input.close();
        if let Some(driver) = driver {
            if driver.format != Format::Ctf {
                input.count_in(&self.options.progress);
            }
            self.files.push(TraceFile { input, driver, offset_nanos: self.offset_nanos });
        } else if let Some(metadata) = metadata {
            let metadata = self.open_metadata(metadata)?;
            match self.ctf().streams.iter_mut().find(|(known, _)| *known == metadata) {
                Some((_, streams)) => streams.push(input),
                None => self.ctf().streams.push((metadata, vec![input])),
            }
        }
        self.inventory.files.push(path);
        Ok(true)
    }

    fn unpack(&mut self, mut input: Input, packing: Packing, nesting: usize) -> Result<Location> {
        if nesting == MAX_NESTING {
            return Err(input
                .location
                .error(format_args!("it is packed more than {nesting} times")));
        }
        if !matches!(packing, Packing::Zip) {
            input.count_in(&self.options.progress);
        }
        let name = input.name().to_owned();
        self.unpack_with(&name, |into| archive::unpack(input, packing, into))
    }

    fn unpack_with(
        &mut self,
        name: &Path,
        unpack: impl FnOnce(&mut Unpacked<'_>) -> Result<Location>,
    ) -> Result<Location> {
        let mut into = Unpacked::new(name, &mut self.budget)?;
        let content = unpack(&mut into)?;
        let (folder, notices) = into.finish();
        let (damage, warnings): (Vec<_>, _) =
            notices.into_iter().partition(|it| it.severity == Severity::Damage);
        self.damage.extend(damage);
        self.inventory.notices.extend(warnings);
        self.inventory.unpacked.push(folder);
        self.inventory.packed.insert(name.to_owned());
        self.options.ctf.aliases.push(content.clone());
        Ok(content)
    }
}

/// Whether a file in the folder of a CTF trace is clearly not one of its streams.
fn is_no_stream(head: &[u8]) -> bool {
    judge(head).is_some_and(|(confidence, driver)| {
        (confidence == Confidence::Certain) != (driver.format == Format::Ctf)
    })
}

fn looks_packed(first_bytes: io::Result<&[u8]>) -> bool {
    first_bytes
        .is_ok_and(|bytes| Compression::of(bytes).is_some() || Packing::of(bytes, None).is_some())
}
