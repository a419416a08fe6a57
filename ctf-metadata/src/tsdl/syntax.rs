//! Runs the grammar, and gives its result as a plain tree.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pairs;

use crate::diagnostic::{Fault, Result, Span};
pub(super) use generated::Rule;

mod generated {
    #![allow(unreachable_pub, reason = "the derive makes `Rule` public")]

    #[derive(pest_derive::Parser)]
    #[grammar = "tsdl/grammar.pest"]
    pub(super) struct Grammar;
}

/// A match of a rule, with a span that counts from the start of its statement. Keywords and closing
/// punctuation are left out.
#[derive(Debug)]
pub(super) struct Tree {
    pub(super) rule: Rule,
    pub(super) span: Span,
    pub(super) children: Vec<Tree>,
}

/// A [`Tree`] at its place in the whole text.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node<'a> {
    pub(super) rule: Rule,
    pub(super) text: &'a str,
    pub(super) span: Span,
    pub(super) children: &'a [Node<'a>],
}

impl<'a> Node<'a> {
    pub(super) fn child(&self, rule: Rule) -> Option<&Self> {
        self.children.iter().find(|child| child.rule == rule)
    }

    pub(super) fn all(&self, rule: Rule) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |child| child.rule == rule)
    }

    /// The last child, of a rule that always has one.
    pub(super) fn last(&self) -> &Self {
        self.children.last().unwrap_or(self)
    }

    pub(super) fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::new(&self.span, message)
    }
}

/// Parses the statement at `span`. An empty one gives `None`.
pub(super) fn parse(code: &str, span: &Span) -> Result<Option<Tree>> {
    match generated::Grammar::parse(Rule::unit, &code[span.clone()]) {
        Ok(pairs) => Ok(trees(pairs).pop()),
        Err(error) => {
            let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
            let expected = match error.variant {
                ErrorVariant::ParsingError { positives, .. } => positives,
                ErrorVariant::CustomError { .. } => Vec::new(),
            };
            Err(explain(&code[..span.end], span.start + at, &expected))
        }
    }
}

fn trees(pairs: Pairs<'_, Rule>) -> Vec<Tree> {
    use Rule::*;
    let meaningful = pairs.filter(|pair| {
        !matches!(
            pair.as_rule(),
            EOI | semicolon
                | close_angle
                | close_brace
                | close_bracket
                | close_paren
                | align_keyword
                | const_keyword
                | enum_keyword
                | struct_keyword
                | typealias_keyword
                | variant_keyword
        )
    });
    meaningful
        .map(|pair| {
            // A rule that ends in an optional part takes the spaces before it.
            let (start, text) = (pair.as_span().start(), pair.as_str().trim_ascii_end());
            let (rule, span) = (pair.as_rule(), start..start + text.len());
            Tree { rule, span, children: trees(pair.into_inner()) }
        })
        .collect()
}

/// Says what was expected at `at` in the language's words, not the grammar's.
fn explain(code: &str, at: usize, expected: &[Rule]) -> Fault {
    let rest = &code[at..];
    let word_length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let token = &rest[..word_length.max(rest.chars().next().map_or(0, char::len_utf8))];
    let found = if token.is_empty() { "the end".to_owned() } else { format!("`{token}`") };
    let has = |rule| expected.contains(&rule);
    let wanted = match () {
        () if has(Rule::semicolon) && has(Rule::close_brace) => "a declaration or `}`",
        () if has(Rule::number) => "a value",
        () if has(Rule::semicolon) && has(Rule::typealias_keyword) => "a declaration",
        () if has(Rule::semicolon) => "`;`",
        () if has(Rule::type_assign) => "`:=`",
        () if has(Rule::enumerator) => "a label",
        () if has(Rule::close_brace) => "`,` or `}`",
        () if has(Rule::close_bracket) => "`]`",
        () if has(Rule::close_paren) => "`)`",
        () if has(Rule::close_angle) => "`>`",
        () if has(Rule::type_name) || has(Rule::container) => "a type",
        () => "a name",
    };
    let fault = |span| Fault::new(&span, format_args!("expected {wanted}, found {found}"));
    let end_of_previous = code[..at].trim_end().len();
    let before_name = code[..end_of_previous].rsplit_once(' ').map(|(it, _)| it.trim_end().len());
    match (wanted, before_name) {
        // The fix belongs right after the previous token, which may be several lines up.
        ("`;`", Some(end)) if rest.starts_with(['=', ':']) => {
            Fault::new(&(end..end), "expected `;` before the next attribute")
        }
        ("`;`", _) => fault(end_of_previous..end_of_previous),
        _ if token.starts_with(['“', '”', '‘', '’']) => {
            fault(at..at + token.len()).help("strings need straight quotes: \"")
        }
        _ => fault(at..at + token.len()),
    }
}
