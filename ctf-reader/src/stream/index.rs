//! LTTng's `index/NAME.idx`: a header, then an entry for each packet that starts with its offset.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use trace_bits::{ByteOrder, Cursor};

use crate::source::Segment;

const MAGIC: u32 = 0xC1F1_DCC1;
const HEADER_BYTES: u64 = 16;

pub(crate) struct Index {
    file: File,
    entry_bytes: u64,
    pub(crate) entries: u64,
}

impl Index {
    /// The index of the file that `segment` is the whole of.
    pub(crate) fn of(segment: &Segment) -> Option<Self> {
        let is_whole = Some(segment.bytes.end - segment.bytes.start) == segment.source.size_bytes();
        let path = segment.source.file_path().filter(|_| is_whole)?;
        let mut name = path.file_name()?.to_owned();
        name.push(".idx");
        Self::open(&path.with_file_name("index").join(name))
    }

    pub(crate) fn open(path: &Path) -> Option<Self> {
        // Opening a named pipe would wait for a writer.
        let mut file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        let mut header = [0; HEADER_BYTES as usize];
        file.read_exact(&mut header).ok()?;
        let mut cursor = Cursor::new(&header);
        let [Ok(MAGIC), Ok(1), Ok(_minor), Ok(entry_bytes @ 8..)] =
            [(); 4].map(|()| cursor.u32(ByteOrder::Big))
        else {
            return None;
        };
        let entries =
            file.metadata().ok()?.len().checked_sub(HEADER_BYTES)? / u64::from(entry_bytes);
        Some(Self { file, entry_bytes: entry_bytes.into(), entries })
    }

    /// Where the packet of `entry` starts.
    pub(crate) fn offset(&mut self, entry: u64) -> Option<u64> {
        let mut offset = [0; 8];
        self.file.seek(SeekFrom::Start(HEADER_BYTES + entry * self.entry_bytes)).ok()?;
        self.file.read_exact(&mut offset).ok().map(|()| u64::from_be_bytes(offset))
    }
}
