//! What changed between two runs, with users' data left out.
//!
//! Each run's instructions are worked out as templates, which are paired and compared sentence by
//! sentence. What varies within a run is data. A sentence that only some conversations have needs
//! enough of them to show that the other run does not lack it by chance, unless both runs were asked
//! the same questions.

mod arguments;
mod configuration;
mod data;
mod emptied;
mod instructions;
mod layout;
mod openings;
mod shares;
mod shifts;
mod side;
mod views;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{Difference, Prompts, asked};
use crate::model::{Trace, Turn};
use crate::report::{Cell, Report, Table, Target, Tone};
use crate::secrets::redact::Redactor;
use crate::text::{clip, counted};
use arguments::ChangedArgument;
use configuration::Configuration;
use shifts::Shift;
use side::{Pair, Side, Traffic, pairs};

const MOST_ARGUMENTS: usize = 10;
const ARGUMENT_CELLS: usize = 30;

/// It is redacted.
#[derive(Debug, Clone, Serialize)]
pub struct RunComparison {
    /// In instructions, then tools, then settings.
    pub changes: Vec<Difference>,
    pub behaviour: Vec<Shift>,
    pub arguments: Vec<ChangedArgument>,
    /// How many turns of both runs have no template, so that their instructions were not compared.
    pub uncompared: usize,
    /// How many lines of both files could not be read.
    #[serde(skip)]
    pub skipped: usize,
    /// How many replies of both runs were recorded for other requests.
    #[serde(skip)]
    pub stale: usize,
    /// How many conversations open with other instructions, if both runs were asked the same questions.
    #[serde(skip)]
    pub differing: usize,
}

impl RunComparison {
    pub fn between(old: &Trace, new: &Trace) -> RunComparison {
        let mut redactor = Redactor::of(old);
        redactor.learn_run(new);
        let runs = [old, new];
        let [old_questions, new_questions] = runs.map(opening_questions);
        let traffic = Traffic {
            conversations: [old_questions.len(), new_questions.len()],
            is_repeated: is_one_script(old_questions, new_questions),
        };
        let [late, first] =
            [views::late_instructions, views::first_messages].map(|view| runs.map(view));
        let [systems, late, first] = [runs, late.each_ref(), first.each_ref()]
            .map(|runs| runs.map(|run| (Prompts::of(run), run)));
        let [systems, late, mut first] = [&systems, &late, &first].map(|runs| {
            runs.each_ref()
                .map(|(prompts, run)| Side::all(prompts, run))
        });
        for sides in &mut first {
            sides.retain(Side::is_template);
        }

        let mut paired = pairs(&systems);
        let in_openings = Vec::from_iter(paired.iter().flat_map(openings::differences));
        // A first message that the other run has nothing like may be a question that was in fashion.
        let templates = Vec::from_iter(pairs(&first).into_iter().filter(|pair| pair.is_mutual));
        let in_templates = templates
            .iter()
            .flat_map(|pair| pair.old.into_iter().chain(pair.new));
        let compared = systems.iter().flatten().chain(in_templates);
        let compared: usize = compared.map(|side| side.prompt.turns.len()).sum();
        paired.extend(templates);
        // A message among the history may also be an event of one conversation, such as a summary.
        let reminders = Vec::from_iter(
            pairs(&late)
                .into_iter()
                .filter(|pair| traffic.vouches_for(pair)),
        );

        let mut changes = instructions::differences(&paired, traffic);
        changes.extend(instructions::differences(&reminders, traffic));
        changes.extend(in_openings);
        changes.extend(layout::differences(old, new));
        changes.extend(in_configuration(runs, &paired, &redactor));
        for change in &mut changes {
            change.redact(&redactor);
        }
        let mut behaviour = shifts::between(old, new);
        for tool in behaviour.iter_mut().flat_map(|shift| &mut shift.tool) {
            *tool = redactor.text(tool).into_owned();
        }
        RunComparison {
            // Several prompts can share the text that changed.
            changes: Difference::gathered(changes),
            behaviour,
            arguments: arguments::between(old, new, &redactor),
            uncompared: old.turns.len() + new.turns.len() - compared,
            skipped: old.problems.len() + new.problems.len(),
            stale: shifts::stale_replies(old) + shifts::stale_replies(new),
            differing: if traffic.is_repeated {
                let [old, new] = runs.map(opening_instructions);
                new.difference(&old).count()
            } else {
                0
            },
        }
    }

