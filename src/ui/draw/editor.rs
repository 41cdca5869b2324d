//! The editor, with its preview beside or under it.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::Canvas;
use crate::ui::layout::{EditorAreas, inside, split_top};
use crate::ui::state::Editor;
use crate::ui::theme::Tone;

impl Canvas<'_, '_> {
    pub(super) fn editor(&mut self, editor: &Editor, body: Rect) {
        let (areas, focused) = (EditorAreas::of(editor, body), self.app.overlays.is_empty());
        let mut pane = self.pane(focused, false);
        if editor.draft.is_changed() {
            pane =
                pane.title_top(Line::from(self.span(Tone::Changed, " unsaved ")).right_aligned());
        }
        let title = self.title(
            areas.frame,
            Tone::Title,
            &format!("Editing {}", editor.draft.target.label()),
        );
        self.frame.render_widget(pane.title(title), areas.frame);
        editor
            .field
            .draw(self.frame, areas.field, self.style(Tone::Hidden), focused);

        let [rule, remarks] = split_top(areas.remarks, 1);
        self.line(
            rule,
            0,
            self.span(Tone::Border, &"┄".repeat(rule.width.into())),
        );
        self.paragraphs(&editor.remarks(), remarks, 2);

        let pane = self.pane(false, areas.stacked).title(self.title(
            areas.preview,
            Tone::Title,
            &editor.outlook.title,
        ));
        self.frame
            .render_widget(self.with_position(pane, &editor.preview), areas.preview);
        self.reader(&editor.preview, inside(areas.preview));
    }
}
