//! Each format's familiar text, or a line for each event where there is none.

#[cfg(feature = "apitrace")]
mod apitrace;
#[cfg(feature = "ctf")]
mod ctf;
mod line;
mod options;

use std::io::Write;

use super::{costs, write_batches};
use crate::engine::Input;
use crate::input::{Batch, Request};
use crate::{Job, Result};
#[cfg(feature = "apitrace")]
pub(super) use apitrace::Dump;
pub use options::{ClockStyle, PrintOptions};

pub(crate) fn write(
    job: &mut Job<'_>,
    input: &Input,
    options: &PrintOptions,
    out: &mut dyn Write,
) -> Result<u64> {
    let request =
        Request { is_prompt: true, wants_object_names: true, ..Request::events(costs::TEXT) };
    #[cfg(feature = "ctf")]
    if let Some(source) = input.source_of() {
        return write_batches(job, input, request, out, ctf::printer(source, options));
    }
    #[cfg(feature = "apitrace")]
    if input.outline().format == crate::Format::Apitrace {
        let dump = apitrace::Dump::new(options);
        let request =
            Request { cost: costs::DUMP, skips_hidden_calls: dump.hides_calls(), ..request };
        return write_batches(job, input, request, out, |_| {
            Ok(move |batch: &Batch, text: &mut _| dump.batch(batch, text))
        });
    }
    let lines = |batch: &Batch, text: &mut Vec<u8>| {
        let page = &mut [0; _];
        batch.for_each(|event| {
            line::event_line(event, page, text);
            Ok(())
        })
    };
    write_batches(job, input, request, out, |_| Ok(lines))
}
