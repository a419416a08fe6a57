//! Parses `#[ctf(...)]`.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase};
use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Ident, LitInt, LitStr, Path, Result, Token, Type, parenthesized};

/// The attributes that say how a value is stored.
pub(crate) const FORMAT: &[&str] = &[
    "bits",
    "align",
    "byte_order",
    "base",
    "labels",
    "encoding",
    "clock",
    "unit",
    "len",
    "len_bits",
];

/// The attributes that store a value as another type.
pub(crate) const CONVERSIONS: &[&str] = &["display", "debug", "as", "with"];
pub(crate) const EVENT: &[&str] = &["name", "log_level", "emf_uri"];

/// LTTng's numbers for the levels of `log` and `tracing`.
const LOG_LEVELS: &[(&str, i64)] =
    &[("error", 3), ("warn", 4), ("info", 6), ("debug", 13), ("trace", 14)];

type Rename = fn(&str) -> String;

/// serde's values of `rename_all`.
const CASES: &[(&str, Rename)] = &[
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("PascalCase", str::to_upper_camel_case),
    ("camelCase", str::to_lower_camel_case),
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("SCREAMING-KEBAB-CASE", str::to_shouty_kebab_case),
];

pub(crate) enum Conversion {
    /// By `Display` or by `Debug`.
    Text(Ident),
    As(Type),
    With(Type),
}

/// What makes the value of a field that is not read.
#[derive(Clone)]
pub(crate) enum Fallback {
    Trait,
    Function(Path),
}

#[derive(Default)]
pub(crate) struct Attributes {
    /// Each key as written.
    keys: Vec<Ident>,
    pub(crate) krate: Option<Path>,
    pub(crate) name: Option<String>,
    pub(crate) label: Option<String>,
    pub(crate) emf_uri: Option<String>,
    pub(crate) log_level: Option<i64>,
    pub(crate) id: Option<u32>,
    /// The width from `bits`, or zero if it is not given.
    pub(crate) bits: u32,
    pub(crate) align: Option<u32>,
    pub(crate) byte_order: Option<TokenStream>,
    pub(crate) context: Option<Type>,
    pub(crate) packet_context: Option<Type>,
    pub(crate) values: Vec<(i128, i128)>,
    pub(crate) conversion: Option<Conversion>,
    pub(crate) default: Option<Fallback>,
    pub(crate) is_skipped: bool,
    rename_all: Option<Rename>,
    /// The lengths and the tag that are other fields.
    pub(crate) references: Vec<Reference>,
    lengths: Vec<TokenStream>,
    /// Initialisers for the other fields of a `Format`.
    settings: Vec<TokenStream>,
}

/// `a.b`, `super::a` or `common_context::a`.
#[derive(Clone)]
pub(crate) struct Reference {
    start: TokenStream,
    pub(crate) is_sibling: bool,
    pub(crate) idents: Vec<Ident>,
}

impl Attributes {
    pub(crate) fn parse<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> Result<Self> {
        let mut parsed = Self::default();
        for attribute in attributes.into_iter().filter(|it| it.path().is_ident("ctf")) {
            attribute.parse_nested_meta(|meta| parsed.add(&meta))?;
        }
        Ok(parsed)
    }

    /// Parses a field's attributes. A `PhantomData` without any is skipped, because it holds
    /// nothing.
    pub(crate) fn of_field(field: &syn::Field) -> Result<Self> {
        let mut parsed = Self::parse(&field.attrs)?;
        let is_marker = matches!(&field.ty, Type::Path(it)
            if it.path.segments.last().is_some_and(|last| last.ident == "PhantomData"));
        parsed.is_skipped |= is_marker && parsed.keys.is_empty();
        Ok(parsed)
    }

    /// Refuses every key that is not in `allowed`. `place` describes the annotated item for the
    /// message.
    pub(crate) fn allow(&self, place: &str, allowed: &[&[&str]]) -> Result<()> {
        self.allow_also(place, allowed, &[])
    }

