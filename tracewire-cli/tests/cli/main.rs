//! Runs the `tracewire` binary as a user would. One module per format or topic.

mod apitrace;
mod ctf;
mod fxt;
mod support;
mod usage;
mod xray;
