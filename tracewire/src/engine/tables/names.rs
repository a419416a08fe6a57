//! Names from a trace as names of files and columns.

use foldhash::HashSet;

/// This stays well under the 255 bytes that a file name may have.
const MAX_STEM_BYTES: usize = 100;
pub(crate) const LOSSES: &str = "losses";
/// The stem of the table that all names share once there are too many. No name has this stem.
pub(super) const OTHERS: &str = "others~";

/// Gives each table a distinct file name, even on file systems that ignore case.
#[derive(Debug)]
pub(super) struct FileNames {
    taken: HashSet<String>,
}

impl Default for FileNames {
    fn default() -> Self {
        // Windows reserves all of these but `losses` for devices.
        let numbered = (0..10).flat_map(|digit| [format!("com{digit}"), format!("lpt{digit}")]);
        let plain = [LOSSES, "con", "prn", "aux", "nul"].map(String::from);
        Self { taken: numbered.chain(plain).collect() }
    }
}

impl FileNames {
    /// Returns the file stem for `name`, and whether the stem spells that name exactly.
    ///
    /// A colon becomes `-`. Any other change is followed by a hash of the name, so that shards
    /// agree on a file's name whichever other names they meet.
    pub(super) fn stem(&mut self, name: &str) -> (String, bool) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let spell =
            |c| if c == ':' { '-' } else { Some(c).filter(|&c| is_plain(c)).unwrap_or('_') };
        let stem: String = name.chars().take(MAX_STEM_BYTES).map(spell).collect();
        // Tools pass over files that start with `.` or `_`, and Windows drops a final dot.
        let stem = stem.trim_start_matches(['.', '_', '-']).trim_end_matches('.');
        let is_exact = !name.is_empty() && stem.replace('-', ":") == name;
        if is_exact && self.taken.insert(stem.to_ascii_lowercase()) {
            return (stem.to_owned(), true);
        }
        let stem = if stem.is_empty() { "event" } else { stem };
        let mut hash = fnv1a(name.as_bytes());
        while !self.taken.insert(format!("{stem}~{hash:08x}").to_ascii_lowercase()) {
            hash = hash.wrapping_add(1);
        }
        (format!("{stem}~{hash:08x}"), false)
    }
}

/// Whether the table of the events called `name` can have this stem, whatever other names there are.
pub(crate) fn is_stem_of(stem: &str, name: &str) -> bool {
    let (alone, _) = FileNames::default().stem(name);
    without_hash(stem) == without_hash(&alone)
}

fn without_hash(stem: &str) -> &str {
    let is_hash = |end: &str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.split_once('~').filter(|(_, end)| is_hash(end) || stem == OTHERS).map_or(stem, |it| it.0)
}

/// The hash is part of the names of users' files, so it must never change. The standard library's
/// hash may.
fn fnv1a(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Gives each column a distinct title. Titles must differ in more than case, which SQL ignores.
#[derive(Debug, Default)]
pub(crate) struct Titles {
    taken: HashSet<String>,
}

impl Titles {
    /// Returns the first title that is free: `name`, then `group_name`, then that with a number.
    pub(crate) fn title(&mut self, group: &str, name: &str) -> String {
        let name = if name.is_empty() { "unnamed" } else { name };
        let grouped = if group.is_empty() { name.to_owned() } else { format!("{group}_{name}") };
        let numbered = (2u64..).map(|number| format!("{grouped}_{number}"));
        let mut candidates = [name.to_owned(), grouped.clone()].into_iter().chain(numbered);
        candidates.find(|title| self.taken.insert(title.to_lowercase())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn stems_are_fixed() {
        let mut names = FileNames::default();
        let stems = ["ros2:rcl_init", "../up", "losses", "a", "A", ""].map(|it| names.stem(it).0);
        let wanted = ["ros2-rcl_init", "up~", "losses~", "a", "A~c40bf6cc", "event~811c9dc5"];
        assert!(stems.iter().zip(wanted).all(|(stem, it)| stem.starts_with(it)), "{stems:?}");
    }

    proptest! {
        #[test]
        fn stems_stay_inside_and_apart(names in prop::collection::hash_set(r"[aA:_./\\~\x00é-]{0,4}", 0..60)) {
            let (mut files, mut seen) = (FileNames::default(), HashSet::default());
            for name in names {
                let stem = files.stem(&name).0;
                prop_assert!(stem.starts_with(char::is_alphanumeric) && !stem.contains(['/', '\\', '\0', ':']));
                prop_assert!(seen.insert(stem.to_lowercase()));
            }
        }
    }
}
