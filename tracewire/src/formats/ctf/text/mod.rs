//! babeltrace2 2.1's text.
//!
//! Each class is prepared once as a [template](template): constant text, and the forms of the
//! values between.

mod clock;
mod heading;
mod template;
mod values;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use ctf_reader::metadata::{FieldPath, Scope, StreamClass, Type, Version};
use ctf_reader::{Class, Event};

use super::pipeline::{Formatter, Moment};
use super::view::slot;
use crate::PrintOptions;
use crate::text::Piece;
use clock::Clock;
use template::{Members, Template};

/// The options, worked out.
#[derive(Debug)]
struct Style<'a> {
    options: &'a PrintOptions,
    roots: &'a [PathBuf],
}

impl Style<'_> {
    /// Whether `--names` asks for those of a kind, which goes by any of `words`.
    fn names(&self, words: &[&str], by_default: bool) -> bool {
        wants(self.options.ctf.names.as_deref(), words, by_default)
    }

    fn field(&self, word: &str, by_default: bool) -> bool {
        wants(self.options.ctf.fields.as_deref(), &[word], by_default)
    }

    /// `text` in the colour of an SGR code.
    fn paint(&self, code: &str, text: &str) -> String {
        if self.options.color { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

fn wants(list: Option<&[String]>, words: &[&str], by_default: bool) -> bool {
    list.map_or(by_default, |list| {
        list.iter().any(|word| word == "all" || words.contains(&word.as_str()))
    })
}

pub(super) struct Printer<'a> {
    style: Style<'a>,
    clock: Clock,
    classes: Vec<Option<Box<Line>>>,
    /// For each stream, the number of its latest packet and the text of that packet's context.
    packets: Vec<Option<(u64, Piece)>>,
    /// For each stream class, the packet fields that some length or tag refers to.
    packet_references: HashMap<*const StreamClass, HashSet<FieldPath>>,
}

/// The line of one class, after the time.
struct Line {
    heading: Piece,
    packet: Option<(Members, Piece)>,
    scopes: [Members; 3],
    end: Piece,
}

impl<'a> Printer<'a> {
    pub(super) fn new(options: &'a PrintOptions, roots: &'a [PathBuf]) -> Self {
        let style = Style { options, roots };
        Self {
            clock: Clock::new(&style),
            style,
            classes: Vec::new(),
            packets: Vec::new(),
            packet_references: HashMap::new(),
        }
    }
}

impl Formatter for Printer<'_> {
    #[inline]
    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        let (class, packet) = (event.class(), event.packet());
        let line = slot(&mut self.classes, class.index())
            .get_or_insert_with(|| Line::new(class, &self.style, &mut self.packet_references));
        if let Some(moment) = event.time().zip(event.ticks()) {
            self.clock.push(moment, out);
        }
        line.heading.push_to(out);
        if let Some((members, end)) = &line.packet {
            match slot(&mut self.packets, packet.stream_index()) {
                Some((number, text)) if *number == packet.number() => text.push_to(out),
                cached => {
                    let start = out.len();
                    values::push_members(members, packet.context(), out);
                    end.push_to(out);
                    *cached = Some((packet.number(), Piece::new(&out[start..])));
                }
            }
        }
        let [common, specific, payload] = &line.scopes;
        if !common.is_empty() {
            values::push_members(common, event.common_context(), out);
        }
        if !specific.is_empty() {
            values::push_members(specific, event.specific_context(), out);
        }
        values::push_members(payload, event.payload(), out);
        line.end.push_to(out);
    }

    fn follow(&mut self, previous: Option<Moment>) {
        self.clock.previous = previous;
    }
}

impl Line {
    #[cold]
    fn new(
        class: Class<'_>,
        style: &Style<'_>,
        packet_references: &mut HashMap<*const StreamClass, HashSet<FieldPath>>,
    ) -> Box<Self> {
        let (metadata, stream, event) =
            (class.recording().metadata(), class.stream_class(), class.event_class());
        let scopes = [Scope::CommonContext, Scope::SpecificContext, Scope::Payload];
        let types = scopes.map(|scope| metadata.scope(scope, stream, Some(event)));
        let of_packet = packet_references.entry(stream).or_insert_with(|| {
            let events =
                stream.events().iter().flat_map(|it| [it.specific_context(), it.payload()]);
            references(events.chain([
                stream.packet_context(),
                stream.event_header(),
                stream.common_context(),
            ]))
        });
        let may_be_missing = metadata.version() == Version::V1_6;

        let mut template = Template::new(style, of_packet, false);
        let packet =
            stream.packet_context().and_then(|ty| template.scope(Scope::PacketContext, ty, false));
        let packet = packet.map(|members| (members, template.take_text()));

        let of_event = references(types);
        let mut template = Template::new(style, &of_event, may_be_missing);
        let mut follows = packet.is_some();
        let scopes = std::array::from_fn(|index| {
            let members = types[index].and_then(|ty| template.scope(scopes[index], ty, follows));
            follows |= members.is_some();
            members.unwrap_or_default()
        });
        template.push("\n");
        Box::new(Self {
            heading: Piece::new(heading::heading(class, style).as_bytes()),
            packet,
            scopes,
            end: template.take_text(),
        })
    }
}

fn references<'a>(types: impl IntoIterator<Item = Option<&'a Type>>) -> HashSet<FieldPath> {
    let mut paths = HashSet::new();
    types
        .into_iter()
        .flatten()
        .for_each(|ty| ty.walk(&mut |ty| paths.extend(ty.depends_on().cloned())));
    paths
}
