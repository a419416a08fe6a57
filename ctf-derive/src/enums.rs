//! Rust enums: without data they are CTF enumerations, and with data CTF variants.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{DataEnum, Error, Ident, LitInt, Result, Variant};

use crate::attributes::{Attributes, FORMAT};
use crate::fields::{Fields, description_of};
use crate::item::{Item, check, methods};
use crate::types::Wrapper;

pub(crate) fn expand(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    if data.variants.is_empty() {
        return Err(Error::new(item.input.ident.span(), "a CTF enum needs at least one variant"));
    }
    match data.variants.iter().all(|variant| matches!(variant.fields, syn::Fields::Unit)) {
        true => enumeration(item, data),
        false => variant(item, data),
    }
}

fn name_of(variant: &Variant, attributes: &Attributes) -> String {
    attributes.name.clone().unwrap_or_else(|| variant.ident.unraw().to_string())
}

fn enumeration(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    let allowed = ["bits", "align", "byte_order", "base", "unit", "crate"];
    item.attributes.allow("an enum without data", &[&allowed])?;
    let (ident, container) = (&item.input.ident, container(item, data));
    let idents: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let mut labels = Vec::new();
    for variant in &data.variants {
        let attributes = Attributes::parse(&variant.attrs)?;
        attributes.allow("a variant without data", &[&["name"]])?;
        let (name, value) = (name_of(variant, &attributes), &variant.ident);
        let value = quote!(Self::#value as i128);
        labels.push(quote!(__ctf::Label { name: #name, low: #value, high: #value }));
    }
    let wrapper = Wrapper {
        inner: quote!(&<#container as __ctf::CtfType>::TYPE),
        defaults: item.attributes.format(quote!(is_closed: true, labels: &[#(#labels),*],)),
        span: item.attributes.format_span().unwrap_or(ident.span()),
        value: quote!(&match self { #(Self::#idents => Self::#idents as #container,)* }),
    };
    let decode = quote! {
        match __source.wide() as i128 {
            #(__value if __value == Self::#idents as i128 => Self::#idents,)*
            _ => return __ctf::Err(__source.invalid(__ctf::Invalid::NoVariant)),
        }
    };
    Ok(wrapper.implement(item, decode))
}

/// The enum's `repr`, or else the smallest integer that holds its values and its `bits`.
fn container(item: &Item<'_>, data: &DataEnum) -> Ident {
    let reprs = item.input.attrs.iter().filter(|it| it.path().is_ident("repr"));
    let mut reprs = reprs.filter_map(|it| it.parse_args::<Ident>().ok());
    if let Some(repr) = reprs.find(|it| it.to_string().starts_with(['u', 'i'])) {
        return repr;
    }
    let (mut value, mut least, mut most) = (-1i128, 0, 0);
    for variant in &data.variants {
        value = match &variant.discriminant {
            None => value.saturating_add(1),
            Some((_, stated)) => {
                match syn::parse2::<LitInt>(quote!(#stated)).and_then(|it| it.base10_parse()) {
                    Ok(stated) => stated,
                    Err(_) => return format_ident!("i64"),
                }
            }
        };
        (least, most) = (least.min(value), most.max(value));
    }
    let holds = |&size: &u32| {
        let magnitude_bits = size - u32::from(least < 0);
        most >> magnitude_bits == 0 && !least >> magnitude_bits <= 0 && size >= item.attributes.bits
    };
    let size = [8, 16, 32].into_iter().find(holds).unwrap_or(64);
    format_ident!("{}{size}", if least < 0 { "i" } else { "u" })
}

fn variant(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    item.attributes.allow("an enum with data", &[&["crate"]])?;
    let (mut names, mut choices) = (Vec::new(), Vec::new());
    for (index, variant) in data.variants.iter().enumerate() {
        let choice = Choice::new(item, index, variant)?;
        if names.contains(&choice.name) {
            let message = format!("an earlier variant has the name `{}`", choice.name);
            return Err(Error::new(variant.ident.span(), message));
        }
        names.push(choice.name.clone());
        choices.push(choice);
    }
    let descriptions = choices.iter().map(|it| &it.description);
    let checks = choices.iter().map(|it| &it.check);
    let description = quote!({
        let __choices: &[__ctf::Choice] = const { &[#(#descriptions),*] };
        #(#checks)*
        __ctf::Type::Variant(__choices)
    });
    let (encodes, decodes) =
        (choices.iter().map(|it| &it.encode), choices.iter().map(|it| &it.decode));
    let decode = quote! {
        match __source.choice() {
            #(#decodes,)*
            _ => return __ctf::Err(__source.invalid(__ctf::Invalid::NoVariant)),
        }
    };
    Ok(item.implement_type(description, methods(quote!(match self { #(#encodes)* }), decode, None)))
}

/// The code for one option of a variant.
struct Choice {
    name: String,
    description: TokenStream,
    check: Option<TokenStream>,
    /// An arm of a match on `self`.
    encode: TokenStream,
    /// An arm of a match on the index and the source.
    decode: TokenStream,
}

impl Choice {
    fn new(item: &Item<'_>, index: usize, variant: &Variant) -> Result<Self> {
        let (enum_ident, ident) = (&item.input.ident, &variant.ident);
        let field = quote!(<Self as __ctf::CtfType>::TYPE.choices()[#index].field);
        let own = ["name", "label", "values"];
        let (attributes, ty, pattern, encode, decode);
        match &variant.fields {
            syn::Fields::Unnamed(only) if only.unnamed.len() == 1 => {
                let only = &only.unnamed[0];
                attributes = Attributes::parse(variant.attrs.iter().chain(&only.attrs))?;
                attributes.allow("a variant with one value", &[&own, FORMAT, &["tag"]])?;
                let value = item.decode(&only.ty, quote!(__source));
                (ty, pattern, decode) =
                    (description_of(&only.ty), quote!((__value)), quote!((#value)));
                encode = quote!(__ctf::CtfType::encode(__value, __out, __format, __around));
            }
            fields => {
                attributes = Attributes::parse(&variant.attrs)?;
                attributes.allow("this variant", &[&own])?;
                let fields = Fields::new(fields, &[])?;
                let description = fields.description(None);
                (ty, pattern, decode) =
                    (quote!(&#description), fields.pattern(), fields.decode(item));
                encode = fields.encode(&quote!(#field.ty));
            }
        }
        let name = name_of(variant, &attributes);
        let label = attributes.label.as_ref().unwrap_or(&name);
        let format = attributes.format(quote!(name: #name, place: __ctf::Place::Inner,));
        let values = attributes.values.iter().map(|(low, high)| quote!((#low, #high)));
        Ok(Self {
            description: quote!(__ctf::Choice {
                field: __ctf::Field { ty: #ty, format: #format },
                label: #label,
                values: &[#(#values),*],
            }),
            check: (attributes.format_span())
                .map(|span| check(span, quote!(__choices[#index].field), quote!(__ctf::None))),
            encode: quote!(Self::#ident #pattern => {
                __ctf::choose(&<Self as __ctf::CtfType>::TYPE, #index, __out, __format, __around)?;
                let __format = const { #field.format };
                #encode
            }),
            decode: quote!((#index, __source) => #enum_ident::#ident #decode),
            name,
        })
    }
}
