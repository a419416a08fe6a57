//! `#[derive(CtfEvent)]` on an enum: each variant is an event, and the enum is their stream.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DataEnum, Error, Result};

use crate::attributes::{Attributes, EVENT};
use crate::event::{Event, event_set_with};
use crate::item::Item;
use crate::stream;

pub(crate) fn expand(item: &Item<'_>, data: &DataEnum) -> Result<TokenStream> {
    let Item { input, attributes, .. } = item;
    if !item.has_only_lifetimes() || data.variants.is_empty() {
        let message = "an enum of events needs a variant, and has no type parameters";
        return Err(Error::new(input.ident.span(), message));
    }
    attributes.allow("an enum of events", &[&["rename_all", "log_level"], stream::ATTRIBUTES])?;
    let mut ids = stream::Ids::default();
    let [mut classes, mut decodes, mut indexes, mut encodes, mut lacks] = [const { Vec::new() }; 5];
    for (index, variant) in data.variants.iter().enumerate() {
        let (enum_ident, ident, own) =
            (&input.ident, &variant.ident, Attributes::parse(&variant.attrs)?);
        own.allow("an event", &[EVENT, &["id", "rename_all"]])?;
        let name = match attributes.has("rename_all") {
            true => attributes.rename(ident),
            false => ident.unraw().to_string().to_snake_case(),
        };
        let path = format!("{}::{}", enum_ident.unraw(), ident.unraw());
        let mut event = Event::new(&variant.fields, &own, name, path)?;
        event.log_level = event.log_level.or(attributes.log_level);
        let (fields, pattern) = (&event.fields, event.fields.pattern());
        classes.push(event.class(ids.next(ident, &own)?, &fields.description(item)));

        let decode = fields.decode(item, &quote!(#enum_ident::#ident));
        decodes.push(quote!(#index => __ctf::apart(|| __ctf::Ok(#decode), __finish)));
        let described = quote! {
            __ctf::Option::<__ctf::Struct>::unwrap(<Self as __ctf::EventSet>::CLASSES[#index].payload)
        };
        let encode = match variant.fields {
            syn::Fields::Unit => quote!(__ctf::Ok(())),
            _ => event.encode(fields.encode(&described)),
        };
        let lacking = fields.lacks();
        indexes.push(quote!(Self::#ident { .. } => #index));
        encodes.push(quote!(Self::#ident #pattern => { #encode }));
        lacks.push(quote!(Self::#ident #pattern => #lacking));
    }
    let decode = quote! {
        match __index {
            #(#decodes,)*
            _ => __finish(__ctf::Err(__source.invalid(__ctf::Invalid::Unbound))),
        }
    };
    let set = event_set_with(item, quote!(&[#(#classes),*]), decode, quote!());
    let (count, forever) = (classes.len(), item.at(quote!('static)));
    let bodies = [indexes, encodes, lacks].map(|arms| quote!(match self { #(#arms,)* }));
    let (stream, writable) =
        (stream::declare(item, count)?, stream::in_own_stream(item, count, bodies));
    Ok(quote! {
        // Mistakes in the fields show even if the enum is never used.
        const _: &[__ctf::EventClass] = <#forever as __ctf::EventSet>::CLASSES;
        #set #stream #writable
    })
}
