//! Runs the `tracewire` binary as a user would. One module per format or topic.

mod apitrace;
mod ctf;
mod filters;
mod fxt;
mod made_up;
mod support;
mod tables;
mod timeline;
mod usage;
mod xray;
