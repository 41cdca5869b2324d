//! What the page opens on: verdicts, flagged turns, findings, experiments and notes, then the contents.

use std::sync::Arc;

use maud::{Markup, html};

use super::{Conversation, Page, link_to_turn};
use crate::analysis::has_tool_error;
use crate::checks::Finding;
use crate::export::evidence::Evidence;
use crate::export::tally::Outcome;
use crate::model::{Turn, TurnId};
use crate::notes::{Note, PlacedNote};
use crate::text::{counted, visible_block};
use crate::transcript::asked_of;

/// More findings than this would bury the rest of the page, so the others are folded.
const FINDINGS_IN_VIEW: usize = 10;

impl Page<'_> {
    pub(super) fn opening(&mut self, conversations: &[Conversation]) -> Markup {
        let review = self.review;
        let notes = review.notes.iter().copied();
        let (flagged, others): (Vec<_>, Vec<_>) = notes.partition(|placed| placed.note.flagged);
        let outcome = Outcome::of(review);
        let parts = [
            (
                "verdicts",
                "Verdicts",
                outcome.as_ref().map_or(0, |it| it.tally.reviewed),
                html! { @if let Some(outcome) = &outcome { (self.tally(outcome)) } },
            ),
            (
                "flagged",
                "Flagged",
                flagged.len(),
                self.note_cards(&flagged),
            ),
            (
                "findings",
                "Findings",
                review.findings.len(),
                self.finding_cards(),
            ),
            (
                "experiments",
                "Experiments",
                review.results.len(),
                self.result_cards(),
            ),
            ("notes", "Notes", others.len(), self.note_cards(&others)),
        ];
        let parts: Vec<_> = parts
            .into_iter()
            .filter(|(_, _, count, _)| *count > 0)
            .collect();
        html! {
            header {
                h1 { (self.label(&review.title())) }
                p {
                    (review.summary())
                    @if review.secrets.are_kept() { " " strong.wrong { "Credentials are not redacted." } }
                }
                p.aside {
                    "A turn is one call to the model. Numbers at the right are tokens, and ~ marks an estimate. "
                    "Under “What the model saw”, " i { "italics" } " are inferred and = is a match to a file."
                }
            }
            @for (id, heading, _, cards) in &parts {
                h2 id=(id) { (heading) }
                (cards)
            }
            nav {
                @for (id, heading, count, _) in &parts {
                    a.part href={ "#" (id) } { (heading) " " small { (count) } }
                }
                @match conversations {
                    [only] => { (self.turn_links(only)) }
                    _ => { (self.conversation_links(conversations)) }
                }
            }
        }
    }

    fn note_cards(&mut self, notes: &[&PlacedNote]) -> Markup {
        html! {
            @for placed in notes {
                article.card {
                    h3 { (self.place(placed.turn(), &placed.place())) }
                    div.beside {
                        (self.note(&placed.note))
                        div {
                            @for evidence in self.review.evidence_for_note(placed) {
                                (self.quotation(&evidence))
                            }
                        }
                    }
                }
            }
        }
    }

    pub(super) fn note(&self, note: &Note) -> Markup {
        html! {
            aside.note.flagged[note.flagged] {
                p {
                    b { @if note.flagged { "⚑ Flagged" } @else { "Note" } }
                    " " small { (self.label(&note.byline())) }
                }
                @if !note.text.is_empty() {
                    p.words dir="auto" { (visible_block(&self.review.secrets.text(&note.text))) }
                }
            }
        }
    }

    fn finding_cards(&mut self) -> Markup {
        let review = self.review;
        let findings = review.findings.iter().enumerate();
        let cards: Vec<_> = findings
            .map(|(place, finding)| self.finding_card(place, finding))
            .collect();
        let (first, rest) = cards.split_at(cards.len().min(FINDINGS_IN_VIEW));
        html! {
            @for card in first { (card) }
            @if !rest.is_empty() {
                details.more {
                    summary { (counted(rest.len(), "more finding")) }
                    @for card in rest { (card) }
                }
            }
        }
    }

    fn finding_card(&mut self, place: usize, finding: &Finding) -> Markup {
        html! {
            article.card id={ "finding-" (place + 1) } {
                h3 {
                    span.check.wrong[finding.is_error()] { (finding.check) }
                    " " (self.place(finding.turn(), &finding.place()))
                    @if !finding.is_error() { " " small { "may be intended" } }
                }
                p { (visible_block(&self.review.message_of(finding))) }
                @if let Some(evidence) = self.review.evidence_for_finding(finding) {
                    (self.quotation(&evidence))
                }
            }
        }
    }

    fn result_cards(&self) -> Markup {
        html! {
            @for placed in &self.review.results {
                article.card {
                    h3 {
                        a href=(link_to_turn(placed.turn)) { "turn " (placed.turn) }
                        " " (self.label(&placed.result.title()))
                    }
                    (self.review.report_of(placed).html())
                }
            }
        }
    }

    fn place(&self, turn: Option<TurnId>, place: &str) -> Markup {
        html! {
            @match turn {
                Some(turn) => { a href=(link_to_turn(turn)) { (self.label(place)) } }
                None => { (self.label(place)) }
            }
        }
    }

    fn quotation(&mut self, evidence: &Evidence) -> Markup {
        let Evidence { leaf, text, marked } = evidence;
        html! {
            figure {
                figcaption {
                    a href=(self.texts.link(&leaf.text)) { (self.label(&leaf.id)) }
                    " · " (self.label(&leaf.source.value.to_string()))
                    @if !leaf.is_sent() { " · " b { (leaf.status) } }
                }
                pre {
                    (visible_block(&text[..marked.start]))
                    @if !marked.is_empty() { mark { (visible_block(&text[marked.clone()])) } }
                    (visible_block(&text[marked.end..]))
                }
            }
        }
    }

    /// The turns in which the person speaks, or that have a sign.
    fn turn_links(&mut self, conversation: &Conversation) -> Markup {
        html! {
            a.part href={ "#from-" (conversation[0].id) } {
                "Transcript " small { (counted(conversation.len(), "turn")) }
            }
            @for turn in conversation {
                @let asked = self.asked(turn);
                @let signs = self.signs(std::slice::from_ref(turn));
                @if asked.is_some() || !signs.0.is_empty() {
                    a href=(link_to_turn(turn.id)) {
                        small { (turn.id) } (signs) " " (asked.unwrap_or_default())
                    }
                }
            }
        }
    }

    fn conversation_links(&mut self, conversations: &[Conversation]) -> Markup {
        html! {
            p.part { "Conversations " small { (conversations.len()) } }
            @for conversation in conversations {
                @let first = conversation[0];
                a href={ "#from-" (first.id) } {
                    @if first.delegation.is_some() { "↳ " }
                    small { (self.label(&first.thread.to_string())) }
                    (self.verdict_sign(&first.thread))
                    (self.signs(conversation))
                    " " (self.asked(first).unwrap_or_default())
                }
            }
        }
    }

    fn asked(&mut self, turn: &Turn) -> Option<String> {
        Some(self.texts.preview(asked_of(turn)?))
    }

    /// Whether any of the turns has a note or a tool's error, or is its conversation's first with a finding.
    fn signs(&self, turns: &[&Arc<Turn>]) -> Markup {
        let has_note = turns.iter().any(|turn| self.notes.contains_key(&turn.id));
        let has_finding = turns
            .iter()
            .any(|turn| self.findings.contains_key(&turn.id));
        html! {
            @if has_note { " " span.sign { "note" } }
            @if has_finding { " " span.sign.wrong { "finding" } }
            @if turns.iter().any(|turn| has_tool_error(turn)) { " " span.sign.wrong { "tool error" } }
        }
    }
}
