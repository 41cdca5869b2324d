//! The texts that one file has had, read as templates. A log may be older than the file.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use similar::{DiffOp, TextDiff};

use super::keys::{Key, keys_of};
use crate::model::{Dating, Name, SourceFile};
use crate::provenance::matching::Graph;
use crate::provenance::reading::{Language, Template, read};

/// How it is known that a file once had a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Known {
    /// The user named the revision that the log was made with.
    Base,
    /// One of our own saves replaced it, at this time.
    Replaced(Option<SystemTime>),
    /// It is in the newest commit, which was made at this time.
    Committed(Option<SystemTime>),
    /// It was on disk when the sources were read.
    Current,
    /// It was saved while turns were arriving.
    Reloaded,
}

impl Known {
    /// Where two texts of a file fit alike, the one that comes first here is taken. That is the one
    /// which the file most likely had when a call was `recorded`.
    pub fn rank(
        self,
        recorded: SystemTime,
        modified: Option<SystemTime>,
    ) -> (u8, Option<SystemTime>) {
        match self {
            Known::Reloaded => (0, None),
            Known::Base => (1, None),
            Known::Replaced(Some(time)) if time >= recorded => (2, Some(time)),
            Known::Committed(_) if modified.is_none_or(|time| time > recorded) => (3, None),
            Known::Current => (4, None),
            Known::Replaced(_) | Known::Committed(_) => (5, None),
        }
    }

    pub fn dating(
        self,
        recorded: SystemTime,
        modified: Option<SystemTime>,
        is_uncommitted: bool,
    ) -> Dating {
        let is_later = |time: Option<SystemTime>| time.is_some_and(|time| time > recorded);
        match self {
            Known::Base => Dating::Named,
            Known::Replaced(Some(time)) if time >= recorded => Dating::Certain,
            Known::Replaced(time) | Known::Committed(time) => Dating::Assumed {
                is_after_call: is_later(time),
            },
            Known::Current if is_later(modified) => Dating::Later { is_uncommitted },
            Known::Current | Known::Reloaded => Dating::Certain,
        }
    }
}

pub struct Version {
    pub file: Arc<SourceFile>,
    pub templates: Vec<Indexed>,
    /// Each way in which the file is known to have had this text.
    pub known: Vec<Known>,
}

/// A template that can be looked for.
pub struct Indexed {
    /// Its place among all the templates of its file.
    pub number: usize,
    pub name: Name,
    pub template: Template,
    pub keys: Vec<Key>,
    pub whole: OnceCell<Graph>,
    pub clauses: OnceCell<Graph>,
}

impl Version {
    /// Lines are those of the `current` text, since that is what the user will open.
    pub fn new(file: SourceFile, known: Known, current: Option<&str>) -> Version {
        let lines = current
            .filter(|current| *current != file.text.as_str())
            .map(|current| lines_now(&file.text, current));
        let all = read(Language::of(&file.path), &file.text).templates;
        let mut templates = Vec::new();
        for (number, mut template) in all.into_iter().enumerate() {
            let keys = keys_of(&template);
            if keys.is_empty() || !template.is_prose {
                continue;
            }
            if let Some(lines) = &lines {
                renumber(&mut template, lines);
            }
            templates.push(Indexed {
                number,
                name: name_of(&file.path, &template).into(),
                template,
                keys,
                whole: OnceCell::new(),
                clauses: OnceCell::new(),
            });
        }
        Version {
            file: Arc::new(file),
            templates,
            known: vec![known],
        }
    }
}

fn name_of(path: &str, template: &Template) -> String {
    let file = path.rsplit('/').next().unwrap_or(path);
    match &template.name {
        Some(name) => {
            let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
            format!("{stem}.{}", name.replace('/', " "))
        }
        None => file.to_owned(),
    }
}

/// For each line of `old`, the number of the line of `new` that has taken its place.
pub fn lines_now(old: &str, new: &str) -> Vec<u32> {
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(old, new);
    let mut lines = Vec::new();
    for (old, new) in diff
        .ops()
        .iter()
        .map(|op: &DiffOp| (op.old_range(), op.new_range()))
    {
        let last = new.len().saturating_sub(1);
        lines.extend((0..old.len()).map(|line| (new.start + line.min(last) + 1) as u32));
    }
    lines
}

fn renumber(template: &mut Template, lines: &[u32]) {
    let of_texts = template.fixed.iter_mut().flat_map(|fixed| &mut fixed.lines);
    let of_tags = template.tags.iter_mut().map(|tag| &mut tag.line);
    for line in of_texts.map(|(_, line)| line).chain(of_tags) {
        if let Some(now) = lines.get((*line as usize).saturating_sub(1)) {
            *line = *now;
        }
    }
}
