use ctf_core::__private::{EventClass, Exact, Fingerprint};
use ctf_core::{ByteOrder, CtfStream, Uuid};

use crate::clock::{ClockClass, NANOS_PER_SECOND};
use crate::framer::{HeaderKind, Wire};
use crate::{Error, ErrorKind, Version};
#[cfg(feature = "std")]
use crate::{Key, transforms::Transforms};

/// The layout of the header before each event. An extended header is used when an id or a step in
/// time does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Header {
    /// Four bytes: 5 bits of id and 27 of time.
    Compact,
    /// Six bytes: 16 bits of id and 32 of time.
    Large,
}

/// A value in the trace's environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnvValue<'a> {
    /// An integer.
    Integer(i64),
    /// A string.
    Text(&'a str),
}

/// The settings for writing a trace. The metadata and every stream must get the same options,
/// except for the [stream id](Self::with_stream_id).
#[derive(Clone, Debug)]
pub struct Options<'a> {
    pub(crate) version: Version,
    byte_order: Option<ByteOrder>,
    pub(crate) header: Option<Header>,
    pub(crate) uuid: Option<Uuid>,
    /// Whether `uuid` is the hash of the types, into which the other options have yet to be mixed.
    is_uuid_of_layout: bool,
    pub(crate) stream_id: u64,
    pub(crate) clock: ClockClass,
    cuts_text: bool,
    pub(crate) environment: &'a [(&'a str, EnvValue<'a>)],
    #[cfg(feature = "std")]
    pub(crate) packet_bytes: usize,
    #[cfg(feature = "std")]
    pub(crate) transforms: Transforms<&'a Key>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Options<'a> {
    /// CTF 1.8, with a 64-bit clock that counts nanoseconds from an unknown origin.
    pub const fn new() -> Self {
        Self {
            version: Version::V1_8,
            byte_order: None,
            header: None,
            uuid: None,
            is_uuid_of_layout: false,
            stream_id: 0,
            clock: ClockClass::NANOSECONDS,
            cuts_text: false,
            environment: &[],
            #[cfg(feature = "std")]
            packet_bytes: 64 << 10,
            #[cfg(feature = "std")]
            transforms: Transforms { compression: None, key: None, checksum: None },
        }
    }

    /// The version of the format.
    #[must_use]
    pub const fn with_version(mut self, version: Version) -> Self {
        self.version = version;
        self
    }

    /// Sets the byte order of fields that do not state one. The default is the stream's
    /// `#[ctf(byte_order)]`, or else the native order.
    #[must_use]
    pub const fn with_byte_order(mut self, order: ByteOrder) -> Self {
        self.byte_order = Some(order);
        self
    }

    /// Sets the event header. The default is the compact header for up to 30 event classes, and the
    /// large header for more.
    #[must_use]
    pub const fn with_header(mut self, header: Header) -> Self {
        self.header = Some(header);
        self
    }

    /// The UUID that ties packets to their metadata. A trace directory gets a random one.
    #[must_use]
    pub const fn with_uuid(mut self, uuid: Uuid) -> Self {
        (self.uuid, self.is_uuid_of_layout) = (Some(uuid), false);
        self
    }

    /// A UUID that is computed from the layout of `S`, so that readers notice stale metadata.
    ///
    /// It changes with the ids, names and types of the events and contexts, and with the byte
    /// order, the header, the clock's frequency and CTF 1.6. It is computed at compile time, and
    /// makes each packet 16 bytes longer.
    #[must_use]
    pub const fn with_layout_uuid<S: CtfStream>(mut self) -> Self {
        let hash = const { Uuid::from_u128(Fingerprint::of::<S>().0) };
        (self.uuid, self.is_uuid_of_layout) = (Some(hash), true);
        self
    }

    /// Sets the id that distinguishes this stream from the trace's other streams, such as those of
    /// other cores.
    #[must_use]
    pub const fn with_stream_id(mut self, id: u64) -> Self {
        self.stream_id = id;
        self
    }

    /// The frequency of the clock.
    #[must_use]
    pub const fn with_ticks_per_second(mut self, frequency: u64) -> Self {
        self.clock.frequency = frequency;
        self
    }

    /// Sets the width of a counter that wraps. The writer extends the counter to 64 bits, provided
    /// that its readings are less than a period apart. It reads the clock for each event, enabled
    /// or not, for each flush, and in [`keep_time`](crate::PacketWriter::keep_time).
    #[must_use]
    pub const fn with_clock_bits(mut self, size_bits: u32) -> Self {
        self.clock.size_bits = size_bits;
        self
    }

    /// Ties the clock to wall time. The clock read zero at `seconds` plus `ticks` after the Unix
    /// epoch.
    #[must_use]
    pub const fn with_unix_offset(mut self, seconds: i64, ticks: u64) -> Self {
        self.clock.unix_offset = Some((seconds, ticks));
        self
    }

    /// Whether a text that is longer than its field is cut to fit, as Zephyr does with the names of
    /// threads. No UTF-8 character is split. By default such a text is an error.
    #[must_use]
    pub const fn with_text_truncation(mut self, is_on: bool) -> Self {
        self.cuts_text = is_on;
        self
    }

    /// Sets the trace's environment entries, such as `hostname`. Their names must be identifiers.
    #[must_use]
    pub const fn with_environment(mut self, entries: &'a [(&'a str, EnvValue<'a>)]) -> Self {
        self.environment = entries;
        self
    }

    /// This function is inlined so that firmware with constant options links none of the checks.
    #[inline(always)]
    pub(crate) fn wire_of<S: CtfStream>(&self) -> Result<Wire, Error> {
        if let Some(exact) = S::EXACT {
            self.check_exact(&exact, S::BYTE_ORDER)?;
        }
        if self.version == Version::V1_6
            && let Some(name) = const { first_with_context(S::CLASSES) }
        {
            let what = "CTF 1.6 gives an event no context of its own";
            return Err(Error::at(ErrorKind::Inexpressible, name, "", what));
        }
        self.wire(S::ID, S::SUMMARIES.len(), S::BYTE_ORDER)
    }

    /// Rejects options that conflict with the metadata of an exact stream.
    #[inline(always)]
    fn check_exact(&self, exact: &Exact, order: Option<ByteOrder>) -> Result<(), Error> {
        let frequency = self.clock.frequency;
        let what = if frequency != NANOS_PER_SECOND && frequency != exact.ticks_per_second {
            "the clock in the metadata of this exact stream has another frequency"
        } else if self.version != Version::V1_8
            || self.byte_order.or(order) != order
            || self.header.is_some()
            || self.uuid.is_some()
            || self.clock.unix_offset.is_some()
            || !self.environment.is_empty()
        {
            "an exact stream takes its version, byte order, headers, UUID, clock offset and \
             environment from its metadata, and not from the options"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Inexpressible, what))
    }

    #[inline(always)]
    pub(crate) fn wire(
        &self,
        class_id: u32,
        event_classes: usize,
        order: Option<ByteOrder>,
    ) -> Result<Wire, Error> {
        self.clock.check()?;
        let is_compact = self.header.map_or(event_classes < 31, |it| it == Header::Compact);
        let order = self.byte_order.or(order).unwrap_or(ByteOrder::NATIVE);
        let uuid = match self.uuid {
            Some(hash) if self.is_uuid_of_layout => {
                let flags = i128::from(self.version == Version::V1_6)
                    | i128::from(order == ByteOrder::Big) << 1
                    | i128::from(is_compact) << 2;
                let hash = Fingerprint(hash.as_u128()).number(self.clock.frequency.into());
                let bytes = hash.number(flags).number(0).0.to_be_bytes();
                Some(uuid::Builder::from_custom_bytes(bytes).into_uuid())
            }
            stated => stated,
        };
        Ok(Wire {
            version: self.version,
            order,
            header: if is_compact { HeaderKind::Compact } else { HeaderKind::Large },
            uuid,
            class_id,
            cuts_text: self.cuts_text,
            #[cfg(feature = "std")]
            transforms: self.transforms.checked(self.version)?,
        })
    }
}

