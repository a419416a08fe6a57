//! `#[ctf_exact(...)]`, with which generated code gives a stream the headers of its metadata file.
//!
//! Each list names the fields of a header in the order of the stream, with no nesting left.
//! docs/build-rs.md describes the words.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Error, Ident, LitInt, LitStr, Result, Token, Type, parenthesized};

const MAGIC: u64 = 0xC1FC_1FC1;
/// The values that the writer has for a packet and for an event.
const PACKET_ROLES: &[&str] = &[
    "stream_id",
    "packet_size",
    "content_size",
    "begin_time",
    "end_time",
    "discarded",
    "sequence",
];
const EVENT_ROLES: &[&str] = &["id", "time"];

#[derive(Default)]
pub(crate) struct Exact {
    ticks_per_second: u64,
    restarts_clock: bool,
    packet: Vec<Step>,
    /// The forms of the event header. The first that can hold an event's id and time is used.
    headers: Vec<Vec<Step>>,
    context: Vec<Step>,
}

enum Step {
    Align(u64),
    Uuid(u128),
    /// A field of the caller's context.
    Field(Ident),
    Number(Number),
}

/// An integer that the writer fills in.
struct Number {
    role: Ident,
    bits: u32,
    align: u32,
    order: Option<TokenStream>,
    /// The value, if the integer is a constant.
    value: u64,
    /// The ranges of ids that the field may hold. Empty means every id that fits.
    ids: Vec<(u32, u32)>,
}

impl Exact {
    /// Returns `None` if the stream has no such attribute.
    pub(crate) fn parse(attributes: &[Attribute]) -> Result<Option<Self>> {
        let mut parsed = None;
        for attribute in attributes.iter().filter(|it| it.path().is_ident("ctf_exact")) {
            let exact = parsed.get_or_insert_with(Self::default);
            attribute.parse_nested_meta(|meta| exact.add(&meta))?;
        }
        Ok(parsed)
    }

