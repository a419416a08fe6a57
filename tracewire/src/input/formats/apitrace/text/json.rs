//! Parses JSON that people may have edited. No key is silently ignored, and errors say what was
//! expected.

use std::borrow::Cow;
use std::fmt::{self, Display};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// What is wrong with a line. The caller adds the line's number.
pub(super) type Parsed<T> = Result<T, String>;

/// Unlike `serde_json::Value`, it borrows its text and keeps a key that is given twice.
#[derive(Debug)]
pub(super) enum Json<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Fraction(f64),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Object<'a>),
}

/// A JSON object. Members are removed as they are read, so any that is left over is a mistake.
#[derive(Debug, Default)]
pub(super) struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Json<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Parsed<Self> {
        serde_json::from_slice(line).map_err(|cause| {
            format!("bad JSON: {}", cause.to_string().replace(" at line 1 column", " at column"))
        })
    }

    pub(super) fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = match self {
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Fraction(number) => format!("{number:?}"),
            Self::String(text) => format!("\"{text:.40}\""),
            Self::Array(_) => "an array".into(),
            Self::Object(_) => "an object".into(),
        };
        Err(format!("expected {wanted}, found {found}"))
    }

    pub(super) fn bool(self) -> Parsed<bool> {
        if let Self::Bool(value) = self { Ok(value) } else { self.unexpected("true or false") }
    }

    pub(super) fn integer<T: TryFrom<i128>>(self) -> Parsed<T> {
        let Self::Integer(number) = self else {
            return self.unexpected("an integer of up to 64 bits");
        };
        T::try_from(number).map_err(|_| format!("{number} is out of range"))
    }

    pub(super) fn string(self) -> Parsed<Cow<'a, str>> {
        if let Self::String(text) = self { Ok(text) } else { self.unexpected("a string") }
    }

    /// A string, or `{"string": BASE64}` for one that is not UTF-8.
    pub(super) fn text(self) -> Parsed<Vec<u8>> {
        match self {
            Self::Object(_) => self.members(|object| object.need("string", Self::base64)),
            _ => Ok(self.string()?.into_owned().into()),
        }
    }

    pub(super) fn base64(self) -> Parsed<Vec<u8>> {
        STANDARD.decode(&*self.string()?).map_err(|cause| format!("bad base64: {cause}"))
    }

    pub(super) fn hex<T: TryFrom<u64>>(self) -> Parsed<T> {
        let digits = if let Self::String(text) = &self { text.strip_prefix("0x") } else { None };
        let number =
            digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()?.try_into().ok());
        number.map_or_else(|| self.unexpected("bits in a string such as \"0x1f\""), Ok)
    }

    pub(super) fn list<T>(self, mut read: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let Self::Array(items) = self else { return self.unexpected("an array") };
        let item = |(index, item)| read(item).map_err(|why| format!("[{index}]: {why}"));
        items.into_iter().enumerate().map(item).collect()
    }

    pub(super) fn pair(self) -> Parsed<[Self; 2]> {
        self.list(Ok)?.try_into().map_err(|_| "expected a name and a value".into())
    }

    /// Calls `read` to take the members of an object, and fails if it leaves any.
    pub(super) fn members<T>(self, read: impl FnOnce(&mut Object<'a>) -> Parsed<T>) -> Parsed<T> {
        let Self::Object(mut object) = self else { return self.unexpected("an object") };
        let value = read(&mut object)?;
        object.refuse_rest().map(|()| value)
    }
}

impl<'a> Object<'a> {
    pub(super) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(known, _)| known == key)
    }

    pub(super) fn take<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Json<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let Some(at) = self.0.iter().position(|(known, _)| known == key) else { return Ok(None) };
        let (_, value) = self.0.swap_remove(at);
        if self.has(key) {
            return Err(format!("`{key}` is given twice"));
        }
        read(value).map(Some).map_err(|why| format!("{key}: {why}"))
    }

    pub(super) fn need<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Json<'a>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.take(key, read)?.ok_or_else(|| format!("`{key}` is missing"))
    }

    pub(super) fn refuse_rest(&self) -> Parsed<()> {
        self.0.first().map_or(Ok(()), |(key, _)| Err(format!("unexpected key `{key:.80}`")))
    }

    pub(super) fn ignore_rest(&mut self) {
        self.0.clear();
    }
}

/// Says that `name` is unknown, with the nearest of `known` if there is one near.
pub(super) fn unknown<'a>(
    what: impl Display,
    name: &str,
    known: impl Iterator<Item = &'a String>,
) -> String {
    let name = format!("{name:.80}");
    let distances = known.map(|known| (strsim::osa_distance(&name, known), known));
    match distances.min().filter(|(distance, _)| (1..=2).contains(distance)) {
        Some((_, nearest)) => format!("`{name}` is {what} (did you mean `{nearest}`?)"),
        None => format!("`{name}` is {what}"),
    }
}

impl<'a> Deserialize<'a> for Json<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

macro_rules! scalars {
    ($($visit:ident($($value:ident: $type:ty)?) => $json:expr,)*) => {$(
        fn $visit<E>(self $(, $value: $type)?) -> Result<Json<'a>, E> {
            Ok($json)
        }
    )*};
}

impl<'a> Visitor<'a> for Builder {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars! {
        visit_unit() => Json::Null,
        visit_bool(value: bool) => Json::Bool(value),
        visit_i64(number: i64) => Json::Integer(number.into()),
        visit_u64(number: u64) => Json::Integer(number.into()),
        visit_f64(number: f64) => Json::Fraction(number),
        visit_borrowed_str(text: &'a str) => Json::String(text.into()),
        visit_str(text: &str) => Json::String(text.to_owned().into()),
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Json<'a>, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Json::Array)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Json<'a>, A::Error> {
        let mut object = Object::default();
        while let Some((Json::String(key), value)) = members.next_entry()? {
            object.0.push((key, value));
        }
        Ok(Json::Object(object))
    }
}
