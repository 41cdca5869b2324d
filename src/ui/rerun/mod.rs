//! Runs the application again, shows what it does meanwhile, and ends on what changed.

mod console;

use std::path::{Path, PathBuf};

use console::Console;

use super::overlays::{List, Overlays, Page};
use super::report::ReportPane;
use super::screen::Screen;
use super::shell::{Lane, Shell};
use super::trace::TraceScreen;
use super::widgets::Document;
use crate::Result;
use crate::cancel::Cancel;
use crate::import::{self, Input};
use crate::kept::Recordings;
use crate::record::new_trace_path;
use crate::report::Tone;
use crate::rerun::{Review, kept_of, offer, run_watched};

/// Shows the command, and asks.
pub fn start(screen: &TraceScreen, shell: &mut Shell) {
    let files: Vec<&Path> = screen.feed.files().collect();
    let [recording] = files[..] else {
        return shell.warn("only a trace that is one file can be run again");
    };
    let (recording, trace) = (recording.to_owned(), screen.trace());
    let folders = shell.setup.folders.clone();
    let terms = move |_: &Cancel| {
        let mut recordings = Recordings::of(&folders);
        offer(kept_of(&trace, &mut recordings)).map(|(_, terms)| terms)
    };
    let ask = |(): &mut (), terms: Result<String>, shell: &mut Shell| match terms {
        Err(error) => shell.warn(error),
        Ok(terms) => shell.open(Page::question(
            "Run the application again?",
            Document::remark(&format!("{terms} The recording stands in for the model.")),
            |(): &mut (), shell| run(recording, shell),
        )),
    };
    shell.jobs.run(Lane::Rerun, terms, ask);
}

fn run(recording: PathBuf, shell: &mut Shell) {
    let output = new_trace_path(&shell.setup.folders.recordings(), Some("rerun".as_ref()));
    let console = Console::default();
    let mut show = console.writer(shell.jobs.post());
    shell.open(console);
    let paths = [recording, output];
    let work = move |cancel: &Cancel| {
        let has_trace = run_watched(&paths[0], &paths[1], cancel, &mut show)?;
        Ok(has_trace.then_some(paths))
    };
    let end = |overlays: &mut Overlays, ended: Result<Option<[PathBuf; 2]>>, shell: &mut Shell| {
        match ended {
            Ok(Some(paths)) => {
                overlays.close::<Console>();
                shell.send(|screen: &mut TraceScreen, shell| review(paths, screen, shell));
            }
            // The console stays, since its last lines say why.
            Ok(None) => shell.warn("there is nothing to compare; Esc closes this"),
            Err(error) => shell.warn(error),
        }
    };
    shell.jobs.run(Lane::Rerun, work, end);
}

fn review([recording, output]: [PathBuf; 2], screen: &TraceScreen, shell: &mut Shell) {
    let read_matched = screen.feed.reader_of(output.clone(), &shell.setup);
    let matched = screen.trace();
    let pane = ReportPane::new(&matched, shell);
    let models = shell.setup.models.clone();
    List::open_slow("Before and after", shell, move |cancel| {
        let [old, new] = [recording, output].map(|it| import::load(&[Input::File(it)], &models));
        let mut review = Review::of(&old?, &new?, None);
        review.locate(&matched, &read_matched(cancel)?);
        review.number_as_recorded();
        let redactor = review.redact();
        let mut report = review.report(&redactor);
        report.line(
            Tone::Dim,
            "The new trace is first in the list that o opens.",
        );
        Ok(pane.table(&report))
    });
}
