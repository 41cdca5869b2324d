//! A reviewer's notes and verdicts on the open trace: reading them, and placing them on its turns.

mod list;
mod marking;
mod tags;
mod writing;

use std::path::Path;
use std::sync::Arc;

use marking::Marking;
use writing::NotePrompt;

use super::overlays::{List, Overlays};
use super::screen::Screen;
use super::shell::{Intent, Lane, Shell, Watcher};
use super::trace::TraceScreen;
use crate::Result;
use crate::cancel::Cancel;
use crate::model::{Trace, TurnId};
use crate::notes::{Anchor, KnownSpots, Note, Notebook, PlacedNote, Verdicts};

/// A note, and the file that it is kept in.
#[derive(Clone)]
struct FiledNote {
    notebook: Notebook,
    placed: PlacedNote,
}

/// The notebooks as they were at one moment.
#[derive(Default)]
struct FiledNotes {
    notes: Arc<Vec<FiledNote>>,
    verdicts: Arc<Verdicts>,
    spots: KnownSpots,
    problems: Vec<String>,
}

#[derive(Default)]
pub struct Review {
    notebooks: Vec<Notebook>,
    /// The trace that notes are placed on.
    trace: Trace,
    filed_notes: FiledNotes,
    /// How many times the trace had restarted when the notes were read. `None` before they are.
    read_at_restart: Option<usize>,
    marking: Marking,
    /// Other reviewers write to the same notebooks. It is started when they are first read.
    watcher: Option<Watcher>,
}

