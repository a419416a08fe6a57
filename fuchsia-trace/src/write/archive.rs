use std::io::Write;
use std::vec::Vec;

use foldhash::HashSet;

use super::sink::Storage;
use super::{Options, RawWriter, Stream};
use crate::layout::record;
use crate::read::{self, Damage, Item, RawReader};
use crate::{Body, Error};

/// Joins the buffers of several providers into one trace, as Fuchsia's trace manager does.
///
/// ```
/// use fuchsia_trace::write::{Archive, Options, Writer};
/// use fuchsia_trace::{EventKind, Thread};
///
/// let mut memory = [0; 256];
/// let mut radio = Writer::in_buffer(&mut memory, Options::new().for_provider_buffer())?;
/// radio.event(EventKind::INSTANT, 5, Thread::new(1, 2), "phy", "locked", &[])?;
///
/// let mut archive = Archive::new(Vec::new(), Options::new())?;
/// let joined = archive.add(1, "radio", &memory)?;
/// assert!(joined.damage().is_empty());
/// let file = archive.finish()?;
/// # Ok::<(), fuchsia_trace::Error>(())
/// ```
#[derive(Debug)]
pub struct Archive<W: Write> {
    writer: RawWriter<Stream<W>>,
    providers: HashSet<u32>,
}

/// What became of one provider's buffer in an [`Archive`].
#[derive(Clone, Debug, Default)]
#[must_use = "it says what was left out"]
pub struct Joined {
    records: u64,
    dropped_metadata: u64,
    damage: Vec<Damage>,
}

impl Joined {
    /// How many records were copied.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many metadata records were dropped, since a provider may not write them.
    pub fn dropped_metadata(&self) -> u64 {
        self.dropped_metadata
    }

    /// Returns the parts of the buffer that were not whole records.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }
}

impl<W: Write> Archive<W> {
    /// Starts an archive on `output`. Only the byte order and the numbering of `options` are used,
    /// and the added buffers must match them.
    pub fn new(output: W, options: Options<'_>) -> Result<Self, Error> {
        let mut writer = RawWriter::new(output, options);
        writer.sink.put_plain(&Body::Magic)?;
        Ok(Self { writer, providers: HashSet::default() })
    }

    /// Appends the records in `buffer`, which may end in zeros. With an id that was added before,
    /// they continue that provider's records and keep its tables and its name.
    ///
    /// # Errors
    ///
    /// If the name has over 255 bytes, or the output fails.
    pub fn add(&mut self, provider: u32, name: &str, buffer: &[u8]) -> Result<Joined, Error> {
        self.writer.sink.put_plain(&if self.providers.contains(&provider) {
            Body::ProviderSection { provider }
        } else {
            Body::ProviderInfo { provider, name: name.into() }
        })?;
        self.providers.insert(provider);

        let dialect = self.writer.sink.dialect();
        let options =
            read::Options::new().with_byte_order(dialect.order).with_numbering(dialect.numbering);
        let mut reader = RawReader::from_slice(buffer, options);
        let mut joined = Joined::default();
        while let Some(item) = reader.next()? {
            match item {
                Item::Record(raw) if u64::from(raw.record_type()) == record::METADATA => {
                    joined.dropped_metadata += 1;
                }
                Item::Record(raw) => {
                    self.writer.copy(&raw)?;
                    joined.records += 1;
                }
                Item::Damage(damage) => joined.damage.push(damage),
            }
        }
        Ok(joined)
    }

    /// Writes that a provider has dropped records for lack of space.
    pub fn buffer_full(&mut self, provider: u32) -> Result<(), Error> {
        self.writer.sink.put_plain(&Body::BufferFull { provider })
    }

    /// Flushes the output and returns it, or fails if any write to it did.
    pub fn finish(self) -> Result<W, Error> {
        self.writer.finish()
    }
}
