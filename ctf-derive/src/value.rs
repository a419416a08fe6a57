//! One value of a user's type, and how its attributes say that it is stored.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::attributes::{Attributes, Conversion};
use crate::item::Item;

/// The code that describes, writes and reads a value of type `ty`.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub(crate) ty: &'a Type,
    pub(crate) attributes: &'a Attributes,
}

impl Value<'_> {
    /// Returns the stored type, qualified as a `CtfType`. Every use starts with these same tokens,
    /// so that Rust reports a missing implementation only once.
    fn stored_type(self) -> TokenStream {
        let ty = self.ty;
        let stored = match &self.attributes.conversion {
            None => ty.to_token_stream(),
            Some(Conversion::Text(_)) => quote!(::core::fmt::Arguments<'_>),
            Some(Conversion::As(stored)) => stored.to_token_stream(),
            Some(Conversion::With(adapter)) => {
                quote_spanned!(adapter.span()=> <#adapter as __ctf::CtfAdapter<#ty>>::Stored<'_>)
            }
        };
        quote_spanned!(ty.span()=> <#stored as __ctf::CtfType>)
    }

    /// A reference to the constant `Type`.
    pub(crate) fn description(self) -> TokenStream {
        let stored = self.stored_type();
        quote_spanned!(self.ty.span()=> &#stored::TYPE)
    }

    /// Returns a call of `method` on the stored form of the reference `value`. If the conversion
    /// fails, the call evaluates to `failed`, which can use `__cause`.
    fn call(
        self,
        value: &TokenStream,
        method: TokenStream,
        arguments: TokenStream,
        failed: TokenStream,
    ) -> TokenStream {
        let (ty, stored) = (self.ty, self.stored_type());
        let call = |value: TokenStream| quote!(#stored::#method(#value, #arguments));
        match &self.attributes.conversion {
            None => call(value.clone()),
            Some(Conversion::Text(style)) => {
                let pattern = if style == "Debug" { "{:?}" } else { "{}" };
                let shown = quote_spanned!(ty.span()=> (#value));
                call(quote!(&::core::format_args!(#pattern, #shown)))
            }
            Some(Conversion::As(other)) => {
                let converted = call(quote!(&__stored));
                quote! {
                    match __ctf::convert::<#ty, #other>(#value) {
                        __ctf::Ok(__stored) => #converted,
                        __ctf::Err(__cause) => #failed,
                    }
                }
            }
            Some(Conversion::With(adapter)) => {
                let adapter = quote_spanned!(adapter.span()=> <#adapter as __ctf::CtfAdapter<#ty>>);
                call(quote!(&#adapter::store(#value)))
            }
        }
    }

    /// Returns an expression of type `Encoded` that writes `value`. It needs the variable
    /// `__format`.
    pub(crate) fn encode(self, value: &TokenStream) -> TokenStream {
        let failed = quote!(__format.blame(__ctf::Err(__cause)));
        self.call(value, quote!(encode), quote!(__out, __format, __around), failed)
    }

    /// Returns an expression of type `Option<Selector>` that looks up a length or a tag in `value`.
    pub(crate) fn lookup(self, value: &TokenStream, idents_and_format: TokenStream) -> TokenStream {
        self.call_unless_text(value, quote!(lookup), idents_and_format, quote!(__ctf::None))
    }

    /// Returns a `bool` expression for whether `value` is missing.
    pub(crate) fn is_missing(self, value: &TokenStream) -> TokenStream {
        self.call_unless_text(value, quote!(is_missing), quote!(), quote!(false))
    }

    fn call_unless_text(
        self,
        value: &TokenStream,
        method: TokenStream,
        arguments: TokenStream,
        otherwise: TokenStream,
    ) -> TokenStream {
        match self.attributes.conversion {
            Some(Conversion::Text(_)) => otherwise,
            _ => self.call(value, method, arguments, otherwise),
        }
    }

    /// The value, read from `source`. An error returns from the function.
    pub(crate) fn decode(self, item: &Item<'_>, source: &TokenStream) -> TokenStream {
        let read = item.as_read(self.ty);
        let or_fail = |why| quote!(.ok_or_else(|| #source.invalid(__ctf::Invalid::#why))?);
        match &self.attributes.conversion {
            None => item.decode(self.ty, source.clone()),
            Some(Conversion::Text(_)) => {
                let or_fail = or_fail(quote!(Unbound));
                quote!(__ctf::None #or_fail)
            }
            Some(Conversion::As(other)) => {
                let (stored, or_fail) =
                    (item.decode(other, source.clone()), or_fail(quote!(Unconvertible)));
                let other = item.as_read(other);
                quote!(__ctf::Probe::<#read, #other>::convert_back(#stored) #or_fail)
            }
            Some(Conversion::With(adapter)) => {
                let adapter = item.as_read(adapter);
                quote!(__ctf::restore::<#adapter, #read, _>(#source)?)
            }
        }
    }
}
