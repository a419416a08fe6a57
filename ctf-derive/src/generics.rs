//! What a type's generic parameters must be for it to be written and read.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Generics, Result, TypeParamBound, WherePredicate, parse_quote};

use crate::attributes::{Attributes, Conversion};

/// The fields of a struct, or of all variants of an enum, each with the attributes that it has from
/// its variant.
fn fields(data: &Data) -> Vec<(&syn::Field, &[syn::Attribute])> {
    match data {
        Data::Struct(data) => data.fields.iter().map(|field| (field, &[][..])).collect(),
        Data::Enum(data) => (data.variants.iter())
            .flat_map(|variant| variant.fields.iter().map(|field| (field, &variant.attrs[..])))
            .collect(),
        Data::Union(_) => Vec::new(),
    }
}

/// Whether `tokens` have `ident` anywhere.
pub(crate) fn mention(tokens: TokenStream, ident: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mention(group.stream(), ident),
        TokenTree::Ident(found) => found == *ident,
        _ => false,
    })
}

pub(crate) struct Parameters {
    /// The type parameters that are stored without conversion, and so must implement `CtfType`.
    /// They are decoded as their `At` type, and all other parameters as themselves.
    pub(crate) stored: Vec<Ident>,
    /// The generics of the implementations.
    pub(crate) generics: Generics,
}

impl Parameters {
    pub(crate) fn new(input: &DeriveInput, attributes: &Attributes) -> Result<Self> {
        let mut parameters = Self { stored: Vec::new(), generics: input.generics.clone() };
        for parameter in input.generics.type_params() {
            let (ident, mut bounds) = (&parameter.ident, stated_bounds(&input.generics, parameter));
            let mut is_stored = false;
            for (field, outer) in fields(&input.data) {
                let (own, outer) = (Attributes::of_field(field)?, Attributes::parse(outer)?);
                if own.is_skipped || !mention(field.ty.to_token_stream(), ident) {
                    continue;
                }
                match attributes
                    .conversion
                    .as_ref()
                    .or(own.conversion.as_ref())
                    .or(outer.conversion.as_ref())
                {
                    None => is_stored = true,
                    Some(Conversion::Text(style)) => bounds.push(parse_quote!(::core::fmt::#style)),
                    Some(_) => {}
                }
            }
            let predicates = &mut parameters.generics.make_where_clause().predicates;
            if !is_stored {
                predicates.push(parse_quote!(#ident: 'static #(+ #bounds)*));
                continue;
            }
            predicates.push(parse_quote!(#ident: __ctf::CtfType #(+ #bounds)*));
            if !bounds.is_empty() {
                // The type that is read must meet the bounds too, and be read as itself again.
                let at = quote!(<#ident as __ctf::CtfType>::At);
                predicates.push(parse_quote! {
                    for<'__x, '__y> #at<'__x>: __ctf::CtfType<At<'__y> = #at<'__y>> #(+ #bounds)*
                });
            }
            parameters.stored.push(ident.clone());
        }
        Ok(parameters)
    }
}

/// The traits that the user demands of `parameter`.
fn stated_bounds(generics: &Generics, parameter: &syn::TypeParam) -> Vec<TypeParamBound> {
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it)
            if parameter.ident == it.bounded_ty.to_token_stream().to_string() =>
        {
            Some(&it.bounds)
        }
        _ => None,
    });
    // Every `At` is a `CtfType` and sized already.
    let is_new = |bound: &&TypeParamBound| match bound {
        TypeParamBound::Trait(it) => it
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident != "CtfType" && last.ident != "Sized"),
        _ => false,
    };
    in_clause.chain([&parameter.bounds]).flatten().filter(is_new).cloned().collect()
}
