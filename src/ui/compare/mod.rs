//! The list that says what changed from another trace to the open one.

use std::path::PathBuf;

use super::overlays::{List, Table};
use super::report::ReportPane;
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::analysis::RunComparison;

pub fn open(old: PathBuf, screen: &TraceScreen, shell: &mut Shell) {
    if !screen.feed.is_settled() {
        return shell.warn("this trace is still loading; compare it when that is done");
    }
    let new = screen.trace();
    let name = old.file_name().unwrap_or_default().to_string_lossy();
    let title = format!("What changed since {name}");
    let read = screen.feed.reader_of(old, &shell.setup);
    let pane = ReportPane::new(&new, shell);
    List::open_slow(title, shell, move |cancel| {
        let old = read(cancel)?;
        if old.turns.is_empty() {
            return Ok(Table::remark("That trace has no turn to compare."));
        }
        Ok(pane.table(&RunComparison::between(&old, &new).report()))
    });
}
