//! The `name = value;` lists of blocks and type classes.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use super::Resolver;
use super::syntax::{Node, Rule};
use crate::Version;
use crate::declared::{Declared, Shape};
use crate::diagnostic::{Fault, Result, nearest};

/// The attributes that a block or class knows.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) values: &'static [&'static str],
    pub(super) types: &'static [&'static str],
    /// CTF 1.6: blocks inside the block, whose attributes are named as `block.attribute`.
    pub(super) blocks: &'static [&'static str],
    /// Whether attributes with other names are accepted as values too.
    pub(super) is_open: bool,
}

impl Known {
    pub(super) const fn values(values: &'static [&'static str]) -> Self {
        Self { values, types: &[], blocks: &[], is_open: false }
    }
}

pub(super) struct Attributes<'n> {
    owner: &'n Node<'n>,
    pub(super) values: Vec<(Cow<'n, str>, &'n Node<'n>)>,
    types: Vec<(Cow<'n, str>, Rc<Declared>)>,
}

impl<'n> Attributes<'n> {
    pub(super) fn node(&self, name: &str) -> Option<&'n Node<'n>> {
        self.values.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }

    pub(super) fn get<T>(
        &self,
        name: &str,
        read: impl FnOnce(&'n Node<'n>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.node(name).map(read).transpose()
    }

    pub(super) fn need<T>(
        &self,
        name: &str,
        read: impl FnOnce(&'n Node<'n>) -> Result<T>,
    ) -> Result<T> {
        self.get(name, read)?.ok_or_else(|| self.lacks(name))
    }

    pub(super) fn string(&self, name: &str) -> Result<Option<String>> {
        self.get(name, |value| value.string().map(Cow::into_owned))
    }

    pub(super) fn ty(&self, name: &str) -> Option<Rc<Declared>> {
        self.types.iter().find(|(key, _)| key == name).map(|(_, ty)| ty.clone())
    }

    pub(super) fn need_type(&self, name: &str) -> Result<Rc<Declared>> {
        self.ty(name).ok_or_else(|| self.lacks(name))
    }

    fn lacks(&self, name: &str) -> Fault {
        let keyword = &self.owner.children[0];
        let fault = keyword.fault(format_args!("`{}` needs the attribute `{name}`", keyword.text));
        let statements = self.owner.last().all(Rule::assignment);
        let mut keys = statements.map(|statement| &statement.children[0]);
        match keys.find(|key| nearest(key.text, [name]).is_some()) {
            Some(key) => fault.related(&key.span, "is this it?"),
            None => fault,
        }
    }
}

impl Resolver<'_> {
    /// Reads the body of `class`, a keyword and a body, in a lexical scope of its own.
    pub(super) fn attributes<'n>(
        &mut self,
        class: &'n Node<'n>,
        known: Known,
    ) -> Result<Attributes<'n>> {
        let values = Vec::with_capacity(class.last().children.len());
        let mut attributes = Attributes { owner: class, values, types: Vec::new() };
        self.in_scope(|this| this.read_body(class.last(), "", known, &mut attributes))?;
        Ok(attributes)
    }

    fn read_body<'n>(
        &mut self,
        body: &'n Node<'n>,
        prefix: &str,
        known: Known,
        attributes: &mut Attributes<'n>,
    ) -> Result<()> {
        let mut seen = HashMap::with_capacity(body.children.len());
        for statement in body.children {
            match (statement.rule, statement.children) {
                (Rule::assignment, [key, operator, value]) => {
                    let mut name = key.string()?;
                    if !prefix.is_empty() {
                        name = format!("{prefix}.{name}").into();
                    }
                    if let Some(first) = seen.insert(name.clone(), &key.span) {
                        let fault = Fault::duplicate(&key.span, first, format_args!("`{name}`"));
                        if !known.is_open {
                            return Err(fault);
                        }
                        self.warnings.push(fault);
                        attributes.values.retain(|(earlier, _)| *earlier != name);
                    }
                    self.assign(name, [key, operator, value], known, attributes)?;
                }
                (Rule::declaration, [Node { rule: Rule::class, children, .. }])
                    if prefix.is_empty() && known.blocks.contains(&children[0].text) =>
                {
                    self.read_body(&children[1], children[0].text, known, attributes)?;
                }
                _ => self.type_statement(statement)?,
            }
        }
        Ok(())
    }

    fn assign<'n>(
        &mut self,
        name: Cow<'n, str>,
        [key, operator, value]: [&'n Node<'n>; 3],
        known: Known,
        attributes: &mut Attributes<'n>,
    ) -> Result<()> {
        let assigns_type = operator.rule == Rule::type_assign;
        if known.types.contains(&&*name) {
            if !assigns_type && self.version > Version::V1_6 {
                return Err(operator.fault("expected `:=`, which assigns a type, found `=`"));
            }
            let ty = self.type_name(value)?;
            if self.version > Version::V1_6 && !matches!(ty.shape, Shape::Struct { .. }) {
                return Err(value.fault(format_args!("`{name}` must be a struct")));
            }
            attributes.types.push((name, ty));
        } else if known.values.contains(&&*name) || known.is_open {
            if assigns_type {
                return Err(operator.fault("expected `=`, which assigns a value, found `:=`"));
            }
            if value.rule == Rule::type_name && value.children.len() > 1 {
                let end = value.children[0].span.end;
                return Err(Fault::new(&(end..end), "expected `;` after the value"));
            }
            attributes.values.push((name, value));
        } else {
            let all = known.values.iter().chain(known.types).copied();
            let fault = key.fault(format_args!("unknown attribute `{name}`")).unknown(&name, all);
            // Ignoring a misspelt scope would misread every event after it.
            let is_type = assigns_type || value.rule == Rule::type_name;
            if is_type && nearest(&name, known.types.iter().copied()).is_some() {
                return Err(fault);
            }
            self.warnings.push(fault);
        }
        Ok(())
    }
}
