//! Rust enums: without data they are CTF enumerations, and with data CTF variants.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DataEnum, Error, Ident, LitInt, Result, Variant, parse_quote};

use crate::attributes::{Attributes, CONVERSIONS, FORMAT};
use crate::fields::Fields;
use crate::item::{Item, Methods, check};
use crate::value::Value;
use crate::wrapper::Wrapper;

pub(crate) fn expand(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    if data.variants.is_empty() {
        return Err(Error::new(item.input.ident.span(), "a CTF enum needs at least one variant"));
    }
    match data.variants.iter().all(|variant| matches!(variant.fields, syn::Fields::Unit)) {
        true => enumeration(item, data),
        false => variant(item, data),
    }
}

fn name_of(item: &Item<'_>, variant: &Variant, attributes: &Attributes) -> String {
    attributes.name.clone().unwrap_or_else(|| item.attributes.rename(&variant.ident))
}

fn enumeration(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    let allowed = ["bits", "align", "byte_order", "base", "unit", "rename_all", "crate"];
    let mut checks = item.allow_beside_event(
        "an enum without data",
        &item.attributes,
        &[&allowed, CONVERSIONS],
    )?;
    let (ident, container) = (&item.input.ident, container(item, data));
    let idents: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let mut labels = Vec::new();
    for variant in &data.variants {
        let attributes = Attributes::parse(&variant.attrs)?;
        checks.extend(item.allow_beside_event(
            "a variant without data",
            &attributes,
            &[&["name"]],
        )?);
        let (name, value) = (name_of(item, variant, &attributes), &variant.ident);
        let value = quote!(Self::#value as i128);
        labels.push(quote!(__ctf::Label { name: #name, low: #value, high: #value }));
    }
    let wrapper = Wrapper {
        value: Value { ty: &parse_quote!(#container), attributes: &item.attributes },
        defaults: item.attributes.format(quote!(is_closed: true, labels: &[#(#labels),*],)),
        span: item.attributes.format_span().unwrap_or(ident.span()),
        reference: quote!(&match self { #(Self::#idents => Self::#idents as #container,)* }),
    };
    let decode = quote! {
        match __source.wide() as i128 {
            #(__value if __value == Self::#idents as i128 => Self::#idents,)*
            _ => return __ctf::Err(__source.invalid(__ctf::Invalid::NoVariant)),
        }
    };
    Ok([checks, wrapper.implement(item, decode)].into_iter().collect())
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
    let allowed = [&["rename_all", "crate"], CONVERSIONS];
    let own_check = item.allow_beside_event("an enum with data", &item.attributes, &allowed)?;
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
        #own_check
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
    let encode = quote!(match self { #(#encodes)* });
    Ok(item.implement_type(description, Methods { encode, decode, lookup: None, is_missing: None }))
}

/// The code for one option of a variant.
struct Choice {
    name: String,
    description: TokenStream,
    check: TokenStream,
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
        let (path, is_tuple) =
            (quote!(#enum_ident::#ident), matches!(variant.fields, syn::Fields::Unnamed(_)));
        let (fields, outer, attributes, event_check, ty, encode, decode);
        if let Some(only) = Fields::only_stored(&variant.fields)?.filter(|_| is_tuple) {
            fields = Fields::around(&variant.fields, only, &variant.attrs)?;
            let (value, allowed) =
                (fields.members[0].value(), [&own, FORMAT, &["tag"], CONVERSIONS]);
            attributes = value.attributes;
            event_check =
                item.allow_beside_event("a variant with one value", attributes, &allowed)?;
            (ty, encode) = (value.description(), value.encode(&fields.members[0].local()));
            decode = fields.construct(item, &path, [value.decode(item, &quote!(__source))]);
        } else {
            outer = Attributes::parse(&variant.attrs)?;
            attributes = &outer;
            event_check =
                item.allow_beside_event("this variant", attributes, &[&own, &["rename_all"]])?;
            fields = Fields::new(&variant.fields, attributes, &[])?;
            let description = fields.description(item);
            (ty, encode) = (
                quote!(const { &__ctf::Type::Struct(#description) }),
                fields.encode(&quote!(#field.ty.fields())),
            );
            decode = fields.decode(item, &path);
        }
        let (name, pattern) = (name_of(item, variant, attributes), fields.pattern());
        let format_check = (attributes.format_span())
            .map(|span| check(span, quote!(__choices[#index].field), quote!(__ctf::None)));
        let label = attributes.label.as_ref().unwrap_or(&name);
        let format = attributes.format(quote!(name: #name, place: __ctf::Place::Inner,));
        let values = attributes.values.iter().map(|(low, high)| quote!((#low, #high)));
        Ok(Self {
            description: quote!(__ctf::Choice {
                field: __ctf::Field { ty: #ty, format: #format },
                label: #label,
                values: &[#(#values),*],
            }),
            check: quote!(#event_check #format_check),
            encode: quote!(Self::#ident #pattern => {
                __ctf::choose(&<Self as __ctf::CtfType>::TYPE, #index, __out, __format, __around)?;
                let __format = const { #field.format };
                #encode
            }),
            decode: quote!((#index, __source) => #decode),
            name,
        })
    }
}
