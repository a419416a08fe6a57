/// The destination of packets. Any `FnMut(&[u8]) -> bool` is a sink. Concatenating the packets
/// gives a stream file.
pub trait Sink {
    /// Whether each packet is padded to the size of the writer's buffer, as for a page of flash.
    const FIXED_SIZE: bool = false;

    /// Takes a whole packet, or returns `false` if there is no room for it now. The writer then
    /// records into what is left of its buffer, and offers the packet again at each flush and
    /// whenever it lacks room. Events for which it has no room are counted as discarded.
    ///
    /// A packet of fixed size fills the buffer, so those events are added to it before it is
    /// offered again.
    fn accept(&mut self, packet: &[u8]) -> bool;
}

impl<F: FnMut(&[u8]) -> bool> Sink for F {
    fn accept(&mut self, packet: &[u8]) -> bool {
        self(packet)
    }
}

/// A sink that may take only part of what it is offered, such as a UART with a small FIFO. Every
/// [`Sink`] implements this trait by taking all or nothing.
pub trait PartialSink {
    /// Whether each packet is padded to the size of the buffer, as with [`Sink::FIXED_SIZE`].
    const IS_PADDED: bool = false;

    #[doc(hidden)]
    const TAKES_WHOLE_PACKETS: bool = false;

    /// Takes as much of the start of `bytes` as it can without waiting, and returns how much that
    /// is. The writer offers the rest until it returns zero, and records into the freed space.
    fn accept_part(&mut self, bytes: &[u8]) -> usize;
}

impl<K: Sink> PartialSink for K {
    const IS_PADDED: bool = K::FIXED_SIZE;
    const TAKES_WHOLE_PACKETS: bool = true;

    #[inline]
    fn accept_part(&mut self, bytes: &[u8]) -> usize {
        if self.accept(bytes) { bytes.len() } else { 0 }
    }
}

/// Wraps a sink so that its packets are padded to the size of the buffer, as barectf pads them.
#[derive(Clone, Debug)]
pub struct Padded<K>(pub K);

impl<K: PartialSink> PartialSink for Padded<K> {
    const IS_PADDED: bool = true;
    const TAKES_WHOLE_PACKETS: bool = K::TAKES_WHOLE_PACKETS;

    #[inline]
    fn accept_part(&mut self, bytes: &[u8]) -> usize {
        self.0.accept_part(bytes)
    }
}

/// Sends packets to a `Write` of `embedded-io` 0.7, such as the UART of a HAL.
///
/// A port that fails counts as full, so the same bytes are offered again later.
#[cfg(feature = "embedded-io-07")]
pub struct IoSink<W: embedded_io::Write> {
    port: W,
    is_ready: fn(&mut W) -> Result<bool, W::Error>,
    error: Option<W::Error>,
}

#[cfg(feature = "embedded-io-07")]
impl<W: embedded_io::Write> IoSink<W> {
    /// A sink that writes only while `port` is ready, so that recording never waits for it.
    pub const fn new(port: W) -> Self
    where
        W: embedded_io::WriteReady,
    {
        Self { port, is_ready: W::write_ready, error: None }
    }

    /// A sink that waits in `write` until the whole packet is sent.
    pub const fn blocking(port: W) -> Self {
        Self { port, is_ready: |_| Ok(true), error: None }
    }

    /// The port.
    pub fn port_mut(&mut self) -> &mut W {
        &mut self.port
    }

    /// Returns and clears the port's latest error.
    pub fn take_error(&mut self) -> Option<W::Error> {
        self.error.take()
    }
}

#[cfg(feature = "embedded-io-07")]
impl<W: embedded_io::Write> PartialSink for IoSink<W> {
    fn accept_part(&mut self, bytes: &[u8]) -> usize {
        let written = (self.is_ready)(&mut self.port)
            .and_then(|is_ready| if is_ready { self.port.write(bytes) } else { Ok(0) });
        written.unwrap_or_else(|error| {
            self.error = Some(error);
            0
        })
    }
}

#[cfg(feature = "embedded-io-07")]
impl<W: embedded_io::Write> core::fmt::Debug for IoSink<W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("IoSink").field("error", &self.error).finish_non_exhaustive()
    }
}

/// A flight recorder: a sink that keeps the newest packets, and overwrites the oldest.
///
/// Its memory, an array or a `&mut [u8]`, should be a multiple of the writer's buffer. If it cannot
/// hold one packet, it is always full.
#[derive(Clone, Debug)]
pub struct Ring<M> {
    memory: M,
    packet_bytes: usize,
    /// Where the next packet goes.
    next_bytes: usize,
    used_bytes: usize,
}

impl<M> Ring<M> {
    /// An empty ring.
    pub const fn new(memory: M) -> Self {
        Self { memory, packet_bytes: 0, next_bytes: 0, used_bytes: 0 }
    }
}

impl<M: AsRef<[u8]>> Ring<M> {
    /// The packets, from the oldest.
    pub fn packets(&self) -> impl Iterator<Item = &[u8]> {
        let part = |range| self.memory().get(range).unwrap_or_default();
        let (newer, older) = (part(0..self.next_bytes), part(self.next_bytes..self.used_bytes));
        [older, newer].into_iter().flat_map(|part| part.chunks(self.packet_bytes.max(1)))
    }

    /// The memory as a debugger would dump it, which `tracewire --ring` reads.
    pub fn memory(&self) -> &[u8] {
        self.memory.as_ref()
    }
}

impl<M: AsMut<[u8]>> Sink for Ring<M> {
    const FIXED_SIZE: bool = true;

    fn accept(&mut self, packet: &[u8]) -> bool {
        let memory = self.memory.as_mut();
        if ![0, packet.len()].contains(&self.packet_bytes) {
            return false;
        }
        let start = if packet.len() > memory.len() - self.next_bytes { 0 } else { self.next_bytes };
        let Some(place) = memory.get_mut(start..).and_then(|it| it.get_mut(..packet.len())) else {
            return false;
        };
        place.copy_from_slice(packet);
        (self.packet_bytes, self.next_bytes) = (packet.len(), start + packet.len());
        self.used_bytes = self.used_bytes.max(self.next_bytes);
        true
    }
}
