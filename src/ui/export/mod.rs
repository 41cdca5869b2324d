//! Writing a report, an extract or a request body to a file.

mod running;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use running::Exports;

use super::notes::Review;
use super::overlays::Heading::Left;
use super::overlays::{LinePrompt, List, MenuEntry, Table};
use super::screen::Screen;
use super::shell::Shell;
use super::theme::Tone;
use super::trace::TraceScreen;
use crate::checks::Finding;
use crate::config::Folders;
use crate::export::{Commentary, Content, Export, Progress};
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, TurnId};
use crate::notes::PlacedNote;
use crate::replay::{Today, replay_to_send};
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Error, Result, results};

#[derive(Clone)]
enum ExportKind {
    RunReport,
    TurnReport,
    RunPage,
    ConversationPage,
    FilteredPage(Filter),
    Extract,
    Request,
    ReplayedRequest(Today),
}

/// What was on screen when the menu was opened.
struct Material {
    trace: Trace,
    turn: TurnId,
    findings: Arc<Vec<Finding>>,
    notes: Vec<PlacedNote>,
    /// Where the results of experiments are kept.
    folders: Folders,
}

pub fn open_menu(
    screen: &TraceScreen,
    review: &Review,
    workspace: Option<&Workspace>,
    shell: &mut Shell,
) {
    let material = Arc::new(Material {
        trace: screen.trace(),
        turn: screen.viewer().turn().id,
        findings: screen.findings().clone(),
        notes: review.notes().cloned().collect(),
        folders: shell.setup.folders.clone(),
    });
    let stem = screen
        .files()
        .next()
        .and_then(Path::file_stem)
        .map_or("trace".into(), |stem| stem.to_string_lossy());
    let turn = format!("{stem}-turn-{}", material.turn);
    let entry = |kind: ExportKind, what: &str, path: String| {
        let material = material.clone();
        MenuEntry::new([(what, Tone::Text)], move |shell| {
            ask_for_path(material.clone(), kind.clone(), &path, shell)
        })
    };
    let mut entries = vec![
        entry(
            ExportKind::RunReport,
            "a report on the run, with notes and findings",
            format!("{stem}-report.md"),
        ),
        entry(
            ExportKind::RunPage,
            "the same as a web page, for someone with no terminal",
            format!("{stem}-report.html"),
        ),
        entry(
            ExportKind::ConversationPage,
            "a web page on this conversation",
            format!("{turn}-conversation.html"),
        ),
        entry(
            ExportKind::TurnReport,
            "a report on this turn",
            format!("{turn}.md"),
        ),
        entry(
            ExportKind::Extract,
            "this turn as a trace",
            format!("{turn}.jsonl"),
        ),
        entry(
            ExportKind::Request,
            "this turn's request body",
            format!("{turn}-request.json"),
        ),
    ];
    if workspace.is_some() || !shell.setup.sources.is_empty() {
        entries.push(entry(
            ExportKind::ReplayedRequest(shell.setup.today(workspace)),
            "that body under today's templates",
            format!("{turn}-replayed.json"),
        ));
    }
    // A filter that the overview has is offered first, since the user is looking at those turns.
    let filter = screen.overview().filter().clone();
    let (place, what) = if filter.is_empty() {
        (
            entries.len(),
            "a web page on the turns that match a filter".to_owned(),
        )
    } else {
        (0, format!("a web page on the turns with {filter}"))
    };
    let path = format!("{stem}-selection.html");
    let filtered = MenuEntry::new([(what, Tone::Text)], move |shell| {
        ask_for_filter(material.clone(), &filter, path.clone(), shell)
    });
    entries.insert(place, filtered);
    shell.open(List::menu(
        "Export",
        Table::new(&[Left("CREDENTIALS ARE REDACTED")], entries),
    ));
}

fn ask_for_filter(material: Arc<Material>, current: &Filter, path: String, shell: &mut Shell) {
    let accept = move |(): &mut (), typed: &str, shell: &mut Shell| {
        let kind = ExportKind::FilteredPage(Filter::parse(typed)?);
        ask_for_path(material.clone(), kind, &path, shell);
        Ok(())
    };
    let title = "Export the turns that match, such as calls:refund or turn:10-16";
    shell.open(LinePrompt::new(title, &current.to_string(), accept));
}

fn ask_for_path(material: Arc<Material>, kind: ExportKind, suggested: &str, shell: &mut Shell) {
    shell.open(LinePrompt::new(
        "Write to",
        suggested,
        move |exports: &mut Exports, typed, shell| {
            let path = PathBuf::from(typed);
            if path.symlink_metadata().is_ok() || exports.is_writing_to(&path) {
                return Err(Error::invalid(
                    &path,
                    None,
                    "exists already, and is never replaced; type another name",
                ));
            }
            let material = material.clone();
            let kind = kind.clone();
            let models = shell.setup.models.clone();
            exports.start(path, shell, move |path, on_progress| {
                write(&material, &kind, path, &models, on_progress)
            });
            Ok(())
        },
    ));
}

/// Returns what to tell the user.
fn write(
    material: &Material,
    kind: &ExportKind,
    path: &Path,
    models: &Models,
    on_progress: &mut dyn FnMut(Progress) -> Result<()>,
) -> Result<String> {
    let mut trace = material.trace.clone();
    let mut cautions = String::new();
    if let ExportKind::ReplayedRequest(today) = kind {
        for caution in replay_to_send(&mut trace, Some(material.turn), today, models)? {
            cautions += &format!("; {caution}");
        }
    }
    let export = match kind {
        ExportKind::RunReport | ExportKind::RunPage => Export::of(&trace, None)?,
        ExportKind::ConversationPage => {
            let thread = &trace.numbered(material.turn.number())?.thread;
            let turns = trace.turns.iter().filter(|turn| turn.thread == *thread);
            Export::of_turns(&trace, &turns.map(|turn| turn.id).collect::<Vec<_>>())
        }
        ExportKind::FilteredPage(filter) => {
            let remarks = Remarks {
                findings: &material.findings,
                notes: &material.notes,
            };
            let turns = filter.select(&trace, remarks);
            if turns.is_empty() {
                return Err(Error::Usage(format!("no turn matches {filter}")));
            }
            Export::of_turns(&trace, &turns)
        }
        _ => Export::of(&trace, Some(material.turn))?,
    };
    let results = results::of_trace(&material.folders, &material.trace)?;
    let commentary = Commentary {
        findings: &material.findings,
        notes: &material.notes,
        results: &results,
    };
    let content = match kind {
        ExportKind::RunReport | ExportKind::TurnReport => Content::Markdown(commentary),
        ExportKind::RunPage | ExportKind::ConversationPage | ExportKind::FilteredPage(_) => {
            Content::Html(commentary)
        }
        ExportKind::Extract => Content::Trace,
        ExportKind::Request | ExportKind::ReplayedRequest(_) => Content::Request,
    };
    let exported = export.save(content, path, on_progress)?;
    Ok(format!("wrote {}; {exported}{cautions}", path.display()))
}
