//! Recorded turns under today's templates. What was selected, and every variable, stays as recorded.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::files::Carrier;
use super::splice::{Revision, Splicer};
use super::workspace::{Outcome, outdated, rerender};
use super::{Changed, Replayed, ReplayedTrace, Why};
use crate::model::{TemplateUse, Text, Trace, Turn, Usage};
use crate::sources::Sources;
use crate::tokens::Models;
use crate::workspace::Workspace;

/// The texts to replay under. By default, those are the matched files as they are saved.
#[derive(Clone, Default)]
pub struct Today {
    /// [`Workspace::with_draft`] gives one with an unsaved edit.
    pub workspace: Option<Workspace>,
    /// The absolute path of a file, and an unsaved text of it.
    pub draft: Option<(PathBuf, String)>,
    /// Where to look for edits of files that were not matched. A preview can do without.
    pub sources: Option<Sources>,
}

impl Today {
    pub fn of(workspace: Option<&Workspace>) -> Today {
        Today {
            workspace: workspace.cloned(),
            ..Today::default()
        }
    }

    pub fn within(self, sources: Sources) -> Today {
        let sources = Some(sources);
        Today { sources, ..self }
    }
}

/// Work is shared between the turns that it is given, and each file is read once.
pub struct Replayer<'a> {
    workspace: Option<&'a Workspace>,
    models: &'a Models,
    /// By what was sent, and a hash of where.
    outcomes: FxHashMap<(TemplateUse, Text, u64), Outcome>,
    carrier: Carrier<'a>,
    splicer: Splicer,
}

impl<'a> Replayer<'a> {
    pub fn new(today: &'a Today, models: &'a Models) -> Replayer<'a> {
        Replayer {
            workspace: today.workspace.as_ref(),
            models,
            outcomes: FxHashMap::default(),
            carrier: Carrier::new(today),
            splicer: Splicer::default(),
        }
    }

    pub fn run(&mut self, trace: &Trace) -> ReplayedTrace {
        ReplayedTrace {
            turns: trace.turns.iter().map(|turn| self.turn(turn)).collect(),
        }
    }

    pub fn turn(&mut self, recorded: &Arc<Turn>) -> Replayed {
        let carried = self.carrier.turn(recorded);
        let mut replayed = Replayed {
            recorded: recorded.clone(),
            turn: recorded.clone(),
            changed: Vec::new(),
            proven: carried.proven,
            refusals: carried.refusals,
        };
        let mut revisions = carried.revisions;
        if let Some(workspace) = self.workspace {
            revisions.extend(self.revisions(workspace, recorded, &mut replayed));
            let outdated = outdated(workspace, recorded, &revisions).into_iter();
            let refusals = outdated.map(|sentence| Why::Outdated(sentence).of(None));
            replayed.refusals.extend(refusals);
        }
        let described = carried.described;
        if revisions.is_empty() && described.is_empty() {
            return replayed;
        }
        let turn = Turn {
            usage: Usage::default(),
            recorded: None,
            ..self
                .splicer
                .apply(recorded, &revisions, &described, self.models)
        };

        let revised = revisions.iter().map(|one| one.leaf);
        let mut leaves: Vec<_> = revised
            .chain(described.iter().map(|one| one.leaf))
            .collect();
        leaves.dedup_by(|a, b| Arc::ptr_eq(a, b));
        for leaf in leaves {
            replayed
                .changed
                .extend(turn.find(&leaf.id).map(|new| Changed {
                    recorded: leaf.clone(),
                    replayed: new.clone(),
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
            let place = workspace.place_of(recorded, leaf);
            let outcome = self.outcomes.entry((template.clone(), sent.clone(), place));
            match outcome.or_insert_with(|| rerender(workspace, recorded, leaf, template)) {
                Ok(today) => {
                    replayed.proven += 1;
                    revisions.extend(today.clone().map(|today| Revision::new(leaf, today)));
                }
                Err(why) => replayed.refusals.push(why.clone().of(Some(&leaf.id))),
            }
        }
        revisions.retain(|revision| revision.text != revision.leaf.text);
        for revision in &revisions {
            for name in revision.rerendered().iter().flat_map(|it| &it.unresolved) {
                let why = Why::NewValue(name.written.clone());
                replayed.refusals.push(why.of(Some(&revision.leaf.id)));
            }
        }
        revisions
    }
}
