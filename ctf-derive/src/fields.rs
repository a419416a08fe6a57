//! The fields of a struct, or of an enum's variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Member, Result, Type};

use crate::attributes::{Attributes, CONVERSIONS, FORMAT, Fallback};
use crate::item::{Item, check, fail};
use crate::value::Value;

/// The most members that a generic struct with `flatten` can have, since their number is not known
/// in advance.
const MAX_GENERIC_MEMBERS: usize = 128;

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    ty: &'a Type,
    /// Its place among all fields.
    position: usize,
    /// The name in Rust. The fields of a tuple are `_0`, `_1` and so on.
    ident: String,
    name: String,
    pub(crate) attributes: Attributes,
    /// Whether it is flattened, provided that it is a struct.
    is_payload: bool,
}

impl Field<'_> {
    pub(crate) fn value(&self) -> Value<'_> {
        Value { ty: self.ty, attributes: &self.attributes }
    }

    /// The variable that [`Fields::pattern`] binds.
    pub(crate) fn local(&self) -> TokenStream {
        let local = format_ident!("__field{}", self.position);
        quote!(#local)
    }

    /// A reference to this field of `self`. Rust allows none to a misaligned field of a packed
    /// struct, so a number is copied first. Other types may not be `Copy`.
    pub(crate) fn reference(&self, item: &Item<'_>) -> TokenStream {
        let member = &self.member;
        match item.is_packed() && is_numeric(self.ty) {
            true => quote!(&{ self.#member }),
            false => quote!(&self.#member),
        }
    }

    fn may_be_flattened(&self) -> bool {
        self.is_payload || self.attributes.has("flatten")
    }

    /// A constant `Member`.
    fn description(&self, has_default: bool) -> TokenStream {
        let Self { ident, name, attributes, .. } = self;
        let place = attributes.has("flatten").then(|| quote!(place: __ctf::Place::Flattened,));
        let default = has_default.then(|| quote!(has_default: true,));
        let format = attributes.format(quote!(name: #name, #place #default));
        let ty = self.value().description();
        let flattening = self.is_payload.then(|| quote!(.flattened_if_struct()));
        quote!(__ctf::Member::new(#ident, #ty, #format) #flattening)
    }

    /// The value that the attribute `default` gives it.
    fn own_default(&self) -> Option<TokenStream> {
        self.attributes.default.as_ref().map(|fallback| match fallback {
            Fallback::Trait => quote_spanned!(self.ty.span()=> ::core::default::Default::default()),
            Fallback::Function(path) => quote!(#path()),
        })
    }
}

/// Whether `ty` is spelled as a primitive number, or as an array of them.
fn is_numeric(ty: &Type) -> bool {
    const NUMBERS: [&str; 14] = [
        "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize",
        "f32", "f64",
    ];
    match ty {
        Type::Path(it) => NUMBERS.iter().any(|number| it.path.is_ident(number)),
        Type::Array(it) => is_numeric(&it.elem),
        Type::Group(it) => is_numeric(&it.elem),
        _ => false,
    }
}

#[derive(Default)]
pub(crate) struct Fields<'a> {
    pub(crate) members: Vec<Field<'a>>,
    /// The field that is an event's own context.
    pub(crate) context: Option<Field<'a>>,
    skipped: Vec<Field<'a>>,
    /// The struct's own `default`.
    fallback: Option<Fallback>,
    minimum_alignment_bits: Option<u32>,
}

impl<'a> Fields<'a> {
    /// `outer` are the attributes of the struct or variant. `more` are the attributes that the
    /// fields take besides the usual ones.
    pub(crate) fn new(fields: &'a syn::Fields, outer: &Attributes, more: &[&str]) -> Result<Self> {
        let mut parsed = Self {
            fallback: outer.default.clone(),
            minimum_alignment_bits: outer.align,
            ..Self::default()
        };
        for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let attributes = Attributes::of_field(field)?;
            let usual = [&["name"], FORMAT, &["tag", "skip", "flatten", "default"], CONVERSIONS];
            attributes.allow("a field", &[&usual.concat(), more])?;
            let (ident, name) = match &member {
                Member::Named(ident) => (ident.unraw().to_string(), outer.rename(ident)),
                Member::Unnamed(place) => {
                    (format!("_{}", place.index), format!("_{}", place.index))
                }
            };
            let name = attributes.name.clone().unwrap_or(name);
            let field = Field {
                member,
                ty: &field.ty,
                position,
                ident,
                name,
                attributes,
                is_payload: false,
            };
            parsed.check_references(&field, fields)?;
            parsed.add(field)?;
        }
        Ok(parsed)
    }

    /// The only field that is not skipped, if there is just one.
    pub(crate) fn only_stored(fields: &syn::Fields) -> Result<Option<&syn::Field>> {
        let mut stored = Vec::new();
        for field in fields {
            stored.extend((!Attributes::of_field(field)?.is_skipped).then_some(field));
        }
        Ok(stored.pop().filter(|_| stored.is_empty()))
    }

    /// Parses the fields of a type that is stored as `only`, its one field that is not skipped.
    /// That field also gets the type's attributes, `outer`.
    pub(crate) fn around(
        fields: &'a syn::Fields,
        only: &syn::Field,
        outer: &[Attribute],
    ) -> Result<Self> {
        let mut parsed = Self::default();
        for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let unnamed = |attributes| {
                let (ident, name) = (String::new(), String::new());
                Field {
                    member,
                    ty: &field.ty,
                    position,
                    ident,
                    name,
                    attributes,
                    is_payload: false,
                }
            };
            match std::ptr::eq(field, only) {
                true => parsed
                    .members
                    .push(unnamed(Attributes::parse(outer.iter().chain(&field.attrs))?)),
                false => parsed.add(unnamed(Attributes::of_field(field)?))?,
            }
        }
        Ok(parsed)
    }

    /// Makes an event that only wraps a struct have that struct's fields.
    pub(crate) fn unwrap_payload(&mut self, is_transparent: bool) {
        if let [only] = &mut self.members[..] {
            let is_unnamed =
                matches!(only.member, Member::Unnamed(_)) && !only.attributes.has("name");
            only.is_payload = is_transparent || is_unnamed;
        }
    }

    fn add(&mut self, field: Field<'a>) -> Result<()> {
        if field.attributes.is_skipped {
            field.attributes.allow("a field that is skipped", &[&["skip", "default"]])?;
            self.skipped.push(field);
        } else if let Some(key) = field.attributes.key("context") {
            field.attributes.allow("an event's context", &[&["context"]])?;
            if self.context.is_some()
                || !self.members.is_empty()
                || field.attributes.context.is_some()
            {
                return Err(Error::new(
                    key.span(),
                    "a plain `context` can mark only the first field",
                ));
            }
            self.context = Some(field);
        } else if field.attributes.has("flatten") {
            field.attributes.allow("a field that is flattened", &[&["flatten", "as", "with"]])?;
            self.members.push(field);
        } else if self.members.iter().any(|it| it.name == field.name && !it.may_be_flattened()) {
            let message = format!("an earlier field has the name `{}`", field.name);
            return Err(Error::new(field.member.span(), message));
        } else {
            self.members.push(field);
        }
        Ok(())
    }

    fn check_references(&self, field: &Field<'_>, all: &syn::Fields) -> Result<()> {
        let siblings = field.attributes.references.iter().filter(|it| it.is_sibling);
        for first in siblings.filter_map(|reference| reference.idents.first()) {
            let is_it = |it: &Field<'_>| first.unraw() == it.ident;
            let message = if self.members.iter().any(|it| is_it(it) || it.may_be_flattened()) {
                continue;
            } else if self.context.iter().any(is_it) {
                "a field of the event's context is `specific_context::name`".to_owned()
            } else if self.skipped.iter().any(is_it) {
                format!("`{first}` is skipped, so no reader has it")
            } else if all.iter().any(|it| it.ident.as_ref() == Some(first)) {
                format!(
                    "`{first}` must be declared before `{}`, since it is read first",
                    field.ident
                )
            } else {
                format!(
                    "there is no field `{first}`; one of the struct around this is `super::{first}`"
                )
            };
            return Err(Error::new(first.span(), message));
        }
        Ok(())
    }

    fn is_flattening(&self) -> bool {
        self.members.iter().any(Field::may_be_flattened)
    }

    fn has_default(&self, field: &Field<'_>) -> bool {
        (self.fallback.is_some() || field.attributes.default.is_some())
            && !field.attributes.has("flatten")
    }

    /// A constant `Struct` with a member for each field, in which nothing is flattened yet.
    fn declared(&self) -> TokenStream {
        let members = self.members.iter().map(|field| field.description(self.has_default(field)));
        let alignment_bits = self.minimum_alignment_bits.unwrap_or(1);
        quote!(__ctf::Struct::new(const { &__ctf::Member::in_runs([#(#members),*]) }, #alignment_bits))
    }

    /// Like `declared`, but reuses `described`, the constant `Struct` of the fields, if nothing is
    /// flattened.
    fn declared_in(&self, described: &TokenStream) -> TokenStream {
        if self.is_flattening() { self.declared() } else { described.clone() }
    }

    /// The place of a field's first member in the description.
    fn place(&self, index: usize) -> TokenStream {
        match self.members[..index].iter().any(Field::may_be_flattened) {
            true => {
                let declared = self.declared();
                quote!(const { #declared.flattened_count(#index) })
            }
            false => quote!(#index),
        }
    }

    /// A constant `Struct`.
    pub(crate) fn description(&self, item: &Item<'_>) -> TokenStream {
        let (declared, count) = (self.declared(), self.members.len());
        let members = if let Some(first) = self.members.iter().find(|it| it.may_be_flattened()) {
            let room = match item.has_only_lifetimes() {
                true => item.for_static(quote!({ #declared.flattened_count(#count) })),
                false => quote!(#MAX_GENERIC_MEMBERS),
            };
            let failure = fail(first.ty.span(), quote!(__all.mistake));
            quote!({
                let __all = const { &__ctf::Flattened::<#room>::new(#declared.members) };
                #failure
                __all.members()
            })
        } else {
            quote!(__declared.members)
        };
        let checks = self.members.iter().enumerate().filter_map(|(index, field)| {
            let place = self.place(index);
            let earlier = quote!(__ctf::Some(__members.split_at(#place).0));
            let field_of = quote!(__declared.members[#index].field);
            Some(check(field.attributes.format_span()?, field_of, earlier))
        });
        let has_context = self.context.is_some();
        quote!({
            let __declared = #declared;
            let __members = #members;
            #(#checks)*
            __ctf::Struct { members: __members, has_context: #has_context, ..__declared }
        })
    }

    /// Returns the pattern that follows the struct's or variant's path, and binds each field to its
    /// local.
    pub(crate) fn pattern(&self) -> TokenStream {
        let (members, locals) = (self.all().map(|it| &it.member), self.all().map(Field::local));
        quote!({ #(#members: #locals),* })
    }

    /// Returns the statements that bind each field of the struct `self` to its local.
    pub(crate) fn bind_self(&self, item: &Item<'_>) -> TokenStream {
        let (locals, references) =
            (self.all().map(Field::local), self.all().map(|it| it.reference(item)));
        quote!(#(let #locals = #references;)*)
    }

    /// Skipped fields are bound too, or Rust might report them as never read.
    fn all(&self) -> impl Iterator<Item = &Field<'a>> {
        self.members.iter().chain(&self.context).chain(&self.skipped)
    }

    /// Returns the code that encodes the fields. `described` is their constant `Struct`.
    pub(crate) fn encode(&self, described: &TokenStream) -> TokenStream {
        let (declared, lookup) = (self.declared_in(described), self.lookup(described));
        let indexes = 0..self.members.len();
        let values = self.members.iter().map(|it| it.value().encode(&it.local()));
        quote! {
            let __struct = const { #declared };
            let __lookup = |__idents: &[&str]| { #lookup };
            let __around = &__around.enter_struct(__format.place, &__lookup);
            __struct.begin(__out, __format)?;
            #({
                let __format = __struct.members[#indexes].begin(__out, __format.place)?;
                (#values)?;
            })*
            __ctf::Ok(())
        }
    }

    pub(crate) fn lookup(&self, described: &TokenStream) -> TokenStream {
        let (mut arms, mut inside) = (Vec::new(), Vec::new());
        for (index, field) in self.members.iter().enumerate() {
            let (ident, format) = (&field.ident, quote!(__members[#index].field.format));
            let lookup = |idents| field.value().lookup(&field.local(), quote!(#idents, #format));
            match field.may_be_flattened() {
                true => inside.push(lookup(quote!(__idents))),
                false => {
                    let lookup = lookup(quote!(__rest));
                    arms.push(quote!([#ident, __rest @ ..] => #lookup));
                }
            }
        }
        let declared = self.declared_in(described);
        quote! {
            let __members = const { #declared.members };
            match __idents {
                #(#arms,)*
                _ => __ctf::None #(.or_else(|| #inside))*,
            }
        }
    }

    /// Returns an expression for whether the member at `__index` is `None`, or without an index
    /// whether any is.
    pub(crate) fn lacks(&self) -> TokenStream {
        let each = self.members.iter().enumerate().map(|(index, field)| {
            let (is_missing, place) = (field.value().is_missing(&field.local()), self.place(index));
            quote!((#is_missing) && __index.unwrap_or(#place) == #place)
        });
        quote!(false #(|| #each)*)
    }

    /// The struct or variant at `path`, read from `__source`. The context comes after the members.
    pub(crate) fn decode(&self, item: &Item<'_>, path: &TokenStream) -> TokenStream {
        let values = self.members.iter().chain(&self.context).enumerate().map(|(index, field)| {
            let place = self.place(index);
            let member = quote!(__source.member(#place));
            let declared = self.declared();
            let is_flattened = quote!(const { #declared.members[#index].flattened().is_some() });
            let source = match field.may_be_flattened() {
                true => {
                    quote!((if #is_flattened { __source.members_from(#place) } else { #member }))
                }
                false => member,
            };
            let value = field.value().decode(item, &source);
            match self
                .default_of(item, field)
                .filter(|_| index < self.members.len() && self.has_default(field))
            {
                Some(default) if field.is_payload => {
                    quote!(if !#is_flattened && #source.is_absent() { #default } else { #value })
                }
                Some(default) => quote!(if #source.is_absent() { #default } else { #value }),
                None => value,
            }
        });
        self.construct(item, path, values)
    }

    /// The struct or variant at `path` with these values, and defaults for the fields it skips.
    pub(crate) fn construct(
        &self,
        item: &Item<'_>,
        path: &TokenStream,
        values: impl IntoIterator<Item = TokenStream>,
    ) -> TokenStream {
        let defaults = self.skipped.iter().map(|field| {
            let ty = item.as_read(field.ty);
            self.default_of(item, field).unwrap_or(quote! {
                __ctf::Probe::<#ty>::default_value()
                    .ok_or_else(|| __source.invalid(__ctf::Invalid::NoDefault))?
            })
        });
        let (members, values) =
            (self.all().map(|it| &it.member), values.into_iter().chain(defaults));
        quote!(#path { #(#members: #values),* })
    }

    fn default_of(&self, item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
        let (member, whole) = (&field.member, item.at(quote!('__a)));
        field.own_default().or(self.fallback.as_ref().map(|fallback| match fallback {
            Fallback::Trait => quote!(<#whole as ::core::default::Default>::default().#member),
            Fallback::Function(path) => quote!(#path().#member),
        }))
    }
}
