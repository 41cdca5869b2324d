//! What an editor shows beside a draft, on every keystroke.

use rustc_hash::FxHashSet;

use super::Target;
use super::disk;
use crate::Result;
use crate::model::Section;
use crate::workspace::formats::OwnFile;
use crate::workspace::{Bindings, Bot, Selection, Workspace, lost_tags};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Counted from 1, where it is about one place.
    pub line: Option<usize>,
    pub message: String,
}

impl Workspace {
    /// The variables that a target can use in the selected scenario. `None` if it is not a template.
    pub fn bindings(&self, target: &Target, selection: &Selection) -> Option<Bindings> {
        let (key, scenario) = (
            self.key_of(target)?,
            self.inputs(selection).unwrap_or_default(),
        );
        let stand_in = Bot::default();
        let bot = target
            .bot()
            .or(scenario.bot.as_deref())
            .and_then(|bot| self.bot(bot).ok())
            .unwrap_or(&stand_in);
        Some(Bindings::declared(
            key,
            matches!(target, Target::Advanced { .. }),
            &self.values(key, bot, &scenario),
        ))
    }

    /// The variables that a target can use in the replay of a recorded section.
    pub fn bindings_in(&self, target: &Target, section: &Section) -> Option<Bindings> {
        let sent = section.whole_text();
        Some(self.recorded_bindings(
            section.template()?,
            sent,
            Some(matches!(target, Target::Advanced { .. })),
        ))
    }

    /// Fails if a save would be refused, whatever the text.
    pub fn can_write(&self, target: &Target) -> Result<()> {
        let path = target.path();
        disk::require_writable(&disk::resolve(&self.root, path.as_ref())?, &path)
    }

    /// What is wrong with a template's variables or, for any other file, its mistakes.
    pub fn warnings(
        &self,
        target: &Target,
        text: &str,
        bindings: Option<&Bindings>,
    ) -> Vec<Warning> {
        let (Some(key), Some(bindings)) = (self.key_of(target), bindings) else {
            let problems = self
                .with_text(target, text)
                .map(|changed| changed.problems().to_vec());
            let own = problems
                .into_iter()
                .flatten()
                .filter(|problem| problem.path == target.path());
            return own
                .map(|problem| Warning {
                    line: problem.line,
                    message: problem.message,
                })
                .collect();
        };
        let mut warnings = Vec::new();
        let (mut seen, mut line, mut counted) = (FxHashSet::default(), 1, 0);
        for name in bindings
            .render(text)
            .unresolved
            .iter()
            .filter(|name| seen.insert(name.written.clone()))
        {
            line += text[counted..name.source.start].matches('\n').count();
            counted = name.source.start;
            warnings.push(Warning {
                line: Some(line),
                message: name.message(),
            });
        }
        let missing = key.missing_from(text).into_iter();
        let missing =
            missing.map(|name| format!("{{{name}}} is missing; the call is useless without it"));
        let lost = if key.replaced_by == Some(OwnFile::Advanced) {
            lost_tags(text)
        } else {
            Vec::new()
        };
        let lost = lost.into_iter().map(|(_, message)| message);
        warnings.extend(missing.chain(lost).map(|message| Warning {
            line: None,
            message,
        }));
        warnings
    }
}
