//! Spreads work over the cores, and shares what it needs.

use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// A thread that panicked while it held the lock does not stop the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The results in the order of the items, worked out on every core.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = cores();
    let share = |first: usize| -> Vec<R> {
        let own = items.iter().skip(first).step_by(cores);
        own.map(&work).collect()
    };
    let mut shares: Vec<_> = thread::scope(|scope| {
        let share = &share;
        let threads = (1..cores.min(items.len())).map(|first| scope.spawn(move || share(first)));
        let threads: Vec<_> = threads.collect();
        // A pattern is slow on each thread until it has seen some text there.
        let own = share(0);
        let ended = threads.into_iter().map(|thread| thread.join());
        let results = ended.map(|it| it.unwrap_or_else(|panic| resume_unwind(panic)));
        [own]
            .into_iter()
            .chain(results)
            .map(Vec::into_iter)
            .collect()
    });
    let in_order = (0..items.len()).filter_map(|index| shares[index % cores].next());
    in_order.collect()
}

/// What `work` gives for each core's stretch of the items, in order. A stretch has at least `fewest`
/// items, but for the last.
pub fn in_stretches<T: Sync, R: Send>(
    items: &[T],
    fewest: usize,
    work: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    if items.len() <= fewest {
        return vec![work(items)];
    }
    let length = items.len().div_ceil(cores()).max(fewest);
    let stretches: Vec<&[T]> = items.chunks(length).collect();
    in_parallel(&stretches, |stretch| work(stretch))
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
