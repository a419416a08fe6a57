//! The Rust type and the attributes of each kind of field.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::Refusal;
use super::names::{Names, doc, of_members, shown};
use super::references::FieldLocation;
use crate::{Base, Bits, ByteOrder, Encoding, Integer, Length, Role, Type, TypeKind, Variant};

/// A longer array is a `Sequence`, which keeps it off the stack.
const MAX_ARRAY_LENGTH: u64 = 32;

/// What goes inside `#[ctf(...)]`.
type Attributes = Vec<TokenStream>;

pub(super) struct Generator {
    pub(super) names: Names,
    pub(super) items: Vec<TokenStream>,
    pub(super) location: FieldLocation,
    pub(super) order: ByteOrder,
    pub(super) is_exact: bool,
    front: syn::Path,
    is_renamed: bool,
    /// Whether the field has a sequence with a generated length. A later `len` attribute would
    /// wrongly apply to that sequence.
    has_made_length: bool,
}

/// A Rust type.
pub(super) struct Rust {
    pub(super) tokens: TokenStream,
    /// Whether it has the lifetime `'a`.
    pub(super) borrows: bool,
}

/// The fields of a struct.
pub(super) struct Body {
    pub(super) fields: Vec<TokenStream>,
    pub(super) borrows: bool,
    pub(super) names: Names,
}

