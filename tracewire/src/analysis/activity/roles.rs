//! Works out what a CTF event class means, from its name and its fields.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::open_spans::Family;
use super::ros2::Fact;
use super::zephyr::Step;
use super::{SpanName, TimelineOptions, linux};
use crate::engine::Input;
use crate::model::schema::Declared;

const PAIRS: [(&str, &str); 4] =
    [("_entry", "_exit"), ("_enter", "_exit"), ("_begin", "_end"), ("_start", "_end")];
const BLOCK_REQUEST: (&str, &str) = ("_issue", "_complete");
/// The prefixes that LTTng since 2.6, older LTTng, and perf use, in that order.
const SYSTEM_CALL_ENTRIES: [&str; 3] = ["syscall_entry_", "sys_", "syscalls:sys_enter_"];
const SYSTEM_CALL_EXITS: [&str; 3] = ["syscall_exit_", "exit_syscall", "syscalls:sys_exit_"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)] // A plain tag is quicker to dispatch on than a niche.
pub(super) enum Meaning {
    /// An instant, unless it begins or ends a span.
    #[default]
    Plain,
    Counter,
    Switch,
    Waking,
    Wakeup,
    /// Linux: a thread, its name and its process.
    Task,
    Fork,
    ThreadExit,
    Frequency,
    Idle,
    Ros2(Fact),
    Zephyr(Step),
}

impl Meaning {
    fn named(name: &str) -> Self {
        match name.strip_prefix("sched:").unwrap_or(name) {
            "sched_switch" => Self::Switch,
            "sched_waking" => Self::Waking,
            "sched_wakeup" | "sched_wakeup_new" => Self::Wakeup,
            "lttng_statedump_process_state" => Self::Task,
            "sched_process_fork" => Self::Fork,
            "sched_process_exit" => Self::ThreadExit,
            "power_cpu_frequency" | "power:cpu_frequency" => Self::Frequency,
            "power_cpu_idle" | "power:cpu_idle" => Self::Idle,
            _ => (Fact::named(name).map(Self::Ros2))
                .or_else(|| Step::named(name).map(Self::Zephyr))
                .unwrap_or_default(),
        }
    }

    /// Whether such events give facts that earlier events need.
    pub(super) fn is_worth_a_preview(self) -> bool {
        matches!(self, Self::Switch | Self::Task | Self::Fork | Self::Ros2(_))
            || matches!(self, Self::Zephyr(Step::SwitchedIn | Step::SwitchedOut | Step::Named))
    }

    pub(super) fn is_about_threads(self) -> bool {
        !matches!(self, Self::Plain | Self::Counter | Self::Frequency | Self::Idle | Self::Ros2(_))
    }
}

/// Whether the events called `name` put a thread on a CPU.
pub(crate) fn is_switch(name: &str) -> bool {
    matches!(Meaning::named(name), Meaning::Switch | Meaning::Zephyr(Step::SwitchedIn))
}

/// What tells the spans of one family apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Pairing {
    #[default]
    Nesting,
    /// Nesting, and the value of this field.
    Id(&'static str),
    /// The device and the sector, on any thread.
    Device,
    UserKey,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Role {
    pub(super) meaning: Meaning,
    pub(super) machine: usize,
    pub(super) begins: Option<Family>,
    pub(super) ends: Option<Family>,
    /// The pairings of the span that the event begins, and of the one that it ends.
    pub(super) pairings: [Pairing; 2],
    /// The name of the span that the event begins, unless the number in `name_field` gives a better
    /// one.
    pub(super) name: Arc<SpanName>,
    pub(super) name_field: Option<&'static str>,
    pub(super) category: String,
    pub(super) linux: linux::Layout,
    /// Whether the event's ids are those inside a container, which its context `pid_ns` identifies.
    pub(super) has_namespace: bool,
    /// Whether it is a kernel event that has only the ids inside a container.
    pub(super) has_virtual_ids: bool,
    /// perf has sampled it, or has recorded its call chain.
    pub(super) is_sample: bool,
}

/// The name without its provider.
fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Gives roles to the classes of one input. A class such as `timer_start` begins no span unless the
/// other half of its pair is declared too.
pub(super) struct RoleFinder<'a> {
    options: &'a TimelineOptions,
    /// The name and the recording of each class.
    classes: &'a [(String, usize)],
    declared: Vec<Declared>,
    /// Each name, with the place of one class that has it.
    names: HashMap<&'a str, usize>,
    /// The user's pairs, split where both halves name a class.
    pub(super) pairs: Vec<Option<(&'a str, &'a str)>>,
    has_system_calls: bool,
    /// The system calls whose entry is declared.
    entered_calls: HashSet<&'a str>,
}

