//! Reading logs, in two layers.
//!
//! [`Log`] finds each thread's buffers and gives [`Events`] with absolute times. [`Records`] gives
//! what is in the file, in file order. Both check the data against the format's grammar, and report
//! what they have to skip as [`Damage`].
//!
//! ```no_run
//! use xray_fdr::read::{Item, Log};
//!
//! let log = Log::open("xray-log.server.x7Tq2c")?;
//! let mut events = log.events();
//! while let Some(item) = events.next()? {
//!     match item {
//!         Item::Event(event) => println!("{} {:?}", event.ticks(), event.kind()),
//!         Item::Damage(damage) => eprintln!("{damage}"),
//!     }
//! }
//! # Ok::<(), xray_fdr::Error>(())
//! ```

mod basic;
mod damage;
mod decoder;
mod events;
mod fdr;
mod fdr_layout;
mod index;
mod input;
mod log;
mod preamble;
mod record;
mod records;
mod storage;

pub use crate::wire::Action;
pub use damage::{Damage, DamageKind};
pub use events::{Events, Item};
pub use log::Log;
pub use record::{EventTime, Record};
pub use records::{RecordItem, Records};
