/// Once a function has this many stored durations, those below this many ticks are counted in a
/// table instead of stored.
const TALLIED_TICKS: usize = 4096;

/// Every duration of one function, in a form that gives exact ranks.
///
/// A function with millions of calls is a short one, so most of its durations fit a fixed table of
/// counts, and need no extra memory or sorting.
#[derive(Debug, Default)]
pub(super) struct Durations {
    /// The number of calls by duration. Every kept duration is longer than the tally reaches.
    tally: Vec<u64>,
    kept: Vec<u64>,
}

impl Durations {
    #[inline]
    pub(super) fn push(&mut self, ticks: u64) {
        if !tally(&mut self.tally, ticks) {
            self.kept.push(ticks);
            if self.kept.len() == TALLIED_TICKS && self.tally.is_empty() {
                self.start_tally();
            }
        }
    }

    #[cold]
    fn start_tally(&mut self) {
        self.tally = vec![0; TALLIED_TICKS];
        self.kept.retain(|&ticks| !tally(&mut self.tally, ticks));
        self.kept.shrink_to_fit();
    }

    pub(super) fn count(&self) -> u64 {
        self.tally.iter().sum::<u64>() + self.kept.len() as u64
    }

    pub(super) fn total(&self) -> u128 {
        let tallied = (0..).zip(&self.tally).map(|(ticks, &count)| ticks * u128::from(count));
        tallied.chain(self.kept.iter().map(|&ticks| ticks.into())).sum()
    }

    /// The duration that would stand at `rank`, below [`count`](Self::count), if all were sorted.
    pub(super) fn at_rank(&mut self, mut rank: u64) -> u64 {
        for (ticks, &count) in (0..).zip(&self.tally) {
            match rank.checked_sub(count) {
                Some(rest) => rank = rest,
                None => return ticks,
            }
        }
        *self.kept.select_nth_unstable(rank as usize).1
    }
}

#[inline]
fn tally(tally: &mut [u64], ticks: u64) -> bool {
    let count = usize::try_from(ticks).ok().and_then(|ticks| tally.get_mut(ticks));
    count.map(|count| *count += 1).is_some()
}
