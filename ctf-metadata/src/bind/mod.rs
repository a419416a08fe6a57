//! Places declared types in their scopes: finds each length and tag, and gives fields their roles.

mod locate;
mod roles;
mod selectors;

use std::sync::Arc;

use foldhash::HashSet;

use crate::declared::{Count, Declared, Items, Part, Shape, Underscore, too_many_fields};
use crate::diagnostic::{Fault, Result, Span};
use crate::{
    Array, Blob, Integer, Length, Limits, Member, Metadata, Scope, Struct, Text, Type, Version,
};
pub(crate) use roles::ClockUse;

/// What the model puts before the name of each field of a CTF 1.6 extended header.
pub(crate) const EXTENDED_PREFIX: &str = "extended_";

/// Binds the scopes of a trace one after the other, each seeing those before it.
pub(crate) struct Binder<'a> {
    version: Version,
    limits: &'a Limits,
    /// The number of fields made so far, plus the cost of searching for referenced fields.
    spent: u64,
    scopes: [Option<Type>; 6],
    scope: Scope,
    open: Vec<OpenStruct>,
    /// The names so far that have [kept their underscore](Underscore::Kept).
    kept_names: HashSet<Arc<str>>,
    /// The clocks that the current stream class has used so far.
    pub(crate) clocks: ClockUse,
}

/// A struct whose members are being bound.
struct OpenStruct {
    /// Where it is declared.
    span: Span,
    done: Vec<Member>,
    current: Arc<str>,
    /// The options entered since `current`, which TSDL's absolute paths spell out.
    options: Vec<Arc<str>>,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(version: Version, limits: &'a Limits) -> Self {
        Self {
            version,
            limits,
            spent: 0,
            scopes: Default::default(),
            scope: Scope::PacketHeader,
            open: Vec::new(),
            kept_names: HashSet::default(),
            clocks: ClockUse::default(),
        }
    }

    /// Binds one scope of `trace`, of which only the environment and the UUID need be there yet.
    pub(crate) fn bind(
        &mut self,
        trace: &Metadata,
        scope: Scope,
        declared: Option<&Declared>,
    ) -> Result<Option<Type>> {
        self.scopes[scope as usize..].fill(None);
        let Some(declared) = declared else { return Ok(None) };
        if !matches!(declared.shape, Shape::Struct { .. }) {
            let name = scope.tsdl_name();
            return Err(Fault::new(&declared.span, format_args!("`{name}` must be a struct")));
        }
        self.spend(declared.fields, &declared.span)?;
        self.scope = scope;
        self.open.clear();
        let ty = self.field(trace, declared)?;
        self.scopes[scope as usize] = Some(ty.clone());
        Ok(Some(ty))
    }

    /// Makes a scope that was bound earlier visible again.
    pub(crate) fn restore(&mut self, scope: Scope, ty: Option<&Type>) {
        self.scopes[scope as usize] = ty.cloned();
    }

    fn spend(&mut self, fields: u64, span: &Span) -> Result<()> {
        self.spent = self.spent.saturating_add(fields);
        if self.spent > self.limits.fields {
            Err(too_many_fields(span, self.limits))
        } else {
            Ok(())
        }
    }

    fn field(&mut self, trace: &Metadata, declared: &Declared) -> Result<Type> {
        match &declared.shape {
            Shape::Leaf { ty, clock } => self.give_roles(trace, ty, clock.as_ref(), &declared.span),
            Shape::Struct { members, minimum_alignment_bits } => {
                let members = self.members(trace, members, &declared.span)?;
                Ok(Struct { members, minimum_alignment_bits: *minimum_alignment_bits }.into())
            }
            Shape::Repeated { items, count } => {
                let ty = self.repeated(trace, items, count)?;
                self.give_roles(trace, &ty, None, &declared.span)
            }
            Shape::Variant { tag: Some(tag), options } => self.variant(trace, tag, options),
            Shape::Variant { tag: None, .. } => {
                Err(Fault::new(&declared.span, "the variant has no tag")
                    .help("name an earlier enum field, as in `variant <state> { ... }`"))
            }
            Shape::Optional { selector, ranges, content } => {
                self.optional(trace, selector, ranges.as_ref(), content)
            }
        }
    }

    fn members(&mut self, trace: &Metadata, parts: &[Part], span: &Span) -> Result<Vec<Member>> {
        let level = self.open.len();
        let done = Vec::with_capacity(parts.len());
        let span = span.clone();
        self.open.push(OpenStruct { span, done, current: Arc::default(), options: Vec::new() });
        for part in parts {
            let name = part.name.clone().unwrap_or_default();
            self.open[level].current = name.clone();
            if part.underscore == Underscore::Kept {
                self.kept_names.insert(name.clone());
            }
            let ty = self.field(trace, &part.ty)?;
            self.open[level].done.push(Member { name, ty });
        }
        Ok(self.open.pop().map(|open| open.done).unwrap_or_default())
    }

    fn repeated(&mut self, trace: &Metadata, items: &Items, count: &Count) -> Result<Type> {
        let length = match count {
            Count::Fixed(count) => Length::Fixed(*count),
            Count::Field(reference) => Length::Field(self.length(reference)?),
            Count::Prefix(prefix) => Length::Prefix(Integer::clone(prefix)),
            Count::PayloadMembers => Length::PayloadMembers,
            Count::Environment(name, span) => {
                let count = trace.env(name).and_then(|value| value.as_integer()?.try_into().ok());
                Length::Fixed(count.ok_or_else(|| {
                    let known = trace.environment.iter().map(|(name, _)| name.as_str());
                    Fault::new(span, format_args!("`env` has no unsigned integer `{name}`"))
                        .unknown(name, known.filter(|known| known != name))
                })?)
            }
        };
        Ok(match items {
            Items::Text(encoding) => Text::new(*encoding).with_length(length).into(),
            Items::Blob(blob) => Blob::clone(blob).with_length(length).into(),
            Items::Elements { element, minimum_alignment_bits } => {
                // An element does not have the name of its array, nor the role of that name.
                self.enter_option(Arc::default());
                let element = self.field(trace, element)?;
                self.leave_option();
                Array { element, length, minimum_alignment_bits: *minimum_alignment_bits }.into()
            }
        })
    }

    fn enter_option(&mut self, name: Arc<str>) {
        if let Some(open) = self.open.last_mut() {
            open.options.push(name);
        }
    }

    fn leave_option(&mut self) {
        self.open.last_mut().and_then(|open| open.options.pop());
    }
}
