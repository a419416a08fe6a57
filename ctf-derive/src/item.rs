//! The type that is being derived for, and its generics.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, GenericParam, Lifetime, Result, Type, parse_quote};

use crate::attributes::Attributes;

pub(crate) struct Item<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) attributes: Attributes,
}

impl<'a> Item<'a> {
    pub(crate) fn new(input: &'a DeriveInput) -> Result<Self> {
        Ok(Self { input, attributes: Attributes::parse(&input.attrs)? })
    }

    /// Implements the trait called `name`, where every type parameter is a `CtfType`.
    pub(crate) fn implement(&self, name: TokenStream, body: TokenStream) -> TokenStream {
        let (ident, mut generics) = (&self.input.ident, self.input.generics.clone());
        generics.type_params_mut().for_each(|it| it.bounds.push(parse_quote!(__ctf::CtfType)));
        let (parameters, arguments, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters __ctf::#name for #ident #arguments #bounds { #body }
        }
    }

    /// The type, borrowing for `lifetime`.
    pub(crate) fn at(&self, lifetime: TokenStream) -> TokenStream {
        let arguments = self.input.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(_) => lifetime.clone(),
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                quote!(<#ident as __ctf::CtfType>::At<#lifetime>)
            }
            GenericParam::Const(constant) => constant.ident.to_token_stream(),
        });
        let ident = &self.input.ident;
        quote!(#ident<#(#arguments),*>)
    }

    pub(crate) fn has_only_lifetimes(&self) -> bool {
        self.input.generics.params.iter().all(|it| matches!(it, GenericParam::Lifetime(_)))
    }

    /// Implements `CtfType`. `description` may hold checks, which are run even if the type is
    /// never used.
    pub(crate) fn implement_type(
        &self,
        description: TokenStream,
        methods: TokenStream,
    ) -> TokenStream {
        let (at, forever) = (self.at(quote!('__a)), self.at(quote!('static)));
        let implementation = self.implement(
            quote!(CtfType),
            quote! {
                type At<'__a> = #at;
                const TYPE: __ctf::Type = #description;
                #methods
            },
        );
        let check = quote!(const _: __ctf::Type = <#forever as __ctf::CtfType>::TYPE;);
        implementation
            .into_iter()
            .chain(self.has_only_lifetimes().then_some(check).into_iter().flatten())
            .collect()
    }

    /// Decodes a field of type `ty` from `source`.
    pub(crate) fn decode(&self, ty: &Type, source: TokenStream) -> TokenStream {
        let source = match self.is_generic(ty.to_token_stream()) {
            true => source,
            false => quote!(__ctf::Detached::new(#source)),
        };
        quote!(<#ty as __ctf::CtfType>::decode(#source)?)
    }

    /// Whether `tokens` name one of the item's lifetimes or type parameters.
    fn is_generic(&self, tokens: TokenStream) -> bool {
        let generics = &self.input.generics;
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => self.is_generic(group.stream()),
            TokenTree::Ident(ident) => {
                generics.lifetimes().any(|it| it.lifetime.ident == ident)
                    || generics.type_params().any(|it| it.ident == ident)
            }
            _ => false,
        })
    }
}

/// `ty` with `lifetime` in place of each of its own.
pub(crate) fn with_lifetime(ty: &Type, lifetime: Lifetime) -> Type {
    struct Replace(Lifetime);
    impl VisitMut for Replace {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            lifetime.clone_from(&self.0);
        }
    }
    let mut ty = ty.clone();
    Replace(lifetime).visit_type_mut(&mut ty);
    ty
}

/// The three methods of `CtfType`, around their bodies.
pub(crate) fn methods(
    encode: TokenStream,
    decode: TokenStream,
    lookup: Option<TokenStream>,
) -> TokenStream {
    let lookup = lookup.into_iter();
    quote! {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn encode(
            &self,
            __out: &mut __ctf::Encoder<'_>,
            __format: __ctf::Format,
            __around: &__ctf::Around<'_>,
        ) -> __ctf::Encoded {
            #encode
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn decode<'__a, __S: __ctf::Source<'__a>>(
            __source: __S,
        ) -> __ctf::Result<<Self as __ctf::CtfType>::At<'__a>, __S::Error> {
            __ctf::Ok(#decode)
        }

        #(
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lookup(&self, __idents: &[&str], __format: __ctf::Format) -> __ctf::Option<__ctf::Selector> {
                #lookup
            }
        )*
    }
}

/// A statement that fails the build if `field` has a mistake. `earlier` is an `Option`.
pub(crate) fn check(
    span: proc_macro2::Span,
    field: TokenStream,
    earlier: TokenStream,
) -> TokenStream {
    // The variable keeps the derive's own hygiene, even if the attribute came through a macro.
    let mistake = quote!(__mistake);
    let failure = quote::quote_spanned!(span=> ::core::panic!("{}", #mistake));
    quote! {
        if let __ctf::Some(#mistake) = __ctf::mistake(#field, #earlier) { #failure }
    }
}
