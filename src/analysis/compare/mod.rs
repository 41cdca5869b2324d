//! What changed between two runs, with users' data left out.

mod configuration;
mod instructions;
mod shifts;

use serde::Serialize;

pub use shifts::{Measure, Shift};

use super::Change;
use crate::model::{Source, Trace};
use crate::secrets::redact;
use crate::text::counted;

/// One thing that the application now tells the model differently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// A section's id, or `settings/` and a setting's name.
    pub section: String,
    pub change: Change,
    /// Both are redacted, and have `{}` for a slot.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The file and line of the newer text, where it was matched or recorded.
    pub source: Option<Source>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunComparison {
    /// In instructions, then tools, then settings.
    pub changes: Vec<Difference>,
    pub behaviour: Vec<Shift>,
}

impl RunComparison {
    pub fn between(old: &Trace, new: &Trace) -> RunComparison {
        let mut changes = instructions::differences(old, new);
        changes.extend(configuration::tools(old, new));
        changes.extend(configuration::settings(old, new));
        RunComparison {
            changes,
            behaviour: shifts::between(old, new),
        }
    }

    pub fn headline(&self) -> String {
        match self.changes.len() {
            0 => "no change in instructions, tools or settings".to_owned(),
            count => counted(count, "change"),
        }
    }
}

impl Difference {
    /// Its sign, section, kind of change and source.
    pub fn title(&self) -> String {
        let change = self.change;
        let mut title = format!("{} {}  {}", change.sign(), self.section, change.as_str());
        if let Some(source) = &self.source {
            title += &format!("  {source}");
        }
        title
    }

    fn new(section: String, before: Option<&str>, after: Option<&str>) -> Difference {
        let change = match (before, after) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            _ => Change::Changed,
        };
        let shown = |text: &str| {
            redact::text(&text.replace(super::prompts::words::SLOT, "{}")).into_owned()
        };
        Difference {
            section: redact::text(&section).into_owned(),
            change,
            before: before.map(shown),
            after: after.map(shown),
            source: None,
        }
    }
}
