//! The type that is being derived for, and its generics.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Data, DeriveInput, GenericParam, Lifetime, Result, Type, parse_quote};

use crate::attributes::{Attributes, EVENT};
use crate::generics::{Parameters, mention};

pub(crate) struct Item<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) attributes: Attributes,
    parameters: Parameters,
    /// Whether the derive is `CtfEvent`.
    is_event: bool,
}

impl<'a> Item<'a> {
    pub(crate) fn new(input: &'a DeriveInput, is_event: bool) -> Result<Self> {
        let attributes = Attributes::parse(&input.attrs)?;
        Ok(Self { input, parameters: Parameters::new(input, &attributes)?, attributes, is_event })
    }

    /// Implements the trait called `name`.
    pub(crate) fn implement(&self, name: TokenStream, body: TokenStream) -> TokenStream {
        self.implement_where(name, None, body)
    }

    fn implement_where(
        &self,
        name: TokenStream,
        condition: Option<syn::WherePredicate>,
        body: TokenStream,
    ) -> TokenStream {
        let (ident, mut generics) = (&self.input.ident, self.parameters.generics.clone());
        generics.make_where_clause().predicates.extend(condition);
        let (parameters, arguments, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #parameters __ctf::#name for #ident #arguments #bounds { #body }
        }
    }

