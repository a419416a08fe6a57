//! The programs and libraries that a trace names, and the files that are found for them.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use trace_symbols::{Binary, DebugDirectory};

use crate::input::BinaryOptions;
use crate::model::text::push_hex_bytes;
use crate::printable;

/// What a trace says of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub(super) recording: usize,
    pub(super) path: String,
    pub(super) is_pic: bool,
    pub(super) build_id: Option<Vec<u8>>,
    /// It was loaded by the time of the state dump.
    pub(super) is_dumped: bool,
    /// The address in this file of the tracepoint that announced the file. Only LTTng's own library
    /// has one.
    pub(super) announced_from: Option<u64>,
}

/// A file that the user has named.
#[derive(Debug)]
pub(super) struct Given {
    pub(super) path: PathBuf,
    pub(super) binary: Arc<Binary>,
}

/// Why an object has no file.
#[derive(Debug)]
pub(super) enum Problem {
    Missing,
    /// A file is there, but must not be used.
    Refused(String),
}

#[derive(Debug)]
struct Object {
    identity: Identity,
    binary: OnceLock<Result<Arc<Binary>, Problem>>,
    /// Whether a look-up has needed the file, and failed to get it, since the last report.
    is_needed: AtomicBool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    /// The files that the user has named, for each recording.
    pub(super) given: Vec<Vec<Arc<Given>>>,
    pub(super) debug_directory: DebugDirectory,
    target_prefix: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(super) struct Objects {
    search: Search,
    all: Vec<Object>,
    places: HashMap<Identity, usize>,
}

impl Search {
    pub(super) fn new(options: &BinaryOptions) -> Self {
        Self {
            given: Vec::new(),
            debug_directory: options
                .debug_directory
                .clone()
                .map(DebugDirectory::new)
                .unwrap_or_default(),
            target_prefix: options.target_prefix.clone(),
        }
    }

    /// Where a file of the traced system is on this one.
    pub(super) fn local_path(&self, path: &str) -> PathBuf {
        self.target_prefix
            .as_ref()
            .map_or_else(|| path.into(), |it| it.join(path.trim_start_matches('/')))
    }

    /// Tries the user's files, the path in the trace, and the debug file of the build id.
    fn find(&self, wanted: &Identity) -> Result<Arc<Binary>, Problem> {
        let (path, build_id) = (self.local_path(&wanted.path), wanted.build_id.as_deref());
        let mut given = self.given[wanted.recording].iter();
        let namesake = given.clone().find(|it| it.path.file_name() == path.file_name());
        let same = match build_id {
            Some(_) => given.find(|it| it.binary.build_id() == build_id),
            None => namesake,
        };
        if let Some(given) = same {
            return Ok(given.binary.clone());
        }
        let open = |path: &Path| Binary::open_with(path, &self.debug_directory).map(Arc::new);
        let problem = match (open(&path), namesake) {
            (Ok(binary), _) if build_id.is_none() || binary.build_id() == build_id => {
                return Ok(binary);
            }
            (_, Some(given)) => other_build(&given.path, &given.binary, build_id),
            (Ok(binary), _) => other_build(&path, &binary, build_id),
            (Err(cause), _) if cause.kind() == io::ErrorKind::NotFound => Problem::Missing,
            (Err(cause), _) => refused(&path, &cause.to_string()),
        };
        let debug_file = build_id.and_then(|id| self.debug_directory.file_of(id));
        debug_file.and_then(|path| open(&path).ok()).ok_or(problem)
    }
}

fn other_build(path: &Path, binary: &Binary, wanted: Option<&[u8]>) -> Problem {
    let [found, wanted] = [binary.build_id(), wanted].map(|id| {
        let mut digits = Vec::new();
        push_hex_bytes(&mut digits, id.unwrap_or_default());
        id.map_or("none".into(), |_| String::from_utf8_lossy(&digits).into_owned())
    });
    refused(path, &format!("its build id is {found}, and that of the traced file was {wanted}"))
}

fn refused(path: &Path, why: &str) -> Problem {
    Problem::Refused(format!("{} is not used: {why}", printable(&path.to_string_lossy())))
}

impl Objects {
    pub(super) fn new(search: Search) -> Self {
        Self { search, ..Self::default() }
    }

    /// Returns the index of the object. All processes that map the same file share one object.
    pub(super) fn add(&mut self, identity: Identity) -> usize {
        *self.places.entry(identity).or_insert_with_key(|identity| {
            let (binary, is_needed) = Default::default();
            self.all.push(Object { identity: identity.clone(), binary, is_needed });
            self.all.len() - 1
        })
    }

    pub(super) fn identity(&self, object: usize) -> &Identity {
        &self.all[object].identity
    }

    /// Returns the range of the object's code. A missing file counts as needed here, because perf's
    /// mapping of it has no size, so no address could show that later.
    pub(super) fn code_of(&self, object: usize) -> Option<Range<u64>> {
        self.binary(object)?.code_range()
    }

    pub(super) fn binary(&self, object: usize) -> Option<&Binary> {
        let Object { identity, binary, is_needed } = &self.all[object];
        let found = binary.get_or_init(|| self.search.find(identity)).as_deref().ok();
        found.or_else(|| {
            is_needed.store(true, Relaxed);
            None
        })
    }

    /// The objects without a file that have been needed since the last call, each with its path.
    pub(super) fn take_problems(&self) -> impl Iterator<Item = (PathBuf, &Problem)> {
        self.all.iter().filter(|it| it.is_needed.swap(false, Relaxed)).filter_map(|it| {
            Some((self.search.local_path(&it.identity.path), it.binary.get()?.as_ref().err()?))
        })
    }
}
