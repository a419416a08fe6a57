//! `#[derive(CtfType)]`, and its code for structs and newtypes.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Data, Error, Result};

use crate::attributes::{Attributes, FORMAT};
use crate::enums;
use crate::fields::{Fields, description_of};
use crate::item::{Item, check, methods};

pub(crate) fn expand(item: &Item<'_>) -> Result<TokenStream> {
    match &item.input.data {
        Data::Struct(data) => match &data.fields {
            syn::Fields::Unnamed(only) if only.unnamed.len() == 1 => {
                newtype(item, &only.unnamed[0])
            }
            fields => {
                item.attributes.allow("a struct", &[&["align", "crate"]])?;
                Ok(structure(item, &Fields::new(fields, &[])?))
            }
        },
        Data::Enum(data) => enums::expand(item, data),
        Data::Union(data) => {
            Err(Error::new_spanned(data.union_token, "CTF has no unions; use an enum with data"))
        }
    }
}

pub(crate) fn structure(item: &Item<'_>, fields: &Fields<'_>) -> TokenStream {
    let (ident, ty) = (&item.input.ident, quote!(<Self as __ctf::CtfType>::TYPE));
    let (pattern, encode, lookup) = (fields.pattern(), fields.encode(&ty), fields.lookup(&ty));
    let decode = fields.decode(item);
    let methods = methods(
        quote!(let Self #pattern = self; #encode),
        quote!(#ident #decode),
        Some(quote!(let Self #pattern = self; #lookup)),
    );
    item.implement_type(fields.description(item.attributes.align), methods)
}

fn newtype(item: &Item<'_>, field: &syn::Field) -> Result<TokenStream> {
    let attributes = Attributes::parse(item.input.attrs.iter().chain(&field.attrs))?;
    attributes.allow("a newtype", &[FORMAT, &["crate"]])?;
    let (ident, inner) = (&item.input.ident, item.decode(&field.ty, quote!(__source)));
    let wrapper = Wrapper {
        inner: description_of(&field.ty),
        defaults: attributes.format(quote!()),
        span: attributes.format_span().unwrap_or(ident.span()),
        value: quote!(&self.0),
    };
    Ok(wrapper.implement(item, quote!(#ident(#inner))))
}

/// A type that is stored as another.
pub(crate) struct Wrapper {
    /// The `&Type` of the other.
    pub(crate) inner: TokenStream,
    pub(crate) defaults: TokenStream,
    /// Where a mistake in the defaults is shown.
    pub(crate) span: Span,
    /// A reference to `self` as the other.
    pub(crate) value: TokenStream,
}

impl Wrapper {
    pub(crate) fn implement(&self, item: &Item<'_>, decode: TokenStream) -> TokenStream {
        let Self { inner, defaults, span, value } = self;
        let field = quote!(__ctf::Field { ty: #inner, format: *__defaults });
        let check = check(*span, field, quote!(__ctf::None));
        let description = quote!({
            let __defaults = const { &#defaults };
            #check
            __ctf::Type::Newtype { inner: #inner, defaults: __defaults }
        });
        let format = quote!(__format.or(const { <Self as __ctf::CtfType>::TYPE.defaults() }));
        let encode = quote!(__ctf::CtfType::encode(#value, __out, #format, __around));
        let lookup = quote!(__ctf::CtfType::lookup(#value, __idents, #format));
        item.implement_type(description, methods(encode, decode, Some(lookup)))
    }
}
