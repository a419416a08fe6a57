//! Matches the description of a Rust type with a class's fields, by name.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

use ctf_core::__private::{Choice, EventClass, Field, Mapped, Struct, Type as Rust};
use ctf_metadata::{Bits, ByteOrder, Integer, Length, Scope, Type, TypeKind, Variant};
use trace_bits::BitField;

use super::source::Plan;
use super::words;
use crate::Class;
use crate::plan::{Access, Extent, Node};

const CONTEXTS: &[Scope] = &[Scope::SpecificContext, Scope::CommonContext, Scope::PacketContext];

/// Builds the plans for a binding. It continues after a mismatch in order to report them all, and
/// its plans are then unusable.
#[derive(Debug, Default)]
pub(super) struct Matcher {
    pub(super) mismatches: Vec<String>,
    /// The event or context that holds the current field, and the field's path in it.
    owner: String,
    names: Vec<&'static str>,
}

impl Matcher {
    pub(super) fn event(&mut self, class: Class<'_>, index: usize, wanted: &EventClass) -> Plan {
        self.owner = format!("event `{}`", class.name());
        let scopes = [&[Scope::Payload], CONTEXTS].concat();
        let payload = wanted.payload.unwrap_or(Struct::EMPTY);
        let mut parts = self.top_members(class, &scopes, payload);
        let is_required = |&place: &usize| {
            let Field { ty, format } = payload.members[place].field.plain();
            let is_optional = format.has_default || matches!(ty, Rust::Optional(_));
            parts[place].node.missing_slot.is_some() && !is_optional
        };
        let required = (0..parts.len()).filter(is_required).collect();
        if let Some(context) = wanted.context {
            let members = self.top_members(class, CONTEXTS, context);
            parts.push(self.plan(&nothing(), members));
        }
        Plan { index, required, ..self.plan(&nothing(), parts) }
    }

    pub(super) fn context(&mut self, class: Class<'_>, wanted: Struct) -> Plan {
        self.owner = format!("the context of stream class {}", class.stream_class().id());
        // A struct that mirrors one context must not get a field of the same name from another.
        let has_all = |scope: &Scope| {
            let mut names = wanted.members.iter().map(|it| it.field.format.name);
            class
                .scope(*scope)
                .is_some_and(|node| names.all(|name| member(node, name, wanted).is_some()))
        };
        let scopes = [Scope::CommonContext, Scope::SpecificContext, Scope::PacketContext];
        let whole = scopes.into_iter().find(has_all);
        let members =
            self.top_members(class, whole.as_ref().map_or(CONTEXTS, slice::from_ref), wanted);
        self.plan(&nothing(), members)
    }

    fn top_members(&mut self, class: Class<'_>, scopes: &[Scope], wanted: Struct) -> Vec<Plan> {
        let find = |field: Field| {
            // An older trace may lack an event's field `packet_size`. The field must then get its
            // default, and not the size of the CTF packet.
            let prefers_default = field.format.has_default && scopes.contains(&Scope::Payload);
            scopes.iter().find_map(|&scope| {
                let node = member(class.scope(scope)?, field.format.name, wanted)?;
                let is_framing = scope == Scope::PacketContext && !node.ty.roles().is_empty();
                (!(prefers_default && is_framing)).then_some((scope, node))
            })
        };
        let plans = wanted.members.iter().map(|wanted| {
            let (scope, node) = find(wanted.field).unzip();
            let mut plan = self.member(wanted.field, node);
            if scope == Some(Scope::PacketContext) {
                plan.move_to_packet();
            }
            plan
        });
        plans.collect()
    }

    fn member(&mut self, wanted: Field, found: Option<&Node>) -> Plan {
        self.names.push(wanted.format.name);
        let plan = match (found, wanted.plain().ty) {
            (Some(found), _) => self.field(wanted, found),
            (None, _) if wanted.format.has_default => {
                Plan { is_absent: true, ..self.plan(&nothing(), []) }
            }
            (None, Rust::Optional(_)) => self.plan(&nothing(), []),
            (None, _) => self.refuse("is not in the trace".into()),
        };
        self.names.pop();
        plan
    }

