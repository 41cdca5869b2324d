//! Shares out the files that this process may have open.
//!
//! A call takes one in the program and two here, and macOS allows a process only 256 at first. So we
//! raise our limit as far as we may, and beyond that a connection waits for another to close.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::locked;
use crate::http::Connection;

/// The most that every macOS grants.
const MOST: usize = 10_240;
/// For the standard streams, the trace, signals and looking up names.
const FOR_OTHER_WORK: usize = 24;
/// The program's connections never take these, or none of them could be answered.
const ONLY_OUTWARD: usize = 4;
const BETWEEN_SWEEPS: Duration = Duration::from_millis(20);

pub struct Descriptors {
    all: Arc<Semaphore>,
    inward: Arc<Semaphore>,
    /// Outward connections that are kept for another request, by the number of the inward one.
    pub kept: Mutex<HashMap<u64, Connection>>,
}

/// The right to one connection from the program.
pub struct Inward {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Descriptors {
    pub fn new() -> Descriptors {
        let all = limit().saturating_sub(FOR_OTHER_WORK).max(2 * ONLY_OUTWARD);
        Descriptors {
            all: Arc::new(Semaphore::new(all)),
            inward: Arc::new(Semaphore::new(all - ONLY_OUTWARD)),
            kept: Mutex::default(),
        }
    }

    pub fn raise_limit(&self) {
        let before = limit();
        #[cfg(unix)]
        {
            use rustix::process::{Resource, getrlimit, setrlimit};
            let mut files = getrlimit(Resource::Nofile);
            files.current = Some(files.maximum.unwrap_or(u64::MAX).min(MOST as u64));
            // If it is refused, more connections wait.
            let _ = setrlimit(Resource::Nofile, files);
        }
        let gained = limit().saturating_sub(before);
        self.all.add_permits(gained);
        self.inward.add_permits(gained);
    }

    pub async fn inward(&self) -> Inward {
        Inward {
            _permits: [acquire(&self.inward).await, self.any().await],
        }
    }

    /// While none is free, no connection is kept beyond its response.
    pub async fn any(&self) -> OwnedSemaphorePermit {
        let mut waiting = pin!(acquire(&self.all));
        loop {
            match tokio::time::timeout(BETWEEN_SWEEPS, &mut waiting).await {
                Ok(permit) => return permit,
                Err(_) => locked(&self.kept).clear(),
            }
        }
    }
}

async fn acquire(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    let permit = semaphore.clone().acquire_owned().await;
    permit.expect("the semaphore is never closed")
}

#[cfg(unix)]
fn limit() -> usize {
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    files.current.unwrap_or(u64::MAX).min(MOST as u64) as usize
}

#[cfg(not(unix))]
fn limit() -> usize {
    MOST
}
