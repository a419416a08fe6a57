//! Gives TSDL fields their roles by name, and checks that CTF 2 roles stand where they may.

use std::sync::Arc;

use super::Binder;
use crate::diagnostic::{Fault, Result, Span};
use crate::{Blob, Length, Metadata, Role, Scope, Type, TypeKind, Version};

/// How the fields of a stream class refer to clocks.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClockUse {
    /// The clock that TSDL maps them to.
    pub(crate) mapped: Option<(Arc<str>, Span)>,
    /// The first field that holds a time.
    pub(crate) timestamp: Option<Span>,
}

impl Binder<'_> {
    pub(super) fn give_roles(
        &mut self,
        trace: &Metadata,
        ty: &Type,
        clock: Option<&(Arc<str>, Span)>,
        span: &Span,
    ) -> Result<Type> {
        let ty = match self.version {
            Version::V2 => self.check_stated_roles(trace, ty, span).map(|()| ty.clone())?,
            _ => self.give_named_role(ty, clock, span)?,
        };
        let size_bits = ty.bits().map_or(0, |bits| bits.size_bits);
        for &role in ty.roles() {
            if role == Role::Magic && size_bits != 32 {
                return Err(Fault::new(span, "the magic number must have 32 bits"));
            }
            if size_bits > 64 && role != Role::Checksum {
                return Err(Fault::new(span, "a field that steers the reader has at most 64 bits"));
            }
            if role.is_time() {
                self.clocks.timestamp.get_or_insert_with(|| span.clone());
            }
        }
        Ok(ty)
    }

    fn give_named_role(
        &mut self,
        ty: &Type,
        clock: Option<&(Arc<str>, Span)>,
        span: &Span,
    ) -> Result<Type> {
        if let Some((name, span)) = clock {
            let (first, first_span) =
                self.clocks.mapped.get_or_insert((name.clone(), span.clone()));
            if first != name {
                return Err(Fault::new(span, "a stream can have only one clock")
                    .related(first_span, format_args!("it already has `{first}`")));
            }
        }
        let role = self.role_by_name().or(clock.map(|_| self.role_on_clock()));
        Ok(match (role, ty.kind()) {
            (Some(role @ (Role::Uuid | Role::Checksum)), TypeKind::Array(array))
                if is_plain_byte(&array.element)
                    && (role == Role::Checksum || array.length == Length::Fixed(16)) =>
            {
                Blob::new(array.length.clone()).with_roles([role]).into()
            }
            (None | Some(Role::Uuid), _) => ty.clone(),
            (Some(role), TypeKind::Integer(integer)) => {
                if integer.is_signed && clock.is_some() {
                    return Err(Fault::new(span, "an integer on a clock must be unsigned"));
                }
                integer.clone().with_roles([role]).into()
            }
            _ => ty.clone(),
        })
    }

    /// CTF 1.8 section 8: in a packet context, any name that ends in `_end` is the packet's end.
    fn role_on_clock(&self) -> Role {
        match &self.open[..] {
            [top] if self.scope == Scope::PacketContext && top.current.ends_with("_end") => {
                Role::EndTimestamp
            }
            _ => Role::Timestamp,
        }
    }

    /// Returns the role that the field's name gives it. Names count at any depth in an event
    /// header, but only at the top level in a packet's scopes.
    fn role_by_name(&self) -> Option<Role> {
        let open = self.open.last().filter(|_| self.scope <= Scope::EventHeader)?;
        let at_top = self.open.len() == 1 && open.options.is_empty();
        let name = open.options.last().unwrap_or(&open.current);
        // CTF 1.6's extended header repeats the names of the short one.
        let name = match self.version {
            Version::V1_6 => name.strip_prefix(super::EXTENDED_PREFIX).unwrap_or(name),
            _ => name,
        };
        Role::named(self.version, Some(self.scope), name)
            .filter(|_| at_top || self.scope == Scope::EventHeader)
    }

    fn check_stated_roles(&self, trace: &Metadata, ty: &Type, span: &Span) -> Result<()> {
        let is_first =
            matches!(&self.open[..], [top] if top.done.is_empty() && top.options.is_empty());
        for &role in ty.roles() {
            let problem = match role {
                _ if role.name(Version::V2, self.scope).is_none() => {
                    &format!("the role has no place in the scope `{}`", self.scope.ctf2_name())
                }
                Role::Magic if !is_first => "the magic number must be the packet's first field",
                Role::Uuid if trace.uuid.is_none() => "the role needs a `uuid` in the preamble",
                _ => continue,
            };
            return Err(Fault::new(span, problem));
        }
        Ok(())
    }
}

fn is_plain_byte(ty: &Type) -> bool {
    ty.as_integer().is_some()
        && ty.bits().is_some_and(|it| (it.size_bits, it.alignment_bits) == (8, 8))
}
