//! Writing a report, an extract or a request body to a file.

mod running;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use running::Exports;

use super::filtering::OpenRun;
use super::notes::Review;
use super::overlays::Heading::Left;
use super::overlays::{LinePrompt, List, MenuEntry};
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::cancel::Cancel;
use crate::config::Folders;
use crate::export::{Export, Format, Progress};
use crate::filter::{Filter, TurnRange};
use crate::model::TurnId;
use crate::replay::{Today, replay_to_send};
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Error, Result, results};

/// An entry of the menu, with what was on screen when the menu was opened.
#[derive(Clone)]
struct ExportChoice {
    run: Arc<OpenRun>,
    turn: TurnId,
    /// Which turns are written.
    filter: Filter,
    /// Set if the turn is written as these files would make it.
    replayed: Option<Today>,
    format: Format,
}

pub fn open_menu(
    screen: &TraceScreen,
    review: &Review,
    workspace: Option<&Workspace>,
    shell: &mut Shell,
) {
    let run = Arc::new(OpenRun::of(screen, review));
    let turn = screen.viewer().turn().id;
    let stem = screen.feed.files().next().and_then(Path::file_stem);
    let stem = stem.map_or("trace".into(), |stem| stem.to_string_lossy());
    let of_run = |format| ExportChoice {
        run: run.clone(),
        turn,
        filter: Filter::default(),
        replayed: None,
        format,
    };
    let of_turn = |format| ExportChoice {
        filter: Filter::of_turns(TurnRange {
            first: turn.number(),
            last: Some(turn.number()),
        }),
        ..of_run(format)
    };
    let of_conversation = |format| ExportChoice {
        filter: Filter::of_threads(&[screen.viewer().turn().thread.to_string()]),
        ..of_run(format)
    };
    let entry = |choice: ExportChoice, ending: &str, what: &str| {
        let path = if choice.filter.is_empty() {
            format!("{stem}{ending}")
        } else {
            format!("{stem}-turn-{turn}{ending}")
        };
        MenuEntry::named(&[what], move |shell| choice.ask_for_path(&path, shell))
    };
    let mut entries = vec![
        entry(
            of_run(Format::Markdown),
            "-report.md",
            "a report on the run, with notes and findings",
        ),
        entry(
            of_run(Format::Html),
            "-report.html",
            "the same as a web page, for someone with no terminal",
        ),
        entry(
            of_conversation(Format::Html),
            "-conversation.html",
            "a web page on this conversation",
        ),
        entry(of_turn(Format::Markdown), ".md", "a report on this turn"),
        entry(of_turn(Format::Trace), ".jsonl", "this turn as a trace"),
        entry(
            of_turn(Format::Request),
            "-request.json",
            "this turn's request body",
        ),
    ];
    if shell.setup.can_replay(workspace) {
        let replayed = ExportChoice {
            replayed: Some(shell.setup.today(workspace)),
            ..of_turn(Format::Request)
        };
        let what = "that body under today's templates";
        entries.push(entry(replayed, "-replayed.json", what));
    }
    let what = "a spreadsheet of the conversations, with verdicts, tags and notes";
    entries.push(entry(of_run(Format::Csv), "-review.csv", what));
    let what = "a dataset of every request and reply, with verdicts";
    entries.push(entry(of_run(Format::Dataset), "-dataset.jsonl", what));
    // A filter that the overview has is offered first, since the user is looking at those turns.
    let filter = screen.overview.filter().clone();
    let (place, which) = if filter.is_empty() {
        (entries.len(), "that match a filter".to_owned())
    } else {
        (0, format!("with {filter}"))
    };
    let what = format!("a web page on the turns {which}");
    let path = format!("{stem}-selection.html");
    let choice = of_run(Format::Html);
    let ask = move |shell: &mut Shell| choice.ask_for_filter(&filter, path, shell);
    entries.insert(place, MenuEntry::named(&[&what], ask));
    let headings = [Left("CREDENTIALS ARE REDACTED")];
    shell.open(List::menu_of("Export", &headings, entries));
}

impl ExportChoice {
    fn ask_for_filter(mut self, current: &Filter, path: String, shell: &mut Shell) {
        let accept = move |(): &mut (), typed: &str, shell: &mut Shell| {
            self.filter = Filter::parse(typed)?;
            self.ask_for_path(&path, shell);
            Ok(())
        };
        let title = "Export the turns that match, such as calls:refund or turn:10-16";
        shell.open(LinePrompt::new(title, &current.to_string(), accept));
    }

    fn ask_for_path(self, suggested: &str, shell: &mut Shell) {
        let start = move |exports: &mut Exports, typed: &str, shell: &mut Shell| {
            let path = PathBuf::from(typed);
            if path.symlink_metadata().is_ok() || exports.is_writing_to(&path) {
                let why = "exists already, and is never replaced; type another name";
                return Err(Error::invalid(&path, None, why));
            }
            let models = shell.setup.models.clone();
            let folders = shell.setup.folders.clone();
            exports.start(path, shell, move |path, on_progress| {
                self.write(path, &models, &folders, on_progress)
            });
            Ok(())
        };
        shell.open(LinePrompt::new("Write to", suggested, start));
    }

    /// Returns what to tell the user.
    fn write(
        &self,
        path: &Path,
        models: &Models,
        folders: &Folders,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<String> {
        let mut trace = self.run.trace.clone();
        let mut cautions = String::new();
        if let Some(today) = &self.replayed {
            for caution in replay_to_send(&mut trace, Some(self.turn), today, models)? {
                cautions += &format!("; {caution}");
            }
        }
        let turns = (self.filter).select(&trace, self.run.remarks(), &Cancel::default())?;
        if turns.is_empty() {
            return Err(Error::Usage(format!("no turn matches {}", self.filter)));
        }
        let results = results::of_trace(folders, &self.run.trace)?;
        let exported = Export::of_turns(&trace, &turns)
            .with(self.run.remarks(), &results)
            .save(self.format, path, on_progress)?;
        Ok(format!("wrote {}; {exported}{cautions}", path.display()))
    }
}
