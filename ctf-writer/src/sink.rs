/// Where packets go. Any `FnMut(&[u8]) -> bool` is one. A stream file is its packets, joined.
pub trait Sink {
    /// Whether each packet is padded to the size of the writer's buffer, as for a page of flash.
    const FIXED_SIZE: bool = false;

    /// Takes a whole packet, or returns `false` if there is no room for it now. The writer then
    /// offers it again with each event, and counts those events as discarded until it is taken.
    fn accept(&mut self, packet: &[u8]) -> bool;
}

impl<F: FnMut(&[u8]) -> bool> Sink for F {
    fn accept(&mut self, packet: &[u8]) -> bool {
        self(packet)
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
        let (newer, older) = self.memory()[..self.used_bytes].split_at(self.next_bytes);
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
        if packet.len() > memory.len() || ![0, packet.len()].contains(&self.packet_bytes) {
            return false;
        }
        let start = if packet.len() > memory.len() - self.next_bytes { 0 } else { self.next_bytes };
        (self.packet_bytes, self.next_bytes) = (packet.len(), start + packet.len());
        self.used_bytes = self.used_bytes.max(self.next_bytes);
        memory[start..self.next_bytes].copy_from_slice(packet);
        true
    }
}
