//! The answer to a search, a row for each section and status.

use crate::analysis::{Found, Hit, Query, search};
use crate::display;
use crate::model::Trace;
use crate::ui::state::{Choice, Item, Jump, Tab, Table, Writer};
use crate::ui::theme::Tone;
use crate::workspace::Workspace;

const MOST_HITS: usize = 1000;

/// Hits in the turn numbered `here` come first.
pub fn hits(trace: &Trace, workspace: Option<&Workspace>, query: &Query, here: usize) -> Table {
    let mut answer = search(trace, query, workspace);
    let tone = if answer.was_sent() {
        Tone::Added
    } else {
        Tone::Warning
    };
    let is_here = |hit: &Hit| {
        hit.turns
            .binary_search_by_key(&here, |turn| turn.number())
            .is_ok()
    };
    answer.hits.sort_by_cached_key(|hit| !is_here(hit));
    let item = |hit: &Hit| {
        let cells = [
            (hit.section.to_string(), Tone::Text),
            (
                hit.status.as_str().to_owned(),
                if hit.status == Found::Sent {
                    Tone::Added
                } else {
                    Tone::Warning
                },
            ),
            (display::turn_ranges(&hit.turns), Tone::Text),
            (
                hit.reason.as_deref().unwrap_or_default().to_owned(),
                Tone::Dim,
            ),
        ];
        let mut excerpt = Writer::default();
        excerpt
            .push(Tone::Text, &hit.excerpt.text[..hit.excerpt.matched.start])
            .mark_focus();
        excerpt.push(Tone::Text, &hit.excerpt.text[hit.excerpt.matched.start..]);
        let jump = Jump {
            turn: if is_here(hit) {
                here
            } else {
                hit.turns[0].number()
            },
            section: Some(hit.section.clone()),
            range: None,
            tab: (hit.status == Found::Overridden).then_some(Tab::Why),
        };
        Item::new(cells, Choice::Hit(jump)).with_preview(excerpt.finish())
    };
    let mut summary = vec![(answer.verdict.clone(), tone)];
    summary.extend((answer.hits.len() > MOST_HITS).then(|| {
        (
            format!("The first {MOST_HITS} of {} sections.", answer.hits.len()),
            Tone::Dim,
        )
    }));
    Table {
        headings: vec!["SECTION", "STATUS", "TURNS", "REASON"],
        items: answer.hits.iter().take(MOST_HITS).map(item).collect(),
        summary,
        selected: 0,
    }
}
