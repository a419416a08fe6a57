/// What happened to an event that was passed to the writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The event is in the packet.
    Written,
    /// The sink and the buffer are full. The event is counted, and readers will report the loss.
    Discarded,
    /// The event's class is switched off.
    Disabled,
    /// The event is in the packet, but it follows a pause that is too long for the timestamps of
    /// this exact stream. Readers will show it, and the events after it, whole periods too early.
    TimeWrapped,
}
