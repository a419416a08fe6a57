//! JSON Lines, with the constant text of each class prepared once.
//!
//! The lines are those that [`line`](super::line) makes of the event view, only faster.

use ctf_reader::metadata::{Scope, Type, TypeKind};
use ctf_reader::{Class, Event, Field, FieldHandle, Struct, Value};

use crate::input::formats::ctf::{CtfEvents, Ids, lend, shown_packet_members};
use crate::model::slot;
use crate::model::text::{Snippet, json, keys, push_signed, push_unsigned};

#[derive(Default)]
pub(super) struct Lines {
    classes: Vec<Option<Box<Line>>>,
    /// The cached contexts of each stream.
    contexts: Vec<Contexts>,
}

/// The text of the ids and of the packet's and the stream's context, which seldom change.
#[derive(Default)]
struct Contexts {
    /// The packet that the text is for, or `None` if the text cannot be used again.
    packet_number: Option<u64>,
    bytes: Vec<u8>,
    text: Vec<u8>,
}

struct Line {
    name: Snippet,
    ids: Vec<(Snippet, FieldHandle)>,
    /// The members of the packet's, the stream's and the event's context, and of the payload.
    scopes: [Vec<Member>; 4],
    end: Snippet,
    /// Whether the text of the ids and the shared contexts depends on the class, and so cannot be
    /// reused. That is so if an id is in the class's own scopes, or a name is repeated.
    has_own_start: bool,
}

struct Member {
    index: usize,
    /// All constant text between the previous value and this one.
    before: Snippet,
    form: Form,
}

#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
enum Form {
    Unsigned,
    Signed,
    Float,
    Text,
    Array(Box<Form>),
    Other,
}

impl Form {
    fn of(ty: &Type) -> Self {
        match ty.kind() {
            TypeKind::Integer(it) if !it.mappings().is_empty() => Self::Other,
            TypeKind::Integer(it) if it.is_signed() => Self::Signed,
            TypeKind::Integer(_) => Self::Unsigned,
            TypeKind::Float(_) => Self::Float,
            TypeKind::Text(_) => Self::Text,
            TypeKind::Array(array) => Self::Array(Box::new(Self::of(array.element()))),
            _ => Self::Other,
        }
    }
}

impl Line {
    #[cold]
    fn new(class: Class<'_>) -> Box<Self> {
        let (stream, event) = (class.stream_class(), class.event_class());
        let mut text = b",\"name\":".to_vec();
        json::push_string(&mut text, class.name());
        let name = Snippet::new(&std::mem::take(&mut text));
        let Ids { pid, tid, cpu } = Ids::new(class);
        let is_own =
            |id: &FieldHandle| matches!(id.scope(), Scope::SpecificContext | Scope::Payload);
        let has_own_ids = [&pid, &tid, &cpu].into_iter().flatten().any(is_own);
        let ids = [(",\"pid\":", pid), (",\"tid\":", tid), (",\"cpu\":", cpu)];
        let ids = ids.into_iter().filter_map(|(key, it)| Some((Snippet::new(key.as_bytes()), it?)));

        let packet_members = shown_packet_members(class);
        let contexts = [stream.common_context(), event.specific_context()];
        let has_context = !packet_members.is_empty() || contexts.iter().any(Option::is_some);
        let packet_names = (stream.packet_context().into_iter())
            .flat_map(|ty| packet_members.iter().map(|&index| &ty.members()[index]));
        let names = packet_names.chain(contexts.into_iter().flatten().flat_map(Type::members));
        let suffixes = keys::suffixes(&Vec::from_iter(names.map(|it| it.name().as_bytes())));
        let has_own_start = has_own_ids || suffixes.iter().any(|suffix| !suffix.is_empty());
        let (mut suffixes, mut is_first) = (suffixes.into_iter(), true);
        let mut members = |ty: Option<&Type>, only: Option<&[usize]>, opening: Option<&str>| {
            is_first |= opening.is_some();
            text.extend_from_slice(opening.unwrap_or("").as_bytes());
            let members = ty.map_or(&[][..], Type::members).iter().enumerate();
            let shown = members.filter(|(index, _)| only.is_none_or(|only| only.contains(index)));
            let prepare = |(index, member): (usize, &ctf_reader::metadata::Member)| {
                text.extend((!std::mem::take(&mut is_first)).then_some(b','));
                let suffix = suffixes.next().unwrap_or_default();
                json::push_string(&mut text, &[member.name(), &suffix].concat());
                text.push(b':');
                let before = Snippet::new(&std::mem::take(&mut text));
                Member { index, before, form: Form::of(member.ty()) }
            };
            shown.map(prepare).collect()
        };
        let (context, payload) =
            if has_context { (",\"context\":{", "},\"fields\":{") } else { ("", ",\"fields\":{") };
        let scopes = [
            members(stream.packet_context(), Some(&packet_members), Some(context)),
            members(contexts[0], None, None),
            members(contexts[1], None, None),
            members(event.payload(), None, Some(payload)),
        ];
        text.push(b'}');
        Box::new(Self { name, ids: ids.collect(), scopes, end: Snippet::new(&text), has_own_start })
    }
}