    fn add(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "ticks_per_second" => self.ticks_per_second = integer(meta)?,
            "restarts_clock" => self.restarts_clock = true,
            "packet" => self.packet = steps(meta, PACKET_ROLES)?,
            "header" => self.headers.push(steps(meta, EVENT_ROLES)?),
            "context" => self.context = steps(meta, &[])?,
            _ => {
                let keys = "`ticks_per_second`, `restarts_clock`, `packet`, `header` or `context`";
                return Err(meta.error(format!("expected {keys}")));
            }
        }
        Ok(())
    }

    /// The items of `CtfStream` that an exact stream overrides.
    pub(crate) fn items(&self, context: &Type, packet_context: &Type) -> TokenStream {
        let Self { ticks_per_second, restarts_clock, .. } = *self;
        let narrowest = |role| widths(&self.packet, role).min().unwrap_or(0);
        let [stream_id, packet_size, content_size, discarded] =
            ["stream_id", "packet_size", "content_size", "discarded"].map(narrowest);
        let begin_time = widths(&self.packet, "begin_time").max().unwrap_or(0);
        let starts_on_byte = !self.headers.is_empty()
            && self.headers.iter().all(|it| matches!(it[..], [Step::Align(8..), ..]));

        let is_timed = self.headers.iter().any(|it| widths(it, "time").next().is_some());
        let forms: Vec<_> = (self.headers.iter())
            .map(|steps| {
                let time_bits =
                    widths(steps, "time").max().unwrap_or(if is_timed { 0 } else { 64 });
                let longest_step = u64::MAX.checked_shr(64 - time_bits).unwrap_or(0);
                (holds_id(steps), longest_step, encode(steps, context))
            })
            .collect();
        let mut widest_first: Vec<_> = forms.iter().collect();
        widest_first.sort_by_key(|(_, longest_step, _)| std::cmp::Reverse(*longest_step));
        let longest = widest_first.iter().map(|(holds, step, _)| quote!(if #holds { #step } else));
        let headers = forms.iter().map(
            |(holds, step, fields)| quote!(if (#holds) && __roles.step <= #step { #fields } else),
        );
        let otherwise = (!forms.is_empty()).then(
            || quote!(__ctf::Format::PLAIN.blame(__ctf::Err::<(), _>(__ctf::Cause::TooBig))?;),
        );
        let (packet, rest) = (encode(&self.packet, packet_context), encode(&self.context, context));
        let enter = quote! {
            let __lookup = |__idents: &[&str]| __ctf::CtfType::lookup(__context, __idents, __ctf::Format::PLAIN);
            let __around = &__around.enter(__ctf::None, &__lookup);
        };
        quote! {
            const EXACT: __ctf::Option<__ctf::Exact> = __ctf::Some(__ctf::Exact {
                stream_id_bits: #stream_id,
                packet_size_bits: #packet_size,
                content_size_bits: #content_size,
                begin_time_bits: #begin_time,
                discarded_bits: #discarded,
                ticks_per_second: #ticks_per_second,
                restarts_clock: #restarts_clock,
                starts_on_byte: #starts_on_byte,
            });

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn longest_step(__id: u32) -> u64 {
                #(#longest)* { u64::MAX }
            }

            #[inline(never)]
            fn encode_packet_start(
                __roles: &__ctf::PacketRoles,
                __context: &<Self as __ctf::CtfStream>::PacketContext,
                __out: &mut __ctf::Encoder<'_>,
            ) -> __ctf::Encoded {
                let __around = &__ctf::Around::NOTHING;
                #enter
                #packet
                __ctf::Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn encode_event_start(
                __roles: __ctf::EventRoles,
                __context: &<<Self as __ctf::CtfStream>::Context as __ctf::CtfType>::At<'_>,
                __out: &mut __ctf::Encoder<'_>,
                __around: &__ctf::Around<'_>,
            ) -> __ctf::Encoded {
                let __id = __roles.id;
                #enter
                #(#headers)* { #otherwise }
                #rest
                __ctf::Ok(())
            }
        }
    }
}

fn numbers<'a>(steps: &'a [Step], role: &'a str) -> impl Iterator<Item = &'a Number> {
    steps.iter().filter_map(move |step| match step {
        Step::Number(number) if number.role == role => Some(number),
        _ => None,
    })
}

fn widths<'a>(steps: &'a [Step], role: &'a str) -> impl Iterator<Item = u32> {
    numbers(steps, role).map(|number| number.bits)
}

/// An expression that says whether this form of the header can hold `__id`.
fn holds_id(steps: &[Step]) -> TokenStream {
    match numbers(steps, "id").last() {
        None => quote!(true),
        Some(Number { ids, bits, .. }) if ids.is_empty() => {
            let most = u32::MAX >> 32u32.saturating_sub(*bits);
            quote!(__id <= #most)
        }
        Some(Number { ids, .. }) => {
            let tests = ids.iter().map(|(low, high)| quote!((#low..=#high).contains(&__id)));
            quote!(#(#tests)||*)
        }
    }
}

/// The statements that write `steps`, whose fields are those of `context`.
fn encode(steps: &[Step], context: &Type) -> TokenStream {
    let least_bytes = steps.iter().map(|it| if let Step::Number(it) = it { it.bits } else { 0 });
    let least_bytes = least_bytes.sum::<u32>() as usize / 8;
    let checked = |call| quote!(__ctf::Format::PLAIN.blame(#call)?;);
    let statements = steps.iter().enumerate().map(|(index, step)| match step {
        // One check for room after the alignment lets the compiler drop that of each field.
        Step::Align(bits) if index == 0 => {
            checked(quote!(__out.align(#bits).and_then(|()| __out.reserve(#least_bytes))))
        }
        Step::Align(bits) => checked(quote!(__out.align(#bits))),
        Step::Uuid(uuid) => checked(quote!(__out.bytes(&const { #uuid.to_be_bytes() }))),
        Step::Field(ident) => {
            let name = ident.unraw().to_string();
            let members = quote!(<#context as __ctf::CtfType>::TYPE.as_struct().unwrap().members);
            let format = quote!(const { __ctf::member(#members, #name).unwrap().field.format });
            quote!(__ctf::CtfType::encode(&__context.#ident, __out, #format, __around)?;)
        }
        Step::Number(Number { role, bits, align, order, value, .. }) => {
            let value = match role.to_string().as_str() {
                "magic" => quote!(#MAGIC),
                "constant" => quote!(#value),
                _ => quote!(u64::from(__roles.#role)),
            };
            let order = order.clone().unwrap_or(quote!(__out.order));
            let layout = quote!(__ctf::Layout { size_bits: #bits, alignment_bits: #align });
            checked(quote!(__out.low_bits(#value, #layout, #order)))
        }
    });
    statements.collect()
}

fn steps(list: &ParseNestedMeta<'_>, roles: &[&str]) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    list.parse_nested_meta(|meta| {
        let key = meta.path.require_ident()?.clone();
        steps.push(match key.to_string().as_str() {
            "align" => Step::Align(power_of_two(&meta)?.into()),
            "field" => Step::Field(meta.value()?.call(Ident::parse_any)?),
            "uuid" => {
                let text: LitStr = meta.value()?.parse()?;
                let uuid = u128::from_str_radix(&text.value().replace('-', ""), 16);
                Step::Uuid(uuid.map_err(|_| Error::new(text.span(), "it is no UUID"))?)
            }
            "magic" | "constant" => Step::Number(number(key, &meta)?),
            role if roles.contains(&role) => Step::Number(number(key, &meta)?),
            _ => {
                let words = [&["align", "field", "uuid", "magic", "constant"], roles].concat();
                return Err(meta.error(format!("expected one of `{}`", words.join("`, `"))));
            }
        });
        Ok(())
    })?;
    Ok(steps)
}

fn number(role: Ident, list: &ParseNestedMeta<'_>) -> Result<Number> {
    let mut number = Number { role, bits: 0, align: 0, order: None, value: 0, ids: Vec::new() };
    list.parse_nested_meta(|meta| {
        match meta.path.require_ident()?.to_string().as_str() {
            "bits" => number.bits = integer(&meta)?,
            "align" => number.align = power_of_two(&meta)?,
            "value" => number.value = integer(&meta)?,
            "big" => number.order = Some(quote!(__ctf::ByteOrder::Big)),
            "little" => number.order = Some(quote!(__ctf::ByteOrder::Little)),
            "ids" => {
                let content;
                parenthesized!(content in meta.input);
                let ranges = content.parse_terminated(
                    |input| {
                        let low = input.parse::<LitInt>()?.base10_parse()?;
                        input.parse::<Token![..=]>()?;
                        Ok((low, input.parse::<LitInt>()?.base10_parse()?))
                    },
                    Token![,],
                )?;
                number.ids = ranges.into_iter().collect();
            }
            _ => {
                return Err(
                    meta.error("expected `bits`, `align`, `value`, `big`, `little` or `ids`")
                );
            }
        }
        Ok(())
    })?;
    if !(1..=64).contains(&number.bits) {
        return Err(Error::new(number.role.span(), "it needs `bits`, from 1 to 64"));
    }
    if number.align == 0 {
        number.align = if number.bits.is_multiple_of(8) { 8 } else { 1 };
    }
    Ok(number)
}

fn integer<T: std::str::FromStr<Err: std::fmt::Display>>(meta: &ParseNestedMeta<'_>) -> Result<T> {
    meta.value()?.parse::<LitInt>()?.base10_parse()
}

fn power_of_two(meta: &ParseNestedMeta<'_>) -> Result<u32> {
    Some(integer::<u32>(meta)?)
        .filter(|it| it.is_power_of_two())
        .ok_or_else(|| meta.error("it must be a power of two, in bits"))
}
