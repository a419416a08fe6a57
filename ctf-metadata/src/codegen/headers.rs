//! The headers of an exact stream, as lists of fields for `#[ctf_exact(...)]`.
//!
//! The writer fills each field that has a role, or that chooses between such fields. Any other
//! field goes into the struct of the packet's or the event's context, which the user fills.

use std::sync::Arc;

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::Refusal;
use super::fields::order_word;
use super::names::of_members;
use super::references::FieldLocation;
use crate::{Bits, ByteOrder, EventClass, FieldPath, Integer, Member, Metadata, Role, Scope};
use crate::{StreamClass, Struct, Type, TypeKind, Variant, Version};

/// Variants multiply the forms of a header. Real tracers have two.
const MAX_FORMS: usize = 64;

/// Inclusive ranges that do not overlap.
type Values = Vec<(i128, i128)>;

#[derive(Clone)]
enum Step {
    Align(u64),
    Uuid,
    /// The member of the user's struct at this index.
    Field(usize),
    Number(Number),
}

#[derive(Clone)]
struct Number {
    /// The derive's word for what it holds.
    word: &'static str,
    bits: Bits,
    path: FieldPath,
    /// The values that the field may hold in this form of the header.
    values: Values,
}

/// One way through the variants of a header.
type Form = Vec<Step>;

pub(super) struct Headers {
    /// The user's fields of the packet header and the packet context.
    pub(super) packet_fields: Type,
    /// The user's fields of the event header and the common context.
    pub(super) event_fields: Type,
    /// The places of fields that are members of those structs under another name.
    pub(super) moved: Vec<(FieldPath, FieldPath)>,
    pub(super) attributes: TokenStream,
    /// The ids that event headers can hold; `None` if they have no field for one.
    ids: Option<Values>,
}

/// Walks the scopes that give one struct its members.
struct Walker<'a> {
    location: &'a FieldLocation,
    stream_id: u64,
    scope: Scope,
    /// The names of the members around the field, and the same with those of the options too.
    members: Vec<Arc<str>>,
    names: Vec<Arc<str>>,
    /// The tags of the variants that the writer chooses in.
    tags: Vec<FieldPath>,
    fields: Vec<Member>,
    moved: Vec<(FieldPath, FieldPath)>,
}

impl Headers {
    pub(super) fn new(
        metadata: &Metadata,
        stream: &StreamClass,
        location: &FieldLocation,
        order: ByteOrder,
        starts_on_byte: bool,
    ) -> Result<Self, Refusal> {
        let mut walker = Walker {
            location,
            stream_id: stream.id(),
            scope: Scope::PacketHeader,
            members: Vec::new(),
            names: Vec::new(),
            tags: Vec::new(),
            fields: Vec::new(),
            moved: Vec::new(),
        };
        let scope = |walker: &mut Walker<'_>, scope, forms| {
            walker.scope(scope, metadata.scope(scope, stream, None), forms)
        };
        let packets = scope(&mut walker, Scope::PacketHeader, vec![Form::new()])?;
        let packet = scope(&mut walker, Scope::PacketContext, packets)?.swap_remove(0);
        let packet_fields = std::mem::take(&mut walker.fields);
        let start = Form::from_iter(starts_on_byte.then_some(Step::Align(8)));
        let mut forms = scope(&mut walker, Scope::EventHeader, vec![start])?;
        let context = scope(&mut walker, Scope::CommonContext, vec![Form::new()])?.swap_remove(0);
        check_packet(&packet, location)?;

        let mut ids: Option<Values> = None;
        for id in forms.iter_mut().filter_map(settle_ids) {
            ids.get_or_insert_default().extend(id);
        }
        let id_of =
            |form: &Form| numbers(form).find(|it| it.word == "id").map(|it| it.values.len());
        forms.retain(|form| ids.is_none() || id_of(form) > Some(0));
        forms.sort_by_key(|form| numbers(form).map(|it| it.bits.size_bits).sum::<u64>());

