//! Notices when a matched file changes on disk. Only a few files are matched, so asking for their
//! times costs less than watching a whole repository would.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::SourceFiles;
use crate::parallel::locked;
use crate::ui::shell::Post;

pub const LOOK_EVERY: Duration = Duration::from_millis(250);

type Times = Mutex<Vec<(PathBuf, Option<SystemTime>)>>;

/// Its thread ends when it is dropped.
pub struct Watcher(Arc<Times>);

impl Watcher {
    pub fn start(post: Post) -> Watcher {
        let watcher = Watcher(Arc::default());
        let times = Arc::downgrade(&watcher.0);
        std::thread::spawn(move || {
            while let Some(changed) = times.upgrade().map(|times| newly_changed(&times)) {
                if let Some(name) = changed.and_then(|path| Some(path.file_name()?.to_owned())) {
                    post.send(move |files: &mut SourceFiles, shell| {
                        files.take_change(&name.to_string_lossy(), shell);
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
