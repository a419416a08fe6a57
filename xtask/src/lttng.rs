//! LTTng's daemons in namespaces of their own, and the programs that run beside them.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::project::{command, output, root, text};

pub(crate) const RELAY: &str = "net://127.0.0.1";
pub(crate) const SESSION: &str = "net://127.0.0.1/host/tracehost/s";

/// A session daemon and a relay, which end when this is dropped.
pub(crate) struct Daemons {
    script: Child,
    pub(crate) relay_id: u32,
    /// Where the relay writes.
    pub(crate) folder: TempDir,
}

impl Daemons {
    pub(crate) fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut script = command(root().join("xtask/lttng/daemons.sh"), &[&folder.path()]);
        let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(script.stdout.take().context("it has no output")?).read_line(&mut line)?;
        let relay_id = line.trim().parse().context("LTTng's daemons have not started")?;
        Ok(Self { script, relay_id, folder })
    }

    /// A command that runs in their namespaces. Its arguments hold no spaces.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        // The relay may have been killed, but the script is always there.
        let target = format!("--target={}", self.script.id());
        let mut command = command("nsenter", &[&target, &"--uts", &"--mount", &"--net", &"--ipc"]);
        command.arg(program).args(arguments.split_whitespace()).env("LTTNG_HOME", "/var/run");
        command.env("LTTNG_UST_ALLOW_BLOCKING", "1").env("LTTNG_UST_REGISTER_TIMEOUT", "-1");
        command
    }

    pub(crate) fn lttng(&self, arguments: &str) -> Result<()> {
        output(&mut self.command("lttng", &format!("--no-sessiond {arguments}"))).map(drop)
    }

    /// Starts the session `s`, which loses no event of our programs. Takes more options for
    /// `lttng create` and for its channel.
    pub(crate) fn start_session(&self, session: &str, channel: &str) -> Result<()> {
        self.lttng(&format!("create s {session}"))?;
        self.lttng(&format!("enable-channel --userspace --blocking-timeout=inf {channel} c"))?;
        self.lttng("enable-event --userspace --channel=c bench:*,lttng_ust_tracef:*")?;
        self.lttng("start")
    }

    pub(crate) fn start_live_session(&self, timer_micros: u32, channel: &str) -> Result<()> {
        self.start_session(&format!("--live={timer_micros} --set-url={RELAY}"), channel)
    }

    /// Waits until the relay tells `tracewire` of a viewer.
    pub(crate) fn await_viewer(&self, tracewire: &Path) -> Result<()> {
        let list = || text(&mut self.command(tracewire, &format!("info {RELAY}")));
        wait_until("a viewer attaches", || Ok(list()?.contains("has a viewer")))
    }
}

impl Drop for Daemons {
    fn drop(&mut self) {
        // It closes the script's standard input first.
        _ = self.script.wait();
    }
}

/// Compiles `source`, in xtask/lttng, to `program`.
pub(crate) fn compile(source: &str, flags: &[&str], program: PathBuf) -> Result<PathBuf> {
    let folder = root().join("xtask/lttng");
    let mut compile =
        command("cc", &[&"-O2", &"-I", &folder, &folder.join(source), &"-o", &program]);
    output(compile.args(flags).args(["-llttng-ust", "-ldl", "-lpthread"])).map(|_| program)
}

/// Sends a signal such as `INT` to a process that we have started.
pub(crate) fn signal(name: &str, id: u32) -> Result<()> {
    output(&mut command("sh", &[&"-c", &format!("kill -{name} {id}")])).map(drop)
}

pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !is_so()? {
        ensure!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
