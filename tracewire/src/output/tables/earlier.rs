//! Tells the files of an earlier export from the user's own, which must never be removed.
//!
//! A Parquet file says in its footer what it is. CSV has no such place, so a hidden file lists the
//! tables and their sizes. The first release wrote no list, and its CSV is known by its times.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::tables::names::LOSSES;
use crate::output::target::files_below;

/// Holds what the shards in a directory have in common.
pub(super) const SHARDS_FILE: &str = ".tracewire-shards";
const LIST_FILE: &str = ".tracewire-tables";
const LOSSES_HEADER: &[u8] = b"time,duration,event,file,offset,bytes,events,packets,message\n";
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// The files in a directory that a new export is about to go to.
#[derive(Default)]
pub(super) struct Sorted {
    /// The files that the new export replaces.
    pub(super) ours: Vec<PathBuf>,
    /// The files that look like tables but are not ours, and stay.
    pub(super) others: Vec<PathBuf>,
}

/// Sorts the files in `folder`. `new` holds the new export, which is the shard `part` if that is set.
pub(super) fn sort(folder: &Path, new: &Path, part: Option<&str>) -> io::Result<Sorted> {
    let (mut sorted, mut lists) = (Sorted::default(), HashMap::new());
    if !folder.exists() {
        return Ok(sorted);
    }
    let files = files_below(folder)?;
    let write_time = |file: &PathBuf| folder.join(file).metadata().ok()?.modified().ok();
    let write_times = Vec::from_iter(files.iter().filter_map(write_time));
    for file in files {
        let name = file.to_string_lossy();
        let is_list =
            |part| name == list_name(part) || (part.is_none() && name.starts_with(LIST_FILE));
        if name == SHARDS_FILE || is_list(part) {
            sorted.ours.push(file);
            continue;
        }
        let Some(table) = Table::at(&file).filter(|it| part.is_none() || it.part == part) else {
            continue;
        };
        let path = folder.join(&file);
        let is_ours = if path.is_symlink() || !path.is_file() {
            false
        } else if table.is_parquet {
            is_parquet_of(&path, table.stem)
        } else {
            let list = lists
                .entry(list_name(table.part))
                .or_insert_with_key(|it| read_list(&folder.join(it)));
            match list {
                Some(sizes) => sizes.get(&*name) == Some(&path.metadata()?.len()),
                None => {
                    is_unlisted_csv(&path, &table.losses(folder), &new.join(&file), &write_times)
                }
            }
        };
        if is_ours { &mut sorted.ours } else { &mut sorted.others }.push(file);
    }
    Ok(sorted)
}

/// Whether `folder` holds an export, whole or in shards.
pub(super) fn holds_export(folder: &Path) -> bool {
    let mut parts = folder.join(LOSSES).read_dir().into_iter().flatten().flatten();
    holds_whole_export(folder) || parts.any(|part| is_losses(&part.path()))
}

pub(super) fn holds_whole_export(folder: &Path) -> bool {
    ["csv", "parquet"].iter().any(|ending| is_losses(&folder.join(LOSSES).with_extension(ending)))
}

/// Lists the CSV `files` in `folder`, which are those of the shard `part` if that is set.
pub(super) fn write_list(folder: &Path, files: &[PathBuf], part: Option<&str>) -> io::Result<()> {
    let line = |file: &PathBuf| {
        Ok(format!("{} {}\n", folder.join(file).metadata()?.len(), file.display()))
    };
    fs::write(folder.join(list_name(part)), files.iter().map(line).collect::<io::Result<String>>()?)
}

fn list_name(part: Option<&str>) -> String {
    part.map_or_else(|| LIST_FILE.to_owned(), |part| format!("{LIST_FILE}-{part}"))
}

/// The size of each file, by its path.
fn read_list(path: &Path) -> Option<HashMap<String, u64>> {
    let entry = |line: &str| {
        let (size, name) = line.split_once(' ')?;
        Some((name.to_owned(), size.parse().ok()?))
    };
    fs::read_to_string(path).ok()?.lines().map(entry).collect()
}

/// A path of the form that an export gives its tables.
struct Table<'a> {
    stem: &'a str,
    part: Option<&'a str>,
    is_parquet: bool,
}

impl<'a> Table<'a> {
    fn at(file: &'a Path) -> Option<Self> {
        let is_parquet = match file.extension()?.to_str()? {
            "parquet" => true,
            "csv" => false,
            _ => return None,
        };
        let (name, folder) = (file.file_stem()?.to_str()?, file.parent()?);
        match folder.components().count() {
            0 => Some(Self { stem: name, part: None, is_parquet }),
            1 if name.starts_with("part-") && name.contains("-of-") => {
                Some(Self { stem: folder.to_str()?, part: Some(name), is_parquet })
            }
            _ => None,
        }
    }

    /// The CSV of losses that would have been written with it.
    fn losses(&self, folder: &Path) -> PathBuf {
        folder.join(LOSSES).join(self.part.unwrap_or("")).with_extension("csv")
    }
}

fn is_losses(path: &Path) -> bool {
    path.is_file()
        && (is_parquet_of(path, LOSSES) || header(path).as_deref() == Some(LOSSES_HEADER))
}

fn is_parquet_of(path: &Path, stem: &str) -> bool {
    #[cfg(feature = "parquet")]
    return super::parquet::event_of(path)
        .is_some_and(|event| crate::engine::tables::names::is_stem_of(stem, &event));
    #[cfg(not(feature = "parquet"))]
    return false;
}

fn header(path: &Path) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::new(File::open(path).ok()?.take(MAX_HEADER_BYTES))
        .read_until(b'\n', &mut line)
        .ok()?;
    line.ends_with(b"\n").then_some(line)
}

/// Whether a CSV file that no list names is a table of the first release. An export writes all of
/// its tables, and then moves them into place at once. So such a table was last written before
/// `losses` was moved, and has not been moved since.
///
/// `write_times` has the time at which each file of the directory was last written. If none is just
/// before that move, the directory is a copy that kept those times, and the move says nothing. A
/// file then counts as a table only if it has the columns of its `successor`.
fn is_unlisted_csv(
    path: &Path,
    losses: &Path,
    successor: &Path,
    write_times: &[SystemTime],
) -> bool {
    let Some(own) = header(path).filter(|_| is_losses(losses)) else { return false };
    let was_written_with_losses = || {
        let (status, placed) = (path.metadata().ok()?, changed(&losses.metadata().ok()?)?);
        let is_near = |time: SystemTime, seconds| {
            time.duration_since(placed).unwrap_or_else(|early| early.duration()).as_secs() < seconds
        };
        let is_original = write_times.iter().any(|&time| time <= placed && is_near(time, 60));
        let has_rows = status.len() > own.len() as u64;
        Some(
            is_original
                && has_rows
                && status.modified().ok()? <= placed
                && is_near(changed(&status)?, 1),
        )
    };
    path == losses
        || Some(&own) == header(successor).as_ref()
        || was_written_with_losses() == Some(true)
}

/// When the file was last written or moved.
fn changed(status: &fs::Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let (seconds, nanos) =
            (status.ctime().try_into().ok()?, status.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanos))
    }
    #[cfg(not(unix))]
    None
}
