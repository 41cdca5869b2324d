//! Editable text. The only file that knows the editor widget.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};
use unicode_segmentation::UnicodeSegmentation;

use super::layout::to_u16;
use crate::text::stand_in;
use crate::ui::keys;

const UNDO_STEPS: usize = 10_000;
/// The widget wraps the whole text on each key. Past this size, finding words would drop frames.
const LONGEST_WRAPPED_BY_WORD: usize = 32 * 1024;
/// The widget does not draw invisible characters, so each is swapped for a private-use character
/// from here on, and swapped back when the text is read.
const FIRST_PROXY: u32 = 0x10_0000;

pub struct TextField {
    area: TextArea<'static>,
    /// What each proxy character stands for.
    hidden: Vec<char>,
    one_line: bool,
}

impl TextField {
    /// One line, with the cursor at its end.
    pub fn line(text: &str) -> TextField {
        let mut field = TextField::with(text, true);
        field.area.move_cursor(CursorMove::End);
        field
    }

    pub fn page(text: &str) -> TextField {
        let mut field = TextField::with(text, false);
        field
            .area
            .set_wrap_mode(if text.len() > LONGEST_WRAPPED_BY_WORD {
                WrapMode::Glyph
            } else {
                WrapMode::Word
            });
        field
    }

    fn with(text: &str, one_line: bool) -> TextField {
        let mut field = TextField {
            area: TextArea::default(),
            hidden: Vec::new(),
            one_line,
        };
        field.area = TextArea::new(field.hide(text).split('\n').map(str::to_owned).collect());
        field.area.set_max_histories(UNDO_STEPS);
        field.area.set_undo_coalescing(true);
        field.area.set_cursor_line_style(Style::new());
        field.area.set_selection_style(Style::new().reversed());
        // The terminal's own cursor is what input methods follow.
        field.area.set_cursor_render_mode(CursorRenderMode::Hidden);
        field
    }

    fn hide(&mut self, text: &str) -> String {
        let mut shown = String::with_capacity(text.len());
        for grapheme in text.graphemes(true) {
            let is_hidden =
                !matches!(grapheme.as_bytes(), [b' '..=b'~']) && stand_in(grapheme).is_some();
            for c in grapheme.chars() {
                let keeps_its_meaning = c == '\t' || (c == '\n' && !self.one_line);
                if (is_hidden && !keeps_its_meaning && stand_in(&c.to_string()).is_some())
                    || c as u32 >= FIRST_PROXY
                {
                    shown.push(self.proxy_for(c));
                } else {
                    shown.push(c);
                }
            }
        }
        shown
    }

    fn unhide(&self, shown: &str) -> String {
        shown
            .chars()
            .map(|c| self.original(c).unwrap_or(c))
            .collect()
    }

    fn proxy_for(&mut self, c: char) -> char {
        let index = match self.hidden.iter().position(|known| *known == c) {
            Some(index) => index,
            None => {
                self.hidden.push(c);
                self.hidden.len() - 1
            }
        };
        char::from_u32(FIRST_PROXY + index as u32).unwrap_or(c)
    }

    fn original(&self, c: char) -> Option<char> {
        self.hidden
            .get((c as u32).checked_sub(FIRST_PROXY)? as usize)
            .copied()
    }

    /// `line` is counted from 1.
    pub fn go_to_line(&mut self, line: usize) {
        self.area
            .move_cursor(CursorMove::Jump(to_u16(line.saturating_sub(1)), 0));
    }

    /// Moves along the line to where it has the longest start of `words`, if it has their first.
    pub fn go_to_words(&mut self, words: &str) {
        let (row, _) = self.area.cursor();
        let (line, words) = (&self.area.lines()[row], words.trim());
        let ends = words.match_indices(char::is_whitespace).map(|(end, _)| end);
        let starts = ends.chain([words.len()]).map(|end| &words[..end]);
        if let Some(at) = starts.map_while(|start| line.find(start)).last() {
            let column = line[..at].chars().count();
            self.area
                .move_cursor(CursorMove::Jump(to_u16(row), to_u16(column)));
        }
    }

    pub fn go_to_end(&mut self) {
        self.area.move_cursor(CursorMove::Bottom);
        self.area.move_cursor(CursorMove::End);
    }

    pub fn text(&self) -> String {
        let text = self.area.lines().join("\n");
        if self.hidden.is_empty() {
            text
        } else {
            self.unhide(&text)
        }
    }

