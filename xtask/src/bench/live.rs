//! Live sessions: how fast a backlog is drained, in how much memory, and what waiting costs.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Bench, Timing};
use crate::lttng::{Daemons, SESSION, compile, signal};
use crate::project::{build_example, output};

const EVENTS: u64 = 10_000_000;
const TIMER_MICROS: u32 = 100_000;
const IDLE_TIME: Duration = Duration::from_secs(20);

struct Sessions<'a> {
    bench: &'a Bench,
    program: PathBuf,
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let sessions =
        Sessions { bench, program: compile("main.c", &[], scratch.path().join("main"))? };
    let (drain, babeltrace) = (build_example("lttng-live", "drain")?, Path::new("babeltrace2"));
    let viewers = [
        (&*bench.tracewire, "print", EVENTS),
        (babeltrace, "-i lttng-live", EVENTS),
        (&*bench.tracewire, "count", EVENTS),
        (babeltrace, "-o dummy -i lttng-live", EVENTS),
        (&*drain, "", EVENTS),
        (&*bench.tracewire, "print", EVENTS / 10),
    ];
    sessions.check_count()?;
    let mut timings = [const { Timing::new() }; 6];
    for _ in 0..bench.rounds {
        for ((program, arguments, events), timing) in viewers.into_iter().zip(&mut timings) {
            let (_daemons, viewer) = sessions.backlog(program, arguments, events, Stdio::null())?;
            timing.add_rest(|| signal("CONT", viewer.id()).map(|()| viewer))?;
        }
    }
    let [print, their_print, count, dummy, fetch, short] = &timings;
    bench.row("`print`, live", print, "`babeltrace2 -i lttng-live`", their_print, 5.0);
    bench.row("`count`, live", count, "The same with `-o dummy`", dummy, 5.0);
    let (seconds, ratio) = (fetch.median_seconds(), count.speed_up_over(fetch));
    println!(
        "| `count`, live | | | Fetching the packets, undecoded | {seconds:.3} s | | {ratio:.2} | |"
    );
    let megabytes = [short, print].map(Timing::peak_megabytes);
    let verdict = if megabytes[1] > 1.25 * megabytes[0] { " (missed)" } else { "" };
    let [short, long] = megabytes;
    println!(
        "| `print`, live, one and ten million | | {short:.0}, {long:.0} MB | | | | | Flat{verdict} |"
    );
    sessions.idle()
}

impl Sessions<'_> {
    /// Records and destroys a session while its viewer is suspended, so that all of it waits at the
    /// relay. babeltrace2 cannot start at the beginning of one that has been recorded already.
    fn backlog(
        &self,
        program: &Path,
        arguments: &str,
        events: u64,
        out: Stdio,
    ) -> Result<(Daemons, Child)> {
        let daemons = self.session()?;
        let viewer =
            daemons.command(program, &format!("{arguments} {SESSION}")).stdout(out).spawn()?;
        daemons.await_viewer(&self.bench.tracewire)?;
        signal("STOP", viewer.id())?;
        let recorded = output(&mut daemons.command(&self.program, &format!("2 {}", events / 2)));
        let destroyed = recorded.and(daemons.lttng("stop")).and(daemons.lttng("destroy --no-wait"));
        destroyed.or_else(|error| signal("KILL", viewer.id()).and(Err(error)))?;
        Ok((daemons, viewer))
    }

    /// A session that has its streams, and no events yet.
    fn session(&self) -> Result<Daemons> {
        let daemons = Daemons::start()?;
        daemons.start_live_session(TIMER_MICROS, "")?;
        output(&mut daemons.command(&self.program, "1 0"))?;
        Ok(daemons)
    }

    /// Makes sure that a viewer of such a backlog gets every event.
    fn check_count(&self) -> Result<()> {
        let (_daemons, viewer) =
            self.backlog(&self.bench.tracewire, "count", EVENTS, Stdio::piped())?;
        signal("CONT", viewer.id())?;
        let counted = String::from_utf8(viewer.wait_with_output()?.stdout)?;
        ensure!(counted.trim() == EVENTS.to_string(), "it counts {counted}");
        Ok(())
    }

    fn idle(&self) -> Result<()> {
        let daemons = self.session()?;
        output(&mut daemons.command(&self.program, "1 1"))?;
        let follow = format!("count --follow {}", daemons.folder.path().display());
        for (what, arguments) in
            [("An idle session", format!("count {SESSION}")), ("An idle directory", follow)]
        {
            let mut timing = Timing::new();
            timing.add_rest(|| {
                let mut command = daemons.command(&self.bench.tracewire, &arguments);
                let viewer = command.stdout(Stdio::null()).spawn()?;
                thread::sleep(IDLE_TIME);
                signal("TERM", viewer.id()).map(|()| viewer)
            })?;
            let percent = 100.0 * timing.processor_share();
            let verdict = if percent < 1.0 { "" } else { " (missed)" };
            println!("| {what} | {percent:.2}% of a core | | | | | | Under 1%{verdict} |");
        }
        Ok(())
    }
}
