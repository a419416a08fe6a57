//! The implementation of `CtfType` for a type that is stored as another.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use crate::item::{Item, Methods, check};
use crate::value::Value;

pub(crate) struct Wrapper<'a> {
    pub(crate) value: Value<'a>,
    /// A reference to `self` as the value.
    pub(crate) reference: TokenStream,
    pub(crate) defaults: TokenStream,
    /// Where a mistake in the defaults is shown.
    pub(crate) span: Span,
}

impl<'a> Wrapper<'a> {
    pub(crate) fn new(item: &Item<'_>, value: Value<'a>, reference: TokenStream) -> Self {
        let span = value.attributes.format_span().unwrap_or(item.input.ident.span());
        Self { value, reference, defaults: value.attributes.format(quote!()), span }
    }

    pub(crate) fn implement(&self, item: &Item<'_>, decode: TokenStream) -> TokenStream {
        let Self { value, reference, defaults, span } = self;
        let field = quote!(__ctf::Field { ty: __inner, format: *__defaults });
        let (inner, check) = (value.description(), check(*span, field, quote!(__ctf::None)));
        let description = quote!({
            let (__inner, __defaults) = (#inner, const { &#defaults });
            #check
            __ctf::Type::Newtype { inner: __inner, defaults: __defaults }
        });
        let start = quote! {
            let __format = __format.or(const { <Self as __ctf::CtfType>::TYPE.defaults() });
        };
        let encode = value.encode(reference);
        let lookup = value.lookup(reference, quote!(__idents, __format));
        let methods = Methods {
            encode: quote!(#start #encode),
            decode,
            lookup: Some(quote!(#start #lookup)),
            is_missing: Some(value.is_missing(reference)),
        };
        item.implement_type(description, methods)
    }
}
