//! Names for the addresses in CTF events.
//!
//! The mappings are read in a separate pass, at the first look-up. Any thread can then look up any
//! event, whatever part of the trace is selected.

mod debug_info;
mod mappings;
mod objects;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, RwLock};

use ctf_reader::metadata::Scope;
use ctf_reader::{Class, FieldHandle, Trace};
use foldhash::HashMap;
use trace_symbols::{Binary, demangle};

use crate::input::{Address, BinaryOptions, Outline, Symbolizer};
use crate::{Error, Notice, Result, Severity, printable};
use debug_info::AddressFields;
pub(crate) use debug_info::{DEBUG_INFO, DEBUG_INFO_MEMBERS, DebugInfo};
use mappings::Mappings;
use objects::{Given, Objects, Problem, Search};

/// The most missing files that the note lists.
const LISTED_FILES: usize = 3;

/// Files are numbered: first those that the user has given, and then the objects of the trace.
#[derive(Debug)]
pub(crate) struct Symbols {
    path: PathBuf,
    /// This is `None` if the trace declares no mapping events, or can be read only once.
    trace: Option<Trace>,
    has_pipe: bool,
    /// The index of each class's recording.
    recordings: Vec<usize>,
    address_fields: Vec<Option<AddressFields>>,
    given: Vec<Arc<Given>>,
    search: Search,
    is_asked_for: bool,
    shows_full_paths: bool,
    loaded: OnceLock<(Mappings, Objects)>,
    kept: RwLock<HashMap<(usize, u64), Arc<DebugInfo>>>,
    has_unnamed: AtomicBool,
    /// Whether the entry address of a function has turned out to lie in the middle of a symbol.
    has_misplaced: AtomicBool,
}

/// The function that an event of LTTng's `cyg_profile` or of Zephyr's instrumentation enters or leaves.
fn function_field(class: Class<'_>) -> Option<FieldHandle> {
    let is_function = class.name().rsplit(':').next()?.starts_with("func_");
    ["addr", "callee"]
        .iter()
        .find_map(|name| class.handle_in(Scope::Payload, name))
        .filter(|_| is_function)
}

impl Symbols {
    /// `None` if no event of the trace has an address of code.
    pub(super) fn new(
        trace: &Trace,
        outline: &Outline,
        options: &BinaryOptions,
    ) -> Result<Option<Self>> {
        // Look at the declared types, because looking up fields in every class would compile all of
        // a kernel's metadata.
        let has_address = |class: Class<'_>| {
            let has = |ty: Option<&ctf_reader::metadata::Type>, name| {
                ty.is_some_and(|it| it.member(name).is_some())
            };
            class.name().contains("func_") && function_field(class).is_some()
                || has(class.event_class().payload(), "perf_ip")
                || options.wants_debug_info() && has(class.stream_class().common_context(), "ip")
        };
        if !trace.classes().any(has_address) {
            return Ok(None);
        }
        let (mut search, mut given) = (Search::new(options), Vec::<Arc<Given>>::new());
        for recording in trace.recordings() {
            let streams =
                trace.streams().iter().filter(|it| std::ptr::eq(it.recording(), recording));
            let paths = Vec::from_iter(streams.map(|it| it.path()).chain([recording.path()]));
            let mut own = Vec::new();
            for path in options.files_for(&paths) {
                if !given.iter().any(|it| it.path == path) {
                    given.extend(open(path, &search, options)?);
                }
                own.extend(given.iter().find(|it| it.path == path).cloned());
            }
            search.given.push(own);
        }
        let recordings = Vec::from_iter(outline.classes.iter().flatten().map(|class| class.1));
        let address_fields = trace.classes().zip(&recordings).map(|(class, &recording)| {
            let has_binaries = !search.given[recording].is_empty();
            AddressFields::of(has_address(class).then_some(class)?, options, has_binaries)
        });
        Ok(Some(Self {
            path: outline.path.clone(),
            trace: (!outline.has_pipe && Mappings::are_declared(trace)).then(|| trace.clone()),
            has_pipe: outline.has_pipe,
            address_fields: address_fields.collect(),
            is_asked_for: options.wants_debug_info() || !given.is_empty(),
            shows_full_paths: options.shows_full_paths,
            recordings,
            given,
            search,
            loaded: OnceLock::new(),
            kept: RwLock::default(),
            has_unnamed: false.into(),
            has_misplaced: false.into(),
        }))
    }

    pub(crate) fn adds_any_debug_info(&self) -> bool {
        self.address_fields.iter().any(Option::is_some)
    }

    fn loaded(&self) -> &(Mappings, Objects) {
        self.loaded.get_or_init(|| {
            let mut objects = Objects::new(self.search.clone());
            let mappings =
                self.trace.as_ref().map(|it| Mappings::read(it, &self.recordings, &mut objects));
            (mappings.unwrap_or_default(), objects)
        })
    }

    /// The number of the file that holds an address, and the address in that file.
    #[inline]
    fn place(&self, at: Address, may_be_announced_later: bool) -> Option<(usize, u64)> {
        let (recording, time) = (self.recordings[at.class], at.time.unwrap_or(i128::MIN));
        if let Some(mapping) = self.loaded().0.find((recording, at.pid), time, at.value) {
            let place = (self.given.len() + mapping.object, at.value.wrapping_sub(mapping.base));
            return (may_be_announced_later || mapping.since <= time).then_some(place);
        }
        // Firmware, and a program that is not position-independent, run where they were linked.
        let holds = |it: &&Arc<Given>| it.binary.symbols_at(at.value).next().is_some();
        let given = self.search.given[recording].iter().find(holds)?;
        Some((self.given.iter().position(|it| Arc::ptr_eq(it, given))?, at.value))
    }

    fn note_unnamed<T>(&self) -> Option<T> {
        self.has_unnamed.store(true, Relaxed);
        None
    }

    /// Returns advice about addresses without names. `missing` are the files that were needed and
    /// not found.
    fn advice(&self, missing: &BTreeSet<PathBuf>) -> String {
        let mut names =
            Vec::from_iter(missing.iter().take(LISTED_FILES).map(|it| it.to_string_lossy()));
        names.extend((missing.len() > LISTED_FILES).then(|| "others".into()));
        match () {
            () if !missing.is_empty() => format!(
                "cannot find {}; pass each with --binary, or the root of the traced system with \
                 --debug-info-target-prefix",
                printable(&names.join(", "))
            ),
            () if self.trace.is_some() => {
                "pass the traced build with --binary, or the directory of \
                its debug files with --debug-info-dir"
                    .into()
            }
            () if self.has_pipe => {
                "a pipe cannot be searched for its mappings; pass firmware with --binary".into()
            }
            () => {
                "pass the traced program or firmware with --binary; position-independent code also \
                needs LTTng's events `lttng_ust_statedump:*`, or `perf data convert --all`"
                    .into()
            }
        }
    }
}

