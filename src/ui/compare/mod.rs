//! The list that says what changed from another trace to the open one.

use std::path::PathBuf;

use super::overlays::{List, Table};
use super::report::ReportPane;
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::analysis::RunComparison;
use crate::import::Input;
use crate::run::{Options, Run};

pub fn open(old: PathBuf, screen: &TraceScreen, shell: &mut Shell) {
    if !screen.is_settled() {
        return shell.warn("this trace is still loading; compare it when that is done");
    }
    // The same sources give both runs' sections the same ids.
    let Some(options) = screen.run_options() else {
        return;
    };
    let options = Options {
        checks: None,
        ..options.clone()
    };
    let new = screen.trace();
    let name = old.file_name().unwrap_or_default().to_string_lossy();
    let title = format!("What changed since {name}");
    let pane = ReportPane::new(&new, shell);
    List::open_slow(title, shell, move |cancel| {
        match Run::load(&[Input::File(old)], options, |_| cancel.check()) {
            Ok(run) if run.trace().turns.is_empty() => {
                Table::remark("That trace has no turn to compare.")
            }
            Ok(run) => pane.table(&RunComparison::between(run.trace(), &new).report()),
            Err(error) => Table::remark(error.to_string()),
        }
    });
}
