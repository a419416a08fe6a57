//! The derive macros for CTF events. Use them as `ctf-reader` and `ctf-writer` re-export them:
//! `CtfEvent`, `CtfType` and `CtfStream`.
//!
//! A derive cannot tell which crate re-exported it, so each has one entry point for each of the two.
//! Both implement the same traits, and one struct can serve a reader and a writer.
//!
//! ```
//! use ctf_writer::CtfEvent;
//!
//! #[derive(CtfEvent)]
//! struct ButtonPress {
//!     #[ctf(bits = 3)]
//!     button: u8,
//! }
//!
//! assert_eq!(ButtonPress::NAME, "button_press");
//! ```

mod attributes;
mod enums;
mod event;
mod event_enum;
mod exact;
mod fields;
mod generics;
mod item;
mod recursion;
mod stream;
mod types;
mod value;
mod wrapper;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Path, parse_quote};

use item::Item;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Derive {
    Event,
    Type,
    Stream,
}

fn derive(input: TokenStream, front: Path, derive: Derive) -> TokenStream {
    let expanded = syn::parse::<DeriveInput>(input).and_then(|mut input| {
        let recursion = recursion::cut(&mut input).map(syn::Error::into_compile_error);
        let item = Item::new(&input, derive == Derive::Event)?;
        let impls = match (derive, &input.data) {
            (Derive::Event, Data::Struct(data)) => event::expand(&item, &data.fields),
            (Derive::Event, Data::Enum(data)) => event_enum::expand(&item, data),
            (Derive::Event, Data::Union(data)) => {
                Err(syn::Error::new_spanned(data.union_token, "an event is a struct or an enum"))
            }
            (Derive::Type, _) => types::expand(&item),
            (Derive::Stream, Data::Enum(data)) if stream::declares_events(data) => {
                event_enum::expand(&item, data)
            }
            (Derive::Stream, _) => stream::expand(&item),
        }?;
        let front = item.attributes.krate.as_ref().unwrap_or(&front);
        Ok(quote! {
            #recursion
            #[allow(unused_variables, unused_qualifications, clippy::all)]
            const _: () = {
                use #front::__private::{self as __ctf, Lacking as _};
                #impls
            };
        })
    });
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

macro_rules! entry_points {
    ($($(#[$doc:meta])* $expand:path: $reader:ident $read:ident, $writer:ident $write:ident;)*) => {$(
        $(#[$doc])*
        #[proc_macro_derive($reader, attributes(ctf, ctf_exact))]
        pub fn $read(input: TokenStream) -> TokenStream {
            derive(input, parse_quote!(::ctf_reader), $expand)
        }

        $(#[$doc])*
        #[proc_macro_derive($writer, attributes(ctf, ctf_exact))]
        pub fn $write(input: TokenStream) -> TokenStream {
            derive(input, parse_quote!(::ctf_writer), $expand)
        }
    )*};
}

entry_points! {
    /// Makes a struct, or each variant of an enum, an event with an encoder, a decoder and
    /// metadata. Such a struct can also be a field, and such an enum is a stream.
    ///
    /// On an event, `#[ctf(...)]` takes `name = "text"` (by default its own, in snake case),
    /// `log_level = N` or `error`, `warn`, `info`, `debug` or `trace`, `emf_uri = "text"` and
    /// `rename_all = "case"`. A struct also takes `align = BITS`, `default`, `transparent` and
    /// `crate = path`. On a field:
    ///
    /// | Attribute | Meaning |
    /// |---|---|
    /// | `name = "text"`, `rename = "text"` | The name in the trace. |
    /// | `skip` | It is not written, and is read as its default. |
    /// | `default`, `default = path` | Its value if the trace lacks it. |
    /// | `flatten` | The fields of this struct stand in its place. |
    /// | `display`, `debug` | It is written as text, without allocating. |
    /// | `as = Type` | It is stored as that type, by `Clone` and `TryInto`. |
    /// | `with = Type` | It is stored as that `CtfAdapter` says. |
    /// | `bits = N`, `align = BITS` | The width and the alignment. |
    /// | `byte_order = big` or `little` | Another order than the trace's. |
    /// | `base = 2`, `8`, `10` or `16` | How readers show an integer. |
    /// | `labels("A" = 1, "B" = 2..=5)` | Names for an integer's values. |
    /// | `encoding = ascii` or `utf8` | That of a text, or of an integer that is a character. |
    /// | `clock` | The integer is a reading of the stream's clock. |
    /// | `unit = BITS` | A GNU bit field, in CTF 1.6. |
    /// | `len = N` or `len = field` | A length that is fixed, or in an earlier field. |
    /// | `len_bits = N` | The width of a length that is made for the field. |
    /// | `tag = field` | The earlier enum that chooses the variant. |
    /// | `context` | The struct in this field is the event's own context. |
    Derive::Event: ReaderEvent reader_event, WriterEvent writer_event;

    /// Lets a type be a field of an event: a struct, a newtype, an enum without data (a CTF
    /// enumeration) or an enum with data (a CTF variant).
    ///
    /// Fields take the same attributes as in a `CtfEvent`. A newtype or an enum without data takes
    /// them too, as defaults for every field of that type. An enum's variants take `name = "text"`.
    /// Variants of an enum with data also take `label = "text"` or `values(1, 3..=5)`, which say
    /// what tag selects them. Any type can be stored as a whole with `display`, `debug`, `as` or
    /// `with`.
    Derive::Type: ReaderType reader_type, WriterType writer_type;

    /// Lists the events of a stream, one in each variant of an enum, and fixes their ids.
    ///
    /// Ids count up from 0, or continue from a variant's `#[ctf(id = N)]`. On the enum,
    /// `#[ctf(...)]` takes `context = Type`, `packet_context = Type`, `id = N`, `byte_order = big`
    /// or `little`, and `crate = path`.
    Derive::Stream: ReaderStream reader_stream, WriterStream writer_stream;
}
