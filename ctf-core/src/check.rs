//! Finds the mistakes in attributes that only a field's type reveals. These functions are `const`
//! so that derived code can turn each mistake into a compile error.

use crate::describe::{Field, Length, Member, Reference, Start, Type};

/// Returns what is wrong with `field`, if anything. `earlier` holds the members before it in its
/// struct, if those are known.
pub const fn mistake(field: Field, earlier: Option<&[Member]>) -> Option<&'static str> {
    let field = field.plain();
    let format = field.format;
    if let Some(Length::Field(reference)) = field.length()
        && is_sibling(reference)
        && let Some(earlier) = earlier
        && !matches!(
            find(earlier, reference.idents),
            Some(Field { ty: Type::Integer { is_signed: false, size_bits: ..=64 }, .. })
        )
    {
        return Some("`len` must name an unsigned integer of at most 64 bits");
    }
    if let Some(inner) = field.inner() {
        return mistake(inner, earlier);
    }
    let (is_text, is_integer) =
        (matches!(field.ty, Type::Text { .. }), matches!(field.ty, Type::Integer { .. }));
    let has_layout = format.align != 0 || format.byte_order.is_some();
    let has_width = format.bits != 0 || format.unit != 0;
    Some(match *field.ty {
        _ if format.lengths.len() > is_text as usize => {
            "there are more `len` attributes than slices, vectors and texts"
        }
        _ if has_layout && field.layout().is_none() => {
            "`align` and `byte_order` are for numbers; a struct takes `align` where it is declared"
        }
        _ if has_width && !is_integer && !matches!(field.ty, Type::Bool) => {
            "`bits` and `unit` are for integers, enums and `bool`"
        }
        _ if !is_integer && (format.base != 0 || format.clock || !format.labels.is_empty()) => {
            "`base`, `clock` and `labels` are for integers"
        }
        _ if format.encoding.is_some() && !is_text && !is_integer => {
            "`encoding` is for texts and integers"
        }
        Type::Variant(_) => return tag_mistake(field, earlier),
        _ if format.tag.is_some() => "`tag` is for enums whose variants hold data",
        Type::Integer { size_bits, is_signed } => {
            return integer_mistake(field, size_bits, is_signed);
        }
        Type::Bool => return integer_mistake(field, 64, false),
        _ => return None,
    })
}

const fn integer_mistake(field: Field, natural_bits: u32, is_signed: bool) -> Option<&'static str> {
    let format = field.format;
    let Some(layout) = field.layout() else { return None };
    if layout.size_bits > natural_bits {
        return Some("`bits` is more than the field's type has");
    }
    if format.unit != 0 && (layout.size_bits > format.unit || format.align != 0) {
        return Some("a GNU bit field must fit its `unit`, and takes no `align`");
    }
    if format.clock && (is_signed || layout.size_bits > 64) {
        return Some("a field on the clock must be unsigned, and have at most 64 bits");
    }
    let mut labels = format.labels;
    while let [label, rest @ ..] = labels {
        let size_bits = layout.size_bits;
        if label.low > label.high {
            return Some("the range of a label is empty");
        }
        if size_bits > 64 {
            return Some("an integer with labels has at most 64 bits");
        }
        if !fits(label.low, size_bits, is_signed) || !fits(label.high, size_bits, is_signed) {
            return Some("the value of a label or variant does not fit the field");
        }
        labels = rest;
    }
    None
}

const fn tag_mistake(field: Field, earlier: Option<&[Member]>) -> Option<&'static str> {
    let (Some(tag), Some(earlier)) = (field.format.tag, earlier) else { return None };
    if !is_sibling(tag) {
        return None;
    }
    let Some(Field { ty: Type::Integer { size_bits: ..=64, .. }, format }) =
        find(earlier, tag.idents)
    else {
        return Some("`tag` must name an enum or an integer");
    };
    let mut choices = field.ty.choices();
    while let [choice, rest @ ..] = choices {
        let mut labels = format.labels;
        while let [label, others @ ..] = labels {
            if same(label.name, choice.label) {
                return None;
            }
            labels = others;
        }
        if !choice.values.is_empty() {
            return None;
        }
        choices = rest;
    }
    Some("no label of the `tag` has the name of a variant")
}

const fn fits(value: i128, size_bits: u32, is_signed: bool) -> bool {
    matches!((value >> (size_bits - is_signed as u32), is_signed), (0, _) | (-1, true))
}

const fn is_sibling(reference: &Reference) -> bool {
    matches!(reference.start, Start::Above(0))
}

/// The member called `ident`.
pub const fn member<'m>(mut members: &'m [Member], ident: &str) -> Option<&'m Member> {
    while let [first, rest @ ..] = members {
        if same(first.ident, ident) {
            return Some(first);
        }
        members = rest;
    }
    None
}

/// The field that `idents` lead to through structs.
pub const fn find(members: &[Member], idents: &[&str]) -> Option<Field> {
    let [first, rest @ ..] = idents else { return None };
    let Some(member) = member(members, first) else { return None };
    let field = member.field.plain();
    match field.ty {
        _ if rest.is_empty() => Some(field),
        Type::Struct(fields) => find(fields.members, rest),
        _ => None,
    }
}

pub(crate) const fn same(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b)
        && *x == *y
    {
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}