impl Contexts {
    #[inline(never)]
    fn renew(&mut self, line: &Line, event: &Event<'_>, bytes: Option<&[u8]>) {
        self.packet_number = bytes.map(|_| event.packet().number());
        bytes.unwrap_or_default().clone_into(&mut self.bytes);
        let out = &mut self.text;
        out.clear();
        for (key, handle) in &line.ids {
            if let Some(id) = event.get(handle).and_then(|field| field.as_u64()) {
                key.push_to(out);
                push_unsigned(out, id);
            }
        }
        push_scope(&line.scopes[0], event.packet().context(), out);
        push_scope(&line.scopes[1], event.common_context(), out);
    }
}

impl Lines {
    pub(super) fn push_all(&mut self, events: &CtfEvents, out: &mut Vec<u8>) {
        events.iter().for_each(|event| self.event(&event, out));
    }

    #[inline]
    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        let class = event.class();
        let line = slot(&mut self.classes, class.index()).get_or_insert_with(|| Line::new(class));
        out.extend_from_slice(b"{\"kind\":\"instant\"");
        if let Some((time, ticks)) = event.time().zip(event.ticks()) {
            out.extend_from_slice(b",\"time\":");
            json::push_wide(out, time);
            out.extend_from_slice(b",\"ticks\":");
            push_unsigned(out, ticks);
        }
        line.name.push_to(out);
        let ([_, common, specific, payload], packet) = (&line.scopes, event.packet());
        let kept = slot(&mut self.contexts, packet.stream_index());
        let bytes = if common.is_empty() { Some(&[][..]) } else { event.common_context_bytes() };
        let bytes = bytes.filter(|_| !line.has_own_start);
        let is_same = |bytes: &[u8]| common.is_empty() || bytes == kept.bytes;
        if kept.packet_number != Some(packet.number()) || !bytes.is_some_and(is_same) {
            kept.renew(line, event, bytes);
        }
        out.extend_from_slice(&kept.text);
        if !specific.is_empty() {
            push_scope(specific, event.specific_context(), out);
        }
        push_members(payload, event.payload(), out);
        line.end.push_to(out);
        if event.is_guessed() {
            out.extend_from_slice(b",\"guessed\":true");
        }
        out.extend_from_slice(b"}\n");
    }
}

#[inline(never)]
fn push_scope(members: &[Member], values: Option<Struct<'_>>, out: &mut Vec<u8>) {
    push_members(members, values, out);
}

#[inline(always)]
fn push_members(members: &[Member], values: Option<Struct<'_>>, out: &mut Vec<u8>) {
    for member in members {
        member.before.push_to(out);
        match values.and_then(|values| values.get(member.index)) {
            Some(field) => push_field(&member.form, &field, out),
            None => out.extend_from_slice(b"null"),
        }
    }
}

#[inline(always)]
fn push_field(form: &Form, field: &Field<'_>, out: &mut Vec<u8>) {
    let pushed = match form {
        Form::Unsigned => field.as_u64().map(|number| push_unsigned(out, number)),
        Form::Signed => field.as_i64().map(|number| push_signed(out, number)),
        Form::Float => field.as_f64().map(|number| json::push_float(out, number)),
        Form::Text => field.as_text().map(|text| json::push_text(out, &text.to_utf8())),
        Form::Array(element) => push_array(element, field, out),
        Form::Other => None,
    };
    if pushed.is_none() {
        push_any(field, out);
    }
}

#[inline(never)]
fn push_array(form: &Form, field: &Field<'_>, out: &mut Vec<u8>) -> Option<()> {
    let Value::Array(elements) = field.value() else { return None };
    out.push(b'[');
    for element in elements.iter() {
        push_field(form, &element, out);
        out.push(b',');
    }
    json::close(out, b']');
    Some(())
}

#[inline(never)]
fn push_any(field: &Field<'_>, out: &mut Vec<u8>) {
    lend("", field, &mut |_, value| json::push_value(out, value));
}
