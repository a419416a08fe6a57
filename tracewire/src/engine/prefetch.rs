//! Reads the partitions of one stream ahead of need, and gives their batches in order.

use std::collections::VecDeque;

use super::{Executor, Task};
use crate::Result;
use crate::input::{Batch, Partition, Stream};

/// The memory that the batches read ahead may take, over all streams.
const BUDGET_BYTES: usize = 16 << 20;
/// A task of this size frames most partitions whole.
const MAX_TASK_BYTES: usize = 3 << 20;
/// With more streams than this, nothing is read ahead, because each would get too little of the
/// budget to be worth a task.
const MAX_STREAMS: usize = 512;
/// A batch that is only a count still takes some memory.
const MIN_BATCH_BYTES: usize = 16 << 10;

pub(super) struct Prefetch {
    partitions: Stream,
    executor: Executor,
    /// How many partitions are read at once. At zero, a batch is read only when it is asked for.
    depth: usize,
    task_bytes: usize,
    tasks: VecDeque<Task<Read>>,
    ready: VecDeque<Result<Batch>>,
}

struct Read {
    batches: VecDeque<Result<Batch>>,
    /// The partition, unless it has ended.
    rest: Option<Box<dyn Partition>>,
}

impl Prefetch {
    /// `streams` is the number of streams that share the threads and the budget.
    pub(super) fn new(
        partitions: Stream,
        streams: usize,
        has_pipe: bool,
        executor: &Executor,
    ) -> Self {
        let reads_ahead = executor.threads() > 1 && !has_pipe && streams <= MAX_STREAMS;
        let depth =
            if reads_ahead { (executor.threads() + 1).min(24).div_ceil(streams) } else { 0 };
        let task_bytes = (BUDGET_BYTES / (streams * (depth + 1))).min(MAX_TASK_BYTES);
        Self {
            partitions,
            executor: executor.clone(),
            depth,
            task_bytes: if reads_ahead { task_bytes } else { 0 },
            tasks: VecDeque::with_capacity(depth + 1),
            ready: VecDeque::new(),
        }
    }

    /// Starts as many partitions as may be read at once.
    pub(super) fn fill(&mut self) {
        while self.tasks.len() < self.depth
            && let Some(partition) = self.partitions.next()
        {
            self.tasks.push_back(self.task(partition, true));
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Batch>> {
        while self.ready.is_empty() {
            let started = self.tasks.pop_front();
            let unstarted = || self.partitions.next().map(|partition| self.task(partition, false));
            let Some(task) = started.or_else(unstarted) else { return Ok(None) };
            let Read { batches, rest } = task.join();
            // The memory check has found room for one large event but not for two, so nothing is
            // read ahead after one.
            let has_room = !batches.iter().flatten().any(Batch::is_large);
            if let Some(partition) = rest {
                self.tasks.push_front(self.task(partition, self.depth > 0 && has_room));
            }
            self.ready = batches;
            self.fill();
        }
        self.ready.pop_front().transpose()
    }

    fn task(&self, mut partition: Box<dyn Partition>, starts_now: bool) -> Task<Read> {
        let task_bytes = self.task_bytes;
        let read = move || {
            let (mut batches, mut size_bytes) = (VecDeque::new(), 0);
            while size_bytes <= task_bytes {
                let next = partition.next_batch().transpose();
                let Some(Ok(batch)) = next else {
                    batches.extend(next);
                    return Read { batches, rest: None };
                };
                size_bytes += batch.size_bytes.max(MIN_BATCH_BYTES);
                batches.push_back(Ok(batch));
            }
            Read { batches, rest: Some(partition) }
        };
        if starts_now { self.executor.spawn(read) } else { Task::deferred(read) }
    }
}
