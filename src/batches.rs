//! Takes a channel's messages many at a time.

use std::sync::mpsc::Receiver;
use std::time::Duration;

/// How long messages may gather.
const PAUSE: Duration = Duration::from_millis(1);

/// The most messages in one batch.
const MOST: usize = 256;

/// Every message, in order. Waking a thread for each of 100,000 small calls costs more than the call's
/// own work, so after each wait this lets some gather.
pub fn in_batches<T>(receiver: Receiver<T>) -> impl Iterator<Item = T> {
    let batches = std::iter::from_fn(move || {
        let mut batch: Vec<T> = receiver.try_iter().take(MOST).collect();
        if batch.is_empty() {
            batch.push(receiver.recv().ok()?);
            std::thread::sleep(PAUSE);
        }
        Some(batch)
    });
    batches.flatten()
}
