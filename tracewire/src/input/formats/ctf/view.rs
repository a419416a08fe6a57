//! Presents a CTF event as a format-independent `Event`.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use ctf_reader::metadata::{Base, EnvValue, Scope, TypeKind};
use ctf_reader::{Array, Class, Field, FieldHandle, Struct};
use foldhash::HashSet;

use super::{DEBUG_INFO, Symbols};
use crate::model::event::{Lookup, Origin};
use crate::model::value::fields;
use crate::{Event, Fields, Labels, Value};

/// What is looked up once for each class.
#[derive(Debug)]
pub(super) struct Classes {
    /// By the index of the class.
    prepared: Vec<OnceLock<Box<Prepared>>>,
    pub(super) debug_info: Option<Arc<Symbols>>,
}

#[derive(Debug)]
struct Prepared {
    name: Box<str>,
    ids: Ids,
    packet_members: Vec<usize>,
    has_context: bool,
    context_arguments: Vec<ContextArgument>,
}

/// The fields that say where the events of a class happen.
#[derive(Debug)]
pub(crate) struct Ids {
    pub(crate) pid: Option<FieldHandle>,
    pub(crate) tid: Option<FieldHandle>,
    pub(crate) cpu: Option<FieldHandle>,
}

impl Ids {
    pub(crate) fn new(class: Class<'_>) -> Self {
        // A payload's `pid` is as likely to be that of another process, unless perf has put it there.
        let find = |names: &[&str], in_perf| {
            let scopes = [Scope::SpecificContext, Scope::CommonContext, Scope::PacketContext];
            let in_context = |name: &&str| scopes.iter().find_map(|&it| class.handle_in(it, name));
            names.iter().find_map(in_context).or_else(|| class.handle_in(Scope::Payload, in_perf))
        };
        // The kernel's own events have the ids of the host, which no two containers share.
        let domain = class.recording().metadata().env("domain").and_then(EnvValue::as_str);
        let order = |host, own| if domain == Some("kernel") { [host, own] } else { [own, host] };
        Self {
            pid: find(&order("pid", "vpid"), "perf_pid"),
            tid: find(&order("tid", "vtid"), "perf_tid"),
            cpu: find(&["cpu_id"], "perf_cpu"),
        }
    }
}

/// The members of the packet context that say something of the events.
pub(crate) fn shown_packet_members(class: Class<'_>) -> Vec<usize> {
    let members = class.stream_class().packet_context().map_or(&[][..], |it| it.members());
    (0..members.len()).filter(|&index| members[index].ty().roles().is_empty()).collect()
}

impl Prepared {
    fn new(class: Class<'_>) -> Self {
        let packet_members = shown_packet_members(class);
        let contexts =
            class.stream_class().common_context().or(class.event_class().specific_context());
        Self {
            context_arguments: context_arguments(class),
            name: class.name().into(),
            ids: Ids::new(class),
            has_context: !packet_members.is_empty() || contexts.is_some(),
            packet_members,
        }
    }
}

/// A field of a context that a timeline shows.
#[derive(Debug)]
pub(crate) struct ContextArgument {
    /// The scopes are the packet's, the common and the specific context, in that order.
    scope: usize,
    place: usize,
    /// The name to show if another argument has the field's own. Viewers keep only one of a name.
    pub(crate) new_name: Option<String>,
}

impl ContextArgument {
    #[inline(always)]
    pub(crate) fn of<'a>(&self, event: &ctf_reader::Event<'a>) -> Option<Field<'a>> {
        match self.scope {
            0 => event.packet().context(),
            1 => event.common_context(),
            _ => event.specific_context(),
        }?
        .get(self.place)
    }
}

