//! The feed of followed directories: it watches their files, and joins rotated ones into streams.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ctf_reader::ChunkRest;

use super::folders::{Folders, Listing, stamp};
use super::stream_file::{HEAD_BYTES, Next, Order, ReadOptions, StreamFile};
use super::{Feed, IdlePolicy, LiveTrace};
use crate::input::formats::ctf::inputs::metadata_limits;
use crate::input::live::{FileId, POLL_INTERVAL, file_id};
use crate::model::parent;
use crate::{Notice, OpenOptions, Result, Severity, Stop};

/// The total size that the chunks of all streams should stay near.
const CHUNK_BUDGET_BYTES: u64 = 16 << 20;
const MAX_CHUNK_BYTES: u64 = 1 << 20;
const MAX_PACKET_BYTES: u64 = 1 << 28;
/// The most files with unread bytes that are kept open. This is well below any limit on
/// descriptors.
const MAX_OPEN_FILES: usize = 128;
/// A file counts as gone once this many scans have missed it. One is not enough, because a scan
/// misses the files of a directory that is being renamed.
const SCANS_UNTIL_GONE: u64 = 4;
/// A file that has been read is remembered for this many scans, so that it is not read again if it
/// comes back.
const SCANS_REMEMBERED: u64 = 200;
/// While nothing is written, the pause between scans is this many times as long as a scan takes.
const IDLE_PAUSE_FACTOR: u32 = 200;
/// The user is told when packets have waited this long for their metadata.
const METADATA_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Directories {
    roots: Vec<PathBuf>,
    folders: Folders,
    /// The files, by a number of our own, since the system reuses inodes.
    files: BTreeMap<u64, StreamFile>,
    numbers: HashMap<FileId, u64>,
    found_files: u64,
    /// The streams, by their index in the merge.
    streams: HashMap<usize, FollowedStream>,
    /// The index of each stream that has ids, by its recording and its ids.
    indexes: HashMap<(usize, (u64, u64)), usize>,
    scans: u64,
    interval: Duration,
    /// The paths that a once-only notice has been given for.
    told: HashSet<PathBuf>,
    delay: Duration,
    max_packet_bytes: u64,
    stop: Stop,
}

struct FollowedStream {
    recording: usize,
    /// The stream's files that have unread bytes.
    unread: BTreeSet<(Order, u64)>,
    /// The file that was read last.
    latest: Option<u64>,
    /// Whether the stream appeared after following began, and none of it has been read.
    is_new: bool,
}

impl Directories {
    pub(super) fn new(roots: Vec<PathBuf>, options: &OpenOptions) -> Self {
        Self {
            roots,
            folders: Folders::new(metadata_limits(options).max_metadata_bytes()),
            files: BTreeMap::new(),
            numbers: HashMap::new(),
            found_files: 0,
            streams: HashMap::new(),
            indexes: HashMap::new(),
            scans: 0,
            interval: POLL_INTERVAL,
            told: HashSet::new(),
            delay: options.live.follow_delay(),
            max_packet_bytes: options.limit("packet-bytes").unwrap_or(MAX_PACKET_BYTES),
            stop: options.live.stop.clone(),
        }
    }

    /// Looks at every file, and returns whether any has changed.
    fn scan(&mut self, live: &mut LiveTrace) -> Result<bool> {
        self.scans += 1;
        let mut free_handles =
            MAX_OPEN_FILES - self.files.values().filter(|file| file.handle.is_some()).count();
        let (mut folders, mut has_changed) = (BTreeSet::new(), false);
        for root in self.roots.clone() {
            let listing = Listing::of(&root);
            if self.scans == 1 && listing.folders.is_empty() {
                live.report(
                    Severity::Note,
                    &root,
                    "no CTF trace is in or below it; waiting for one",
                );
            }
            for failure in &listing.failures {
                let path = failure.path().unwrap_or(&root);
                self.tell_once(live, Notice::new(Severity::Damage, path, failure));
            }
            folders.extend(listing.folders);
            let with_status = |path: PathBuf| path.metadata().ok().map(|status| (path, status));
            let found = Vec::from_iter(listing.files.into_iter().filter_map(with_status));
            // These come first, because one copy may have the inode that another has just freed.
            found.iter().for_each(|(path, status)| self.take_replacement(path, status));
            for (path, status) in found {
                has_changed |= self.look_at(path, &status, &mut free_handles, live);
            }
        }
        // Read the metadata after the sizes, so that it is at least as new as the packets within
        // those sizes.
        folders.iter().try_for_each(|folder| self.folders.update(folder, live))?;
        let is_due = |file: &StreamFile| file.unread_bytes() > 0 || file.scans.1 < self.scans;
        let due = Vec::from_iter(self.files.iter().filter(|it| is_due(it.1)).map(|it| *it.0));
        due.into_iter().for_each(|number| self.tend(number, live));
        Ok(has_changed)
    }

