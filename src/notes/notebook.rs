//! The notes and marks on a trace, in a file beside it.
//!
//! Each is one line of JSON that carries its own format version, and the lines are sorted by
//! anchor. So git shows one line for each change, and two reviewers seldom touch the same place.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Anchor, KnownSpots, Mark, Spot, Verdicts, mark};
use crate::model::{Place, Problem, SectionId, Trace, TurnId};
use crate::{Error, Result, limits, text};

const VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    promptscope_note: u64,
    #[serde(rename = "on")]
    pub anchor: Anchor,
    #[serde(default)]
    pub flagged: bool,
    #[serde(default)]
    pub text: String,
    /// Who wrote it, and after commas whoever has changed its words. It may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub author: String,
    /// When it was first written, in UTC.
    #[serde(default)]
    pub written: String,
    /// Fields that a later release added survive an edit by this one.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Note {
    pub fn new(anchor: Anchor, text: &str, flagged: bool) -> Note {
        let written = jiff::Timestamp::now()
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string();
        Note {
            promptscope_note: VERSION,
            anchor,
            flagged,
            text: text.to_owned(),
            author: String::new(),
            written,
            rest: Map::new(),
        }
    }

    /// This note with other words or another flag, for [`Notebook::replace`].
    pub fn edited(&self, text: &str, flagged: bool) -> Note {
        Note {
            text: text.to_owned(),
            flagged,
            ..self.clone()
        }
    }

    /// Adds a name to its authors, so that nobody's words pass for another's.
    pub fn sign(&mut self, name: &str) {
        let has_signed = format!(", {}, ", self.author).contains(&format!(", {name}, "));
        if name.is_empty() || has_signed {
            return;
        }
        if !self.author.is_empty() {
            self.author += ", ";
        }
        self.author += name;
    }

    /// Such as "by Ada, 2026-12-01 09:30 UTC".
    pub fn byline(&self) -> String {
        let time = match self.written.parse::<jiff::Timestamp>() {
            Ok(time) => time.strftime("%Y-%m-%d %H:%M UTC").to_string(),
            Err(_) => self.written.clone(),
        };
        if self.author.is_empty() {
            time
        } else {
            format!("by {}, {time}", self.author)
        }
    }
}

/// What a notes file holds.
#[derive(Debug, Clone, Default)]
pub struct Notes {
    pub notes: Vec<Note>,
    pub marks: Vec<Mark>,
    /// Lines that could not be read. They stay in the file.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub struct PlacedNote {
    pub note: Note,
    /// `None` for an orphan, whose turn is not in the trace.
    pub spot: Option<Spot>,
}

impl PlacedNote {
    pub fn turn(&self) -> Option<TurnId> {
        Some(self.spot.as_ref()?.turn)
    }

    pub fn section(&self) -> Option<&SectionId> {
        self.spot.as_ref()?.section.as_ref()
    }

    /// Such as "turn 14, memory/mem_188". For what is gone, it says where the note was.
    pub fn place(&self) -> String {
        let was = &self.note.anchor;
        let section = |id: Option<&str>| id.map(|id| format!(", {id}")).unwrap_or_default();
        let Some(spot) = &self.spot else {
            let (turn, section) = (was.turn, section(was.section.as_deref()));
            return format!("a turn that is not in the trace (it was turn {turn}{section})");
        };
        match (spot.section.as_deref(), &was.section) {
            (None, Some(id)) => format!("turn {}, {id} (no longer there)", spot.turn),
            (id, _) => format!("turn {}{}", spot.turn, section(id)),
        }
    }
}

impl Notes {
    /// Each note with its place in `trace`: in the order of the turns, and the orphans last.
    pub fn resolve(&self, trace: &Trace) -> Vec<PlacedNote> {
        self.place(trace, &mut KnownSpots::default(), &mut Verdicts::default())
    }

