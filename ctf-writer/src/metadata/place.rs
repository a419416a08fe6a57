//! Locates a field, and its length or tag, within the scopes of an event.

use core::fmt::Display;
use core::iter::successors;

use ctf_core::__private::{
    Field, Mapped, Member, Place, Reference, Start, Struct, Type, find, member,
};

use super::{Printed, Printer};
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Packet,
    Common,
    Specific,
    Payload,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scopes {
    pub(super) packet: Struct,
    pub(super) common: Struct,
    pub(super) specific: Option<Struct>,
}

/// A member that is being printed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    pub(super) scope: Scope,
    pub(super) name: &'static str,
    /// The members before it; `None` in a wrapper, which Rust's paths do not count.
    earlier: Option<&'static [Member]>,
    outer: Option<&'a Frame<'a>>,
}

/// The field that a reference leads to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target<'a> {
    pub(super) scope: Scope,
    pub(super) field: Field,
    /// The member that holds the struct in which `idents` start.
    outer: Option<&'a Frame<'a>>,
    members: &'static [Member],
    idents: &'static [&'static str],
    /// Whether TSDL's lookup through the enclosing structs would miss the field, or find another
    /// first.
    pub(super) is_hidden: bool,
}

impl<'a> Frame<'a> {
    /// The frame of the only member of a struct that is wrapped around this field.
    pub(super) fn wrapped(&'a self) -> Self {
        Self { scope: self.scope, name: "value", earlier: None, outer: Some(self) }
    }

    /// The name of the length or tag that is made for `field`.
    pub(super) fn companion(&self, field: Field) -> impl Display + use<> {
        let (name, suffix) = (self.name, suffix(field));
        super::text::from_fn(move |f| write!(f, "_{name}{suffix}"))
    }

    /// The name of the generated length or tag, as TSDL spells it.
    pub(super) fn mapped_companion(&self, field: Field) -> impl Display + use<> {
        let (name, suffix) = (Mapped(self.name), suffix(field));
        super::text::from_fn(move |f| write!(f, "_{name}{suffix}"))
    }

    /// Visits the names of the members around this one, from the top.
    pub(super) fn each_outer(&self, visit: &mut dyn FnMut(&'static str) -> Printed) -> Printed {
        self.outer.map_or(Ok(()), |outer| outer.each_outer(visit).and_then(|()| visit(outer.name)))
    }
}

impl Target<'_> {
    /// Visits the names on the way to it, from the top of its scope if `is_absolute`.
    pub(super) fn each_name(
        &self,
        is_absolute: bool,
        visit: &mut dyn FnMut(&'static str) -> Printed,
    ) -> Printed {
        if let Some(outer) = self.outer.filter(|_| is_absolute) {
            outer.each_outer(visit)?;
            visit(outer.name)?;
        }
        let mut prefixes =
            (1..=self.idents.len()).filter_map(|end| find(self.members, &self.idents[..end]));
        prefixes.try_for_each(|field| visit(field.format.name))
    }
}

fn suffix(field: Field) -> &'static str {
    if field.length().is_some() { "_len" } else { "_tag" }
}

/// Whether TSDL spells `name` as it does the length or tag that may be made for `field`.
pub(crate) fn is_companion_name(name: &str, field: Field) -> bool {
    let made =
        ["_", field.format.name, suffix(field)].into_iter().flat_map(|it| Mapped(it).chars());
    Mapped(name).chars().eq(made)
}

/// Whether `field` gets a struct around it, to hold the length or tag that is made for it.
pub(super) fn is_wrapped(field: Field) -> bool {
    field.format.place == Place::Inner && field.companion().is_some()
}

pub(super) fn at(field: Field, place: Place) -> Field {
    Field { format: field.format.at(place), ..field }
}

/// The members of a struct, each with its frame.
pub(super) fn members<'a>(
    fields: Struct,
    scope: Scope,
    outer: Option<&'a Frame<'a>>,
) -> impl Iterator<Item = (Field, Frame<'a>)> {
    let place = if scope == Scope::Payload && outer.is_none() { Place::Top } else { Place::Member };
    fields.members.iter().enumerate().map(move |(index, &Member { field, .. })| {
        let earlier = Some(&fields.members[..index]);
        (at(field, place).plain(), Frame { scope, name: field.format.name, earlier, outer })
    })
}

impl Printer<'_> {
    /// Refuses a member that has the name of another's length or tag.
    pub(super) fn check_names(&self, fields: Struct) -> Printed {
        let all = || fields.members.iter().map(|member| member.field);
        for field in all().filter(|field| field.companion().is_some()) {
            if let Some(taken) = all().find(|it| is_companion_name(it.format.name, field)) {
                return Err(
                    self.inexpressible(taken.format.name, "a made length or tag has that name")
                );
            }
        }
        Ok(())
    }

    /// Finds the length or, if it `can_be_signed`, the tag of the field at `frame`.
    pub(super) fn locate<'a>(
        &self,
        reference: &Reference,
        frame: &'a Frame<'a>,
        can_be_signed: bool,
    ) -> Result<Target<'a>, Error> {
        let is_fit = |target: &Target<'_>| match *target.field.ty {
            Type::Integer { size_bits: ..=64, is_signed } => can_be_signed || !is_signed,
            _ => false,
        };
        let what = "its `len` or `tag` names no earlier integer that can serve";
        self.target(reference, frame)
            .filter(is_fit)
            .ok_or_else(|| self.inexpressible(frame.name, what))
    }

    fn target<'a>(&self, reference: &Reference, frame: &'a Frame<'a>) -> Option<Target<'a>> {
        let Reference { start, idents } = *reference;
        let (scope, fields) = match start {
            Start::PacketContext => (Scope::Packet, self.scopes.packet),
            Start::CommonContext => (Scope::Common, self.scopes.common),
            Start::SpecificContext => (Scope::Specific, self.scopes.specific?),
            Start::Above(levels) => {
                let frames = successors(Some(frame), |frame| frame.outer);
                let home = frames.clone().filter(|it| it.earlier.is_some()).nth(levels)?;
                let (members, mut inner) =
                    (home.earlier?, frames.take_while(|it| !core::ptr::eq(*it, home)));
                let name = member(members, idents.first()?)?.field.format.name;
                let has_name = |it: &Member| it.field.format.name == name;
                let is_hidden = inner
                    .any(|it| it.name == name || it.earlier.unwrap_or(&[]).iter().any(has_name));
                let field = find(members, idents)?;
                return Some(Target {
                    scope: frame.scope,
                    field,
                    outer: home.outer,
                    members,
                    idents,
                    is_hidden,
                });
            }
        };
        let field = find(fields.members, idents).filter(|_| (scope as u8) < frame.scope as u8)?;
        Some(Target { scope, field, outer: None, members: fields.members, idents, is_hidden: true })
    }
}
