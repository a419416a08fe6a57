//! The arguments that a timeline shows for a mark.

use crate::analysis::timeline::{MarkKind, Subject};
use crate::{Fields, Kind, Value};

/// Takes the arguments of one event, in a format that interns their names.
pub(super) trait Arguments {
    type Key: Copy;

    /// Interns a name, if that can be done.
    fn key(&mut self, name: &str) -> Option<Self::Key>;

    // Each of these returns whether it has added the value. If not, `add` will.
    fn add_signed(&mut self, key: Self::Key, number: i64) -> bool;
    fn add_unsigned(&mut self, key: Self::Key, number: u64) -> bool;
    fn add_pointer(&mut self, key: Self::Key, address: u64) -> bool;
    fn add_written(&mut self, key: Self::Key, write: impl FnOnce(&mut Vec<u8>)) -> bool;

    fn add(&mut self, name: &str, value: Value<'_>);
}

/// Calls `visit` with each argument. A counter has only its payload. So has an end, because viewers
/// add its arguments to those of the begin.
#[inline]
pub(super) fn each(kind: MarkKind, subject: Subject<'_>, visit: &mut dyn FnMut(&str, Value<'_>)) {
    match subject {
        Subject::None => {}
        Subject::Notice(notice) => {
            notice.for_each(visit);
            if let Some(nanos) = notice.as_event().and_then(|loss| loss.duration) {
                visit("duration", Value::of_wide(nanos));
            }
        }
        Subject::Event(event) => {
            if let Some(number) = event.id.filter(|_| event.kind == Kind::Call) {
                visit("call", Value::Unsigned(number));
            }
            event.fields.inspect(|fields| fields.for_each(visit));
            if matches!(kind, MarkKind::End | MarkKind::Counter(_)) {
                return;
            }
            event.context.inspect(|context| context.for_each(visit));
            if event.is_guessed {
                visit("guessed", Value::Bool(true));
            }
        }
    }
}

/// What a counter can show of `value`.
pub(super) fn as_level(value: Value<'_>) -> Option<Value<'static>> {
    match value {
        Value::Float(number) => number.is_finite().then_some(Value::Float(number)),
        Value::Variant(_, inner) => as_level(*inner),
        _ => {
            let number = value.as_integer()?;
            Some(i64::try_from(number).map_or(Value::Float(number as f64), Value::Signed))
        }
    }
}