    /// True if the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (keys::typed(key), key.code) {
            (Some(c), _) if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => {
                self.area.insert_char(c);
                true
            }
            (Some(c), _) => self.insert(&c.to_string()),
            (_, KeyCode::Char('u')) if self.one_line && control => self.area.delete_line_by_head(),
            (_, KeyCode::Enter | KeyCode::Tab | KeyCode::Char('m' | 'j')) if self.one_line => false,
            // A terminal without bracketed paste sends line feeds as Ctrl-J.
            (_, KeyCode::Char('j')) if control => self.insert("\n"),
            (_, KeyCode::Home | KeyCode::End) if control => {
                let moves = if key.code == KeyCode::Home {
                    [CursorMove::Top, CursorMove::Head]
                } else {
                    [CursorMove::Bottom, CursorMove::End]
                };
                for step in moves {
                    self.area.move_cursor(step);
                }
                false
            }
            _ => {
                let mut has_changed = false;
                for _ in 0..self.characters_passed_by(key) {
                    has_changed |= self.area.input(key);
                }
                has_changed
            }
        }
    }

    /// The widget steps by characters, and a letter with its accent or an emoji is several.
    fn characters_passed_by(&self, key: KeyEvent) -> usize {
        let (row, _) = self.area.cursor();
        let (before, after) = self.area.lines()[row].split_at(self.before_cursor().len());
        let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let grapheme = match key.code {
            KeyCode::Backspace | KeyCode::Delete if self.area.is_selecting() => None,
            KeyCode::Left | KeyCode::Backspace if is_plain => before.graphemes(true).next_back(),
            KeyCode::Right | KeyCode::Delete if is_plain => after.graphemes(true).next(),
            _ => None,
        };
        grapheme.map_or(1, |grapheme| grapheme.chars().count())
    }

    /// One undoable insertion. Terminals paste line breaks as CR.
    pub fn paste(&mut self, text: &str) -> bool {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.insert(if self.one_line {
            text.trim_matches('\n')
        } else {
            &text
        })
    }

    pub fn insert(&mut self, text: &str) -> bool {
        let shown = self.hide(text);
        self.area.set_undo_coalescing(false);
        let changed = self.area.insert_str(shown);
        self.area.set_undo_coalescing(true);
        changed
    }

    /// Replaces the whole text, undoably.
    pub fn replace(&mut self, text: &str) {
        self.area.select_all();
        self.insert(text);
        self.area.move_cursor(CursorMove::Top);
    }

    /// The selected text, which is then no longer selected.
    pub fn take_selection(&mut self) -> Option<String> {
        let (start, end) = self.area.selection_range()?;
        if start == end {
            return None;
        }
        self.area.copy();
        Some(self.unhide(&self.area.yank_text()))
    }

    pub fn undo(&mut self) -> bool {
        self.area.undo()
    }

    pub fn redo(&mut self) -> bool {
        self.area.redo()
    }

    /// The cursor's line, up to the cursor.
    pub fn before_cursor(&self) -> String {
        let (row, column) = self.area.cursor();
        self.area.lines()[row].chars().take(column).collect()
    }

    pub fn click(&mut self, position: Position) {
        if let Some((row, column)) = self.area.cursor_at_position(position) {
            self.area.cancel_selection();
            self.area
                .move_cursor(CursorMove::Jump(to_u16(row), to_u16(column)));
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        let step = if rows < 0 {
            CursorMove::Up
        } else {
            CursorMove::Down
        };
        for _ in 0..rows.abs() {
            self.area.move_cursor(step);
        }
    }

    /// Styles the byte ranges that `find` gives for each line near the cursor.
    pub fn highlight(&mut self, reach: usize, find: impl Fn(&str) -> Vec<(Range<usize>, Style)>) {
        self.area.clear_custom_highlight();
        let cursor = self.area.cursor().0;
        for row in cursor.saturating_sub(reach)..self.area.lines().len().min(cursor + reach + 1) {
            for (range, style) in find(&self.area.lines()[row]) {
                self.area
                    .custom_highlight(((row, range.start), (row, range.end)), style, 1);
            }
        }
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, hidden_style: Style, focused: bool) {
        if area.is_empty() {
            return;
        }
        frame.render_widget(&self.area, area);
        for position in area.positions() {
            let cell = &mut frame.buffer_mut()[position];
            if let Some(original) = cell.symbol().chars().next().and_then(|c| self.original(c)) {
                let picture = stand_in(&original.to_string()).and_then(|shown| shown.parse().ok());
                cell.set_char(picture.unwrap_or('␦'))
                    .set_style(hidden_style);
            }
        }
        if focused && let Some(position) = self.area.rendered_cursor_position() {
            frame.set_cursor_position(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_exactly() {
        for text in [
            "",
            "a\n",
            "a\r\nb\r",
            "\0\x1b[1m\u{200B}\u{202E}\t👩‍👩‍👧\u{100000}",
            "\u{301}x",
        ] {
            assert_eq!(TextField::page(text).text(), text);
            assert_eq!(TextField::line(text).text(), text);
        }
    }

    #[test]
    fn keys_move_over_and_delete_whole_graphemes() {
        use KeyCode::*;
        let mut field = TextField::page("e\u{301}🇩🇪👨‍👩‍👧x");
        for key in [
            Right,
            Char('1'),
            Delete,
            Right,
            Backspace,
            Left,
            Left,
            Char('2'),
        ] {
            field.key(key.into());
        }
        assert_eq!(field.text(), "2e\u{301}1x");
    }

    #[test]
    fn a_paste_is_one_undoable_insertion() {
        let mut field = TextField::page("");
        field.key(KeyCode::Char('a').into());
        field.paste("q\rq\r\nq");
        assert_eq!(field.text(), "aq\nq\nq");
        field.undo();
        assert_eq!(field.text(), "a");
    }
}
