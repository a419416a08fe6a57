//! Standard error and the exit code: notices, the progress bar, and the final error.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use clap::{Args, ColorChoice};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracewire::{ErrorKind, Notice, Progress, Result, Severity, printable};

/// Of each severity; a tracer under load reports thousands of losses.
const MAX_NOTICES_SHOWN: u64 = 100;

const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;
const DAMAGED: u8 = 3;
const DIFFERENT: u8 = 4;

#[derive(Debug, Args)]
#[command(next_help_heading = "Messages")]
pub(crate) struct ConsoleArgs {
    /// When to use colour. `auto` means on a terminal, unless NO_COLOR is set.
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Exit with 3 also if the tracer says that it lost data.
    #[arg(long, global = true)]
    fail_on_loss: bool,
    /// Exit with 1 after any warning.
    #[arg(long, global = true)]
    deny_warnings: bool,
}

#[derive(Debug)]
pub(crate) struct Console {
    args: ConsoleArgs,
    bar: ProgressBar,
    warnings: Cell<u64>,
    losses: Cell<u64>,
    damages: Cell<u64>,
    damage_is_violation: Cell<bool>,
    has_failed_comparison: Cell<bool>,
}

impl Console {
    pub(crate) fn new(args: ConsoleArgs) -> Self {
        Self {
            args,
            bar: ProgressBar::hidden(),
            warnings: Cell::new(0),
            losses: Cell::new(0),
            damages: Cell::new(0),
            damage_is_violation: Cell::new(false),
            has_failed_comparison: Cell::new(false),
        }
    }

    /// Whether what is written to `stream` should be coloured.
    pub(crate) fn colors(&self, stream: &impl IsTerminal) -> bool {
        match self.args.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
                let dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
                stream.is_terminal() && !refused && !dumb
            }
        }
    }

    /// Makes damage a failure, as `check` wants it.
    pub(crate) fn treat_damage_as_violation(&self) {
        self.damage_is_violation.set(true);
    }

    /// Shows `progress` on a terminal, once the work has taken a second.
    pub(crate) fn watch(&self, progress: Progress) {
        if !io::stderr().is_terminal() {
            return;
        }
        let bar = self.bar.clone();
        if let Ok(style) = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}") {
            bar.set_style(style);
        }
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(1));
            bar.set_draw_target(ProgressDrawTarget::stderr());
            while !bar.is_finished() {
                bar.set_length(progress.total_bytes().max(progress.read_bytes()));
                bar.set_position(progress.read_bytes());
                thread::sleep(Duration::from_millis(100));
            }
        });
    }

    /// Takes the progress bar away, before a result goes to the same terminal.
    pub(crate) fn stop_progress(&self) {
        self.bar.finish_and_clear();
    }

    pub(crate) fn notice(&self, notice: &Notice) {
        let (count, label) = match notice.severity() {
            Severity::Damage => (&self.damages, Label::Error),
            Severity::Note => return self.say(Label::Note, notice),
            Severity::Loss => (&self.losses, Label::Warning),
            _ => (&self.warnings, Label::Warning),
        };
        count.set(count.get() + 1);
        if count.get() <= MAX_NOTICES_SHOWN {
            self.say(label, notice);
        }
    }

    pub(crate) fn note(&self, message: impl Display) {
        self.say(Label::Note, message);
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.warnings.set(self.warnings.get() + 1);
        self.say(Label::Warning, message);
    }

    /// Says how two runs differ by more than they may.
    pub(crate) fn fail_comparison(&self, message: impl Display) {
        self.has_failed_comparison.set(true);
        self.say(Label::Error, message);
    }

    pub(crate) fn finish(self, outcome: Result<()>) -> ExitCode {
        self.stop_progress();
        let counts = [&self.warnings, &self.losses, &self.damages].map(Cell::get);
        let hidden: u64 = counts.iter().map(|count| count.saturating_sub(MAX_NOTICES_SHOWN)).sum();
        if hidden > 0 {
            self.say(Label::Warning, format_args!("{hidden} more messages are not shown"));
        }
        let [warned, lost, damaged] = counts.map(|count| count > 0);
        ExitCode::from(match outcome {
            Err(error) if error.kind() != ErrorKind::OutputClosed => {
                self.say(Label::Error, &error);
                if error.kind() == ErrorKind::Usage { WRONG_USAGE } else { FAILURE }
            }
            _ if self.has_failed_comparison.get() => DIFFERENT,
            _ if damaged && self.damage_is_violation.get() => FAILURE,
            _ if damaged || (lost && self.args.fail_on_loss) => DAMAGED,
            _ if (warned || lost) && self.args.deny_warnings => FAILURE,
            _ => 0,
        })
    }

    fn say(&self, label: Label, message: impl Display) {
        let (word, color) = match label {
            Label::Note => ("note", "1;36"),
            Label::Warning => ("warning", "1;33"),
            Label::Error => ("error", "1;31"),
        };
        let mut text = match self.colors(&io::stderr()) {
            true => format!("\x1b[{color}m{word}\x1b[0m: "),
            false => format!("{word}: "),
        };
        for line in message.to_string().lines() {
            text.extend([&printable(line), "\n"]);
        }
        // There is nowhere left to report a failure of standard error.
        _ = self.bar.suspend(|| io::stderr().write_all(text.as_bytes()));
    }
}

#[derive(Clone, Copy, Debug)]
enum Label {
    Note,
    Warning,
    Error,
}
