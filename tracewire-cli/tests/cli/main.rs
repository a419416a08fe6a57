//! Runs the `tracewire` binary as a user would. One module per format or topic.

mod apitrace;
mod fxt;
mod support;
mod usage;
mod xray;
