//! Converts CTF 2 metadata to what TSDL can express, as LTTng's own CTF 1.8 does. Characters that
//! an identifier cannot have become `_`, and a blob becomes an array of bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ctf_reader::metadata::{
    Array, Base, Bits, ByteOrder, EventClass, FieldPath, Integer, Length, Member, Metadata,
    StreamClass, Type, TypeKind, VariantOption,
};

#[derive(Debug, Default)]
struct Downgrade {
    /// A name changes in the same way wherever it stands, so that paths still lead to it.
    names: BTreeMap<String, Arc<str>>,
    has_blobs: bool,
}

/// The metadata that TSDL can express, and a note on each kind of change.
pub(super) fn downgrade(metadata: &Metadata) -> (Metadata, Vec<String>) {
    let mut change = Downgrade::default();
    let mut neighbours = BTreeMap::<&str, BTreeSet<&str>>::new();
    let mut groups = vec![Vec::from_iter(metadata.environment().iter().map(|it| it.0.as_str()))];
    // Only the environment's names may have dots.
    groups[0].retain(|name| !name.contains('.') || !name.split('.').all(is_plain));
    for scope in metadata.streams().iter().flat_map(scopes) {
        scope.walk(&mut |ty| groups.push(ty.members().iter().map(Member::name).collect()));
    }
    for group in &groups {
        for name in group.iter().filter(|name| !is_plain(name)) {
            neighbours.entry(name).or_default().extend(group);
        }
    }
    for (name, others) in neighbours {
        let mut new: String = name.chars().map(|c| if is_word(c) { c } else { '_' }).collect();
        let is_taken = |new: &str| {
            others
                .iter()
                .any(|it| *it == new || change.names.get(*it).is_some_and(|it| **it == *new))
        };
        while is_taken(&new) {
            new.push('_');
        }
        change.names.insert(name.to_owned(), new.into());
    }

    let rename = |(name, value): &(String, _)| match groups[0].contains(&name.as_str()) {
        true => (change.name(name).to_string(), Clone::clone(value)),
        false => (name.clone(), Clone::clone(value)),
    };
    let environment: Vec<_> = metadata.environment().iter().map(rename).collect();
    let streams: Vec<_> = metadata.streams().iter().map(|class| change.stream(class)).collect();
    (metadata.clone().with_environment(environment).with_streams(streams), change.notes())
}

/// Returns the scopes that a copy keeps.
fn scopes(class: &StreamClass) -> impl Iterator<Item = &Type> {
    let events = class.events().iter().flat_map(|it| [it.specific_context(), it.payload()]);
    [class.packet_context(), class.common_context()].into_iter().chain(events).flatten()
}

fn is_word(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '\u{c0}'..='\u{1fff}' | '\u{3040}'..='\u{d7ff}')
}

fn is_plain(name: &str) -> bool {
    name.chars().all(is_word)
}

impl Downgrade {
    fn notes(&self) -> Vec<String> {
        let renamed = self.names.first_key_value().map(|(old, new)| {
            let count = self.names.len();
            format!("TSDL's names are identifiers, which changes {count}: `{old}` is now `{new}`")
        });
        let blobs = self.has_blobs.then(|| "TSDL has no blobs, so they are arrays of bytes".into());
        renamed.into_iter().chain(blobs).collect()
    }

    fn name(&self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| name.into())
    }

    fn path(&self, path: &FieldPath) -> FieldPath {
        FieldPath::new(path.scope(), path.names().iter().map(|name| self.name(name)))
    }

    fn length(&self, length: &Length) -> Length {
        if let Length::Field(path) = length {
            Length::Field(self.path(path))
        } else {
            length.clone()
        }
    }

    fn stream(&mut self, class: &StreamClass) -> StreamClass {
        let events: Vec<_> = class.events().iter().map(|event| self.event(event)).collect();
        class
            .clone()
            .with_packet_context(class.packet_context().map(|ty| self.ty(ty)))
            .with_common_context(class.common_context().map(|ty| self.ty(ty)))
            .with_events(events)
    }

    fn event(&mut self, class: &EventClass) -> EventClass {
        class
            .clone()
            .with_specific_context(class.specific_context().map(|ty| self.ty(ty)))
            .with_payload(class.payload().map(|ty| self.ty(ty)))
    }

    /// Converts an option of a variant. It must be written with the name of its label, and readers
    /// drop the leading underscore that LTTng's options have.
    fn option(&mut self, option: &VariantOption, tag: &Integer) -> VariantOption {
        let has_label = |name: &&str| tag.mappings().iter().any(|it| it.label() == *name);
        let shown = option.name().filter(has_label).and_then(|name| name.strip_prefix('_'));
        option
            .clone()
            .with_name(shown.or(option.name()).map(Arc::from))
            .with_ty(self.ty(option.ty()))
    }

    fn ty(&mut self, ty: &Type) -> Type {
        match ty.kind() {
            TypeKind::Blob(blob) => {
                self.has_blobs = true;
                let byte =
                    Integer::new(Bits::new(8, ByteOrder::Little)).with_base(Base::Hexadecimal);
                Array::new(byte, self.length(blob.length())).into()
            }
            TypeKind::Text(text) => {
                text.clone().with_length(text.length().map(|it| self.length(it))).into()
            }
            TypeKind::Array(array) => {
                let (element, length) = (self.ty(array.element()), self.length(array.length()));
                array.clone().with_element(element).with_length(length).into()
            }
            TypeKind::Struct(fields) => {
                let member = |it: &Member| Member::new(self.name(it.name()), self.ty(it.ty()));
                fields
                    .clone()
                    .with_members(Vec::from_iter(fields.members().iter().map(member)))
                    .into()
            }
            TypeKind::Variant(variant) => {
                let options =
                    variant.options().iter().map(|it| self.option(it, variant.tag_type()));
                let options = Vec::from_iter(options);
                variant.clone().with_tag(self.path(variant.tag())).with_options(options).into()
            }
            _ => ty.clone(),
        }
    }
}
