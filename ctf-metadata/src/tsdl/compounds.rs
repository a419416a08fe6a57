//! Structs, variants and enumerations.

use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::Resolver;
use super::syntax::{Node, Rule};
use crate::declared::{Count, Declared, Part, Reference, Shape, Start, Underscore};
use crate::diagnostic::{Fault, Result};
use crate::{Integer, Mapping};

impl Resolver<'_> {
    /// Any specifier but a word.
    pub(super) fn compound(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        match node.rule {
            Rule::structure => self.structure(node),
            Rule::variant => self.variant(node),
            Rule::enumeration => self.enumeration(node),
            _ => self.class(node),
        }
    }

    fn structure(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let alignment =
            node.child(Rule::alignment).map(|it| it.last().power_of_two()).transpose()?;
        let Some(body) = node.child(Rule::body) else {
            let named = self.declared_before("struct", node)?;
            let (Some(bits), Shape::Struct { members, minimum_alignment_bits }) =
                (alignment, &named.shape)
            else {
                return Ok(named);
            };
            let minimum_alignment_bits = bits.max(*minimum_alignment_bits);
            return self.declare_shape(
                Shape::Struct { members: members.clone(), minimum_alignment_bits },
                node,
            );
        };
        let mut members = self.parts(body)?;
        self.rename_checksum_scheme(&mut members);
        check_siblings(&members)?;
        let shape = Shape::Struct { members, minimum_alignment_bits: alignment.unwrap_or(1) };
        let ty = self.declare_shape(shape, node)?;
        self.give_name("struct", node, ty)
    }

    fn variant(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let tag = node.child(Rule::tag).map(|tag| self.reference(tag.last())).transpose()?;
        let Some(body) = node.child(Rule::body) else {
            let named = self.declared_before("variant", node)?;
            let (Some(_), Shape::Variant { options, .. }) = (&tag, &named.shape) else {
                return Ok(named);
            };
            return self.declare_shape(Shape::Variant { tag, options: options.clone() }, node);
        };
        let options = self.parts(body)?;
        if options.is_empty() {
            return Err(node.fault("a variant needs at least one option"));
        }
        let ty = self.declare_shape(Shape::Variant { tag, options }, node)?;
        self.give_name("variant", node, ty)
    }

    fn enumeration(&mut self, node: &Node<'_>) -> Result<Rc<Declared>> {
        let Some(list) = node.child(Rule::enumerators) else {
            return self.declared_before("enum", node);
        };
        let container = match node.child(Rule::container) {
            Some(container) => self.type_name(container)?,
            None => self.lookup("int", &node.span).ok_or_else(|| {
                node.fault("the enum has no container, and there is no type `int` to stand in")
                    .help("give it one, as in `enum : uint8_t { ... }`")
            })?,
        };
        let is_plain =
            |it: &&Integer| it.mappings.is_empty() && it.bits.is_some_and(|it| it.size_bits <= 64);
        let Some(integer) = container.as_integer().filter(is_plain) else {
            return Err(node
                .fault("an enum's container must be an integer of at most 64 bits")
                .related(&container.span, "this is its container"));
        };
        let mappings = self.mappings(list, integer)?;
        let ty = container.with_integer(integer.clone().with_mappings(mappings), node.span.clone());
        self.give_name("enum", node, ty)
    }

    fn mappings(&mut self, list: &Node<'_>, container: &Integer) -> Result<Vec<Mapping>> {
        if list.children.is_empty() {
            return Err(list.fault("an enum needs at least one label"));
        }
        let size_bits = container.bits.map_or(64, |bits| bits.size_bits);
        let lowest = if container.is_signed { -(1 << (size_bits - 1)) } else { 0 };
        let possible = lowest..lowest + (1i128 << size_bits);
        let mut labels: Vec<(_, Vec<RangeInclusive<i128>>)> = Vec::new();
        let mut places = HashMap::default();
        let mut next = 0;
        for enumerator in list.children {
            let range = match enumerator.children {
                [_, _, low, high] => low.integer()?..=high.integer()?,
                [_, _, only] => only.integer().map(|only| only..=only)?,
                _ => next..=next,
            };
            if range.is_empty() {
                return Err(enumerator.fault("the range ends before it starts"));
            }
            if *range.end() > u64::MAX.into() {
                return Err(enumerator.fault("the value does not fit 64 bits"));
            }
            if !possible.contains(range.start()) || !possible.contains(range.end()) {
                let (low, high) = (possible.start, possible.end - 1);
                let message = format!("the enum's container holds only {low} to {high}");
                self.warnings.push(enumerator.fault(message));
            }
            next = range.end() + 1;
            let label = enumerator.children[0].string()?;
            let place = *places.entry(label.clone()).or_insert(labels.len());
            if place == labels.len() {
                labels.push((label, Vec::new()));
            }
            labels[place].1.push(range);
        }
        Ok(labels.into_iter().map(|(label, ranges)| Mapping::new(label, ranges)).collect())
    }

    fn parts(&mut self, body: &Node<'_>) -> Result<Vec<Part>> {
        self.in_scope(|this| {
            let mut parts = Vec::with_capacity(body.children.len());
            for statement in body.children {
                parts.append(&mut this.statement(statement)?);
            }
            keep_needed_underscores(&mut parts);
            Ok(parts)
        })
    }

    fn declare_shape(&self, shape: Shape, node: &Node<'_>) -> Result<Rc<Declared>> {
        Declared::new(shape, node.span.clone(), self.limits)
    }

    fn give_name(
        &mut self,
        keyword: &str,
        node: &Node<'_>,
        ty: Rc<Declared>,
    ) -> Result<Rc<Declared>> {
        if let Some(name) = node.child(Rule::word) {
            self.names.declare(format!("{keyword} {}", name.text), ty.clone(), &name.span)?;
        }
        Ok(ty)
    }

    fn declared_before(&self, keyword: &str, node: &Node<'_>) -> Result<Rc<Declared>> {
        let Some(word) = node.child(Rule::word) else {
            return Err(node.fault(format_args!("expected a name or `{{` after `{keyword}`")));
        };
        let name = format!("{keyword} {}", word.text);
        self.lookup(&name, &node.span).ok_or_else(|| {
            let others =
                self.names.all().filter_map(|it| it.strip_prefix(keyword)?.strip_prefix(' '));
            word.fault(format_args!("unknown type `{name}`"))
                .help("a type must be declared before it is used")
                .unknown(word.text, others)
        })
    }
}