impl<'a> RoleFinder<'a> {
    pub(super) fn new(options: &'a TimelineOptions, input: &'a Input) -> Self {
        let names: HashMap<_, _> = input.outline().names().zip(0..).collect();
        let exists = |wanted: &str| names.keys().any(|name| is_called(name, wanted));
        let split = |pair: &'a String| {
            let mut splits = pair.match_indices(':').map(|(at, _)| (&pair[..at], &pair[at + 1..]));
            splits.find(|(begin, end)| exists(begin) && exists(end))
        };
        let calls = |prefixes| names.keys().filter_map(move |name| system_call(name, prefixes));
        let entered_calls: HashSet<_> = calls(SYSTEM_CALL_ENTRIES).collect();
        Self {
            options,
            classes: input.outline().classes.as_deref().unwrap_or_default(),
            declared: input.source.declared_columns(),
            pairs: options.spans.iter().map(split).collect(),
            has_system_calls: !entered_calls.is_empty()
                && calls(SYSTEM_CALL_EXITS).next().is_some(),
            entered_calls,
            names,
        }
    }

    /// The role of each class, given the machine of each recording.
    pub(super) fn roles(&self, machines: &[usize]) -> Vec<Role> {
        let switches = self.classes.iter().filter(|it| Meaning::named(&it.0) == Meaning::Switch);
        let kernels: HashSet<_> = switches.map(|(_, recording)| recording).collect();
        let role =
            |(class, ((name, recording), declared)): (usize, (&(String, usize), &Declared))| {
                let (mut role, context) = (self.role(name), &declared.context);
                Arc::make_mut(&mut role.name).class = Some(class);
                if role.meaning.is_about_threads() {
                    role.linux = linux::Layout::new(name, role.meaning, declared);
                }
                if role.category.is_empty() {
                    name.split_once(':').map_or("ctf", |it| it.0).clone_into(&mut role.category);
                }
                let (is_kernel, is_virtual) =
                    (kernels.contains(recording), context.has("vtid") && !context.has("tid"));
                Role {
                    machine: machines[*recording],
                    has_namespace: !is_kernel && is_virtual && context.has("pid_ns"),
                    has_virtual_ids: is_kernel && is_virtual,
                    // Only a tracepoint has `common_type`.
                    is_sample: declared.fields.has("perf_callchain")
                        || declared.fields.has("perf_ip") && !declared.fields.has("common_type"),
                    ..role
                }
            };
        self.classes.iter().zip(&self.declared).enumerate().map(role).collect()
    }

    /// Whether any span pairs by the user's key.
    pub(super) fn uses_key(&self) -> bool {
        self.names.keys().any(|name| self.role(name).pairings.contains(&Pairing::UserKey))
    }

    fn role(&self, name: &str) -> Role {
        self.of_user(name)
            .or_else(|| self.of_system_call(name))
            .or_else(|| self.of_pair(name))
            .unwrap_or_else(|| Role { meaning: Meaning::named(name), ..Role::default() })
    }

    fn of_user(&self, name: &str) -> Option<Role> {
        if self.options.counters.iter().any(|glob| glob.matches(name)) {
            return Some(Role { meaning: Meaning::Counter, ..Role::default() });
        }
        let find = |half: fn((&'a str, &'a str)) -> &'a str| {
            let is_ours = |pair: &Option<_>| pair.is_some_and(|pair| is_called(name, half(pair)));
            self.pairs.iter().position(is_ours)
        };
        let pairs = [find(|pair| pair.0), find(|pair| pair.1)];
        let pairings = pairs.map(|pair| {
            let Some((begin, end)) = pair.and_then(|pair| self.pairs[pair]) else {
                return Pairing::Nesting;
            };
            let halves =
                self.names.iter().filter(|it| is_called(it.0, begin) || is_called(it.0, end));
            let has_key = self.have_key(&Vec::from_iter(halves.map(|(_, &class)| class)));
            if has_key { Pairing::UserKey } else { Pairing::Nesting }
        });
        let [begins, ends] = pairs.map(|pair| pair.map(Family::User));
        let name = SpanName::new(name, name);
        begins.or(ends).map(|_| Role { begins, ends, pairings, name, ..Role::default() })
    }

    fn of_system_call(&self, name: &str) -> Option<Role> {
        let entry = system_call(name, SYSTEM_CALL_ENTRIES);
        let call = entry.or_else(|| system_call(name, SYSTEM_CALL_EXITS))?;
        let role = half(name, entry.is_some(), Family::SystemCall, call);
        // If a call's entry is not traced, its exit must not end another call.
        let can_pair = matches!(call, "" | "unknown") || self.entered_calls.contains(call);
        (self.has_system_calls && can_pair).then(|| Role { category: "syscall".to_owned(), ..role })
    }

    fn of_pair(&self, name: &str) -> Option<Role> {
        let (stem, is_begin, classes @ [begin, end]) = self.stem(name)?;
        let both_have = |field| classes.iter().all(|&class| self.declared[class].fields.has(field));
        let by = |field| if both_have(field) { Pairing::Id(field) } else { Pairing::Nesting };
        let (family, pairing, name_field) = match local(stem) {
            // A user's span may happen to have one of the names below.
            _ if both_have("span_id") && self.have_key(&classes) => {
                (Family::Named(end), Pairing::UserKey, None)
            }
            _ if both_have("span_id") => (Family::Identified(end), by("span_id"), None),
            "irq_handler" => (Family::Interrupt(end), Pairing::Nesting, Some("irq")),
            "softirq" | "irq_softirq" => (Family::Interrupt(end), Pairing::Nesting, Some("vec")),
            local if local == "isr" || local.starts_with("x86_irq_vectors_") => {
                (Family::Interrupt(end), Pairing::Nesting, None)
            }
            "func" => {
                let field = if self.declared[begin].fields.has("addr") { "addr" } else { "callee" };
                (Family::Function(end), by(field), Some(field))
            }
            _ if stem == "ros2:callback" => (Family::Callback, by("callback"), Some("callback")),
            "block_rq" if both_have("dev") && both_have("sector") => {
                (Family::BlockRequest, Pairing::Device, None)
            }
            _ if self.have_key(&classes) => (Family::Named(end), Pairing::UserKey, None),
            _ => (Family::Named(end), Pairing::Nesting, None),
        };
        let (span, category) = match family {
            Family::Interrupt(_) => (local(stem), "interrupt"),
            Family::Function(_) => (stem, "function"),
            _ => (stem, ""),
        };
        let role = half(name, is_begin, family, span);
        Some(Role { pairings: [pairing; 2], name_field, category: category.to_owned(), ..role })
    }

    fn have_key(&self, classes: &[usize]) -> bool {
        let keys = &self.options.span_keys;
        let has_key = |&class: &usize| {
            let Declared { fields, context, .. } = &self.declared[class];
            keys.iter().all(|key| fields.has(key) || context.has(key))
        };
        !keys.is_empty() && classes.iter().all(has_key)
    }

    /// If `name` is half of a pair: the stem, whether it begins, and the classes of both halves.
    fn stem<'n>(&self, name: &'n str) -> Option<(&'n str, bool, [usize; 2])> {
        // Zephyr has `func_entry_with_context` and `isr_exit_to_scheduler`.
        let (name, tail) = match name.strip_suffix("_with_context") {
            Some(name) => (name, "_with_context"),
            None => (if name == "isr_exit_to_scheduler" { "isr_exit" } else { name }, ""),
        };
        let block_request = local(name).starts_with("block_rq_").then_some(BLOCK_REQUEST);
        PAIRS.into_iter().chain(block_request).find_map(|(begin, end)| {
            let stem = name.strip_suffix(begin).or_else(|| name.strip_suffix(end))?;
            let class = |half| self.names.get(format!("{stem}{half}{tail}").as_str()).copied();
            Some((stem, name.ends_with(begin), [class(begin)?, class(end)?]))
        })
    }
}

/// The role of the event `name`, which is one half of the span called `span`.
fn half(name: &str, is_begin: bool, family: Family, span: &str) -> Role {
    let (begins, ends) = (is_begin.then_some(family), (!is_begin).then_some(family));
    Role { begins, ends, name: SpanName::new(name, span), ..Role::default() }
}

fn is_called(name: &str, wanted: &str) -> bool {
    name == wanted || local(name) == wanted
}

/// The name of the call, if `name` starts with one of `prefixes`.
fn system_call<'a>(name: &'a str, prefixes: [&str; 3]) -> Option<&'a str> {
    let name = name.strip_prefix("compat_").unwrap_or(name);
    prefixes.into_iter().find_map(|prefix| name.strip_prefix(prefix))
}
