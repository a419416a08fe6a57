//! The arguments for traces that are still being written, and the list of a relay's sessions.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use tracewire::{LiveSession, OpenOptions, Result, Stop, Traces};

use crate::console::Console;
use crate::reading::{ReadArgs, apply};

#[derive(Debug, Args)]
#[command(next_help_heading = "Live input")]
pub(crate) struct LiveArgs {
    /// Keep reading CTF directories or an FXT file as they are written, until Ctrl-C. Wait for a
    /// path or a live session that is not there yet.
    #[arg(long)]
    pub(crate) follow: bool,
    /// CTF: hold followed events back for so long, to put them in time order [default: 1s].
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "follow")]
    follow_delay: Option<Duration>,
    /// Read a live session from its start, and not from now on.
    #[arg(long)]
    from_start: bool,
    /// Give up on a relay that is silent for so long [default: 10s].
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// As in babeltrace2. A URL needs no such option.
    #[arg(short, long, value_name = "FORMAT")]
    pub(crate) input_format: Option<InputFormat>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum InputFormat {
    LttngLive,
}

impl LiveArgs {
    pub(crate) fn apply(&self, options: OpenOptions) -> OpenOptions {
        let options = options.with_follow(self.follow).with_live_from_start(self.from_start);
        let options = apply(options, self.follow_delay, OpenOptions::with_follow_delay);
        apply(options, self.timeout, OpenOptions::with_live_timeout)
    }

    /// Opens any inputs. If they are live, Ctrl-C then ends them, and not the run.
    pub(crate) fn open(
        &self,
        paths: &[PathBuf],
        options: OpenOptions,
        console: &Console,
    ) -> Result<Traces> {
        let is_file =
            |path: &&PathBuf| path.to_str().is_none_or(|it| it != "-" && !it.contains("://"));
        for path in paths.iter().filter(is_file).filter(|path| self.follow && !path.exists()) {
            console.note(format_args!("{}: it is not there; waiting for it", path.display()));
        }
        let stop = Stop::new();
        let traces = Traces::open(paths, &self.apply(options).with_stop(stop.clone()))?;
        if traces.is_live() {
            console.stop_progress();
            #[cfg(unix)]
            crate::signals::stop_input_first(stop);
        } else if self.input_format.is_some() {
            console.warn("--input-format has no effect: no input is a live session");
        }
        Ok(traces)
    }
}

pub(crate) fn names_relays(args: &ReadArgs) -> bool {
    args.paths.iter().all(|path| LiveSession::is_relay(path))
}

pub(crate) fn list_sessions(args: &ReadArgs, as_json: bool, console: &Console) -> Result<()> {
    for relay in &args.paths {
        let sessions = LiveSession::list(relay, &args.live.apply(args.input.options()?))?;
        if sessions.is_empty() {
            console.note(format_args!("{}: the relay has no sessions", relay.display()));
        }
        for session in sessions {
            let line = if as_json { session.to_json() } else { session.to_string() };
            writeln!(io::stdout(), "{line}")?;
        }
    }
    Ok(())
}

/// babeltrace2 needs no command before `-i lttng-live`, and prints.
pub(crate) fn with_implied_print(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(arguments);
    let first = arguments.get(1).and_then(|it| it.to_str()).unwrap_or_default();
    if first.starts_with("-i") || first.starts_with("--input-format") {
        arguments.insert(1, "print".into());
    }
    arguments
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let nanos = tracewire::parse_offset(text).ok().and_then(|nanos| nanos.try_into().ok());
    nanos.map(Duration::from_nanos).ok_or("expected a time such as 2.5s or 100ms")
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    Some(parse_duration(text)?).filter(|it| !it.is_zero()).ok_or("it must be more than zero")
}
