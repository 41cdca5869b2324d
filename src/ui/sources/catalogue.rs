//! The list of a repository's prompts, each with a preview, and with Enter to edit it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::editing::Place;
use crate::Result;
use crate::cancel::Cancel;
use crate::import::Input;
use crate::run::{Options, Run};
use crate::sources::{Listed, prompts};
use crate::template::{Logic, TagKind};
use crate::text::{thousands, visible, visible_block};
use crate::tokens::Models;
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{List, Rows, Table};
use crate::ui::shell::{Setup, Shell};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder};

/// What it takes to list the prompts of the folder that traces are picked from.
#[derive(Clone)]
pub struct Catalogue(Options);

impl Catalogue {
    pub fn of(setup: &Setup) -> Catalogue {
        let mut options = setup.options(None);
        options.sources.paths = vec![setup.trace_folder.clone()];
        Catalogue(options)
    }

    pub fn open(self, trace: Option<PathBuf>, shell: &mut Shell) {
        List::open_slow("Edit a prompt", shell, move |cancel| {
            let table = self.table(trace.as_deref(), cancel)?;
            Ok(table.unwrap_or_else(|| Table::remark("No prompt was found in this folder.")))
        });
    }

    /// `None` if there are none. A trace that has none of them is another application's.
    pub fn table(&self, trace: Option<&Path>, cancel: &Cancel) -> Result<Option<Table>> {
        let load = |path: &Path| {
            let inputs = [Input::File(path.to_owned())];
            Run::load(&inputs, self.0.clone(), |_| cancel.check()).ok()
        };
        let run = trace.and_then(load);
        cancel.check()?;
        let mut listed = prompts(&self.0.sources.paths, run.as_ref().map(Run::trace))?;
        if listed.is_empty() {
            return Ok(None);
        }
        let mut headings = vec![Left("PROMPT"), Left("SOURCE"), Right("TOKENS")];
        let summary = match trace.filter(|_| listed.iter().any(|it| it.used > Some(0))) {
            Some(trace) => {
                headings.push(Right("TURNS"));
                let name = trace.file_name().unwrap_or_default().to_string_lossy();
                format!("Enter edits a prompt. Turns and values are those of {name}.")
            }
            None => {
                listed.iter_mut().for_each(|it| it.used = None);
                "Enter edits a prompt. `promptscope record -- COMMAND` shows what is sent.".into()
            }
        };
        headings.push(Left("VARIABLES"));
        let rows = Prompts {
            listed,
            models: self.0.models.clone(),
        };
        let table = Table::new(&headings, rows);
        Ok(Some(table.with_summary(vec![(summary, Tone::Dim)])))
    }
}

struct Prompts {
    listed: Vec<Listed>,
    models: Arc<Models>,
}

impl Rows for Prompts {
    fn count(&self) -> usize {
        self.listed.len()
    }

    fn cells(&self, index: usize) -> Vec<(String, Tone)> {
        let prompt = &self.listed[index];
        let mut cells = vec![
            (prompt.name.clone(), Tone::Text),
            (prompt.source().to_string(), Tone::Dim),
            (thousands(prompt.tokens(&self.models)), Tone::Text),
        ];
        cells.extend(prompt.turns_in_words().map(|turns| (turns, Tone::Accent)));
        cells.push((prompt.variables().join(", "), Tone::Variable));
        cells
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let prompt = &self.listed[index];
        let Some(root) = prompt.file.root.clone() else {
            return;
        };
        let place = Place::new(root, &prompt.file.path, prompt.source());
        let opened = place.edit(Some(&prompt.file.text), shell);
        shell.warn_if_failed(opened);
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let mut document = DocumentBuilder::default();
        write_sample(&self.listed[index], &mut document);
        Some(document.finish())
    }
}

/// The prompt with every branch. A hole has a recorded value, or else a made-up one.
pub fn write_sample(prompt: &Listed, document: &mut DocumentBuilder) {
    let template = &prompt.template;
    for (index, fixed) in template.fixed.iter().enumerate() {
        document.push(Tone::Text, &visible_block(&fixed.text));
        let Some(tag) = template.tags.get(index) else {
            break;
        };
        let code = visible(&tag.expression);
        let next = template.tags.get(index + 1).map(|next| next.kind);
        let opens_nothing =
            next == Some(TagKind::Logic(Logic::End)) && template.fixed[index + 1].text.is_empty();
        match tag.kind {
            TagKind::Logic(Logic::Else) if opens_nothing => continue,
            TagKind::Value => match prompt.values.get(tag.expression.as_str()) {
                Some(value) => document.push(Tone::Variable, &visible_block(value)),
                None => document.push(Tone::Variable, &format!("sample {code}")),
            },
            TagKind::Comment | TagKind::Logic(Logic::Statement) => continue,
            TagKind::Include | TagKind::Logic(_) => document.push(Tone::Dim, &format!("‹{code}›")),
        };
    }
}
