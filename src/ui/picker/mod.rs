//! Picking a trace: to open it, or to pin one of its turns.

use std::path::{Path, PathBuf};

use super::compare;
use super::overlays::Heading::{Left, Right};
use super::overlays::{LinePrompt, List, MenuEntry, Table};
use super::shell::{Intent, Setup, Shell};
use super::sources::Catalogue;
use super::theme::Tone;
use super::timeline::Timeline;
use super::trace::{TraceScreen, turn_table};
use super::viewer::{Baseline, BaselineKind};
use super::widgets::{Document, DocumentBuilder};
use crate::import::{Discovered, discover, recordings_first};
use crate::repository::is_home;
use crate::text::byte_size;

/// Where traces are looked for, and what is done with the one that is picked.
struct Picker {
    folder: PathBuf,
    home: Option<PathBuf>,
    recordings: PathBuf,
    choose: fn(PathBuf, &mut Shell),
}

/// The folder's prompts are offered too, and take the place of traces if there are none.
pub fn pick_to_open(shell: &mut Shell) {
    let picker = Picker::new(&shell.setup, |path, shell| {
        shell.ask(Intent::OpenTrace(path))
    });
    let catalogue = Catalogue::of(&shell.setup);
    List::open_slow("Open a trace or a prompt", shell, move |cancel| {
        let (folder, recordings) = (&picker.folder, &picker.recordings);
        let found = picker.find();
        let is_project = folder.canonicalize().is_ok_and(|real| !is_home(&real));
        if is_project
            && found.is_empty()
            && let Some(prompts) = catalogue.table(None, cancel)?
        {
            return Ok(prompts);
        }
        let paths = || found.iter().map(|trace| &trace.path);
        let own = paths().find(|path| path.starts_with(folder));
        let newest = own.or_else(|| paths().find(|path| path.starts_with(recordings)));
        let newest = newest.cloned();
        // Agents' sessions come after it.
        let is_near = |path: &&PathBuf| path.starts_with(folder) || path.starts_with(recordings);
        let own_count = paths().take_while(is_near).count();
        let prompts = MenuEntry::new([("this folder's prompts…", Tone::Accent)], move |shell| {
            catalogue.open(newest, shell)
        })
        .with_preview(Document::remark("Lists them, to preview and to edit."));
        let mut entries = picker.entries(found);
        if is_project && !entries.is_empty() {
            entries.insert(own_count, prompts);
        }
        Ok(picker.table(entries))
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

fn pick(title: &str, shell: &mut Shell, choose: fn(PathBuf, &mut Shell)) {
    let picker = Picker::new(&shell.setup, choose);
    List::open_slow(title, shell, move |_| {
        Ok(picker.table(picker.entries(picker.find())))
    });
}

impl Picker {
    fn new(setup: &Setup, choose: fn(PathBuf, &mut Shell)) -> Picker {
        Picker {
            folder: setup.trace_folder.clone(),
            home: setup.home.clone(),
            recordings: setup.folders.recordings(),
            choose,
        }
    }

    fn find(&self) -> Vec<Discovered> {
        let found = discover(&self.folder, self.home.as_deref());
        recordings_first(&self.recordings, found)
    }

    fn entries(&self, found: Vec<Discovered>) -> Vec<MenuEntry> {
        found.into_iter().map(|found| self.entry(found)).collect()
    }

    fn table(&self, mut entries: Vec<MenuEntry>) -> Table {
        let mut summary = Vec::new();
        if entries.is_empty() {
            let advice =
                "Make one with `promptscope record -- COMMAND`, or try `promptscope demo`.";
            let remark = format!("No trace found under {}. {advice}", self.folder.display());
            summary.push((remark, Tone::Dim));
        }
        let choose = self.choose;
        let accept = move |(): &mut (), typed: &str, shell: &mut Shell| {
            choose(typed.into(), shell);
            Ok(())
        };
        let ask =
            move |shell: &mut Shell| shell.open(LinePrompt::new("Path of the trace", "", accept));
        entries.push(MenuEntry::new([("another file…", Tone::Accent)], ask));
        let headings = [
            Left("TRACE"),
            Left("FORMAT"),
            Left("MODIFIED"),
            Right("SIZE"),
            Left("STARTS WITH"),
        ];
        Table::new(&headings, entries).with_summary(summary)
    }

    fn entry(&self, found: Discovered) -> MenuEntry {
        let path = self.shortened(&found.path);
        // The folders of an agent's sessions are long and say little.
        let name = if found.path.starts_with(&self.folder) {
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
        let choose = self.choose;
        MenuEntry::new(cells, move |shell| choose(found.path, shell)).with_preview(preview.finish())
    }

    /// Relative to the folder, or else to the home.
    fn shortened(&self, path: &Path) -> PathBuf {
        if let Ok(relative) = path.strip_prefix(&self.folder) {
            return relative.to_owned();
        }
        let home = self.home.as_ref();
        match home.and_then(|home| path.strip_prefix(home).ok()) {
            Some(relative) => Path::new("~").join(relative),
            None => path.to_owned(),
        }
    }
}

fn pick_turn(path: PathBuf, screen: &TraceScreen, shell: &mut Shell) {
    let current = screen.current();
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let read = screen.feed.reader_of(path, &shell.setup);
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
