//! Which paths are live, and of what kind.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use super::LiveSource;
use crate::input::compression::Compression;
use crate::input::formats::{self, detect};
use crate::input::survey::is_metadata;
use crate::input::{Input, Inputs, Inventory, Location};
use crate::model::parent;
use crate::{Error, Format, OpenOptions, Result};

/// How often followed files are checked for new data.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A file's format can be detected once it has this many bytes.
const MAGIC_BYTES: u64 = 8;

/// The identity of a file. On Unix it survives a rename.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] PathBuf);

#[cfg(unix)]
pub(crate) fn file_id(_: &Path, status: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    FileId((status.dev(), status.ino()))
}

#[cfg(not(unix))]
pub(crate) fn file_id(path: &Path, _: &Metadata) -> FileId {
    FileId(path.to_owned())
}

/// Returns `None` if the paths are not live.
pub(crate) fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Option<Inputs>> {
    let paths = Vec::from_iter(paths.iter().map(AsRef::as_ref));
    #[cfg(feature = "ctf")]
    let urls = paths.iter().filter(|path| super::is_url(path)).count();
    #[cfg(not(feature = "ctf"))]
    let urls = 0;
    // A pipe is read as it comes anyway.
    let is_pipe = |path: &&Path| {
        Location::of(path).is_stdin()
            || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
    };
    if urls == 0 && (!options.live.follows || paths.iter().all(is_pipe)) {
        return Ok(None);
    }
    let offsets = options.offsets_of(&paths)?;
    let refusals = [
        (urls > 0 && urls < paths.len(), "a live session cannot be read together with files"),
        (paths.iter().any(is_pipe), "a pipe cannot be read together with a followed trace"),
        (offsets.iter().any(|it| *it != offsets[0]), "live inputs cannot have different offsets"),
        (options.ctf.metadata.is_some(), "a live input must have its own metadata, not --metadata"),
        (options.ctf.is_ring, "a ring cannot be read while it is written"),
    ];
    if let Some((_, why)) = refusals.into_iter().find(|(is_refused, _)| *is_refused) {
        return Err(Error::usage(why));
    }
    let mut inventory = Inventory { is_live: true, has_session: urls > 0, ..Inventory::default() };
    inventory.read_paths.extend(options.files().map(Path::to_owned));
    let source = match () {
        #[cfg(feature = "ctf")]
        () if urls > 0 => formats::ctf::open_sessions(&paths, offsets[0], options)?,
        () => {
            let places = paths.iter().map(|path| wait_for(path, options));
            let places = places.collect::<Result<Vec<_>>>()?;
            inventory.read_paths.extend_from_slice(&places);
            follow(places, offsets[0], options)?
        }
    };
    Ok(Some(Inputs::of_live(source, inventory, options)))
}

/// Waits until `path` is a directory, or a file with a first word. A metadata file stands for its
/// directory.
fn wait_for(path: &Path, options: &OpenOptions) -> Result<PathBuf> {
    loop {
        let cause = match path.metadata() {
            Ok(status) if status.is_file() && is_metadata(path) => return Ok(parent(path).into()),
            Ok(status) if !status.is_file() || status.len() >= MAGIC_BYTES => {
                return Ok(path.into());
            }
            Ok(_) => io::Error::other("the input is empty"),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => cause,
            Err(cause) => return Err(Error::input(path, cause)),
        };
        if options.live.stop.is_requested() {
            return Err(Error::input(path, cause));
        }
        thread::sleep(POLL_INTERVAL);
    }
}

fn follow(
    places: Vec<PathBuf>,
    offset_nanos: i128,
    options: &OpenOptions,
) -> Result<Arc<dyn LiveSource>> {
    let refuse = |path: &Path| {
        let what = "--follow takes directories of CTF, or one file of FXT that is not compressed";
        Error::usage(format_args!("{}: {what}", path.display()))
    };
    match (places.iter().find(|place| !place.is_dir()), places.len()) {
        #[cfg(feature = "ctf")]
        (None, _) if options.format.is_none_or(|format| format == Format::Ctf) => {
            formats::ctf::follow_directories(places, offset_nanos, options)
        }
        #[cfg(feature = "fxt")]
        (Some(file), 1) => {
            let mut input = Input::open(Location::of(file))?;
            let is_plain = Compression::of(input.head()?).is_none();
            match is_plain && detect(&mut input, options)?.format == Format::Fxt {
                true => Ok(formats::fxt::follow(file, offset_nanos, options)),
                false => Err(refuse(file)),
            }
        }
        (file, _) => Err(refuse(file.unwrap_or(&places[0]))),
    }
}
