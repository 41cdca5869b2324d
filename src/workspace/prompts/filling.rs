//! A key's text with its values in, whichever language it is written in.

use std::sync::Arc;

use super::{REQUEST_PREFIX, Winner, comes_from_bot, slots};
use crate::Result;
use crate::model::{JinjaUse, TemplateUse, Trust, Values};
use crate::template::Unresolved;
use crate::workspace::{Bot, Key, Scenario, Workspace};

#[derive(Debug, Default)]
pub struct Filled {
    pub text: String,
    pub unresolved: Vec<Unresolved>,
    /// What a trace records. Values from `[request]` may be private, so only those that the
    /// template used are included.
    pub variables: Values,
    pub jinja: Option<Arc<JinjaUse>>,
    pub uses_scenario: bool,
    pub uses_untrusted: bool,
}

/// One key, for one bot in one scenario.
#[derive(Clone, Copy)]
pub struct Filling<'a> {
    pub workspace: &'a Workspace,
    pub key: &'a Key,
    pub bot: &'a Bot,
    pub scenario: &'a Scenario,
}

impl Filling<'_> {
    /// Only Jinja can fail.
    pub(in crate::workspace) fn fill(&self, winner: &Winner) -> Result<Filled> {
        let key = self.key;
        if winner.is_jinja() {
            return self.fill_jinja(&winner.source(), &winner.text);
        }
        let mut variables = self.values();
        let rendered = key
            .bindings(winner.is_advanced(), &variables)
            .render(&winner.text);
        let spans = &rendered.spans;
        let is_used = |name: &str| spans.iter().any(|span| span.name == name);
        variables.retain(|name, _| !name.starts_with(REQUEST_PREFIX) || is_used(name));
        Ok(Filled {
            uses_scenario: spans.iter().any(|span| !comes_from_bot(&span.name)),
            uses_untrusted: spans
                .iter()
                .any(|span| span.trust >= Some(Trust::Untrusted)),
            text: rendered.text,
            unresolved: rendered.unresolved,
            variables,
            jinja: None,
        })
    }
}

impl TemplateUse {
    /// Whether the recorded template used this variable.
    pub fn uses(&self, name: &str) -> bool {
        match (&self.jinja, &self.text) {
            (Some(jinja), _) => jinja
                .read
                .iter()
                .any(|path| path.first().is_some_and(|first| first == name)),
            (None, Some(text)) => slots(text).any(|slot| slot.name == name),
            (None, None) => false,
        }
    }
}
