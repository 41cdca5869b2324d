//! Notices when one of a few files changes on disk. Asking for their times costs less than watching
//! their folders would, which may be whole repositories.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::{Feature, Post, Shell};
use crate::parallel::locked;

pub const LOOK_EVERY: Duration = Duration::from_millis(250);

type Times = Mutex<Vec<(PathBuf, Option<SystemTime>)>>;

/// Its thread ends when it is dropped.
pub struct Watcher(Arc<Times>);

impl Watcher {
    /// `on_change` is given the name of a file that has changed.
    pub fn start<F: Feature>(post: Post, on_change: fn(&mut F, &str, &mut Shell)) -> Watcher {
        let watcher = Watcher(Arc::default());
        let times = Arc::downgrade(&watcher.0);
        std::thread::spawn(move || {
            while let Some(changed) = times.upgrade().map(|times| newly_changed(&times)) {
                if let Some(name) = changed.and_then(|path| Some(path.file_name()?.to_owned())) {
                    post.send(move |feature: &mut F, shell| {
                        on_change(feature, &name.to_string_lossy(), shell);
                    });
                }
                std::thread::sleep(LOOK_EVERY);
            }
        });
        watcher
    }

    pub fn add(&self, path: PathBuf) {
        let time = modified(&path);
        locked(&self.0).push((path, time));
    }
}

/// One of the files that have changed since the last call.
fn newly_changed(times: &Times) -> Option<PathBuf> {
    let mut changed = None;
    for (path, known) in locked(times).iter_mut() {
        let time = modified(path);
        if *known != time {
            *known = time;
            changed = Some(path.clone());
        }
    }
    changed
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
