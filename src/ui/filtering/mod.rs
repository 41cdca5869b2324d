//! Filters in the interface. What is typed to narrow a list of turns, or of anything that has turns,
//! is a filter if it reads as one. `|` opens the list of turns for that. The overview and the
//! costs ask for a filter on `|`, and a search takes one after a `|`.

mod conversations;
mod open_run;

use std::sync::Arc;

pub use conversations::conversation_table;
pub use open_run::OpenRun;

use super::overlays::{LinePrompt, ListId, Overlays, Rows};
use super::shell::{Lane, Shell};
use crate::Result;
use crate::analysis::conversations;
use crate::cancel::Cancel;
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, TurnId};
use crate::text::counted;

/// The rows that a filter lets through, and a sentence that counts their turns.
struct Narrowed {
    rows: Vec<usize>,
    summary: String,
}

/// The filter that was typed, if these rows can take one. A mistake in it is shown.
pub fn typed_filter(typed: &str, rows: &dyn Rows, shell: &mut Shell) -> Option<Filter> {
    if rows.count() == 0 || rows.turns(0).is_none() {
        return None;
    }
    meant_filter(typed, shell)
}

/// The filter that was typed, if the text starts as one does. A mistake in it is shown.
pub fn meant_filter(typed: &str, shell: &mut Shell) -> Option<Filter> {
    if !Filter::is_meant_by(typed) {
        return None;
    }
    match Filter::parse(typed) {
        Ok(filter) => Some(filter),
        Err(error) => {
            // The lines after the first underline the term, and the field shows it already.
            shell.warn(error.to_string().lines().next().unwrap_or_default());
            None
        }
    }
}

/// Narrows a list, on another thread, to the rows that have a turn for which the filter holds.
pub fn narrow(list: ListId, rows: Arc<dyn Rows>, filter: Filter, shell: &mut Shell) {
    OpenRun::fetch(shell, move |run, shell| {
        let work = move |cancel: &Cancel| match rows.trace() {
            Some(own) if !is_same_run(own, &run.trace) => {
                narrowed(&*rows, &filter, own, Remarks::default(), cancel)
            }
            _ => narrowed(&*rows, &filter, &run.trace, run.remarks(), cancel),
        };
        let show = move |overlays: &mut Overlays, found: Result<Narrowed>, shell: &mut Shell| {
            match found {
                Ok(found) => {
                    shell.tell(found.summary);
                    overlays.show_only(list, found.rows, shell);
                }
                Err(error) => shell.warn(error),
            }
        };
        shell.jobs.run(Lane::Narrowing, work, show);
    });
}

/// Asks for the filter that replaces `current`.
pub fn ask(current: &Filter, shell: &mut Shell, apply: fn(Filter, &mut Shell)) {
    let accept = move |(): &mut (), typed: &str, shell: &mut Shell| {
        apply(Filter::parse(typed)?, shell);
        Ok(())
    };
    let title = "Filter, such as calls:refund or is:failed; none shows all";
    shell.open(LinePrompt::new(title, &current.to_string(), accept).allowing_nothing());
}

/// Such as "3 turns in 2 conversations".
pub fn extent_of(trace: &Trace, turns: &[TurnId]) -> String {
    format!(
        "{} in {}",
        counted(turns.len(), "turn"),
        counted(conversations(trace, turns).len(), "conversation")
    )
}

/// Whether one of `turns` is among `selected`, which ascend.
pub fn has_any(turns: &[TurnId], selected: &[TurnId]) -> bool {
    turns
        .iter()
        .any(|turn| selected.binary_search(turn).is_ok())
}

fn is_same_run(one: &Trace, other: &Trace) -> bool {
    let firsts = one.turns.first().zip(other.turns.first());
    firsts.is_some_and(|(one, other)| Arc::ptr_eq(one, other))
}

fn narrowed(
    rows: &dyn Rows,
    filter: &Filter,
    trace: &Trace,
    remarks: Remarks,
    cancel: &Cancel,
) -> Result<Narrowed> {
    let selected = filter.select(trace, remarks, cancel)?;
    let has_selected = |index: &usize| has_any(&rows.turns(*index).unwrap_or_default(), &selected);
    Ok(Narrowed {
        rows: (0..rows.count()).filter(has_selected).collect(),
        summary: format!("the filter holds for {}", extent_of(trace, &selected)),
    })
}
