//! `#[derive(CtfStream)]`.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, Error, Ident, Result, Type, parse_quote};

use crate::attributes::Attributes;
use crate::event::{event_set, scope};
use crate::exact::Exact;
use crate::item::{Item, with_lifetime};

pub(crate) const ATTRIBUTES: &[&str] = &["context", "packet_context", "id", "byte_order", "crate"];

/// A variant of the enum.
struct Listed<'a> {
    ident: &'a Ident,
    ty: &'a Type,
    id: u32,
}

pub(crate) fn expand(item: &Item<'_>) -> Result<TokenStream> {
    let Item { input, attributes, .. } = item;
    let (Data::Enum(data), true) = (&input.data, item.has_only_lifetimes()) else {
        let message = "a stream is an enum with an event in each variant, and no type parameters";
        return Err(Error::new(input.ident.span(), message));
    };
    attributes.allow("a stream", &[ATTRIBUTES])?;
    let events = list(data)?;
    Ok([declare(item, events.len())?, readable(item, &events), writable(item, &events)]
        .into_iter()
        .collect())
}

/// Implements `CtfStream` for an enum of `count` events.
pub(crate) fn declare(item: &Item<'_>, count: usize) -> Result<TokenStream> {
    let attributes = &item.attributes;
    if let (Some(key), None) = (attributes.key("context"), &attributes.context) {
        return Err(Error::new(key.span(), "name the type, as in `context = Thread`"));
    }
    let [context, packet_context] = [&attributes.context, &attributes.packet_context].map(|ty| {
        ty.as_ref().map_or(parse_quote!(()), |ty| with_lifetime(ty, parse_quote!('static)))
    });
    let (scopes, id) = ([&context, &packet_context].map(scope), attributes.id.unwrap_or(0));
    let order = attributes.byte_order.clone().unwrap_or(quote!(__ctf::None));
    let exact = Exact::parse(&item.input.attrs)?.map(|it| it.items(&context, &packet_context));
    let stream = item.implement(
        quote!(CtfStream),
        quote! {
            type Context = #context;
            type PacketContext = #packet_context;
            type Switches = [bool; #count];
            const ALL_ON: [bool; #count] = [true; #count];
            const ID: u32 = #id;
            const BYTE_ORDER: __ctf::Option<__ctf::ByteOrder> = #order;
            const SUMMARIES: &'static [__ctf::Summary] =
                &__ctf::Summary::all::<#count>(<Self as __ctf::EventSet>::CLASSES);
            #exact
        },
    );
    Ok(quote!(#(const _: __ctf::Struct = #scopes;)* #stream))
}

/// Gives the variants of an enum their ids.
#[derive(Default)]
pub(crate) struct Ids {
    last: Option<u32>,
    taken: HashMap<u32, Ident>,
}

impl Ids {
    pub(crate) fn next(&mut self, ident: &Ident, attributes: &Attributes) -> Result<u32> {
        let span = attributes.key("id").unwrap_or(ident).span();
        let id = attributes.id.or(self.last.map_or(Some(0), |last| last.checked_add(1)));
        let id = id.ok_or_else(|| Error::new(span, "its id needs more than 32 bits"))?;
        if let Some(first) = self.taken.insert(id, ident.clone()) {
            let message = format!("`{ident}` has the id {id}, which `{first}` has taken");
            return Err(Error::new(span, message));
        }
        self.last = Some(id);
        Ok(id)
    }
}

/// The type in a variant that holds one value, as those of a stream hold their events.
fn held_type(variant: &syn::Variant) -> Option<&Type> {
    match &variant.fields {
        syn::Fields::Unnamed(only) if only.unnamed.len() == 1 => Some(&only.unnamed[0].ty),
        _ => None,
    }
}

/// Whether the variants are events themselves. If only some were, the others would lose the names
/// and levels of the events that they hold.
pub(crate) fn declares_events(data: &DataEnum) -> bool {
    !data.variants.is_empty() && data.variants.iter().all(|it| held_type(it).is_none())
}

fn list(data: &DataEnum) -> Result<Vec<Listed<'_>>> {
    let (mut events, mut ids) = (Vec::new(), Ids::default());
    for variant in &data.variants {
        let (ident, attributes) = (&variant.ident, Attributes::parse(&variant.attrs)?);
        attributes.allow("a stream's variant", &[&["id"]])?;
        let Some(ty) = held_type(variant) else {
            let hint = "to make each variant an event of its own, derive `CtfEvent` instead";
            let message = format!("it must hold one event, as in `{ident}({ident})`; {hint}");
            return Err(Error::new(ident.span(), message));
        };
        events.push(Listed { ident, ty, id: ids.next(ident, &attributes)? });
    }
    Ok(events)
}

fn readable(item: &Item<'_>, events: &[Listed<'_>]) -> TokenStream {
    let classes = events.iter().map(|Listed { ty, id, .. }| {
        quote_spanned!(ty.span()=> __ctf::EventClass { id: #id, ..<#ty as __ctf::CtfEvent>::CLASS })
    });
    let arms = events.iter().enumerate().map(|(index, Listed { ident, ty, .. })| {
        let (stream, event) = (&item.input.ident, item.decode(ty, quote!(__source)));
        let decode = quote!(|| __ctf::Ok(#stream::#ident(#event)));
        quote!(#index => __ctf::apart(#decode, __finish))
    });
    let decode = quote! {
        match __index {
            #(#arms,)*
            _ => __finish(__ctf::Err(__source.invalid(__ctf::Invalid::Unbound))),
        }
    };
    event_set(item, quote!(&[#(#classes),*]), decode)
}

/// Implements `InStream` for each event and for the enum. Their lifetimes are left unrelated.
fn writable(item: &Item<'_>, events: &[Listed<'_>]) -> TokenStream {
    let stream = item.at(quote!('_));
    let encode = |event| quote!(__ctf::CtfEvent::encode_event(#event, __out, __around));
    let lacks = |event| quote!(__ctf::CtfEvent::lacks(#event, __index));
    let each = events.iter().enumerate().map(|(index, event)| {
        let (ty, this) = (with_lifetime(event.ty, parse_quote!('_)), quote!(self));
        let bodies = [quote!(#index), encode(this.clone()), lacks(this)];
        let items = in_stream(quote!(#index..#index + 1), bodies);
        quote!(#[automatically_derived] impl __ctf::InStream<#stream> for #ty { #items })
    });
    let (idents, count) = (events.iter().map(|it| it.ident).collect::<Vec<_>>(), events.len());
    let indexes = 0..count;
    let matched =
        |body: TokenStream| quote!(match *self { #(Self::#idents(ref __event) => #body,)* });
    let bodies = [
        quote!(match *self { #(Self::#idents(_) => #indexes,)* }),
        matched(encode(quote!(__event))),
        matched(lacks(quote!(__event))),
    ];
    each.chain([in_own_stream(item, count, bodies)]).collect()
}

/// Implements `InStream` for an enum of `count` events.
pub(crate) fn in_own_stream(
    item: &Item<'_>,
    count: usize,
    bodies: [TokenStream; 3],
) -> TokenStream {
    let stream = item.at(quote!('_));
    item.implement(quote!(InStream<#stream>), in_stream(quote!(0..#count), bodies))
}

/// The items of `InStream`, around the bodies of its three methods.
fn in_stream(indexes: TokenStream, [index, encode, lacks]: [TokenStream; 3]) -> TokenStream {
    quote! {
        const INDEXES: ::core::ops::Range<usize> = #indexes;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn class_index(&self) -> usize { #index }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn encode_listed(
            &self,
            __out: &mut __ctf::Encoder<'_>,
            __around: &__ctf::Around<'_>,
        ) -> __ctf::Encoded { #encode }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn listed_lacks(&self, __index: __ctf::Option<usize>) -> bool { #lacks }
    }
}
