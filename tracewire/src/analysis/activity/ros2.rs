//! The names of ROS 2 callbacks. Events at the start of a process link each one to its node.

use foldhash::HashMap;

use crate::Event;

/// What one event of initialisation says of the thing at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    Symbol,
    Node,
    Topic,
    Service,
    Period,
    /// This and the facts below link one object to another.
    SubscriptionHandle,
    TimerNode,
    SubscriptionCallback,
    ServiceCallback,
    TimerCallback,
}

impl Fact {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("ros2:")? {
            "rclcpp_callback_register" => Self::Symbol,
            "rcl_node_init" => Self::Node,
            "rcl_subscription_init" => Self::Topic,
            "rcl_service_init" => Self::Service,
            "rcl_timer_init" => Self::Period,
            "rclcpp_subscription_init" => Self::SubscriptionHandle,
            "rclcpp_timer_link_node" => Self::TimerNode,
            "rclcpp_subscription_callback_added" => Self::SubscriptionCallback,
            "rclcpp_service_callback_added" => Self::ServiceCallback,
            "rclcpp_timer_callback_added" => Self::TimerCallback,
            _ => return None,
        })
    }

    /// Returns the field that holds the object's address, and the field that holds the address it
    /// links to.
    fn fields(self) -> [&'static str; 2] {
        match self {
            Self::Symbol => ["callback", ""],
            Self::Node => ["node_handle", ""],
            Self::Topic => ["subscription_handle", "node_handle"],
            Self::Service => ["service_handle", "node_handle"],
            Self::Period => ["timer_handle", ""],
            Self::SubscriptionHandle => ["subscription", "subscription_handle"],
            Self::TimerNode => ["timer_handle", "node_handle"],
            Self::SubscriptionCallback => ["callback", "subscription"],
            Self::ServiceCallback => ["callback", "service_handle"],
            Self::TimerCallback => ["callback", "timer_handle"],
        }
    }

    fn text(self, event: &Event<'_>) -> Option<String> {
        match self {
            Self::Symbol => event.text("symbol"),
            Self::Node => {
                let namespace = event.text("namespace").unwrap_or_default();
                Some(format!("{}/{}", namespace.trim_end_matches('/'), event.text("node_name")?))
            }
            Self::Topic => Some(format!("subscription {}", event.text("topic_name")?)),
            Self::Service => Some(format!("service {}", event.text("service_name")?)),
            Self::Period => Some(format!("timer {} ms", event.integer("period")? as f64 / 1e6)),
            _ => None,
        }
    }

    const OF_CALLBACKS: [Self; 3] =
        [Self::SubscriptionCallback, Self::ServiceCallback, Self::TimerCallback];
}

/// A process, and an address in it.
type Address = (usize, u64);

#[derive(Clone, Debug, Default)]
pub(super) struct Ros2 {
    facts: HashMap<(Fact, Address), (Option<u64>, Option<String>)>,
    /// The callbacks that have each name, so that they can be told apart.
    callbacks_by_name: HashMap<String, Vec<Address>>,
    /// The callbacks in the order of their registration.
    registered: Vec<Address>,
}

impl Ros2 {
    pub(super) fn learn(&mut self, fact: Fact, process: usize, event: &Event<'_>) {
        let [address, link] = fact.fields().map(|field| event.number(field));
        let Some(address) = address.map(|address| (process, address)) else { return };
        // The address of a callback that is gone may be reused for a callback of another kind.
        if Fact::OF_CALLBACKS.contains(&fact) {
            Fact::OF_CALLBACKS.iter().for_each(|&it| _ = self.facts.remove(&(it, address)));
        }
        // The first releases of ROS 2 link a callback to the handle directly.
        let link = link.or_else(|| event.number("subscription_handle"));
        let is_new = self.facts.insert((fact, address), (link, fact.text(event))).is_none();
        self.registered.extend((is_new && fact == Fact::Symbol).then_some(address));
    }

    /// Numbers the callbacks that share a name by their registration. Which of them runs first
    /// depends on the run, and on the time range.
    pub(super) fn number_callbacks(&mut self) {
        for callback in std::mem::take(&mut self.registered) {
            self.full_name(callback);
        }
    }

    pub(super) fn symbol(&self, callback: Address) -> String {
        let symbol = self.facts.get(&(Fact::Symbol, callback)).and_then(|fact| fact.1.clone());
        symbol.unwrap_or_else(|| format!("callback {:#x}", callback.1))
    }

    /// A name that no other callback has, such as `/camera timer 50 ms: Camera::publish()`.
    pub(super) fn full_name(&mut self, callback: Address) -> String {
        let symbol = self.symbol(callback);
        let name = self.owner(callback).map(|owner| format!("{owner}: {symbol}")).unwrap_or(symbol);
        let callbacks = self.callbacks_by_name.entry(name.clone()).or_default();
        let place = callbacks.iter().position(|&it| it == callback).unwrap_or_else(|| {
            callbacks.push(callback);
            callbacks.len() - 1
        });
        if place == 0 { name } else { format!("{name} #{}", place + 1) }
    }

    fn owner(&self, (process, callback): Address) -> Option<String> {
        let get = |fact, address| self.facts.get(&(fact, (process, address)));
        let link = |fact, address| get(fact, address)?.0;
        let (trigger, node) = if let Some(subscription) = link(Fact::SubscriptionCallback, callback)
        {
            let handle = link(Fact::SubscriptionHandle, subscription).unwrap_or(subscription);
            (get(Fact::Topic, handle), link(Fact::Topic, handle))
        } else if let Some(handle) = link(Fact::ServiceCallback, callback) {
            (get(Fact::Service, handle), link(Fact::Service, handle))
        } else {
            let handle = link(Fact::TimerCallback, callback)?;
            (get(Fact::Period, handle), link(Fact::TimerNode, handle))
        };
        let parts = [node.and_then(|node| get(Fact::Node, node)), trigger];
        let parts = Vec::from_iter(parts.into_iter().filter_map(|fact| fact?.1.as_deref()));
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}
