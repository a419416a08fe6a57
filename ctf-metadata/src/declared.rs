//! Types as they are declared, in TSDL or JSON: shared between their uses, with lengths and tags
//! still as written. [`bind`](crate::bind) turns them into the model.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::diagnostic::{Fault, Result, Span};
use crate::{Blob, Encoding, Integer, Limits, Ranges, Scope, Type};

#[derive(Debug)]
pub(crate) struct Declared {
    pub(crate) shape: Shape,
    pub(crate) span: Span,
    depth: u64,
    /// How many fields it expands to.
    pub(crate) fields: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// A type that depends on no other field. `clock` is the one that TSDL maps an integer to.
    Leaf {
        ty: Type,
        clock: Option<(Arc<str>, Span)>,
    },
    Struct {
        members: Vec<Part>,
        minimum_alignment_bits: u64,
    },
    Repeated {
        items: Items,
        count: Count,
    },
    /// A named TSDL variant may get its tag only where it is used.
    Variant {
        tag: Option<Reference>,
        options: Vec<Part>,
    },
    Optional {
        selector: Reference,
        ranges: Option<Ranges>,
        content: Rc<Declared>,
    },
}

/// A member of a struct or an option of a variant.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) underscore: Underscore,
    /// The selector values that choose a CTF 2 option. TSDL uses the tag's labels instead.
    pub(crate) ranges: Option<Ranges>,
    pub(crate) ty: Rc<Declared>,
    pub(crate) span: Span,
}

/// What became of the underscore that TSDL 1.8 wrote before a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Underscore {
    None,
    Dropped,
    /// The underscore was kept, because another member has the name without it.
    Kept,
}

#[derive(Clone, Debug)]
pub(crate) enum Items {
    Text(Encoding),
    /// A blob, whose length is not yet filled in.
    Blob(Box<Blob>),
    Elements {
        element: Rc<Declared>,
        minimum_alignment_bits: u64,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Count {
    Fixed(u64),
    Field(Reference),
    Environment(String, Span),
    Prefix(Box<Integer>),
    PayloadMembers,
}

/// A path to a length or a tag, as written.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) start: Start,
    pub(crate) names: Vec<Arc<str>>,
    /// TSDL: the same names before an underscore was dropped from any.
    pub(crate) written_names: Vec<Arc<str>>,
    pub(crate) span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Scope(Scope),
    /// CTF 2: so many structs above the one that holds the field.
    Above(usize),
    /// TSDL: the nearest struct that has the first name, or else an earlier scope.
    Nearest,
}

impl Part {
    pub(crate) fn named(name: &str, ty: Rc<Declared>, span: Span) -> Self {
        Self { name: Some(name.into()), underscore: Underscore::None, ranges: None, ty, span }
    }
}

impl Declared {
    /// Checks what can be checked without knowing where the type is used.
    pub(crate) fn new(shape: Shape, span: Span, limits: &Limits) -> Result<Rc<Self>> {
        let (mut depth, mut fields) = (0, 1u64);
        let mut add = |inner: &Self| {
            depth = depth.max(inner.depth + 1);
            fields = fields.saturating_add(inner.fields);
        };
        match &shape {
            Shape::Struct { members: parts, .. } | Shape::Variant { options: parts, .. } => {
                check_unique(parts)?;
                parts.iter().for_each(|part| add(&part.ty));
            }
            Shape::Repeated { items: Items::Elements { element: inner, .. }, .. }
            | Shape::Optional { content: inner, .. } => add(inner),
            Shape::Leaf { .. } | Shape::Repeated { .. } => {}
        }
        if depth > limits.depth {
            return Err(too_deep(&span, limits));
        }
        if fields > limits.fields {
            return Err(too_many_fields(&span, limits));
        }
        Ok(Rc::new(Self { shape, span, depth, fields }))
    }

    pub(crate) fn leaf(ty: impl Into<Type>, span: Span) -> Rc<Self> {
        Self::clocked_leaf(ty.into(), None, span)
    }

    pub(crate) fn clocked_leaf(ty: Type, clock: Option<(Arc<str>, Span)>, span: Span) -> Rc<Self> {
        Rc::new(Self { shape: Shape::Leaf { ty, clock }, span, depth: 0, fields: 1 })
    }

    pub(crate) fn as_integer(&self) -> Option<&Integer> {
        if let Shape::Leaf { ty, .. } = &self.shape { ty.as_integer() } else { None }
    }

    /// Another integer in place of this one, on the same clock.
    pub(crate) fn with_integer(&self, integer: Integer, span: Span) -> Rc<Self> {
        let clock = if let Shape::Leaf { clock, .. } = &self.shape { clock.clone() } else { None };
        Self::clocked_leaf(integer.into(), clock, span)
    }
}

pub(crate) fn too_deep(span: &Span, limits: &Limits) -> Fault {
    Fault::limit(span, "the nesting is too deep", "depth", limits.depth)
}

pub(crate) fn too_many_fields(span: &Span, limits: &Limits) -> Fault {
    Fault::limit(span, "the types expand to too many fields", "fields", limits.fields)
}

fn check_unique(parts: &[Part]) -> Result<()> {
    let mut seen = HashMap::with_capacity(parts.len());
    for part in parts {
        let Some(name) = &part.name else { continue };
        if let Some(first) = seen.insert(name, part) {
            let what = format!("the field `{name}`");
            return Err(Fault::duplicate(&part.span, &first.span, what));
        }
    }
    Ok(())
}