    /// If a copy has replaced the file at `path`, as it does with rsync, carries on in that copy.
    fn take_replacement(&mut self, path: &Path, status: &fs::Metadata) {
        let id = file_id(path, status);
        if self.numbers.get(&id).and_then(|it| self.files.get(it)).is_some_and(|it| it.path == path)
        {
            return;
        }
        if let Some((&number, file)) = self.files.iter_mut().rfind(|(_, file)| file.path == path)
            && file.is_continued_at(path, status.len())
        {
            self.numbers.retain(|_, it| *it != number);
            self.numbers.insert(id.clone(), number);
            (file.stamp.0, file.handle) = (id, None);
        }
    }

    /// Notes what has become of the file at `path`, and returns whether it has changed.
    fn look_at(
        &mut self,
        path: PathBuf,
        status: &fs::Metadata,
        free_handles: &mut usize,
        live: &mut LiveTrace,
    ) -> bool {
        let stamp = stamp(&path, status);
        let mut known = self.numbers.get(&stamp.0).copied();
        if let Some(file) = known.and_then(|number| self.files.get_mut(&number))
            && file.stamp == stamp
        {
            (file.path, file.scans.1) = (path, self.scans);
            return false;
        }
        let opened = File::open(&path).ok();
        let is_other = |file: &mut StreamFile| {
            status.len() < file.size_bytes()
                || opened.as_ref().is_some_and(|it| file.is_same(it).is_ok_and(|is_same| !is_same))
        };
        if let Some(number) = known.take_if(|it| self.files.get_mut(it).is_none_or(is_other)) {
            self.forget(number, "overwritten", live);
        }
        let number = known.unwrap_or_else(|| {
            self.found_files += 1;
            self.numbers.insert(stamp.0.clone(), self.found_files);
            self.found_files
        });
        let new = || StreamFile::new(path.clone(), stamp.clone(), self.scans);
        let file = self.files.entry(number).or_insert_with(new);
        // A copy may replace the file before any of it is read, so its start is noted now.
        if let Some(opened) = opened.as_ref().filter(|_| known.is_none()) {
            _ = file.is_same(opened);
        }
        // For data that was written before the first scan, the file's age counts towards the delay.
        let age = stamp.2.filter(|_| self.scans == 1).and_then(|it| it.elapsed().ok());
        let seen = Instant::now().checked_sub(age.unwrap_or_default().min(self.delay));
        file.grow_to(status.len(), seen.unwrap_or_else(Instant::now));
        (file.path, file.stamp, file.scans.1) = (path, stamp, self.scans);
        if file.handle.is_none() && file.unread_bytes() > 0 && *free_handles > 0 {
            (file.handle, *free_handles) = (opened, *free_handles - 1);
        }
        true
    }

    /// Deals with a file that has unread bytes, or that the latest scan has missed.
    fn tend(&mut self, number: u64, live: &mut LiveTrace) {
        let Some(file) = self.files.get_mut(&number) else { return };
        let missed_scans = self.scans - file.scans.1;
        if let Some(Ok(status)) =
            file.handle.as_ref().filter(|_| missed_scans > 0).map(File::metadata)
        {
            file.grow_to(status.len(), Instant::now());
        }
        let is_read = file.unread_bytes() == 0;
        let kept_scans = if is_read { SCANS_REMEMBERED } else { SCANS_UNTIL_GONE };
        if missed_scans >= kept_scans && file.handle.is_none() {
            return self.forget(number, "removed", live);
        }
        if is_read {
            return;
        }
        if file.place.is_none() {
            self.assign(number, live);
        }
        let Some(file) = self.files.get(&number) else { return };
        if let Some((index, order)) = file.place {
            self.streams
                .entry(index)
                .and_modify(|stream| _ = stream.unread.insert((order, number)));
        }
        if file.undescribed.is_some_and(|since| since.elapsed() >= METADATA_WAIT) {
            let (folder, what) = (parent(&file.path), self.lack_of_metadata(&file.path));
            let note = Notice::new(Severity::Note, folder, format_args!("waiting, as {what}"));
            self.tell_once(live, note);
        }
    }