    fn field(&mut self, wanted: Field, found: &Node) -> Plan {
        let wanted = wanted.plain();
        if wanted.format.is_write_only {
            return self.refuse(words::WRITE_ONLY.into());
        }
        let found = unwrapped(wanted, found);
        let fits = match (*wanted.ty, found.ty.kind(), wanted.inner()) {
            (Rust::Optional(_), _, Some(content)) => return self.optional(content, found),
            (Rust::Array { .. } | Rust::Sequence { .. }, _, Some(element)) => {
                return self.list(wanted, element, found);
            }
            (Rust::Struct(Struct { has_context: true, .. }), ..) => {
                return self
                    .refuse("is an event with a context, which a field does not hold".into());
            }
            (Rust::Integer { size_bits: 128, is_signed }, TypeKind::Struct(_), _) => {
                return self.halves(wanted, is_signed, found);
            }
            (Rust::Struct(fields), TypeKind::Struct(_), _) => {
                let members = fields.members.iter();
                let parts: Vec<_> = members
                    .map(|it| self.member(it.field, member(found, it.field.format.name, fields)))
                    .collect();
                return self.plan(found, parts);
            }
            (Rust::Variant(choices), TypeKind::Variant(variant), _) => {
                return self.variant(choices, variant, found);
            }
            (Rust::Integer { size_bits, is_signed }, ..) => {
                found.ty.as_integer().inspect(|integer| self.compare_labels(wanted, integer));
                integer_size(&found.ty).is_some_and(|(found_bits, found_signed)| match () {
                    () if wanted.format.is_closed => found_bits <= 64,
                    () if found_signed => is_signed && found_bits <= size_bits.into(),
                    () => found_bits + u64::from(is_signed) <= size_bits.into(),
                })
            }
            (Rust::Float { size_bits }, TypeKind::Float(float), _) => {
                let (exponent_bits, other_bits) = if size_bits == 32 { (8, 24) } else { (11, 53) };
                float.exponent_bits() <= exponent_bits
                    && float.bits().size_bits() <= float.exponent_bits() + other_bits
            }
            (Rust::Bool, TypeKind::Bool(_) | TypeKind::Integer(_), _) => {
                found.ty.bits().is_none_or(|bits| bits.size_bits() <= 64)
            }
            (Rust::Text { is_borrowed }, TypeKind::Text(text), _) => {
                !is_borrowed || text.encoding().unit_bytes() == 1
            }
            _ => false,
        };
        if !fits {
            return self.differ(wanted, found);
        }
        let exact_slot = if is_exact(wanted, found) { found.slot } else { usize::MAX };
        Plan { exact_slot, ..self.plan(found, []) }
    }

    /// Matches an integer of more than 64 bits, which the recorder writes as two halves.
    fn halves(&mut self, wanted: Field, is_signed: bool, found: &Node) -> Plan {
        let half = |name| {
            member(found, name, Struct::EMPTY).and_then(|it| Some((it, integer_size(&it.ty)?)))
        };
        match (half("low"), half("high"), found.members().len()) {
            (Some((low, (64, false))), Some((high, (bits @ ..=64, has_sign))), 2)
                if has_sign == is_signed || is_signed && bits < 64 =>
            {
                self.plan(found, [self.plan(low, []), self.plan(high, [])])
            }
            _ => self.differ(wanted, found),
        }
    }

