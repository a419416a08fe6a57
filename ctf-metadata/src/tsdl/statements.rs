//! Runs the grammar once for each distinct statement, since tracers repeat a few statements
//! thousands of times.
//!
//! A statement parses the same way wherever it stands, and whatever statements its bodies hold.
//! With those inner statements removed and the text [masked](Split::masked), it becomes a *pattern*
//! such as `integer {;} _0000[00];`. The grammar parses each pattern once, and the tree is copied
//! to every place where the pattern occurs.

use bumpalo::Bump;
use foldhash::HashMap;
use memchr::memchr3;

use super::split::Split;
use super::syntax::{self, Node, Rule, Tree};
use crate::diagnostic::{Result, Span};

/// Bounds the memory that text without repetitions can take.
const MAX_CACHED_BYTES: usize = 1 << 20;

/// The trees of the patterns so far. An empty statement has none.
#[derive(Default)]
pub(super) struct Cache {
    trees: HashMap<Vec<u8>, Option<Tree>>,
    size_bytes: usize,
    /// The patterns so far of the statements that are open, the outermost first.
    open: Vec<u8>,
}

/// Parses the top-level declaration at `span`. An empty one gives `None`.
pub(super) fn parse<'a>(
    split: &'a Split,
    span: &Span,
    cache: &mut Cache,
    arena: &'a Bump,
) -> Result<Option<Node<'a>>> {
    cache.open.clear();
    let (code, masked) = (&split.code[..], &split.masked[..span.end]);
    let (nodes, bodies) = (Vec::with_capacity(16), Vec::new());
    let mut parser = Statements { code, masked, cache, arena, nodes, bodies };
    match parser.statement(span.start) {
        Some(end) if end == span.end => Ok(parser.nodes.pop()),
        // On a mistake, parse the whole declaration, since the error message depends on the
        // context.
        _ => parse_whole(code, span, arena),
    }
}

/// Gives the grammar all of the declaration at `span` at once.
pub(super) fn parse_whole<'a>(
    code: &'a str,
    span: &Span,
    arena: &'a Bump,
) -> Result<Option<Node<'a>>> {
    let place = Place { code, start: span.start, bodies: &[], arena };
    Ok(syntax::parse(code, span)?.map(|tree| place.node(&tree)))
}

struct Statements<'a, 'c> {
    code: &'a str,
    masked: &'a [u8],
    cache: &'c mut Cache,
    arena: &'a Bump,
    /// The statements so far of the bodies that are open.
    nodes: Vec<Node<'a>>,
    /// The bodies so far of the statements that are open.
    bodies: Vec<Body<'a>>,
}

/// A body whose statements are left out of a pattern.
struct Body<'a> {
    /// Where its `{` is in the pattern.
    at: usize,
    /// The amount to add to a pattern offset after this body to get the offset in the text.
    shift: usize,
    statements: &'a [Node<'a>],
}

impl Statements<'_, '_> {
    /// Adds the statement at `start` to the nodes, and returns its end. A mistake gives `None`.
    fn statement(&mut self, start: usize) -> Option<usize> {
        let (text, pattern_start, first_body) =
            (self.masked, self.cache.open.len(), self.bodies.len());
        let next_mark = |from: usize| Some(from + memchr3(b'{', b'}', b';', &text[from..])?);
        let (mut copied, mut mark) = (start, next_mark(start)?);
        while text[mark] == b'{' {
            let mut close = next_mark(mark + 1)?;
            // Braces without a statement in them hold an enum's labels, or nothing.
            if text[close] != b'}' {
                self.cache.open.extend_from_slice(&text[copied..=mark]);
                let (at, first_node) =
                    (self.cache.open.len() - pattern_start - 1, self.nodes.len());
                self.cache.open.push(b';');
                close = self.body(mark + 1)?;
                let statements = self.arena.alloc_slice_fill_iter(self.nodes.drain(first_node..));
                self.bodies.push(Body { at, shift: close - (at + "{;".len()), statements });
                copied = close;
            }
            mark = next_mark(close + 1)?;
        }
        self.cache.open.extend_from_slice(&text[copied..=mark]);

        let Cache { trees, size_bytes, open } = &mut *self.cache;
        let pattern = &open[pattern_start..];
        let tree = match trees.get(pattern) {
            Some(tree) => tree,
            None => {
                let tree =
                    syntax::parse(str::from_utf8(pattern).ok()?, &(0..pattern.len())).ok()?;
                if *size_bytes > MAX_CACHED_BYTES {
                    (*trees, *size_bytes) = Default::default();
                }
                *size_bytes += pattern.len();
                trees.entry(pattern.to_vec()).or_insert(tree)
            }
        };
        let place =
            Place { code: self.code, start, bodies: &self.bodies[first_body..], arena: self.arena };
        self.nodes.extend(tree.as_ref().map(|tree| place.node(tree)));
        open.truncate(pattern_start);
        self.bodies.truncate(first_body);
        Some(mark + 1)
    }

