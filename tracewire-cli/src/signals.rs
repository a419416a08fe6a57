//! A run that is stopped leaves no temporary file, and one over a live input ends cleanly.

use std::sync::Mutex;
use std::thread;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tracewire::Stop;

/// What the next SIGINT or SIGTERM asks for, instead of ending the process.
static STOP: Mutex<Option<Stop>> = Mutex::new(None);

/// Lets the first of those signals end only the input. A second one ends the process.
pub(crate) fn stop_input_first(stop: Stop) {
    _ = STOP.lock().map(|mut next| *next = Some(stop));
}

/// The process still ends by the signal, so that a shell knows to stop its script.
pub(crate) fn clean_up_when_stopped() {
    let Ok(mut signals) = Signals::new(&[] as &[i32]) else { return };
    let handle = signals.handle();
    let wait = move || {
        for signal in &mut signals {
            match STOP.lock().ok().and_then(|mut next| next.take()) {
                Some(stop) if signal != SIGHUP => stop.request(),
                _ => tracewire::remove_temporary_files(|| _ = emulate_default_handler(signal)),
            }
        }
    };
    // Without the thread, a handler would make the process deaf.
    if thread::Builder::new().spawn(wait).is_ok() {
        let ignored = ignored_signals();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            if ignored.map_or(signal != SIGHUP, |mask| mask >> (signal - 1) & 1 == 0) {
                _ = handle.add_signal(signal);
            }
        }
    }
}

/// Those that `nohup` or a shell has told us to ignore, as a mask. Only Linux says.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
