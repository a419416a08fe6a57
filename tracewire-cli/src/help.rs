//! The examples and the layout of each command's help, and the manual pages that are made of it.

use std::path::Path;
use std::{fs, io};

// The headings of the options that only some formats use.
pub(crate) const SYMBOLS: &str = "Function names";
pub(crate) const CTF: &str = "Reading CTF";
pub(crate) const CTF_TEXT: &str = "Printing CTF, as babeltrace2 does";
pub(crate) const FXT: &str = "Reading FXT";
pub(crate) const APITRACE: &str = "Choosing calls of apitrace";
pub(crate) const APITRACE_TEXT: &str = "Printing apitrace";

/// clap's own layout, with the examples before the options.
const LAYOUT: &str = "{about}{after-help}\n\n{usage-heading} {usage}\n\n{all-args}";

/// The command, and for each example what it does and its arguments.
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    (
        "print",
        &[
            ("An LTTng session, as babeltrace2 prints it", "~/lttng-traces/session"),
            (
                "The first failed system calls",
                "kernel/ --event 'syscall_exit_*' --where 'ret < 0' --limit 20",
            ),
            ("Firmware's events as they arrive", "--metadata metadata /dev/ttyACM0"),
            ("A live session of LTTng", "net://localhost/host/robot/nav"),
            ("A trace that a program is still recording", "traces/ --follow"),
        ],
    ),
    (
        "count",
        &[
            ("All events", "trace.fxt"),
            (
                "One thread's events in the second second",
                "ust/ --where 'tid == 4065' --begin +1s --end +2s",
            ),
        ],
    ),
    ("check", &[("Fail on damage, and on events that the tracer lost", "ust/ --fail-on-loss")]),
    (
        "info",
        &[
            ("What is in a trace", "ust/"),
            ("The same for a script", "ust/ --json"),
            ("The sessions of an LTTng relay", "net://localhost"),
        ],
    ),
    (
        "stats",
        &[
            ("Events by name, and how long their spans take", "kernel/"),
            ("Each ROS 2 callback by itself", "ros2/ --by span --format csv"),
            ("From one event of your own to another", "ust/ --span app:request:app:reply"),
            ("The ten costliest calls, by process", "kernel/ --by span,process --top 10"),
        ],
    ),
    (
        "spans",
        &[
            ("The ten slowest", "ust/ --top 10"),
            ("Requests that overlap, and end on any thread", "ust/ --span-key request_id"),
            ("All slow ones as a table", "kernel/ --where 'duration > 1ms' -o slow.parquet"),
        ],
    ),
    (
        "sched",
        &[
            ("Who held the CPUs", "kernel/ --by process --top 10"),
            ("Who waited longest for one, and when", "kernel/ --sort wakeup_max_ns --top 10"),
        ],
    ),
    (
        "flame",
        &[
            ("A flame graph of a program that LTTng has traced", "ust/ -o ust.svg"),
            ("Folded stacks of firmware", "--metadata metadata capture.bin --binary firmware.elf"),
        ],
    ),
    (
        "diff",
        &[
            ("What has changed most", "before/ after/ --top 10"),
            (
                "Two builds, in CI",
                "a.xray b.xray --binary a.xray=old/app --binary b.xray=new/app --max-regression 10%",
            ),
        ],
    ),
    (
        "convert",
        &[
            ("A timeline to open at ui.perfetto.dev", "kernel/ -o kernel.pftrace"),
            (
                "Two formats on one timeline",
                "ust/ run.xray --binary ./app --offset run.xray=-1.5s -o both.fxt",
            ),
            ("A table for each event name", "ros2/ --to parquet -o tables"),
            ("This machine's quarter of those tables", "ros2/ --to parquet -o tables --shard 2/4"),
            ("JSON Lines on standard output", "game.trace --event 'glDraw*' --to jsonl -o -"),
        ],
    ),
    ("metadata", &[("Check a schema, and print it as CTF 2", "schema.tsdl --to ctf2")]),
    ("apitrace repack", &[("Another container", "game.trace -o small.trace")]),
    ("apitrace trim", &[("The first hundred frames", "game.trace --frames 0-99 -o start.trace")]),
    ("apitrace stats", &[("Calls by function", "game.trace")]),
    (
        "apitrace diff",
        &[("The first thousand calls of two runs", "good.trace bad.trace --calls 0-999")],
    ),
    ("apitrace blobs", &[("Save the textures", "game.trace --event 'glTex*' -o blobs")]),
    (
        "xray account",
        &[("The ten functions that take longest", "run.xray --binary ./app --top 10")],
    ),
    ("xray stacks", &[("A flame graph, on standard output", "run.xray --binary ./app --svg")]),
    ("xray map", &[("The instrumented functions", "./app")]),
    ("man", &[("For your own account, where `man` finds them", "~/.local/share/man/man1")]),
    ("completions", &[("For bash, to save where it looks for completions", "bash")]),
];

/// `path` names `command`, and is empty at the top.
pub(crate) fn arrange(command: clap::Command, path: &str) -> clap::Command {
    let command = command.mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        arrange(inner, path.trim_start())
    });
    let Some((_, examples)) = EXAMPLES.iter().find(|(known, _)| *known == path) else {
        return command;
    };
    let lines =
        examples.iter().map(|(what, args)| format!("\n  # {what}\n  tracewire {path} {args}"));
    let examples = format!("Examples:{}", lines.collect::<String>());
    command.after_help(examples).help_template(LAYOUT).mut_args(|option| hide(option, path))
}

/// `-h` leaves out the options of single formats, and the commands of one format those of the others.
fn hide(option: clap::Arg, path: &str) -> clap::Arg {
    let heading = option.get_help_heading().unwrap_or_default();
    let is_special = [CTF, CTF_TEXT, FXT, APITRACE, APITRACE_TEXT].contains(&heading)
        || option.get_id().as_str().starts_with("debug_info");
    let (is_for_apitrace, is_for_symbols) = (heading == APITRACE, heading == SYMBOLS);
    match path.split(' ').next() {
        Some("xray") => option.hide(is_special),
        Some("apitrace") => option.hide(is_special && !is_for_apitrace || is_for_symbols),
        Some("metadata") => option.hide(is_for_apitrace || is_for_symbols),
        _ => option.hide_short_help(is_special),
    }
}

pub(crate) fn write_manual_pages(directory: &Path) -> io::Result<()> {
    let outcome = fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(crate::command(), directory));
    outcome.map_err(|it| io::Error::new(it.kind(), format!("{}: {it}", directory.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_parses() {
        for (path, examples) in EXAMPLES {
            for (_, args) in *examples {
                let line = format!("tracewire {path} {args}");
                let words =
                    line.split('\'').enumerate().flat_map(|(place, part)| match place % 2 {
                        0 => part.split_whitespace().collect(),
                        _ => vec![part],
                    });
                let outcome = crate::command().try_get_matches_from(words);
                assert!(outcome.is_ok(), "{line}: {}", outcome.unwrap_err());
            }
        }
    }

    #[test]
    fn every_command_has_one() {
        let mut commands = vec![crate::command()];
        while let Some(command) = commands.pop() {
            assert!(command.has_subcommands() || command.get_after_help().is_some(), "{command}");
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
