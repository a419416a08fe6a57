//! Presents apitrace's calls as events.

use std::ops::Range;
use std::sync::Arc;

use apitrace_fmt::{Bitmask, Call, Header, StackFrame, Value as Argument, read};

use super::Place;
use crate::input::Events;
use crate::model::event::{Item, Origin};
use crate::model::memory::{Cost, LARGE_EVENT_BYTES};
use crate::model::pool::Pooled;
use crate::model::value::fields;
use crate::{Event, Fields, Kind, Labels, Result, Value};

type Visit<'a> = dyn FnMut(&str, Value<'_>) + 'a;

/// The calls of a batch.
pub(crate) struct ApitraceEvents {
    /// The trace's header, which only the first batch has.
    pub(crate) header: Option<Arc<Header>>,
    pub(super) calls: Pooled<read::Batch>,
    /// The place of each call, and whether the call is chosen.
    pub(super) places: Vec<(Place, bool)>,
}

impl ApitraceEvents {
    pub(super) fn new(mut calls: Pooled<read::Batch>, header: Option<Arc<Header>>) -> Self {
        calls.clear();
        Self { header, calls, places: Vec::new() }
    }

    pub(crate) fn get(&self, place: usize) -> Option<Call<'_>> {
        self.calls.get(place)
    }

    /// Returns all calls, including the unchosen ones if they were asked for.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Call<'_>, Place)> {
        (0..).map_while(|index| self.calls.get(index)).zip(self.places.iter().map(|it| it.0))
    }
}

impl Events for ApitraceEvents {
    fn len(&self) -> usize {
        self.places.len()
    }

    fn visit(&self, places: Range<usize>, visit: &mut crate::input::Visit<'_>) -> Result<()> {
        let calls = places.clone().map_while(|index| self.calls.get(index));
        calls.zip(&self.places[places]).try_for_each(|(call, &(place, is_chosen))| {
            view(call, place.frame, |event| visit(Item::of(event, is_chosen)))
        })
    }
}

/// Fails if the system lacks the memory that the call needs at this `cost`.
#[inline]
pub(crate) fn check_memory(call: Call<'_>, cost: Cost) -> Result<()> {
    if is_large(call) { view(call, 0, |event| cost.check(event)) } else { Ok(()) }
}

pub(super) fn view<T>(call: Call<'_>, frame: u64, visit: impl FnOnce(&Event<'_>) -> T) -> T {
    let arguments = fields(|visit| {
        for (name, value) in call.arguments() {
            lend(name, value.unwrap_or(Argument::Null), visit);
        }
        // No parameter of a C function can have this name.
        if let Some(value) = call.return_value() {
            lend("return", value, visit);
        }
    });
    let has_backtrace = call.backtrace().len() > 0;
    let context = fields(|visit| {
        for (name, set) in [("fake", call.is_fake()), ("incomplete", call.is_incomplete())] {
            if set {
                visit(name, Value::Bool(true));
            }
        }
        if has_backtrace {
            let frames = fields(|visit| call.backtrace().for_each(|it| lend_frame(it, visit)));
            visit("backtrace", Value::Array(&frames));
        }
    });
    let has_context = has_backtrace || call.is_fake() || call.is_incomplete();
    visit(&Event {
        kind: Kind::Call,
        name: Some(call.name()),
        tid: Some(call.thread()),
        id: Some(call.number()),
        context: has_context.then_some(&context as &dyn Fields),
        fields: Some(&arguments),
        origin: Origin { frame, ..Origin::default() },
        is_large: is_large(call),
        ..Event::default()
    })
}

#[inline]
pub(super) fn is_large(call: Call<'_>) -> bool {
    call.stored_bytes() > LARGE_EVENT_BYTES
}

fn lend(name: &str, value: Argument<'_>, visit: &mut Visit<'_>) {
    match value {
        Argument::Bool(value) => visit(name, Value::Bool(value)),
        Argument::Signed(number) => visit(name, Value::Signed(number)),
        Argument::Unsigned(number) => visit(name, Value::Unsigned(number)),
        Argument::Float(number) => visit(name, Value::Float(number.into())),
        Argument::Double(number) => visit(name, Value::Float(number)),
        Argument::String(text) => visit(name, Value::Text(text)),
        Argument::WideString(units) => visit(name, Value::Text(narrow(units).as_bytes())),
        Argument::Blob(bytes) => visit(name, Value::Blob(bytes)),
        Argument::Pointer(address) => visit(name, Value::Hex(address)),
        Argument::Enum(names, number) => {
            visit(name, Value::Enum(number.into(), &names.name_of(number)))
        }
        Argument::Bitmask(names, bits) => {
            visit(name, Value::Enum(bits.into(), &Flags(names, bits)))
        }
        Argument::Array(values) => {
            let elements = fields(|visit| values.iter().for_each(|it| lend("", it, visit)));
            visit(name, Value::Array(&elements));
        }
        Argument::Struct(signature, values) => {
            let members = fields(|visit| {
                for (index, (name, value)) in
                    signature.members().iter().zip(values.iter()).enumerate()
                {
                    match name.is_empty() {
                        true => lend(&format!("#{index}"), value, visit),
                        false => lend(name, value, visit),
                    }
                }
            });
            visit(name, Value::Struct(&members));
        }
        Argument::Pair(pair) => {
            let forms = fields(|visit| {
                lend("human", pair.human(), visit);
                lend("machine", pair.machine(), visit);
            });
            visit(name, Value::Struct(&forms));
        }
        _ => visit(name, Value::Absent),
    }
}

fn lend_frame(frame: &StackFrame, visit: &mut Visit<'_>) {
    let text = |text: Option<_>| text.map_or(Value::Absent, Value::Text);
    let parts = [
        ("module", text(frame.module())),
        ("function", text(frame.function())),
        ("offset", frame.offset_bytes().map_or(Value::Absent, Value::Hex)),
        ("file", text(frame.file())),
        ("line", frame.line().map_or(Value::Absent, Value::Unsigned)),
    ];
    visit("", Value::Struct(&parts));
}

/// Converts a wide string to UTF-8. Windows writes UTF-16 code units, and other systems write code
/// points.
fn narrow(units: &[u32]) -> String {
    match units.iter().map(|&unit| u16::try_from(unit)).collect::<Result<Vec<_>, _>>() {
        Ok(units) => String::from_utf16_lossy(&units),
        Err(_) => units.iter().map(|&unit| char::from_u32(unit).unwrap_or('\u{fffd}')).collect(),
    }
}

struct Flags<'a>(&'a Bitmask, u64);

impl Labels for Flags<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str)) {
        self.0.split(self.1, visit);
    }
}
