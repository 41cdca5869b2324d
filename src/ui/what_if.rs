//! `e` on a row that no file is behind: a scratch copy, to ask the model about and to copy out.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::editor::{EditPreview, Editing, Editor, Previewer};
use super::shell::Shell;

use super::viewer::Viewer;
use super::widgets::{DocumentBuilder, write_beside};
use crate::Result;
use crate::cancel::Cancel;
use crate::edit::{Editable, Edits, WholeFile, disk};
use crate::model::{Form, PartAt, Text, Turn, pretty_json};
use crate::provider::{Edit, spans};

/// A file in the data folder, named after the text that it is a copy of.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Scratch {
    scratch_file: WholeFile,
    row: String,
}

/// The text that is copied, and its place in the turn.
struct WhatIf {
    turn: Arc<Turn>,
    recorded: Text,
    part: PartAt,
    /// `None` for the description of a tool.
    range: Option<Range<usize>>,
}

/// Returns false if the selected row is no text that was sent.
pub fn edit_selected(viewer: &Viewer, shell: &mut Shell) -> Result<bool> {
    let (Some(what_if), Some(row)) = (WhatIf::of(viewer), viewer.selected()) else {
        return Ok(false);
    };
    let folder = shell.setup.folders.data.join("what-if");
    disk::create_private(&folder)?;
    // Tools that have no description must not share one copy.
    let copied = if what_if.recorded.is_empty() {
        Text::from(&*row.id)
    } else {
        what_if.recorded.clone()
    };
    let scratch = Scratch {
        scratch_file: WholeFile {
            path: format!("{:016x}.txt", copied.fingerprint()),
        },
        row: row.id.to_string(),
    };
    let edits = Edits::new(&folder, &shell.setup.folders);
    let draft = edits.resume(&scratch, &what_if.recorded)?;
    Editor::open(Box::new(Editing { draft, edits }), shell);
    shell.send(|editor: &mut Editor, _| editor.plug(Arc::new(what_if)));
    Ok(true)
}

impl WhatIf {
    fn of(viewer: &Viewer) -> Option<WhatIf> {
        let (turn, row) = (viewer.turn(), viewer.selected()?);
        let leaf = turn.sent_leaves().find(|leaf| leaf.id == row.id)?;
        let mut all = spans(turn, &[leaf]).into_iter();
        let span = all.find(|span| Arc::ptr_eq(span.leaf, leaf))?;
        let (recorded, range) = match &leaf.part.as_ref()?.form {
            Form::Definition(tool) if tool.output.is_some() => {
                (pretty_json(&leaf.text).into(), Some(span.range))
            }
            Form::Definition(tool) => (tool.description.as_str().into(), None),
            Form::Text | Form::ToolCall => (leaf.text.clone(), Some(span.range)),
            _ => return None,
        };
        Some(WhatIf {
            turn: turn.clone(),
            part: span.part,
            recorded,
            range,
        })
    }
}

impl Previewer for WhatIf {
    fn preview(&self, text: String, cells: usize, _: &Cancel) -> EditPreview {
        let mut page = DocumentBuilder::default();
        write_beside(
            &mut page,
            ["recorded", "what if"],
            &self.recorded,
            &text,
            cells,
        );
        EditPreview {
            title: format!("Preview of turn {}", self.turn.id),
            document: page.finish(),
            reach: "Writes no file of yours. Ctrl-T asks the model, and Alt-C copies the text"
                .into(),
            ..EditPreview::default()
        }
    }

    fn before_and_after(&self, _: String) -> Result<[Arc<Turn>; 2]> {
        Ok([self.turn.clone(), self.turn.clone()])
    }

    fn edits(&self, text: &str) -> Vec<Edit> {
        if text == self.recorded.as_str() {
            return Vec::new();
        }
        let (part, text) = (self.part, text.into());
        vec![match self.range.clone() {
            Some(range) => Edit::ReplaceText { part, range, text },
            None => Edit::Describe {
                tool: part,
                pointer: None,
                text,
            },
        }]
    }
}

impl Editable for Scratch {
    fn path(&self) -> String {
        self.scratch_file.path()
    }

    fn label(&self) -> String {
        format!("a scratch copy of {}", self.row)
    }

    fn when_saved(&self) -> String {
        "kept the scratch copy; e on the same text goes on with it".into()
    }
}
