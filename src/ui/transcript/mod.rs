//! The conversation, read in order: what the person said, what the model ran, and what came back.

mod cache;
mod rows;

pub use cache::Conversation;
use cache::{RowAt, RowCache};
use ratatui::layout::{Position, Rect};
use rows::TranscriptRow;
pub use rows::sign_of;

use super::action::{Motion, Way};
use super::theme::Tone;
use super::timeline::{Badge, Timeline};
use super::widgets::Canvas;
use super::widgets::layout::within_border;
use crate::analysis::Query;
use crate::model::TurnId;
use crate::transcript::Entry;

#[derive(Default)]
pub struct TranscriptView {
    cache: RowCache,
    cursor: RowAt,
    top: RowAt,
    /// Whether the cursor has jumped, so that it is to be shown with what follows it.
    has_jumped: bool,
    height: usize,
    /// The cells for a turn's number.
    digits: usize,
    on_screen: Vec<(RowAt, TranscriptRow)>,
}

impl TranscriptView {
    /// The turn that the cursor is in.
    pub fn turn(&self) -> TurnId {
        self.cursor.turn
    }

    pub fn selected(&mut self, of: Conversation) -> &Entry {
        &self.cache.entries(of, self.cursor.turn)[self.cursor.entry]
    }

    /// Goes to the turn's first entry that is wanted, or else to its first.
    pub fn open_at(&mut self, of: Conversation, turn: TurnId, is_wanted: impl Fn(&Entry) -> bool) {
        let entry = self.cache.entries(of, turn).iter().position(is_wanted);
        self.cursor = RowAt {
            turn,
            entry: entry.unwrap_or(0),
            row: 0,
        };
        self.has_jumped = true;
    }

    pub fn go(&mut self, of: Conversation, motion: Motion) {
        let rows = motion.rows(self.height);
        let way = if rows < 0 { Way::Back } else { Way::Forward };
        match (motion, of.turns) {
            (Motion::Edge(Way::Back), [first, ..]) => self.open_at(of, *first, |_| true),
            (Motion::Edge(Way::Forward), [.., last]) => {
                self.cursor = self.cache.last_entry(of, *last)
            }
            (Motion::Edge(_), _) => {}
            (Motion::Rows(1 | -1), _) => self.step(of, way),
            _ => {
                self.top = self.cache.walk(of, self.top, way, rows.unsigned_abs());
                self.cursor = self.cache.walk(of, self.cursor, way, rows.unsigned_abs());
            }
        }
    }