    /// Its lines point at turns of the newer run.
    pub fn report(&self) -> Report {
        let mut report = Report::default();
        let tone = if self.changes.is_empty() {
            Tone::Good
        } else {
            Tone::Title
        };
        report.line(tone, self.headline());
        if self.skipped > 0 {
            let lines = counted(self.skipped, "line");
            report.line(
                Tone::Warning,
                format!("This leaves out {lines} that could not be read."),
            );
        }
        if self.changes.is_empty() && self.differing > 0 {
            let conversations = counted(self.differing, "conversation");
            report.line(
                Tone::Warning,
                format!("The same question got other text in {conversations}, taken for data. rerun shows each difference."),
            );
        }
        for difference in &self.changes {
            difference.write(false, &mut report);
        }
        let shifts = self.behaviour.iter().map(|shift| {
            let [before, after] = shift.figures().map(Cell::right);
            vec![Cell::left(shift.name()), before, after]
        });
        report
            .gap()
            .table(Table::of(&["BEHAVIOUR", "OLD", "NEW"], shifts));
        if self.stale > 0 {
            let stale = counted(self.stale, "call");
            let advice = "To see what the model does, use rerun --live.";
            report.line(
                Tone::Warning,
                format!("{stale} got a stale reply. {advice}"),
            );
        }
        let mut table = Table::new(&["ARGUMENT, FOR THE SAME QUESTION", "CALLS", "OLD", "NEW"]);
        for changed in self.arguments.iter().take(MOST_ARGUMENTS) {
            let [before, after] = [&changed.before, &changed.after].map(|value| {
                Cell::left(clip(
                    value.as_deref().unwrap_or("not given"),
                    ARGUMENT_CELLS,
                ))
            });
            let name = Cell::left(format!("{} {}", changed.tool, changed.path));
            let cells = vec![name, Cell::right(changed.turns.len()), before, after];
            table.row(cells, Target::of(&changed.turns, None));
        }
        report.gap().table(table);
        if let more @ 1.. = self.arguments.len().saturating_sub(MOST_ARGUMENTS) {
            report.line(Tone::Dim, format!("and {more} more; see --json"));
        }
        report
    }

    fn headline(&self) -> String {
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

fn first_turns<'a>(turns: impl Iterator<Item = &'a Turn>) -> impl Iterator<Item = &'a Turn> {
    let mut seen = FxHashSet::default();
    turns.filter(move |turn| seen.insert(&turn.thread))
}

fn question_of(turn: &Turn) -> u64 {
    asked(turn).map_or(0, |part| part.text.fingerprint())
}

/// The fingerprint of what each conversation opens with.
fn opening_questions(trace: &Trace) -> Vec<u64> {
    first_turns(trace.turns.iter().map(Arc::as_ref))
        .map(question_of)
        .collect()
}

/// The fingerprints of each conversation's first question, and of the instructions before it.
fn opening_instructions(trace: &Trace) -> FxHashSet<(u64, Vec<u64>)> {
    let opening = |turn: &Turn| {
        let instructions = turn.prompt.system.iter().map(|message| message.content);
        (question_of(turn), instructions.collect())
    };
    first_turns(trace.turns.iter().map(Arc::as_ref))
        .map(opening)
        .collect()
}

/// Whether both runs were asked the same few different questions, as when a script is run again.
fn is_one_script(old: Vec<u64>, new: Vec<u64>) -> bool {
    let lengths = [old.len(), new.len()];
    let [old, new] = [old, new].map(BTreeSet::from_iter);
    old == new && old.len() > 1 && lengths == [old.len(); 2]
}

/// Those of the whole run, then those that it hides, as when two agents swap models.
fn in_configuration(runs: [&Trace; 2], pairs: &[Pair], redactor: &Redactor) -> Vec<Difference> {
    let [old, new] = runs.map(|run| {
        let turns: Vec<&Turn> = run.turns.iter().map(|turn| &**turn).collect();
        Configuration::of(&turns, redactor)
    });
    let in_run = old.differences(&new);
    let mut in_agents = Vec::new();
    for (old, new) in pairs.iter().filter_map(Pair::mutual) {
        let [before, after] =
            [old, new].map(|side| Configuration::of(&Vec::from_iter(side.turns()), redactor));
        let mut own = before.steady_differences(&after);
        own.retain(|own| {
            in_run
                .iter()
                .all(|it| (&it.section, &it.path) != (&own.section, &own.path))
        });
        in_agents.extend(own.into_iter().map(|own| Difference {
            agent: Some(new.name()),
            ..own
        }));
    }
    [in_run, in_agents].concat()
}
