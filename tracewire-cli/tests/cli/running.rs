//! A run of the command whose output a test reads as it comes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::support::Outcome;

/// Only a test that fails waits so long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Running {
    child: Child,
    lines: Receiver<String>,
    stderr: Option<JoinHandle<String>>,
}

impl Running {
    /// Starts a command whose arguments hold no spaces.
    pub(crate) fn start(folder: &Path, arguments: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracewire"));
        command.args(arguments.split(' ')).current_dir(folder).env("TZ", "UTC");
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("it starts");
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("they are pipes");
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let stderr = thread::spawn(move || std::io::read_to_string(stderr).expect("it is text"));
        Self { child, lines, stderr: Some(stderr) }
    }

    pub(crate) fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("another line comes")
    }

    /// The field `n` of the next lines of `print`.
    pub(crate) fn numbers(&self, count: usize) -> Vec<u64> {
        numbers(&Vec::from_iter((0..count).map(|_| self.line())).join("\n"))
    }

    pub(crate) fn has_no_line(&self) -> bool {
        self.lines.try_recv().is_err()
    }

    /// Does what Ctrl-C does. Tests may run with SIGINT ignored, so it uses SIGTERM.
    pub(crate) fn interrupt(self) -> Outcome {
        let kill = Command::new("sh").args(["-c", &format!("kill {}", self.child.id())]).status();
        assert!(kill.expect("there is a shell").success());
        self.finish()
    }

    /// Waits for the end, and returns the output that has not been taken.
    pub(crate) fn finish(mut self) -> Outcome {
        let mut stdout = String::new();
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => stdout += &(line + "\n"),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => panic!("it does not end, after:\n{stdout}"),
            }
        }
        let code = self.child.wait().expect("it ends").code().expect("it is not killed");
        let stderr = self.stderr.take().and_then(|it| it.join().ok()).expect("that was read");
        Outcome { code, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The field `n` of each line of `print`.
pub(crate) fn numbers(text: &str) -> Vec<u64> {
    let number = |line: &str| line.rsplit_once("{ n = ")?.1.strip_suffix(" }")?.parse().ok();
    text.lines().map(|line| number(line).unwrap_or_else(|| panic!("no number: {line}"))).collect()
}

pub(crate) fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it does not come about");
        thread::sleep(Duration::from_millis(10));
    }
}
