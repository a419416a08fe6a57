//! The types of a table's columns: declared by a trace, or worked out from the values.

use crate::model::text::ShortName;
use crate::{Fields, Value};

/// Anything deeper or wider is kept as JSON.
pub(crate) const MAX_DEPTH: usize = 24;
const MAX_MEMBERS: usize = 2000;

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "arrow-60", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Column {
    pub(crate) shape: Shape,
    pub(crate) is_nullable: bool,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "arrow-60", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Shape {
    /// There have been only nulls.
    #[default]
    Unknown,
    Bool,
    Integer(Integers),
    Float {
        is_single: bool,
    },
    /// Floats, and integers that a double holds.
    Number,
    Text,
    Bytes,
    Enum(Integers),
    /// A struct, or a variant with a member for each option.
    Struct(Members<Column>),
    List(Box<Column>),
    /// Values of several kinds.
    Json,
}

/// What an input declares of a class.
#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) has_clock: bool,
    pub(crate) may_be_guessed: bool,
    /// The members of the context that are not in the trace, but were worked out.
    pub(crate) inferred: Vec<&'static str>,
    pub(crate) context: Members<Column>,
    pub(crate) fields: Members<Column>,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "arrow-60", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Integers {
    min: i128,
    max: i128,
    /// Whether the range comes from observed values. Such a column gets 64 bits, so that its type
    /// depends on the values as little as possible.
    is_observed: bool,
}

impl Integers {
    pub(crate) fn of_size(size_bits: u64, is_signed: bool) -> Self {
        let count = 1i128 << size_bits.clamp(1, 64);
        let min = if is_signed { -count / 2 } else { 0 };
        Self { min, max: min + count - 1, is_observed: false }
    }

    fn only(number: i128) -> Self {
        Self { min: number, max: number, is_observed: true }
    }

    /// Returns the union of the ranges, or `None` if no 64-bit type holds it.
    fn join(self, other: Self) -> Option<Self> {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        let is_observed = self.is_observed | other.is_observed;
        (min >= 0 || max <= i64::MAX.into()).then_some(Self { min, max, is_observed })
    }

    fn fit_a_double(self) -> bool {
        self.min.unsigned_abs().max(self.max.unsigned_abs()) <= 1 << f64::MANTISSA_DIGITS
    }

    /// The size in bits and the signedness of the smallest usual type that holds them.
    pub(crate) fn container(self) -> (u8, bool) {
        let sizes = if self.is_observed { &[64][..] } else { &[8, 16, 32, 64] };
        let holds = |&(size, is_signed): &(u8, bool)| {
            let all = Self::of_size(size.into(), is_signed);
            all.min <= self.min && self.max <= all.max
        };
        sizes
            .iter()
            .flat_map(|&size| [(size, true), (size, false)])
            .find(holds)
            .unwrap_or((64, false))
    }
}

/// Something for each member of a struct, found by name. Names may repeat, and come in any order.
#[derive(Clone, Debug)]
pub(crate) struct Members<T> {
    list: Vec<Member<T>>,
    /// The number of the current round of look-ups.
    round: u64,
    /// Where the next member is likeliest to be.
    next: usize,
    found: usize,
}

#[derive(Clone, Debug)]
struct Member<T> {
    name: Box<str>,
    short: ShortName,
    found_in_round: u64,
    item: T,
}

impl<T> Member<T> {
    fn new(name: &str, item: T) -> Self {
        Self { name: name.into(), short: ShortName::of(name), found_in_round: 0, item }
    }
}

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self { list: Vec::new(), round: 0, next: 0, found: 0 }
    }
}

impl<'a, T> FromIterator<(&'a str, T)> for Members<T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, T)>>(members: I) -> Self {
        let member = |(name, item): (&str, T)| Member::new(name, item);
        Self { list: members.into_iter().map(member).collect(), ..Self::default() }
    }
}

#[cfg(feature = "arrow-60")]
impl serde::Serialize for Members<Column> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[cfg(feature = "arrow-60")]
impl<'de> serde::Deserialize<'de> for Members<Column> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = Vec::<(String, Column)>::deserialize(deserializer)?;
        let list = members.into_iter().map(|(name, column)| Member::new(&name, column)).collect();
        Ok(Self { list, ..Self::default() })
    }
}

impl<T> Members<T> {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &T)> + Clone {
        self.list.iter().map(|member| (&*member.name, &member.item))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.list.iter().position(|member| *member.name == *name)
    }

    pub(crate) fn push(&mut self, name: &str, item: T) {
        self.list.push(Member::new(name, item));
    }

    #[inline]
    pub(crate) fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.list.iter_mut().map(|member| &mut member.item)
    }

    /// Starts a round, in which each member is found at most once.
    #[inline]
    pub(crate) fn start(&mut self) {
        (self.round, self.next, self.found) = (self.round + 1, 0, 0);
    }

    #[inline(always)]
    fn place(&self, name: &str) -> Option<usize> {
        let short = ShortName::of(name);
        match self.list.get(self.next) {
            Some(next)
                if next.short == short && short.is_whole() && next.found_in_round != self.round =>
            {
                Some(self.next)
            }
            _ => self.search(name),
        }
    }

    #[inline(never)]
    fn search(&self, name: &str) -> Option<usize> {
        let fits = |&place: &usize| {
            self.list[place].found_in_round != self.round && *self.list[place].name == *name
        };
        (self.next..self.list.len()).chain(0..self.next).find(fits)
    }

    #[inline]
    fn take(&mut self, place: usize) -> &mut T {
        (self.next, self.found) = (place + 1, self.found + 1);
        let member = &mut self.list[place];
        member.found_in_round = self.round;
        &mut member.item
    }

    #[inline(always)]
    pub(crate) fn find(&mut self, name: &str) -> Option<&mut T> {
        self.place(name).map(|place| self.take(place))
    }

    fn find_or_add(&mut self, name: &str, new: impl FnOnce() -> T) -> &mut T {
        let place = self.place(name).unwrap_or_else(|| {
            self.list.push(Member::new(name, new()));
            self.list.len() - 1
        });
        self.take(place)
    }

    /// Returns the members that this round has not found.
    #[inline]
    pub(crate) fn missed(&mut self) -> impl Iterator<Item = &mut T> {
        let (round, count) = (self.round, self.list.len() - self.found);
        let missed = self.list.iter_mut().filter(move |member| member.found_in_round != round);
        missed.take(count).map(|member| &mut member.item)
    }
}

