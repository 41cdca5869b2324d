//! One file of the sources, with the texts that it has had. A log may be older than the file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::past::{State, Witness};
use super::versions::Version;
use super::{KeyLayer, Language, Standing, read};
use crate::kept::Then;
use crate::model::{Dating, SourceFile};

/// A text, and a time that says when the file had it.
pub type Dated = (Arc<SourceFile>, Option<SystemTime>);

pub struct File {
    /// Its names, without a text.
    pub name: SourceFile,
    pub standing: Standing,
    /// Set if it is a template of a workspace.
    pub layer: Option<KeyLayer>,
    /// Where it is, if it is part of a library. Its name has no root, so it is never edited.
    pub installed_at: Option<PathBuf>,
    /// What was read from disk and when that was written, the oldest first. Empty until it is needed.
    pub on_disk: Vec<Dated>,
    /// What our own saves replaced and when they did, the oldest first.
    pub replaced: Vec<Dated>,
    /// The texts that were needed so far, read as templates.
    versions: Vec<Version>,
}

impl File {
    pub fn new(name: SourceFile, standing: Standing) -> File {
        File {
            name,
            standing,
            layer: None,
            installed_at: None,
            on_disk: Vec::new(),
            replaced: Vec::new(),
            versions: Vec::new(),
        }
    }

    /// Reads it, unless it has not been written since it was last read. Gives the new text.
    pub fn read_again(&mut self) -> Option<Arc<SourceFile>> {
        let modified = self.name.modified();
        if self.on_disk.last().is_some_and(|last| last.1 == modified) {
            return None;
        }
        let text = Arc::new(match &self.installed_at {
            Some(place) => self.name.with_bytes(&std::fs::read(place).ok()?)?,
            None => self.name.on_disk()?,
        });
        self.on_disk.push((text.clone(), modified));
        Some(text)
    }

    /// The places in [`File::versions`] of the texts that it may have had at a call, the likeliest
    /// first. `states` are those of its folder.
    pub fn versions_at(&mut self, call: SystemTime, states: &[Arc<State>]) -> Vec<(usize, Dating)> {
        let mut found: Vec<(usize, Dating)> = Vec::new();
        for (text, dating) in self.texts_at(call, states) {
            let known = self.versions.iter().position(|it| it.file == text);
            let index = known.unwrap_or_else(|| {
                let today = self.on_disk.first().map(|(today, _)| today.text.as_str());
                let templates = match &self.layer {
                    Some(layer) => vec![layer.template(&text.text)],
                    None => read(Language::of(&text.path), &text.text).templates,
                };
                let today = today.filter(|_| self.layer.is_none());
                self.versions.push(Version::new(text, templates, today));
                self.versions.len() - 1
            });
            if found.iter().all(|(other, _)| *other != index) {
                found.push((index, dating));
            }
        }
        found
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// Unless the recording kept its text, every known text is a candidate: a program that was
    /// deployed, or that has run for long, may have an older one than the times suggest.
    fn texts_at(&self, call: SystemTime, states: &[Arc<State>]) -> Vec<(Arc<SourceFile>, Dating)> {
        let today = self.on_disk.first().map(|(text, _)| text);
        let in_state = |state: &State| match state.files.get(&self.name.path) {
            Some(Then::Held(text)) => Some(text.clone()),
            Some(Then::Absent) => None,
            _ => today.cloned(),
        };
        let known = |text: Arc<SourceFile>| (text, Dating::Known);
        let unsure = |text: Arc<SourceFile>| {
            let is_todays = Some(&text) == today;
            let dating = if is_todays {
                Dating::Newer
            } else {
                Dating::Guessed
            };
            (text, dating)
        };
        if let [state] = states {
            let then = in_state(state);
            if self.is_kept_by(state) {
                return then.into_iter().map(known).collect();
            }
            if state.witness == Witness::Base {
                let all = then
                    .into_iter()
                    .flat_map(|then| [Some(then), today.cloned()]);
                return all.flatten().map(known).collect();
            }
        }

        let split = |texts: &[Dated]| -> [Vec<Arc<SourceFile>>; 2] {
            let is_later = |(_, time): &&Dated| time.is_some_and(|time| time > call);
            let (later, earlier): (Vec<_>, Vec<_>) = texts.iter().partition(is_later);
            [earlier, later].map(|texts| texts.iter().map(|(text, _)| text.clone()).collect())
        };
        let [replaced_before, replaced_after] = split(&self.replaced);
        let [written_before, written_after] = split(&self.on_disk);
        let dated = replaced_after
            .into_iter()
            .chain(written_before.into_iter().rev());
        let others = states.iter().filter_map(|state| in_state(state));
        let others = others
            .chain(written_after)
            .chain(replaced_before.into_iter().rev());
        dated.map(known).chain(others.map(unsure)).collect()
    }

    fn is_kept_by(&self, state: &State) -> bool {
        let then = state.files.get(&self.name.path);
        let is_steady = |place: PathBuf| !state.snapshot.was_written(&place);
        state.witness == Witness::Recording
            && !matches!(then, Some(Then::Lost | Then::Untracked))
            && self.name.place().is_some_and(is_steady)
    }
}
