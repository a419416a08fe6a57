//! `#[derive(CtfEvent)]` on a struct, and what it shares with enums of events.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, Result};

use crate::attributes::{Attributes, EVENT};
use crate::fields::Fields;
use crate::item::Item;
use crate::types;

pub(crate) fn expand(item: &Item<'_>, declared: &syn::Fields) -> Result<TokenStream> {
    let Item { input, attributes, .. } = item;
    let own = ["align", "rename_all", "default", "transparent", "crate"];
    attributes.allow("an event", &[EVENT, &own])?;
    let name = input.ident.unraw().to_string();
    let event = Event::new(declared, attributes, name.to_snake_case(), name)?;
    let described = quote!(<Self as __ctf::CtfType>::TYPE.fields());
    let encode = quote!(__ctf::CtfType::encode(self, __out, __format, __around));
    let (class, encode) = (event.class(0, &described), event.encode(encode));
    let (bind, lacks) = (event.fields.bind_self(item), event.fields.lacks());
    let implementation = quote! {
        const CLASS: __ctf::EventClass = #class;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn encode_event(&self, __out: &mut __ctf::Encoder<'_>, __around: &__ctf::Around<'_>) -> __ctf::Encoded {
            #bind
            #encode
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn lacks(&self, __index: __ctf::Option<usize>) -> bool {
            #bind
            #lacks
        }
    };
    let classes = quote!(&[<Self as __ctf::CtfEvent>::CLASS]);
    let set =
        event_set(item, classes, quote!(__finish(<Self as __ctf::CtfType>::decode(__source))));
    let structure = types::structure(item, &event.fields);
    Ok([structure, item.implement(quote!(CtfEvent), implementation), set].into_iter().collect())
}

/// A struct, or a variant of an enum, that is an event.
pub(crate) struct Event<'a> {
    pub(crate) fields: Fields<'a>,
    name: String,
    pub(crate) log_level: Option<i64>,
    emf_uri: Option<String>,
    is_named: bool,
    /// The path of the type or variant within its module.
    path: String,
    has_payload: bool,
}

impl<'a> Event<'a> {
    pub(crate) fn new(
        declared: &'a syn::Fields,
        attributes: &Attributes,
        default_name: String,
        path: String,
    ) -> Result<Self> {
        let mut fields = Fields::new(declared, attributes, &["context"])?;
        match attributes.key("transparent") {
            Some(key) if fields.members.len() != 1 => return Err(types::not_transparent(key)),
            transparent => fields.unwrap_payload(transparent.is_some()),
        }
        Ok(Self {
            fields,
            name: attributes.name.clone().unwrap_or(default_name),
            log_level: attributes.log_level,
            emf_uri: attributes.emf_uri.clone(),
            is_named: attributes.name.is_some(),
            path,
            has_payload: !matches!(declared, syn::Fields::Unit),
        })
    }

    /// A constant `EventClass`. `payload` is the constant `Struct` of the fields.
    pub(crate) fn class(&self, id: u32, payload: &TokenStream) -> TokenStream {
        let Self { name, is_named, path, .. } = self;
        let (log_level, emf_uri) = (optional(self.log_level), optional(self.emf_uri.as_ref()));
        let context = optional(self.fields.context.as_ref().map(|it| scope(it.value().ty)));
        let payload = optional(self.has_payload.then_some(payload));
        quote!(__ctf::EventClass {
            name: #name,
            id: #id,
            log_level: #log_level,
            emf_uri: #emf_uri,
            context: #context,
            payload: #payload,
            origin: __ctf::Origin::new(::core::concat!(::core::module_path!(), "::", #path), #is_named),
        })
    }

    /// Writes the context, if there is one, and then the `payload`.
    pub(crate) fn encode(&self, payload: TokenStream) -> TokenStream {
        let context = self.fields.context.as_ref().map(|context| {
            let (value, local) = (context.value(), context.local());
            let (encode, lookup) = (value.encode(&local), value.lookup(&local, quote!(__idents, __format)));
            quote! {
                let __format = __ctf::Format::PLAIN;
                #encode?;
                let __lookup = |__idents: &[&str]| #lookup;
                let __around = &__around.enter(__ctf::Some(__ctf::Start::SpecificContext), &__lookup);
            }
        });
        quote! {
            #context
            let __format = __ctf::Format::PLAIN.at(__ctf::Place::Payload);
            #payload
        }
    }
}

/// Implements `EventSet` for a struct, or for an enum that lists events.
pub(crate) fn event_set(item: &Item<'_>, classes: TokenStream, decode: TokenStream) -> TokenStream {
    let Data::Enum(listed) = &item.input.data else {
        return event_set_with(item, classes, decode, quote!());
    };
    // A listed event is the same class whether it is recorded alone or in the enum.
    let types = listed.variants.iter().flat_map(|it| &it.fields).map(|it| &it.ty);
    let type_name_of = quote! {
        fn type_name_of(__index: usize) -> &'static str {
            let __names: &[&str] = &[#(::core::any::type_name::<#types>()),*];
            __names[__index]
        }
    };
    event_set_with(item, classes, decode, type_name_of)
}

/// Implements `EventSet` with `more` items. An enum must be `InStream<Self>`.
pub(crate) fn event_set_with(
    item: &Item<'_>,
    classes: TokenStream,
    decode: TokenStream,
    more: TokenStream,
) -> TokenStream {
    let (class_of, encode) = match item.input.data {
        Data::Enum(_) => (
            quote!(<Self as __ctf::InStream<Self>>::class_index(self)),
            quote!(<Self as __ctf::InStream<Self>>::encode_listed),
        ),
        _ => (quote!(0), quote!(<Self as __ctf::CtfEvent>::encode_event)),
    };
    let (at, stream_id) = (item.at(quote!('__a)), optional(item.attributes.id));
    let body = quote! {
        type Decoded<'__a> = #at;
        const CLASSES: &'static [__ctf::EventClass] = #classes;
        const STREAM_ID: __ctf::Option<u32> = #stream_id;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn decode_class<'__a, __S: __ctf::Source<'__a>, __R>(
            __index: usize,
            __source: __S,
            __finish: impl ::core::ops::FnOnce(
                __ctf::Result<<Self as __ctf::EventSet>::Decoded<'__a>, __S::Error>,
            ) -> __R,
        ) -> __R {
            #decode
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn class_of(&self) -> usize {
            #class_of
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn encode_class(&self, __out: &mut __ctf::Encoder<'_>) -> __ctf::Encoded {
            #encode(self, __out, &__ctf::Around::NOTHING)
        }

        #more
    };
    item.implement(quote!(EventSet), body)
}

/// The constant `Struct` of `ty`.
pub(crate) fn scope(ty: &syn::Type) -> TokenStream {
    quote_spanned! {ty.span()=>
        match <#ty as __ctf::CtfType>::TYPE.as_struct() {
            __ctf::Some(fields) => fields,
            __ctf::None => ::core::panic!("a context must be a struct with named fields"),
        }
    }
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(__ctf::None), |value| quote!(__ctf::Some(#value)))
}
