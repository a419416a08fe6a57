//! The named types in sight, by lexical scope (CTF 1.8 section 7.3.1), and the reserved words.

use std::rc::Rc;

use foldhash::HashMap;

use crate::declared::Declared;
use crate::diagnostic::{Fault, Result, Span};

/// Words that `typealias` may give a meaning.
const C_TYPE_WORDS: &[&str] = &[
    "_Bool",
    "_Complex",
    "_Imaginary",
    "char",
    "const",
    "double",
    "float",
    "int",
    "long",
    "short",
    "signed",
    "unsigned",
    "void",
];

const TSDL_WORDS: &[&str] = &[
    "align",
    "callsite",
    "clock",
    "enum",
    "env",
    "event",
    "floating_point",
    "integer",
    "stream",
    "string",
    "struct",
    "trace",
    "typealias",
    "typedef",
    "variant",
];

pub(super) fn is_c_type_word(word: &str) -> bool {
    C_TYPE_WORDS.contains(&word)
}

pub(super) fn is_keyword(word: &str) -> bool {
    is_c_type_word(word) || TSDL_WORDS.contains(&word)
}

/// The declared types, by their full names, such as `unsigned long`, `struct page *` or
/// `enum state`.
#[derive(Debug, Default)]
pub(super) struct Names {
    /// Each name's meanings from the outermost to the one in force, with their scope's level.
    types: HashMap<String, Vec<(usize, Rc<Declared>, Span)>>,
    /// The names that each open scope has declared.
    scopes: Vec<Vec<String>>,
}

impl Names {
    pub(super) fn enter(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub(super) fn leave(&mut self) {
        for name in self.scopes.pop().unwrap_or_default() {
            self.types.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub(super) fn declare(&mut self, name: String, ty: Rc<Declared>, span: &Span) -> Result<()> {
        let meanings = self.types.entry(name.clone()).or_default();
        if let Some((_, _, first)) = meanings.last().filter(|it| it.0 == self.scopes.len()) {
            return Err(Fault::duplicate(span, first, format_args!("the type `{name}`")));
        }
        meanings.push((self.scopes.len(), ty, span.clone()));
        if let Some(scope) = self.scopes.last_mut() {
            scope.push(name);
        }
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&Rc<Declared>> {
        self.types.get(name)?.last().map(|(_, ty, _)| ty)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &str> {
        self.types.iter().filter(|(_, it)| !it.is_empty()).map(|(name, _)| name.as_str())
    }
}
