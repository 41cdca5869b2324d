//! The prompt's text on the page. Each text is written once, and linked to wherever it comes again.

use maud::{Markup, html};
use rustc_hash::FxHashMap;

use crate::export::secrets::Secrets;
use crate::model::{Section, SectionId, Text, TurnId, hash_of};
use crate::text::{Edit, PATIENCE, clip, counted, line_diff, visible_block};
use crate::transcript::{LaidOutLine, changed_lines, lines_of, preview};

/// A text up to this many bytes is repeated, since a link to it would save nothing.
const SHORT: usize = 240;
/// A new version of instructions this long links to the lines that it shares with the first.
const LONG_INSTRUCTIONS: usize = 2048;
const PREVIEW_CELLS: usize = 110;

/// Where a text is on the page.
#[derive(Clone, Copy)]
struct Home {
    /// Anchors are counted, since a hash would let a reader confirm a guess at what was redacted.
    number: usize,
    /// `None` until it is written.
    turn: Option<TurnId>,
}

pub struct Texts<'a> {
    secrets: &'a Secrets,
    /// By fingerprint.
    homes: FxHashMap<u64, Home>,
    previews: FxHashMap<u64, String>,
    /// The first long instructions that each section had.
    first_versions: FxHashMap<SectionId, Text>,
}

impl<'a> Texts<'a> {
    pub fn new(secrets: &'a Secrets) -> Texts<'a> {
        Texts {
            secrets,
            homes: FxHashMap::default(),
            previews: FxHashMap::default(),
            first_versions: FxHashMap::default(),
        }
    }

    /// The link to a text that has been written, or will be.
    pub fn link(&mut self, text: &Text) -> String {
        format!("#text-{}", self.home(text.fingerprint()).number)
    }

    pub fn is_written(&self, text: &Text) -> bool {
        let home = self.homes.get(&text.fingerprint());
        home.is_some_and(|home| home.turn.is_some())
    }

    /// One line that says what the leaf holds.
    pub fn preview(&mut self, leaf: &Section) -> String {
        let make = || {
            let mut clean = self.secrets.leaf(leaf);
            // A tool's description would be taken from the part, which is not redacted.
            if clean.is_tool_definition() {
                clean.part = None;
            }
            clip(&preview(&clean), PREVIEW_CELLS)
        };
        let previews = self.previews.entry(leaf.text.fingerprint());
        previews.or_insert_with(make).clone()
    }

    /// The leaf's text laid out, or else a link to where it is.
    pub fn leaf(&mut self, leaf: &Section, turn: TurnId) -> Markup {
        let key = leaf.text.fingerprint();
        if leaf.text.len() > SHORT && self.is_written(&leaf.text) {
            let preview = self.preview(leaf);
            return html! { p.again { (preview) " " (self.link_back(key, "whole text")) } };
        }
        let body = match self.first_version(leaf) {
            Some(first) => self.new_version(&first, &leaf.text),
            None => lines(&lines_of(&self.secrets.leaf(leaf))),
        };
        html! { pre id=[self.settle(key, turn)] { (body) } }
    }

    /// The lines that differ between two versions of a section.
    pub fn change(&mut self, before: &Text, after: &Text, turn: TurnId) -> Markup {
        let key = hash_of((before.fingerprint(), after.fingerprint()));
        let Some(id) = self.settle(key, turn) else {
            return html! { p.again { (self.link_back(key, "the same change as")) } };
        };
        let [before, after] = [before, after].map(|text| self.secrets.shared_text(text));
        html! { pre id=(id) { (lines(&changed_lines(&before, &after))) } }
    }

    fn home(&mut self, key: u64) -> &mut Home {
        let number = self.homes.len() + 1;
        self.homes.entry(key).or_insert(Home { number, turn: None })
    }

    /// Records that the text is written in this turn, and returns its anchor. `None` if it is
    /// already written.
    fn settle(&mut self, key: u64, turn: TurnId) -> Option<String> {
        let home = self.home(key);
        if home.turn.is_some() {
            return None;
        }
        home.turn = Some(turn);
        Some(format!("text-{}", home.number))
    }

    fn link_back(&mut self, key: u64, words: &str) -> Markup {
        let home = *self.home(key);
        html! {
            a href={ "#text-" (home.number) } {
                (words)
                @if let Some(turn) = home.turn { " in turn " (turn) }
            }
        }
    }

    /// The first version of these long instructions on the page. `None` if this is the first.
    fn first_version(&mut self, leaf: &Section) -> Option<Text> {
        if !leaf.is_instruction() || leaf.text.len() < LONG_INSTRUCTIONS {
            return None;
        }
        let first = self.first_versions.get(&leaf.id).cloned();
        if first.is_none() {
            self.first_versions
                .insert(leaf.id.clone(), leaf.text.clone());
        }
        first
    }

    /// Writes the lines that differ from `first`, and links to the rest. A prompt with the time or
    /// a name in it differs on every call, but only in a line or two.
    fn new_version(&mut self, first: &Text, text: &Text) -> Markup {
        let clean = [first, text].map(|text| self.secrets.shared_text(text));
        let mut lines = line_diff(&clean[0], &clean[1], PATIENCE);
        lines.retain(|(edit, _)| *edit != Edit::Removed);
        html! {
            @for run in lines.chunk_by(|one, next| one.0 == next.0) {
                @let bytes = run.iter().map(|(_, line)| line.len()).sum::<usize>();
                @if run[0].0 == Edit::Equal && bytes > SHORT {
                    @let words = format!("⋯ {} as", counted(run.len(), "line"));
                    (self.link_back(first.fingerprint(), &words)) "\n"
                } @else {
                    @for (_, line) in run { (visible_block(line)) "\n" }
                }
            }
        }
    }
}

fn lines(lines: &[LaidOutLine]) -> Markup {
    html! {
        @for line in lines {
            @let label = visible_block(&line.label);
            @let text = visible_block(&line.text);
            @match line.kind {
                Edit::Added => { ins { (label) (text) "\n" } }
                Edit::Removed => { del { (label) (text) "\n" } }
                Edit::Equal => {
                    @if label.trim().is_empty() { (label) } @else { i { (label) } }
                    (text) "\n"
                }
            }
        }
    }
}
