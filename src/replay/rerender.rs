//! Recorded turns under today's templates. What was selected, and every variable, stays as recorded.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::outdated::outdated;
use super::splice::{Revision, Splicer};
use crate::checks::{Checks, Comparison};
use crate::model::{Basis, Section, SectionId, TemplateUse, Text, Trace, Turn, Usage};
use crate::text::counted;
use crate::tokens::Models;
use crate::workspace::{Unresolved, Winner, Workspace};

/// Replays under one state of a workspace: [`Workspace::with_draft`] gives one with an unsaved edit.
/// Work is shared between the turns that it is given.
pub struct Replayer<'a> {
    workspace: &'a Workspace,
    models: &'a Models,
    outcomes: FxHashMap<(TemplateUse, Text, Option<&'a str>), Outcome>,
    splicer: Splicer,
}

/// `None` if the template reads as it did.
type Outcome = Result<Option<Arc<Rerendered>>, Doubt>;

pub(super) struct Rerendered {
    pub winner: Winner,
    pub text: Text,
    unresolved: Vec<Unresolved>,
}

#[derive(Debug, Clone)]
pub struct Replayed {
    pub recorded: Arc<Turn>,
    /// Counted. It keeps the recorded reply, but not the provider's counts. Its `request` is the body
    /// to send, where the recorded turn had one. If nothing changed, this is `recorded` itself.
    pub turn: Arc<Turn>,
    pub changed: Vec<Changed>,
    /// How many templates gave back the recorded bytes.
    pub proven: usize,
    /// The sections with a template that stay as recorded, because a replay of them would be a guess.
    pub unproven: Vec<Unproven>,
    /// What the workspace would send differently today, although a replay keeps it as recorded.
    pub outdated: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct Changed {
    pub recorded: Arc<Section>,
    pub replayed: Arc<Section>,
    /// Variables of today's template that the turn has no value for.
    pub unresolved: Vec<Unresolved>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unproven {
    pub section: SectionId,
    pub doubt: Doubt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    OtherBytes,
    NoText,
    NotInWorkspace,
    Ambiguous,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Doubt::OtherBytes => "the recorded template and variables do not reproduce the recorded text",
            Doubt::NoText => "the template's text was not recorded, and today's does not reproduce the recorded text",
            Doubt::Ambiguous => "the text does not show where one variable ends and the next begins",
            Doubt::NotInWorkspace => "this workspace does not have its key or its bot, or cannot read its file",
        })
    }
}

impl Replayed {
    pub fn token_delta(&self) -> i64 {
        self.turn.tokens() - self.recorded.tokens()
    }

    /// The tokens of instructions with no known source. They may be from a template that has changed.
    pub fn unmatched(&self) -> i64 {
        let instructions = self
            .recorded
            .sent_leaves()
            .filter(|leaf| leaf.is_instruction());
        let unknown = instructions
            .filter(|leaf| leaf.source.basis == Basis::Inferred && leaf.template().is_none());
        unknown.map(|leaf| leaf.tokens()).sum()
    }

    /// By how many tokens a changed turn is over its budget, or else the model's window.
    pub fn overflow(&self) -> Option<i64> {
        let over = self.turn.tokens() - self.turn.limit()?;
        (over > 0 && !self.changed.is_empty()).then_some(over)
    }
}

/// A whole trace, replayed.
#[derive(Debug, Clone, Default)]
pub struct ReplayedTrace {
    pub turns: Vec<Replayed>,
}

impl ReplayedTrace {
    pub fn token_delta(&self) -> i64 {
        self.turns.iter().map(Replayed::token_delta).sum()
    }

    /// The numbers of the turns that change.
    pub fn changed(&self) -> Vec<usize> {
        self.numbers(|turn| !turn.changed.is_empty())
    }

    /// The numbers of the turns that would be over their limit.
    pub fn overflowing(&self) -> Vec<usize> {
        self.numbers(|turn| turn.overflow().is_some())
    }

    /// Why "no change" may not be the whole truth.
    pub fn blind_spot(&self) -> Option<String> {
        let most = self
            .turns
            .iter()
            .map(Replayed::unmatched)
            .max()
            .filter(|most| *most > 0)?;
        Some(format!(
            "Up to {} of instructions in a turn match no template, so they are not replayed.",
            counted(most as usize, "token")
        ))
    }

    fn numbers(&self, wanted: impl Fn(&Replayed) -> bool) -> Vec<usize> {
        self.turns
            .iter()
            .filter(|turn| wanted(turn))
            .map(|turn| turn.recorded.id.number())
            .collect()
    }

