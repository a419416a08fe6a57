//! The file: streams and their events.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::fields::{Generator, Rust, ctf, order_word};
use super::headers::Headers;
use super::names::{Names, doc, shown};
use super::{Refusal, exact};
use crate::{ByteOrder, EventClass, Length, Metadata, Scope, StreamClass, Struct, Type, Version};

const HEADER: &str = "// Generated from CTF metadata by ctf-metadata.\n";

pub(super) fn source(
    metadata: &Metadata,
    front: &str,
    is_exact: bool,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<String, Refusal> {
    let is_renamed = !matches!(front, "::ctf_reader" | "::ctf_writer");
    let front: syn::Path =
        syn::parse_str(front).map_err(|_| Refusal::new(format_args!("`{front}` is no path")))?;
    if is_exact && metadata.version() == Version::V1_6 {
        let message =
            "an exact writer cannot write CTF 1.6; derived types can, in a layout of their own";
        return Err(Refusal { block: Some("trace"), ..Refusal::new(message) });
    }
    let mut generator = Generator::new(front, is_renamed, default_order(metadata), is_exact);
    // Streams and events choose their names first, so that neither a field nor the filter moves them.
    let streams = metadata.streams();
    let number = |stream: &StreamClass| {
        if streams.len() == 1 { String::new() } else { stream.id().to_string() }
    };
    let enums: Vec<_> =
        streams.iter().map(|it| generator.names.camel(&number(it), "Stream")).collect();
    let structs: Vec<Vec<_>> = streams
        .iter()
        .map(|it| it.events().iter().map(|it| event_ident(it, &mut generator.names)).collect())
        .collect();
    for ((stream, ident), structs) in streams.iter().zip(enums).zip(structs) {
        let events = stream
            .events()
            .iter()
            .zip(structs)
            .filter(|(it, _)| is_wanted(it.name().unwrap_or_default()));
        generator.stream(metadata, stream, &ident, events.collect())?;
    }
    let mut source = HEADER.to_owned();
    for item in generator.items {
        source += "\n";
        let text = prettyplease::unparse(&syn::parse2(item).map_err(Refusal::new)?);
        source.extend(text.split_inclusive('\n').map(tighten_ranges));
    }
    Ok(source)
}

/// Removes the space that the formatter puts after `..=` in an attribute.
fn tighten_ranges(line: &str) -> String {
    let (mut tight, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for c in line.chars() {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        tight.extend((is_quoted || c != ' ' || !tight.ends_with("..=")).then_some(c));
    }
    tight
}

fn event_ident(event: &EventClass, names: &mut Names) -> Ident {
    let name = event.name().filter(|name| name.contains(|c: char| c.is_ascii_alphanumeric()));
    names.camel(name.unwrap_or(&event.id().to_string()), "Event")
}

/// Returns the trace's byte order. CTF 2 has none, so the order of the first number is used.
fn default_order(metadata: &Metadata) -> ByteOrder {
    let mut order = metadata.byte_order();
    let payloads =
        metadata.streams().iter().flat_map(StreamClass::events).filter_map(EventClass::payload);
    for ty in metadata.packet_header().into_iter().chain(payloads.take(1)) {
        ty.walk(&mut |ty| order = order.or(ty.bits().map(|bits| bits.byte_order())));
    }
    order.unwrap_or(ByteOrder::Little)
}

impl Generator {
    fn stream(
        &mut self,
        metadata: &Metadata,
        stream: &StreamClass,
        ident: &Ident,
        events: Vec<(&EventClass, Ident)>,
    ) -> Result<(), Refusal> {
        self.location.enter_stream(stream.id());
        let order = order_word(self.order);
        let mut attributes = vec![quote!(byte_order = #order)];
        if stream.id() != 0 || metadata.streams().len() > 1 {
            let id = self.id(stream.id())?;
            attributes.push(quote!(id = #id));
        }
        // Fields with a role are left out, because the writer supplies its own.
        let own = stream
            .packet_context()
            .map_or(&[][..], Type::members)
            .iter()
            .filter(|it| it.ty().roles().is_empty());
        let own = Type::from(Struct::new(own.cloned()));
        let headers = self.is_exact.then(|| self.headers(metadata, stream, &events)).transpose()?;
        let (packet, common) = match &headers {
            Some(headers) => (&headers.packet_fields, Some(&headers.event_fields)),
            None => (&own, stream.common_context()),
        };
        let contexts = [
            (Scope::PacketContext, quote!(packet_context), Some(packet), "PacketContext"),
            (Scope::CommonContext, quote!(context), common, "Context"),
        ];
        for (scope, key, ty, suffix) in contexts {
            let Some(ty) = ty.filter(|ty| !ty.members().is_empty()) else { continue };
            self.location.enter_scope(scope, ty);
            let Rust { tokens, .. } =
                self.field(ty, &format!("{ident}{suffix}"), &mut Vec::new())?;
            attributes.push(quote!(#key = #tokens));
        }
        let mut can_lack = false;
        stream.event_header().inspect(|it| {
            it.walk(&mut |ty| can_lack |= ty.length() == Some(&Length::PayloadMembers))
        });
        let (mut variants, mut borrows) = (Vec::new(), false);
        for (event, name) in events {
            let rust = self.event(event, &name, can_lack)?;
            let (doc, id, ty) = (event_doc(event), self.id(event.id())?, rust.tokens);
            variants.push(quote!(#doc #[ctf(id = #id)] #name(#ty)));
            borrows |= rust.borrows;
        }
        let doc = doc(format!("The events of stream class {}.", stream.id()));
        let derive = self.derive(quote!(), quote!(CtfStream), attributes);
        let Rust { tokens, .. } = Rust::named(ident, borrows);
        let exact = headers.map(|headers| headers.attributes);
        self.items.push(quote! {
            #doc #derive #exact
            #[allow(clippy::enum_variant_names, clippy::large_enum_variant)]
            pub enum #tokens { #(#variants),* }
        });
        Ok(())
    }

    /// The headers of an exact stream, which must be able to tell `events` apart.
    fn headers(
        &mut self,
        metadata: &Metadata,
        stream: &StreamClass,
        events: &[(&EventClass, Ident)],
    ) -> Result<Headers, Refusal> {
        let events: Vec<_> = events.iter().map(|(event, _)| *event).collect();
        let starts_on_byte =
            exact::check_boundaries(metadata, stream, &events, &mut self.location)?;
        let mut headers =
            Headers::new(metadata, stream, &self.location, self.order, starts_on_byte)?;
        if let Some(event) = events.iter().find(|event| !headers.can_name(event, stream)) {
            self.location.enter_event(event.name());
            return Err(self.location.inexact("an id that no form of the event header can hold"));
        }
        self.location.moved = std::mem::take(&mut headers.moved);
        Ok(headers)
    }

    /// In CTF 1.6, an event `can_lack` any of its fields.
    fn event(
        &mut self,
        event: &EventClass,
        ident: &Ident,
        can_lack: bool,
    ) -> Result<Rust, Refusal> {
        self.location.enter_event(event.name());
        let name = event.name().unwrap_or_default();
        let mut attributes = vec![quote!(name = #name)];
        attributes.extend(
            event.log_level().map(Literal::i64_unsuffixed).map(|it| quote!(log_level = #it)),
        );
        attributes.extend(event.emf_uri().map(|uri| quote!(emf_uri = #uri)));
        let context = event.specific_context().map(|ty| {
            self.location.enter_scope(Scope::SpecificContext, ty);
            self.field(ty, &format!("{ident}Context"), &mut Vec::new())
        });
        let context = context.transpose()?;
        let empty = Type::from(Struct::new([]));
        let payload = event.payload().unwrap_or(&empty);
        self.location.enter_scope(Scope::Payload, payload);
        let mut body = self.members(payload, ident, can_lack, &mut attributes)?;
        if let Some(Rust { tokens, borrows }) = &context {
            let (doc, marker) = (doc("The event's own context."), ctf(&[quote!(context)]));
            let name = body.names.snake("context");
            body.fields.insert(0, quote!(#doc #marker pub #name: #tokens));
            body.borrows |= borrows;
        }
        let (rust, fields) = (Rust::named(ident, body.borrows), body.fields);
        let fields = if event.payload().is_none() && context.is_none() {
            quote!(;)
        } else {
            quote!({ #(#fields),* })
        };
        let (doc, ty) = (event_doc(event), &rust.tokens);
        let derive = self.derive(quote!(Default,), quote!(CtfEvent), attributes);
        self.items.push(quote!(#doc #derive pub struct #ty #fields));
        Ok(rust)
    }

    fn id(&self, id: u64) -> Result<Literal, Refusal> {
        u32::try_from(id)
            .map(Literal::u32_unsuffixed)
            .map_err(|_| self.location.refusal("an id of over 32 bits"))
    }
}

fn event_doc(event: &EventClass) -> TokenStream {
    doc(match event.name() {
        Some(name) => format!("The event {}.", shown(name)),
        None => format!("The event with the id {}.", event.id()),
    })
}