    /// The type, borrowing for `lifetime`.
    pub(crate) fn at(&self, lifetime: TokenStream) -> TokenStream {
        let arguments = self.input.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(_) => lifetime.clone(),
            GenericParam::Type(parameter) => self.parameter_at(&parameter.ident, &lifetime),
            GenericParam::Const(constant) => constant.ident.to_token_stream(),
        });
        let ident = &self.input.ident;
        quote!(#ident<#(#arguments),*>)
    }

    fn parameter_at(&self, ident: &Ident, lifetime: &TokenStream) -> TokenStream {
        match self.parameters.stored.contains(ident) {
            true => quote!(<#ident as __ctf::CtfType>::At<#lifetime>),
            false => quote!(#ident),
        }
    }

    /// Rewrites `ty`, a type used inside the item, as it appears in the decoded item.
    pub(crate) fn as_read(&self, ty: &Type) -> TokenStream {
        self.substitute(ty.to_token_stream(), &quote!('__a))
    }

    /// `tokens` with `'static` for the item's lifetimes, which a generic argument cannot use.
    pub(crate) fn for_static(&self, tokens: TokenStream) -> TokenStream {
        self.substitute(tokens, &quote!('static))
    }

    fn substitute(&self, tokens: TokenStream, lifetime: &TokenStream) -> TokenStream {
        let is_own =
            |ident: &Ident| self.input.generics.lifetimes().any(|it| it.lifetime.ident == *ident);
        let (mut tokens, mut out) = (tokens.into_iter().peekable(), TokenStream::new());
        while let Some(token) = tokens.next() {
            out.extend(match token {
                TokenTree::Punct(mark)
                    if mark.as_char() == '\''
                        && tokens
                            .next_if(|it| matches!(it, TokenTree::Ident(it) if is_own(it)))
                            .is_some() =>
                {
                    lifetime.clone()
                }
                TokenTree::Ident(ident) if ident == "Self" => self.at(lifetime.clone()),
                TokenTree::Ident(ident) => self.parameter_at(&ident, lifetime),
                TokenTree::Group(old) => {
                    let mut group =
                        Group::new(old.delimiter(), self.substitute(old.stream(), lifetime));
                    group.set_span(old.span());
                    group.into_token_stream()
                }
                token => token.into(),
            });
        }
        out
    }

    pub(crate) fn is_packed(&self) -> bool {
        let mut reprs = self.input.attrs.iter().filter(|it| it.path().is_ident("repr"));
        reprs.any(|repr| mention(repr.to_token_stream(), &parse_quote!(packed)))
    }

    pub(crate) fn has_only_lifetimes(&self) -> bool {
        self.input.generics.params.iter().all(|it| matches!(it, GenericParam::Lifetime(_)))
    }

    /// Returns a constant `bool` for whether the type derives `CtfEvent`. It is `false` with type
    /// or const parameters, where this cannot be known.
    fn derives_event(&self) -> TokenStream {
        let forever = self.at(quote!('static));
        if self.has_only_lifetimes() {
            quote!(__ctf::Probe::<#forever>::IS_EVENT)
        } else {
            quote!(false)
        }
    }

    /// An item that fails the build at `key` unless the type derives `CtfEvent`.
    pub(crate) fn require_event(&self, key: &Ident) -> TokenStream {
        let (message, condition) =
            (format!("`{key}` needs `#[derive(CtfEvent)]`"), self.derives_event());
        quote_spanned!(key.span()=> const _: () = ::core::assert!(#condition, #message);)
    }

    /// Allows the `attributes` of a `CtfType`, and also those of an event. The returned code checks
    /// that a type with event attributes derives `CtfEvent`.
    pub(crate) fn allow_beside_event(
        &self,
        place: &str,
        attributes: &Attributes,
        allowed: &[&[&str]],
    ) -> Result<TokenStream> {
        let of_events = [EVENT, &["id"]].concat();
        attributes.allow_also(place, allowed, &of_events)?;
        let borrowed = of_events.iter().filter(|name| !allowed.concat().contains(name));
        Ok(borrowed
            .filter_map(|name| attributes.key(name))
            .take(1)
            .map(|key| self.require_event(key))
            .collect())
    }

    /// Implements `CtfType`. `description` may hold checks, which are run even if the type is
    /// never used.
    pub(crate) fn implement_type(&self, description: TokenStream, methods: Methods) -> TokenStream {
        let (at, forever) = (self.at(quote!('__a)), self.at(quote!('static)));
        let may_be_both = matches!(self.input.data, Data::Struct(_)) && self.has_only_lifetimes();
        let is_redundant = if self.is_event { quote!(false) } else { self.derives_event() };
        let condition = may_be_both.then(|| {
            parse_quote! {
                #forever: for<'__z> __ctf::Derived<'__z, Is = __ctf::Redundant<{ #is_redundant }>>
            }
        });
        let body = quote! {
            type At<'__a> = #at;
            const TYPE: __ctf::Type = #description;
            #methods
        };
        let implementation = self.implement_where(quote!(CtfType), condition, body);
        let check = (self.has_only_lifetimes())
            .then(|| quote!(const _: __ctf::Type = <#forever as __ctf::CtfType>::TYPE;));
        quote!(#implementation #check)
    }

    /// Decodes a field of type `ty` from `source`.
    pub(crate) fn decode(&self, ty: &Type, source: TokenStream) -> TokenStream {
        let lifetimes = self.input.generics.lifetimes().map(|it| &it.lifetime.ident);
        let borrows =
            lifetimes.chain(&self.parameters.stored).any(|it| mention(ty.to_token_stream(), it));
        let source = if borrows { source } else { quote!(__ctf::Detached::new(#source)) };
        quote!(__ctf::Probe::<#ty>::decode(#source)?)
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

/// The bodies of the methods of `CtfType`.
pub(crate) struct Methods {
    pub(crate) encode: TokenStream,
    pub(crate) decode: TokenStream,
    pub(crate) lookup: Option<TokenStream>,
    pub(crate) is_missing: Option<TokenStream>,
}

impl ToTokens for Methods {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { encode, decode, lookup, is_missing } = self;
        let (lookup, is_missing) = (lookup.iter(), is_missing.iter());
        tokens.extend(quote! {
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

            #(
                #[cfg_attr(not(debug_assertions), inline(always))]
                fn is_missing(&self) -> bool {
                    #is_missing
                }
            )*
        });
    }
}

/// A statement that fails the build if `field` has a mistake. `earlier` is an `Option`.
pub(crate) fn check(
    span: proc_macro2::Span,
    field: TokenStream,
    earlier: TokenStream,
) -> TokenStream {
    fail(span, quote!(__ctf::mistake(#field, #earlier)))
}

/// A statement that fails the build at `span` if the constant `message` is not `None`.
pub(crate) fn fail(span: proc_macro2::Span, message: TokenStream) -> TokenStream {
    // The variable keeps the derive's own hygiene, even if the attribute came through a macro.
    let mistake = quote!(__mistake);
    let failure = quote::quote_spanned!(span=> ::core::panic!("{}", #mistake));
    quote!(if let __ctf::Some(#mistake) = #message { #failure })
}
