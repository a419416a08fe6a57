/// What became of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is in the packet.
    Written,
    /// The sink and the buffer are full. The event is counted, and readers will report the loss.
    Discarded,
    /// Its class is switched off.
    Disabled,
    /// It is in the packet, but it ends a pause that is longer than the timestamps of this exact
    /// stream can hold. Readers will show it, and the events after it, whole periods too early.
    TimeWrapped,
}
