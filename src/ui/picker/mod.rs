//! Picking a trace: to open it, or to pin one of its turns.

use std::path::{Path, PathBuf};

use super::compare;
use super::overlays::Heading::{Left, Right};
use super::overlays::{LinePrompt, List, MenuEntry, Table};
use super::shell::{Intent, Shell};
use super::theme::Tone;
use super::timeline::Timeline;
use super::trace::{TraceScreen, turn_table};
use super::viewer::{Baseline, BaselineKind};
use super::widgets::DocumentBuilder;
use crate::import::{Discovered, discover, recordings_first};
use crate::text::byte_size;

type Choose = fn(PathBuf, &mut Shell);

pub fn pick_to_open(shell: &mut Shell) {
    pick("Open a trace", shell, |path, shell| {
        shell.ask(Intent::OpenTrace(path))
    });
}

pub fn pick_to_pin(shell: &mut Shell) {
    pick("Pin a turn of which trace?", shell, |path, shell| {
        shell.send(move |screen: &mut TraceScreen, shell| pick_turn(path, screen, shell));
    });
}

pub fn pick_to_compare(shell: &mut Shell) {
    pick("Compare with which earlier trace?", shell, |path, shell| {
        shell.send(move |screen: &mut TraceScreen, shell| compare::open(path, screen, shell));
    });
}

fn pick(title: &str, shell: &mut Shell, choose: Choose) {
    let folder = shell.setup.trace_folder.clone();
    let home = shell.setup.home.clone();
    let recordings = shell.setup.folders.recordings();
    List::open_slow(title, shell, move |_| {
        Ok(table(&folder, home.as_deref(), &recordings, choose))
    });
}

fn table(folder: &Path, home: Option<&Path>, recordings: &Path, choose: Choose) -> Table {
    let mut entries: Vec<_> = recordings_first(recordings, discover(folder, home))
        .into_iter()
        .map(|found| entry(found, folder, home, choose))
        .collect();
    let mut summary = Vec::new();
    if entries.is_empty() {
        let advice = "Make one with `promptscope record -- COMMAND`, or try `promptscope demo`.";
        summary.push((
            format!("No trace found under {}. {advice}", folder.display()),
            Tone::Dim,
        ));
    }
    entries.push(MenuEntry::new(
        [("another file…", Tone::Accent)],
        move |shell| {
            shell.open(LinePrompt::new(
                "Path of the trace",
                "",
                move |(): &mut (), typed, shell| {
                    choose(typed.into(), shell);
                    Ok(())
                },
            ));
        },
    ));
    let headings = [
        Left("TRACE"),
        Left("FORMAT"),
        Left("MODIFIED"),
        Right("SIZE"),
        Left("STARTS WITH"),
    ];
    Table::new(&headings, entries).with_summary(summary)
}

fn entry(found: Discovered, folder: &Path, home: Option<&Path>, choose: Choose) -> MenuEntry {
    let path = shortened(&found.path, folder, home);
    // The folders of an agent's sessions are long and say little.
    let name = if found.path.starts_with(folder) {
        path.as_os_str()
    } else {
        path.file_name().unwrap_or_default()
    };
    let modified = match jiff::Timestamp::try_from(found.modified) {
        Ok(time) => time
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M")
            .to_string(),
        Err(_) => String::new(),
    };
    let title = found.title.unwrap_or_default();
    let mut preview = DocumentBuilder::default();
    preview
        .line(Tone::Text, &path.to_string_lossy())
        .line(Tone::Dim, &title);
    let cells = [
        (name.to_string_lossy().into_owned(), Tone::Text),
        (found.format.to_owned(), Tone::Accent),
        (modified, Tone::Dim),
        (byte_size(found.size), Tone::Dim),
        (title, Tone::Dim),
    ];
    MenuEntry::new(cells, move |shell| choose(found.path, shell)).with_preview(preview.finish())
}

/// Relative to the folder, or else to the home.
fn shortened(path: &Path, folder: &Path, home: Option<&Path>) -> PathBuf {
    if let Ok(relative) = path.strip_prefix(folder) {
        return relative.to_owned();
    }
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(relative) => Path::new("~").join(relative),
        None => path.to_owned(),
    }
}

fn pick_turn(path: PathBuf, screen: &TraceScreen, shell: &mut Shell) {
    let current = screen.current();
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let Some(read) = screen.feed.reader_of(path) else {
        return;
    };
    List::open_slow(format!("Pin which turn of {name}?"), shell, move |cancel| {
        let trace = read(cancel)?;
        Ok(turn_table(
            trace,
            Timeline::default(),
            current,
            move |turn, shell| {
                let baseline = Baseline {
                    turn: turn.clone(),
                    kind: BaselineKind::PinnedIn(name.clone()),
                };
                shell.send(|screen: &mut TraceScreen, shell| screen.pin(Some(baseline), shell));
            },
        ))
    });
}
