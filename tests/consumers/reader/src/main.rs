//! A program whose only dependency is `ctf-reader`. It counts the events that the types in the
//! file `$TYPES` decode.
#![deny(warnings)]

include!(env!("TYPES"));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = ctf_reader::Trace::open(std::env::args_os().nth(1).ok_or("name a trace")?)?;
    let (binding, mut events, mut count) = (trace.bind::<Stream>()?, trace.events(), 0);
    while let Some(event) = events.next()? {
        count += u64::from(binding.decode(&event)?.is_some());
    }
    println!("{count}");
    Ok(())
}