    /// Finds the stream of a file by its first packet, or makes one.
    fn assign(&mut self, number: u64, live: &mut LiveTrace) {
        let Some(file) = self.files.get_mut(&number) else { return };
        let since = file.undescribed.take().unwrap_or_else(Instant::now);
        let Some(recording) = self.folders.get(parent(&file.path)).and_then(|it| it.recording)
        else {
            file.undescribed = Some(since);
            return;
        };
        let size_bytes = file.unread_bytes().min(HEAD_BYTES);
        let head = match file.peek(&live.trace, recording, size_bytes) {
            Ok(head) => head,
            Err(cause) => return give_up(file, &cause, live),
        };
        match head.rest() {
            _ if head.whole_bytes() > 0 || head.stream_ids().is_some() => {}
            ChunkRest::Cut(_) if size_bytes < HEAD_BYTES => return,
            ChunkRest::Undeclared => return file.undescribed = Some(since),
            _ => {}
        }
        let index = match head.stream_ids() {
            Some(ids) => *self.indexes.entry((recording, ids)).or_insert_with(|| live.add_stream()),
            None => live.add_stream(),
        };
        let is_new = file.scans.0 > 2;
        (self.streams.entry(index)).or_insert_with(|| FollowedStream {
            recording,
            unread: BTreeSet::new(),
            latest: None,
            is_new,
        });
        file.place = Some((index, (head.begin_time(), head.sequence_number())));
    }

    /// Drops a file that is gone, and reports what was not read of it.
    fn forget(&mut self, number: u64, how: &str, live: &mut LiveTrace) {
        let Some(file) = self.files.remove(&number) else { return };
        if self.numbers.get(&file.stamp.0) == Some(&number) {
            self.numbers.remove(&file.stamp.0);
        }
        if let Some((index, order)) = file.place {
            self.streams
                .entry(index)
                .and_modify(|stream| _ = stream.unread.remove(&(order, number)));
        }
        if let unread_bytes @ 1.. = file.unread_bytes() {
            let what = format_args!("the file was {how} with {unread_bytes} bytes unread");
            live.report(Severity::Loss, &file.path, what);
        }
    }

    fn lack_of_metadata(&self, file: &Path) -> String {
        match self.folders.get(parent(file)).and_then(|folder| folder.failure.as_ref()) {
            Some(failure) => format!("its metadata cannot be read: {failure}"),
            None => "its metadata does not yet describe its packets; LTTng writes that at `lttng \
                     stop`, or as often as the --switch-timer of a channel called `metadata` says"
                .to_owned(),
        }
    }

    fn tell_once(&mut self, live: &mut LiveTrace, notice: Notice) {
        live.notices.extend(self.told.insert(notice.path.clone()).then_some(notice));
    }
}

/// Reports `cause` and skips the rest of the file. A missing file is left to the scans, which
/// report it.
fn give_up(file: &mut StreamFile, cause: &io::Error, live: &mut LiveTrace) {
    if cause.kind() != io::ErrorKind::NotFound {
        live.report(Severity::Damage, &file.path, format_args!("{cause}; the file is skipped"));
        file.advance(file.unread_bytes());
        (file.is_ignored, file.handle) = (true, None);
    }
}

impl Feed for Directories {
    fn refresh(&mut self, live: &mut LiveTrace) -> Result<()> {
        let (start, found_files) = (Instant::now(), self.found_files);
        let has_changed = self.scan(live)?;
        if self.found_files > found_files {
            self.scan(live)?;
        }
        let factor = if has_changed { IDLE_PAUSE_FACTOR / 20 } else { IDLE_PAUSE_FACTOR };
        self.interval = (start.elapsed() * factor).clamp(POLL_INTERVAL, 10 * POLL_INTERVAL);
        Ok(())
    }

