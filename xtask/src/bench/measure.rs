use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

/// The runs of one command.
#[derive(Clone, Debug)]
pub(crate) struct Timing {
    seconds: Vec<f64>,
    processor_seconds: Vec<f64>,
    peak_bytes: u64,
}

impl Timing {
    pub(crate) const fn new() -> Self {
        Self { seconds: Vec::new(), processor_seconds: Vec::new(), peak_bytes: 0 }
    }

    /// Runs `command` once more, and notes its wall time and resident memory.
    pub(crate) fn add_run(&mut self, command: &mut Command) -> Result<()> {
        command.stdin(Stdio::null()).stdout(Stdio::null());
        self.add_rest(|| Ok(command.spawn()?)).with_context(|| format!("cannot run {command:?}"))
    }

    /// The same for a process that `start` starts or lets go on.
    pub(crate) fn add_rest(&mut self, start: impl FnOnce() -> Result<Child>) -> Result<()> {
        let (start, child) = (Instant::now(), start()?);
        let done = child.wait4()?;
        self.seconds.push(start.elapsed().as_secs_f64());
        self.processor_seconds.push((done.rusage.utime + done.rusage.stime).as_secs_f64());
        ensure!(done.status.success(), "it ended with {}", done.status);
        self.peak_bytes = self.peak_bytes.max(done.rusage.maxrss);
        Ok(())
    }

    /// The same for a command that prints how many seconds its work took.
    pub(crate) fn add_own_report(&mut self, command: &mut Command) -> Result<()> {
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
        let report = std::io::read_to_string(child.stdout.take().context("it has no output")?)?;
        let done = child.wait4()?;
        ensure!(done.status.success(), "{command:?} ended with {}", done.status);
        self.seconds.push(report.trim().parse()?);
        self.peak_bytes = self.peak_bytes.max(done.rusage.maxrss);
        Ok(())
    }

    pub(crate) fn median_seconds(&self) -> f64 {
        median(self.seconds.clone())
    }

    pub(crate) fn peak_megabytes(&self) -> f64 {
        self.peak_bytes as f64 / 1e6
    }

    /// How much of one core the runs have taken.
    pub(crate) fn processor_share(&self) -> f64 {
        self.processor_seconds.iter().sum::<f64>() / self.seconds.iter().sum::<f64>()
    }

    /// For runs on two cores, the share of the work during which the other core was idle.
    ///
    /// With a serial part s and a parallel part p, a run takes s + p / 2, and s + p of processor time.
    pub(crate) fn serial_part(&self) -> f64 {
        let runs = self.seconds.iter().zip(&self.processor_seconds);
        median(runs.map(|(wall, work)| (2.0 * wall / work - 1.0).clamp(0.0, 1.0)).collect())
    }

    /// The median of the ratios within each round, which cancels slow spells of the machine.
    pub(crate) fn speed_up_over(&self, peer: &Self) -> f64 {
        median(self.seconds.iter().zip(&peer.seconds).map(|(ours, peer)| peer / ours).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
