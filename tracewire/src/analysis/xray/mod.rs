//! Reports on XRay logs: time per function, call stacks, and the instrumentation map.

mod account;
mod map;
mod stacks;

use xray_fdr::analysis::{AccountBuilder, CallTreeBuilder};
use xray_fdr::read::Item;
use xray_fdr::symbols::InstrumentationMap;

use crate::engine::Input;
use crate::input::formats::xray::{Xray, XrayEvents, failed};
use crate::input::{FileSource, Need, Request};
use crate::{Format, Job, Notice, Result, Severity};
pub use account::{Account, SortKey};
pub use map::Map;
pub use stacks::Stacks;

pub(crate) fn account(job: &mut Job<'_>, input: &Input, log: &Xray) -> Result<Account> {
    let mut account = AccountBuilder::with_limits(log.limits);
    for_each_item(
        job,
        input,
        #[inline(always)]
        |item| account.push(item),
    )?;
    let account = account.finish();
    let ids = account.functions().iter().map(|it| it.function_id());
    check_program(job, log, ids, Severity::Warning);
    Ok(Account::new(&account, *log.log.header(), log.names.map.clone()))
}

/// A log does not identify its program, but an id that the map lacks shows that the program is the
/// wrong one.
fn check_program(
    job: &mut Job<'_>,
    log: &Xray,
    mut ids: impl Iterator<Item = u32>,
    severity: Severity,
) {
    let map = &log.names.map;
    if map.functions().len() > 0
        && let Some(id) = ids.find(|&id| map.function(id).is_none())
    {
        let what =
            format_args!("the program has no function {id}: is it the build that was traced?");
        job.report(&Notice::new(severity, &log.path, what));
    }
}

pub(crate) fn stacks(job: &mut Job<'_>, input: &Input, log: &Xray) -> Result<Stacks> {
    let mut tree = CallTreeBuilder::with_limits(log.limits);
    for_each_item(
        job,
        input,
        #[inline(always)]
        |item| tree.push(item),
    )?;
    let tree = tree.finish();
    // A warning would fail the scripts that use `--deny-warnings` and leave out a library.
    check_program(job, log, tree.paths().flat_map(|path| path.function_ids()), Severity::Note);
    if let calls @ 1.. = tree.truncated_calls() {
        let what = format_args!(
            "calls deeper than the limit `path-depth` have their time in their callers: {calls}"
        );
        job.report(&Notice::new(Severity::Warning, &log.path, what));
    }
    Ok(Stacks::new(tree, *log.log.header(), log.names.map.clone()))
}

/// Returns the stacks of `input` if it is an XRay log, and reports a note if some functions have no
/// name.
pub(super) fn stacks_of(job: &mut Job<'_>, input: &Input) -> Result<Option<Stacks>> {
    let file = input.source_of::<FileSource>().filter(|_| input.outline().format == Format::Xray);
    let Some(file) = file else { return Ok(None) };
    let stacks = stacks(job, input, &file.peek(Xray::clone)?)?;
    if stacks.has_bare_ids() {
        job.report(&Notice::new(
            Severity::Note,
            &input.outline().path,
            super::activity::UNNAMED_IN_XRAY,
        ));
    }
    Ok(Some(stacks))
}

/// Gives `visit` the events of the selected calls, and all damage.
#[inline]
fn for_each_item(
    job: &mut Job<'_>,
    input: &Input,
    mut visit: impl FnMut(&Item<'_>) -> Result<(), xray_fdr::Error>,
) -> Result<()> {
    let read = job.for_each_batch(input, Request::new(Need::Calls), |batch| {
        let Some(events) = batch.events_of::<XrayEvents>() else { return Ok(()) };
        let failed = |cause| failed(&input.outline().path, &cause);
        events
            .try_for_each(
                #[inline(always)]
                |event| visit(&Item::Event(event)),
            )
            .map_err(failed)?;
        events.damage.map_or(Ok(()), |it| visit(&Item::Damage(it)).map_err(failed))
    });
    read.map(drop)
}

/// A function's name, followed by its file and line if they are known.
fn label(map: &InstrumentationMap, id: u32) -> String {
    match map.function(id).and_then(|function| function.location()) {
        Some(location) => format!("{} at {location}", map.name(id)),
        None => map.name(id).into_owned(),
    }
}
