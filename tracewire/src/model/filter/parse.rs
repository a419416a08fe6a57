//! Parses the text of a filter.
//!
//! ```text
//! any  = all { "||" all }
//! all  = not { "&&" not }
//! not  = "!" not | "(" any ")" | path operator literal
//! path = name { "." name | "[" digits "]" }
//! ```

use std::fmt::Display;

use wildmatch::WildMatch;

use super::compare::{Literal, Operator};
use super::{Attribute, Place, Step, Test, Tree, point_at};
use crate::model::time::parse_duration;
use crate::{Error, Result};

/// The depth is limited because parsing and testing recurse once for each level.
const MAX_DEPTH: usize = 64;

/// Each spelling, with whether it is the negation of its operator.
const OPERATORS: [(&str, Operator, bool); 8] = [
    ("==", Operator::Equal, false),
    ("!=", Operator::Equal, true),
    ("=~", Operator::Equal, false),
    ("!~", Operator::Equal, true),
    ("<=", Operator::LessOrEqual, false),
    (">=", Operator::GreaterOrEqual, false),
    ("<", Operator::Less, false),
    (">", Operator::Greater, false),
];

pub(super) fn parse(text: &str) -> Result<Tree<Test>> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    let tree = parser.any(false)?;
    if parser.rest().is_empty() { Ok(tree) } else { Err(parser.expected("`&&`, `||` or the end")) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Parser<'a> {
    /// If `negated` is set, this and the rules below return the negation of what they parse, by De
    /// Morgan's laws.
    fn any(&mut self, negated: bool) -> Result<Tree<Test>> {
        let parts = self.list("||", |parser| parser.all(negated))?;
        Ok(if negated { Tree::all(parts) } else { Tree::any(parts) })
    }

    fn all(&mut self, negated: bool) -> Result<Tree<Test>> {
        let parts = self.list("&&", |parser| parser.not(negated))?;
        Ok(if negated { Tree::any(parts) } else { Tree::all(parts) })
    }

    fn not(&mut self, mut negated: bool) -> Result<Tree<Test>> {
        while self.eat("!") {
            negated = !negated;
        }
        if !self.eat("(") {
            return self.test(negated).map(Tree::Leaf);
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.wrong(self.at - 1, format!("brackets nest over {MAX_DEPTH} deep")));
        }
        let inner = self.any(negated)?;
        self.depth -= 1;
        if self.eat(")") { Ok(inner) } else { Err(self.expected("`&&`, `||` or `)`")) }
    }

    fn list<T>(&mut self, between: &str, part: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut parts = vec![part(self)?];
        while self.eat(between) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn test(&mut self, negated: bool) -> Result<Test> {
        let start = self.text.len() - self.rest().len();
        let (mut field, mut steps) = (self.name()?, self.steps()?);
        let span = start..self.text[..self.at].trim_end().len();
        let attribute = Attribute::named(&field).filter(|_| steps.is_empty());
        let place = match (&self.text[start..].split('.').next(), steps.first()) {
            (Some("fields"), Some(Step::Member(_))) => Place::Payload,
            (Some("context"), Some(Step::Member(_))) => Place::Context,
            _ => Place::Anywhere,
        };
        if place != Place::Anywhere
            && let Step::Member(name) = steps.remove(0)
        {
            field = name;
        }
        let Some((spelling, operator, is_opposite)) =
            OPERATORS.into_iter().find(|(spelling, ..)| self.eat(spelling))
        else {
            return Err(self.expected("one of `==` `!=` `<` `<=` `>` `>=` `=~` `!~`"));
        };
        let literal = match self.rest().starts_with(['"', '\'']) {
            true if spelling.ends_with('~') => Literal::Glob(WildMatch::new(&self.quoted()?)),
            true => Literal::Text(self.quoted()?),
            false if spelling.ends_with('~') => return Err(self.expected("a pattern in quotes")),
            false => self.number()?,
        };
        let is_negated = negated != is_opposite;
        Ok(Test { attribute, place, field, steps, operator, literal, is_negated, span })
    }

    fn name(&mut self) -> Result<String> {
        match self.rest().chars().next() {
            Some('`') => self.quoted(),
            Some(c) if is_word(c) && !c.is_ascii_digit() => Ok(self.take(is_word).to_owned()),
            _ => Err(self.expected("the name of a field")),
        }
    }

    fn steps(&mut self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        while steps.len() < MAX_DEPTH {
            if self.eat(".") {
                steps.push(Step::Member(self.name()?));
            } else if self.eat("[") {
                let digits = self.take(|c| c.is_ascii_digit());
                let index = digits.parse().map_err(|_| self.expected("an index"))?;
                steps.push(Step::Element(index));
                if !self.eat("]") {
                    return Err(self.expected("`]`"));
                }
            } else {
                break;
            }
        }
        Ok(steps)
    }

    /// The text between the quote that comes next and its partner.
    fn quoted(&mut self) -> Result<String> {
        let (start, mut content) = (self.at, String::new());
        let mut chars = self.text[start..].chars();
        let quote = chars.next();
        loop {
            let next = chars.next();
            self.at = self.text.len() - chars.as_str().len();
            content.push(match next {
                None => return Err(self.wrong(start, "this quote is not closed")),
                _ if next == quote => return Ok(content),
                Some('\\') => match chars.next() {
                    Some('n') => '\n',
                    Some('r') => '\r',
                    Some('t') => '\t',
                    Some(c @ ('\\' | '"' | '\'' | '`')) => c,
                    _ => return Err(self.wrong(self.at - 1, "unknown escape; `\\\\` is a backslash")),
                },
                Some(c) => c,
            });
        }
    }

    fn number(&mut self) -> Result<Literal> {
        let start = self.at;
        let word = self.take(|c| is_word(c) || ".+-".contains(c));
        let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
        if !digits.starts_with(|c: char| c.is_ascii_digit()) {
            return word.parse::<bool>().map(|truth| Literal::Integer(truth.into())).map_err(
                |_| {
                    self.at = start;
                    self.expected("a number, or a string in quotes")
                },
            );
        }
        let digits = digits.replace('_', "");
        let radixes = [("0x", 16), ("0X", 16), ("0o", 8), ("0b", 2), ("", 10)];
        let integer = radixes.into_iter().find_map(|(prefix, radix)| {
            let digits = digits.strip_prefix(prefix).filter(|it| !it.starts_with(['+', '-']))?;
            i128::from_str_radix(digits, radix).ok()
        });
        let float = || digits.parse().ok().map(|it: f64| Literal::Float(sign as f64 * it));
        let signed = |magnitude| Literal::Integer(sign * magnitude);
        integer
            .map(signed)
            .or_else(float)
            .or_else(|| parse_duration(&digits).map(signed))
            .ok_or_else(|| {
                self.wrong(start, "not a number such as 12, -0.5 or 0x1f, nor a time such as 1.5ms")
            })
    }

    /// Skips spaces, and gives what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.rest().starts_with(token);
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let word = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += word.len();
        word
    }

    fn expected(&mut self, what: &str) -> Error {
        let (rest, start) = (self.rest(), self.at);
        if self.take(is_word).is_empty() {
            self.at += rest.chars().next().map_or(0, char::len_utf8);
        }
        match &self.text[start..self.at] {
            "" => self.wrong(start, format_args!("expected {what}, but the filter ends")),
            found => self.wrong(start, format_args!("expected {what}, but found `{found}`")),
        }
    }

    /// An error about the text from `start` to the current place.
    fn wrong(&self, start: usize, what: impl Display) -> Error {
        point_at(self.text, start..self.at, what)
    }
}
