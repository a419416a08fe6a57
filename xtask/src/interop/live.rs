//! Live sessions and `--follow` against LTTng's own daemons. babeltrace2 reads their files afterwards.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::Interop;
use crate::lttng::{Daemons, RELAY, SESSION, compile, signal, wait_until};
use crate::project::{command, text};

const TIMER_MICROS: u32 = 100_000;
/// A line does not depend on the one before, and starts with a time that sorts as text.
const STYLE: &str = "--no-delta --clock-seconds";
/// Each program records so many events.
const EVENTS: usize = 10_000;

pub(super) fn run(interop: &mut Interop) -> Result<()> {
    let early = compile("paced.c", &[], interop.scratch.join("early"))?;
    let late = compile("paced.c", &["-DREQUESTS"], interop.scratch.join("late"))?;
    let mut check = |name: &str, check: &dyn Fn(&Trial) -> Result<()>| {
        interop.check(name, |interop| {
            let (tracewire, early, late) = (interop.tracewire.clone(), early.clone(), late.clone());
            check(&Trial { daemons: Daemons::start()?, tracewire, early, late })
        });
    };
    for (kind, buffers) in [("user", "--buffers-uid"), ("process", "--buffers-pid")] {
        let name = format!("a live session with per-{kind} buffers prints as its files do");
        check(&name, &|trial| trial.print_live(buffers));
    }
    check("an interrupted export of a live session has all its events", &Trial::export);
    check("a real relay's sessions are listed, and its refusals explained", &Trial::refusals);
    check("a relay that stalls or dies is damage, after all that had come", &Trial::lose_relay);
    check("a session that rotates its files and its chunks is followed", &Trial::follow);
    Ok(())
}

struct Trial {
    daemons: Daemons,
    tracewire: PathBuf,
    /// The second declares an event that the first does not have.
    early: PathBuf,
    late: PathBuf,
}

/// A process that is killed if a check fails before its end.
struct Process {
    child: Child,
    outputs: TempDir,
}

impl Trial {
    fn spawn(&self, program: &Path, arguments: &str) -> Result<Process> {
        let outputs = tempfile::tempdir()?;
        let [out, err] = ["out", "err"].map(|name| File::create(outputs.path().join(name)));
        let mut command = self.daemons.command(program, arguments);
        let child = command.stdin(Stdio::piped()).stdout(out?).stderr(err?).spawn()?;
        Ok(Process { child, outputs })
    }

    fn record(&self, program: &Path) -> Result<Process> {
        self.spawn(program, &(EVENTS / 2).to_string())
    }

    fn view(&self, command: &str) -> Result<Process> {
        let viewer = self.spawn(&self.tracewire, &format!("{command} {SESSION}"))?;
        self.daemons.await_viewer(&self.tracewire).map(|()| viewer)
    }

    fn print_live(&self, buffers: &str) -> Result<()> {
        self.daemons.start_live_session(TIMER_MICROS, &format!("{buffers} --subbuf-size=16k"))?;
        let viewer = self.view(&format!("print {STYLE}"))?;
        let early = self.record(&self.early)?;
        viewer.await_lines(1)?;
        // The first is still recording when the second starts, and is idle while the third runs.
        let late = self.record(&self.late)?;
        viewer.await_lines(2 * EVENTS)?;
        late.finish(0)?;
        let again = self.record(&self.late)?;
        viewer.await_lines(3 * EVENTS)?;
        again.finish(0).and(early.finish(0))?;
        self.daemons.lttng("destroy")?;
        expect_same(&viewer.finish(0)?.0, self.daemons.folder.path(), 3 * EVENTS)
    }

    fn export(&self) -> Result<()> {
        self.daemons.start_live_session(TIMER_MICROS, "")?;
        self.record(&self.early)?.finish(0)?;
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join("copy");
        let viewer = self.view(&format!("convert --from-start --to=ctf -o {}", copy.display()))?;
        self.record(&self.late)?.finish(0)?;
        // It returns once the relay has all packets.
        self.daemons.lttng("stop")?;
        viewer.interrupt()?;
        expect_same(&babeltrace(&copy)?, self.daemons.folder.path(), 2 * EVENTS)
    }

