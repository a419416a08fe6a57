use foldhash::HashMap;

use super::durations::Durations;
use super::{CallCounts, CallStacks};
use crate::read::Item;
use crate::{Error, Limits};

/// Builds an [`Account`]. It uses up to 8 bytes for each call, because exact percentiles need every
/// duration.
#[derive(Debug, Default)]
pub struct AccountBuilder {
    stacks: CallStacks,
    functions: HashMap<u32, Durations>,
    limits: Limits,
}

impl AccountBuilder {
    /// An empty account, with the default limits.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty account, with the given limits.
    #[must_use]
    pub fn with_limits(limits: Limits) -> Self {
        Self { stacks: CallStacks::with_limits(limits), functions: HashMap::default(), limits }
    }

    /// Takes the next item of a log.
    ///
    /// # Errors
    ///
    /// If a limit is exceeded.
    #[inline(always)]
    pub fn push(&mut self, item: &Item<'_>) -> Result<(), Error> {
        self.stacks.push(item, |call| {
            self.functions.entry(call.function_id()).or_default().push(call.duration_ticks());
        })?;
        let max_functions = self.limits.max_functions();
        if self.functions.len() > max_functions {
            return Err(Error::limit("max_functions", max_functions, "the log has more functions"));
        }
        Ok(())
    }

    /// Computes the statistics. Calls that are still open are counted separately, and are left out
    /// of the statistics.
    #[must_use]
    pub fn finish(self) -> Account {
        let counts = self.stacks.finish(|_| {});
        let mut functions: Vec<_> = (self.functions.into_iter())
            .map(|(function_id, durations)| FunctionAccount::new(function_id, durations))
            .collect();
        functions.sort_unstable_by_key(FunctionAccount::function_id);
        Account { functions, counts }
    }
}

/// The time spent in each function, callees included, over all threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    functions: Vec<FunctionAccount>,
    counts: CallCounts,
}

impl Account {
    /// Returns every function with at least one finished call, by ascending id.
    #[must_use]
    pub fn functions(&self) -> &[FunctionAccount] {
        &self.functions
    }

    /// How the calls ended.
    #[must_use]
    pub const fn counts(&self) -> CallCounts {
        self.counts
    }
}

/// The figures of `llvm-xray account` for one function. Each level of a recursion is a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionAccount {
    function_id: u32,
    calls: u64,
    min_ticks: u64,
    median_ticks: u64,
    p90_ticks: u64,
    p99_ticks: u64,
    max_ticks: u64,
    total_ticks: u128,
}

impl FunctionAccount {
    fn new(function_id: u32, mut durations: Durations) -> Self {
        let calls = durations.count();
        // Ranks are computed in floating point, as in llvm-xray, so that the results match.
        let rank = |share: f64| (calls as f64 * share) as u64;
        Self {
            function_id,
            calls,
            total_ticks: durations.total(),
            min_ticks: durations.at_rank(0),
            median_ticks: durations.at_rank(calls / 2),
            p90_ticks: durations.at_rank(rank(0.9)),
            p99_ticks: durations.at_rank(rank(0.99)),
            max_ticks: durations.at_rank(calls - 1),
        }
    }

    /// The function's number in the instrumentation map.
    #[must_use]
    pub const fn function_id(&self) -> u32 {
        self.function_id
    }

    /// The calls that ended, by an exit or by unwinding.
    #[must_use]
    pub const fn calls(&self) -> u64 {
        self.calls
    }

    /// The shortest call.
    #[must_use]
    pub const fn min_ticks(&self) -> u64 {
        self.min_ticks
    }

    /// Returns the median duration, which is at index `n / 2` of the `n` sorted durations.
    #[must_use]
    pub const fn median_ticks(&self) -> u64 {
        self.median_ticks
    }

    /// Returns the 90th percentile, which is at index `0.9 n`, rounded down, of the `n` sorted
    /// durations.
    #[must_use]
    pub const fn p90_ticks(&self) -> u64 {
        self.p90_ticks
    }

    /// Returns the 99th percentile, which is at index `0.99 n`, rounded down, of the `n` sorted
    /// durations.
    #[must_use]
    pub const fn p99_ticks(&self) -> u64 {
        self.p99_ticks
    }

    /// The longest call.
    #[must_use]
    pub const fn max_ticks(&self) -> u64 {
        self.max_ticks
    }

    /// The sum of all calls.
    #[must_use]
    pub const fn total_ticks(&self) -> u128 {
        self.total_ticks
    }
}