    /// Checks that a label has the same values in the trace and in Rust. Otherwise a `match` on it
    /// would be wrong. A label such as Rust's `OnHold` is also compared with C's `ON_HOLD`.
    fn compare_labels(&mut self, wanted: Field, found: &Integer) {
        let (labels, mappings) = (wanted.format.labels, found.mappings());
        let letters = |name: &str| name.replace('_', "").to_lowercase();
        let mut alike = HashMap::<_, Vec<_>>::new();
        for mapping in mappings.iter().filter(|it| labels.iter().all(|own| own.name != it.label()))
        {
            alike.entry(letters(mapping.label())).or_default().push(mapping);
        }
        for label in labels {
            let mapping = mappings.iter().find(|mapping| mapping.label() == label.name);
            let mapping = mapping.or_else(|| match alike.get(&letters(label.name))?[..] {
                [only] => Some(only),
                _ => None,
            });
            if mapping.is_some_and(|it| {
                !it.ranges().contains(label.low) || !it.ranges().contains(label.high)
            }) {
                self.refuse(format!(
                    "has other values for the label `{}` in the trace",
                    label.name
                ));
            }
        }
    }

    fn optional(&mut self, content: Field, found: &Node) -> Plan {
        let (inner, some) = match &found.access {
            Access::Optional(inner) => (&**inner, None),
            Access::Variant(options) => match &options[..] {
                [none, some] if (&*none.name, &*some.name) == ("none", "some") => (some, Some(1)),
                _ => (found, None),
            },
            _ => (found, None),
        };
        let content = self.field(content, inner);
        Plan { some, ..self.plan(found, [content]) }
    }

    fn list(&mut self, wanted: Field, element: Field, found: &Node) -> Plan {
        let node = as_array(found);
        let (Access::Packed { element: inner, .. } | Access::Framed { element: inner, .. }) =
            &node.access
        else {
            return self.differ(wanted, found);
        };
        let is_bytes =
            matches!(
                (&node.access, &inner.access),
                (Access::Packed { stride_bits: 8, .. }, Access::Unsigned(_))
            ) && inner.ty.bits().is_some_and(|it| (it.size_bits(), it.alignment_bits()) == (8, 8));
        match *wanted.ty {
            Rust::Array { count, .. } if found.ty.length() != Some(&Length::Fixed(count)) => {
                self.differ(wanted, found)
            }
            Rust::Sequence { is_borrowed: true, element }
                if !is_bytes
                    || !matches!(element, Rust::Integer { size_bits: 8, is_signed: false }) =>
            {
                self.refuse("cannot be borrowed, as only bytes can; use `Sequence` or `Vec`".into())
            }
            _ => {
                let element = self.field(element, inner);
                Plan { is_list: true, is_bytes, ..self.plan(&node, [element]) }
            }
        }
    }

    /// Matches a variant's options by name. Options without a name are matched by position.
    fn variant(&mut self, choices: &[Choice], variant: &Variant, found: &Node) -> Plan {
        let nodes = if let Access::Variant(nodes) = &found.access { &nodes[..] } else { &[] };
        let mut parts = Vec::new();
        for (place, (option, node)) in variant.options().iter().zip(nodes).enumerate() {
            let names = || choices.iter().map(|it| it.field.format.name);
            let named = |name: &str| {
                let mapped = || names().position(|it| Mapped(it).chars().eq(name.chars()));
                names().position(|it| it == name).or_else(mapped)
            };
            parts.push(
                match option.name().map_or(Some(place).filter(|&it| it < choices.len()), named) {
                    Some(index) => Plan { index, ..self.member(choices[index].field, Some(node)) },
                    None if option.ranges().as_slice().is_empty() => self.plan(node, []),
                    None => {
                        self.refuse(format!("has the option `{}`, which the enum lacks", node.name))
                    }
                },
            );
        }
        self.plan(found, parts)
    }

    fn plan(&self, node: &Node, parts: impl Into<Box<[Plan]>>) -> Plan {
        Plan {
            node: node.clone(),
            exact_slot: usize::MAX,
            parts: parts.into(),
            index: usize::MAX,
            some: None,
            required: Box::default(),
            is_list: false,
            is_in_packet: false,
            is_bytes: false,
            is_absent: false,
            path: format!("`{}` of {}", self.names.join("."), self.owner),
        }
    }

