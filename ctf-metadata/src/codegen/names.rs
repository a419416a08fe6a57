//! Identifiers and comments from names in metadata, which may hold anything.
//!
//! These rules are public API, because programs refer to the identifiers that they produce.

use std::collections::{HashMap, HashSet};

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::Member;

/// Types that the including module is likely to need.
#[rustfmt::skip]
const PRELUDE: &[&str] = &[
    "Self", "AsMut", "AsRef", "Box", "Clone", "Copy", "Default", "Drop", "Eq", "Err", "Extend", "Fn",
    "From", "Future", "Into", "Iterator", "None", "Ok", "Option", "Ord", "Result", "Send", "Sized",
    "Some", "String", "Sync", "Vec",
];

/// The identifiers of one namespace. The first request for a name gets it unchanged, and later
/// requests get a numeric suffix.
#[derive(Debug, Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// The latest number of each stem.
    numbers: HashMap<String, u64>,
}

impl Names {
    /// A type or a variant. `kind` goes before a name that cannot start one.
    pub(super) fn camel(&mut self, name: &str, kind: &str) -> Ident {
        let mut stem = words(name).to_upper_camel_case();
        if PRELUDE.contains(&stem.as_str()) {
            stem += kind;
        }
        self.claim(started(stem, kind, ""), "")
    }

    pub(super) fn snake(&mut self, name: &str) -> Ident {
        let mut stem = started(words(name).to_snake_case(), "field", "_");
        // These keywords cannot be raw identifiers.
        if matches!(stem.as_str(), "self" | "super" | "crate") {
            stem.push('_');
        }
        self.claim(stem, "_")
    }

    pub(super) fn shouted(&mut self, name: &str) -> Ident {
        self.claim(started(words(name).to_shouty_snake_case(), "LABEL", "_"), "_")
    }

    fn claim(&mut self, stem: String, separator: &str) -> Ident {
        let (number, mut name) = (self.numbers.entry(stem.clone()).or_insert(1), stem.clone());
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{}{separator}{number}", stem.trim_end_matches('_'));
        }
        match name == "gen" || syn::parse_str::<Ident>(&name).is_err() {
            true => Ident::new_raw(&name, Span::call_site()),
            false => Ident::new(&name, Span::call_site()),
        }
    }
}

/// The identifiers of a struct's members, and their namespace.
pub(super) fn of_members(members: &[Member]) -> (Vec<Ident>, Names) {
    let mut names = Names::default();
    (members.iter().map(|member| names.snake(member.name())).collect(), names)
}

fn words(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), " ")
}

fn started(stem: String, kind: &str, separator: &str) -> String {
    match stem.chars().next() {
        None => kind.to_owned(),
        Some('0'..='9') => format!("{kind}{separator}{stem}"),
        _ => stem,
    }
}

/// `name` for a comment: printable ASCII that cannot leave its backticks or the comment.
pub(super) fn shown(name: &str) -> String {
    format!("`{}`", name.replace(|c: char| !matches!(c, ' '..='~') || matches!(c, '`' | '*'), "?"))
}

pub(super) fn doc(text: impl AsRef<str>) -> TokenStream {
    let text = format!(" {}", text.as_ref());
    quote!(#[doc = #text])
}
