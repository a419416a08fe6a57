//! JSON values that know where in the text they are. Each level is parsed when it is asked for.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::value::RawValue;

use crate::diagnostic::{Fault, Result, Span};

#[derive(Clone, Copy, Debug)]
pub(super) struct Json<'a> {
    text: &'a str,
    offset: usize,
}

/// An object whose properties are taken one by one, so that those left over are unknown.
#[derive(Debug)]
pub(super) struct Object<'a> {
    json: Json<'a>,
    properties: Vec<(String, Json<'a>)>,
    asked_for: Vec<&'static str>,
}

impl<'a> Json<'a> {
    /// Checks the syntax of the first value in `text`, which starts at `offset`. Returns it and
    /// the bytes up to its end.
    pub(super) fn first(text: &'a str, offset: usize) -> Result<(Self, usize)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        match values.next() {
            Some(Ok(raw)) => Ok((Self { text, offset }.inner(raw), values.byte_offset())),
            Some(Err(error)) => {
                let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
                let at =
                    offset + lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                Err(Fault::new(&(at..at), format_args!("this is not JSON: {cause}"))
                    .cut(error.is_eof()))
            }
            None => Err(Fault::new(&(offset..offset), "expected a JSON object")),
        }
    }

    fn inner(self, raw: &'a RawValue) -> Self {
        let text = raw.get();
        Self { text, offset: self.offset + (text.as_ptr().addr() - self.text.as_ptr().addr()) }
    }

    pub(super) fn span(self) -> Span {
        self.offset..self.offset + self.text.len()
    }

    pub(super) fn fault(self, message: impl Display) -> Fault {
        Fault::new(&self.span(), message)
    }

    pub(super) fn expected(self, what: &str) -> Fault {
        let found = match self.text.as_bytes().first() {
            Some(b'{') => "an object",
            Some(b'[') => "an array",
            _ if self.text.len() > 60 => "a long value",
            _ => self.text,
        };
        self.fault(format_args!("expected {what}, found {found}"))
    }

    /// The deepest nesting of arrays and objects.
    pub(super) fn depth(self) -> u64 {
        let (mut depth, mut deepest, mut in_string) = (0u64, 0, false);
        let mut bytes = self.text.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
                b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        deepest
    }

    pub(super) fn is_null(self) -> bool {
        self.text == "null"
    }

    pub(super) fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    pub(super) fn string(self) -> Result<String> {
        serde_json::from_str(self.text).map_err(|_| self.expected("a string"))
    }

    /// An integer that fits 64 bits, signed or not.
    pub(super) fn integer(self) -> Result<i128> {
        let fits = |number: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(number);
        self.text
            .parse()
            .ok()
            .filter(fits)
            .ok_or_else(|| self.expected("an integer of at most 64 bits"))
    }

    pub(super) fn signed(self) -> Result<i64> {
        self.text.parse().map_err(|_| self.expected("a signed integer of at most 64 bits"))
    }

    pub(super) fn unsigned(self) -> Result<u64> {
        self.text.parse().map_err(|_| self.expected("an unsigned integer of at most 64 bits"))
    }

    pub(super) fn positive(self) -> Result<std::num::NonZeroU64> {
        self.text.parse().map_err(|_| self.expected("an integer above zero"))
    }

    pub(super) fn power_of_two(self) -> Result<u64> {
        let power = self.unsigned().ok().filter(|number| number.is_power_of_two());
        power.ok_or_else(|| self.expected("a power of two"))
    }

    /// The entry of `choices` that the string names.
    pub(super) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let name = self.string()?;
        choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice).ok_or_else(
            || {
                let names: Vec<_> =
                    choices.iter().map(|(known, _)| format!("\"{known}\"")).collect();
                self.expected(&names.join(" or "))
            },
        )
    }

    pub(super) fn array(self) -> Result<Vec<Self>> {
        let raw: Vec<&RawValue> =
            serde_json::from_str(self.text).map_err(|_| self.expected("an array"))?;
        Ok(raw.into_iter().map(|raw| self.inner(raw)).collect())
    }

    pub(super) fn filled_array(self) -> Result<Vec<Self>> {
        Some(self.array()?)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| self.fault("the array is empty"))
    }

    /// The properties in the order written.
    pub(super) fn entries(self) -> Result<Vec<(String, Self)>> {
        let raw: BTreeMap<String, &RawValue> =
            serde_json::from_str(self.text).map_err(|_| self.expected("an object"))?;
        let mut entries: Vec<_> =
            raw.into_iter().map(|(key, raw)| (key, self.inner(raw))).collect();
        entries.sort_unstable_by_key(|(_, value)| value.offset);
        Ok(entries)
    }

    pub(super) fn object(self) -> Result<Object<'a>> {
        Ok(Object { json: self, properties: self.entries()?, asked_for: Vec::new() })
    }
}

impl<'a> Object<'a> {
    pub(super) fn span(&self) -> Span {
        self.json.span()
    }

    /// Takes a property that holds other objects, whose errors name their own properties.
    pub(super) fn take(&mut self, name: &'static str) -> Option<Json<'a>> {
        self.asked_for.push(name);
        let index = self.properties.iter().position(|(key, _)| key == name)?;
        Some(self.properties.remove(index).1)
    }

    pub(super) fn take_needed(&mut self, name: &'static str) -> Result<Json<'a>> {
        self.take(name)
            .ok_or_else(|| self.json.fault(format_args!("the property `{name}` is missing")))
    }

    pub(super) fn get<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Json<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.take(name)
            .map(read)
            .transpose()
            .map_err(|fault| fault.within(format_args!("`{name}`")))
    }

    pub(super) fn need<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Json<'a>) -> Result<T>,
    ) -> Result<T> {
        read(self.take_needed(name)?).map_err(|fault| fault.within(format_args!("`{name}`")))
    }

    /// Refuses the properties that nobody has asked for.
    pub(super) fn finish(self) -> Result<()> {
        self.properties.first().map_or(Ok(()), |(name, value)| {
            let fault = value.fault(format_args!("unknown property `{name}`"));
            Err(fault.unknown(name, self.asked_for.iter().copied()))
        })
    }

    /// Like `finish`, for the objects that may have attributes and extensions.
    pub(super) fn finish_extensible(mut self) -> Result<()> {
        self.get("attributes", Json::entries)?;
        self.get("extensions", |extensions| match extensions.entries()?.first() {
            Some((namespace, value)) => {
                Err(value.fault(format_args!("no extension of `{namespace}` is supported")))
            }
            None => Ok(()),
        })?;
        self.finish()
    }
}