    fn poll(&mut self, index: usize, live: &mut LiveTrace) -> Result<()> {
        let chunk_bytes = CHUNK_BUDGET_BYTES / self.streams.len().max(1) as u64;
        let Some(stream) = self.streams.get_mut(&index) else { return Ok(()) };
        // Wait for one more scan after the one that found a file. Only that scan is sure to have
        // seen all earlier files.
        let is_settled =
            |it: &&(_, u64)| self.files.get(&it.1).is_some_and(|it| it.scans.0 < self.scans);
        let mut unread = stream.unread.iter().take_while(is_settled);
        let (Some(&(order, number)), has_successor) = (unread.next(), unread.next().is_some())
        else {
            return Ok(());
        };
        // A file that is being renamed may turn up again, with packets that come before these.
        let latest = stream.latest.filter(|&it| it != number).and_then(|it| self.files.get(&it));
        let may_return =
            |it: &StreamFile| (1..SCANS_UNTIL_GONE).contains(&(self.scans - it.scans.1));
        if latest.is_some_and(may_return) && !self.stop.is_requested() {
            return Ok(());
        }
        let Some(file) = self.files.get_mut(&number) else { return Ok(()) };
        let read_options = ReadOptions {
            recording: stream.recording,
            chunk_bytes: chunk_bytes.clamp(HEAD_BYTES, MAX_CHUNK_BYTES),
            max_packet_bytes: self.max_packet_bytes,
            is_complete: has_successor || self.scans - file.scans.1 >= SCANS_UNTIL_GONE,
            is_last_look: self.stop.is_requested(),
        };
        let state = Some((file.size_bytes(), live.version));
        let is_forced =
            file.undescribed.is_none() && (read_options.is_complete || read_options.is_last_look);
        if std::mem::replace(&mut file.stuck, state) == state && !is_forced {
            return Ok(());
        }
        let since = file.undescribed.take();
        match file.next(&live.trace, read_options) {
            Ok(Next::Chunk(chunk, seen)) => {
                (file.stuck, stream.latest) = (None, Some(number));
                let lost = chunk.sequence_number().filter(|&number| number > 0);
                if let (true, Some(count)) = (std::mem::take(&mut stream.is_new), lost) {
                    let what =
                        format_args!("lost {count} packets, in files that were rotated away");
                    let loss = Notice::new(Severity::Loss, &file.path, what);
                    live.notices.push(Notice { lost_packets: lost, end_time: order.0, ..loss });
                }
                live.add_chunk((stream.recording, index), *chunk, seen)?;
            }
            Ok(Next::Unfinished) => {}
            Ok(Next::Undescribed) => file.undescribed = since.or_else(|| Some(Instant::now())),
            Ok(Next::Unsized) => {
                let what = "its packets do not state their size, so it cannot be followed; \
                            pipe it in from `tail -c +1 -F`, with --metadata";
                give_up(file, &io::Error::other(what), live);
            }
            Err(cause) => {
                file.stuck = None;
                give_up(file, &cause, live);
            }
        }
        if file.unread_bytes() == 0 {
            stream.unread.remove(&(order, number));
            file.handle = None;
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        false
    }

    fn interval(&self) -> Duration {
        self.interval
    }

    fn idle_policy(&self) -> IdlePolicy {
        let advice = "--follow-delay waits longer for them";
        IdlePolicy { delay: self.delay, awaits_unknown_streams: true, advice }
    }

    fn close(&mut self, live: &mut LiveTrace) {
        let gone =
            self.files.iter().filter(|(_, it)| it.scans.1 < self.scans && it.handle.is_none());
        for number in Vec::from_iter(gone.map(|(&number, _)| number)) {
            self.forget(number, "removed", live);
        }
        let undescribed = self.files.values().filter(|file| file.undescribed.is_some());
        let by_folder = BTreeMap::from_iter(undescribed.map(|it| (parent(&it.path), &it.path)));
        for (folder, file) in by_folder {
            let is_bad = self.folders.get(folder).is_some_and(|it| it.failure.is_some());
            let what = format!("packets were left unread, as {}", self.lack_of_metadata(file));
            live.report(if is_bad { Severity::Damage } else { Severity::Warning }, folder, what);
        }
    }
}
