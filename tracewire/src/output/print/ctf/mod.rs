//! Prints CTF in the text format of babeltrace2 2.1.
//!
//! Each class is prepared once as a [template](template): constant text, and the forms of the
//! values between.

mod clock;
mod debug_info;
mod heading;
mod template;
mod values;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use ctf_reader::metadata::{EventClass, FieldPath, Scope, Type, Version};
use ctf_reader::{Class, Event};

use crate::input::Batch;
use crate::input::formats::ctf::{CtfEvents, CtfSource, Symbols};
use crate::model::pool::Pool;
use crate::model::slot;
use crate::model::text::{LineBuffer, Page, Snippet};
use crate::{PrintOptions, Result};
use clock::Clock;
use debug_info::DebugInfoPrinter;
use template::{Members, Template};

/// The time and the ticks of an event.
type Moment = (i128, u64);

/// The work on one batch.
type Work = Box<dyn FnOnce(&Batch, &mut Vec<u8>) -> Result<()> + Send>;

/// Returns a function that prepares the work on each batch. It must see the batches in order, since
/// each line shows the time since the previous one.
pub(super) fn printer(
    source: &CtfSource,
    options: &PrintOptions,
) -> impl FnMut(&Batch) -> Result<Work> {
    let shared = Arc::new((source.searched.clone(), options.clone(), source.debug_info.clone()));
    let (printers, mut latest) = (Pool::<Option<Printer>>::default(), None);
    move |batch| {
        let (shared, printers, previous) = (shared.clone(), printers.clone(), latest);
        let mut events = batch.events_of().into_iter().flat_map(CtfEvents::iter);
        latest = events
            .rfind(|it| it.ticks().is_some())
            .and_then(|it| it.time().zip(it.ticks()))
            .or(latest);
        Ok(Box::new(move |batch: &Batch, out: &mut Vec<u8>| {
            let Some(events) = batch.events_of::<CtfEvents>() else { return Ok(()) };
            let mut printer = printers.take();
            let printer =
                printer.get_or_insert_with(|| Printer::new(&shared.0, &shared.1, shared.2.clone()));
            printer.clock.previous = previous;
            events.iter().for_each(|event| printer.event(&event, out));
            Ok(())
        }))
    }
}

struct Style {
    /// The directories in which the trace was found.
    searched: Vec<PathBuf>,
    options: PrintOptions,
    /// The quoted labels of each enumeration, by its address. A thousand classes may share one.
    labels: RefCell<HashMap<usize, Arc<[Snippet]>>>,
}

impl Style {
    /// Whether `--names` asks for one kind of names. `words` are the spellings of that kind.
    fn names(&self, words: &[&str], by_default: bool) -> bool {
        wants(self.options.ctf.names.as_deref(), words, by_default)
    }