/// Opens a binary that the user has named. Returns `None` for a file that can only be the map of an
/// XRay log.
fn open(path: &Path, search: &Search, options: &BinaryOptions) -> Result<Option<Arc<Given>>> {
    match Binary::open_with(path, &search.debug_directory) {
        Ok(binary) => Ok(Some(Arc::new(Given { path: path.to_owned(), binary: binary.into() }))),
        Err(cause) if options.serve_xray && cause.kind() == ErrorKind::InvalidData => Ok(None),
        Err(cause) => Err(Error::input(path, cause)),
    }
}

impl Symbolizer for Symbols {
    fn is_asked_for(&self) -> bool {
        self.is_asked_for
    }

    fn locate(&self, address: Address) -> Option<(usize, u64)> {
        self.place(address, true).or_else(|| self.note_unnamed())
    }

    fn name(&self, (file, address): (usize, u64), is_entry: bool) -> Option<String> {
        let binary = match self.given.get(file) {
            Some(given) => Some(&*given.binary),
            None => self.loaded().1.binary(file - self.given.len()),
        };
        let symbol = binary
            .and_then(|it| it.symbols_at(address).next_back())
            .or_else(|| self.note_unnamed())?;
        let name = demangle(&symbol.name());
        if is_entry && symbol.offset_bytes() > 0 {
            self.has_misplaced.store(true, Relaxed);
            return Some(format!("{name}+{:#x}", symbol.offset_bytes()));
        }
        Some(name)
    }

    fn take_notices(&self) -> Vec<Notice> {
        let (mut refusals, mut missing) = (BTreeSet::new(), BTreeSet::new());
        for (path, problem) in self.loaded.get().into_iter().flat_map(|it| it.1.take_problems()) {
            match problem {
                Problem::Missing => missing.insert(path),
                Problem::Refused(why) => refusals.insert(why.as_str()),
            };
        }
        let misplaced = "functions are entered in the middle of a symbol: is the binary the build that was traced?";
        refusals.extend(self.has_misplaced.swap(false, Relaxed).then_some(misplaced));
        let mut notices = Vec::from_iter(
            refusals.iter().map(|it| Notice::new(Severity::Warning, &self.path, it)),
        );
        if self.has_unnamed.swap(false, Relaxed) {
            let what = format!("some addresses have no name: {}", self.advice(&missing));
            notices.push(Notice::new(Severity::Note, &self.path, what));
        }
        notices
    }
}