    /// Goes to the first match in the last wanted entry up to the end of `turn`. False if there is none.
    pub fn find_up_to(
        &mut self,
        of: Conversation,
        turn: TurnId,
        query: &Query,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> bool {
        for &turn in of.turns.iter().rev().filter(|id| **id <= turn) {
            if let Some(entry) = self.cache.entries(of, turn).iter().rposition(&is_wanted) {
                let row = 0;
                let matches = self.matches_in(of, RowAt { turn, entry, row }, query);
                return self.jump_to(matches.first());
            }
        }
        false
    }

    /// Goes to the next row that has a match, going round. False if none has.
    pub fn find(&mut self, of: Conversation, query: &Query, way: Way) -> bool {
        let start = self.cursor;
        if of.turns.binary_search(&start.turn).is_err() {
            return false;
        }
        let mut matches = self.matches_in(of, start, query);
        matches.retain(|at| match way {
            Way::Forward => at.row > start.row,
            Way::Back => at.row < start.row,
        });
        let mut at = start;
        while matches.is_empty() {
            at = self.cache.next_entry(of, at, way);
            matches = self.matches_in(of, at, query);
            if (at.turn, at.entry) == (start.turn, start.entry) {
                break;
            }
        }
        self.jump_to(match way {
            Way::Forward => matches.first(),
            Way::Back => matches.last(),
        })
    }

    /// The rows of an entry that have a match, for which it is unfolded.
    fn matches_in(&mut self, of: Conversation, at: RowAt, query: &Query) -> Vec<RowAt> {
        let entry = &self.cache.entries(of, at.turn)[at.entry];
        if query.first(&entry.text).is_none() {
            return Vec::new();
        }
        if !self.cache.is_unfolded(at) {
            self.cache.set_unfolded(at, true);
        }
        let rows = self.cache.rows(of, at);
        let has_match = |row: &usize| rows[*row].iter().any(|it| query.first(&it.0).is_some());
        let mut found = Vec::from_iter((0..rows.len()).filter(has_match));
        // A match may be split over two rows.
        if found.is_empty() {
            found.push(0);
        }
        found.into_iter().map(|row| RowAt { row, ..at }).collect()
    }

    fn jump_to(&mut self, at: Option<&RowAt>) -> bool {
        let Some(at) = at else { return false };
        self.cursor = *at;
        self.top.row = 0;
        self.has_jumped = true;
        true
    }

    /// Goes to the next entry, but by less than a screen, so that no text is skipped.
    fn step(&mut self, of: Conversation, way: Way) {
        let mut at = self.cursor;
        for _ in 0..self.height.saturating_sub(3).max(1) {
            let Some(next) = self.cache.beside(of, at, way) else {
                return;
            };
            at = next;
            if at.row == 0 {
                break;
            }
        }
        self.cursor = at;
    }

    /// `None` folds what is unfolded, and unfolds what is folded.
    pub fn unfold(&mut self, is_unfolded: Option<bool>) {
        let is_unfolded = is_unfolded.unwrap_or(!self.cache.is_unfolded(self.cursor));
        self.cache.set_unfolded(self.cursor, is_unfolded);
        self.go_to_titles();
    }

    pub fn unfold_all(&mut self, are_unfolded: bool) {
        self.cache.set_all_unfolded(are_unfolded);
        self.go_to_titles();
    }

    /// Moves to the entries' first rows, since other rows may be gone after a new layout.
    fn go_to_titles(&mut self) {
        self.cursor.row = 0;
        self.top.row = 0;
    }

    /// A click selects an entry, and one on the selected entry folds or unfolds it.
    pub fn click(&mut self, at: Position, pane: Rect) {
        let area = within_border(pane);
        if !area.contains(at) {
            return;
        }
        match self.on_screen.get(usize::from(at.y - area.y)) {
            Some((clicked, _)) if self.is_selected(*clicked) => self.unfold(None),
            Some((clicked, _)) => self.cursor = RowAt { row: 0, ..*clicked },
            None => {}
        }
    }

    pub fn fit(&mut self, of: Conversation, pane: Rect, is_verbatim: bool) {
        let area = within_border(pane);
        self.height = area.height.into();
        self.digits = of.trace.turns.len().to_string().len();
        if self.cache.set_form(
            usize::from(area.width).saturating_sub(self.digits + 4),
            is_verbatim,
        ) {
            self.go_to_titles();
        }
        let outdated = self.cache.forget_outdated(of);
        if outdated.contains(&self.cursor.turn) || outdated.contains(&self.top.turn) {
            self.go_to_titles();
        }
        self.scroll_to_cursor(of);
        self.on_screen.clear();
        let mut next = Some(self.top);
        while let Some(at) = next
            && self.on_screen.len() < self.height
        {
            self.on_screen
                .push((at, self.cache.rows(of, at)[at.row].clone()));
            next = self.cache.beside(of, at, Way::Forward);
        }
    }

    /// Scrolls as little as shows the cursor and the rest of its entry.
    fn scroll_to_cursor(&mut self, of: Conversation) {
        let last_line = self.height.saturating_sub(1);
        let rest = self.cache.rows(of, self.cursor).len() - 1 - self.cursor.row;
        let highest = self
            .cache
            .walk(of, self.cursor, Way::Back, last_line.saturating_sub(rest));
        let is_here =
            self.top.turn == self.cursor.turn || of.turns.binary_search(&self.top.turn).is_ok();
        let is_in_view = is_here && (highest..=self.cursor).contains(&self.top);
        if !is_in_view && (self.has_jumped || !is_here) {
            self.top = self.cache.walk(of, self.cursor, Way::Back, self.height / 3);
        }
        self.has_jumped = false;
        self.top = self.top.clamp(highest, self.cursor);
        // Near the end of the conversation, scroll back until the pane is full.
        let bottom = self.cache.walk(of, self.top, Way::Forward, last_line);
        self.top = self.cache.walk(of, bottom, Way::Back, last_line);
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas,
        pane: Rect,
        title: &str,
        timeline: &Timeline,
        focused: bool,
    ) {
        let form = if self.cache.is_verbatim() {
            " as sent; V lays out "
        } else {
            " laid out; V as sent "
        };
        let border = canvas
            .titled(pane, title, focused)
            .title_bottom(canvas.span(Tone::Dim, form));
        canvas.render(border, pane);
        let area = within_border(pane);
        for (line, (at, row)) in self.on_screen.iter().enumerate() {
            let pointer = if *at == self.cursor {
                ">"
            } else if self.is_selected(*at) && !row.is_empty() {
                "▏"
            } else {
                " "
            };
            let starts_turn = at.entry == 0 && at.row == 0;
            let number = if starts_turn {
                at.turn.to_string()
            } else {
                String::new()
            };
            let mut spans = vec![
                canvas.span(Tone::Accent, pointer),
                canvas.span(Tone::Dim, &format!("{number:>0$}", self.digits)),
            ];
            // The other badges of a turn have entries of their own.
            let mut badges = if starts_turn {
                timeline.badges(at.turn)
            } else {
                Vec::new()
            };
            badges.retain(|badge| matches!(badge, Badge::Finding | Badge::Note));
            let (sign, tone) = badges
                .first()
                .map_or((" ", Tone::Text), |badge| badge.look());
            spans.push(canvas.span(tone, &format!("{sign} ")));
            for (text, tone) in row {
                spans.extend(canvas.searched(*tone, text));
            }
            canvas.line(area, line, spans);
            if *at == self.cursor {
                canvas.select_in(area, line, focused);
            }
        }
    }

    fn is_selected(&self, at: RowAt) -> bool {
        at.turn == self.cursor.turn && at.entry == self.cursor.entry
    }
}
