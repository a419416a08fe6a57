//! Parses `#[ctf(...)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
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
    /// Zero if it is not given.
    pub(crate) bits: u32,
    pub(crate) align: Option<u32>,
    pub(crate) byte_order: Option<TokenStream>,
    pub(crate) context: Option<Type>,
    pub(crate) packet_context: Option<Type>,
    pub(crate) values: Vec<(i128, i128)>,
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

    /// Refuses every key that is in none of `allowed`. `place` says what they stand on.
    pub(crate) fn allow(&self, place: &str, allowed: &[&[&str]]) -> Result<()> {
        let allowed = allowed.concat();
        match self.keys.iter().find(|key| !allowed.iter().any(|name| key == name)) {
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
        let key = meta.path.require_ident()?.clone();
        if key != "len" && self.keys.contains(&key) {
            return Err(meta.error(format!("`{key}` is given twice")));
        }
        self.keys.push(key.clone());
        let text = || Ok::<_, Error>(Some(meta.value()?.parse::<LitStr>()?.value()));
        match key.to_string().as_str() {
            "crate" => self.krate = Some(meta.value()?.parse()?),
            "name" => self.name = text()?,
            "label" => self.label = text()?,
            "emf_uri" => self.emf_uri = text()?,
            "log_level" => self.log_level = Some(meta.value()?.parse::<LitInt>()?.base10_parse()?),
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
                let order = word(meta, [("big", quote!(Big)), ("little", quote!(Little))])?;
                self.byte_order.insert(quote!(__ctf::Some(__ctf::ByteOrder::#order))).clone()
            }
            "encoding" => {
                let encoding = word(meta, [("utf8", quote!(Utf8)), ("ascii", quote!(Ascii))])?;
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
            // `allow` refuses it, with the keys that do belong there.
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

/// One of two words, with or without quotes.
fn word(meta: &ParseNestedMeta<'_>, words: [(&str, TokenStream); 2]) -> Result<TokenStream> {
    let input = meta.value()?;
    let span = input.span();
    let found = match input.peek(LitStr) {
        true => input.parse::<LitStr>()?.value(),
        false => input.parse::<Ident>()?.to_string(),
    };
    let refusal = Error::new(span, format!("it must be `{}` or `{}`", words[0].0, words[1].0));
    words.into_iter().find(|(word, _)| *word == found).map(|(_, tokens)| tokens).ok_or(refusal)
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
