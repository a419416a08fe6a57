//! Finds the field that a length or a tag refers to.

use std::sync::Arc;

use super::Binder;
use crate::declared::{Reference, Start};
use crate::diagnostic::{Fault, Result};
use crate::{FieldPath, Member, Scope, Type, TypeKind, Version};

/// Looking at this many members costs as much as making one field.
const MEMBERS_PER_FIELD: u64 = 256;

/// The path to a field, and its types. There are several types if the path leads through a variant.
pub(super) struct Located {
    pub(super) path: FieldPath,
    pub(super) types: Vec<Type>,
}

/// One attempt to follow a path.
struct Search<'a> {
    reference: &'a Reference,
    version: Version,
    found: Vec<Type>,
    members_seen: u64,
}

impl Binder<'_> {
    pub(super) fn locate(&mut self, reference: &Reference) -> Result<Located> {
        // `_x` means the field that kept that name, where there is one, and otherwise `x`.
        let kept = |name: &Arc<str>| self.kept_names.contains(name);
        if reference.written_names.iter().any(kept) {
            let pairs = reference.written_names.iter().zip(&reference.names);
            let names = pairs.map(|(written, name)| if kept(written) { written } else { name });
            let as_written = Reference { names: names.cloned().collect(), ..reference.clone() };
            if let Ok(located) = self.follow(&as_written) {
                return Ok(located);
            }
        }
        self.follow(reference)
    }

    fn follow(&mut self, reference: &Reference) -> Result<Located> {
        let mut search =
            Search { reference, version: self.version, found: Vec::new(), members_seen: 0 };
        let path = match self.start(&mut search)? {
            (scope, _) if scope < self.scope => {
                let members = self.scopes[scope as usize].as_ref().map_or(&[][..], Type::members);
                search.in_members(members, &reference.names)?;
                FieldPath { scope, names: reference.names.clone() }
            }
            (scope, level) => FieldPath { scope, names: self.in_open(level, &mut search)? },
        };
        self.spend(search.members_seen / MEMBERS_PER_FIELD, &reference.span)?;
        Ok(Located { path, types: search.found })
    }

    /// Returns the scope in which the path starts and, for the current scope, the level of the open
    /// struct.
    fn start(&self, search: &mut Search<'_>) -> Result<(Scope, usize)> {
        let reference = search.reference;
        let fault = |message| Err(Fault::new(&reference.span, message));
        match reference.start {
            Start::Scope(scope) if scope > self.scope => fault("the path leads to a later scope"),
            Start::Scope(scope) => Ok((scope, 0)),
            Start::Above(levels) => match self.open.len().checked_sub(levels + 1) {
                Some(level) => Ok((self.scope, level)),
                None => fault("the path leads out of its scope"),
            },
            Start::Nearest => {
                let first = reference.names.first().map_or("", |name| name);
                let inside = self.open.iter().enumerate().rev().map(|(level, open)| {
                    let entered = reference.names.len() > 1 && *open.current == *first;
                    (self.scope, level, &open.done[..], entered)
                });
                let before = Scope::ALL[..self.scope as usize].iter().rev().filter_map(|&scope| {
                    Some((scope, 0, self.scopes[scope as usize].as_ref()?.members(), false))
                });
                // CTF 1.8.3 section 4.2.2: the structs around a typedef go before those around its use.
                let surrounds =
                    |level: usize| self.open[level].span.contains(&reference.span.start);
                let lexical = inside.clone().filter(|place| surrounds(place.1));
                let places =
                    lexical.chain(inside.filter(|place| !surrounds(place.1))).chain(before);
                let mut candidates = places.clone();
                candidates
                    .find(|&(.., members, entered)| {
                        entered || search.member(members, first).is_some()
                    })
                    .map(|(scope, level, ..)| (scope, level))
                    .ok_or_else(|| search.missing(first, places.flat_map(|(_, _, it, _)| it)))
            }
        }
    }

    /// Follows the path from the open struct at `level`, and returns all names from the top.
    fn in_open(&self, mut level: usize, search: &mut Search<'_>) -> Result<Vec<Arc<str>>> {
        let mut names = &search.reference.names[..];
        while let [first, rest @ ..] = names
            && *first == self.open[level].current
            && level + 1 < self.open.len()
        {
            names = rest;
            for option in self.open[level].options.iter().filter(|_| self.version < Version::V2) {
                if names.len() > 1 && names[0] == *option {
                    names = &names[1..];
                }
            }
            level += 1;
        }
        search.in_members(&self.open[level].done, names)?;
        let above = self.open[..level].iter().map(|open| &open.current);
        Ok(above.chain(names).cloned().collect())
    }
}

impl Search<'_> {
    /// Searches from the end, since a length usually comes just before its sequence.
    fn member<'m>(&mut self, members: &'m [Member], name: &str) -> Option<&'m Member> {
        members.iter().rev().inspect(|_| self.members_seen += 1).find(|it| it.name() == name)
    }

    fn in_members(&mut self, members: &[Member], names: &[Arc<str>]) -> Result<()> {
        let Some((first, rest)) = names.split_first() else {
            return Err(Fault::new(&self.reference.span, "the path leads to a struct"));
        };
        let member = self.member(members, first).ok_or_else(|| self.missing(first, members))?;
        self.in_type(&member.ty, rest)
    }

    fn in_type(&mut self, ty: &Type, names: &[Arc<str>]) -> Result<()> {
        self.members_seen += 1;
        match ty.kind() {
            TypeKind::Variant(variant) if self.version == Version::V2 => {
                variant.options.iter().try_for_each(|option| self.in_type(&option.ty, names))
            }
            TypeKind::Optional(optional) => self.in_type(&optional.content, names),
            _ if names.is_empty() => {
                self.found.push(ty.clone());
                Ok(())
            }
            TypeKind::Struct(fields) => self.in_members(&fields.members, names),
            _ => Err(Fault::new(
                &self.reference.span,
                "the path leads into a field that is no struct",
            )),
        }
    }

    fn missing<'m>(&self, name: &str, members: impl IntoIterator<Item = &'m Member>) -> Fault {
        Fault::new(&self.reference.span, format_args!("there is no field `{name}` before this one"))
            .unknown(name, members.into_iter().map(Member::name))
    }
}
