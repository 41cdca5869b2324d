//! A turn's tree of sections. Rows that an earlier tree has are folded into a link to it, so the page
//! grows with what is new in each turn, and not with its history.

use std::cmp::Reverse;
use std::fmt::Display;
use std::sync::Arc;

use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::Page;
use crate::analysis::Ages;
use crate::display;
use crate::export::review::caveats;
use crate::model::{Area, Basis, Fact, Section, Status, Turn, TurnId, hash_of};
use crate::text::counted;

/// A longer run of rows that are listed already becomes one row.
const LONGEST_REPEATED: usize = 2;
const LARGEST_NAMED: usize = 3;

/// The rows that the page has so far.
#[derive(Default)]
pub struct Listed {
    /// By the hash of all that a row and its children show.
    rows: FxHashMap<u64, Listing>,
    /// Those hashes by the section's address. The `Arc` is held so that the address is not reused.
    hashes: FxHashMap<*const Section, (Arc<Section>, u64)>,
    /// The largest messages of each turn, which the next one goes on from.
    largest: FxHashMap<TurnId, Vec<Arc<Section>>>,
    ages: Ages,
}

#[derive(Clone, Copy)]
struct Listing {
    number: usize,
    turn: TurnId,
}

impl Listed {
    fn hash(&mut self, section: &Arc<Section>) -> u64 {
        if let Some((_, hash)) = self.hashes.get(&Arc::as_ptr(section)) {
            return *hash;
        }
        let facts = (&section.source, &section.trust, &section.reason);
        let own = (
            &section.id,
            section.text.fingerprint(),
            section.status,
            section.cost,
        );
        let mut hash = hash_of((own, facts));
        for child in section.children.iter() {
            hash = hash_of((hash, self.hash(child)));
        }
        self.hashes
            .insert(Arc::as_ptr(section), (section.clone(), hash));
        hash
    }

    fn find(&mut self, section: &Arc<Section>) -> Option<Listing> {
        let hash = self.hash(section);
        self.rows.get(&hash).copied()
    }

    /// Returns the row's anchor.
    fn add(&mut self, section: &Arc<Section>, turn: TurnId) -> String {
        let hash = self.hash(section);
        let number = self.rows.len() + 1;
        self.rows.insert(hash, Listing { number, turn });
        format!("row-{number}")
    }
}

