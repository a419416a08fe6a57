//! Lists the members of flattened structs as those of the struct around them.

use crate::check::same;
use crate::describe::{Field, Format, Member, Place, Struct, Type};
use crate::encode::Encoded;
use crate::encoder::Encoder;

/// The members of a struct after flattening. `N` is at least their number.
#[derive(Debug)]
pub struct Flattened<const N: usize> {
    members: [Member; N],
    count: usize,
    /// The mistake found while flattening, which derived code turns into a compile error.
    pub mistake: Option<&'static str>,
}

impl<const N: usize> Flattened<N> {
    pub const fn new(mut declared: &[Member]) -> Self {
        let unused = Member::new("", &Type::Bool, Format::PLAIN);
        let mut all = Self { members: [unused; N], count: 0, mistake: None };
        while let [member, rest @ ..] = declared {
            match member.flattened() {
                Some(Struct { has_context: true, .. }) => {
                    all.mistake = Some("an event with a context of its own cannot be flattened");
                }
                Some(Struct { mut members, .. }) => {
                    while let [inner, others @ ..] = members {
                        let mut inner = *inner;
                        inner.field.format.is_write_only |=
                            member.field.plain().format.is_write_only;
                        all.push(inner);
                        members = others;
                    }
                }
                None if matches!(member.field.format.place, Place::Flattened) => {
                    all.mistake = Some("`flatten` is for structs");
                }
                None => all.push(*member),
            }
            declared = rest;
        }
        all
    }

    const fn push(&mut self, member: Member) {
        let mut earlier = self.members.split_at(self.count).0;
        while let [other, rest @ ..] = earlier {
            if same(other.ident, member.ident)
                || same(other.field.format.name, member.field.format.name)
            {
                self.mistake = Some("after flattening, two fields have the same name");
            }
            earlier = rest;
        }
        if self.count == N {
            self.mistake = Some("after flattening, a generic struct has too many fields");
            return;
        }
        self.members[self.count] = member;
        self.count += 1;
    }

    pub const fn members(&self) -> &[Member] {
        self.members.split_at(self.count).0
    }
}

impl Member {
    /// The struct whose members stand in its place, if it is flattened.
    pub const fn flattened(&self) -> Option<Struct> {
        match self.field.format.place {
            Place::Flattened => self.field.plain().ty.as_struct(),
            _ => None,
        }
    }

    /// Starts this member of a struct that stands at `place`, and returns its format there.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(&self, out: &Encoder<'_>, place: Place) -> Encoded<Format> {
        let format = self.field.format;
        format.blame(out.reserve(self.run_bytes))?;
        Ok(format.at(match (format.place, place) {
            (Place::Flattened, _) => Place::Flattened,
            (_, Place::Payload) => Place::Top,
            _ => Place::Member,
        }))
    }

    /// Returns this member, marked as flattened if it is a struct.
    pub const fn flattened_if_struct(mut self) -> Self {
        if let Field { ty: Type::Struct(_), .. } = self.field.plain() {
            (self.field.format.place, self.field.format.has_default) = (Place::Flattened, false);
        }
        self
    }
}

impl Struct {
    /// How many members the first `count` make after flattening.
    pub const fn flattened_count(self, count: usize) -> usize {
        let (mut members, mut sum) = (self.members.split_at(count).0, 0);
        while let [member, rest @ ..] = members {
            sum += if let Some(inner) = member.flattened() { inner.members.len() } else { 1 };
            members = rest;
        }
        sum
    }
}
