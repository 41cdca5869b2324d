//! What an editor shows beside a draft, on every keystroke.

use rustc_hash::FxHashSet;

use super::Target;
use crate::model::{Section, Text};
use crate::template::{Bindings, Unresolved};
use crate::workspace::formats::OwnFile;
use crate::workspace::{Bot, Scenario, Selection, Workspace, lost_tags};
use crate::{Result, edit};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Counted from 1, where it is about one place.
    pub line: Option<usize>,
    pub message: String,
}

#[doc(hidden)]
impl Workspace {
    /// The variables that a target can use in the selected scenario. `None` if it is not a template,
    /// or is Jinja.
    pub fn bindings(&self, target: &Target, selection: &Selection) -> Option<Bindings> {
        if target.is_jinja() {
            return None;
        }
        let key = self.key_of(target)?;
        let (bot, scenario) = self.setting_for(target, selection);
        Some(key.bindings(
            matches!(target, Target::Advanced { .. }),
            &self.values(key, &bot, &scenario),
        ))
    }

    /// What the selected scenario leaves unfilled in a template. `None` if it cannot be rendered.
    pub fn unfilled_in(
        &self,
        target: &Target,
        text: &Text,
        selection: &Selection,
    ) -> Option<Vec<Unresolved>> {
        if !target.is_jinja() {
            return Some(self.bindings(target, selection)?.render(text).unresolved);
        }
        let (bot, scenario) = self.setting_for(target, selection);
        let filled = self.fill_jinja(&target.path(), text, self.key_of(target)?, &bot, &scenario);
        Some(filled.ok()?.unresolved)
    }

    fn setting_for(&self, target: &Target, selection: &Selection) -> (Bot, Scenario) {
        let scenario = self.inputs(selection).unwrap_or_default();
        let bot = target.bot().or(scenario.bot.as_deref());
        let bot = bot.and_then(|bot| self.bot(bot).ok()).cloned();
        (bot.unwrap_or_default(), scenario)
    }

    /// The variables that a target can use in the replay of a recorded section.
    pub fn bindings_in(&self, target: &Target, section: &Section) -> Option<Bindings> {
        if target.is_jinja() {
            return None;
        }
        let sent = section.whole_text();
        Some(self.recorded_bindings(
            section.template()?,
            sent,
            Some(matches!(target, Target::Advanced { .. })),
        ))
    }

    /// Fails if a save would be refused, whatever the text.
    pub fn can_write(&self, target: &Target) -> Result<()> {
        edit::can_write(&self.root, &target.path())
    }

    /// What is wrong with a template's variables or, for any other file, its mistakes.
    pub fn warnings(
        &self,
        target: &Target,
        text: &str,
        bindings: Option<&Bindings>,
    ) -> Vec<Warning> {
        let (Some(key), Some(bindings)) = (self.key_of(target), bindings) else {
            return self.mistakes_in(target, text);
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
    fn mistakes_in(&self, target: &Target, text: &str) -> Vec<Warning> {
        let Ok(changed) = self.with_text(target, text) else {
            return Vec::new();
        };
        let path = target.path();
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
