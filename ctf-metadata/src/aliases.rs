//! The types that printed metadata declares once, under a name.
//!
//! All other types are spelled out where they are used. Without aliases, a thousand classes that
//! share an enumeration of a thousand labels would take tens of megabytes.

use std::collections::HashMap;

use crate::{Integer, Mapping, Metadata};

/// A shorter enumeration is easier to read in place.
const MIN_LABELS: usize = 16;

/// The large enumerations that several fields share.
#[derive(Debug, Default)]
pub(crate) struct Aliases<'a> {
    shared: Vec<&'a Integer>,
    /// The index in `shared`, keyed by the address of the labels, which copies of a type have in
    /// common.
    places: HashMap<*const Mapping, usize>,
}

impl<'a> Aliases<'a> {
    pub(crate) fn of(trace: &'a Metadata) -> Self {
        let (mut aliases, mut seen) = (Self::default(), HashMap::new());
        let mut add = |integer: &'a Integer| {
            let address = integer.mappings.as_ptr();
            if let Some(first) = seen.insert(address, integer) {
                aliases.places.entry(address).or_insert_with(|| {
                    aliases.shared.push(first);
                    aliases.shared.len() - 1
                });
            }
        };
        for stream in &trace.streams {
            let own = stream.events.iter().flat_map(|it| [it.specific_context(), it.payload()]);
            for ty in own.chain([stream.common_context()]).flatten() {
                ty.walk(&mut |ty| {
                    ty.as_integer().filter(|it| is_worth_a_name(it)).into_iter().for_each(&mut add)
                });
            }
        }
        aliases
    }

    /// Returns each shared enumeration with its alias name.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (String, &'a Integer)> {
        self.shared.iter().enumerate().map(|(place, integer)| (name(place), *integer))
    }

    pub(crate) fn name_of(&self, integer: &Integer) -> Option<String> {
        let place = *self.places.get(&integer.mappings.as_ptr())?;
        // Comparing the labels themselves would be as slow as printing them.
        let unlabelled = |it: &Integer| it.clone().with_mappings([]);
        (unlabelled(self.shared[place]) == unlabelled(integer)).then(|| name(place))
    }
}

/// Returns whether `integer` can have an alias. A role or a GNU bit field's width must be spelled
/// at the field itself.
fn is_worth_a_name(integer: &Integer) -> bool {
    integer.mappings.len() >= MIN_LABELS
        && integer.roles.is_empty()
        && integer.bits.is_some_and(|bits| bits.unit_bits.is_none())
}

fn name(place: usize) -> String {
    format!("enum_{}_t", place + 1)
}
