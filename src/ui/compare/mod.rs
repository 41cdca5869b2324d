//! The page that says what changed from another trace to the open one.

use std::path::PathBuf;

use super::overlays::{List, ListId, Overlays, Page};
use super::screen::Screen;
use super::shell::{Lane, Shell};
use super::theme::Tone;
use super::trace::TraceScreen;
use super::widgets::{Document, DocumentBuilder};
use crate::analysis::{Change, Difference, RunComparison, Shift};
use crate::cancel::Cancel;
use crate::import::Input;
use crate::model::Trace;
use crate::run::{Options, Run};
use crate::text::{counted, pad, visible, width};
use crate::{Error, Result};

const WAITING: ListId = ListId("compare");
const WIDEST_NAME: usize = 48;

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
    shell.open(List::waiting(WAITING, title.clone(), "Comparing…"));
    let work = move |cancel: &Cancel| -> Result<Document> {
        let run = Run::load(&[Input::File(old.clone())], options, |_| cancel.check())?;
        if run.trace().turns.is_empty() {
            return Err(Error::invalid(&old, None, "there is no turn to compare"));
        }
        Ok(page(run.trace(), &new))
    };
    let show = move |overlays: &mut Overlays, page: Result<Document>, shell: &mut Shell| {
        overlays.close_list(WAITING);
        match page {
            Ok(page) => shell.open(Page::new(title, page)),
            Err(error) => shell.warn(error),
        }
    };
    shell.jobs.run(Lane::List, work, show);
}

fn page(old: &Trace, new: &Trace) -> Document {
    let comparison = RunComparison::between(old, new);
    let mut page = DocumentBuilder::default();
    page.line(Tone::Title, &comparison.headline());
    let skipped = old.problems.len() + new.problems.len();
    if skipped > 0 {
        let caveat = format!(
            "This leaves out {} that could not be read.",
            counted(skipped, "line")
        );
        page.line(Tone::Warning, &caveat);
    }
    for difference in &comparison.changes {
        write_difference(difference, &mut page);
    }
    write_behaviour(&comparison.behaviour, &mut page);
    page.finish()
}

fn write_difference(difference: &Difference, page: &mut DocumentBuilder) {
    page.heading(&difference.title());
    let mut write = |tone: Tone, sign: char, text: &Option<String>| {
        for line in text.iter().flat_map(|text| text.lines()) {
            page.line(tone, &format!("  {sign} {line}"));
        }
    };
    if difference.change == Change::Moved {
        write(Tone::Text, ' ', &difference.after);
    } else {
        write(Tone::Removed, '-', &difference.before);
        write(Tone::Added, '+', &difference.after);
    }
}

fn write_behaviour(shifts: &[Shift], page: &mut DocumentBuilder) {
    let widest = shifts.iter().map(|shift| width(&shift.name())).max();
    let cells = widest.unwrap_or_default().min(WIDEST_NAME);
    let row = |name: &str, old: &str, new: &str| {
        format!("{}{old:>11}{new:>11}", pad(&visible(name), cells))
    };
    page.gap()
        .line(Tone::Dim, &row("BEHAVIOUR", "THAT RUN", "THIS RUN"));
    for shift in shifts {
        let [old, new] = shift.figures();
        page.line(Tone::Text, &row(&shift.name(), &old, &new));
    }
}