/// The fields of the contexts that a timeline shows: all but those that its track stands for.
pub(crate) fn context_arguments(class: Class<'_>) -> Vec<ContextArgument> {
    let (stream, packet_members) = (class.stream_class(), shown_packet_members(class));
    let scopes =
        [stream.packet_context(), stream.common_context(), class.event_class().specific_context()];
    let members = scopes.into_iter().zip(0..).flat_map(|(ty, scope)| {
        ty.into_iter().flat_map(move |ty| {
            ty.members().iter().zip(0..).map(move |(it, at)| (it.name(), scope, at))
        })
    });
    let is_argument = |&(name, scope, at): &(&str, usize, usize)| {
        !matches!(name, "vpid" | "vtid" | "pid" | "tid" | "procname")
            && (scope > 0 || packet_members.contains(&at))
    };
    let payload = class.event_class().payload().map_or(&[][..], |it| it.members());
    let mut taken: HashSet<_> = payload.iter().map(|member| member.name().to_owned()).collect();
    let argument = |(own_name, scope, place): (&str, usize, usize)| {
        let mut name = own_name.to_owned();
        while !taken.insert(name.clone()) {
            name.insert_str(0, "context_");
        }
        ContextArgument { scope, place, new_name: (name != own_name).then_some(name) }
    };
    members.filter(is_argument).map(argument).collect()
}

impl Classes {
    pub(super) fn new(count: usize, debug_info: Option<Arc<Symbols>>) -> Self {
        Self { prepared: (0..count).map(|_| OnceLock::new()).collect(), debug_info }
    }

