//! FXT against Fuchsia's converter, other producers' files, Perfetto and the Python reader.

mod reading;
mod writing;

use anyhow::Result;

use super::Interop;

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    for name in ["simple_trace", "example_benchmark"] {
        let title = format!("fxt: {name} agrees with Fuchsia's trace2json");
        interop.check(&title, |interop| reading::agrees_with_fuchsia(interop, name));
    }
    interop
        .check("fxt: other producers' records encode to the same bytes", reading::raw_round_trip);
    interop.check("fxt: arguments agree with the Python reader", reading::agrees_with_python);
    interop.check("fxt: Perfetto shows every type of event", writing::perfetto_shows_the_sample);
    interop.check(
        "fxt: Perfetto loads threads that fill the tables",
        writing::perfetto_loads_full_tables,
    );
    interop.check("fxt: Perfetto loads an archive", writing::perfetto_loads_an_archive);
    interop.check("fxt: Perfetto loads the example's trace", writing::perfetto_loads_the_example);
    interop.check("fxt: the Python reader reads what we write", writing::python_reads_the_sample);
    Ok(())
}
