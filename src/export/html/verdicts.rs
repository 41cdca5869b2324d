//! The tally of a review, with examples of each tag, and a conversation's verdict as signs.

use maud::{Markup, html};

use super::Page;
use crate::export::tally::{Example, Outcome};
use crate::model::ThreadId;
use crate::notes::Verdict;
use crate::text::{visible, visible_block};

impl Page<'_> {
    pub(super) fn tally(&self, outcome: &Outcome) -> Markup {
        let groups = || (1..).zip(&outcome.groups);
        html! {
            p.tally { (outcome.tally) "." }
            @if !outcome.groups.is_empty() {
                table.tags {
                    tr.head { td { "Tag" } td.right { "Conversations" } td.right { "Of the reviewed" } td {} }
                    @for (number, group) in groups() {
                        tr {
                            td { a href={ "#tag-" (number) } { (visible(&group.title)) } }
                            td.right { (group.count) }
                            td.right { (group.share) }
                            td { progress max=(outcome.tally.reviewed) value=(group.count) {} }
                        }
                    }
                }
            }
            @for (number, group) in groups() {
                article.card id={ "tag-" (number) } {
                    h3 {
                        (visible(&group.title)) " "
                        small { (group.examples.len()) " of " (group.count) " shown" }
                    }
                    @for example in &group.examples { (example_of(example)) }
                }
            }
        }
    }

    pub(super) fn verdict_sign(&self, thread: &ThreadId) -> Markup {
        html! {
            @if let Some(verdict) = self.review.verdicts.of(thread).verdict {
                " " span.sign.passed[verdict == Verdict::Pass].wrong[verdict == Verdict::Fail] {
                    (verdict.as_str())
                }
            }
        }
    }

    /// What each reviewer said of a conversation.
    pub(super) fn reviews(&self, thread: &ThreadId) -> Markup {
        html! {
            @for mark in self.review.verdicts.marks_on(thread) {
                p.aside { (self.label(&mark.signed())) }
            }
        }
    }
}

fn example_of(example: &Example) -> Markup {
    html! {
        div.example {
            a href={ "#from-" (example.first) } { (visible(&example.thread)) }
            " " small { (visible(&example.reviews.join(" · "))) }
            dl {
                @for (label, text) in example.lines() {
                    dt { (label) } dd dir="auto" { (visible_block(text)) }
                }
            }
        }
    }
}