        let mut lists = Vec::new();
        if let Some(clock) = metadata.clock_of(stream) {
            let frequency = Literal::u64_unsuffixed(clock.frequency().get());
            lists.push(quote!(ticks_per_second = #frequency));
        }
        lists.extend((metadata.version() == Version::V2).then(|| quote!(restarts_clock)));
        let uuid = metadata.uuid().unwrap_or_default().to_string();
        let mut list = |key: TokenStream, form: &Form, fields: &[Member]| {
            let steps = form.iter().map(|step| step.tokens(fields, &uuid, order));
            lists.extend((!form.is_empty()).then(|| quote!(#key(#(#steps),*))));
        };
        list(quote!(packet), &packet, &packet_fields);
        forms.iter().for_each(|form| list(quote!(header), form, &walker.fields));
        list(quote!(context), &context, &walker.fields);
        Ok(Self {
            packet_fields: Struct::new(packet_fields).into(),
            event_fields: Struct::new(walker.fields).into(),
            moved: walker.moved,
            attributes: quote! {
            #[ctf_exact(#(#lists),*)]
            #[allow(clippy::duplicated_attributes)]
            },
            ids,
        })
    }

    /// Returns whether a header can identify an event of this class to readers.
    pub(super) fn can_name(&self, event: &EventClass, stream: &StreamClass) -> bool {
        let id = i128::from(event.id());
        match &self.ids {
            Some(ids) => ids.iter().any(|&(low, high)| (low..=high).contains(&id)),
            None => id == 0 || stream.events().len() == 1,
        }
    }
}

fn numbers(form: &Form) -> impl DoubleEndedIterator<Item = &Number> {
    form.iter().filter_map(|step| if let Step::Number(it) = step { Some(it) } else { None })
}

/// Turns every id but the last into a constant, since readers use the last. Returns the values that
/// the last id can hold.
fn settle_ids(form: &mut Form) -> Option<Values> {
    let mut ids = form.iter_mut().rev().filter_map(|step| match step {
        Step::Number(number) if number.word == "id" => Some(number),
        _ => None,
    });
    let last = ids.next()?;
    ids.for_each(|earlier| earlier.word = "constant");
    last.values = within(&last.values, 0, u32::MAX.into());
    Some(last.values.clone())
}

/// Refuses an end time or a discarded count in a packet without a size. Such a stream is one
/// packet, whose start is sent long before its end is known.
fn check_packet(packet: &Form, location: &FieldLocation) -> Result<(), Refusal> {
    let find = |words: [&str; 2]| numbers(packet).find(|number| words.contains(&number.word));
    match (find(["packet_size", "content_size"]), find(["end_time", "discarded"])) {
        (None, Some(late)) => Err(location.inexact_at(
            late.path.names(),
            "a field that is known only when the packet ends, in a packet that has no size",
        )),
        _ => Ok(()),
    }
}

impl Walker<'_> {
    fn scope(
        &mut self,
        scope: Scope,
        ty: Option<&Type>,
        forms: Vec<Form>,
    ) -> Result<Vec<Form>, Refusal> {
        let Some(ty) = ty else { return Ok(forms) };
        self.scope = scope;
        ty.walk(&mut |ty| {
            if let TypeKind::Variant(variant) = ty.kind()
                && (has_roles(ty) || !variant.tag_type.roles.is_empty())
                && scope != Scope::CommonContext
            {
                self.tags.push(variant.tag.clone());
            }
        });
        self.structure(ty, forms)
    }

    fn structure(&mut self, ty: &Type, mut forms: Vec<Form>) -> Result<Vec<Form>, Refusal> {
        let alignment_bits = ty.alignment_bits();
        if alignment_bits > 1 << 31 {
            return Err(self.refusal("an alignment of over 2^31 bits"));
        }
        for form in forms.iter_mut().filter(|_| alignment_bits > 1) {
            match form.last_mut() {
                Some(Step::Align(bits)) => *bits = alignment_bits.max(*bits),
                _ => form.push(Step::Align(alignment_bits)),
            }
        }
        for member in ty.members() {
            self.members.push(member.name.clone());
            self.names.push(member.name.clone());
            forms = self.field(member.ty(), forms)?;
            self.members.pop();
            self.names.pop();
        }
        Ok(forms)
    }

    fn field(&mut self, ty: &Type, mut forms: Vec<Form>) -> Result<Vec<Form>, Refusal> {
        let step = match ty.kind() {
            TypeKind::Struct(Struct { members, .. })
                if members.is_empty() && self.scope == Scope::EventHeader =>
            {
                return self.structure(ty, forms);
            }
            _ if !self.is_writers(ty) => self.give_to_user(ty),
            TypeKind::Struct(_) => return self.structure(ty, forms),
            TypeKind::Variant(variant) => return self.variant(variant, &forms),
            TypeKind::Integer(integer) => Step::Number(self.number(integer)?),
            TypeKind::Blob(blob) if blob.roles == [Role::Uuid] => Step::Uuid,
            _ => return Err(self.refusal("a field with a role inside an array or an optional")),
        };
        forms.iter_mut().for_each(|form| form.push(step.clone()));
        Ok(forms)
    }

    fn path(&self) -> FieldPath {
        FieldPath::new(self.scope, self.members.iter().cloned())
    }

    /// Whether the writer fills this field, or a field inside it.
    fn is_writers(&self, ty: &Type) -> bool {
        let mut is_chosen = false;
        ty.walk(&mut |ty| {
            is_chosen |= matches!(ty.kind(), TypeKind::Variant(it) if self.tags.contains(&it.tag))
        });
        let holds =
            |tag: &FieldPath| tag.scope == self.scope && tag.names.starts_with(&self.members);
        self.scope != Scope::CommonContext
            && (has_roles(ty) || is_chosen || self.tags.iter().any(holds))
    }

    fn give_to_user(&mut self, ty: &Type) -> Step {
        let (prefix, home) = match self.scope {
            Scope::PacketHeader => ("header.", Scope::PacketContext),
            Scope::EventHeader => ("header.", Scope::CommonContext),
            scope => ("", scope),
        };
        let name: Arc<str> = format!("{prefix}{}", self.names.join(".")).into();
        // A field in an option is not in every event, so no length or tag can rely on it.
        if self.names == self.members {
            self.moved.push((self.path(), FieldPath::new(home, [name.clone()])));
        }
        self.fields.push(Member::new(name, ty.clone()));
        Step::Field(self.fields.len() - 1)
    }

    fn number(&self, integer: &Integer) -> Result<Number, Refusal> {
        let bits = match integer.bits {
            None => return Err(self.refusal("a variable-length integer")),
            Some(bits) if bits.is_reversed => return Err(self.refusal("reversed bits")),
            Some(bits) if bits.size_bits > 64 || bits.alignment_bits > 1 << 31 => {
                return Err(self.refusal("a tag of over 64 bits, or an alignment of over 2^31"));
            }
            Some(bits) => bits,
        };
        let most = (1i128 << (bits.size_bits - u64::from(integer.is_signed))) - 1;
        let mut values = vec![(if integer.is_signed { !most } else { 0 }, most)];
        let word = match integer.roles[..] {
            [] => "constant",
            [Role::StreamClassId] => {
                values = within(&values, self.stream_id.into(), self.stream_id.into());
                if values.is_empty() {
                    return Err(self.refusal("a field that is too narrow for the stream's id"));
                }
                "constant"
            }
            [Role::Magic] => "magic",
            [Role::StreamId] => "stream_id",
            [Role::PacketSize] => "packet_size",
            [Role::ContentSize] => "content_size",
            [Role::Timestamp] if self.scope == Scope::EventHeader => "time",
            [Role::Timestamp] if self.scope == Scope::PacketContext => "begin_time",
            [Role::EndTimestamp] => "end_time",
            [Role::DiscardedEvents] => "discarded",
            [Role::SequenceNumber] => "sequence",
            [Role::EventClassId] => "id",
            [_] => return Err(self.refusal("a time in the packet header")),
            _ => return Err(self.refusal("a field with several roles")),
        };
        Ok(Number { word, bits, path: self.path(), values })
    }

    fn variant(&mut self, variant: &Variant, before: &[Form]) -> Result<Vec<Form>, Refusal> {
        let (mut all, mut unchosen) = (Vec::new(), vec![(i128::MIN, i128::MAX)]);
        for (index, option) in variant.options().iter().enumerate() {
            // The first option whose ranges hold a value is chosen by it.
            let mut chosen = Values::new();
            for (&low, &high) in option.ranges.as_slice().iter().map(|it| (it.start(), it.end())) {
                chosen.extend(within(&unchosen, low, high));
                let outside = [(i128::MIN, low - 1), (high + 1, i128::MAX)];
                unchosen = outside.iter().flat_map(|it| within(&unchosen, it.0, it.1)).collect();
            }
            let mut forms = Vec::new();
            for mut form in before.iter().cloned() {
                let tag = form.iter_mut().rev().find_map(|step| match step {
                    Step::Number(number) if number.path == variant.tag => Some(number),
                    _ => None,
                });
                let Some(tag) = tag.filter(|tag| matches!(tag.word, "id" | "constant")) else {
                    let what = "a variant in a header whose tag is a time, a size or a counter, or \
                                is in another scope";
                    return Err(self.refusal(what));
                };
                tag.values = chosen.iter().flat_map(|it| within(&tag.values, it.0, it.1)).collect();
                forms.extend((!tag.values.is_empty()).then_some(form));
            }
            if !forms.is_empty() {
                self.names.push(option.name.clone().unwrap_or(format!("option{index}").into()));
                all.extend(self.field(&option.ty, forms)?);
                self.names.pop();
            }
            if all.len() > MAX_FORMS {
                return Err(self.refusal("a header of over 64 forms"));
            }
        }
        if all.is_empty() { Err(self.refusal("a variant that can hold nothing")) } else { Ok(all) }
    }

    fn refusal(&self, what: &str) -> Refusal {
        self.location.inexact_at(&self.names, what)
    }
}

fn has_roles(ty: &Type) -> bool {
    let mut found = false;
    ty.walk(&mut |ty| found |= !ty.roles().is_empty());
    found
}

/// The part of `values` from `low` to `high`.
fn within(values: &[(i128, i128)], low: i128, high: i128) -> Values {
    let cut = values.iter().map(|&(start, end)| (start.max(low), end.min(high)));
    cut.filter(|(start, end)| start <= end).collect()
}

impl Step {
    fn tokens(&self, fields: &[Member], uuid: &str, order: ByteOrder) -> TokenStream {
        let literal = Literal::u64_unsuffixed;
        let Number { word, bits, values, .. } = match self {
            Self::Number(number) => number,
            Self::Uuid => return quote!(uuid = #uuid),
            Self::Align(bits) => {
                let bits = literal(*bits);
                return quote!(align = #bits);
            }
            Self::Field(index) => {
                let ident = &of_members(fields).0[*index];
                return quote!(field = #ident);
            }
        };
        let (size, alignment) = (literal(bits.size_bits), literal(bits.alignment_bits));
        let mut parts = vec![quote!(bits = #size)];
        if bits.alignment_bits != Bits::new(bits.size_bits, order).alignment_bits {
            parts.push(quote!(align = #alignment));
        }
        parts.extend((bits.byte_order != order).then(|| order_word(bits.byte_order)));
        let all = trace_bits::mask(bits.size_bits as u32);
        if *word == "constant" {
            let least =
                values.iter().map(|&(low, high)| 0.clamp(low, high)).min_by_key(|it| it.abs());
            let value = literal(least.unwrap_or(0) as u64 & all);
            parts.push(quote!(value = #value));
        } else if *word == "id" && values[..] != [(0, all.min(u32::MAX.into()).into())] {
            let ends = values.iter().map(|it| [it.0, it.1].map(Literal::i128_unsuffixed));
            let ranges = ends.map(|[low, high]| quote!(#low..=#high));
            parts.push(quote!(ids(#(#ranges),*)));
        }
        let word = format_ident!("{word}");
        quote!(#word(#(#parts),*))
    }
}
