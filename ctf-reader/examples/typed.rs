//! Who ran, by the `sched_switch` events of an LTTng kernel trace:
//!
//!     cargo run -p ctf-reader --example typed -- TRACE

use std::collections::HashMap;

use ctf_reader::{CtfEvent, RawStr, Trace};

/// Three of the fields that the kernel gives it, one of them from the packet's context.
#[derive(CtfEvent)]
struct SchedSwitch<'a> {
    cpu_id: u32,
    prev_tid: i64,
    prev_comm: RawStr<'a>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = Trace::open(std::env::args_os().nth(1).ok_or("usage: typed TRACE")?)?;
    let switches = trace.bind::<SchedSwitch>()?;

    let (mut since, mut threads) = (HashMap::new(), HashMap::new());
    let mut events = trace.events().on_notice(|notice| eprintln!("warning: {notice}"));
    while let Some(event) = events.next()? {
        if let (Some(switch), Some(now)) = (switches.decode(&event)?, event.time())
            && let Some(start) = since.insert(switch.cpu_id, now)
        {
            let (nanos, _) =
                threads.entry(switch.prev_tid).or_insert_with(|| (0, switch.prev_comm.to_string()));
            *nanos += now - start;
        }
    }

    let mut threads: Vec<_> =
        threads.into_iter().map(|(tid, (nanos, name))| (nanos, tid, name)).collect();
    threads.sort_unstable_by(|a, b| b.cmp(a));
    for (nanos, tid, name) in threads.iter().take(10) {
        println!("{:12.6} s {tid:>7} {name}", *nanos as f64 / 1e9);
    }
    Ok(())
}