/// The name of the first class that has a context of its own.
const fn first_with_context(mut classes: &[EventClass]) -> Option<&'static str> {
    while let [first, rest @ ..] = classes {
        if first.context.is_some() {
            return Some(first.name);
        }
        classes = rest;
    }
    None
}

#[cfg(feature = "std")]
impl<'a> Options<'a> {
    /// The size of a packet in a trace directory; 64 KiB by default. A larger event gets a larger
    /// packet, of up to 256 MiB.
    #[must_use]
    pub const fn with_packet_bytes(mut self, size_bytes: usize) -> Self {
        self.packet_bytes = size_bytes;
        self
    }

    /// CTF 1.6: compresses the content of each packet.
    #[must_use]
    pub const fn with_compression(mut self, compression: crate::Compression) -> Self {
        self.transforms.compression = Some(compression);
        self
    }

    /// CTF 1.6: encrypts the content of each packet. That hides it, but does not authenticate it.
    #[must_use]
    pub const fn with_key(mut self, key: &'a Key) -> Self {
        self.transforms.key = Some(key);
        self
    }

    /// CTF 1.6: gives each packet a checksum of its content.
    #[must_use]
    pub const fn with_checksum(mut self, checksum: crate::Checksum) -> Self {
        self.transforms.checksum = Some(checksum);
        self
    }
}
