//! One edit in progress.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Document, Field, Reader};
use crate::Result;
use crate::ui::theme::Tone;
use crate::workspace::{Bindings, Draft, Writer};

const MOST_WARNINGS: usize = 3;

pub struct Editor {
    pub draft: Draft,
    pub field: Field,
    /// The variables that can be used. `None` if this is not a template.
    pub bindings: Option<Arc<Bindings>>,
    pub outlook: Outlook,
    pub preview: Reader,
    /// The file's text, if it was changed from outside. The inner `None` means that it is gone.
    pub conflict: Option<Option<String>>,
    /// Whether the preview and the kept draft are behind the field.
    pub stale: bool,
    /// False once the edit has ended, so that a late background write cannot bring its draft back.
    keeping: Arc<Mutex<bool>>,
}

/// What the edit would do. Worked out in the background.
#[derive(Default)]
pub struct Outlook {
    /// Which file is written, and which bots that reaches.
    pub reach: String,
    /// Why the turn on screen would stay as it is.
    pub no_effect: Option<String>,
    pub warnings: Vec<String>,
    /// What it does to a recorded run.
    pub effects: Vec<(String, Tone)>,
    pub title: String,
    pub preview: Document,
}

impl Editor {
    pub fn new(draft: Draft) -> Editor {
        Editor {
            field: Field::page(&draft.text),
            draft,
            bindings: None,
            outlook: Outlook::default(),
            preview: Reader::default(),
            conflict: None,
            stale: true,
            keeping: Arc::new(Mutex::new(true)),
        }
    }

    /// A job that stores the draft as it is now.
    pub fn keep_later(&self, writer: Writer) -> impl FnOnce() -> Result<()> + use<> {
        let (draft, keeping) = (self.draft.clone(), self.keeping.clone());
        move || {
            let wanted = keeping.lock().unwrap_or_else(PoisonError::into_inner);
            if *wanted { writer.keep(&draft) } else { Ok(()) }
        }
    }

    /// The draft with everything typed so far. Writes that are still waiting are called off.
    pub fn settled_draft(&mut self) -> &Draft {
        *self.keeping.lock().unwrap_or_else(PoisonError::into_inner) = false;
        self.keeping = Arc::new(Mutex::new(true));
        self.draft.text = self.field.text();
        &self.draft
    }

    /// The variables that begin with what stands before the cursor, each with the rest of its name.
    pub fn completions(&self) -> Vec<(String, String)> {
        let before = self.field.before_cursor();
        let Some(brace) = before.rfind('{').filter(|at| before.len() - at < 80) else {
            return Vec::new();
        };
        let typed = &before[before[..brace].strip_suffix('{').map_or(brace, str::len)..];
        let tight = typed.replace(' ', "");
        let rest = |written: &String| {
            // `{{ name }}` may be typed without its spaces.
            let rest = written.strip_prefix(typed).map(str::to_owned);
            rest.or_else(|| Some(written.replace(' ', "").strip_prefix(&tight)?.to_owned()))
                .filter(|rest| !rest.is_empty())
        };
        let known = self
            .bindings
            .iter()
            .flat_map(|bindings| bindings.completions());
        known
            .filter_map(|(written, _)| Some((rest(&written)?, written)))
            .map(|(rest, written)| (written, rest))
            .collect()
    }

    /// The lines under the text.
    pub fn remarks(&self) -> Vec<(String, Tone)> {
        let outlook = &self.outlook;
        let mut remarks = vec![(outlook.reach.clone(), Tone::Dim)];
        remarks.extend(
            outlook
                .no_effect
                .iter()
                .map(|why| (format!("No effect here: {why}"), Tone::Warning)),
        );
        let names: Vec<String> = self
            .completions()
            .into_iter()
            .map(|(written, _)| written)
            .collect();
        if names.is_empty() {
            remarks.extend(
                outlook
                    .warnings
                    .iter()
                    .take(MOST_WARNINGS)
                    .map(|warning| (warning.clone(), Tone::Error)),
            );
        } else {
            remarks.push((format!("Tab completes: {}", names.join("  ")), Tone::Accent));
        }
        remarks.extend(outlook.effects.iter().cloned());
        remarks
    }
}
