//! Prepares the text of a class's fields: all that is constant is merged and escaped once.

use std::collections::HashSet;
use std::sync::Arc;

use ctf_reader::metadata::{Base, FieldPath, Integer, Mapping, Scope, Type, TypeKind};

use super::Style;
use super::values::push_escaped;
use crate::model::text::Snippet;
use crate::printable;

/// The members of a struct that are shown.
pub(super) type Members = Vec<Member>;

pub(super) struct Member {
    pub(super) index: usize,
    /// All constant text between the previous value and this one.
    pub(super) before: Snippet,
    pub(super) form: Form,
}

/// A value with the constant text around it, which cannot merge with its neighbours'.
pub(super) struct Block {
    pub(super) before: Snippet,
    pub(super) form: Form,
    pub(super) after: Snippet,
}

/// How to show a value.
#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
pub(super) enum Form {
    Unsigned,
    Signed,
    Hex,
    /// A negative number shows the digits under this mask.
    SignedHex(u64),
    Text,
    Float,
    Array(Box<ArrayForm>),
    Enum(Box<EnumForm>),
    Rare(Box<RareForm>),
}

pub(super) struct ArrayForm {
    pub(super) element: Block,
    /// For each of the first few elements, all constant text between the previous element and it.
    pub(super) before_first_few: Vec<Snippet>,
    pub(super) shows_indexes: bool,
}

pub(super) struct EnumForm {
    /// The quoted labels, in the order of the type's mappings.
    pub(super) labels: Arc<[Snippet]>,
    pub(super) container: Block,
}

pub(super) enum RareForm {
    Octal(u64),
    Binary(usize),
    BitMap,
    Struct(Members),
    Variant(Vec<Block>),
    Optional(Block),
    /// CTF 1.6: a field that may be marked as missing.
    Missable(Block),
    /// Booleans, blobs and numbers wider than 64 bits.
    Other,
}

/// Separators are prepared for only this many elements, since arrays are mostly short.
const PREPARED_INDEXES: usize = 16;

pub(super) struct Template<'a> {
    style: &'a Style,
    references: &'a HashSet<FieldPath>,
    may_be_missing: bool,
    shows_names: bool,
    scope: Scope,
    names: Vec<Arc<str>>,
    /// Constant text that no form has taken yet.
    text: Vec<u8>,
}

