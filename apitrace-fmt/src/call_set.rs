use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::{Error, Role};

/// A set of call or frame numbers, as apitrace's `--calls` spells it.
///
/// Items are separated by commas or white space. Each is `N`, `N-M`, `N-` or `*`, optionally
/// followed by `/STEP` or `/KIND`; a kind alone means `*/KIND`. The kinds are `frame`,
/// `rendertarget` or `fbo`, and `render` or `draw`.
///
/// ```
/// use apitrace_fmt::{CallSet, Function};
///
/// let set: CallSet = "0-10/5, 100-/draw".parse()?;
/// let flush = Function::new("glFlush", [""; 0]).role();
/// assert!(set.contains(5, flush) && !set.contains(6, flush) && !set.contains(100, flush));
/// # Ok::<(), apitrace_fmt::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSet {
    /// The items, sorted by start. Each is paired with the highest end so far, which bounds a
    /// search.
    items: Vec<(Item, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Item {
    numbers: RangeInclusive<u64>,
    which: Which,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Which {
    Step(u64),
    Frame,
    Target,
    Draw,
}

impl CallSet {
    /// Whether a call with this role is in the set at `number`.
    #[must_use]
    pub fn contains(&self, number: u64, role: Role) -> bool {
        let started = self.items.partition_point(|(item, _)| *item.numbers.start() <= number);
        let mut near = self.items[..started].iter().rev().take_while(|(_, end)| *end >= number);
        near.any(|(item, _)| {
            item.numbers.contains(&number)
                && match item.which {
                    Which::Step(step) => (number - item.numbers.start()).is_multiple_of(step),
                    Which::Frame => role.ends_frame(),
                    Which::Target => role.switches_target(),
                    Which::Draw => role.draws(),
                }
        })
    }

    /// Returns an upper bound on the numbers in the set.
    #[must_use]
    pub fn last(&self) -> u64 {
        self.items.last().map_or(0, |(_, end)| *end)
    }
}

impl FromStr for CallSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty());
        let parse = |word| item(word).map_err(|why| Error::invalid(format!("`{word}`: {why}")));
        let mut items = words.map(parse).collect::<Result<Vec<_>, _>>()?;
        if items.is_empty() {
            return Err(Error::invalid("the set is empty"));
        }
        items.sort_by_key(|item| *item.numbers.start());
        let mut highest = 0;
        let with_highest = |item: Item| {
            highest = highest.max(*item.numbers.end());
            (item, highest)
        };
        Ok(Self { items: items.into_iter().map(with_highest).collect() })
    }
}

fn item(word: &str) -> Result<Item, &'static str> {
    let (range, which) = match word.split_once('/') {
        Some(parts) => parts,
        None if word.starts_with(char::is_alphabetic) => ("*", word),
        None => (word, "1"),
    };
    let number = |text: &str| text.parse::<u64>().map_err(|_| "expected N, N-M, N- or *");
    let numbers = match range.split_once('-') {
        None if range == "*" => 0..=u64::MAX,
        None => number(range)?..=number(range)?,
        Some((first, "")) => number(first)?..=u64::MAX,
        Some((first, last)) => number(first)?..=number(last)?,
    };
    if numbers.is_empty() {
        return Err("the range ends before it begins");
    }
    let which = match (which, which.parse()) {
        ("frame", _) => Which::Frame,
        ("rendertarget" | "fbo", _) => Which::Target,
        ("render" | "draw", _) => Which::Draw,
        (_, Ok(step @ 1..)) => Which::Step(step),
        _ => return Err("expected a step above 0, frame, rendertarget, fbo, render or draw"),
    };
    Ok(Item { numbers, which })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(text: &str, function: &str) -> Vec<u64> {
        let set: CallSet = text.parse().unwrap();
        (0..12).filter(|&number| set.contains(number, Role::of(function))).collect()
    }

    #[test]
    fn items_are_joined() {
        assert_eq!(members("10-,1-8/3\n2 5", "f"), [1, 2, 4, 5, 7, 10, 11]);
        assert_eq!(members("*/5", "f"), [0, 5, 10]);
        assert_eq!(members("3-4/draw,frame", "glClear"), [3, 4]);
        assert_eq!(members("fbo", "glXSwapBuffers").len(), 12);
        assert_eq!("7,1-20/2,9".parse::<CallSet>().unwrap().last(), 20);
    }

    #[test]
    fn a_bad_item_is_named() {
        for bad in ["5-2", "1/0", "frames", "-3", "1-x"] {
            let message = format!("1,{bad}").parse::<CallSet>().unwrap_err().to_string();
            assert!(message.starts_with(&format!("`{bad}`: ")), "{message}");
        }
    }
}
