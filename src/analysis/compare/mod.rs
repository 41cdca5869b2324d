//! What changed between two runs, with users' data left out.

mod configuration;
mod data;
mod dates;
mod emptied;
mod instructions;
mod shifts;
mod side;

use serde::Serialize;

pub use shifts::{Measure, Shift};

use super::{Change, Prompts};
use crate::model::{Source, Trace, Turn};
use crate::secrets::redact;
use crate::text::counted;
use side::{Pair, Side, pairs};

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
    /// The agent's name or its prompt's first words, if the run as a whole does not show the change.
    pub agent: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunComparison {
    /// In instructions, then tools, then settings.
    pub changes: Vec<Difference>,
    pub behaviour: Vec<Shift>,
    /// How many turns of both runs have no template, so that their instructions were not compared.
    pub uncompared: usize,
}

impl RunComparison {
    pub fn between(old: &Trace, new: &Trace) -> RunComparison {
        let runs = [old, new];
        let in_system = runs.map(Prompts::of);
        let in_messages = runs.map(Prompts::in_messages);
        let systems = [0, 1].map(|run| Side::all(&in_system[run], runs[run]));
        let templates = [0, 1].map(|run| Side::templates(&in_messages[run], runs[run]));
        let mut paired = pairs(&templates[0], &templates[1]);
        // A first message that the other run has nothing like may be a question that was in fashion.
        paired.retain(|pair| pair.is_mutual);
        let in_templates = paired
            .iter()
            .flat_map(|pair| pair.old.into_iter().chain(pair.new));
        let compared = systems.iter().flatten().chain(in_templates);
        let compared: usize = compared.map(|side| side.prompt.turns.len()).sum();
        paired.splice(0..0, pairs(&systems[0], &systems[1]));

        let mut changes = instructions::differences(&paired);
        changes.extend(in_configuration(runs, &paired));
        RunComparison {
            changes,
            behaviour: shifts::between(old, new),
            uncompared: old.turns.len() + new.turns.len() - compared,
        }
    }

    pub fn headline(&self) -> String {
        let changes = match (self.changes.len(), self.uncompared) {
            (0, 0) => "no change in instructions, tools or settings".to_owned(),
            (0, _) => "no change in what was compared".to_owned(),
            (count, _) => counted(count, "change"),
        };
        match self.uncompared {
            0 => changes,
            turns => format!(
                "{changes}; no system prompt or other template was found to compare in {}",
                counted(turns, "turn")
            ),
        }
    }
}

/// Those of the whole run, then those that it hides, as when two agents swap models.
fn in_configuration(runs: [&Trace; 2], pairs: &[Pair]) -> Vec<Difference> {
    let [old, new] = runs.map(|run| run.turns.iter().map(|turn| &**turn).collect::<Vec<&Turn>>());
    let in_run = configuration::differences(&old, &new);
    let mut in_agents = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.is_mutual) {
        let Some((old, new)) = pair.old.zip(pair.new) else {
            continue;
        };
        let mut own = configuration::of_agent(&old.turns(), &new.turns());
        own.retain(|own| in_run.iter().all(|it| it.section != own.section));
        in_agents.extend(own.into_iter().map(|own| Difference {
            agent: Some(new.name()),
            ..own
        }));
    }
    [in_run, in_agents].concat()
}

impl Difference {
    /// Its sign, section, kind of change, agent and source.
    pub fn title(&self) -> String {
        let change = self.change;
        let mut title = format!("{} {}  {}", change.sign(), self.section, change.as_str());
        if let Some(agent) = &self.agent {
            title += &format!("  for {agent}");
        }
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
            agent: None,
        }
    }
}