impl Page<'_> {
    /// The first `shared` messages are those of the earlier turn on the page.
    pub(super) fn tree(&mut self, turn: &Turn, shared: usize) -> Markup {
        self.listed.ages.move_to(self.review.trace, turn);
        let mut roots = display::rows(turn);
        roots.extend(turn.reply.iter().map(|reply| reply.section.clone()));
        let caveats = caveats(turn);
        html! {
            details.tree {
                summary { "What the model saw" }
                @if !caveats.is_empty() { p.aside { (self.label(&caveats.join(" · "))) } }
                (self.largest(turn, shared))
                div.row.head {
                    span { "Section" } span { "Source" } span { "Trust" } span { "Reason" } span { "Tokens" }
                }
                @for root in &roots {
                    @if root.area == Some(Area::Messages) {
                        (self.history(turn, root, shared))
                    } @else {
                        (self.section(turn, root, ""))
                    }
                }
            }
        }
    }

    /// A link to the tree that has this section, if one does.
    pub(super) fn as_listed(&mut self, section: &Arc<Section>) -> Option<Markup> {
        let row = self.listed.find(section)?;
        Some(html! { a href={ "#row-" (row.number) } { "as in turn " (row.turn) } })
    }

    fn largest(&mut self, turn: &Turn, shared: usize) -> Markup {
        let mut largest = Vec::new();
        let mut skipped = 0;
        if let Some(earlier) = self.review.earlier(turn)
            && earlier.history().len() == shared
            && let Some(known) = self.listed.largest.get(&earlier.id)
        {
            largest = known.clone();
            skipped = shared;
        }
        let new = turn
            .history()
            .iter()
            .skip(skipped)
            .flat_map(Section::leaves);
        largest.extend(
            new.filter(|leaf| leaf.is_sent() && !leaf.text.is_empty())
                .cloned(),
        );
        largest.sort_by_key(|leaf| Reverse(leaf.tokens()));
        largest.truncate(LARGEST_NAMED);
        self.listed.largest.insert(turn.id, largest.clone());
        html! {
            // A short history is listed in full, so it needs no summary.
            @if shared > LARGEST_NAMED {
                p.aside {
                    "Largest messages:"
                    @for leaf in &largest {
                        " " a href=(self.texts.link(&leaf.text)) { (self.label(&leaf.id)) }
                        " (" (display::tokens(turn, leaf.tokens())) ")"
                    }
                }
            }
        }
    }

    /// The messages. Those that are shared are not looked at one by one.
    fn history(&mut self, turn: &Turn, group: &Arc<Section>, shared: usize) -> Markup {
        let messages = &group.children;
        let folded = if shared > LONGEST_REPEATED { shared } else { 0 };
        let rest: Vec<_> = messages.iter().skip(folded).collect();
        html! {
            div.row { (self.cells(turn, group, html! { (self.label(&group.id)) })) }
            div.children {
                @if folded > 0 {
                    @let tokens = group.tokens() - sent_tokens(&rest);
                    (self.fold(turn, [&messages[0], &messages[folded - 1]], folded, tokens, &group.id))
                }
                (self.siblings(turn, &rest, &group.id))
            }
        }
    }

    fn siblings(&mut self, turn: &Turn, sections: &[&Arc<Section>], parent: &str) -> Markup {
        let mut rows = Vec::new();
        let mut rest = sections;
        while let Some(first) = rest.first() {
            let listed = rest
                .iter()
                .take_while(|section| self.listed.find(section).is_some())
                .count();
            if listed > LONGEST_REPEATED {
                let tokens = sent_tokens(&rest[..listed]);
                rows.push(self.fold(turn, [*first, rest[listed - 1]], listed, tokens, parent));
                rest = &rest[listed..];
            } else {
                rows.push(self.section(turn, first, parent));
                rest = &rest[1..];
            }
        }
        html! { @for row in rows { (row) } }
    }

    /// One row for a run of sections, given by its first and its last.
    fn fold(
        &mut self,
        turn: &Turn,
        ends: [&Arc<Section>; 2],
        count: usize,
        tokens: i64,
        parent: &str,
    ) -> Markup {
        let [first, last] = ends.map(|section| self.name(section, parent));
        html! {
            div.row.fold {
                span { (first) " … " (last) }
                span {
                    (counted(count, "section"))
                    @if let Some(row) = self.listed.find(ends[0]) {
                        ", " a href={ "#row-" (row.number) } { "listed from turn " (row.turn) " on" }
                    }
                }
                span { (display::tokens(turn, tokens)) }
            }
        }
    }

    fn section(&mut self, turn: &Turn, section: &Arc<Section>, parent: &str) -> Markup {
        let name = self.name(section, parent);
        let has_text = section.is_leaf() && !section.text.is_empty();
        if !section.is_leaf()
            && let Some(link) = self.as_listed(section)
        {
            return html! { div.row { (self.cells(turn, section, html! { (name) " " small { (link) } })) } };
        }
        let id = match self.listed.find(section) {
            Some(_) => None,
            None => Some(self.listed.add(section, turn.id)),
        };
        if has_text && self.texts.is_written(&section.text) {
            let link = html! { a href=(self.texts.link(&section.text)) { (name) } };
            return html! { div.row id=[id] { (self.cells(turn, section, link)) } };
        }
        let cells = self.cells(turn, section, html! { (name) });
        if has_text {
            return html! {
                details id=[id] { summary.row { (cells) } (self.texts.leaf(section, turn.id)) }
            };
        }
        let children: Vec<_> = section.children.iter().collect();
        html! {
            div.row id=[id] { (cells) }
            @if !children.is_empty() {
                div.children { (self.siblings(turn, &children, &section.id)) }
            }
        }
    }

    /// The id is redacted whole, since a pattern may match across the parent's part of it.
    fn name(&self, section: &Section, parent: &str) -> String {
        if let Some(name) = display::accounting_name(section) {
            return name.to_owned();
        }
        let id = self.label(&section.id);
        if *id == *section.id {
            display::label(section, parent).to_owned()
        } else {
            id
        }
    }

    fn cells(&self, turn: &Turn, section: &Section, name: Markup) -> Markup {
        // Groups get no mark, since working it out would read all of their history.
        let has_text = section.is_leaf() && !section.text.is_empty();
        let mark = has_text.then(|| self.listed.ages.mark(section)).flatten();
        html! {
            span {
                (name)
                @if section.status != Status::Sent { " " span.sign { (section.status) } }
                @if let Some(change) = mark { " " span.sign { (change.as_str()) } }
            }
            (self.fact(&section.source))
            @if display::has_mixed_trust(section) { i { "mixed" } } @else { (self.fact(&section.trust)) }
            @match &section.reason {
                Some(reason) => { (self.fact(reason)) }
                None => { span {} }
            }
            span { (display::tokens(turn, section.tokens())) }
        }
    }

    fn fact(&self, fact: &Fact<impl Display>) -> Markup {
        let value = self.label(&display::quiet_fact(fact));
        html! {
            @if fact.basis == Basis::Inferred { i { (value) } } @else { span { (value) } }
        }
    }
}

fn sent_tokens(sections: &[&Arc<Section>]) -> i64 {
    sections.iter().map(|section| section.sent_tokens()).sum()
}
