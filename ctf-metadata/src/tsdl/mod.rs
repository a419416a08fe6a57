//! TSDL, the metadata language of CTF 1.6 and 1.8.
//!
//! The text is [split](split) into declarations, each is [parsed](statements) and resolved into
//! declared types and blocks, and those are [assembled](assemble) into the model.

mod assemble;
mod attributes;
mod blocks;
mod classes;
mod compounds;
mod declarations;
mod dialect;
mod literal;
mod names;
mod print;
mod split;
mod statements;
mod syntax;
mod v1_6;

use std::sync::Arc;

use bumpalo::Bump;
use foldhash::{HashMap, HashSet};
use trace_bits::ByteOrder;

use crate::declared::Reference;
use crate::diagnostic::{Fault, Result};
use crate::source::Source;
use crate::{Limits, Metadata, Type, Version};
use blocks::{BLOCKS, Blocks};
use dialect::Dialect;
use names::Names;
use split::Split;
pub(crate) use split::end_before_cut;
use syntax::{Node, Rule};

const MAX_ERRORS: usize = 5;

/// Turns syntax into declared types and blocks. Its methods are spread over this module's files.
struct Resolver<'a> {
    version: Version,
    native_order: ByteOrder,
    word_size_bits: u64,
    limits: &'a Limits,
    warnings: &'a mut Vec<Fault>,
    names: Names,
    /// `integer { ... }` by its text.
    integers: HashMap<String, Type>,
    unnamed_fields: u64,
    field_names: HashSet<Arc<str>>,
    references: Vec<Reference>,
    blocks: Blocks,
}

pub(crate) fn compile(
    source: &Source,
    native_order: ByteOrder,
    limits: &Limits,
    warnings: &mut Vec<Fault>,
) -> Result<Metadata, Vec<Fault>> {
    let only = |fault| vec![fault];
    let split = split::split(&source.text, limits).map_err(only)?;
    let assumed = Dialect {
        version: if source.order_1_6.is_some() { Version::V1_6 } else { Version::V1_8 },
        native_order: source.order_1_6.unwrap_or(native_order),
        word_size_bits: 64,
    };
    let dialect = assumed.read(&split, warnings).map_err(only)?;
    let mut resolver = Resolver {
        version: dialect.version,
        native_order: dialect.native_order,
        word_size_bits: dialect.word_size_bits,
        limits,
        warnings,
        names: Names::default(),
        integers: HashMap::default(),
        unnamed_fields: 0,
        field_names: HashSet::default(),
        references: Vec::new(),
        blocks: Blocks::default(),
    };
    resolver.declare_all(&split)?;
    // Freeing this now lets the model reuse the memory, which is cheaper than new pages.
    drop(split);
    let Resolver { blocks, field_names, references, .. } = resolver;
    let metadata = assemble::assemble(blocks, dialect, limits, warnings).map_err(only)?;
    check_unused_references(&references, &field_names).map_err(only)?;
    Ok(metadata)
}

impl Resolver<'_> {
    fn declare_all(&mut self, split: &Split) -> Result<(), Vec<Fault>> {
        let mut errors = Vec::new();
        let mut words_of_failures = HashSet::default();
        let (mut cache, mut arena) = (statements::Cache::default(), Bump::new());
        for span in &split.declarations {
            arena.reset();
            let outcome =
                statements::parse(split, span, &mut cache, &arena).and_then(|statement| {
                    statement.map_or(Ok(()), |statement| self.top_level(&statement))
                });
            let Err(fault) = outcome else { continue };
            // An unknown name is not reported if an earlier declaration that mentions it has
            // failed, since that is the likely cause.
            let last_word = fault.unknown_name().and_then(|name| words(name).next_back());
            if !last_word.is_some_and(|word| words_of_failures.contains(word)) {
                errors.push(fault);
            }
            if errors.len() == MAX_ERRORS {
                break;
            }
            words_of_failures.extend(words(&split.code[span.clone()]));
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn top_level(&mut self, statement: &Node<'_>) -> Result<()> {
        let is_block =
            |node: &Node<'_>| node.rule == Rule::class && BLOCKS.contains(&node.children[0].text);
        match (statement.rule, statement.children) {
            (Rule::declaration, [block]) if block.rule == Rule::class => self.block(block),
            (Rule::declaration, [block, _, ..]) if is_block(block) => {
                Err(Fault::new(&(block.span.end..block.span.end), "expected `;` after `}`"))
            }
            _ => self.type_statement(statement),
        }
    }

    /// Runs `read` in a lexical scope of its own.
    fn in_scope<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.names.enter();
        let outcome = read(self);
        self.names.leave();
        outcome
    }
}

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Checks that every name in a path is some field's name. Paths are resolved only where their type
/// is used, so this is the check for unused types.
fn check_unused_references(references: &[Reference], fields: &HashSet<Arc<str>>) -> Result<()> {
    for reference in references {
        if let Some(name) = reference.names.iter().find(|name| !fields.contains(*name)) {
            return Err(Fault::new(&reference.span, format_args!("there is no field `{name}`"))
                .unknown(name, fields.iter().map(AsRef::as_ref)));
        }
    }
    Ok(())
}
