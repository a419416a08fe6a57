//! The calls in which two traces differ, as a unified diff of their text.
//!
//! A first reading keeps a hash of each call, and a second prints the calls that the diff shows.

use std::hash::BuildHasher;
use std::io::{BufWriter, Write};
use std::ops::Range;

use foldhash::quality::FixedState;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use crate::engine::{Batches, Input};
use crate::input::formats::apitrace::ApitraceEvents;
use crate::input::{Batch, Request};
use crate::output::costs;
use crate::output::print::Dump;
use crate::{Error, Job, Notice, PrintOptions, Result, Severity, printable};

/// This many equal calls are shown before and after those that differ.
const CONTEXT_CALLS: u32 = 3;

/// The diff counts calls in 31 bits.
const MAX_CALLS: usize = i32::MAX as usize - 1;

fn request(dump: Dump) -> Request {
    Request { skips_hidden_calls: dump.hides_calls(), ..Request::events(costs::DUMP) }
}

/// Returns how many calls are in only one of the traces.
pub(crate) fn write(
    job: &mut Job<'_>,
    inputs: [&Input; 2],
    options: &PrintOptions,
    out: &mut dyn Write,
) -> Result<u64> {
    let (dump, limit) = (Dump::for_diff(options), job.scan.selection.limit);
    let mut calls = InternedInput::default();
    for (input, tokens) in inputs.into_iter().zip([&mut calls.before, &mut calls.after]) {
        let first = Request { is_preliminary: true, ..request(dump) };
        job.map(
            input,
            first,
            |_| Ok(move |batch: &Batch| Ok(hashes(batch, dump))),
            |hashes| {
                tokens.extend(hashes.into_iter().map(|hash| calls.interner.intern(hash)));
                let too_many = || {
                    Error::input(
                        &input.outline().path,
                        "it has too many calls to compare; --calls chooses fewer",
                    )
                };
                if tokens.len() > MAX_CALLS { Err(too_many()) } else { Ok(()) }
            },
        )?;
        job.scan.selection.limit = limit;
    }
    if calls.before.is_empty() && calls.after.is_empty() {
        let what = "no call of either trace is chosen, so nothing is compared";
        job.report(&Notice::new(Severity::Warning, &inputs[0].outline().path, what));
    }
    let mut diff = Diff::compute(Algorithm::Myers, &calls);
    diff.postprocess_no_heuristic(&calls);
    let changes = Vec::from_iter(diff.hunks());
    if changes.is_empty() {
        return Ok(0);
    }
    let mut reader = |input| Reader::new(job, input, dump);
    let mut writer = Writer {
        sides: [reader(inputs[0])?, reader(inputs[1])?],
        color: options.color,
        out: BufWriter::new(out),
    };
    for (mark, input) in ["---", "+++"].into_iter().zip(inputs) {
        writer.line(
            "1",
            &[mark, " ", &printable(&input.outline().path.to_string_lossy())].concat().into_bytes(),
        )?;
    }
    for near in
        changes.chunk_by(|first, next| next.before.start - first.before.end <= 2 * CONTEXT_CALLS)
    {
        writer.hunk(near, calls.before.len() as u32)?;
    }
    writer.out.flush()?;
    Ok(u64::from(diff.count_additions()) + u64::from(diff.count_removals()))
}

fn hashes(batch: &Batch, dump: Dump) -> Vec<u64> {
    let (dump, mut text) = (dump.for_hashing(), Vec::new());
    let calls = batch.events_of().into_iter().flat_map(ApitraceEvents::iter);
    Vec::from_iter(calls.map(|(call, _)| {
        text.clear();
        dump.call(&mut text, call);
        FixedState::default().hash_one(&text)
    }))
}

/// Returns the calls of one trace by their indexes, which must not decrease.
struct Reader<'a> {
    input: &'a Input,
    batches: Batches,
    batch: Batch,
    /// The place of the batch's first call.
    first: u64,
    dump: Dump,
}

impl<'a> Reader<'a> {
    fn new(job: &mut Job<'_>, input: &'a Input, dump: Dump) -> Result<Self> {
        // The first reading has given the notices.
        let batches = job.scan.batches(input, request(dump), &mut |_| {})?;
        Ok(Self { input, batches, batch: Batch::default(), first: 0, dump })
    }

    fn call(&mut self, place: u32) -> Result<apitrace_fmt::Call<'_>> {
        let changed =
            || Error::input(&self.input.outline().path, "it has changed while it was read");
        while u64::from(place) >= self.first + self.batch.count {
            self.first += self.batch.count;
            self.batch = self.batches.next().ok_or_else(changed)??;
        }
        let events = self.batch.events_of::<ApitraceEvents>();
        events.and_then(|it| it.get((u64::from(place) - self.first) as usize)).ok_or_else(changed)
    }
}

struct Writer<'a> {
    sides: [Reader<'a>; 2],
    color: bool,
    out: BufWriter<&'a mut dyn Write>,
}

impl Writer<'_> {
    /// Writes `changes` that share their context. The first trace has `calls` in all.
    fn hunk(&mut self, changes: &[Hunk], calls: u32) -> Result<()> {
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let (above, below) =
            (first.before.start.min(CONTEXT_CALLS), (calls - last.before.end).min(CONTEXT_CALLS));
        let ranges = [
            first.before.start - above..last.before.end + below,
            first.after.start - above..last.after.end + below,
        ];
        let (mut places, mut numbers) = (Vec::new(), Vec::new());
        for ((range, side), sign) in ranges.iter().zip(&mut self.sides).zip(['-', '+']) {
            places.push(format!(
                "{sign}{},{}",
                range.start + u32::from(!range.is_empty()),
                range.len()
            ));
            if !range.is_empty() {
                numbers.push(format!("{sign}{}", side.call(range.start)?.number()));
            }
        }
        self.line(
            "36",
            format!("@@ {} @@ from call {}", places.join(" "), numbers.join(" ")).as_bytes(),
        )?;
        let mut next = ranges[0].start;
        for change in changes {
            self.calls(0, next..change.before.start, (b' ', ""))?;
            self.calls(0, change.before.clone(), (b'-', "31"))?;
            self.calls(1, change.after.clone(), (b'+', "32"))?;
            next = change.before.end;
        }
        self.calls(0, next..ranges[0].end, (b' ', ""))
    }

    fn calls(
        &mut self,
        side: usize,
        mut places: Range<u32>,
        (sign, color): (u8, &str),
    ) -> Result<()> {
        places.try_for_each(|place| {
            let (mut text, dump) = (vec![sign], self.sides[side].dump);
            dump.call(&mut text, self.sides[side].call(place)?);
            self.line(color, text.strip_suffix(b"\n").unwrap_or(&text))
        })
    }

    /// Writes a line. `color` is a terminal's SGR code, or empty for no colour.
    fn line(&mut self, color: &str, text: &[u8]) -> Result<()> {
        let is_colored = self.color && !color.is_empty();
        if is_colored {
            write!(self.out, "\x1b[{color}m")?;
        }
        self.out.write_all(text)?;
        Ok(self.out.write_all(if is_colored { b"\x1b[0m\n" } else { b"\n" })?)
    }
}
