//! Prints types, and the names and paths inside them.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use super::{Printer, Result, is_identifier, order_name, quoted};
use crate::tsdl::names::is_keyword;
use crate::{
    Base, Bits, Encoding, Error, FieldPath, Integer, Length, Member, Role, Scope, Struct, Type,
    TypeKind, Variant, VariantOption, Version,
};

/// Where the printer is.
#[derive(Debug, Default)]
pub(super) struct Place {
    /// The stream or event, for errors.
    pub(super) owner: String,
    pub(super) clock: Option<String>,
    pub(super) scope: Option<Scope>,
    open: Vec<OpenStruct>,
    /// Fields that go by the name of their role.
    renames: HashMap<FieldPath, &'static str>,
}

#[derive(Debug, Default)]
struct OpenStruct {
    /// The members before the current one.
    seen: HashSet<Arc<str>>,
    current: Arc<str>,
    /// The options entered since, as written.
    options: Vec<String>,
}

impl Place {
    pub(super) fn forget_renames_from(&mut self, scope: Scope) {
        self.renames.retain(|path, _| path.scope < scope);
    }

    fn path(&self) -> Option<FieldPath> {
        Some(FieldPath::new(self.scope?, self.open.iter().map(|open| open.current.clone())))
    }
}

impl Printer<'_> {
    pub(super) fn inexpressible(&self, what: impl Display) -> Error {
        let (version, owner) = (self.version, &self.place.owner);
        let field = self.place.path().map(|path| format!("`{path}`")).unwrap_or_default();
        let of = if field.is_empty() || owner.is_empty() { "" } else { " of " };
        Error::inexpressible(format!("CTF {version} cannot express {field}{of}{owner}: {what}"))
    }

    /// Prints the type that comes before a field's name. For an array, it is the type of the
    /// innermost element.
    pub(super) fn specifier(&mut self, ty: &Type) -> Result {
        let byte = Integer::new(Bits::new(8, self.order));
        match ty.kind() {
            TypeKind::Integer(integer) if integer.mappings.is_empty() => self.integer(integer),
            TypeKind::Integer(integer) => match self.aliases.name_of(integer) {
                Some(name) => {
                    self.push(name);
                    Ok(())
                }
                None => self.enumeration(integer),
            },
            TypeKind::Float(float) => {
                let mantissa_bits = float.bits.size_bits.saturating_sub(float.exponent_bits);
                self.push(format_args!(
                    "floating_point {{ exp_dig = {}; mant_dig = {mantissa_bits};",
                    float.exponent_bits
                ));
                self.layout(float.bits).map(|()| self.push(" }"))
            }
            TypeKind::Text(text) if text.length.is_some() => {
                self.integer(&byte.with_encoding(text.encoding))
            }
            TypeKind::Text(text) => self.encoding_name(text.encoding).map(|name| match name {
                "UTF8" => self.push("string"),
                _ => self.push(format_args!("string {{ encoding = {name}; }}")),
            }),
            TypeKind::Blob(blob) if !blob.roles.is_empty() => self.integer(&byte),
            TypeKind::Struct(fields) => self.structure(fields),
            TypeKind::Array(array) if array.minimum_alignment_bits == 1 => {
                self.specifier(&array.element)
            }
            TypeKind::Array(_) => {
                Err(self.inexpressible("an array that is more aligned than its elements"))
            }
            TypeKind::Variant(variant) if self.version > Version::V1_6 => self.variant(variant),
            TypeKind::Variant(_) => Err(self.inexpressible("a variant")),
            TypeKind::Blob(_) => Err(self.inexpressible("a blob")),
            TypeKind::Bool(_) => Err(self.inexpressible("a boolean")),
            TypeKind::BitMap(_) => Err(self.inexpressible("a bit array")),
            TypeKind::Optional(_) => Err(self.inexpressible("an optional")),
        }
    }

    /// A whole field, on a line of its own.
    fn field(&mut self, written_name: &str, mut ty: &Type) -> Result {
        self.line("");
        self.specifier(ty)?;
        self.push(format_args!(" {written_name}"));
        while let Some(length) = ty.length() {
            self.length(length)?;
            let TypeKind::Array(array) = ty.kind() else { break };
            ty = &array.element;
        }
        if let Some(bits) = ty.bits().filter(|bits| bits.unit_bits.is_some()) {
            self.push(format_args!(":{}", bits.size_bits));
        }
        self.push(";");
        Ok(())
    }

    fn length(&mut self, length: &Length) -> Result {
        self.push("[");
        match (length, self.version == Version::V1_6) {
            (Length::Fixed(count), _) => self.push(count),
            (Length::Field(path), false) => self.push(self.written_path(path)?),
            (Length::Prefix(prefix), true) => self.specifier(&prefix.clone().into())?,
            (Length::PayloadMembers, true) => self.push("NR_FIELDS"),
            (Length::Field(_), true) => return Err(self.inexpressible("a length in another field")),
            (_, false) => return Err(self.inexpressible("a length that is no field")),
        }
        self.push("]");
        Ok(())
    }

    fn integer(&mut self, integer: &Integer) -> Result {
        let bits = integer.bits.ok_or_else(|| self.inexpressible("a variable-length integer"))?;
        let size_bits = bits.unit_bits.unwrap_or(bits.size_bits);
        self.push(format_args!("integer {{ size = {size_bits};"));
        self.layout(if bits.unit_bits.is_some() {
            bits.with_alignment_bits(size_bits)
        } else {
            bits
        })?;
        self.push(format_args!(" signed = {};", integer.is_signed));
        if integer.base != Base::Decimal {
            self.push(format_args!(" base = {};", integer.base as u8));
        }
        if let Some(encoding) = integer.encoding {
            self.push(format_args!(" encoding = {};", self.encoding_name(encoding)?));
        }
        let is_time = integer.roles.iter().any(|role| role.is_time()) && !integer.is_signed;
        match self.place.clock.clone().filter(|_| is_time && self.version > Version::V1_6) {
            Some(clock) if is_identifier(&clock) => {
                self.push(format_args!(" map = clock.{clock}.value;"))
            }
            Some(clock) => {
                self.push(format_args!(" map = {};", quoted(&format!("clock.{clock}.value"))))
            }
            None => {}
        }
        self.push(" }");
        Ok(())
    }

    fn layout(&mut self, bits: Bits) -> Result {
        if bits.is_reversed {
            return Err(self.inexpressible("a reversed bit order"));
        }
        self.push(format_args!(" align = {};", bits.alignment_bits));
        if bits.byte_order != self.order {
            self.push(format_args!(" byte_order = {};", order_name(bits.byte_order)));
        }
        Ok(())
    }

    fn encoding_name(&self, encoding: Encoding) -> Result<&'static str> {
        match encoding {
            Encoding::Utf8 => Ok("UTF8"),
            Encoding::Ascii => Ok("ASCII"),
            _ => Err(self.inexpressible("text in UTF-16 or UTF-32")),
        }
    }

    pub(super) fn enumeration(&mut self, integer: &Integer) -> Result {
        let (before, after) =
            if self.version == Version::V1_6 { ("enum <", "> ") } else { ("enum : ", " ") };
        self.push(before);
        self.integer(integer)?;
        self.push(after);
        self.braces(|this| {
            for mapping in integer.mappings.iter() {
                for range in mapping.ranges.as_slice() {
                    this.line(format_args!("{} = {}", quoted(&mapping.label), range.start()));
                    if range.start() != range.end() {
                        this.push(format_args!(" ... {}", range.end()));
                    }
                    this.push(",");
                }
            }
            Ok(())
        })
    }

    fn structure(&mut self, fields: &Struct) -> Result {
        self.push("struct ");
        let level = self.place.open.len();
        self.place.open.push(OpenStruct::default());
        self.braces(|this| {
            fields.members.iter().try_for_each(|member| {
                this.place.open[level].current = member.name.clone();
                let name = this.member_name(member)?;
                this.field(&name, &member.ty)?;
                this.place.open[level].seen.insert(member.name.clone());
                Ok(())
            })
        })?;
        self.place.open.pop();
        if fields.minimum_alignment_bits > 1 {
            self.push(format_args!(" align({})", fields.minimum_alignment_bits));
        }
        Ok(())
    }

    /// Returns the name to print. TSDL gives roles only by name, so a field with a role must take
    /// the role's name, and no other field may use it.
    fn member_name(&mut self, member: &Member) -> Result<String> {
        let scope = self.place.scope.unwrap_or(Scope::Payload);
        let is_special_place = self.place.open.len() == 1 || scope == Scope::EventHeader;
        let by_name =
            Role::named(self.version, Some(scope), &member.name).filter(|_| is_special_place);
        match (member.ty.roles(), by_name) {
            ([], Some(role)) if member.ty.as_integer().is_some() && role != Role::Uuid => {
                Err(self.inexpressible("its name has a special meaning"))
            }
            ([], _) => self.written_name(&member.name),
            ([role], Some(named)) if *role == named => self.written_name(&member.name),
            ([role], None) if role.is_time() && self.trace.version == Version::V1_8 => {
                self.written_name(&member.name)
            }
            ([role], _) => {
                let name = role.name(self.version, scope).filter(|_| is_special_place);
                let name = name.ok_or_else(|| self.inexpressible("its role cannot stand there"))?;
                self.place.renames.extend(self.place.path().map(|path| (path, name)));
                Ok(name.to_owned())
            }
            _ => Err(self.inexpressible("it has several roles")),
        }
    }

    fn written_name(&self, name: &str) -> Result<String> {
        let needs_escape = name.starts_with('_') || is_keyword(name) || !is_identifier(name);
        let written = if needs_escape && self.version > Version::V1_6 {
            format!("_{name}")
        } else {
            name.into()
        };
        if is_identifier(&written) {
            Ok(written)
        } else {
            Err(self.inexpressible("its name is no identifier"))
        }
    }

    /// The shortest path that leads to the field.
    fn written_path(&self, path: &FieldPath) -> Result<String> {
        let mut names =
            path.names.iter().map(|name| self.written_name(name)).collect::<Result<Vec<_>>>()?;
        if let (Some(&name), Some(last)) = (self.place.renames.get(path), names.last_mut()) {
            *last = name.to_owned();
        }
        let open = &self.place.open;
        if self.place.scope == Some(path.scope) {
            let outer = open[..open.len().saturating_sub(1)]
                .iter()
                .zip(&path.names[..names.len().saturating_sub(1)]);
            let shared = outer.take_while(|(open, name)| open.current == **name).count();
            let hides = |inner: &OpenStruct| {
                path.names
                    .get(shared)
                    .is_some_and(|it| inner.seen.contains(it) || inner.current == *it)
            };
            if !open.iter().skip(shared + 1).any(hides) {
                return Ok(names[shared..].join("."));
            }
            for (name, open) in names[..shared].iter_mut().zip(open) {
                name.extend(open.options.iter().flat_map(|option| [".", option]));
            }
        }
        Ok(format!("{}.{}", path.scope.tsdl_name(), names.join(".")))
    }

    fn variant(&mut self, variant: &Variant) -> Result {
        self.push(format_args!("variant <{}> ", self.written_path(&variant.tag)?));
        self.braces(|this| {
            variant.options.iter().try_for_each(|option| {
                let name = this.option_name(&variant.tag_type, option)?;
                this.place
                    .open
                    .last_mut()
                    .into_iter()
                    .for_each(|open| open.options.push(name.clone()));
                this.field(&name, &option.ty)?;
                this.place.open.last_mut().and_then(|open| open.options.pop());
                Ok(())
            })
        })
    }

    /// The name by which the tag's label chooses `option`.
    fn option_name(&self, tag: &Integer, option: &VariantOption) -> Result<String> {
        let scope = self.place.scope.unwrap_or(Scope::Payload);
        let role = option.name().and_then(|name| Role::named(self.version, Some(scope), name));
        if !option.ty.roles().iter().all(|&it| it == Role::Timestamp || Some(it) == role) {
            return Err(self.inexpressible("an option with a role"));
        }
        let mut labels =
            tag.mappings.iter().filter(|it| it.ranges == option.ranges).map(|it| it.label());
        let written = match option.name() {
            Some(name) if option.ranges.as_slice().is_empty() => Some(self.written_name(name)),
            Some(name) => labels.find_map(|label| match label.strip_prefix('_') {
                Some(shown) if shown == name => Some(Ok(label.to_owned())),
                _ => (label == name).then(|| self.written_name(name)),
            }),
            None => labels.next().map(|label| self.written_name(label)),
        };
        written.unwrap_or_else(|| {
            Err(self.inexpressible("an option is not chosen by a label of its name"))
        })
    }
}
