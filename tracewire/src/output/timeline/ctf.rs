//! The arguments of CTF events, with their names and forms prepared once for each class.
//!
//! The result is that of the event view, only faster.

use ctf_reader::metadata::{Base, Type, TypeKind};
use ctf_reader::{Event, Field, Value};

use super::arguments::Arguments;
use crate::analysis::timeline::MarkKind;
use crate::input::Batch;
use crate::input::formats::ctf::{ContextArgument, CtfEvents, context_arguments, lend};
use crate::model::slot;
use crate::model::text::{json, push_signed, push_unsigned, push_valid_text};

struct Plan<K> {
    payload: Vec<Form<K>>,
    context: Vec<(Form<K>, ContextArgument)>,
}

/// How to add a field. Each variant has the interned key of the field's name.
#[derive(Clone, Copy)]
enum Form<K> {
    Signed(K),
    Unsigned(K),
    Hex(K),
    Text(K),
    /// An array of integers, and whether they are signed.
    Integers(K, bool),
    Other,
}

/// Adds the arguments of the events of one batch.
pub(super) struct FastPath<'a, A: Arguments> {
    events: Option<&'a CtfEvents>,
    /// The plan for each class.
    plans: Vec<Option<Box<Plan<A::Key>>>>,
}

impl<'a, A: Arguments> FastPath<'a, A> {
    pub(super) fn new(batch: &'a Batch) -> Self {
        Self {
            events: batch.events_of().filter(|it: &&CtfEvents| !it.adds_debug_info()),
            plans: Vec::new(),
        }
    }

    /// The event at `place`, if it and its mark are of the usual kinds.
    #[inline(always)]
    pub(super) fn event(&self, kind: MarkKind, place: usize) -> Option<Event<'a>> {
        let is_usual = matches!(kind, MarkKind::Instant | MarkKind::Begin | MarkKind::End);
        self.events.filter(|_| is_usual)?.get(place).filter(|event| !event.is_guessed())
    }

    #[inline(always)]
    pub(super) fn add(&mut self, event: &Event<'_>, kind: MarkKind, records: &mut A) {
        let plan = slot(&mut self.plans, event.class().index())
            .get_or_insert_with(|| Plan::new(event, records));
        if let Some(payload) = event.payload() {
            plan.payload
                .iter()
                .zip(payload.iter())
                .for_each(|(form, field)| form.add(field, records));
        }
        for (form, argument) in plan.context.iter().filter(|_| kind != MarkKind::End) {
            let Some(field) = argument.of(event) else { continue };
            match &argument.new_name {
                None => form.add(field, records),
                Some(name) => add_any(name, field, records),
            }
        }
    }
}

impl<K: Copy> Plan<K> {
    #[cold]
    fn new(event: &Event<'_>, records: &mut impl Arguments<Key = K>) -> Box<Self> {
        let mut form = |field: Field<'_>| {
            records.key(field.name()).map_or(Form::Other, |key| Form::of(field.ty(), key))
        };
        let payload = event.payload().iter().flat_map(|it| it.iter()).map(&mut form).collect();
        let context = context_arguments(event.class()).into_iter();
        let context = context.filter_map(|it| Some((form(it.of(event)?), it))).collect();
        Box::new(Self { payload, context })
    }
}

impl<K: Copy> Form<K> {
    fn of(ty: &Type, key: K) -> Self {
        let plain = |ty: &Type| {
            ty.as_integer()
                .filter(|it| it.mappings().is_empty())
                .map(|it| (it.is_signed(), it.base()))
        };
        match (ty.kind(), plain(ty)) {
            (_, Some((true, _))) => Self::Signed(key),
            (_, Some((false, Base::Hexadecimal))) => Self::Hex(key),
            (_, Some(_)) => Self::Unsigned(key),
            (TypeKind::Text(_), _) => Self::Text(key),
            (TypeKind::Array(array), _) if let Some((is_signed, _)) = plain(array.element()) => {
                Self::Integers(key, is_signed)
            }
            _ => Self::Other,
        }
    }

    #[inline(always)]
    fn add(self, field: Field<'_>, records: &mut impl Arguments<Key = K>) {
        let is_added = match self {
            Self::Signed(key) => field.as_i64().is_some_and(|it| records.add_signed(key, it)),
            Self::Unsigned(key) => field.as_u64().is_some_and(|it| records.add_unsigned(key, it)),
            Self::Hex(key) => field.as_u64().is_some_and(|it| records.add_pointer(key, it)),
            Self::Text(key) => field.as_text().is_some_and(|it| {
                records.add_written(key, |out| push_valid_text(out, &it.to_utf8()))
            }),
            Self::Integers(key, is_signed) => add_integers(key, is_signed, field, records),
            Self::Other => false,
        };
        if !is_added {
            add_any(field.name(), field, records);
        }
    }
}

#[inline(never)]
fn add_integers<A: Arguments>(
    key: A::Key,
    is_signed: bool,
    field: Field<'_>,
    records: &mut A,
) -> bool {
    let Value::Array(array) = field.value() else { return false };
    let Some(integers) = array.integers() else { return false };
    records.add_written(key, |out| {
        out.push(b'[');
        for bits in integers {
            if is_signed {
                push_signed(out, bits.cast_signed())
            } else {
                push_unsigned(out, bits)
            }
            out.push(b',');
        }
        json::close(out, b']');
    })
}

#[inline(never)]
fn add_any(name: &str, field: Field<'_>, records: &mut impl Arguments) {
    lend(name, &field, &mut |name, value| records.add(name, value));
}
