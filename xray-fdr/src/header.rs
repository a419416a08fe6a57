use trace_bits::ByteOrder;

use crate::wire::{BASIC_BYTES, Fields};
use crate::{Error, ErrorKind};

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
/// What the files of the profiling mode start with, in either byte order.
const PROFILE_MAGICS: [&[u8; 8]; 2] = [b"forpyarx", b"xrayprof"];
const DEFAULT_BUFFER_BYTES: u64 = 16 * 1024;

/// Which of XRay's runtimes wrote a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// `xray-basic`, once called naive: records of 32 bytes.
    Basic,
    /// `xray-fdr`, the flight data recorder: a ring of buffers, each filled by one thread.
    Fdr,
}

/// The first 32 bytes of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    mode: Mode,
    version: u16,
    byte_order: ByteOrder,
    constant_tsc: bool,
    nonstop_tsc: bool,
    ticks_per_second: u64,
    buffer_size_bytes: u64,
}

impl Header {
    pub(crate) const SIZE_BYTES: usize = 32;

    /// The header of a little-endian FDR log with a steady clock and buffers of 16 KiB.
    #[must_use]
    pub const fn fdr(version: u16, ticks_per_second: u64) -> Self {
        Self {
            mode: Mode::Fdr,
            version,
            byte_order: ByteOrder::Little,
            constant_tsc: true,
            nonstop_tsc: true,
            ticks_per_second,
            buffer_size_bytes: DEFAULT_BUFFER_BYTES,
        }
    }

    /// The same header for another byte order.
    #[must_use]
    pub const fn with_byte_order(mut self, byte_order: ByteOrder) -> Self {
        self.byte_order = byte_order;
        self
    }

    /// The same header for buffers of another capacity.
    #[must_use]
    pub const fn with_buffer_size_bytes(mut self, buffer_size_bytes: u64) -> Self {
        self.buffer_size_bytes = buffer_size_bytes;
        self
    }

    /// Returns this header with the given constant and nonstop flags of the timestamp counter.
    #[must_use]
    pub const fn with_tsc_flags(mut self, constant: bool, nonstop: bool) -> Self {
        (self.constant_tsc, self.nonstop_tsc) = (constant, nonstop);
        self
    }

    /// The header of the file that starts with `prefix`, if that looks like an XRay log.
    ///
    /// The format has no magic number, so try other formats first, and pass 64 bytes or more.
    #[must_use]
    pub fn detect(prefix: &[u8]) -> Option<Self> {
        const FASTEST_CLOCK: u64 = 1000 * NANOSECONDS_PER_SECOND;
        let header = Self::parse(prefix).ok()?;
        let first_record = prefix[Self::SIZE_BYTES..].first_chunk::<BASIC_BYTES>();
        let starts_well = header.mode == Mode::Fdr
            || first_record.is_none_or(|record| matches!(record, [0, 0, _, 0..=3, ..]));
        (starts_well && header.ticks_per_second <= FASTEST_CLOCK).then_some(header)
    }

    /// Whether `prefix` starts a file of XRay's profiling mode, which is not a log.
    #[doc(hidden)]
    pub fn is_profile(prefix: &[u8]) -> bool {
        PROFILE_MAGICS.iter().any(|magic| prefix.starts_with(*magic))
    }