/// Restores underscores whose removal would make two names equal. Beside `x`, the field `_x` keeps
/// its underscore, and then so does `__x`.
fn keep_needed_underscores(parts: &mut [Part]) {
    let is_escaped = |part: &Part| part.underscore == Underscore::Dropped;
    if parts.iter().all(is_escaped) || !parts.iter().any(is_escaped) {
        return;
    }
    let (mut escaped, plain): (Vec<_>, Vec<_>) = parts.iter_mut().partition(|it| is_escaped(it));
    let mut taken: HashSet<_> = plain.iter().filter_map(|part| part.name.clone()).collect();
    escaped.sort_by_key(|part| part.name.as_deref().map(str::len));
    for part in escaped {
        if let Some(name) = part.name.as_mut().filter(|name| taken.contains(*name)) {
            *name = format!("_{name}").into();
            taken.insert(name.clone());
            part.underscore = Underscore::Kept;
        }
    }
}

/// Checks lengths and tags that name a member of the same struct, even if it is never used.
fn check_siblings(members: &[Part]) -> Result<()> {
    let mut earlier: HashMap<&str, &Part> = HashMap::with_capacity(members.len());
    for member in members {
        let (reference, wanted) = match &member.ty.shape {
            Shape::Variant { tag: Some(tag), .. } => (Some(tag), "an enum to serve as a tag"),
            Shape::Repeated { count: Count::Field(length), .. } => {
                (Some(length), "an integer to serve as a length")
            }
            _ => (None, ""),
        };
        if let Some(Reference { start: Start::Nearest, names, written_names, span }) = reference
            && let ([name], [written]) = (&names[..], &written_names[..])
            && let Some(target) = (earlier.get(&**written))
                .filter(|it| it.underscore == Underscore::Kept)
                .or_else(|| earlier.get(&**name))
        {
            let needs_labels = matches!(member.ty.shape, Shape::Variant { .. });
            if target.ty.as_integer().is_none_or(|it| needs_labels && it.mappings.is_empty()) {
                return Err(Fault::new(span, format_args!("`{name}` must be {wanted}"))
                    .related(&target.span, "declared here"));
            }
        }
        earlier.extend(member.name.as_deref().map(|name| (name, member)));
    }
    Ok(())
}