impl Rust {
    pub(super) fn named(ident: &Ident, borrows: bool) -> Self {
        Self { tokens: if borrows { quote!(#ident<'a>) } else { quote!(#ident) }, borrows }
    }

    fn owned(tokens: TokenStream) -> Self {
        Self { tokens, borrows: false }
    }

    fn optional(self) -> Self {
        let content = self.tokens;
        Self { tokens: quote!(Option<#content>), ..self }
    }
}

pub(super) fn ctf(attributes: &[TokenStream]) -> Option<TokenStream> {
    (!attributes.is_empty()).then(|| quote!(#[ctf(#(#attributes),*)]))
}

pub(super) fn order_word(order: ByteOrder) -> TokenStream {
    if order == ByteOrder::Big { quote!(big) } else { quote!(little) }
}

fn number(value: impl Into<i128>) -> Literal {
    Literal::i128_unsuffixed(value.into())
}

fn range(low: i128, high: i128) -> TokenStream {
    let (start, end) = (number(low), number(high));
    if low == high { quote!(#start) } else { quote!(#start..=#end) }
}

fn encoding(encoding: Encoding) -> TokenStream {
    if encoding == Encoding::Ascii { quote!(encoding = ascii) } else { quote!(encoding = utf8) }
}

impl Generator {
    pub(super) fn new(
        front: syn::Path,
        is_renamed: bool,
        order: ByteOrder,
        is_exact: bool,
    ) -> Self {
        let (names, items, location) = Default::default();
        Self { names, items, location, order, is_exact, front, is_renamed, has_made_length: false }
    }

    /// The attributes of an item. `more` are further derives, each with its comma.
    pub(super) fn derive(
        &self,
        more: TokenStream,
        own: TokenStream,
        mut attributes: Attributes,
    ) -> TokenStream {
        let front = &self.front;
        attributes.extend(self.is_renamed.then(|| quote!(crate = #front)));
        let attributes = ctf(&attributes);
        quote!(#[derive(Clone, Debug, PartialEq, #more #front::#own)] #attributes)
    }

    /// Returns the Rust type of a field, and adds to its `attributes`. `name` names any type that
    /// must be declared for it.
    pub(super) fn field(
        &mut self,
        ty: &Type,
        name: &str,
        attributes: &mut Attributes,
    ) -> Result<Rust, Refusal> {
        if self.is_exact {
            super::exact::check_field(ty, &self.location)?;
        }
        match ty.kind() {
            TypeKind::Integer(integer) if integer.mappings.is_empty() => {
                self.integer(integer, attributes)
            }
            TypeKind::Integer(integer) => self.enumeration(integer, name),
            TypeKind::BitMap(map) => {
                self.integer(&Integer::new(map.bits).with_base(Base::Hexadecimal), attributes)
            }
            TypeKind::Bool(bits) if bits.size_bits <= 64 => {
                self.layout(*bits, 8, attributes).map(|()| Rust::owned(quote!(bool)))
            }
            TypeKind::Bool(_) => Err(self.location.refusal("a boolean of over 64 bits")),
            TypeKind::Float(float) => {
                let (size_bits, tokens) =
                    match (float.exponent_bits, float.bits.size_bits - float.exponent_bits) {
                        (..=8, ..=24) => (32, quote!(f32)),
                        (..=11, ..=53) => (64, quote!(f64)),
                        _ => return Err(self.location.refusal("a float that `f64` cannot hold")),
                    };
                self.layout(float.bits.with_size_bits(size_bits), size_bits, attributes)?;
                Ok(Rust::owned(tokens))
            }
            TypeKind::Text(text) if text.encoding.unit_bytes() > 1 => {
                Ok(Rust::owned(quote!(String)))
            }
            TypeKind::Text(text) => {
                text.length().inspect(|length| self.length(length, attributes));
                attributes
                    .extend((text.encoding == Encoding::Ascii).then(|| encoding(text.encoding)));
                let front = &self.front;
                Ok(Rust { tokens: quote!(#front::RawStr<'a>), borrows: true })
            }
            TypeKind::Blob(blob) => {
                let byte = Integer::new(Bits::new(8, self.order)).with_base(Base::Hexadecimal);
                self.list(&byte.into(), &blob.length, name, attributes)
            }
            TypeKind::Array(array) => self.list(&array.element, &array.length, name, attributes),
            TypeKind::Optional(optional) => {
                self.field(&optional.content, name, attributes).map(Rust::optional)
            }
            TypeKind::Struct(_) => self.structure(ty, name),
            TypeKind::Variant(variant) => self.variant(variant, name, attributes),
        }
    }

    fn layout(
        &self,
        bits: Bits,
        natural_bits: u64,
        attributes: &mut Attributes,
    ) -> Result<(), Refusal> {
        let size = number(bits.size_bits);
        attributes.extend((bits.size_bits != natural_bits).then(|| quote!(bits = #size)));
        match bits.unit_bits {
            Some(unit @ (8 | 16 | 32 | 64)) => {
                attributes.extend([number(unit)].map(|unit| quote!(unit = #unit)))
            }
            Some(_) => {
                return Err(self
                    .location
                    .refusal("a GNU bit field whose unit is not of 8, 16, 32 or 64 bits"));
            }
            None if bits.alignment_bits == Bits::new(bits.size_bits, self.order).alignment_bits => {
            }
            None => attributes.push(self.alignment(bits.alignment_bits)?),
        }
        let order = order_word(bits.byte_order);
        attributes.extend((bits.byte_order != self.order).then(|| quote!(byte_order = #order)));
        Ok(())
    }

    fn alignment(&self, alignment_bits: u64) -> Result<TokenStream, Refusal> {
        let too_big = |_| self.location.refusal("an alignment of over 2^31 bits");
        u32::try_from(alignment_bits).map(number).map(|it| quote!(align = #it)).map_err(too_big)
    }

    fn integer(&self, integer: &Integer, attributes: &mut Attributes) -> Result<Rust, Refusal> {
        let bits = integer.bits.unwrap_or(Bits::new(64, self.order));
        if bits.size_bits > 128 {
            return Err(self
                .location
                .refusal(format_args!("an integer of {} bits", bits.size_bits)));
        }
        let natural_bits = bits.size_bits.next_power_of_two().max(8);
        self.layout(bits, natural_bits, attributes)?;
        let base = number(integer.base as u8);
        attributes.extend((integer.base != Base::Decimal).then(|| quote!(base = #base)));
        attributes.extend(integer.encoding.map(encoding));
        attributes.extend(integer.roles.contains(&Role::Timestamp).then(|| quote!(clock)));
        let ident = format_ident!("{}{natural_bits}", if integer.is_signed { "i" } else { "u" });
        Ok(Rust::named(&ident, false))
    }

    /// Declares an enumeration as a newtype, since a trace may hold a value with no label or with
    /// several.
    fn enumeration(&mut self, integer: &Integer, name: &str) -> Result<Rust, Refusal> {
        let (ident, mut attributes) = (self.names.camel(name, "Type"), Vec::new());
        let Rust { tokens: container, .. } = self.integer(integer, &mut attributes)?;
        let size_bits = integer.bits.map_or(64, |bits| bits.size_bits);
        if size_bits > 64 {
            return Err(self.location.refusal("an enumeration of over 64 bits"));
        }
        let most = (1i128 << (size_bits - u64::from(integer.is_signed))) - 1;
        let least = if integer.is_signed { !most } else { 0 };
        let (mut labels, mut constants, mut names) = (Vec::new(), Vec::new(), Names::default());
        for mapping in integer.mappings() {
            let ranges = mapping
                .ranges
                .as_slice()
                .iter()
                .map(|it| (least.max(*it.start()), most.min(*it.end())));
            let (label, ranges) =
                (mapping.label(), ranges.filter(|(low, high)| low <= high).collect::<Vec<_>>());
            labels.extend(
                ranges.iter().map(|&(low, high)| range(low, high)).map(|it| quote!(#label = #it)),
            );
            if let [(low, high)] = ranges[..]
                && low == high
            {
                let (doc, name, value) = (
                    doc(format!("The label {}.", shown(label))),
                    names.shouted(label),
                    number(low),
                );
                constants.push(quote!(#doc pub const #name: Self = Self(#value);));
            }
        }
        attributes.push(quote!(labels(#(#labels),*)));
        let doc = doc(format!("The enumeration {}.", self.location.describe()));
        let derive = self.derive(quote!(Eq, Hash, Copy, Default,), quote!(CtfType), attributes);
        self.items.push(quote!(#doc #derive pub struct #ident(pub #container);));
        self.items.extend(
            (!constants.is_empty())
                .then(|| quote!(#[allow(dead_code)] impl #ident { #(#constants)* })),
        );
        Ok(Rust::named(&ident, false))
    }

    fn list(
        &mut self,
        element: &Type,
        length: &Length,
        name: &str,
        attributes: &mut Attributes,
    ) -> Result<Rust, Refusal> {
        if let Length::Fixed(count @ ..=MAX_ARRAY_LENGTH) = *length {
            let (Rust { tokens, borrows }, count) =
                (self.field(element, name, attributes)?, number(count));
            return Ok(Rust { tokens: quote!([#tokens; #count]), borrows });
        }
        self.length(length, attributes);
        let (Rust { tokens, .. }, front) = (self.field(element, name, attributes)?, &self.front);
        Ok(Rust { tokens: quote!(#front::Sequence<'a, #tokens>), borrows: true })
    }

    fn length(&mut self, length: &Length, attributes: &mut Attributes) {
        let stated = match length {
            _ if self.has_made_length => return,
            Length::Fixed(count) => Some(number(*count)).map(|count| quote!(#count)),
            Length::Field(path) => self.location.reference(path),
            _ => None,
        };
        self.has_made_length = stated.is_none();
        attributes.extend(stated.map(|stated| quote!(len = #stated)));
        if let Length::Prefix(Integer { bits: Some(bits), .. }) = length {
            attributes.extend([number(bits.size_bits)].map(|size| quote!(len_bits = #size)));
        }
    }

    fn structure(&mut self, ty: &Type, name: &str) -> Result<Rust, Refusal> {
        let (ident, mut attributes) = (self.names.camel(name, "Type"), Vec::new());
        let Body { fields, borrows, .. } = self.members(ty, &ident, false, &mut attributes)?;
        let (rust, doc) = (
            Rust::named(&ident, borrows),
            doc(format!("The struct {}.", self.location.describe())),
        );
        let (derive, ty) =
            (self.derive(quote!(Default,), quote!(CtfType), attributes), &rust.tokens);
        self.items.push(quote!(#doc #derive pub struct #ty { #(#fields),* }));
        Ok(rust)
    }

    /// The members of `ty`, whose Rust name is `owner`, and its own `attributes`.
    pub(super) fn members(
        &mut self,
        ty: &Type,
        owner: &Ident,
        can_lack: bool,
        attributes: &mut Attributes,
    ) -> Result<Body, Refusal> {
        if let TypeKind::Struct(fields) = ty.kind()
            && fields.minimum_alignment_bits > 1
        {
            attributes.push(self.alignment(fields.minimum_alignment_bits)?);
        }
        let (idents, names) = of_members(ty.members());
        let mut body = Body { fields: Vec::new(), borrows: false, names };
        for (member, ident) in ty.members().iter().zip(idents) {
            self.location.open.push((ty.clone(), member.name.clone()));
            let (rust, mut attributes) = self.part(member.ty(), owner, &ident, member.name())?;
            // Readers show no field of a header, so one that was moved into a context can be absent.
            let is_moved =
                self.is_exact && self.location.open.len() == 1 && member.name().contains('.');
            attributes.extend(is_moved.then(|| quote!(default)));
            self.location.open.pop();
            let Rust { tokens, borrows } = if can_lack { rust.optional() } else { rust };
            let (doc, attributes) =
                (doc(format!("The field {}.", shown(member.name()))), ctf(&attributes));
            body.fields.push(quote!(#doc #attributes pub #ident: #tokens));
            body.borrows |= borrows;
        }
        Ok(body)
    }

    /// A member or an option of `owner`, which is `ident` in Rust and `name` in the trace.
    fn part(
        &mut self,
        ty: &Type,
        owner: &Ident,
        ident: &Ident,
        name: &str,
    ) -> Result<(Rust, Attributes), Refusal> {
        let mut attributes = Vec::from_iter((ident.unraw() != name).then(|| quote!(name = #name)));
        self.has_made_length = false;
        let rust = self.field(ty, &format!("{owner} {}", ident.unraw()), &mut attributes)?;
        Ok((rust, attributes))
    }

    fn variant(
        &mut self,
        variant: &Variant,
        name: &str,
        attributes: &mut Attributes,
    ) -> Result<Rust, Refusal> {
        let (ident, tag) = (self.names.camel(name, "Type"), self.location.reference(&variant.tag));
        let (mut names, mut options, mut first, mut borrows) =
            (Names::default(), Vec::new(), None, false);
        for (index, option) in variant.options().iter().enumerate() {
            let name = option.name().map_or_else(|| format!("option{index}"), str::to_owned);
            let option_ident = names.camel(&name, "Option");
            let (rust, mut attributes) = self.part(&option.ty, &ident, &option_ident, &name)?;
            let ranges = option.ranges.as_slice();
            let labels = variant.tag_type.mappings().iter().filter(|it| it.ranges == option.ranges);
            let escaped = format!("_{name}");
            match labels
                .map(|it| it.label())
                .filter(|&it| it == name || it == escaped)
                .min_by_key(|it| it.len())
            {
                _ if tag.is_none() || ranges.is_empty() => {}
                Some(label) => attributes.extend((label != name).then(|| quote!(label = #label))),
                None => {
                    let values = ranges.iter().map(|it| range(*it.start(), *it.end()));
                    attributes.push(quote!(values(#(#values),*)));
                }
            }
            let (doc, attributes, ty) =
                (doc(format!("The option {}.", shown(&name))), ctf(&attributes), rust.tokens);
            options.push(quote!(#doc #attributes #option_ident(#ty)));
            (first, borrows) = (first.or(Some(option_ident)), borrows | rust.borrows);
        }
        let is_chosen = variant.options().iter().any(|option| !option.ranges.as_slice().is_empty());
        let first = first
            .filter(|_| is_chosen)
            .ok_or_else(|| self.location.refusal("a variant that can hold nothing"))?;
        attributes.extend(tag.map(|tag| quote!(tag = #tag)));
        let (rust, doc) = (
            Rust::named(&ident, borrows),
            doc(format!("The variant {}.", self.location.describe())),
        );
        let (derive, ty) = (self.derive(quote!(), quote!(CtfType), Vec::new()), &rust.tokens);
        let elided = borrows.then(|| quote!(<'_>));
        self.items.push(quote! {
            #doc #derive
            #[allow(clippy::enum_variant_names, clippy::large_enum_variant)]
            pub enum #ty { #(#options),* }
        });
        self.items.push(quote! {
            impl Default for #ident #elided {
                fn default() -> Self { Self::#first(Default::default()) }
            }
        });
        Ok(rust)
    }
}