    pub(crate) fn parse(prefix: &[u8]) -> Result<Self, Error> {
        let not_xray = |why: &str| Error::new(ErrorKind::NotXray, why).at(0);
        let Some(bytes) = prefix.first_chunk::<{ Self::SIZE_BYTES }>() else {
            return Err(not_xray("the input is shorter than the 32 bytes of an XRay header"));
        };
        if Self::is_profile(bytes) {
            return Err(not_xray(
                "this is a profile from XRay's profiling mode, which holds totals and no events; \
                 record with xray_mode=xray-fdr or xray-basic",
            ));
        }
        // A version is a small nonzero number, so the position of its zero byte shows the byte
        // order.
        let byte_order = if bytes[0] == 0 { ByteOrder::Big } else { ByteOrder::Little };
        let fields = Fields::new(bytes, byte_order);
        let (version, mode) = match (fields.u16(0), fields.u16(2)) {
            (version @ 1..=255, 0) => (version, Mode::Basic),
            (version @ 1..=255, 1) => (version, Mode::Fdr),
            _ => return Err(not_xray("expected the version and mode of an XRay header")),
        };
        let (constant_bit, nonstop_bit) = flag_bits(byte_order);
        let header = Self {
            mode,
            version,
            byte_order,
            constant_tsc: fields.u32(4) & constant_bit != 0,
            nonstop_tsc: fields.u32(4) & nonstop_bit != 0,
            ticks_per_second: fields.u64(8),
            buffer_size_bytes: if mode == Mode::Fdr { fields.u64(16) } else { 0 },
        };
        header.check_version().map_err(|error| error.at(0))?;
        Ok(header)
    }

    pub(crate) fn check_version(&self) -> Result<(), Error> {
        let (name, newest) = match self.mode {
            Mode::Basic => ("basic mode", 3),
            Mode::Fdr => ("FDR", 5),
        };
        if (1..=newest).contains(&self.version) {
            return Ok(());
        }
        let message = format!("expected XRay {name} version 1 to {newest}, found {}", self.version);
        Err(Error::new(ErrorKind::UnsupportedVersion, message))
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let order = self.byte_order;
        let (constant_bit, nonstop_bit) = flag_bits(order);
        let flags = (u32::from(self.constant_tsc) * constant_bit)
            | (u32::from(self.nonstop_tsc) * nonstop_bit);
        [
            &order.u16_bytes(self.version)[..],
            &order.u16_bytes((self.mode == Mode::Fdr).into()),
            &order.u32_bytes(flags),
            &order.u64_bytes(self.ticks_per_second),
            &order.u64_bytes(self.buffer_size_bytes),
            &[0; 8],
        ]
        .concat()
    }

    /// The runtime that wrote the log.
    #[inline]
    #[must_use]
    pub const fn mode(&self) -> Mode {
        self.mode
    }

    /// The version of that mode's format.
    #[inline]
    #[must_use]
    pub const fn version(&self) -> u16 {
        self.version
    }

    /// The byte order of the traced machine.
    #[inline]
    #[must_use]
    pub const fn byte_order(&self) -> ByteOrder {
        self.byte_order
    }

    /// Whether the counter keeps its rate when the CPU changes speed.
    #[must_use]
    pub const fn constant_tsc(&self) -> bool {
        self.constant_tsc
    }

    /// Whether the counter runs while the CPU sleeps.
    #[must_use]
    pub const fn nonstop_tsc(&self) -> bool {
        self.nonstop_tsc
    }

    /// The rate of the counter; zero if the runtime could not tell.
    #[must_use]
    pub const fn ticks_per_second(&self) -> u64 {
        self.ticks_per_second
    }

    /// The capacity of one FDR buffer; zero in basic mode.
    #[must_use]
    pub const fn buffer_size_bytes(&self) -> u64 {
        self.buffer_size_bytes
    }

    /// Converts a time or a duration from ticks to nanoseconds, rounded down. If the rate is
    /// unknown, a tick counts as a nanosecond.
    #[inline]
    #[must_use]
    pub fn nanoseconds(&self, ticks: impl Into<u128>) -> u128 {
        let (ticks, second) = (ticks.into(), u128::from(NANOSECONDS_PER_SECOND));
        match u128::from(self.ticks_per_second) {
            rate if rate == 0 || rate == second => ticks,
            rate => ticks.saturating_mul(second) / rate,
        }
    }
}

/// The masks of the constant and the nonstop flag, which are C bit fields.
const fn flag_bits(order: ByteOrder) -> (u32, u32) {
    match order {
        ByteOrder::Little => (1, 2),
        ByteOrder::Big => (1 << 31, 1 << 30),
    }
}