    /// As [`Notes::resolve`], and adds the marks to `verdicts`.
    pub fn place(
        &self,
        trace: &Trace,
        spots: &mut KnownSpots,
        verdicts: &mut Verdicts,
    ) -> Vec<PlacedNote> {
        let of_notes = self.notes.iter().map(|note| &note.anchor);
        let of_marks = self.marks.iter().map(|mark| &mark.anchor);
        spots.resolve(trace, of_notes.chain(of_marks));
        let trimmed = self
            .marks
            .iter()
            .filter(|it| spots.get(&it.anchor).is_none());
        let ends = Vec::from_iter(trimmed.flat_map(|mark| &mark.until));
        spots.resolve(trace, ends.into_iter());
        for mark in &self.marks {
            let spot = spots
                .get(&mark.anchor)
                .or_else(|| spots.get(mark.until.as_ref()?));
            let turn = spot.and_then(|spot| trace.get(spot.turn));
            verdicts.add(mark, turn.map(|turn| &**turn));
        }
        let place = |note: &Note| PlacedNote {
            spot: spots.get(&note.anchor).cloned(),
            note: note.clone(),
        };
        let mut placed: Vec<_> = self.notes.iter().map(place).collect();
        placed.sort_by_cached_key(|placed| {
            (
                placed.spot.is_none(),
                placed.spot.clone(),
                placed.note.written.clone(),
            )
        });
        placed
    }
}

/// The notes file of one trace. Every change rereads it under a lock and replaces it in one step.
#[derive(Debug, Clone)]
pub struct Notebook {
    path: PathBuf,
}

