//! A conversation on the page: what each turn added to it, with the notes beside what they are about.

use std::sync::Arc;

use maud::{Markup, html};

use super::{Conversation, Page, link_to_turn};
use crate::display;
use crate::export::review::facts;
use crate::model::{Section, Turn, TurnId};
use crate::notes::PlacedNote;
use crate::text::{counted, visible_block};
use crate::transcript::{Entry, EntryKind, entries};

impl Page<'_> {
    pub(super) fn conversation_heading(&self, conversation: &Conversation) -> Markup {
        let first = conversation[0];
        html! {
            h2 id={ "from-" (first.id) } {
                @if first.delegation.is_some() { "Subagent " } @else { "Conversation " }
                (self.label(&first.thread.to_string()))
                " " small { (counted(conversation.len(), "turn")) }
                (self.verdict_sign(&first.thread))
            }
            @if let Some(call) = first.started_by().filter(|call| self.review.has(call.turn)) {
                p.aside {
                    "Started by the call to " (self.label(&call.tool)) " in "
                    a href=(link_to_turn(call.turn)) { "turn " (call.turn) } "."
                }
            }
            (self.reviews(&first.thread))
        }
    }

    /// `above` is the turn of the same conversation that the page has just before.
    pub(super) fn turn(&mut self, turn: &Turn, above: Option<TurnId>) -> Markup {
        let earlier = self.review.earlier(turn);
        let as_reported = Turn {
            predecessor: earlier.map(|earlier| earlier.id),
            ..turn.clone()
        };
        let shared = earlier.map_or(0, |earlier| turn.shared_history(earlier));
        let mut notes = self.notes.remove(&turn.id).unwrap_or_default();
        let mut rows = Vec::new();
        for entry in entries(self.review.trace, &as_reported) {
            let leaves = leaves_of(&entry, turn, shared);
            let beside: Vec<_> = notes
                .extract_if(.., |placed| is_about(placed, &leaves))
                .collect();
            let entry = self.entry(turn, &entry, &leaves, !beside.is_empty());
            rows.push(html! {
                @if beside.is_empty() { (entry) } @else {
                    div.beside {
                        (entry)
                        div { @for placed in beside { (self.note(&placed.note)) } }
                    }
                }
            });
        }
        let facts: Vec<_> = facts(turn).iter().map(|fact| self.label(fact)).collect();
        html! {
            section.turn id={ "turn-" (turn.id) } {
                h3 {
                    a href=(link_to_turn(turn.id)) { "Turn " (turn.id) }
                    " " small { (facts.join(" · ")) }
                    @for (place, finding) in self.findings.remove(&turn.id).unwrap_or_default() {
                        " " a.check.wrong[finding.is_error()] href={ "#finding-" (place + 1) } {
                            (finding.check)
                        }
                    }
                }
                (continuation(turn, as_reported.predecessor, above))
                @for row in rows { (row) }
                // These are on the turn as a whole, or on a section that is not new in it.
                @for placed in notes {
                    @if let Some(section) = placed.section() {
                        p.aside { "On " (self.label(section)) ":" }
                    }
                    (self.note(&placed.note))
                }
                (self.tree(turn, shared))
            }
        }
    }

    fn entry(
        &mut self,
        turn: &Turn,
        entry: &Entry,
        leaves: &[&Arc<Section>],
        is_noted: bool,
    ) -> Markup {
        // A result's title may quote the start of its call, cut where redaction would miss it.
        let tool = entry.section.as_ref().and_then(|leaf| leaf.tool_name());
        let title = match (entry.kind, tool) {
            (EntryKind::Result | EntryKind::ToolError, Some(tool)) => self.label(tool),
            _ => self.label(&entry.title),
        };
        let body = self.body(turn.id, entry, leaves);
        let class = match entry.kind {
            EntryKind::Person => "person",
            EntryKind::Brief | EntryKind::Subagent => "brief",
            EntryKind::Said => "said",
            EntryKind::Call => "call",
            EntryKind::Result => "result",
            EntryKind::ToolError | EntryKind::Failure => "failure",
            EntryKind::PromptChange | EntryKind::Cut | EntryKind::Compaction => "change",
            EntryKind::Context | EntryKind::Thinking | EntryKind::Instructions => "context",
        };
        let title = match entry.kind {
            EntryKind::Person | EntryKind::Brief | EntryKind::Said => {
                return html! { div.speech.(class) dir="auto" { b { (title) } (body) } };
            }
            EntryKind::Call => format!("calls {title}"),
            EntryKind::Result => format!("{title} returns"),
            EntryKind::ToolError => format!("{title} fails"),
            _ => title,
        };
        if body.0.is_empty() {
            return html! { p.entry.(class) { b { (title) } } };
        }
        let is_open = is_noted || matches!(entry.kind, EntryKind::ToolError | EntryKind::Failure);
        let preview = match leaves.first() {
            Some(leaf) if entry.kind != EntryKind::Instructions => self.texts.preview(leaf),
            _ => String::new(),
        };
        html! {
            details.entry.(class) open[is_open] {
                summary {
                    b { (title) } span { (preview) }
                    @if entry.tokens > 0 { small { (display::tokens(turn, entry.tokens)) } }
                }
                (body)
            }
        }
    }

    fn body(&mut self, turn: TurnId, entry: &Entry, leaves: &[&Arc<Section>]) -> Markup {
        if matches!(entry.kind, EntryKind::Failure | EntryKind::Compaction) {
            return html! { pre { (visible_block(&self.review.secrets.text(&entry.text))) } };
        }
        if !entry.before.is_empty() && !entry.text.is_empty() {
            return self.texts.change(&entry.before, &entry.text, turn);
        }
        let is_list = entry.kind == EntryKind::Instructions && leaves.len() > 1;
        // Every conversation may start with the same hundred tools.
        if is_list
            && let Some(link) = entry
                .section
                .as_ref()
                .and_then(|group| self.as_listed(group))
        {
            return html! { p.again { (link) } };
        }
        html! {
            @for leaf in leaves.iter().filter(|leaf| !leaf.text.is_empty()) {
                @if is_list { h4 { (self.label(&leaf.id)) } }
                (self.texts.leaf(leaf, turn))
            }
        }
    }
}

