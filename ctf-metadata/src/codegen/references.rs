//! Where the generator is, and how a length or a tag is reached from there.

use std::fmt::Display;
use std::sync::Arc;

use proc_macro2::TokenStream;
use quote::quote;

use super::Refusal;
use super::names::{of_members, shown};
use crate::{FieldPath, Scope, Struct, Type};

#[derive(Debug, Default)]
pub(super) struct FieldLocation {
    stream_id: u64,
    event: Option<String>,
    scope: Option<Scope>,
    /// The scopes that have a Rust type.
    scopes: [Option<Type>; 6],
    /// The structs around the field, each with the name of the member that leads on.
    pub(super) open: Vec<(Type, Arc<str>)>,
    /// In an exact stream, the fields that are in one of those types under another path.
    pub(super) moved: Vec<(FieldPath, FieldPath)>,
}

impl FieldLocation {
    pub(super) fn enter_stream(&mut self, stream_id: u64) {
        *self = Self { stream_id, ..Self::default() };
    }

    pub(super) fn enter_event(&mut self, name: Option<&str>) {
        self.event = Some(name.unwrap_or_default().to_owned());
        self.scopes[Scope::SpecificContext as usize] = None;
    }

    pub(super) fn enter_scope(&mut self, scope: Scope, ty: &Type) {
        (self.scope, self.scopes[scope as usize]) = (Some(scope), Some(ty.clone()));
    }

    /// Describes the current field for messages and doc comments.
    pub(super) fn describe(&self) -> String {
        let owner = match &self.event {
            Some(name) => format!("the event {}", shown(name)),
            None => format!("stream class {}", self.stream_id),
        };
        let names: Vec<_> = self.open.iter().map(|(_, name)| &**name).collect();
        match (self.scope, names.is_empty()) {
            (_, false) => format!("{} of {owner}", shown(&names.join("."))),
            (
                Some(
                    scope @ (Scope::PacketContext | Scope::CommonContext | Scope::SpecificContext),
                ),
                _,
            ) => {
                format!("`{}` of {owner}", scope.tsdl_name())
            }
            _ => owner,
        }
    }

    pub(super) fn refusal(&self, what: impl Display) -> Refusal {
        Refusal {
            message: format!("Rust types cannot express {}: {what}", self.describe()),
            event: self.event.clone().filter(|name| !name.is_empty()),
            field: self.open.last().and_then(|(_, name)| name.rsplit('.').next().map(Into::into)),
            block: Some(if self.event.is_some() { "event" } else { "stream" }),
        }
    }

    /// Like `refusal`, for something that only an exact writer refuses.
    pub(super) fn inexact(&self, what: &str) -> Refusal {
        let message = format!("an exact writer cannot write {}: {what}", self.describe());
        Refusal { message, ..self.refusal(what) }
    }

    /// Like `inexact`, for the field at `names`, regardless of the structs that are open.
    pub(super) fn inexact_at(&self, names: &[Arc<str>], what: &str) -> Refusal {
        let open = names.iter().map(|name| (Struct::new([]).into(), name.clone())).collect();
        let event = self.event.clone();
        Self { stream_id: self.stream_id, event, open, ..Self::default() }.inexact(what)
    }

    /// Returns `path` as the derive spells it. A derive's path cannot lead into a header, a variant
    /// or an optional, so those give `None`, and the derive generates its own length or tag.
    pub(super) fn reference(&self, path: &FieldPath) -> Option<TokenStream> {
        let moved = self.moved.iter().find_map(|(from, to)| {
            let rest =
                path.names.strip_prefix(&from.names[..]).filter(|_| from.scope == path.scope)?;
            Some(FieldPath::new(to.scope, [&to.names, rest].concat()))
        });
        let path = moved.as_ref().unwrap_or(path);
        let (start, mut ty, names) = if self.scope == Some(path.scope()) {
            let (outer, above) = (self.open.split_last()?.1, path.names().split_last()?.1);
            let shared = outer.iter().zip(above).take_while(|((_, a), b)| a == *b).count();
            let supers = (shared..outer.len()).map(|_| quote!(super::));
            (quote!(#(#supers)*), &self.open[shared].0, &path.names()[shared..])
        } else {
            let start = match path.scope() {
                Scope::PacketContext => quote!(packet_context::),
                Scope::CommonContext => quote!(common_context::),
                _ => quote!(specific_context::),
            };
            (start, self.scopes[path.scope() as usize].as_ref()?, path.names())
        };
        let mut idents = Vec::new();
        for name in names {
            let index = ty.members().iter().position(|member| member.name() == &**name)?;
            idents.push(of_members(&ty.members()[..=index]).0.pop()?);
            ty = ty.members()[index].ty();
        }
        ty.as_integer().map(|_| quote!(#start #(#idents).*))
    }
}
