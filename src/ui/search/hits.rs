//! The answer to a search, a row for each section and status.

use std::sync::Arc;

use super::matches;
use crate::analysis::{Excerpt, Found, Hit, Query, search_until};
use crate::cancel::Cancel;
use crate::display;
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, TurnId};
use crate::text::counted;
use crate::transcript::first_words;
use crate::ui::app::Screens;
use crate::ui::detail::Tab;
use crate::ui::filtering::conversation_table;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::{Intent, Shell};
use crate::ui::theme::Tone;
use crate::ui::viewer::Jump;
use crate::ui::widgets::{Document, DocumentBuilder, Toned};
use crate::workspace::Workspace;

const BYTES_BEFORE_MATCH: usize = 12;

/// Hits in the turn `here` come first. The summary's first line is the verdict.
pub(super) fn table(
    trace: &Trace,
    workspace: Option<&Workspace>,
    query: Arc<Query>,
    here: TurnId,
    cancel: &Cancel,
) -> Table {
    let answer = match search_until(trace, &query, workspace, cancel) {
        Ok(answer) => answer,
        Err(error) => return Table::remark(error.to_string()),
    };
    if !answer.was_sent()
        && let Some(table) = conversation_named(trace, query.as_str().trim())
    {
        return table;
    }
    let tone = if answer.was_sent() {
        Tone::Added
    } else {
        Tone::Warning
    };
    let mut summary = vec![(answer.verdict.clone(), tone)];
    summary.extend(answer.spread(trace).map(|spread| (spread, Tone::Dim)));
    let mut hits = answer.hits;
    hits.sort_by_cached_key(|hit| !is_in(hit, here));
    let headings = [
        Left("SECTION"),
        Left("STATUS"),
        Left("TURNS"),
        Left("CONTEXT"),
    ];
    Table::new(&headings, HitRows { hits, query, here }).with_summary(summary)
}

/// Finds a conversation by its id. People search for ids, which are seldom in the prompt.
fn conversation_named(trace: &Trace, id: &str) -> Option<Table> {
    let turns = Filter::of_threads(&[id.to_owned()])
        .select(trace, Remarks::default(), &Cancel::default())
        .ok()?;
    if turns.is_empty() {
        return None;
    }
    let verdict = format!("{id} is a conversation of {}", counted(turns.len(), "turn"));
    Some(conversation_table(trace, &turns, None).with_summary(vec![(verdict, Tone::Added)]))
}

fn is_in(hit: &Hit, turn: TurnId) -> bool {
    hit.turns.binary_search(&turn).is_ok()
}

/// The excerpt, starting just before the match so that a narrow column still shows it.
fn context(excerpt: &Excerpt) -> String {
    let before = &excerpt.text[..excerpt.matched.start];
    let earliest = before.floor_char_boundary(before.len().saturating_sub(BYTES_BEFORE_MATCH));
    if earliest == 0 {
        return first_words(&excerpt.text);
    }
    let start = before[earliest..]
        .find(' ')
        .map_or(earliest, |at| earliest + at);
    format!("…{}", first_words(&excerpt.text[start..]))
}

struct HitRows {
    hits: Vec<Hit>,
    query: Arc<Query>,
    here: TurnId,
}

impl Rows for HitRows {
    fn count(&self) -> usize {
        self.hits.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let hit = &self.hits[index];
        let tone = if hit.status == Found::Sent {
            Tone::Added
        } else {
            Tone::Warning
        };
        // For text that was not sent, the reason is what the user is after, so it comes first.
        let words = match (hit.status, &hit.reason) {
            (Found::Sent | Found::Reply, _) | (_, None) => context(&hit.excerpt),
            (_, Some(reason)) => format!("{reason}: {}", context(&hit.excerpt)),
        };
        vec![
            (hit.section.to_string(), Tone::Text),
            (hit.status.as_str().to_owned(), tone),
            (display::turn_ranges(&hit.turns), Tone::Text),
            (words, Tone::Dim),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let excerpt = &self.hits[index].excerpt;
        let (before, rest) = excerpt.text.split_at(excerpt.matched.start);
        let mut page = DocumentBuilder::default();
        page.push(Tone::Text, before)
            .mark_focus()
            .push(Tone::Text, rest);
        Some(page.finish())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let hit = &self.hits[index];
        let turn = if is_in(hit, self.here) {
            self.here
        } else {
            hit.turns[0]
        };
        let jump = Jump::to(turn, Some(hit.section.clone()));
        // Text that an override hides is not in the section, but the Why tab has it.
        if hit.status == Found::Overridden {
            return shell.ask(Intent::Jump(Jump {
                tab: Some(Tab::Why),
                ..jump
            }));
        }
        let (query, section) = (self.query.clone(), hit.section.clone());
        let may_be_entry = matches!(hit.status, Found::Sent | Found::Reply | Found::Error);
        shell.send(move |screens: &mut Screens, shell| {
            let transcript = screens.transcript().filter(|_| may_be_entry);
            if !transcript.is_some_and(|screen| screen.find_up_to(turn, &section, &query)) {
                screens.jump(jump);
                matches::go_to_first_in(&section, &query, screens.viewer(), shell);
            }
        });
    }
}
