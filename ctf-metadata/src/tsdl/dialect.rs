//! Reads ahead in the `trace` block, on which the meaning of earlier declarations depends.

use bumpalo::Bump;
use trace_bits::ByteOrder;

use super::classes::byte_order;
use super::split::Split;
use super::statements::parse_whole;
use super::syntax::{Node, Rule};
use crate::Version;
use crate::diagnostic::{Fault, Result};

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) version: Version,
    pub(super) native_order: ByteOrder,
    /// CTF 1.6: the size of `long`.
    pub(super) word_size_bits: u64,
}

impl Dialect {
    /// Overrides the assumed dialect with what the `trace` block states. A syntax error in the
    /// block is reported later.
    pub(super) fn read(mut self, split: &Split, warnings: &mut Vec<Fault>) -> Result<Self> {
        let is_trace = |span: &&std::ops::Range<usize>| {
            let rest = split.code[span.start..].strip_prefix("trace");
            rest.is_some_and(|rest| rest.trim_start().starts_with('{'))
        };
        let arena = Bump::new();
        let span = split.declarations.iter().find(is_trace);
        let Some(Ok(Some(declaration))) = span.map(|span| parse_whole(&split.code, span, &arena))
        else {
            return Ok(self);
        };
        let block = &declaration.children[0];
        let value = |name: &str| {
            let mut assignments = block.last().all(Rule::assignment);
            assignments.find(|it| it.children[0].text == name).map(Node::last)
        };
        match (value("major"), value("minor")) {
            (Some(major), Some(minor)) => {
                self.version = match (major.unsigned()?, minor.unsigned()?) {
                    (1, 6) => Version::V1_6,
                    (1, 8) => Version::V1_8,
                    // GstShark and babeltrace-log write their own minor version over CTF 1.8.
                    (1, other) => {
                        let message = format!("there is no CTF 1.{other}; this is read as 1.8");
                        warnings.push(minor.fault(message));
                        Version::V1_8
                    }
                    (a, b) => {
                        return Err(
                            major.fault(format_args!("TSDL is CTF 1.6 or 1.8, not {a}.{b}"))
                        );
                    }
                };
            }
            _ => warnings.push(block.children[0].fault(format_args!(
                "`major` or `minor` is missing; this is read as CTF {}",
                self.version
            ))),
        }
        if let Some(order) = value("byte_order") {
            self.native_order = byte_order(order)?.ok_or_else(|| order.expected("`le` or `be`"))?;
        }
        if let Some(size) = value("word_size").filter(|_| self.version == Version::V1_6) {
            self.word_size_bits = size.positive()?;
        }
        Ok(self)
    }
}
