//! Laying out and drawing the editor, with its preview beside or under it.

use ratatui::layout::{Position, Rect};

use super::Editor;
use crate::ui::action::Motion;
use crate::ui::theme::Tone;
use crate::ui::widgets::layout::{Split, inside, rows_of_all, split_top};
use crate::ui::widgets::{Canvas, Toned};

const MOST_WARNINGS: usize = 3;
const REMARK_ROWS: usize = 2;

impl Editor {
    pub fn fit(&mut self, body: Rect) {
        self.reader.fit(inside(self.panes(body).second).as_size());
    }

    pub fn wheel(&mut self, at: Position, motion: Motion, body: Rect) {
        if self.panes(body).second.contains(at) {
            self.reader.scroll(motion);
        } else {
            self.field.scroll(motion.rows(body.height.into()));
        }
    }

    pub fn click(&mut self, at: Position) {
        self.field.click(at);
    }

    pub fn draw(&self, canvas: &mut Canvas, body: Rect, focused: bool) {
        let panes = self.panes(body);
        let title = format!("Editing {}", self.draft.label());
        let mut pane = canvas.titled(panes.first, &title, focused);
        if self.draft.is_changed() {
            pane = pane.title_top(canvas.corner(Tone::Changed, "unsaved"));
        }
        canvas.render(pane, panes.first);

        let area = inside(panes.first);
        let remarks = self.remarks();
        let rows = rows_of_all(&remarks, area.width, REMARK_ROWS);
        let [field, below] = split_top(area, area.height - (rows + 1).min(area.height / 2));
        let [rule, below] = split_top(below, 1);
        canvas.field(&self.field, field, focused);
        canvas.rule(rule, 0);
        canvas.paragraphs(&remarks, below, REMARK_ROWS);

        let pane = canvas
            .pane(false, panes.stacked)
            .title(canvas.title(panes.second, &self.preview.title));
        canvas.reader_pane(pane, &self.reader, panes.second);
    }

    /// The text, then its preview.
    fn panes(&self, body: Rect) -> Split {
        if self.previewer.is_some() && body.height >= 12 {
            Split::of(body, 50, 58)
        } else {
            Split::only_first(body)
        }
    }

    /// The lines under the text. While a variable is half typed, its completions replace the warnings.
    fn remarks(&self) -> Vec<Toned> {
        let preview = &self.preview;
        let mut remarks = vec![(preview.reach.clone(), Tone::Dim)];
        if let Some(why) = &preview.no_effect {
            remarks.push((format!("No effect here: {why}"), Tone::Warning));
        }
        let names: Vec<String> = self
            .completions()
            .into_iter()
            .map(|completion| completion.written)
            .collect();
        if names.is_empty() {
            remarks.extend(
                preview
                    .warnings
                    .iter()
                    .take(MOST_WARNINGS)
                    .map(|warning| (warning.clone(), Tone::Error)),
            );
        } else {
            remarks.push((format!("Tab completes: {}", names.join("  ")), Tone::Accent));
        }
        remarks.extend_from_slice(&preview.effects);
        remarks
    }
}
