//! The filter that selects which classes are recorded.

use std::format_args;
use std::string::{String, ToString};
use std::vec::Vec;

use crate::{Error, ErrorKind};

/// The level of an event that states none.
const INFO: i64 = 6;
const OFF: i64 = i64::MIN;
const ALL: i64 = i64::MAX;
/// Each level name, with the least severe of LTTng's level numbers that it lets through.
const LEVELS: &[(&str, i64)] =
    &[("off", OFF), ("error", 3), ("warn", 4), ("info", INFO), ("debug", 13), ("trace", ALL)];

/// Words that people take for levels. As globs, they would record nothing without a message.
const NOT_LEVELS: &[&str] = &[
    "all", "critical", "err", "false", "fatal", "none", "notice", "on", "true", "verbose",
    "warning",
];

/// Globs, each with the highest level that it lets through. A level alone has an empty glob.
#[derive(Debug)]
pub(super) struct Filter(Vec<(String, i64)>);

impl Filter {
    /// Parses a filter. `source` names the origin of the text in error messages.
    pub(super) fn parse(text: &str, source: &str) -> Result<Self, Error> {
        let refuse = |rule: &str, wanted: &str| {
            let levels = "the levels are off, error, warn, info, debug and trace";
            Err(Error::worded(
                ErrorKind::Setup,
                format_args!("`{rule}` in {source} is not {wanted}; {levels}"),
            ))
        };
        let rule = |rule: &str| match rule.rsplit_once('=') {
            None if NOT_LEVELS.iter().any(|word| word.eq_ignore_ascii_case(rule)) => {
                refuse(rule, "a level (for an event of that name, add `=trace`)")
            }
            None => Ok(level(rule).map_or((rule.to_string(), ALL), |level| (String::new(), level))),
            Some((glob, word)) => match level(word.trim()) {
                Some(level) if !glob.trim().is_empty() => Ok((glob.trim().to_string(), level)),
                _ => refuse(rule, "`GLOB=LEVEL`"),
            },
        };
        let rules = text.split(',').map(str::trim).filter(|it| !it.is_empty());
        rules.map(rule).collect::<Result<_, _>>().map(Self)
    }

    /// Whether a class that has these names is recorded.
    pub(super) fn allows(&self, names: [&str; 2], level: Option<i64>) -> bool {
        let takes = |glob: &str, name: &str| {
            glob.is_empty() || matches(glob, name) || is_inside(glob, name)
        };
        let matching =
            || self.0.iter().filter(|(glob, _)| names.iter().any(|name| takes(glob, name)));
        // As in `RUST_LOG`, a rule gives way to one for a path inside it, whatever their order.
        let gives_way = |glob: &str| {
            matching()
                .any(|(other, _)| glob.is_empty() && !other.is_empty() || is_inside(glob, other))
        };
        match matching().rfind(|(glob, _)| !gives_way(glob)) {
            Some(&(_, highest)) => highest != OFF && level.unwrap_or(INFO) <= highest,
            None => self.0.iter().all(|(_, highest)| *highest == OFF),
        }
    }
}

fn level(word: &str) -> Option<i64> {
    let named = LEVELS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    named.map(|(_, level)| *level).or_else(|| word.parse().ok())
}

/// Whether `name` is in the crate, module or target `path`, which is how `RUST_LOG` reads a rule.
fn is_inside(path: &str, name: &str) -> bool {
    name.strip_prefix(path).is_some_and(|rest| rest.starts_with(':'))
}

/// `*` stands for any characters, and `?` for one.
fn matches(glob: &str, name: &str) -> bool {
    let (mut pattern, mut text, mut latest_star) = (glob.chars(), name.chars(), None);
    loop {
        let before = text.clone();
        match (pattern.next(), text.next()) {
            (Some('*'), _) => {
                (latest_star, text) = (Some((pattern.clone(), before.clone())), before)
            }
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            // The latest star takes one more character.
            _ => {
                let Some((after_star, rest)) = &mut latest_star else { return false };
                if rest.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), rest.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_names() {
        for (glob, name) in
            [("*", ""), ("a*c", "abcbc"), ("?é*", "éé"), ("*:*x", "db:tx"), ("a**", "a")]
        {
            assert!(matches(glob, name), "{glob} {name}");
        }
        for (glob, name) in [("", "a"), ("a", "ab"), ("b", "ab"), ("a*c", "abcb"), ("?", "")] {
            assert!(!matches(glob, name), "{glob} {name}");
        }
    }

    #[test]
    fn the_last_rule_that_matches_decides() {
        let allows =
            |filter, level| Filter::parse(filter, "").unwrap().allows(["tx", "db:tx"], level);
        assert!(allows("", Some(14)) && allows("info", None) && allows("rx=off", Some(14)));
        assert!(
            allows("warn, db:* = DEBUG", Some(13))
                && allows("off,tx", Some(99))
                && allows("5", Some(5))
        );
        assert!(!allows("warn", None) && !allows("db:*=debug", Some(14)) && !allows("rx", None));
        assert!(!allows("tx,*=off", Some(0)) && !allows("t?=off", None));
        assert!(
            !allows("db,tx=off", None) && allows("tx=off,db", None) && !allows("info,off", None)
        );
    }

    #[test]
    fn a_narrower_path_decides_in_any_order() {
        let allows =
            |filter| Filter::parse(filter, "").unwrap().allows(["tx", "shop::db:tx"], Some(13));
        assert!(allows("shop::db=debug,info") && allows("shop::db=debug,shop=warn,off"));
        assert!(!allows("shop::db=warn,shop,trace") && !allows("shop::web=debug,info"));
    }

    #[test]
    fn a_path_takes_all_that_is_inside_it() {
        let allows =
            |filter| Filter::parse(filter, "").unwrap().allows(["tx", "shop::db:tx"], None);
        assert!(allows("shop=info") && allows("shop::db") && allows("shop::d=off"));
        assert!(!allows("sho") && !allows("db") && !allows("shop,shop::db=warn"));
    }

    #[test]
    fn a_wrong_rule_is_named() {
        let error = Filter::parse("info,db=loud", "CTF_RECORD").unwrap_err();
        assert!(error.to_string().starts_with("`db=loud` in CTF_RECORD is not `GLOB=LEVEL`"));
        let error = Filter::parse("Warning", "CTF_RECORD").unwrap_err();
        assert!(error.to_string().starts_with("`Warning` in CTF_RECORD is not a level"));
        assert!(Filter::parse("warning=trace", "").unwrap().allows(["warning", ""], None));
        assert!(Filter::parse("=info", "").is_err());
    }
}
