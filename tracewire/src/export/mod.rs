//! Exporters: from the event view to other tools' formats.

pub(crate) mod json;
pub(crate) mod jsonl;
