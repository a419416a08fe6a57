use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::plan::StreamPlan;
use crate::value::View;
use crate::{StreamSource, Struct};

/// A packet: its place, its time and its context.
pub struct Packet {
    pub(crate) plan: Arc<StreamPlan>,
    pub(crate) source: Arc<StreamSource>,
    pub(crate) stream_index: usize,
    pub(crate) stream_id: Option<u64>,
    pub(crate) number: u64,
    pub(crate) offset_bytes: u64,
    pub(crate) begin_time: Option<i128>,
    pub(crate) end_time: Option<i128>,
    /// The header and the context.
    pub(crate) data: Vec<u8>,
    pub(crate) tape: Vec<u64>,
}

impl Packet {
    /// The place of its stream in [`Trace::streams`](crate::Trace::streams).
    #[inline]
    pub fn stream_index(&self) -> usize {
        self.stream_index
    }

    /// Returns the stream id that the packet states. It can change within a pipe, which may carry
    /// several streams.
    #[doc(hidden)]
    pub fn stream_id(&self) -> Option<u64> {
        self.stream_id
    }

    /// Returns how many packets of the stream this reader met before this one.
    #[inline]
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The file that holds it.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// Where in that file it starts.
    pub fn offset_bytes(&self) -> u64 {
        self.offset_bytes
    }

    /// Returns the packet's begin time, if the tracer states it.
    pub fn begin_time(&self) -> Option<i128> {
        self.begin_time
    }

    /// Returns the packet's end time, if the tracer states it and is not known to get it wrong.
    pub fn end_time(&self) -> Option<i128> {
        self.end_time
    }

    /// The packet context.
    #[inline]
    pub fn context(&self) -> Option<Struct<'_>> {
        self.plan
            .packet_context_node
            .as_ref()
            .map(|node| Struct { members: node.members(), view: self.view() })
    }

    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        View { data: &self.data, tape: &self.tape, shift_bits: 0 }
    }
}

impl fmt::Debug for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut packet = f.debug_struct("Packet");
        packet.field("path", &self.path()).field("offset_bytes", &self.offset_bytes);
        packet.field("context", &self.context()).finish()
    }
}