impl Column {
    pub(crate) fn required(shape: Shape) -> Self {
        Self { shape, is_nullable: false }
    }

    pub(crate) fn nullable(shape: Shape) -> Self {
        Self { shape, is_nullable: true }
    }

    /// Widens the column so that it also holds what `other` does.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.is_nullable |= other.is_nullable;
        match (&mut self.shape, &other.shape) {
            (Shape::Struct(ours), Shape::Struct(theirs)) => {
                ours.start();
                for (name, column) in theirs.iter() {
                    ours.find_or_add(name, || Self::nullable(Shape::Unknown)).merge(column);
                }
                ours.missed().for_each(|column| column.is_nullable = true);
            }
            (Shape::List(ours), Shape::List(theirs)) => ours.merge(theirs),
            (ours, theirs) => ours.join(theirs),
        }
    }

    /// Widens the column so that it also holds `value`, which is `depth` levels down.
    pub(crate) fn absorb(&mut self, value: Value<'_>, depth: usize) {
        let seen = match value {
            Value::Absent => {
                self.is_nullable = true;
                return;
            }
            Value::Bool(_) => Shape::Bool,
            Value::Unsigned(number) => Shape::Integer(Integers::only(number.into())),
            Value::Signed(number) => Shape::Integer(Integers::only(number.into())),
            Value::Hex(_) => Shape::Integer(Integers::of_size(64, false)),
            Value::Float(_) => Shape::Float { is_single: false },
            Value::Text(text) if str::from_utf8(text).is_ok() => Shape::Text,
            Value::Text(_) | Value::Blob(_) => Shape::Bytes,
            Value::Enum(number, _) => Shape::Enum(Integers::only(number)),
            _ if depth >= MAX_DEPTH => Shape::Json,
            Value::Struct(members) => return self.absorb_members(Some(members), depth),
            Value::Variant(option, inner) => {
                return self.absorb_members(Some(&[(option, *inner)]), depth);
            }
            Value::Array(elements) => {
                if matches!(self.shape, Shape::Unknown) {
                    self.shape = Shape::List(Box::new(Self::nullable(Shape::Unknown)));
                }
                let Shape::List(element) = &mut self.shape else {
                    return self.shape.join(&Shape::Json);
                };
                return elements.for_each(&mut |_, value| element.absorb(value, depth + 1));
            }
        };
        self.shape.join(&seen);
    }

    /// Like `absorb`, for the members of a struct. `None` stands for a struct without members.
    #[inline]
    pub(crate) fn absorb_members(&mut self, values: Option<&dyn Fields>, depth: usize) {
        let is_first = matches!(self.shape, Shape::Unknown);
        if is_first {
            self.shape = Shape::Struct(Members::default());
        }
        let Shape::Struct(members) = &mut self.shape else { return self.shape.join(&Shape::Json) };
        members.start();
        values.inspect(|values| {
            values.for_each(&mut |name, value| {
                if members.list.len() <= MAX_MEMBERS {
                    let new = || Self { shape: Shape::Unknown, is_nullable: !is_first };
                    members.find_or_add(name, new).absorb(value, depth + 1);
                }
            })
        });
        members.missed().for_each(|column| column.is_nullable = true);
        if members.list.len() > MAX_MEMBERS {
            self.shape = Shape::Json;
        }
    }
}

impl Shape {
    /// Widens the shape to hold `other` too. The caller merges two structs or two lists itself.
    fn join(&mut self, other: &Self) {
        *self = match (std::mem::take(self), other) {
            (ours, Self::Unknown) => ours,
            (Self::Unknown, theirs) => theirs.clone(),
            (Self::Bool, Self::Bool) => Self::Bool,
            (Self::Text, Self::Text) => Self::Text,
            (Self::Text | Self::Bytes, Self::Text | Self::Bytes) => Self::Bytes,
            (Self::Integer(ours), Self::Integer(theirs)) => {
                ours.join(*theirs).map_or(Self::Json, Self::Integer)
            }
            (
                Self::Enum(ours) | Self::Integer(ours),
                Self::Enum(theirs) | Self::Integer(theirs),
            ) => ours.join(*theirs).map_or(Self::Json, Self::Enum),
            (Self::Float { is_single }, Self::Float { is_single: theirs }) => {
                Self::Float { is_single: is_single && *theirs }
            }
            (Self::Float { .. } | Self::Number, Self::Float { .. } | Self::Number) => Self::Number,
            (Self::Float { .. } | Self::Number, &Self::Integer(integers))
            | (Self::Integer(integers), Self::Float { .. } | Self::Number)
                if integers.fit_a_double() =>
            {
                Self::Number
            }
            _ => Self::Json,
        };
    }
}
