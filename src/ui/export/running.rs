//! The exports that are being written. Each has a thread, which is waited for however the interface ends.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use crate::Result;
use crate::export::Progress;
use crate::text::counted;
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::HeaderPart;

struct RunningExport {
    path: PathBuf,
    percent: usize,
    thread: JoinHandle<thread::Result<Result<String>>>,
}

impl RunningExport {
    fn wait(self) -> Result<String> {
        let ended = self.thread.join().flatten();
        ended.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[derive(Default)]
pub struct Exports {
    running: Vec<RunningExport>,
    /// Kept until the last export ends, so that a success never hides a failure.
    outcomes: Vec<Result<String>>,
}

impl Exports {
    pub fn is_writing(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn is_writing_to(&self, path: &Path) -> bool {
        self.running.iter().any(|export| export.path == path)
    }

    /// `write` returns what to tell the user.
    pub(super) fn start(
        &mut self,
        path: PathBuf,
        shell: &Shell,
        write: impl FnOnce(&Path, &mut dyn FnMut(Progress) -> Result<()>) -> Result<String>
        + Send
        + 'static,
    ) {
        let post = shell.jobs.post();
        let target = path.clone();
        let thread = thread::spawn(move || {
            let mut shown = 0;
            let mut on_progress = |progress: Progress| {
                let percent = progress.done * 100 / progress.total.max(1);
                if percent != shown {
                    shown = percent;
                    let path = target.clone();
                    post.send(move |exports: &mut Exports, _| exports.advance(&path, percent));
                }
                Ok(())
            };
            let ended = catch_unwind(AssertUnwindSafe(|| write(&target, &mut on_progress)));
            post.send(move |exports: &mut Exports, shell| exports.end(&target, shell));
            ended
        });
        self.running.push(RunningExport {
            path,
            percent: 0,
            thread,
        });
    }

    /// How far the slowest export is.
    pub fn header_part(&self) -> Option<HeaderPart> {
        let percent = self.running.iter().map(|export| export.percent).min()?;
        let text = format!("writing {} {percent}%", counted(self.running.len(), "file"));
        Some(HeaderPart::new(8, Tone::Warning, text))
    }

    /// Waits until every file is whole, and returns the first failure.
    pub fn finish(&mut self) -> Result<()> {
        self.outcomes
            .extend(self.running.drain(..).map(RunningExport::wait));
        self.outcomes
            .drain(..)
            .try_for_each(|outcome| outcome.map(drop))
    }

    fn advance(&mut self, path: &Path, percent: usize) {
        if let Some(export) = self.running.iter_mut().find(|export| export.path == path) {
            export.percent = percent;
        }
    }

    fn end(&mut self, path: &Path, shell: &mut Shell) {
        let ended = self.running.extract_if(.., |export| export.path == path);
        self.outcomes.extend(ended.map(RunningExport::wait));
        let failures = self
            .outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err());
        let mut lines: Vec<String> = failures.map(ToString::to_string).collect();
        let has_failed = !lines.is_empty();
        lines.extend(self.outcomes.iter().flatten().cloned());
        if has_failed {
            shell.warn(lines.join(" · "));
        } else {
            shell.tell(lines.join(" · "));
        }
        if self.running.is_empty() {
            self.outcomes.clear();
        }
    }
}
