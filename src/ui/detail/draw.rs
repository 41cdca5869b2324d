//! Laying out and drawing the detail pane: its tabs, the section's facts, and the text.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;

use super::{Detail, Tab};
use crate::display;
use crate::model::{Section, Status};
use crate::text::{clip, width};
use crate::ui::theme::Tone;
use crate::ui::viewer::ShownTurn;
use crate::ui::widgets::Canvas;
use crate::ui::widgets::layout::{inside, rows_of, split_top};

impl Detail {
    pub fn fit(&mut self, pane: Rect, shown: &ShownTurn, selected: Option<&Arc<Section>>) {
        let [_, text] = facts_and_text(pane, shown, selected);
        self.reader.fit(text.as_size());
    }

    /// A click on a tab's label opens it.
    pub fn click(&mut self, at: Position, pane: Rect) {
        if at.y != pane.y {
            return;
        }
        let column = usize::from(at.x);
        let mut end = usize::from(pane.right()).saturating_sub(1);
        for (tab, label) in self.labels(pane).into_iter().rev() {
            let start = end.saturating_sub(width(&label));
            if (start..end).contains(&column) {
                self.tab = tab;
            }
            end = start;
        }
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas,
        border: Block<'static>,
        pane: Rect,
        shown: &ShownTurn,
        selected: Option<&Arc<Section>>,
    ) {
        let labels = self.labels(pane);
        let label_cells: usize = labels.iter().map(|(_, label)| width(label)).sum();
        let room = usize::from(pane.width).saturating_sub(label_cells + 5);
        let id = selected.map_or(String::new(), |section| {
            format!(" {} ", clip(&section.id, room))
        });
        let tabs = labels.into_iter().map(|(tab, label)| {
            if tab == self.tab {
                Span::styled(label, canvas.style(Tone::Accent).underlined())
            } else {
                canvas.span(Tone::Dim, &label)
            }
        });
        let border = border
            .title(canvas.span(Tone::Title, &id))
            .title_top(Line::from_iter(tabs).right_aligned())
            .title_bottom(canvas.span(Tone::Dim, " ? inferred  = matched  ~ estimated "));
        canvas.reader_pane(border, &self.reader, pane);

        let [facts, text] = facts_and_text(pane, shown, selected);
        if let Some(section) = selected {
            draw_facts(canvas, facts, shown, section);
        }
        canvas.reader(&self.reader, text);
    }

    /// A narrow pane names only the open tab.
    fn labels(&self, pane: Rect) -> Vec<(Tab, String)> {
        let mut labels = Vec::new();
        for (number, &tab) in (1..).zip(self.tabs) {
            if pane.width >= 78 {
                labels.push((tab, format!(" {number}:{} ", tab.name())));
            } else if pane.width >= 56 || tab == self.tab {
                labels.push((tab, format!(" {} ", tab.name())));
            }
        }
        labels
    }
}

fn facts_and_text(pane: Rect, shown: &ShownTurn, selected: Option<&Arc<Section>>) -> [Rect; 2] {
    let area = inside(pane);
    let rows = match selected {
        _ if area.height > 12 => 3,
        Some(section) => rows_of(&facts(shown, section).join(" · "), area.width, 2),
        None => 1,
    };
    split_top(area, rows)
}

/// The section's source, trust, tokens and reason.
fn facts(shown: &ShownTurn, section: &Section) -> [String; 4] {
    let plural = if section.tokens() == 1 { "" } else { "s" };
    let count = if shown.turn.tally.is_some() {
        display::tokens(&shown.turn, section.tokens())
    } else {
        "…".into()
    };
    let mut tokens = format!("{count} token{plural}");
    if section.status != Status::Sent {
        tokens += &format!(", {}", section.status);
    }
    [
        display::fact(&section.source),
        display::trust(section),
        tokens,
        display::fact(&shown.ages.reason(section)),
    ]
}

/// The tree may have had to cut these short. The reason gets a second row if there is one.
fn draw_facts(canvas: &mut Canvas, area: Rect, shown: &ShownTurn, section: &Section) {
    let [source, trust, tokens, reason] = facts(shown, section);
    let cells = usize::from(area.width);
    let dot = canvas.span(Tone::Border, " · ");
    let source = clip(
        &source,
        cells.saturating_sub(width(&trust) + width(&tokens) + 6),
    );
    let mut first = vec![
        canvas.span(Tone::Dim, &source),
        dot.clone(),
        canvas.span(section.trust.value.into(), &trust),
        dot.clone(),
        canvas.span(Tone::Dim, &tokens),
    ];
    let reason = canvas.span(Tone::Dim, &clip(&reason, cells));
    if area.height == 1 {
        first.extend([dot, reason]);
    } else {
        canvas.line(area, 1, reason);
    }
    canvas.line(area, 0, first);
    canvas.rule(area, 2);
}