    /// Adds the statements from `at` on to the nodes, and returns the offset of the `}` after them.
    fn body(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at += self.masked[at..].iter().position(|&byte| byte != b' ')?;
            if self.masked[at] == b'}' {
                return Some(at);
            }
            at = self.statement(at)?;
        }
    }
}

/// Where a statement is in the text, and the bodies that its pattern leaves out.
struct Place<'a, 'b> {
    code: &'a str,
    start: usize,
    bodies: &'b [Body<'a>],
    arena: &'a Bump,
}

impl<'a> Place<'a, '_> {
    #[inline(always)]
    fn node(&self, tree: &Tree) -> Node<'a> {
        let before = |offset| self.bodies.partition_point(|body| body.at < offset);
        let (first, last) = (before(tree.span.start), before(tree.span.end));
        let shift = |count: usize| self.bodies[..count].last().map_or(self.start, |it| it.shift);
        let span = tree.span.start + shift(first)..tree.span.end + shift(last);
        let children = match &self.bodies[first..last] {
            [body] if tree.rule == Rule::body => body.statements,
            _ if tree.children.is_empty() => &[],
            _ => self.children(tree),
        };
        Node { rule: tree.rule, text: &self.code[span.clone()], span, children }
    }

    fn children(&self, tree: &Tree) -> &'a [Node<'a>] {
        self.arena.alloc_slice_fill_iter(tree.children.iter().map(|child| self.node(child)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;
    use crate::tsdl::split::split;

    /// Checks that patterns give the same trees and errors as whole declarations.
    fn compare(text: &str, cache: &mut Cache) {
        let (Ok(split), arena) = (split(text, &Limits::new()), Bump::new()) else { return };
        for span in &split.declarations {
            let shown = |fault: crate::diagnostic::Fault| format!("{fault:?}");
            let whole = parse_whole(&split.code, span, &arena).map_err(shown);
            assert_eq!(parse(&split, span, cache, &arena).map_err(shown), whole, "{text}");
        }
    }

    #[test]
    fn patterns_parse_as_whole_declarations_do() {
        let cache = &mut Cache::default();
        compare(include_str!("../../tests/data/kitchen-sink.tsdl"), cache);
        let text = r#"struct a_1 { ; enum : integer { size = 8; } { "};é" = 1, b_L = L'{' } e ;
            x[integer{size=1;}] ; struct {} s; } variant <e> { _é\u00e9 v; } ;"#;
        for (at, _) in text.char_indices() {
            for insert in ["", ";", " ", "_", "7", "{}", "{;}", "{a}", "(;)", "\"\"", "struct"] {
                compare(&[&text[..at], insert, &text[at..]].concat(), cache);
            }
        }
    }

    #[test]
    fn statements_that_differ_in_what_is_masked_share_a_pattern() {
        let cache = &mut Cache::default();
        compare(r#"e { n = "ab"; i { s = 16; } _x; }; e { i { s = 32; } _y; n = "c;"; };"#, cache);
        let mut patterns: Vec<_> =
            cache.trees.keys().map(|it| String::from_utf8_lossy(it)).collect();
        patterns.sort();
        assert_eq!(patterns, ["e {;};", "i {;} _0;", "n = \"00\";", "s = 00;"]);
    }

    #[test]
    fn the_cache_is_bounded() {
        let cache = &mut Cache::default();
        let long = |extra| format!("a = \"{}\";", "x".repeat(MAX_CACHED_BYTES / 2 + extra));
        compare(&[0, 1, 2].map(long).concat(), cache);
        assert_eq!(cache.trees.len(), 1);
    }
}
