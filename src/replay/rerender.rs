//! Recorded turns under today's templates. What was selected, and every variable, stays as recorded.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::files::{Carrier, Files};
use super::outdated::outdated;
use super::splice::{Revision, Splicer};
use super::{Changed, Doubt, Replayed, ReplayedTrace, Unproven};
use crate::model::{JinjaUse, Section, TemplateUse, Text, Trace, Turn, Usage};
use crate::tokens::Models;
use crate::workspace::{Unresolved, Winner, Workspace};

/// The texts to replay under. [`Workspace::with_draft`] and [`Files::with_draft`] give them with an
/// unsaved edit.
#[derive(Clone, Copy)]
pub struct Today<'a> {
    pub workspace: Option<&'a Workspace>,
    pub files: &'a Files,
}

/// Work is shared between the turns that it is given, and each file is read once.
pub struct Replayer<'a> {
    workspace: Option<&'a Workspace>,
    models: &'a Models,
    outcomes: FxHashMap<(TemplateUse, Text, Option<&'a str>), Outcome>,
    carrier: Carrier,
    splicer: Splicer,
}

/// `None` if the template reads as it did.
type Outcome = Result<Option<Arc<Rerendered>>, Doubt>;

pub(super) struct Rerendered {
    pub winner: Winner,
    pub text: Text,
    pub jinja: Option<Arc<JinjaUse>>,
    unresolved: Vec<Unresolved>,
}

impl<'a> Replayer<'a> {
    /// Under a workspace, and the sources as they are saved.
    pub fn new(workspace: &'a Workspace, models: &'a Models) -> Replayer<'a> {
        Replayer::of_saved(Some(workspace), models)
    }

    pub fn of_saved(workspace: Option<&'a Workspace>, models: &'a Models) -> Replayer<'a> {
        Replayer {
            workspace,
            models,
            outcomes: FxHashMap::default(),
            carrier: Carrier::new(Files::saved()),
            splicer: Splicer::default(),
        }
    }

    pub fn of(today: Today<'a>, models: &'a Models) -> Replayer<'a> {
        Replayer {
            carrier: Carrier::new(today.files.clone()),
            ..Replayer::of_saved(today.workspace, models)
        }
    }

    pub fn run(&mut self, trace: &Trace) -> ReplayedTrace {
        ReplayedTrace {
            turns: trace.turns.iter().map(|turn| self.turn(turn)).collect(),
        }
    }

    pub fn turn(&mut self, recorded: &Arc<Turn>) -> Replayed {
        let carried = self.carrier.turn(recorded);
        let refused = carried
            .refused
            .into_iter()
            .map(|(section, refusal)| Unproven {
                section,
                doubt: Doubt::Edit(refusal),
            });
        let mut replayed = Replayed {
            recorded: recorded.clone(),
            turn: recorded.clone(),
            changed: Vec::new(),
            proven: carried.proven,
            unproven: refused.collect(),
            outdated: carried.outdated,
        };
        let mut revisions = carried.revisions;
        if let Some(workspace) = self.workspace {
            revisions.extend(self.revisions(workspace, recorded, &mut replayed));
            replayed
                .outdated
                .extend(outdated(workspace, recorded, &revisions));
        }
        let described = carried.described;
        if replayed.refusal().is_some() || (revisions.is_empty() && described.is_empty()) {
            return replayed;
        }
        let turn = Turn {
            usage: Usage::default(),
            recorded: None,
            ..self
                .splicer
                .apply(recorded, &revisions, &described, self.models)
        };

        let mut leaves: Vec<_> = described.iter().map(|one| (one.leaf, None)).collect();
        leaves.dedup_by(|a, b| Arc::ptr_eq(a.0, b.0));
        let revised = revisions.iter().map(|one| (one.leaf, one.rerendered()));
        for (leaf, today) in revised.chain(leaves) {
            replayed.changed.extend(turn.find(&leaf.id).map(|new| {
                Changed {
                    recorded: leaf.clone(),
                    replayed: new.clone(),
                    unresolved: today
                        .map(|today| today.unresolved.clone())
                        .unwrap_or_default(),
                }
            }));
        }
        Replayed {
            turn: Arc::new(turn),
            ..replayed
        }
    }

    /// What the workspace changes. `replayed` takes note of what it proves, and what it cannot.
    fn revisions<'t>(
        &mut self,
        workspace: &'a Workspace,
        recorded: &'t Turn,
        replayed: &mut Replayed,
    ) -> Vec<Revision<'t>> {
        let mut revisions = Vec::new();
        for (leaf, template) in recorded.templated() {
            let sent = leaf.whole_text();
            let bot = workspace.bot_of(recorded, leaf);
            let outcome = self.outcomes.entry((template.clone(), sent.clone(), bot));
            match outcome.or_insert_with(|| rerender(workspace, leaf, template, bot)) {
                Ok(today) => {
                    replayed.proven += 1;
                    revisions.extend(today.clone().map(|today| Revision::new(leaf, today)));
                }
                Err(doubt) => replayed.unproven.push(Unproven {
                    section: leaf.id.clone(),
                    doubt: doubt.clone(),
                }),
            }
        }
        revisions.retain(|revision| revision.text != revision.leaf.text);
        revisions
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
    let then = match &template.jinja {
        Some(jinja) => jinja.render_again(old).ok_or(Doubt::OtherBytes)?,
        None => {
            workspace
                .recorded_bindings(template, sent, None)
                .render(old)
                .text
        }
    };
    // The white space around a section was added by the assembler, so it is kept as recorded.
    let (lead, tail) = match sent.split_once(then.trim()) {
        Some(margins) if then.trim() == sent.trim() => margins,
        _ if template.text.is_some() => return Err(Doubt::OtherBytes),
        _ => return Err(Doubt::NoText),
    };
    let winner = today.clone().ok_or(Doubt::NotInWorkspace)?;
    let render = |used: &TemplateUse| -> Result<_, Doubt> {
        if winner.is_jinja() {
            let output = workspace
                .replay_jinja(&winner, used)
                .map_err(Doubt::Jinja)?;
            return Ok((output.text, output.undefined, Some(Arc::new(output.used))));
        }
        let bindings = workspace.recorded_bindings(used, sent, Some(winner.is_advanced()));
        let rendered = bindings.render(&winner.text);
        Ok((rendered.text, rendered.unresolved, None))
    };
    let (now, unresolved, jinja) = render(template)?;
    let mut others = leaf
        .details
        .iter()
        .flat_map(|details| &details.other_readings);
    if others.any(|other| {
        render(&TemplateUse {
            variables: other.clone(),
            ..template.clone()
        })
        .ok()
        .is_none_or(|(text, ..)| text != now)
    }) {
        return Err(Doubt::Ambiguous);
    }
    if now == then {
        return Ok(None);
    }
    let text = if now.trim().is_empty() {
        String::new()
    } else if then == sent {
        now
    } else {
        format!("{lead}{}{tail}", now.trim())
    };
    Ok(Some(Arc::new(Rerendered {
        winner,
        text: text.into(),
        jinja,
        unresolved,
    })))
}