    fn shows_context_names(&self) -> bool {
        self.names(&["context", "ctx"], true)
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

struct Printer {
    style: Style,
    clock: Clock,
    page: Box<Page>,
    classes: Vec<Option<Box<Line>>>,
    /// For each stream, the contexts of its latest event.
    contexts: Vec<Contexts>,
    debug_info: Option<DebugInfoPrinter>,
    /// By the address of each stream class, the fields that some length or tag refers to.
    stream_references: HashMap<usize, HashSet<FieldPath>>,
}

/// The line of one class, after the time.
struct Line {
    heading: Snippet,
    /// The packet's and the common context, and the text that ends them.
    shared: ([Members; 2], Snippet),
    /// The specific context and the payload, and the text that ends them.
    own: ([Members; 2], Snippet),
    /// Whether `debug_info` follows the shared contexts, which are then left open.
    has_debug_info: bool,
}

/// The contexts seldom change from one event of a stream to the next, so their text is kept.
#[derive(Default)]
struct Contexts {
    packet_number: Option<u64>,
    /// The common context as stored.
    bytes: Vec<u8>,
    text: Snippet,
}

impl Printer {
    fn new(searched: &[PathBuf], options: &PrintOptions, symbols: Option<Arc<Symbols>>) -> Self {
        let style = Style {
            searched: searched.to_vec(),
            options: options.clone(),
            labels: RefCell::default(),
        };
        Self {
            clock: Clock::new(&style),
            page: Box::new([0; _]),
            debug_info: symbols.map(|it| DebugInfoPrinter::new(it, &style)),
            style,
            classes: Vec::new(),
            contexts: Vec::new(),
            stream_references: HashMap::new(),
        }
    }

    #[inline(always)]
    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        let (class, packet) = (event.class(), event.packet());
        let line = slot(&mut self.classes, class.index()).get_or_insert_with(|| {
            let has_debug_info = self
                .debug_info
                .as_ref()
                .is_some_and(|it| it.symbols.adds_debug_info(class.index()));
            Line::new(class, &self.style, has_debug_info, &mut self.stream_references)
        });
        let kept = slot(&mut self.contexts, packet.stream_index());
        let bytes =
            if line.shared.0[1].is_empty() { Some(&[][..]) } else { event.common_context_bytes() };
        if !line.has_debug_info
            && (kept.packet_number != Some(packet.number())
                || !bytes.is_some_and(|it| are_equal(it, &kept.bytes)))
        {
            kept.renew(line, event, bytes, &mut self.page, out);
        }
        let out = &mut LineBuffer::new(&mut self.page, out);
        if let Some(moment) = event.time().zip(event.ticks()) {
            self.clock.push(moment, out);
        }
        line.heading.push_to(out);
        match &mut self.debug_info {
            Some(debug_info) if line.has_debug_info => out.lend(|out| {
                let start = || {
                    let mut text = Vec::new();
                    line.push_shared(event, &mut [0; _], &mut text);
                    text
                };
                debug_info.with_text(event, bytes, start, |text| text.push_to(out));
            }),
            _ => kept.text.push_to(out),
        }
        let ([specific, payload], end) = &line.own;
        if !specific.is_empty() {
            out.lend(|out| values::push_scope(specific, event.specific_context(), out));
        }
        values::push_members(payload, event.payload(), out);
        end.push_to(out);
        out.flushed();
    }
}

impl Contexts {
    /// Renders the contexts of `event` again. The end of `spare` is used as scratch space, and is
    /// restored.
    #[inline(never)]
    fn renew(
        &mut self,
        line: &Line,
        event: &Event<'_>,
        bytes: Option<&[u8]>,
        page: &mut Page,
        spare: &mut Vec<u8>,
    ) {
        self.packet_number = Some(event.packet().number());
        bytes.unwrap_or_default().clone_into(&mut self.bytes);
        let start = spare.len();
        line.push_shared(event, page, spare);
        self.text.set(&spare[start..]);
        spare.truncate(start);
    }
}

impl Line {
    /// Appends the text of the packet's context and of the common context.
    fn push_shared(&self, event: &Event<'_>, page: &mut Page, out: &mut Vec<u8>) {
        let (([packet, common], end), out) = (&self.shared, &mut LineBuffer::new(page, out));
        values::push_scope(packet, event.packet().context(), out);
        values::push_scope(common, event.common_context(), out);
        end.push_to(out);
        out.flushed();
    }

    #[cold]
    fn new<'a>(
        class: Class<'a>,
        style: &Style,
        has_debug_info: bool,
        stream_references: &mut HashMap<usize, HashSet<FieldPath>>,
    ) -> Box<Self> {
        let (stream, event) = (class.stream_class(), class.event_class());
        let own_types = |event: &'a EventClass| [event.specific_context(), event.payload()];
        let of_stream =
            stream_references.entry(std::ptr::from_ref(stream).addr()).or_insert_with(|| {
                let shared =
                    [stream.packet_context(), stream.event_header(), stream.common_context()];
                references(stream.events().iter().flat_map(own_types).chain(shared))
            });
        let may_be_missing = class.recording().metadata().version() == Version::V1_6;
        let mut follows = false;
        let mut prepare = |references, scopes: [(Scope, Option<&Type>); 2], end| {
            let mut template = Template::new(style, references, may_be_missing);
            let members = scopes.map(|(scope, ty)| {
                let members = ty.and_then(|ty| template.scope(scope, ty, follows));
                follows |= members.is_some();
                if has_debug_info && scope == Scope::CommonContext {
                    template.leave_open(scope, members.as_ref(), follows);
                    follows = true;
                }
                members.unwrap_or_default()
            });
            template.push(end);
            (members, template.take_text())
        };
        let of_event = references(own_types(event));
        Box::new(Self {
            has_debug_info,
            heading: Snippet::new(heading::heading(class, style).as_bytes()),
            shared: prepare(
                of_stream,
                [
                    (Scope::PacketContext, stream.packet_context()),
                    (Scope::CommonContext, stream.common_context()),
                ],
                "",
            ),
            own: prepare(
                &of_event,
                [
                    (Scope::SpecificContext, event.specific_context()),
                    (Scope::Payload, event.payload()),
                ],
                "\n",
            ),
        })
    }
}

/// Compares two contexts. They are so short that calling `memcmp` for `==` would cost more than the
/// comparison.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    let ends = |bytes: &[u8]| Some([*bytes.first_chunk::<16>()?, *bytes.last_chunk()?]);
    match (ends(a), ends(b)) {
        (Some(of_a), Some(of_b)) if a.len() <= 32 => a.len() == b.len() && of_a == of_b,
        // On some processors, `memcmp` takes a hundred cycles for empty slices with dangling
        // pointers.
        _ => a.len() == b.len() && (a.is_empty() || a == b),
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
