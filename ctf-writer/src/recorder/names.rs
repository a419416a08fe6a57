//! Gives the events of different Rust types different names.

use std::collections::HashMap;
use std::string::String;
use std::vec::Vec;
use std::{format, ptr};

use ctf_core::__private::EventClass;

use super::classes::Family;

/// A class of the metadata.
pub(super) struct Declaration {
    pub(super) family: &'static Family,
    /// Follows the name of the family.
    pub(super) suffix: &'static str,
    pub(super) class: EventClass,
}

/// How much of a type's identity stands before its event's name.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Prefix {
    #[default]
    Nothing,
    Module,
    /// The name of the type, with its generic arguments.
    Type,
    /// The name of the type, plus the id of one of the family's classes.
    Numbered(u32),
}

impl Declaration {
    fn name(&self, prefix: Prefix) -> String {
        let Family { template, type_name, .. } = self.family;
        // babeltrace2 refuses a class without a name.
        let name = if template.name.is_empty() { "unnamed" } else { template.name };
        let suffix = self.suffix;
        match prefix {
            Prefix::Nothing => format!("{name}{suffix}"),
            Prefix::Module => format!("{}:{name}{suffix}", template.origin.module()),
            Prefix::Type => format!("{type_name}:{name}{suffix}"),
            Prefix::Numbered(id) => format!("{type_name}#{id}:{name}{suffix}"),
        }
    }
}

/// Gives each class its name in the trace. Where two families would share a name, each one that
/// belongs to a Rust type gets a longer name. Neither keeps the short name, because its meaning
/// would depend on which was recorded first.
pub(super) fn rename_namesakes(declared: &mut [Declaration]) {
    let key = |it: &Declaration| ptr::from_ref(it.family);
    let mut prefixes = HashMap::new();
    let longer: [fn(u32) -> Prefix; 3] = [|_| Prefix::Module, |_| Prefix::Type, Prefix::Numbered];
    for longer in longer {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for it in &*declared {
            by_name
                .entry(it.name(prefixes.get(&key(it)).copied().unwrap_or_default()))
                .or_default()
                .push(it);
        }
        let clashes =
            by_name.into_values().filter(|all| all.iter().any(|it| key(it) != key(all[0])));
        let mut clashing: Vec<_> =
            clashes.flatten().filter(|it| !it.family.type_name.is_empty()).collect();
        // The first class of a family comes last, so that its number stays as more are declared.
        clashing.sort_by_key(|it| std::cmp::Reverse(it.class.id));
        prefixes.extend(clashing.into_iter().map(|it| (key(it), longer(it.class.id))));
    }
    for it in declared {
        let name = it.name(prefixes.get(&key(it)).copied().unwrap_or_default());
        if name != it.class.name {
            it.class.name = name.leak();
        }
    }
}
