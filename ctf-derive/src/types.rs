//! `#[derive(CtfType)]`, and its code for structs and for types that are stored as another.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, Error, Result, parse_quote};

use crate::attributes::{Attributes, CONVERSIONS, FORMAT};
use crate::enums;
use crate::fields::Fields;
use crate::item::{Item, Methods};
use crate::value::Value;
use crate::wrapper::Wrapper;

pub(crate) fn expand(item: &Item<'_>) -> Result<TokenStream> {
    let attributes = &item.attributes;
    let fields = match &item.input.data {
        _ if attributes.conversion.is_some() => return converted(item),
        Data::Struct(data) => &data.fields,
        Data::Enum(data) => return enums::expand(item, data),
        Data::Union(data) => {
            let message = "CTF has no unions; use an enum with data, or `#[ctf(with = Adapter)]`";
            return Err(Error::new_spanned(data.union_token, message));
        }
    };
    let is_tuple = matches!(fields, syn::Fields::Unnamed(_));
    match (Fields::only_stored(fields)?, attributes.key("transparent")) {
        (Some(only), transparent) if is_tuple || transparent.is_some() => {
            newtype(item, Fields::around(fields, only, &item.input.attrs)?)
        }
        (_, Some(key)) => Err(not_transparent(key)),
        _ => {
            let own = ["align", "rename_all", "default", "transparent", "crate"];
            let checks = item.allow_beside_event("a struct", attributes, &[&own, CONVERSIONS])?;
            let fields = Fields::new(fields, attributes, &["context"])?;
            let context = fields.context.as_ref().and_then(|it| it.attributes.key("context"));
            let (context, structure) =
                (context.map(|it| item.require_event(it)), structure(item, &fields));
            Ok(quote!(#checks #context #structure))
        }
    }
}

pub(crate) fn not_transparent(key: &syn::Ident) -> Error {
    Error::new(key.span(), "`transparent` needs exactly one field that is not skipped")
}

pub(crate) fn structure(item: &Item<'_>, fields: &Fields<'_>) -> TokenStream {
    let (ident, described) = (&item.input.ident, quote!(<Self as __ctf::CtfType>::TYPE.fields()));
    let (bind, encode, lookup) =
        (fields.bind_self(item), fields.encode(&described), fields.lookup(&described));
    let methods = Methods {
        encode: quote!(#bind #encode),
        decode: fields.decode(item, &quote!(#ident)),
        lookup: Some(quote!(#bind #lookup)),
        is_missing: None,
    };
    let description = fields.description(item);
    item.implement_type(quote!(__ctf::Type::Struct(#description)), methods)
}

/// A tuple struct of one field, or a struct with `transparent`.
fn newtype(item: &Item<'_>, fields: Fields<'_>) -> Result<TokenStream> {
    let (ident, only) = (&item.input.ident, &fields.members[0]);
    if is_bitflags(only.value().ty) {
        let attributes = item.input.attrs.iter().cloned();
        let attributes: Vec<_> =
            attributes.chain([parse_quote!(#[ctf(with = __ctf::Bitflags)])]).collect();
        return converted_by(item, &Attributes::parse(&attributes)?);
    }
    let allowed = [FORMAT, &["transparent", "crate"], CONVERSIONS];
    let checks = item.allow_beside_event("a newtype", &only.attributes, &allowed)?;
    let (value, pattern, local) = (only.value(), fields.pattern(), only.local());
    let decode = fields.construct(item, &quote!(#ident), [value.decode(item, &quote!(__source))]);
    let reference = match item.is_packed() {
        true => only.reference(item),
        false => quote!({ let Self #pattern = self; #local }),
    };
    let wrapper = Wrapper::new(item, value, reference);
    Ok([checks, wrapper.implement(item, decode)].into_iter().collect())
}

/// Whether `ty` is the only field of a struct that `bitflags!` declares.
fn is_bitflags(ty: &syn::Type) -> bool {
    let syn::Type::Path(syn::TypePath { qself: Some(_), path }) = ty else { return false };
    path.segments.iter().any(|segment| segment.ident == "PublicFlags")
}

/// Any type with `display`, `debug`, `as` or `with`.
fn converted(item: &Item<'_>) -> Result<TokenStream> {
    converted_by(item, &item.attributes)
}

fn converted_by(item: &Item<'_>, attributes: &Attributes) -> Result<TokenStream> {
    attributes.allow("a type that is stored as another", &[FORMAT, CONVERSIONS, &["crate"]])?;
    let value = Value { ty: &parse_quote!(Self), attributes };
    Ok(Wrapper::new(item, value, quote!(self))
        .implement(item, value.decode(item, &quote!(__source))))
}
