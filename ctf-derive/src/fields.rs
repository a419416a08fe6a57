//! Named fields: those of a struct, and those of an enum's variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Ident, Result, Type};

use crate::attributes::{Attributes, FORMAT};
use crate::item::{Item, check};

pub(crate) struct Field<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) ty: &'a Type,
    name: String,
    attributes: Attributes,
}

pub(crate) struct Fields<'a> {
    pub(crate) members: Vec<Field<'a>>,
    /// The field that is an event's own context.
    pub(crate) context: Option<Field<'a>>,
}

impl<'a> Fields<'a> {
    /// `more` are the attributes that the fields take besides the usual ones.
    pub(crate) fn new(fields: &'a syn::Fields, more: &[&str]) -> Result<Self> {
        let mut parsed = Self { members: Vec::new(), context: None };
        for field in fields {
            let unnamed = || Error::new_spanned(fields, "the fields of a CTF struct need names");
            let ident = field.ident.as_ref().ok_or_else(unnamed)?;
            let attributes = Attributes::parse(&field.attrs)?;
            attributes.allow("a field", &[&["name"], FORMAT, &["tag"], more])?;
            let name = attributes.name.clone().unwrap_or_else(|| ident.unraw().to_string());
            let field = Field { ident, ty: &field.ty, name, attributes };
            parsed.check_references(&field, fields)?;
            parsed.add(field)?;
        }
        Ok(parsed)
    }

    fn add(&mut self, field: Field<'a>) -> Result<()> {
        if let Some(key) = field.attributes.key("context") {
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
        } else if self.members.iter().any(|it| it.name == field.name) {
            let message = format!("an earlier field has the name `{}`", field.name);
            return Err(Error::new(field.ident.span(), message));
        } else {
            self.members.push(field);
        }
        Ok(())
    }

    fn check_references(&self, field: &Field<'_>, all: &syn::Fields) -> Result<()> {
        let siblings = field.attributes.references.iter().filter(|it| it.is_sibling);
        for first in siblings.filter_map(|reference| reference.idents.first()) {
            let message = if self.members.iter().any(|it| it.ident == first) {
                continue;
            } else if self.context.as_ref().is_some_and(|it| it.ident == first) {
                "a field of the event's context is `specific_context::name`".to_owned()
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

    /// A constant `Type`.
    pub(crate) fn description(&self, minimum_alignment_bits: Option<u32>) -> TokenStream {
        let members = self.members.iter().map(|Field { ident, ty, name, attributes }| {
            let (ident, format) =
                (ident.unraw().to_string(), attributes.format(quote!(name: #name,)));
            let ty = description_of(ty);
            quote!(__ctf::Member::new(#ident, #ty, #format))
        });
        let checks = self.members.iter().enumerate().filter_map(|(index, field)| {
            let earlier = quote!(__ctf::Some(__members.split_at(#index).0));
            Some(check(field.attributes.format_span()?, quote!(__members[#index].field), earlier))
        });
        let minimum_alignment_bits = minimum_alignment_bits.unwrap_or(1);
        quote!({
            let __members: &[__ctf::Member] = const { &__ctf::Member::in_runs([#(#members),*]) };
            #(#checks)*
            __ctf::Type::Struct(__ctf::Struct::new(__members, #minimum_alignment_bits))
        })
    }

    fn locals(&self) -> impl Iterator<Item = Ident> {
        (0..self.members.len()).map(|index| format_ident!("__field{index}"))
    }

    /// Follows the path of the struct or variant, and binds what the next two need.
    pub(crate) fn pattern(&self) -> TokenStream {
        let (idents, locals) = (self.members.iter().map(|it| it.ident), self.locals());
        quote!({ #(#idents: #locals,)* .. })
    }

    /// `ty` is the constant `Type` of the fields.
    pub(crate) fn encode(&self, ty: &TokenStream) -> TokenStream {
        let (indexes, locals, lookup) = (0..self.members.len(), self.locals(), self.lookup(ty));
        quote! {
            let __struct = const { #ty.as_struct().unwrap() };
            let __lookup = |__idents: &[&str]| { #lookup };
            let __around = &__around.enter(__ctf::None, &__lookup);
            __struct.begin(__out, __format)?;
            #(__struct.members[#indexes].encode(#locals, __out, __format.place, __around)?;)*
            __ctf::Ok(())
        }
    }

    pub(crate) fn lookup(&self, ty: &TokenStream) -> TokenStream {
        let idents = self.members.iter().map(|it| it.ident.unraw().to_string());
        let (indexes, locals) = (0..self.members.len(), self.locals());
        quote! {
            let __members = const { #ty.as_struct().unwrap().members };
            match __idents {
                #([#idents, __rest @ ..] => {
                    __ctf::CtfType::lookup(#locals, __rest, __members[#indexes].field.format)
                })*
                _ => __ctf::None,
            }
        }
    }

    /// Follows the path of the struct or variant. The context comes after the members.
    pub(crate) fn decode(&self, item: &Item<'_>) -> TokenStream {
        let fields = self.members.iter().chain(&self.context).enumerate().map(|(index, field)| {
            let (ident, value) =
                (field.ident, item.decode(field.ty, quote!(__source.member(#index))));
            quote!(#ident: #value)
        });
        quote!({ #(#fields),* })
    }
}

/// A reference to the constant `Type` of `ty`.
pub(crate) fn description_of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> &<#ty as __ctf::CtfType>::TYPE)
}
