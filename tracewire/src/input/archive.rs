//! Unpacks archives and compressed files. After damage, all that can still be read is kept.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use tar::EntryType;

use super::compression::Compression;
use super::packing::Packing;
use super::unpacked::{Unpacked, inside};
use super::{Input, Location};
use crate::{Result, Severity};

/// The most header bytes between two files of a tar archive. They are bounded because long names
/// are held in memory.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_LINK_BYTES: u64 = 4096;

/// Returns the folder or the file that `input` has become.
pub(super) fn unpack(input: Input, packing: Packing, into: &mut Unpacked<'_>) -> Result<Location> {
    match packing {
        Packing::Tar(compression) => unpack_tar(content(input, compression)?, into)?,
        Packing::Zip => unpack_zip(input, into)?,
        Packing::Compressed(compression) => {
            let (root, entry) = (into.root(), Path::new("content"));
            if let Some(cause) = into.add_file(entry, &mut content(input, Some(compression))?)? {
                into.report(Severity::Damage, Path::new(""), rest_is_skipped(&cause));
            }
            return Ok(Location { path: root.path.join(entry), name: root.name });
        }
    }
    Ok(into.root())
}

pub(super) fn content(
    input: Input,
    compression: Option<Compression>,
) -> Result<Box<dyn Read + Send>> {
    let (location, packed) = (input.location().clone(), input.into_reader()?);
    match compression {
        Some(compression) => {
            compression.unpack(packed, None).map_err(|cause| location.error(cause))
        }
        None => Ok(packed),
    }
}

pub(super) fn rest_is_skipped(cause: &io::Error) -> String {
    format!("{cause}; the rest is skipped")
}

fn unpack_tar(content: impl Read, into: &mut Unpacked<'_>) -> Result<()> {
    let (left, has_ended) = (&Cell::new(MAX_HEADER_BYTES), &Cell::new(false));
    let mut archive = tar::Archive::new(Bounded { content, left, has_ended });
    // Reading past blocks of zeros handles concatenated archives, and reaches the checksum at the
    // end of a compressed one.
    archive.set_ignore_zeros(true);
    let entries = archive.entries().map_err(|cause| into.root().error(cause))?;
    let (mut links, mut last, mut end) = (Vec::new(), PathBuf::new(), 0);
    let mut fault = None;
    for entry in entries {
        let mut entry = match entry.and_then(|entry| Ok((entry.path()?.into_owned(), entry))) {
            Ok((path, entry)) => {
                last = path;
                entry
            }
            Err(cause) => {
                fault = Some(cause);
                break;
            }
        };
        into.spend(MAX_HEADER_BYTES - left.replace(u64::MAX))?;
        let target = entry.link_name().ok().flatten().unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Link => into.add_link(&last, &inside(&target))?,
            EntryType::Symlink => links.push(symbolic_link(&last, &target)),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                if let Some(cause) = into.add_file(&last, &mut entry)? {
                    into.report(Severity::Damage, &last, cause);
                }
            }
            _ => {}
        }
        end = entry.raw_file_position().saturating_add(entry.header().entry_size().unwrap_or(0));
        left.set(MAX_HEADER_BYTES);
    }
    // A whole archive ends in blocks of zeros. Their absence is the only sign of a cut between two
    // files.
    let has_end_mark = MAX_HEADER_BYTES - left.get() >= 512;
    let cut = || (!has_end_mark).then(|| io::Error::other("the archive is cut"));
    if let Some(cause) = fault.or_else(cut) {
        let cause =
            if has_ended.get() { "the archive is cut".to_owned() } else { cause.to_string() };
        let what = format_args!(
            "{cause}, in or after {} (which ends at offset {end} of the tar); the rest is skipped",
            last.display()
        );
        into.report(Severity::Damage, Path::new(""), what);
    }
    links.iter().try_for_each(|(entry, target)| into.add_link(entry, target))
}

/// Returns a link and its target relative to the archive's root. Links are made last, because one
/// may come before its target.
fn symbolic_link(entry: &Path, target: &Path) -> (PathBuf, PathBuf) {
    (entry.to_owned(), inside(entry).with_file_name("").join(target))
}

/// A reader that fails if it is read beyond the bytes that are `left`.
struct Bounded<'a, R> {
    content: R,
    left: &'a Cell<u64>,
    has_ended: &'a Cell<bool>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        self.has_ended.set(count == 0 && !buffer.is_empty());
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("no file follows for 16 MiB"))?);
        Ok(count)
    }
}

fn unpack_zip(input: Input, into: &mut Unpacked<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(input.into_file()?))
        .map_err(|cause| into.root().error(format_args!("is the zip archive cut? {cause}")))?;
    let mut links = Vec::new();
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default();
        let path = PathBuf::from(name.replace('\\', "/"));
        let fault = match archive.by_index(index) {
            Ok(entry) if entry.is_dir() => None,
            Ok(entry) if entry.is_symlink() => io::read_to_string(entry.take(MAX_LINK_BYTES))
                .map(|target| links.push(symbolic_link(&path, target.as_ref())))
                .err(),
            Ok(mut entry) => into.add_file(&path, &mut entry)?,
            Err(cause) => Some(cause.into()),
        };
        if let Some(cause) = fault {
            into.report(
                Severity::Damage,
                &path,
                format_args!("it cannot be unpacked whole: {cause}"),
            );
        }
    }
    links.iter().try_for_each(|(entry, target)| into.add_link(entry, target))
}
