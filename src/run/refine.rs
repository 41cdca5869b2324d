//! What analysis adds to a trace before anyone looks at it: matched sources, then traced trust.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::config::Folders;
use crate::model::{Trace, Turn};
use crate::provenance::{Matcher, trace_trust};
use crate::tokens::Models;
use crate::workspace::{Workspace, Writer};

/// Keep one while a trace is open: the sources are read once, when they are first needed.
pub struct Refiner {
    sources: Vec<PathBuf>,
    /// Where the undo history is, which has the earlier texts of templates.
    folders: Folders,
    matcher: Option<Matcher>,
    /// Each turn as recorded, and as matched.
    done: Vec<(Arc<Turn>, Arc<Turn>)>,
}

impl Refiner {
    pub fn new(sources: &[PathBuf], folders: &Folders) -> Refiner {
        Refiner {
            sources: sources.to_vec(),
            folders: folders.clone(),
            matcher: None,
            done: Vec::new(),
        }
    }

    /// A turn is matched once, against the workspace as it is then. So it stays tied to its template
    /// when that is edited, which is what lets a plain log be replayed.
    pub fn refine(
        &mut self,
        trace: &Trace,
        workspace: Option<&Workspace>,
        models: &Models,
    ) -> Result<Trace> {
        let matcher = match &mut self.matcher {
            Some(matcher) => matcher,
            none => none.insert(Matcher::new(workspace, &self.sources)?),
        };
        let known = self
            .done
            .iter()
            .zip(&trace.turns)
            .take_while(|((seen, _), turn)| Arc::ptr_eq(seen, turn))
            .count();
        self.done.truncate(known);
        if let Some(workspace) = workspace.filter(|_| known < trace.turns.len()) {
            matcher.set_workspace(
                workspace,
                &Writer::new(workspace, &self.folders).replaced_texts(),
            );
        }
        for recorded in trace.turns.iter().skip(known) {
            let matched = matcher.turn(recorded, models);
            self.done.push((recorded.clone(), matched));
        }
        let turns = self
            .done
            .iter()
            .map(|(_, matched)| matched.clone())
            .collect();
        Ok(trace_trust(
            &Trace {
                turns,
                problems: trace.problems.clone(),
            },
            models,
        ))
    }
}
