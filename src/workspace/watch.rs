//! Notices changes that others make to a workspace.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Workspace;
use super::files::FOLDERS;
use crate::{Error, Result};

/// An editor's save is several events. Waiting this long makes them one.
const SETTLE: Duration = Duration::from_millis(40);

/// Watching ends when this is dropped.
pub struct Watcher(Sender<Signal>);

#[derive(PartialEq)]
enum Signal {
    Touched,
    Stop,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // An error means that the thread has ended already.
        let _ = self.0.send(Signal::Stop);
    }
}

#[doc(hidden)]
impl Workspace {
    /// Calls `changed`, on another thread, with the workspace as it is whenever its text has changed.
    pub fn watch(&self, mut changed: impl FnMut(Workspace) + Send + 'static) -> Result<Watcher> {
        let (sender, signals) = mpsc::channel();
        let touched = sender.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = touched.send(Signal::Touched);
            }
        };
        let refusal =
            |error| Error::io("watch for changes", &self.root)(std::io::Error::other(error));
        let mut watcher = notify::recommended_watcher(handler).map_err(refusal)?;
        watcher
            .watch(&self.root, RecursiveMode::NonRecursive)
            .map_err(refusal)?;
        self.watch_folders(&mut watcher);
        // Something may have changed since this copy was read.
        let _ = sender.send(Signal::Touched);
        let mut known = self.clone();
        std::thread::spawn(move || {
            while signals.recv() == Ok(Signal::Touched) {
                std::thread::sleep(SETTLE);
                if signals.try_iter().any(|signal| signal == Signal::Stop) {
                    break;
                }
                known.watch_folders(&mut watcher);
                let now = known.reload();
                if now.files != known.files {
                    known = now.clone();
                    changed(now);
                }
            }
        });
        Ok(Watcher(sender))
    }

    /// The root is not watched whole, as it may be a large repository. Links may lead anywhere.
    fn watch_folders(&self, watcher: &mut RecommendedWatcher) {
        let own = FOLDERS.map(|folder| self.root.join(folder));
        let real = self.paths().filter_map(|path| {
            let file = self.root.join(path).canonicalize().ok()?;
            file.parent().map(PathBuf::from)
        });
        let linked: BTreeSet<PathBuf> = real
            .filter(|folder| !own.iter().any(|own| folder.starts_with(own)))
            .collect();
        let linked = linked
            .iter()
            .map(|folder| (folder, RecursiveMode::NonRecursive));
        for (folder, mode) in own
            .iter()
            .map(|folder| (folder, RecursiveMode::Recursive))
            .chain(linked)
        {
            // A folder that does not exist yet is tried again after the next event.
            let _ = watcher.watch(folder, mode);
        }
    }
}