/// Says so where a turn does not simply follow the one above it.
fn continuation(turn: &Turn, earlier: Option<TurnId>, above: Option<TurnId>) -> Markup {
    html! {
        @match earlier {
            None => {
                @if turn.predecessor.is_some() {
                    p.aside { "Earlier turns are not in this report. This is all that the turn was sent." }
                }
            }
            Some(id) => {
                @if earlier != turn.predecessor {
                    p.aside {
                        "The turns since " a href=(link_to_turn(id)) { "turn " (id) }
                        " are not in this report. This is what differs from that one."
                    }
                } @else if earlier != above {
                    p.aside { "It continues from " a href=(link_to_turn(id)) { "turn " (id) } "." }
                }
            }
        }
    }
}

/// The leaves whose text the entry stands for. The first `shared` messages hold none of them.
fn leaves_of<'a>(entry: &'a Entry, turn: &'a Turn, shared: usize) -> Vec<&'a Arc<Section>> {
    let Some(section) = &entry.section else {
        return Vec::new();
    };
    if entry.kind == EntryKind::Instructions {
        return section.leaves().filter(|leaf| leaf.is_sent()).collect();
    }
    if entry.kind == EntryKind::PromptChange || section.text == entry.text {
        return vec![section];
    }
    let recent = turn.leaves_after(shared).chain(turn.reply_leaves());
    recent
        .filter(|leaf| leaf.same_part(section) && leaf.is_sent())
        .collect()
}

fn is_about(placed: &PlacedNote, leaves: &[&Arc<Section>]) -> bool {
    leaves.iter().any(|leaf| placed.section() == Some(&leaf.id))
}