    #[inline]
    fn lend_debug_info(
        &self,
        event: &ctf_reader::Event<'_>,
        visit: &mut dyn FnMut(&str, Value<'_>),
    ) {
        if let Some(found) = self.debug_info.as_ref().and_then(|it| it.debug_info(event)) {
            visit(DEBUG_INFO, Value::Struct(&*found));
        }
    }

    /// Lends the event with only what a timeline shows as its arguments, since its track shows the
    /// rest.
    #[inline]
    pub(super) fn view_arguments<T>(
        &self,
        event: &ctf_reader::Event<'_>,
        visit: impl FnOnce(&Event<'_>) -> T,
    ) -> T {
        let prepared = self.prepared(event.class());
        let context = fields(|visit| {
            for argument in &prepared.context_arguments {
                let Some(field) = argument.of(event) else { continue };
                lend(argument.new_name.as_deref().unwrap_or(field.name()), &field, visit);
            }
            self.lend_debug_info(event, visit);
        });
        let payload = event.payload();
        visit(&Event {
            context: Some(&context),
            fields: payload.as_ref().map(|payload| payload as &dyn Fields),
            is_guessed: event.is_guessed(),
            ..Event::default()
        })
    }

    #[inline]
    fn prepared(&self, class: Class<'_>) -> &Prepared {
        self.prepared[class.index()].get_or_init(|| {
            let mut prepared = Box::new(Prepared::new(class));
            prepared.has_context |=
                self.debug_info.as_ref().is_some_and(|it| it.adds_debug_info(class.index()));
            prepared
        })
    }

    #[inline(always)]
    pub(super) fn view<T>(
        &self,
        event: &ctf_reader::Event<'_>,
        visit: impl FnOnce(&Event<'_>) -> T,
    ) -> T {
        let class = event.class();
        let prepared = self.prepared(class);
        let number = |handle: &Option<FieldHandle>| event.get(handle.as_ref()?)?.as_u64();
        let context = fields(|visit| {
            let packet = event.packet().context();
            prepared
                .packet_members
                .iter()
                .filter_map(|&index| packet?.get(index))
                .for_each(|field| lend(field.name(), &field, visit));
            [event.common_context(), event.specific_context()]
                .iter()
                .flatten()
                .for_each(|scope| scope.for_each(visit));
            self.lend_debug_info(event, visit);
        });
        let payload = Payload(event);
        visit(&Event {
            time: event.time(),
            ticks: event.ticks(),
            name: Some(&prepared.name),
            pid: number(&prepared.ids.pid),
            tid: number(&prepared.ids.tid),
            cpu: number(&prepared.ids.cpu),
            context: prepared.has_context.then_some(&context),
            fields: Some(&payload),
            is_guessed: event.is_guessed(),
            origin: Origin {
                class: class.index() as u32,
                stream: event.packet().stream_index() as u32,
                frame: 0,
            },
            lookup: Some(&payload),
            ..Event::default()
        })
    }
}

/// Calls `visit` with the value of `field`. It takes a callback because the value may borrow from
/// this function's stack frame.
#[inline(always)]
pub(crate) fn lend(name: &str, field: &Field<'_>, visit: &mut dyn FnMut(&str, Value<'_>)) {
    match field.ty().kind() {
        TypeKind::Integer(integer) if integer.mappings().is_empty() => {
            if integer.is_signed() {
                if let Some(number) = field.as_i64() {
                    return visit(name, Value::Signed(number));
                }
            } else if let Some(number) = field.as_u64() {
                let is_hex = integer.base() == Base::Hexadecimal;
                return visit(
                    name,
                    if is_hex { Value::Hex(number) } else { Value::Unsigned(number) },
                );
            }
        }
        TypeKind::Text(_) if let Some(text) = field.as_text() => {
            return visit(name, Value::Text(&text.to_utf8()));
        }
        _ => {}
    }
    lend_any(name, field, visit);
}

#[inline(never)]
fn lend_any(name: &str, field: &Field<'_>, visit: &mut dyn FnMut(&str, Value<'_>)) {
    use ctf_reader::Value as Ctf;
    let (has_labels, is_hex) = match field.ty().kind() {
        TypeKind::Integer(integer) => {
            (!integer.mappings().is_empty(), integer.base() == Base::Hexadecimal)
        }
        TypeKind::BitMap(map) => (!map.flags().is_empty(), true),
        _ => (false, false),
    };
    match field.value() {
        Ctf::Unsigned(number) if has_labels => visit(name, Value::Enum(number.into(), field)),
        Ctf::Signed(number) if has_labels => visit(name, Value::Enum(number.into(), field)),
        Ctf::Unsigned(number) if is_hex => visit(name, Value::Hex(number)),
        Ctf::Unsigned(number) => visit(name, Value::Unsigned(number)),
        Ctf::Signed(number) => visit(name, Value::Signed(number)),
        Ctf::Float(number) => visit(name, Value::Float(number)),
        Ctf::Bool(value) => visit(name, Value::Bool(value)),
        Ctf::Blob(bytes) => visit(name, Value::Blob(bytes)),
        Ctf::Wide(number) => visit(name, Value::Blob(&number.bytes().collect::<Vec<_>>())),
        Ctf::Struct(members) => visit(name, Value::Struct(&members)),
        Ctf::Array(elements) => visit(name, Value::Array(&elements)),
        Ctf::Optional(content) => lend(name, &content, visit),
        Ctf::Variant(option) => lend(option.name(), &option, &mut |option, value| {
            visit(name, Value::Variant(option, &value))
        }),
        _ => visit(name, Value::Absent),
    }
}

impl Fields for Struct<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        self.iter().for_each(|member| lend(member.name(), &member, visit));
    }
}

/// The payload of an event, which is found only if it is asked for.
#[derive(Debug)]
struct Payload<'a>(&'a ctf_reader::Event<'a>);

impl Fields for Payload<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        self.0.payload().inspect(|payload| payload.for_each(visit));
    }
}

impl Lookup for Payload<'_> {
    fn place(&self, name: &str) -> Option<usize> {
        self.0.payload()?.iter().position(|member| member.name() == name)
    }

    fn integer(&self, place: usize) -> Option<i128> {
        let field = self.0.payload()?.get(place)?;
        field.as_u64().map(i128::from).or_else(|| field.as_i64().map(i128::from))
    }

    fn text(&self, place: usize) -> Option<Cow<'_, [u8]>> {
        Some(self.0.payload()?.get(place)?.as_text()?.to_utf8())
    }
}

impl Fields for Array<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str, Value<'_>)) {
        self.iter().for_each(|element| lend("", &element, visit));
    }
}

impl Labels for Field<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&str)) {
        self.labels().for_each(visit);
    }
}
