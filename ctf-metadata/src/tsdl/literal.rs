//! The values of expressions: numbers, strings and names.

use std::borrow::Cow;

use super::syntax::{Node, Rule};
use crate::diagnostic::{Fault, Result};

impl<'a> Node<'a> {
    pub(super) fn expected(&self, what: &str) -> Fault {
        let found = match self.rule {
            Rule::string => "a string".into(),
            Rule::type_name => "a type".into(),
            _ if self.text.len() > 60 => "something else".into(),
            _ => format!("`{}`", self.text),
        };
        self.fault(format_args!("expected {what}, found {found}"))
    }

    /// An integer that fits 64 bits, signed or not.
    pub(super) fn integer(&self) -> Result<i128> {
        match (self.rule, self.children) {
            (Rule::number, _) => self.number().map(i128::from),
            (Rule::character, _) => match self.unquoted()?.chars().collect::<Vec<_>>()[..] {
                [only] => Ok(u32::from(only).into()),
                _ => Err(self.expected("one character")),
            },
            (Rule::signed, [sign, value]) if sign.text == "+" => value.integer(),
            (Rule::signed, [_, value]) => match -value.integer()? {
                negated if negated < i64::MIN.into() => Err(self.too_big()),
                negated => Ok(negated),
            },
            _ => Err(self.expected("an integer")),
        }
    }

    pub(super) fn unsigned(&self) -> Result<u64> {
        self.integer()?.try_into().map_err(|_| self.expected("an integer that is not negative"))
    }

    pub(super) fn signed(&self) -> Result<i64> {
        self.integer()?.try_into().map_err(|_| self.too_big())
    }

    pub(super) fn positive(&self) -> Result<u64> {
        let positive = u64::try_from(self.integer()?).ok().filter(|&number| number > 0);
        positive.ok_or_else(|| self.expected("an integer above zero"))
    }

    pub(super) fn power_of_two(&self) -> Result<u64> {
        let power = u64::try_from(self.integer()?).ok().filter(|number| number.is_power_of_two());
        power.ok_or_else(|| self.expected("a power of two"))
    }

    pub(super) fn boolean(&self) -> Result<bool> {
        match self.text {
            "true" | "TRUE" | "1" => Ok(true),
            "false" | "FALSE" | "0" => Ok(false),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    /// A string, or a name that stands for itself.
    pub(super) fn string(&self) -> Result<Cow<'a, str>> {
        match self.rule {
            // As in C, a NUL ends the text.
            Rule::string | Rule::character => {
                let text = self.unquoted()?;
                Ok(text.split_once('\0').map(|it| it.0.to_owned().into()).unwrap_or(text))
            }
            Rule::word => self.unescaped(self.text),
            Rule::path if self.children.len() == 1 => self.unescaped(self.text),
            Rule::path => Ok(self.names()?.join(".").into()),
            _ => Err(self.expected("a string or a name")),
        }
    }

    /// The parts of a dotted path.
    pub(super) fn names(&self) -> Result<Vec<Cow<'a, str>>> {
        if self.rule != Rule::path {
            return Err(self.expected("the name of a field"));
        }
        let name = |part: &Self| match part.rule {
            Rule::word => part.string(),
            _ => Err(part.fault("a path cannot lead to an element of an array")),
        };
        self.children.iter().map(name).collect()
    }

    /// The entry of `choices` that the value names, in quotes or not.
    pub(super) fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let name = self.string().unwrap_or(Cow::Borrowed(self.text));
        match choices.iter().find(|(known, _)| *known == name) {
            Some(&(_, choice)) => Ok(choice),
            None => {
                Err(self.expected(what).unknown(&name, choices.iter().map(|(known, _)| *known)))
            }
        }
    }

    fn number(&self) -> Result<u64> {
        let digits = self.text.trim_end_matches(['u', 'U', 'l', 'L']);
        let suffix = self.text[digits.len()..].to_ascii_lowercase();
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
            [b'0', _, ..] => (&digits[1..], 8),
            _ => (digits, 10),
        };
        let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        if !is_number || !["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&&*suffix) {
            let fault = self.fault(format_args!("`{}` is not a number", self.text));
            return Err(if radix == 8 { fault.help("a leading 0 makes it octal") } else { fault });
        }
        u64::from_str_radix(digits, radix).map_err(|_| self.too_big())
    }

    fn too_big(&self) -> Fault {
        self.fault("the number does not fit 64 bits")
    }

    fn unquoted(&self) -> Result<Cow<'a, str>> {
        let quoted = self.text.trim_start_matches('L');
        self.unescaped(&quoted[1..quoted.len() - 1])
    }

    /// Decodes C's escapes. Consecutive byte escapes may form one UTF-8 character.
    fn unescaped(&self, text: &'a str) -> Result<Cow<'a, str>> {
        if !text.contains('\\') {
            return Ok(text.into());
        }
        let (mut bytes, mut rest) = (Vec::new(), text);
        while let Some((plain, escape)) = rest.split_once('\\') {
            bytes.extend_from_slice(plain.as_bytes());
            let length = push_escape(escape, &mut bytes).ok_or_else(|| {
                let shown: String = escape.chars().take(1).collect();
                self.fault(format_args!("the escape `\\{shown}` is not valid"))
            })?;
            rest = &escape[length..];
        }
        bytes.extend_from_slice(rest.as_bytes());
        Ok(String::from_utf8_lossy(&bytes).into_owned().into())
    }
}

/// Appends what the escape at the front of `text` stands for, and returns its length.
fn push_escape(text: &str, bytes: &mut Vec<u8>) -> Option<usize> {
    let digits = |skip: usize, most: usize, radix: u32| {
        let count = text[skip..].chars().take(most).take_while(|it| it.is_digit(radix)).count();
        Some((u32::from_str_radix(&text[skip..skip + count], radix).ok()?, skip + count))
    };
    let (value, length) = match *text.as_bytes().first()? {
        b'0'..=b'7' => digits(0, 3, 8)?,
        // babeltrace2 takes three digits. Where those overflow a byte, the third is plain text.
        b'x' | b'X' => digits(1, 3, 16).filter(|it| it.0 <= 0xff).or_else(|| digits(1, 2, 16))?,
        letter @ (b'u' | b'U') => {
            let (code, length) = digits(1, if letter == b'u' { 4 } else { 8 }, 16)?;
            bytes.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        letter => {
            let index = b"'\"?\\abfnrtv".iter().position(|&known| known == letter)?;
            (b"'\"?\\\x07\x08\x0c\n\r\t\x0b"[index].into(), 1)
        }
    };
    bytes.push(value.try_into().ok()?);
    Some(length)
}
