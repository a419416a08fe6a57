//! The arguments of every command that reads events.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use tracewire::{
    Filter, Format, Job, OpenOptions, Progress, Result, Selection, Shard, TimeBound, Traces,
};

use crate::commands::apitrace::SubsetArgs;
use crate::console::Console;
use crate::help;
use crate::live::LiveArgs;

#[derive(Debug, Args)]
pub(crate) struct ReadArgs {
    /// Trace files, directories and archives to search for traces, `-` for standard input, or the
    /// URL of a live session.
    #[arg(required = true, value_name = "PATH", help_heading = None)]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Take share I of N of the events, split by input, stream and packet.
    #[arg(long, value_name = "I/N", conflicts_with = "limit")]
    pub(crate) shard: Option<Shard>,
    #[command(flatten)]
    pub(crate) input: InputArgs,
    #[command(flatten)]
    pub(crate) live: LiveArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputArgs {
    /// Read the input as this format, whatever it looks like.
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// Threads to use [default: all cores]. The output never depends on it.
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Change a limit on the input, by the name that its refusal gives.
    #[arg(long, value_name = "NAME=N", value_parser = parse_limit)]
    set_limit: Vec<(String, u64)>,
    /// Add a time such as -1.5s or 20us to one input, to line it up with the others.
    #[arg(long, value_name = "PATH=TIME", value_parser = parse_offset)]
    offset: Vec<(PathBuf, i128)>,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    ctf: CtfArgs,
    /// Read async and flow events as the 2018 specification numbers them.
    #[arg(long, help_heading = help::FXT)]
    fxt_2018: bool,
    #[command(flatten)]
    pub(crate) subset: SubsetArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = help::SYMBOLS)]
struct SymbolArgs {
    /// A program, library or firmware image that names functions, for all inputs or for one.
    /// Repeatable. XRay takes the program first, and llvm-xray's YAML maps too.
    #[arg(long, value_name = "[INPUT=]FILE")]
    binary: Vec<PathBuf>,
    /// CTF: give each event the binary, function and line of its context `ip`, and name function spans.
    #[arg(long)]
    debug_info: bool,
    /// CTF: where separate debug files are [default: /usr/lib/debug]. It implies --debug-info.
    #[arg(long, value_name = "DIR")]
    debug_info_dir: Option<PathBuf>,
    /// CTF: the directory that stands for the root of the traced system. It implies --debug-info.
    #[arg(long, value_name = "DIR")]
    debug_info_target_prefix: Option<PathBuf>,
    /// CTF: show the whole paths of binaries and sources. It implies --debug-info.
    #[arg(long)]
    debug_info_full_path: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = help::CTF)]
struct CtfArgs {
    /// The metadata of bare stream files, or of a pipe.
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,
    /// In a stream without packets, guess where the events go on after damage.
    #[arg(long)]
    resync: bool,
    /// Each stream file is a raw dump of a ring of packets; read the oldest first.
    #[arg(long)]
    ring: bool,
    /// CTF 1.6: the AES key of encrypted packets, in hexadecimal.
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Add this many seconds to every time.
    #[arg(long, value_name = "SECONDS", default_value_t = 0, allow_negative_numbers = true)]
    clock_offset: i64,
    /// Add this many nanoseconds to every time.
    #[arg(long, value_name = "NANOS", default_value_t = 0, allow_negative_numbers = true)]
    clock_offset_ns: i64,
    /// Keep only the time during which all streams of a trace were active.
    #[arg(long)]
    stream_intersection: bool,
    /// Give a kernel's events the `pid`, `tid` and `procname` of the thread on their CPU.
    #[arg(long)]
    infer_threads: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Choosing events")]
pub(crate) struct SelectionArgs {
    /// Keep events whose name matches, where `*` is any text and `?` one character. Repeatable.
    #[arg(short, long, value_name = "GLOB")]
    event: Vec<String>,
    /// Keep events whose fields pass, as in 'fd == 3 && !(comm =~ "kworker*")'.
    #[arg(short = 'w', long = "where", value_name = "EXPR")]
    filters: Vec<Filter>,
    /// Leave out earlier events: SECONDS.NANOS, [DATE ]HH:MM:SS.NANOS, or +1.5s from the start.
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    begin: Option<TimeBound>,
    /// Leave out later events.
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    end: Option<TimeBound>,
    /// Both at once: BEGIN,END or [BEGIN,END].
    #[arg(long, value_name = "RANGE", value_parser = parse_range, allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["begin", "end"])]
    timerange: Option<(TimeBound, TimeBound)>,
    /// Stop after this many events.
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Read and show times of day in UTC, not in local time.
    #[arg(long)]
    pub(crate) clock_gmt: bool,
}

impl ReadArgs {
    /// Opens the inputs. The progress bar is for work that leaves the terminal otherwise quiet.
    pub(crate) fn open<'a>(
        &self,
        console: &'a Console,
        show_progress: bool,
    ) -> Result<(Traces, Job<'a>)> {
        let progress = Progress::default();
        if show_progress && !self.live.follow {
            console.watch(progress.clone());
        }
        let traces =
            self.live.open(&self.paths, self.input.options()?.with_progress(progress), console)?;
        let selection = apply(self.selection.to_selection(), self.shard, Selection::with_shard);
        let job = self.selection.to_job(console).with_selection(selection);
        Ok((traces, self.input.with_threads(job)))
    }
}