    fn differ(&mut self, wanted: Field, found: &Node) -> Plan {
        let (found, wanted) = (words::found(&found.ty), words::wanted(wanted));
        self.refuse(format!("is {found}, which {wanted} cannot hold"))
    }

    fn refuse(&mut self, what: String) -> Plan {
        let plan = self.plan(&nothing(), []);
        let mismatch = format!("{} {what}", plan.path);
        if !self.mismatches.contains(&mismatch) {
            self.mismatches.push(mismatch);
        }
        plan
    }
}

/// Finds the member called `name`, or else the one with its TSDL spelling. The TSDL spelling is not
/// used if another of the `wanted` members is spelled the same way.
fn member<'a>(node: &'a Node, name: &str, wanted: Struct) -> Option<&'a Node> {
    let named = |name: &str| node.members().iter().find(|member| *member.name == *name);
    named(name).or_else(|| {
        let mapped = Mapped(name).to_string();
        let names = wanted.members.iter().map(|it| Mapped(it.field.format.name));
        named(&mapped).filter(|_| names.filter(|it| it.chars().eq(mapped.chars())).count() == 1)
    })
}

/// Looks through the struct that the writer puts around an element that needs its own length or
/// tag.
fn unwrapped(wanted: Field, found: &Node) -> &Node {
    let is_list = matches!(wanted.ty, Rust::Sequence { .. } | Rust::Text { .. });
    let is_tagged = matches!(wanted.ty, Rust::Optional(_) | Rust::Variant(_));
    match found.members() {
        [value] if is_list && &*value.name == "value" => value,
        [made, value] if is_list && &*made.name == "_value_len" => value,
        [made, value] if is_tagged && &*made.name == "_value_tag" => value,
        _ => found,
    }
}

/// Whether `found` is a number whose bytes are those of the Rust type on this machine.
fn is_exact(wanted: Field, found: &Node) -> bool {
    let (Rust::Integer { size_bits, .. } | Rust::Float { size_bits }) = *wanted.ty else {
        return false;
    };
    let (Access::Unsigned(field)
    | Access::Signed(field)
    | Access::Float32(field)
    | Access::Float64(field)) = found.access
    else {
        return false;
    };
    (field.size_bits(), field.order()) == (size_bits, ByteOrder::NATIVE)
        && found.ty.alignment_bits() >= 8
}

/// Returns an integer's width in bits, and whether it is signed.
fn integer_size(ty: &Type) -> Option<(u64, bool)> {
    let size_bits = ty.bits().map_or(64, |bits| bits.size_bits());
    match ty.kind() {
        TypeKind::Integer(integer) => Some((size_bits, integer.is_signed())),
        TypeKind::BitMap(_) => Some((size_bits, false)),
        _ => None,
    }
}

/// A blob or a text as the array of its bytes, and any other node as it is.
fn as_array(node: &Node) -> Node {
    const BYTE: BitField = BitField::new(8, ByteOrder::Little).expect("a field can have 8 bits");
    let count = match node.access {
        Access::Blob(extent) | Access::Padded(_, extent) => extent,
        Access::Terminated(_) => Extent::Taped,
        _ => return node.clone(),
    };
    let ty = Integer::new(Bits::new(8, ByteOrder::Little)).into();
    let element = Arc::new(Node { access: Access::Unsigned(BYTE), ty, ..nothing() });
    Node { access: Access::Packed { element, count, stride_bits: 8 }, ..node.clone() }
}

/// Stands for a field that the trace does not have as such.
fn nothing() -> Node {
    Node {
        quick: None,
        access: Access::Struct([].into()),
        slot: 0,
        offset_bits: 0,
        missing_slot: None,
        name: Arc::default(),
        ty: ctf_metadata::Struct::new([]).into(),
    }
}
