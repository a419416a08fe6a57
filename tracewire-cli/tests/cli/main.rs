//! Runs the `tracewire` binary as a user would. One module per format or topic.

mod apitrace;
mod apitrace_diff;
mod archives;
mod cost;
mod ctf;
mod damage;
mod exact;
mod filters;
mod follow;
mod fxt;
mod golden;
mod live;
mod losses;
mod made_up;
mod manual;
#[cfg(unix)]
mod mock_relay;
mod outputs;
mod packets;
mod producers;
mod profiles;
mod pull;
#[cfg(unix)]
mod running;
mod sched;
mod spans;
mod support;
mod symbols;
mod tables;
mod threads;
mod timeline;
mod to_ctf;
mod usage;
mod warnings;
mod xray;
