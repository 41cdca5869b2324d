//! `e` on text that was matched to one of the user's files.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalogue::write_sample;
use crate::Result;
use crate::cancel::Cancel;
use crate::edit::{WholeFile, can_write};
use crate::model::{Source, Text, Turn};
use crate::replay::Today;
use crate::sources::{
    Language, Listed, Location, lines_now, read, syntax_fault, texts_of, without_root,
};
use crate::text::counted;
use crate::tokens::Models;
use crate::ui::editor::{EditPreview, Editing, Editor, OpenDraft, Previewer};
use crate::ui::replay::Rehearsal;
use crate::ui::shell::{Effect, Setup, Shell};
use crate::ui::theme::Tone;
use crate::ui::trace::TraceScreen;
use crate::ui::widgets::DocumentBuilder;
use crate::workspace::{Workspace, Writer};

/// A line of a file in the sources.
#[derive(Clone)]
pub struct Place {
    pub root: Arc<Path>,
    pub path: String,
    pub source: Source,
    /// How the text there begins, and the name of its template.
    pub words: String,
    pub name: String,
    /// What the model was sent from there, if that is known.
    pub sent: Text,
}

impl Place {
    pub fn new(root: Arc<Path>, path: &str, source: Source) -> Place {
        Place {
            root,
            path: path.to_owned(),
            source,
            words: String::new(),
            name: String::new(),
            sent: Text::default(),
        }
    }

    /// Its line in `text`. The file may have been edited since it was `matched`.
    pub fn line_in(&self, text: &str, matched: Option<&str>) -> usize {
        let line = self.source.line().unwrap_or(1);
        let moved = matched.and_then(|old| lines_now(old, text).get(line - 1).copied());
        moved.map_or(line, |line| line as usize)
    }

    pub fn file(&self) -> WholeFile {
        WholeFile {
            path: self.path.clone(),
        }
    }

    /// Its kept draft, or else a new one.
    pub fn resume(&self, shell: &Shell) -> Result<SourceDraft> {
        can_write(&self.root, &self.path)?;
        let edits = Writer::edits_in(&self.root, &shell.setup.folders);
        let draft = edits.resume(&self.file(), "")?;
        Ok(SourceDraft { draft, edits })
    }

    pub fn edit(&self, before_edits: Option<&str>, shell: &mut Shell) -> Result<()> {
        let open = self.resume(shell)?;
        let line = self.line_in(&open.draft.text, before_edits.or(Some(&open.draft.start)));
        Editor::open(Box::new(open), shell);
        let sent = self.sent.clone();
        shell.send(move |editor: &mut Editor, _| {
            editor.go_to_line(|_| Some(line));
            editor.go_to_words(&sent);
        });
        Ok(())
    }
}

/// Opens the file itself in `$EDITOR`, which can then see its project. What that saves can be undone.
pub fn edit_in_place(Location { path, line, root }: Location, shell: &mut Shell) {
    let edits = Writer::edits_in(&root, &shell.setup.folders);
    // A file that could not be saved from here can still be read there.
    let handed = edits.hand_over(&path).ok();
    let then = move |ended, shell: &mut Shell| {
        shell.warn_if_failed(ended);
        shell.warn_if_failed(handed.map_or(Ok(()), |handed| edits.record_outside_change(handed)));
        shell.warn_if_unrecorded(edits.take_unrecorded());
    };
    shell.perform(Effect::RunEditor {
        path,
        line: Some(line),
        then: Box::new(then),
    });
}

pub type SourceDraft = Editing<WholeFile>;

/// Replays the open trace under the draft. Without one, it shows the file's prompts.
pub struct SourcePreviewer {
    place: PathBuf,
    path: String,
    /// The holes and the logic that the file had when the edit began, as they are written.
    tags: Vec<(String, Tone)>,
    workspace: Option<Workspace>,
    rehearsal: Rehearsal,
    has_trace: bool,
    /// The file's text when the edit began.
    start: String,
    models: Arc<Models>,
}

impl SourcePreviewer {
    pub fn new(
        open: &SourceDraft,
        workspace: Option<&Workspace>,
        trace: &TraceScreen,
        setup: &Setup,
    ) -> SourcePreviewer {
        let path = open.path();
        let templates = read(Language::of(&path), open.start()).templates;
        let mut tags: Vec<(String, Tone)> = Vec::new();
        let literals = templates.iter().filter(|it| it.code.parts.is_empty());
        for tag in literals.flat_map(|template| &template.tags) {
            let tone = if tag.is_hole() {
                Tone::Variable
            } else {
                Tone::Dim
            };
            tags.push((tag.spelled(), tone));
        }
        tags.sort_by(|a, b| a.0.cmp(&b.0));
        tags.dedup_by(|a, b| a.0 == b.0);
        SourcePreviewer {
            place: open.edits.root().join(&path),
            start: open.start().to_owned(),
            path,
            tags,
            workspace: workspace.cloned(),
            rehearsal: Rehearsal::of(trace, setup),
            has_trace: trace.feed.is_open(),
            models: setup.models.clone(),
        }
    }

    fn samples(&self, text: &str) -> EditPreview {
        let mut texts = texts_of(&Arc::new(without_root(&self.path, text)));
        if texts.iter().any(Listed::reads_as_a_prompt) {
            texts.retain(Listed::reads_as_a_prompt);
        }
        let mut document = DocumentBuilder::default();
        for prompt in &texts {
            let tokens = counted(prompt.tokens(&self.models) as usize, "token");
            document.heading(&format!("{}, {tokens}", prompt.name));
            write_sample(prompt, &mut document);
        }
        EditPreview {
            title: "With sample values".to_owned(),
            document: document.finish(),
            follows_typing: true,
            ..EditPreview::default()
        }
    }

    fn today(&self, text: String) -> Today {
        Today {
            draft: Some((self.place.clone(), text)),
            ..Today::of(self.workspace.as_ref())
        }
    }
}

impl Previewer for SourcePreviewer {
    fn highlights(&self, line: &str) -> Vec<(Range<usize>, Tone)> {
        let mut found = Vec::new();
        if line.contains(['{', '%']) {
            for (tag, tone) in &self.tags {
                found.extend(
                    line.match_indices(tag)
                        .map(|(at, _)| (at..at + tag.len(), *tone)),
                );
            }
        }
        found
    }

    fn variables(&self) -> Vec<String> {
        let holes = self.tags.iter().filter(|(_, tone)| *tone == Tone::Variable);
        holes.map(|(tag, _)| tag.clone()).collect()
    }

    fn fault(&self, text: &str) -> Option<String> {
        // Our parsers do not know every dialect.
        syntax_fault(&self.path, text).filter(|_| syntax_fault(&self.path, &self.start).is_none())
    }

    fn before_and_after(&self, text: String) -> Result<[Arc<Turn>; 2]> {
        self.rehearsal.before_and_after(self.today(text))
    }

    fn preview(&self, text: String, cells: usize, cancel: &Cancel) -> EditPreview {
        let preview = if self.has_trace {
            let preview = self.rehearsal.preview(&self.today(text), cells, cancel);
            preview.map(|(preview, _)| preview).unwrap_or_default()
        } else {
            self.samples(&text)
        };
        EditPreview {
            reach: format!("Writes {}", self.path),
            ..preview
        }
    }
}
