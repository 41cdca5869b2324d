//! Filters in the interface. What is typed to narrow a list of turns, or of anything that has turns,
//! is a filter if it reads as one. `|` opens the list of turns for that.

mod conversations;

use std::sync::Arc;

pub use conversations::conversation_table;

use super::notes::Review;
use super::overlays::{ListId, Overlays, Rows};
use super::screen::Screen;
use super::shell::{Lane, Shell};
use super::trace::TraceScreen;
use crate::Result;
use crate::analysis::conversations;
use crate::cancel::Cancel;
use crate::filter::{Filter, Remarks};
use crate::model::Trace;
use crate::text::counted;

/// The rows that a filter lets through, and a sentence that counts their turns.
struct Narrowed {
    rows: Vec<usize>,
    summary: String,
}

/// The filter that was typed, if these rows can take one. A mistake in it is shown.
pub fn typed_filter(typed: &str, rows: &dyn Rows, shell: &mut Shell) -> Option<Filter> {
    if rows.count() == 0 || rows.turns(0).is_none() || !Filter::is_meant_by(typed) {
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
    shell.send(move |review: &mut Review, shell| {
        let notes: Vec<_> = review.notes().cloned().collect();
        shell.send(move |screen: &mut TraceScreen, shell| {
            let trace = screen.trace();
            let findings = screen.findings().clone();
            let work = move |cancel: &Cancel| match rows.trace() {
                Some(own) if !is_same_run(own, &trace) => {
                    narrowed(&*rows, &filter, own, Remarks::default(), cancel)
                }
                _ => {
                    let remarks = Remarks {
                        findings: &findings,
                        notes: &notes,
                    };
                    narrowed(&*rows, &filter, &trace, remarks, cancel)
                }
            };
            let show =
                move |overlays: &mut Overlays, found: Result<Narrowed>, shell: &mut Shell| {
                    if let Ok(found) = found {
                        shell.tell(found.summary);
                        overlays.show_only(list, found.rows, shell);
                    }
                };
            shell.jobs.run(Lane::Narrowing, work, show);
        });
    });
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
    let selected = filter.select_until(trace, remarks, cancel)?;
    let has_selected = |index: &usize| {
        let turns = rows.turns(*index).unwrap_or_default();
        turns
            .iter()
            .any(|turn| selected.binary_search(turn).is_ok())
    };
    Ok(Narrowed {
        rows: (0..rows.count()).filter(has_selected).collect(),
        summary: format!(
            "the filter holds for {} in {}",
            counted(selected.len(), "turn"),
            counted(conversations(trace, &selected).len(), "conversation")
        ),
    })
}