impl Review {
    pub fn of(screen: &TraceScreen, shell: &mut Shell) -> Review {
        shell.jobs.cancel(Lane::Notes);
        Review {
            notebooks: screen.feed.files().map(Notebook::beside).collect(),
            ..Review::default()
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = &PlacedNote> {
        self.filed_notes.notes.iter().map(|filed| &filed.placed)
    }

    pub fn verdicts(&self) -> &Arc<Verdicts> {
        &self.filed_notes.verdicts
    }

    pub fn count(&self) -> usize {
        self.filed_notes.notes.len()
    }

    pub fn noted_turns(&self) -> impl Iterator<Item = TurnId> {
        self.notes().filter_map(PlacedNote::turn)
    }

    pub fn on_turn(&self, id: TurnId) -> Vec<PlacedNote> {
        self.notes()
            .filter(|placed| placed.turn() == Some(id))
            .cloned()
            .collect()
    }

    /// What is wrong with the files of notes.
    pub fn problems(&self) -> &[String] {
        &self.filed_notes.problems
    }

    /// Placing notes reads the whole trace. So once it has loaded, that is done again only when a
    /// turn arrives that a note is waiting for.
    pub fn keep_up(&mut self, screen: &TraceScreen, shell: &mut Shell) {
        let is_restarted = self
            .read_at_restart
            .is_some_and(|restarts| restarts != screen.feed.restarts());
        if is_restarted {
            *self = Review {
                marking: std::mem::take(&mut self.marking).without_turns(),
                ..Review::of(screen, shell)
            };
            shell.ask(Intent::NotesChanged);
        }
        let arrived = self.trace.turns.len() + 1..=screen.feed.turn_count();
        let orphans = self.notes().filter(|placed| placed.spot.is_none());
        let is_awaited = orphans
            .map(|placed| &placed.note.anchor)
            .chain(self.verdicts().orphans.iter().map(|mark| &mark.anchor))
            .any(|anchor| arrived.contains(&anchor.turn));
        self.trace = screen.trace();
        if is_awaited || (self.read_at_restart.is_none() && screen.feed.is_settled()) {
            self.read_at_restart = Some(screen.feed.restarts());
            self.filed_notes.spots = KnownSpots::default();
            self.watch(shell);
            self.read_in_background(shell);
        }
    }

    fn watch(&mut self, shell: &Shell) {
        if self.watcher.is_some() || self.notebooks.is_empty() {
            return;
        }
        let watcher = Watcher::start(shell.jobs.post(), |review: &mut Review, _, shell| {
            review.read_in_background(shell);
        });
        for notebook in &self.notebooks {
            watcher.add(notebook.path().to_owned());
        }
        self.watcher = Some(watcher);
    }

    fn read_in_background(&mut self, shell: &mut Shell) {
        let (notebooks, trace) = (self.notebooks.clone(), self.trace.clone());
        let spots = self.filed_notes.spots.clone();
        let work = move |_: &Cancel| read(&notebooks, &trace, spots);
        shell.jobs.run(Lane::Notes, work, Review::adopt);
    }

    /// Asks for a new note on the selected section.
    pub fn write(&self, screen: &TraceScreen, shell: &mut Shell) {
        let turn = screen.viewer().turn();
        let Some(file) = screen
            .feed
            .files()
            .find(|file| *file == Path::new(&*turn.place.file))
        else {
            return shell.warn("notes are kept beside the trace, and this one comes from a pipe; save it to a file first");
        };
        let trace = screen.trace();
        let blank = |section| Note::new(Anchor::new(&trace, turn, section), "", false);
        let notebook = Notebook::beside(file);
        // A note on a top-level group, or on a row that only the tree adds, goes on the whole turn.
        let selected = screen.viewer().selected();
        match selected.filter(|_| !screen.is_on_conversation_row()) {
            Some(section) if section.area.is_none() && turn.find(&section.id).is_some() => {
                shell.open(NotePrompt::new(
                    notebook,
                    blank(Some(&section.id)),
                    Some(blank(None)),
                ));
            }
            _ => shell.open(NotePrompt::new(notebook, blank(None), None)),
        }
    }

    pub fn open_list(&mut self, shell: &mut Shell) {
        self.filed_notes.spots = KnownSpots::default();
        self.read_again(shell);
        let list = List::new(list::ID, "Notes", list::table(&self.filed_notes.notes));
        shell.open(list.with_scopes(list::SCOPES));
    }

    /// Brings the lists of notes and of tags up to date, if they are open.
    pub fn refresh_list(&self, overlays: &mut Overlays, shell: &mut Shell) {
        overlays.fill(tags::COUNTS, || tags::counts(self.verdicts()), shell);
        overlays.fill(list::ID, || list::table(&self.filed_notes.notes), shell);
    }

    fn read_again(&mut self, shell: &mut Shell) {
        shell.jobs.cancel(Lane::Notes);
        let spots = std::mem::take(&mut self.filed_notes.spots);
        self.adopt(read(&self.notebooks, &self.trace, spots), shell);
    }

    fn adopt(&mut self, filed_notes: FiledNotes, shell: &mut Shell) {
        self.filed_notes = filed_notes;
        shell.ask(Intent::NotesChanged);
    }
}

/// Says if a change to a notebook failed, and shows what the notebooks hold now.
fn after_change<T>(changed: Result<T>, shell: &mut Shell) {
    shell.warn_if_failed(changed.map(drop));
    shell.send(Review::read_again);
}

fn read(notebooks: &[Notebook], trace: &Trace, mut spots: KnownSpots) -> FiledNotes {
    let mut verdicts = Verdicts::default();
    let mut notes = Vec::new();
    let mut problems = Vec::new();
    for notebook in notebooks {
        match notebook.read() {
            Ok(found) => {
                let placed = found.place(trace, &mut spots, &mut verdicts);
                notes.extend(placed.into_iter().map(|placed| FiledNote {
                    notebook: notebook.clone(),
                    placed,
                }));
                problems.extend(found.problems.iter().map(ToString::to_string));
            }
            Err(error) => problems.push(error.to_string()),
        }
    }
    FiledNotes {
        notes: Arc::new(notes),
        verdicts: Arc::new(verdicts),
        spots,
        problems,
    }
}
