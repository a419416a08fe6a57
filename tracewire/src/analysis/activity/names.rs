//! The names of spans. Each is made once, and shared by the spans that have it.

use std::sync::Arc;

use foldhash::HashMap;

use super::open_spans::Family;
use super::roles::Role;
use super::ros2::{Fact, Ros2};
use super::{Activity, Moment};
use crate::Event;
use crate::input::Address;

/// The names of soft interrupts, indexed by Linux's numbers.
const SOFT_INTERRUPTS: [&str; 10] =
    ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"];
/// The caches are bounded, because a trace may have a new name for each span.
const MAX_KEPT_NAMES: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct SpanName {
    /// The name of the event that begins the span.
    pub(crate) event: Box<str>,
    /// The class of that event, if the input declares its classes.
    pub(crate) class: Option<usize>,
    pub(crate) span: Box<str>,
    pub(crate) interrupt: Option<Interrupt>,
}

/// An interrupt of Linux.
#[derive(Clone, Debug)]
pub(crate) struct Interrupt {
    pub(crate) number: u32,
    /// The name of the device, or `None` for a soft interrupt.
    pub(crate) device: Option<Box<str>>,
}

impl SpanName {
    pub(super) fn new(event: &str, span: &str) -> Arc<Self> {
        Arc::new(Self { event: event.into(), span: span.into(), ..Self::default() })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    by_text: HashMap<Box<str>, Arc<SpanName>>,
    /// By class, process, and the number that tells its spans apart.
    by_number: HashMap<(u32, usize, u64), Arc<SpanName>>,
    /// The names by class, file, and address in the file.
    by_symbol: HashMap<(u32, usize, u64), Option<Arc<SpanName>>>,
    ros2: Ros2,
}

impl Names {
    /// Whether any XRay function has been named `#ID` because its name is unknown.
    pub(super) fn has_bare_ids(&self) -> bool {
        self.by_text.keys().any(|name| name.starts_with('#'))
    }

    pub(super) fn number_callbacks(&mut self) {
        self.ros2.number_callbacks();
    }

    /// Returns the name of a span that is a call of the function at `address`, if that has a
    /// symbol.
    fn of_function(&mut self, at: &Moment<'_>, role: &Role, address: u64) -> Option<Arc<SpanName>> {
        let symbols = at.symbols?;
        let place = symbols.locate(Address::of(at.event, address))?;
        if self.by_symbol.len() == MAX_KEPT_NAMES {
            self.by_symbol.clear();
        }
        let name = || {
            Some(Arc::new(SpanName {
                span: symbols.name(place, true)?.into(),
                ..SpanName::clone(&role.name)
            }))
        };
        self.by_symbol.entry((at.event.origin.class, place.0, place.1)).or_insert_with(name).clone()
    }
    /// Returns the name of a span that is named after its event.
    #[inline]
    pub(super) fn of_text(&mut self, name: &str) -> Arc<SpanName> {
        self.by_text.get(name).cloned().unwrap_or_else(|| {
            if self.by_text.len() == MAX_KEPT_NAMES {
                self.by_text.clear();
            }
            self.by_text.entry(name.into()).or_insert(SpanName::new(name, name)).clone()
        })
    }
}

impl Activity {
    /// The name of the span that a CTF event begins.
    #[inline]
    pub(super) fn span_name(&mut self, at: &Moment<'_>, role: &Role) -> Arc<SpanName> {
        let (event, usual) = (at.event, &role.name);
        let Some(number) = role.name_field.and_then(|field| event.number(field)) else {
            return usual.clone();
        };
        if matches!(role.begins, Some(Family::Function(_)))
            && let Some(name) = self.names.of_function(at, role, number)
        {
            return name;
        }
        let is_callback = role.begins == Some(Family::Callback);
        let process = if is_callback { self.threads.process(at.machine, event.pid) } else { 0 };
        let key = (event.origin.class, process, number);
        // Several devices can share the number of an interrupt.
        let fits = |name: &&Arc<SpanName>| {
            let device = name.interrupt.as_ref().and_then(|it| it.device.as_deref());
            device.is_none_or(|it| event.bytes("name").as_deref() == Some(it.as_bytes()))
        };
        if let Some(name) = self.names.by_number.get(&key).filter(fits) {
            return name.clone();
        }
        let name = self.make_name(event, role, (process, number));
        if self.names.by_number.len() == MAX_KEPT_NAMES {
            self.names.by_number.clear();
        }
        self.names.by_number.insert(key, name.clone());
        name
    }

    #[cold]
    fn make_name(
        &mut self,
        event: &Event<'_>,
        role: &Role,
        address: (usize, u64),
    ) -> Arc<SpanName> {
        let (number, ros2) = (address.1, &mut self.names.ros2);
        let interrupt = |device| Some(Interrupt { number: number.try_into().ok()?, device });
        let (span, interrupt) = match (role.begins, role.name_field) {
            (Some(Family::Callback), _) if self.options.has_ros2_names => {
                (ros2.full_name(address), None)
            }
            (Some(Family::Callback), _) => (ros2.symbol(address), None),
            (_, Some("irq")) => match event.text("name") {
                Some(device) => (format!("irq {number} {device}"), interrupt(Some(device.into()))),
                None => return role.name.clone(),
            },
            (_, Some("vec")) => {
                match usize::try_from(number).ok().and_then(|it| SOFT_INTERRUPTS.get(it)) {
                    Some(name) => (format!("softirq {name}"), interrupt(None)),
                    None => (format!("softirq {number}"), None),
                }
            }
            _ => (format!("{number:#x}"), None),
        };
        Arc::new(SpanName { span: span.into(), interrupt, ..SpanName::clone(&role.name) })
    }

    pub(super) fn learn_of_ros2(&mut self, role: &Role, fact: Fact, event: &Event<'_>) {
        let machine = self.machine_of(role, event);
        self.names.ros2.learn(fact, self.threads.process(machine, event.pid), event);
        self.names.by_number.clear();
    }
}
