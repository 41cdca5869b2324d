//! What an editor shows beside a draft, on every keystroke.

use rustc_hash::FxHashSet;

use super::{Impact, Target};
use crate::model::{Section, Text};
use crate::template::{Bindings, Syntax, Unresolved};
use crate::workspace::formats::OwnFile;
use crate::workspace::prompts::Filling;
use crate::workspace::{CONTEXT_PREFIX, Selection, lost_tags};
use crate::{Result, edit};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Counted from 1, where it is about one place.
    pub line: Option<usize>,
    pub message: String,
}

impl Impact<'_> {
    /// The variables that a target can use in the selected scenario. `None` if it is not a template,
    /// or is Jinja.
    pub fn bindings(&self, selection: &Selection) -> Option<Bindings> {
        if self.target.is_jinja() {
            return None;
        }
        self.with_filling(selection, |filling| {
            let is_advanced = matches!(self.target, Target::Advanced { .. });
            filling.key.bindings(is_advanced, &filling.values())
        })
    }

    /// The variables of a Jinja template in the selected scenario, as they are written.
    pub fn jinja_variables(&self, selection: &Selection) -> Vec<String> {
        let values = self.with_filling(selection, |filling| filling.values());
        let values = values.filter(|_| self.target.is_jinja());
        let names = values.iter().flat_map(|values| values.keys());
        let usable = names.filter(|name| !name.starts_with(CONTEXT_PREFIX));
        usable.map(|name| Syntax::Double.write(name)).collect()
    }

    /// What the selected scenario leaves unfilled in a template. `None` if it cannot be rendered.
    pub fn unfilled_in(&self, text: &Text, selection: &Selection) -> Option<Vec<Unresolved>> {
        if !self.target.is_jinja() {
            return Some(self.bindings(selection)?.render(text).unresolved);
        }
        let filled = self.with_filling(selection, |filling| {
            filling.fill_jinja(&self.target.path(), text)
        });
        Some(filled?.ok()?.unresolved)
    }

    /// Whether a Jinja template gives a context tag with its suffix, however it puts that together.
    pub fn gives_tag(&self, text: &Text, tag: &str) -> bool {
        let gives = self.with_filling(&Selection::default(), |filling| {
            let name = format!("{tag}-{}", self.workspace.suffix(&filling.bot.id));
            let filled = filling.fill_jinja(&self.target.path(), text);
            filled.is_ok_and(|filled| filled.text.contains(&name))
        });
        self.target.is_jinja() && gives == Some(true)
    }

    fn with_filling<T>(&self, selection: &Selection, work: impl FnOnce(Filling) -> T) -> Option<T> {
        let Impact { workspace, target } = *self;
        let scenario = workspace.inputs(selection).unwrap_or_default();
        let bot = target.bot().or(scenario.bot.as_deref());
        let bot = bot.and_then(|bot| workspace.bot(bot).ok()).cloned();
        Some(work(Filling {
            workspace,
            key: workspace.key_of(target)?,
            bot: &bot.unwrap_or_default(),
            scenario: &scenario,
        }))
    }

    /// The variables that a target can use in the replay of a recorded section.
    pub fn bindings_in(&self, section: &Section) -> Option<Bindings> {
        if self.target.is_jinja() {
            return None;
        }
        let sent = section.whole_text();
        Some(self.workspace.recorded_bindings(
            section.template()?,
            sent,
            Some(matches!(self.target, Target::Advanced { .. })),
        ))
    }

    /// Fails if a save would be refused, whatever the text.
    pub fn can_write(&self) -> Result<()> {
        edit::can_write(&self.workspace.root, &self.target.path())
    }

    /// What is wrong with a template's variables or, for any other file, its mistakes.
    pub fn warnings(&self, text: &str, bindings: Option<&Bindings>) -> Vec<Warning> {
        let (Some(key), Some(bindings)) = (self.workspace.key_of(self.target), bindings) else {
            return self.mistakes_in(text);
        };
        let mut warnings = Vec::new();
        let mut seen = FxHashSet::default();
        let mut line = 1;
        let mut counted = 0;
        for name in bindings.render(text).unresolved {
            if !seen.insert(name.written.clone()) {
                continue;
            }
            line += text[counted..name.source.start].matches('\n').count();
            counted = name.source.start;
            warnings.push(Warning {
                line: Some(line),
                message: name.message(),
            });
        }
        for name in key.missing_from(text) {
            let message = format!("{{{name}}} is missing; the call is useless without it");
            warnings.push(Warning {
                line: None,
                message,
            });
        }
        if key.replaced_by == Some(OwnFile::Advanced) {
            for (_, message) in lost_tags(text) {
                warnings.push(Warning {
                    line: None,
                    message,
                });
            }
        }
        warnings
    }

    /// The problems that the target's file would have with this text.
    fn mistakes_in(&self, text: &str) -> Vec<Warning> {
        let Ok(changed) = self.workspace.with_text(self.target, text) else {
            return Vec::new();
        };
        let path = self.target.path();
        let own = changed
            .problems()
            .iter()
            .filter(|problem| problem.path == path);
        own.map(|problem| Warning {
            line: problem.line,
            message: problem.message.clone(),
        })
        .collect()
    }
}
