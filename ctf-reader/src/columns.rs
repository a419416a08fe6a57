//! Events sorted by class, so that each field can be read for all of them in one tight loop.

use std::fmt;

use ctf_metadata::{Scope, Type};

use crate::frame::bytes_before_nul;
use crate::plan::{Access, Extent, Node};
use crate::{Class, Event, Field, FieldHandle};

/// The events of one class.
///
/// A loop over a [`Column`] takes the same branches for every event. That makes it several times
/// as fast as reading events of mixed classes one by one.
pub struct Rows<'a> {
    class: Class<'a>,
    rows: Vec<Event<'a>>,
    places: Vec<u32>,
    /// For each row, the bytes from the start of its first run of fixed-size fields. Most fields
    /// lie in that run.
    runs: Vec<&'a [u8]>,
}

impl<'a> Rows<'a> {
    /// Sorts `events` by class. The classes come in the order of their first events.
    #[inline]
    pub fn by_class(events: impl Iterator<Item = Event<'a>>) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::<Self>::new(), Vec::<u32>::new());
        let expected = events.size_hint().1.unwrap_or(0);
        let mut place = 0;
        events.for_each(
            #[inline(always)]
            |event| {
                let class = event.class();
                if places.len() <= class.index() {
                    places.resize(class.index() + 1, u32::MAX);
                }
                let group = &mut places[class.index()];
                if *group == u32::MAX {
                    *group = groups.len() as u32;
                    // A few classes have most events, and those tend to come early.
                    let capacity = expected / (2 + 2 * groups.len());
                    groups.push(Self {
                        class,
                        rows: Vec::with_capacity(capacity),
                        places: Vec::with_capacity(capacity),
                        runs: Vec::with_capacity(capacity),
                    });
                }
                let view = event.view;
                let first_run =
                    view.tape.first().map_or(u64::MAX, |it| it.wrapping_add(view.shift_bits) / 8);
                let Self { rows, runs, places, .. } = &mut groups[*group as usize];
                runs.push(view.data.get(first_run as usize..).unwrap_or_default());
                rows.extend([event]);
                places.push(place);
                place += 1;
            },
        );
        groups
    }

    /// Returns the class of these events.
    pub fn class(&self) -> Class<'a> {
        self.class
    }

    /// Returns each event's position in the input that was sorted.
    pub fn places(&self) -> impl ExactSizeIterator<Item = usize> {
        self.places.iter().map(|&place| place as usize)
    }

    /// The events, in their order.
    pub fn events(&self) -> &[Event<'a>] {
        &self.rows
    }

    /// The [time](Event::time) of each event.
    #[inline]
    pub fn times(&self) -> impl ExactSizeIterator<Item = Option<i128>> {
        self.rows.iter().map(|row| self.class.stream.time(row.framed.ticks))
    }

    /// Returns the column that `handle` was prepared for, or `None` if the handle is for another
    /// class.
    pub fn column<'r>(&'r self, handle: &'r FieldHandle) -> Option<Column<'r>> {
        let fits = handle.place == self.class.place && handle.stream_key == self.class.stream.key;
        fits.then(|| self.column_of(&handle.node, handle.scope))
    }

    /// The members of a context or of the payload.
    pub fn columns(&self, scope: Scope) -> impl ExactSizeIterator<Item = Column<'_>> {
        let members = self.class.scope(scope).map_or(&[][..], Node::members);
        members.iter().map(move |node| self.column_of(node, scope))
    }

    fn column_of<'r>(&'r self, node: &'r Node, scope: Scope) -> Column<'r> {
        Column {
            node,
            rows: &self.rows,
            runs: &self.runs,
            is_in_packet: scope == Scope::PacketContext,
        }
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").field("class", &self.class).field("rows", &self.rows.len()).finish()
    }
}

/// One field of all [`Rows`].
#[derive(Clone, Copy)]
pub struct Column<'a> {
    node: &'a Node,
    rows: &'a [Event<'a>],
    runs: &'a [&'a [u8]],
    is_in_packet: bool,
}

impl<'a> Column<'a> {
    /// The name of the field.
    pub fn name(&self) -> &'a str {
        &self.node.name
    }

    /// Its type.
    pub fn ty(&self) -> &'a Type {
        &self.node.ty
    }

    /// The field in the row at `index`.
    pub fn get(self, index: usize) -> Option<Field<'a>> {
        self.rows.get(index).map(|row| self.field(row))
    }

    /// The field in each row.
    #[inline(always)]
    pub fn fields(self) -> impl ExactSizeIterator<Item = Field<'a>> {
        self.rows.iter().map(
            #[inline(always)]
            move |row| self.field(row),
        )
    }

    #[inline(always)]
    fn field(self, row: &Event<'a>) -> Field<'a> {
        Field {
            node: self.node,
            view: if self.is_in_packet { row.packet.view() } else { row.view },
        }
    }

    /// Quickly reads a short name such as `procname`, which is UTF-8 padded to at most 32 bytes.
    /// Each row gives an array that starts with the text, and the text's length. Returns `None` for
    /// other fields.
    #[inline(always)]
    pub fn short_texts(self) -> Option<impl ExactSizeIterator<Item = ([u8; 32], usize)>> {
        let Node {
            access: Access::Padded(encoding, Extent::Fixed(size @ ..=32)),
            slot: 0,
            missing_slot: None,
            offset_bits,
            ..
        } = *self.node
        else {
            return None;
        };
        let text = move |run: &&[u8]| {
            let rest = run.get(offset_bits as usize / 8..).unwrap_or_default();
            let padded = rest
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
            let halves = padded.as_chunks().0;
            let length = match bytes_before_nul(&halves[0]) {
                16 => 16 + bytes_before_nul(&halves[1]),
                length => length,
            };
            (padded, length.min(size as usize))
        };
        let is_plain =
            encoding.unit_bytes() == 1 && offset_bits.is_multiple_of(8) && !self.is_in_packet;
        is_plain.then(|| self.runs.iter().map(text))
    }

    /// Quickly reads an integer or an enumeration. Each row gives the bits, sign-extended if the
    /// field is signed. Returns `None` for other fields, and for unusual layouts, which only
    /// `fields` reads.
    #[inline(always)]
    pub fn integers(self) -> Option<impl ExactSizeIterator<Item = u64>> {
        let (quick, slot) = (self.node.quick?, self.node.slot);
        let is_in_first_run = slot == 0 && !self.is_in_packet;
        Some(self.runs.iter().zip(self.rows).map(
            #[inline(always)]
            move |(run, row)| match is_in_first_run.then(|| quick.field.read(run, 0)).flatten() {
                Some(raw) => (raw ^ quick.sign_bit).wrapping_sub(quick.sign_bit),
                None => quick.extended(&self.field(row), slot),
            },
        ))
    }
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.fields()).finish()
    }
}
