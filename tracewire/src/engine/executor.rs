//! The threads of a run. The thread that waits for a result works on tasks in the meantime.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

/// Clones share the threads, which start with the first task and end with the last clone.
#[derive(Clone)]
pub(crate) struct Executor(Arc<Threads>);

struct Threads {
    /// The number of threads, including the caller's.
    count: usize,
    queue: Arc<Queue>,
    started: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Queued>,
    next_id: u64,
    idle_threads: usize,
    is_closed: bool,
}

struct Queued {
    id: u64,
    is_long: bool,
    run: Box<dyn FnOnce() + Send>,
}

/// Work whose result can be waited for. Dropping it cancels the work, unless that has started.
pub(crate) struct Task<T>(Place<T>);

enum Place<T> {
    Deferred(Box<dyn FnOnce() -> T + Send>),
    Queued(QueueEntry, Receiver<thread::Result<T>>),
}

struct QueueEntry {
    id: u64,
    is_long: bool,
    queue: Arc<Queue>,
}

impl Executor {
    pub(crate) fn new(threads: usize) -> Self {
        Self(Arc::new(Threads { count: threads, queue: Arc::default(), started: Mutex::default() }))
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.count
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        self.enqueue(false, work)
    }

    /// Spawns work that takes many times as long as a batch. A thread that waits for a batch does
    /// not pick it up, because the other threads would then run out of batches.
    pub(crate) fn spawn_long<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        self.enqueue(true, work)
    }

    fn enqueue<T: Send + 'static>(
        &self,
        is_long: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        let Threads { count, queue, started } = &*self.0;
        if *count == 1 {
            return Task::deferred(work);
        }
        let (sender, result) = sync_channel(1);
        let run = Box::new(move || _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
        let mut state = queue.lock();
        let (id, has_idle_thread) = (state.next_id, state.idle_threads > 0);
        state.next_id += 1;
        state.tasks.push_back(Queued { id, is_long, run });
        drop(state);
        let mut started = started.lock().unwrap_or_else(PoisonError::into_inner);
        if has_idle_thread {
            queue.has_work.notify_one();
        } else if started.len() + 1 < *count {
            // A failure to start a thread is ignored, since the waiting thread can do the work.
            let queue = queue.clone();
            started.extend(thread::Builder::new().spawn(move || queue.serve()));
        }
        Task(Place::Queued(QueueEntry { id, is_long, queue: queue.clone() }, result))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.queue.lock().is_closed = true;
        self.queue.has_work.notify_all();
        let started = self.started.get_mut().unwrap_or_else(PoisonError::into_inner);
        started.drain(..).for_each(|thread| _ = thread.join());
    }
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        let mut state = self.lock();
        while !state.is_closed {
            if let Some(task) = state.tasks.pop_front() {
                drop(state);
                (task.run)();
                state = self.lock();
            } else {
                state.idle_threads += 1;
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_threads -= 1;
            }
        }
    }

    fn take(&self, is_wanted: impl Fn(&Queued) -> bool) -> Option<Queued> {
        let tasks = &mut self.lock().tasks;
        tasks.remove(tasks.iter().position(is_wanted)?)
    }
}

impl<T> Task<T> {
    /// Work that is done by the thread that asks for its result, and only then.
    pub(crate) fn deferred(work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(Place::Deferred(Box::new(work)))
    }

    pub(crate) fn join(self) -> T {
        let (ticket, result) = match self.0 {
            Place::Deferred(work) => return work(),
            Place::Queued(ticket, result) => (ticket, result),
        };
        let outcome = loop {
            if let Ok(outcome) = result.try_recv() {
                break outcome;
            }
            let own = ticket.queue.take(|task| task.id == ticket.id);
            match own.or_else(|| ticket.queue.take(|task| ticket.is_long || !task.is_long)) {
                Some(task) => (task.run)(),
                None => break result.recv().expect("a task that has been taken sends its result"),
            }
        };
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for QueueEntry {
    fn drop(&mut self) {
        self.queue.take(|task| task.id == self.id);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use super::*;

    #[test]
    fn each_task_gives_its_own_result_on_any_number_of_threads() {
        for threads in [1, 2, 7] {
            let executor = Executor::new(threads);
            let tasks: Vec<_> = (0..200).map(|number| executor.spawn(move || number * 2)).collect();
            assert!(tasks.into_iter().rev().map(Task::join).eq((0..200).rev().map(|it| it * 2)));
        }
    }

    #[test]
    fn a_dropped_task_never_starts() {
        let (executor, (release, gate)) = (Executor::new(2), sync_channel::<()>(0));
        let has_run = Arc::new(AtomicBool::new(false));
        let (busy, flag) = (executor.spawn(move || gate.recv()), has_run.clone());
        drop(executor.spawn(move || flag.store(true, SeqCst)));
        release.send(()).unwrap();
        busy.join().unwrap();
        drop(executor);
        assert!(!has_run.load(SeqCst));
    }

    #[test]
    fn a_panic_reaches_the_thread_that_waits() {
        let executor = Executor::new(2);
        let task = executor.spawn(|| panic!("in a task"));
        assert!(catch_unwind(AssertUnwindSafe(|| task.join())).is_err());
        assert_eq!(executor.spawn(|| 1).join(), 1);
    }
}