impl InputArgs {
    pub(crate) fn with_threads<'a>(&self, job: Job<'a>) -> Job<'a> {
        apply(job, self.jobs, Job::with_threads)
    }

    pub(crate) fn options(&self) -> Result<OpenOptions> {
        self.options_of(|_| true)
    }

    /// The options of the input `own`, without those that are for `other` alone.
    pub(crate) fn options_beside(&self, own: &Path, other: &Path) -> Result<OpenOptions> {
        self.options_of(|input| input.starts_with(own) || !input.starts_with(other))
    }

    fn options_of(&self, is_ours: impl Fn(&Path) -> bool) -> Result<OpenOptions> {
        let options = self.ctf.apply(OpenOptions::new().with_fxt_2018(self.fxt_2018));
        let mut options = self.symbols.apply(options, &is_ours);
        options = apply(options, self.from, OpenOptions::with_format);
        let offsets = self.offset.iter().filter(|(path, _)| is_ours(path));
        options = apply(options, offsets, |it, (path, nanos)| it.with_offset(path, *nanos));
        let mut limits = self.set_limit.iter();
        limits.try_fold(self.subset.apply(options), |it, (name, value)| it.with_limit(name, *value))
    }
}

impl SymbolArgs {
    fn apply(&self, options: OpenOptions, is_ours: impl Fn(&Path) -> bool) -> OpenOptions {
        let (directory, prefix) = (&self.debug_info_dir, &self.debug_info_target_prefix);

        let mut options = options
            .with_ctf_debug_info(self.debug_info)
            .with_ctf_debug_info_full_path(self.debug_info_full_path);
        options = apply(options, directory, OpenOptions::with_ctf_debug_info_dir);
        options = apply(options, prefix, OpenOptions::with_ctf_debug_info_target_prefix);
        apply(options, &self.binary, |options, path| match split_binary(path) {
            Some((input, file)) if is_ours(input.as_ref()) => options.with_binary_for(input, file),
            Some(_) => options,
            None => options.with_binary(path),
        })
    }
}

impl CtfArgs {
    fn apply(&self, options: OpenOptions) -> OpenOptions {
        let offset =
            i128::from(self.clock_offset) * 1_000_000_000 + i128::from(self.clock_offset_ns);
        let options = options
            .with_ctf_resync(self.resync)
            .with_ctf_ring(self.ring)
            .with_ctf_infer_threads(self.infer_threads)
            .with_ctf_clock_offset(offset)
            .with_ctf_stream_intersection(self.stream_intersection);
        let options = apply(options, &self.key_file, OpenOptions::with_ctf_key_file);
        apply(options, &self.metadata, OpenOptions::with_ctf_metadata)
    }
}

impl SelectionArgs {
    pub(crate) fn to_job<'a>(&self, console: &'a Console) -> Job<'a> {
        Job::new(|notice| console.notice(notice)).with_selection(self.to_selection())
    }

    pub(crate) fn to_silent_job<'a>(&self) -> Job<'a> {
        Job::new(|_| {}).with_selection(self.to_selection())
    }

    fn to_selection(&self) -> Selection {
        let (begin, end) = self.timerange.unzip();
        let mut selection = Selection::new().with_utc(self.clock_gmt);
        selection = apply(selection, &self.event, |it, glob| it.with_event(glob));
        selection = apply(selection, self.filters.clone(), Selection::with_filter);
        selection = apply(selection, self.begin.or(begin), Selection::with_begin);
        selection = apply(selection, self.end.or(end), Selection::with_end);
        apply(selection, self.limit, Selection::with_limit)
    }
}

/// Calls a builder's `setter` with each value that an optional or repeatable argument has.
pub(crate) fn apply<B, V>(
    builder: B,
    values: impl IntoIterator<Item = V>,
    setter: impl FnMut(B, V) -> B,
) -> B {
    values.into_iter().fold(builder, setter)
}

/// The two halves of `INPUT=FILE`. The name of a file that exists may hold the sign too.
fn split_binary(argument: &Path) -> Option<(&str, &str)> {
    argument.to_str()?.split_once('=').filter(|_| !argument.exists())
}

fn parse_limit(text: &str) -> Result<(String, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=N")?;
    Ok((name.to_owned(), value.parse().map_err(|cause| format!("{value:?}: {cause}"))?))
}

fn parse_offset(text: &str) -> Result<(PathBuf, i128), String> {
    let (path, time) = text.rsplit_once('=').ok_or("expected PATH=TIME")?;
    Ok((path.into(), tracewire::parse_offset(time).map_err(|cause| cause.to_string())?))
}

fn parse_range(text: &str) -> Result<(TimeBound, TimeBound), String> {
    let inside = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let (begin, end) = inside.split_once(',').ok_or("expected BEGIN,END")?;
    let parse = |time: &str| time.parse().map_err(|cause| format!("{time:?}: {cause}"));
    Ok((parse(begin)?, parse(end)?))
}