    /// The findings that appear or go away. The run must be of a whole trace.
    pub fn findings(&self, checks: &Checks) -> Comparison {
        if self.changed().is_empty() {
            return Comparison::default();
        }
        let recorded = Trace {
            turns: self
                .turns
                .iter()
                .map(|turn| turn.recorded.clone())
                .collect(),
            ..Trace::default()
        };
        Comparison::between(
            &checks.trace(&recorded, None),
            &checks.trace(&self.trace(), None),
        )
    }

    /// The replayed turns as a trace, to run the checks on.
    pub fn trace(&self) -> Trace {
        Trace {
            turns: self.turns.iter().map(|turn| turn.turn.clone()).collect(),
            ..Trace::default()
        }
    }
}

impl<'a> Replayer<'a> {
    pub fn new(workspace: &'a Workspace, models: &'a Models) -> Replayer<'a> {
        Replayer {
            workspace,
            models,
            outcomes: FxHashMap::default(),
            splicer: Splicer::default(),
        }
    }

    pub fn run(&mut self, trace: &Trace) -> ReplayedTrace {
        ReplayedTrace {
            turns: trace.turns.iter().map(|turn| self.turn(turn)).collect(),
        }
    }

    pub fn turn(&mut self, recorded: &Arc<Turn>) -> Replayed {
        let workspace = self.workspace;
        let mut revisions = Vec::new();
        let mut proven = 0;
        let mut unproven = Vec::new();
        for (leaf, template) in recorded.templated() {
            let sent = leaf.whole_text();
            let bot = workspace.bot_of(recorded, leaf);
            let outcome = self.outcomes.entry((template.clone(), sent.clone(), bot));
            match outcome.or_insert_with(|| rerender(workspace, leaf, template, bot)) {
                Ok(today) => {
                    proven += 1;
                    revisions.extend(today.clone().map(|today| Revision::new(leaf, today)));
                }
                Err(doubt) => unproven.push(Unproven {
                    section: leaf.id.clone(),
                    doubt: *doubt,
                }),
            }
        }

        revisions.retain(|revision| revision.text != revision.leaf.text);
        let outdated = outdated(workspace, recorded, &revisions);
        let mut replayed = Replayed {
            recorded: recorded.clone(),
            turn: recorded.clone(),
            changed: Vec::new(),
            proven,
            unproven,
            outdated,
        };
        if revisions.is_empty() {
            return replayed;
        }
        let turn = Turn {
            usage: Usage::default(),
            recorded: None,
            ..self.splicer.apply(recorded, &revisions, self.models)
        };

        let changed = revisions.iter().filter_map(|revision| {
            let replayed = turn.find(&revision.leaf.id)?.clone();
            Some(Changed {
                recorded: revision.leaf.clone(),
                replayed,
                unresolved: revision.today.unresolved.clone(),
            })
        });
        replayed.changed = changed.collect();
        Replayed {
            turn: Arc::new(turn),
            ..replayed
        }
    }
}

fn rerender(
    workspace: &Workspace,
    leaf: &Section,
    template: &TemplateUse,
    bot: Option<&str>,
) -> Outcome {
    let sent = leaf.whole_text().as_str();
    let today = workspace.today(template, bot);
    let Some(old) = template
        .text
        .as_ref()
        .or(today.as_ref().map(|winner| &winner.text))
    else {
        return Err(Doubt::NotInWorkspace);
    };
    let then = workspace
        .recorded_bindings(template, sent, None)
        .render(old)
        .text;
    // The line breaks that join a section to its neighbours are not the template's.
    let (lead, tail) = match sent.split_once(then.trim()) {
        Some(margins) if then.trim() == sent.trim() => margins,
        _ if template.text.is_some() => return Err(Doubt::OtherBytes),
        _ => return Err(Doubt::NoText),
    };
    let winner = today.clone().ok_or(Doubt::NotInWorkspace)?;
    let render = |used: &TemplateUse| {
        workspace
            .recorded_bindings(used, sent, Some(winner.is_advanced()))
            .render(&winner.text)
    };
    let now = render(template);
    let mut others = leaf
        .details
        .iter()
        .flat_map(|details| &details.other_readings);
    if others.any(|other| {
        render(&TemplateUse {
            variables: other.clone(),
            ..template.clone()
        })
        .text
            != now.text
    }) {
        return Err(Doubt::Ambiguous);
    }
    if now.text == then {
        return Ok(None);
    }
    let text = if now.text.trim().is_empty() {
        String::new()
    } else if then == sent {
        now.text
    } else {
        format!("{lead}{}{tail}", now.text.trim())
    };
    Ok(Some(Arc::new(Rerendered {
        winner,
        text: text.into(),
        unresolved: now.unresolved,
    })))
}