impl Notebook {
    /// `run.jsonl` has its notes in `run.jsonl.notes`.
    pub fn beside(trace: &Path) -> Notebook {
        Notebook {
            path: trace.with_added_extension("notes"),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The notes as they are now. No file means no notes.
    pub fn read(&self) -> Result<Notes> {
        let mut notes = Notes::default();
        for (index, line) in self
            .lines()?
            .iter()
            .enumerate()
            .filter(|(_, line)| !line.is_empty())
        {
            match parse(line) {
                Ok(Entry::Note(note)) => notes.notes.push(note),
                Ok(Entry::Mark(mark)) => notes.marks.push(mark),
                Err(message) => {
                    let place = Place {
                        file: self.path.display().to_string().into(),
                        line: index + 1,
                    };
                    notes.problems.push(Problem { place, message });
                }
            }
        }
        // A merge that kept both sides may have left the same note twice.
        notes.notes.sort_by(|a, b| {
            (&a.anchor, &a.written, &a.text).cmp(&(&b.anchor, &b.written, &b.text))
        });
        notes.notes.dedup();
        Ok(notes)
    }

    /// Saves a new note, and returns every note.
    pub fn add(&self, note: &Note) -> Result<Notes> {
        self.change(None, Some(note))
    }

    /// Saves `new` in place of `old`. If someone else has changed `old` meanwhile, both versions stay.
    pub fn replace(&self, old: &Note, new: &Note) -> Result<Notes> {
        self.change(Some(old), Some(new))
    }

    /// Deletes a note, unless someone else has changed it meanwhile.
    pub fn remove(&self, note: &Note) -> Result<Notes> {
        self.change(Some(note), None)
    }

    fn change(&self, old: Option<&Note>, new: Option<&Note>) -> Result<Notes> {
        let entries = |note: Option<&Note>| Vec::from_iter(note.cloned().map(Entry::Note));
        self.rewrite(|_| (entries(old), entries(new)))?;
        self.read()
    }

    /// `change` gets the marks as they are under the lock, and returns those to take out and those
    /// to put in.
    pub(super) fn change_marks(
        &self,
        change: impl FnOnce(&[Mark]) -> (Vec<Mark>, Vec<Mark>),
    ) -> Result<()> {
        self.rewrite(|entries| {
            let marks = entries.iter().filter_map(|entry| match entry {
                Some(Entry::Mark(mark)) => Some(mark.clone()),
                _ => None,
            });
            let (old, new) = change(&Vec::from_iter(marks));
            let entries = |marks: Vec<Mark>| marks.into_iter().map(Entry::Mark).collect();
            (entries(old), entries(new))
        })
    }

    /// `change` gets what each line holds, if it can be read.
    fn rewrite(
        &self,
        change: impl FnOnce(&[Option<Entry>]) -> (Vec<Entry>, Vec<Entry>),
    ) -> Result<()> {
        let failed = || Error::io("save the note", &self.path);
        // Notes come with traces from other people, and a link among them could lead to any file.
        if self.path.is_symlink() {
            let fault = "is a link, so no note is written; put a copy of the file in its place";
            return Err(Error::invalid(&self.path, None, fault));
        }
        let target = std::path::absolute(&self.path).map_err(failed())?;
        // The file is replaced on every save, so a lock on it would not hold off the next writer.
        let _lock = text::lock_folder(target.parent().unwrap_or(&target)).map_err(failed())?;

        let lines = self.lines()?;
        let entries: Vec<_> = lines.iter().map(|line| parse(line).ok()).collect();
        let (old, new) = change(&entries);
        if old.is_empty() && new.is_empty() {
            return Ok(());
        }
        let stays = |(line, entry): &(Vec<u8>, Option<Entry>)| {
            !line.is_empty() && entry.as_ref().is_none_or(|entry| !old.contains(entry))
        };
        let kept = lines.into_iter().zip(entries).filter(stays);
        let mut lines: Vec<_> = kept.map(|(line, _)| line).collect();
        for entry in &new {
            let line = serde_json::to_vec(entry)
                .map_err(io::Error::from)
                .map_err(failed())?;
            // Other lines keep their order, so that the markers of a merge conflict stay where they are.
            let at = lines
                .iter()
                .position(|other| other.starts_with(b"{") && *other > line)
                .unwrap_or(lines.len());
            lines.insert(at, line);
        }
        let content: Vec<u8> = lines
            .iter()
            .flat_map(|line| line.iter().chain(b"\n"))
            .copied()
            .collect();
        if content.len() > limits::TEMPLATE_BYTES {
            return Err(self.too_large());
        }
        text::write_whole(&target, &content).map_err(failed())
    }

    /// Lines are kept as bytes, so that invalid text in one does not lose the others.
    fn lines(&self) -> Result<Vec<Vec<u8>>> {
        // Opening a pipe would wait for ever.
        if self.path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Error::invalid(&self.path, None, "is not a regular file"));
        }
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            file => file.map_err(Error::io("read", &self.path))?,
        };
        let mut bytes = Vec::new();
        let mut reader = io::Read::take(text::decoder(file), limits::TEMPLATE_BYTES as u64 + 1);
        io::copy(&mut reader, &mut bytes).map_err(Error::io("read", &self.path))?;
        if bytes.len() > limits::TEMPLATE_BYTES {
            return Err(self.too_large());
        }
        Ok(bytes
            .split(|byte| *byte == b'\n')
            .map(|line| line.trim_ascii().to_vec())
            .collect())
    }

    fn too_large(&self) -> Error {
        let limit = limits::in_mib(limits::TEMPLATE_BYTES);
        Error::invalid(
            &self.path,
            None,
            format!("the notes are over the limit of {limit}; move some to another file"),
        )
    }
}

/// One line of the file.
#[derive(PartialEq, Serialize)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "a file has few lines")]
enum Entry {
    Note(Note),
    Mark(Mark),
}

fn parse(line: &[u8]) -> Result<Entry, String> {
    let value: Value =
        serde_json::from_slice(line).map_err(|_| "this is not a note; mend or delete the line")?;
    let entry = match value["promptscope_note"].as_u64() {
        Some(mark::VERSION) => serde_json::from_value(value).map(Entry::Mark),
        Some(version) if version > VERSION => {
            return Err(format!(
                "note format {version} is newer than this promptscope; upgrade it"
            ));
        }
        _ => serde_json::from_value(value).map(Entry::Note),
    };
    entry.map_err(|error| format!("this is not a note ({error}); mend or delete the line"))
}
