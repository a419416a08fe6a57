//! JSON objects whose keys are distinct. A trace may repeat a name, and DuckDB refuses a line that does.
//!
//! The last member of a name keeps it, since that is the one that most parsers would have kept. The
//! others get `_1`, `_2` and so on.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::json::push_string;

/// Up to this many keys are compared with each other rather than hashed.
const FEW_KEYS: usize = 16;

/// An object that is being appended to a vector.
pub(crate) struct Object {
    /// Where each key stands, without its closing quote.
    keys: SmallVec<[Range<usize>; FEW_KEYS]>,
    /// A bit for each key so far. Keys with different bits differ, which spares most comparisons.
    bits: u128,
    may_repeat: bool,
}

impl Object {
    #[inline]
    pub(crate) fn open(out: &mut Vec<u8>) -> Self {
        out.push(b'{');
        Self { keys: SmallVec::new(), bits: 0, may_repeat: false }
    }

    /// Starts a member. Its value must follow.
    #[inline]
    pub(crate) fn key(&mut self, out: &mut Vec<u8>, name: &str) {
        if !self.keys.is_empty() {
            out.push(b',');
        }
        let start = out.len();
        push_string(out, name);
        self.keys.push(start..out.len() - 1);
        out.push(b':');
        let byte = |byte: Option<&u8>| usize::from(byte.copied().unwrap_or(0));
        let hash =
            byte(name.as_bytes().last()) + 11 * byte(name.as_bytes().first()) + 29 * name.len();
        let bit = 1 << (hash % 128);
        self.may_repeat |= self.bits & bit != 0;
        self.bits |= bit;
    }

    #[inline]
    pub(crate) fn close(&self, out: &mut Vec<u8>) {
        if self.may_repeat {
            self.rename_repeats(out);
        }
        out.push(b'}');
    }

    #[inline(never)]
    fn rename_repeats(&self, out: &mut Vec<u8>) {
        let keys: SmallVec<[_; FEW_KEYS]> = self.keys.iter().map(|at| &out[at.clone()]).collect();
        if keys.len() <= FEW_KEYS && (1..keys.len()).all(|at| !keys[..at].contains(&keys[at])) {
            return;
        }
        let (suffixes, start) = (suffixes(&keys), self.keys[0].start);
        drop(keys);
        let (old, mut copied) = (out.split_off(start), 0);
        for (key, suffix) in self.keys.iter().zip(suffixes) {
            out.extend_from_slice(&old[copied..key.end - start]);
            out.extend_from_slice(suffix.as_bytes());
            copied = key.end - start;
        }
        out.extend_from_slice(&old[copied..]);
    }
}

/// Returns the suffix that each of `names` needs to make all of them distinct.
pub(crate) fn suffixes(names: &[&[u8]]) -> Vec<String> {
    let last: HashMap<_, _> = names.iter().copied().zip(0..).collect();
    let (mut made, mut numbers) = (HashSet::default(), HashMap::default());
    let suffix = |(&name, place): (&&[u8], usize)| {
        if last[name] == place {
            return String::new();
        }
        let number = numbers.entry(name.to_vec()).or_insert(0u64);
        loop {
            *number += 1;
            let suffix = format!("_{number}");
            let candidate = [name, suffix.as_bytes()].concat();
            if !last.contains_key(&candidate[..]) && made.insert(candidate) {
                return suffix;
            }
        }
    };
    names.iter().zip(0..).map(suffix).collect()
}

#[cfg(test)]
mod tests {
    use crate::Value;
    use crate::model::text::json::push_object;

    #[test]
    fn the_last_of_a_name_keeps_it() {
        let mut out = Vec::new();
        let inner = [("x", Value::Unsigned(2)), ("x", Value::Unsigned(3))];
        let members = [
            ("x", Value::Unsigned(1)),
            ("x_1", Value::Struct(&inner)),
            ("x", Value::Absent),
            ("x", Value::Bool(true)),
        ];
        push_object(&mut out, &members);
        let wanted = r#"{"x_2":1,"x_1":{"x_1":2,"x":3},"x_3":null,"x":true}"#;
        assert_eq!(String::from_utf8(out).unwrap(), wanted);
    }
}