impl<'a> Template<'a> {
    pub(super) fn new(
        style: &'a Style,
        references: &'a HashSet<FieldPath>,
        may_be_missing: bool,
    ) -> Self {
        Self {
            style,
            references,
            may_be_missing,
            shows_names: true,
            scope: Scope::Payload,
            names: Vec::new(),
            text: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    pub(super) fn take_text(&mut self) -> Snippet {
        Snippet::new(&std::mem::take(&mut self.text))
    }

    /// Prepares a scope, or returns `None` if none of it is shown. `follows` says whether an
    /// earlier scope was shown.
    pub(super) fn scope(&mut self, scope: Scope, ty: &Type, follows: bool) -> Option<Members> {
        self.scope = scope;
        self.shows_names = match scope {
            Scope::Payload => self.style.names(&["payload", "args", "arg"], true),
            _ => self.style.shows_context_names(),
        };
        if self.is_hidden(ty) {
            return None;
        }
        self.begin_scope(scope, follows);
        Some(self.members(ty))
    }

    /// Leaves a scope open for one more member. `shown` are the members that were prepared for it.
    pub(super) fn leave_open(&mut self, scope: Scope, shown: Option<&Members>, follows: bool) {
        match shown {
            Some(members) => {
                self.text.truncate(self.text.len() - " }".len());
                self.push(if members.is_empty() { " " } else { ", " });
            }
            None => {
                self.begin_scope(scope, follows);
                self.push("{ ");
            }
        }
    }

    fn begin_scope(&mut self, scope: Scope, follows: bool) {
        self.push(if follows { ", " } else { "" });
        if self.style.names(&["scope"], false) {
            self.push(&format!("{} = ", scope.tsdl_name()));
        }
    }

    /// Fields that only control the reader are hidden, unless another field refers to them.
    fn is_hidden(&mut self, ty: &Type) -> bool {
        if ty.members().is_empty() {
            return !ty.roles().is_empty()
                && !self.references.contains(&FieldPath::new(self.scope, self.names.clone()));
        }
        ty.members()
            .iter()
            .all(|member| self.inside(member.name(), |this| this.is_hidden(member.ty())))
    }

    fn inside<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        self.names.push(name.into());
        let outcome = work(self);
        self.names.pop();
        outcome
    }

    fn members(&mut self, ty: &Type) -> Members {
        let mut members = Vec::new();
        self.push("{");
        for (index, member) in ty.members().iter().enumerate() {
            self.inside(member.name(), |this| {
                if this.is_hidden(member.ty()) {
                    return;
                }
                this.push(if members.is_empty() { " " } else { ", " });
                if this.shows_names {
                    this.push(&(this.style.paint("36", &printable(member.name())) + " = "));
                }
                let (before, form) = match this.may_be_missing
                    && this.scope == Scope::Payload
                    && this.names.len() == 1
                {
                    true => (
                        this.take_text(),
                        rare(RareForm::Missable(this.block(member.ty(), ["", ""]))),
                    ),
                    false => this.form(member.ty()),
                };
                members.push(Member { index, before, form });
            });
        }
        self.push(" }");
        members
    }

    fn block(&mut self, ty: &Type, around: [&str; 2]) -> Block {
        self.enclose(around, |this| this.form(ty))
    }

    fn enclose(
        &mut self,
        [before, after]: [&str; 2],
        inner: impl FnOnce(&mut Self) -> (Snippet, Form),
    ) -> Block {
        let outer = std::mem::replace(&mut self.text, before.into());
        let (before, form) = inner(self);
        self.push(after);
        Block { before, form, after: Snippet::new(&std::mem::replace(&mut self.text, outer)) }
    }

    /// The text before the value, and its form. The text after it is left pending.
    fn form(&mut self, ty: &Type) -> (Snippet, Form) {
        let is_wide = ty.bits().is_some_and(|bits| bits.size_bits() > 64);
        let form = match ty.kind() {
            _ if is_wide => RareForm::Other,
            TypeKind::Integer(integer) if integer.mappings().is_empty() => {
                return self.integer(integer);
            }
            TypeKind::Integer(integer) => {
                let container = self.enclose([" : container = ", ""], |this| this.integer(integer));
                let form = EnumForm { labels: self.labels(integer.mappings()), container };
                return self.between("( ", Form::Enum(form.into()), " )");
            }
            TypeKind::Float(_) => return (self.take_text(), Form::Float),
            TypeKind::Text(_) => return self.between("\"", Form::Text, "\""),
            TypeKind::BitMap(_) => RareForm::BitMap,
            TypeKind::Struct(_) => {
                return (Snippet::default(), rare(RareForm::Struct(self.members(ty))));
            }
            TypeKind::Array(array) => {
                let form = self.array(array.element());
                return self.between("[", Form::Array(form.into()), " ]");
            }
            TypeKind::Variant(variant) => {
                let options = variant.options().iter().map(|it| self.block(it.ty(), ["{ ", " }"]));
                RareForm::Variant(options.collect())
            }
            TypeKind::Optional(optional) => {
                RareForm::Optional(self.block(optional.content(), ["{ ", " }"]))
            }
            _ => RareForm::Other,
        };
        (self.take_text(), rare(form))
    }

    fn labels(&self, mappings: &[Mapping]) -> Arc<[Snippet]> {
        let mut known = self.style.labels.borrow_mut();
        known
            .entry(mappings.as_ptr().addr())
            .or_insert_with(|| mappings.iter().map(quoted).collect())
            .clone()
    }

    fn between(&mut self, opening: &str, form: Form, closing: &str) -> (Snippet, Form) {
        self.push(opening);
        let before = self.take_text();
        self.push(closing);
        (before, form)
    }

    fn array(&mut self, element: &Type) -> ArrayForm {
        let (element, shows_indexes) = (self.block(element, ["", ""]), self.shows_names);
        let before = |index| {
            let mut text = Vec::new();
            if index > 0 {
                element.after.push_to(&mut text);
                text.push(b',');
            }
            text.extend(if shows_indexes { format!(" [{index}] = ") } else { " ".into() }.bytes());
            element.before.push_to(&mut text);
            Snippet::new(&text)
        };
        ArrayForm {
            before_first_few: (0..PREPARED_INDEXES).map(before).collect(),
            element,
            shows_indexes,
        }
    }

    fn integer(&mut self, integer: &Integer) -> (Snippet, Form) {
        let size_bits = integer.bits().map_or(64, |bits| bits.size_bits());
        let whole_digits =
            |digit_bits| u64::MAX >> (64 - size_bits.next_multiple_of(digit_bits).min(64));
        let (prefix, form) = match integer.base() {
            Base::Decimal if integer.is_signed() => ("", Form::Signed),
            Base::Decimal => ("", Form::Unsigned),
            Base::Hexadecimal if integer.is_signed() => ("0x", Form::SignedHex(whole_digits(4))),
            Base::Hexadecimal => ("0x", Form::Hex),
            Base::Octal => ("0", rare(RareForm::Octal(whole_digits(3)))),
            Base::Binary => ("0b", rare(RareForm::Binary(size_bits as usize))),
        };
        self.push(prefix);
        (self.take_text(), form)
    }
}

fn rare(form: RareForm) -> Form {
    Form::Rare(Box::new(form))
}

fn quoted(mapping: &Mapping) -> Snippet {
    let mut text = vec![b'"'];
    push_escaped(&mut text, mapping.label().as_bytes());
    text.push(b'"');
    Snippet::new(&text)
}