    /// Like `allow`, but also accepts the keys in `unlisted`, which the message does not suggest.
    pub(crate) fn allow_also(
        &self,
        place: &str,
        allowed: &[&[&str]],
        unlisted: &[&str],
    ) -> Result<()> {
        let allowed = allowed.concat();
        match self.keys.iter().find(|key| !allowed.iter().chain(unlisted).any(|name| key == name)) {
            Some(key) => Err(Error::new(
                key.span(),
                format!("{place} has no attribute `{key}`; it takes `{}`", allowed.join("`, `")),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn key(&self, name: &str) -> Option<&Ident> {
        self.keys.iter().find(|key| *key == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.key(name).is_some()
    }

    /// The name of a field or variant of the type that has these attributes.
    pub(crate) fn rename(&self, ident: &Ident) -> String {
        let name = ident.unraw().to_string();
        self.rename_all.map(|rename| rename(&name)).unwrap_or(name)
    }

    /// Where a mistake in the format is shown; `None` if there is no format to get wrong.
    pub(crate) fn format_span(&self) -> Option<Span> {
        let is_format = |key: &&Ident| *key == "tag" || FORMAT.iter().any(|name| key == name);
        self.keys.iter().find(is_format).map(Ident::span)
    }

    /// A `Format`. `more` are further initialisers, each with its comma.
    pub(crate) fn format(&self, more: TokenStream) -> TokenStream {
        let (settings, lengths) = (&self.settings, &self.lengths);
        let lengths = (!lengths.is_empty()).then(|| quote!(lengths: &[#(#lengths),*],));
        quote!(__ctf::Format { #more #lengths #(#settings,)* ..__ctf::Format::PLAIN })
    }

    fn add(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let key = match meta.path.require_ident()? {
            // `rename` is serde's spelling of `name`.
            key if key == "rename" => Ident::new("name", key.span()),
            key => key.clone(),
        };
        if key != "len" && self.keys.contains(&key) {
            return Err(meta.error(format!("`{key}` is given twice")));
        }
        let is_conversion = |key: &Ident| CONVERSIONS.iter().any(|name| key == name);
        if let Some(other) = self.keys.iter().find(|it| is_conversion(it) && is_conversion(&key)) {
            return Err(meta.error(format!("`{key}` and `{other}` exclude each other")));
        }
        self.keys.push(key.clone());
        let style = |name| Some(Conversion::Text(Ident::new(name, Span::call_site())));
        let text = || Ok::<_, Error>(Some(meta.value()?.parse::<LitStr>()?.value()));
        match key.to_string().as_str() {
            "crate" => self.krate = Some(meta.value()?.parse()?),
            "name" => self.name = text()?,
            "label" => self.label = text()?,
            "emf_uri" => self.emf_uri = text()?,
            "log_level" => self.log_level = Some(log_level(meta.value()?)?),
            "rename_all" => self.rename_all = Some(word(meta.value()?, CASES)?),
            "skip" => self.is_skipped = true,
            "flatten" | "transparent" => {}
            "default" if !meta.input.peek(Token![=]) => self.default = Some(Fallback::Trait),
            "default" => self.default = Some(Fallback::Function(maybe_quoted(meta.value()?)?)),
            "display" => self.conversion = style("Display"),
            "debug" => self.conversion = style("Debug"),
            "as" => self.conversion = Some(Conversion::As(maybe_quoted(meta.value()?)?)),
            "with" => self.conversion = Some(Conversion::With(maybe_quoted(meta.value()?)?)),
            "id" => self.id = Some(number(meta, |_| true, "")?),
            "context" if !meta.input.peek(Token![=]) => {}
            "context" => self.context = Some(meta.value()?.parse()?),
            "packet_context" => self.packet_context = Some(meta.value()?.parse()?),
            "values" => self.values = list(meta, range)?,
            "len" => self.add_length(meta.value()?)?,
            _ => {
                let value = self.setting(&key.to_string(), meta)?;
                self.settings.push(quote!(#key: #value));
            }
        }
        Ok(())
    }

    fn add_length(&mut self, input: ParseStream<'_>) -> Result<()> {
        if input.peek(LitInt) {
            let count: u64 = input.parse::<LitInt>()?.base10_parse()?;
            self.lengths.push(quote!(__ctf::Length::Fixed(#count)));
        } else {
            let reference = Reference::parse(input)?;
            self.lengths.push(quote!(__ctf::Length::Field(#reference)));
            self.references.push(reference);
        }
        Ok(())
    }

    /// The value of the `Format` field that is called `key`.
    fn setting(&mut self, key: &str, meta: &ParseNestedMeta<'_>) -> Result<TokenStream> {
        let number = |is_valid: fn(u32) -> bool, rule| number(meta, is_valid, rule);
        Ok(match key {
            "bits" => {
                self.bits = number(|it| (1..=128).contains(&it), "from 1 to 128")?;
                self.bits.into_token_stream()
            }
            "len_bits" => number(|it| (1..=64).contains(&it), "from 1 to 64")?.into_token_stream(),
            "base" => {
                number(|it| matches!(it, 2 | 8 | 10 | 16), "2, 8, 10 or 16")?.into_token_stream()
            }
            "unit" => {
                number(|it| matches!(it, 8 | 16 | 32 | 64), "8, 16, 32 or 64")?.into_token_stream()
            }
            "align" => {
                self.align = Some(number(u32::is_power_of_two, "a power of two, in bits")?);
                self.align.into_token_stream()
            }
            "byte_order" => {
                let order =
                    word(meta.value()?, &[("big", quote!(Big)), ("little", quote!(Little))])?;
                self.byte_order.insert(quote!(__ctf::Some(__ctf::ByteOrder::#order))).clone()
            }
            "encoding" => {
                let encoding =
                    word(meta.value()?, &[("utf8", quote!(Utf8)), ("ascii", quote!(Ascii))])?;
                quote!(__ctf::Some(__ctf::Encoding::#encoding))
            }
            "clock" => quote!(true),
            "labels" => {
                let labels = list(meta, label)?;
                quote!(&[#(#labels),*])
            }
            "tag" => {
                let reference = Reference::parse(meta.value()?)?;
                self.references.push(reference.clone());
                quote!(__ctf::Some(#reference))
            }
            // Skip an unknown key's value. `allow` rejects the key later, and lists the valid ones.
            _ => {
                while !meta.input.is_empty() && !meta.input.peek(Token![,]) {
                    meta.input.parse::<proc_macro2::TokenTree>()?;
                }
                TokenStream::new()
            }
        })
    }
}

impl Reference {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (mut levels, mut scope) = (0usize, None);
        while input.peek2(Token![::]) {
            let word = Ident::parse_any(input)?;
            match (word.to_string().as_str(), levels, &scope) {
                ("super", _, None) => levels += 1,
                ("packet_context", 0, None) => scope = Some(quote!(PacketContext)),
                ("common_context", 0, None) => scope = Some(quote!(CommonContext)),
                ("specific_context", 0, None) => scope = Some(quote!(SpecificContext)),
                _ => {
                    let starts =
                        "`super`, `packet_context`, `common_context` or `specific_context`";
                    return Err(Error::new(word.span(), format!("a path can start with {starts}")));
                }
            }
            input.parse::<Token![::]>()?;
        }
        let idents = Punctuated::<Ident, Token![.]>::parse_separated_nonempty(input)?;
        Ok(Self {
            is_sibling: levels == 0 && scope.is_none(),
            start: scope.unwrap_or(quote!(Above(#levels))),
            idents: idents.into_iter().collect(),
        })
    }
}

impl ToTokens for Reference {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (start, idents) = (&self.start, self.idents.iter().map(|it| it.unraw().to_string()));
        tokens.extend(
            quote!(&__ctf::Reference { start: __ctf::Start::#start, idents: &[#(#idents),*] }),
        );
    }
}

fn number(meta: &ParseNestedMeta<'_>, is_valid: fn(u32) -> bool, rule: &str) -> Result<u32> {
    let literal: LitInt = meta.value()?.parse()?;
    let refusal = || Error::new(literal.span(), format!("it must be {rule}"));
    Some(literal.base10_parse()?).filter(|&value| is_valid(value)).ok_or_else(refusal)
}

fn log_level(input: ParseStream<'_>) -> Result<i64> {
    if input.peek(LitInt) {
        input.parse::<LitInt>()?.base10_parse()
    } else {
        word(input, LOG_LEVELS)
    }
}

/// A type or a path, which serde's users put in quotes.
fn maybe_quoted<T: Parse>(input: ParseStream<'_>) -> Result<T> {
    if input.peek(LitStr) { input.parse::<LitStr>()?.parse() } else { input.parse() }
}

/// The meaning of one of `words`, with or without quotes.
fn word<T: Clone>(input: ParseStream<'_>, words: &[(&str, T)]) -> Result<T> {
    let span = input.span();
    let found = match input.peek(LitStr) {
        true => input.parse::<LitStr>()?.value(),
        false => input.parse::<Ident>()?.to_string(),
    };
    let known: Vec<_> = words.iter().map(|(word, _)| *word).collect();
    let refusal = || Error::new(span, format!("it must be `{}`", known.join("` or `")));
    words.iter().find(|(word, _)| *word == found).map(|(_, it)| it.clone()).ok_or_else(refusal)
}

fn list<T>(meta: &ParseNestedMeta<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let content;
    parenthesized!(content in meta.input);
    Ok(content.parse_terminated(item, Token![,])?.into_iter().collect())
}

fn label(input: ParseStream<'_>) -> Result<TokenStream> {
    let name: LitStr = input.parse()?;
    input.parse::<Token![=]>()?;
    let (low, high) = range(input)?;
    Ok(quote!(__ctf::Label { name: #name, low: #low, high: #high }))
}

/// `1` or `1..=5`.
fn range(input: ParseStream<'_>) -> Result<(i128, i128)> {
    let end = || input.parse::<LitInt>()?.base10_parse();
    let low = end()?;
    Ok((low, if input.parse::<Option<Token![..=]>>()?.is_some() { end()? } else { low }))
}