    fn refusals(&self) -> Result<()> {
        let refused = |url: &str, advice: &str| {
            let (_, errors) = self.spawn(&self.tracewire, &format!("print {url}"))?.finish(1)?;
            ensure!(errors.contains(advice), "it says: {errors}");
            Ok(())
        };
        refused(SESSION, "lttng create s --live")?;
        refused("net://127.0.0.1:5341/host/tracehost/s", "start lttng-relayd")?;
        refused("net://127.0.0.1:5342/host/tracehost/s", "port for viewers")?;
        self.daemons.start_session(&format!("--set-url={RELAY}"), "")?;
        refused(SESSION, "is not live")?;
        self.daemons.lttng("destroy")?;
        self.daemons.start_live_session(TIMER_MICROS, "")?;
        let viewer = self.view("count")?;
        refused(SESSION, "has another viewer")?;
        let [ours, theirs] = [&self.tracewire, Path::new("babeltrace2")]
            .map(|it| text(&mut self.daemons.command(it, &format!("-i lttng-live {RELAY}"))));
        for list in [ours?, theirs?] {
            let urls = list.lines().filter_map(|line| line.split(' ').next());
            ensure!(urls.eq([SESSION]), "the sessions are listed as:\n{list}");
        }
        ensure!(viewer.interrupt()?.0 == "0\n", "it counts events where there are none");
        Ok(())
    }

    fn lose_relay(&self) -> Result<()> {
        self.daemons.start_live_session(TIMER_MICROS, "")?;
        self.record(&self.early)?.finish(0)?;
        for (name, cause) in [("STOP", "has been silent for 2s"), ("KILL", "is missing")] {
            let viewer = self.view(&format!("print {STYLE} --from-start --timeout=2s"))?;
            viewer.await_lines(EVENTS)?;
            signal(name, self.daemons.relay_id)?;
            let ended = viewer.finish(3);
            if name == "STOP" {
                signal("CONT", self.daemons.relay_id)?;
                let list =
                    || text(&mut self.daemons.command(&self.tracewire, &format!("info {RELAY}")));
                wait_until("the relay lets the viewer go", || Ok(list()?.contains("no viewer")))?;
            }
            let (printed, errors) = ended?;
            ensure!(errors.contains(cause), "it says: {errors}");
            expect_same(&printed, self.daemons.folder.path(), EVENTS)?;
        }
        Ok(())
    }

    fn follow(&self) -> Result<()> {
        let trace = self.daemons.folder.path().join("trace");
        let channel =
            format!("--switch-timer={TIMER_MICROS} --subbuf-size=16k --tracefile-size=32k");
        let viewer =
            self.spawn(&self.tracewire, &format!("print {STYLE} --follow {}", trace.display()))?;
        self.daemons.start_session(&format!("--output={}", trace.display()), &channel)?;
        // LTTng writes the metadata only when a program ends, and at a rotation.
        self.record(&self.early)?.finish(0)?;
        viewer.await_lines(EVENTS)?;
        let late = self.record(&self.late)?;
        self.daemons.lttng("rotate")?;
        late.finish(0)?;
        self.daemons.lttng("rotate")?;
        self.record(&self.early)?.finish(0)?;
        viewer.await_lines(3 * EVENTS)?;
        self.daemons.lttng("destroy")?;
        let (printed, errors) = viewer.interrupt()?;
        ensure!(!errors.contains("warning"), "it says: {errors}");
        expect_same(&printed, &trace, 3 * EVENTS)
    }
}

impl Process {
    fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.outputs.path().join(name))?)
    }

    fn await_lines(&self, count: usize) -> Result<()> {
        let what = format!("{count} lines are printed");
        wait_until(&what, || Ok(self.read("out")?.lines().count() >= count))
    }

    /// Does what Ctrl-C does. CI may run with SIGINT ignored, so it uses SIGTERM.
    fn interrupt(self) -> Result<(String, String)> {
        signal("TERM", self.child.id())?;
        self.finish(0)
    }

    /// Ends its input, waits for it to exit with `code`, and returns its output and its messages.
    fn finish(mut self, code: i32) -> Result<(String, String)> {
        self.child.stdin = None;
        wait_until("a process ends", || Ok(self.child.try_wait()?.is_some()))?;
        let (status, errors) = (self.child.wait()?, self.read("err")?);
        ensure!(status.code() == Some(code), "a process ended with {status}: {errors}");
        Ok((self.read("out")?, errors))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn babeltrace(trace: &Path) -> Result<String> {
    text(command("babeltrace2", &[&trace]).args(STYLE.split(' ')))
}

/// Holds `printed` against what babeltrace2 reads from `trace`. Only events of one time may differ in
/// their order, since that goes by UUIDs and paths in files.
fn expect_same(printed: &str, trace: &Path, count: usize) -> Result<()> {
    let wanted = babeltrace(trace)?;
    let [mut ours, mut theirs] = [printed, &wanted].map(|it| Vec::from_iter(it.lines()));
    ensure!(ours.is_sorted_by_key(|line| line.split(']').next()), "they are not in time order");
    ensure!([ours.len(), theirs.len()] == [count; 2], "{} and {} events", ours.len(), theirs.len());
    ours.sort_unstable();
    theirs.sort_unstable();
    let difference = ours.iter().zip(&theirs).find(|(a, b)| a != b);
    ensure!(difference.is_none(), "they differ: {difference:#?}");
    Ok(())
}
