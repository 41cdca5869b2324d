//! What an editor shows beside a draft, on every keystroke.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Target;
use crate::model::Section;
use crate::workspace::formats::OwnFile;
use crate::workspace::{Bindings, Bot, Selection, Workspace, lost_tags};

#[derive(Debug, Clone, Default)]
pub struct Review {
    /// The byte ranges of the variables that get filled in.
    pub variables: Vec<Range<usize>>,
    /// The byte ranges of those that do not.
    pub unresolved: Vec<Range<usize>>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Counted from 1, where it is about one place.
    pub line: Option<usize>,
    pub message: String,
}

impl Workspace {
    /// The variables that a target can use in the selected scenario. `None` if it is not a template.
    pub fn bindings(&self, target: &Target, selection: &Selection) -> Option<Bindings> {
        let (key, scenario) = (self.key_of(target)?, self.inputs(selection).unwrap_or_default());
        let stand_in = Bot::default();
        let bot = target.bot().or(scenario.bot.as_deref()).and_then(|bot| self.bot(bot).ok()).unwrap_or(&stand_in);
        Some(Bindings::declared(key, matches!(target, Target::Advanced { .. }), &self.values(key, bot, &scenario)))
    }

    /// The variables that a target can use in the replay of a recorded section.
    pub fn bindings_in(&self, target: &Target, section: &Section) -> Option<Bindings> {
        let sent = section.original().unwrap_or(&section.text);
        Some(self.recorded_bindings(section.template()?, sent, Some(matches!(target, Target::Advanced { .. }))))
    }

    /// A template's variables and what is wrong with them; for any other file, its mistakes.
    pub fn review(&self, target: &Target, text: &str, bindings: Option<&Bindings>) -> Review {
        let mut review = Review::default();
        let (Some(key), Some(bindings)) = (self.key_of(target), bindings) else {
            let problems = self.with_text(target, text).map(|changed| changed.problems().to_vec());
            let own = problems.into_iter().flatten().filter(|problem| problem.path == target.path());
            review.warnings.extend(own.map(|problem| Warning { line: problem.line, message: problem.message }));
            return review;
        };
        let rendered = bindings.render(text);
        review.variables.extend(rendered.spans.into_iter().map(|span| span.source));
        let (mut seen, mut line, mut counted) = (FxHashSet::default(), 1, 0);
        for name in &rendered.unresolved {
            review.unresolved.push(name.source.clone());
            if seen.insert(&name.written) {
                line += text[counted..name.source.start].matches('\n').count();
                counted = name.source.start;
                review.warnings.push(Warning { line: Some(line), message: name.message() });
            }
        }
        let mut warn = |message| review.warnings.push(Warning { line: None, message });
        key.missing_from(text)
            .iter()
            .for_each(|name| warn(format!("{{{name}}} is missing; the call is useless without it")));
        if key.replaced_by == Some(OwnFile::Advanced) && !text.trim().is_empty() {
            for (tag, why) in lost_tags(text) {
                warn(format!("{why}, so that context is dropped; write <{tag}-{{{{xmlSuffix}}}}>"));
            }
        }
        review
    }
}
