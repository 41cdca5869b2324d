//! The pane that shows the selected section.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Canvas;
use crate::text::{clip, width};
use crate::ui::App;
use crate::ui::layout::Areas;
use crate::ui::state::{Pane, Tab};
use crate::ui::theme::Tone;

impl Canvas<'_, '_> {
    pub(super) fn detail(&mut self, areas: &Areas) {
        let view = self.app.view();
        let tabs = tab_labels(self.app, areas.detail);
        let room = usize::from(areas.detail.width)
            .saturating_sub(tabs.iter().map(|(_, label)| width(label)).sum::<usize>() + 5);
        let id = view.tree.selected().map_or(String::new(), |section| {
            format!(" {} ", clip(&section.id, room))
        });
        let tabs = tabs.iter().map(|(tab, label)| match *tab == view.tab {
            true => Span::styled(label.clone(), self.style(Tone::Accent).underlined()),
            false => self.span(Tone::Dim, label),
        });
        let pane = self.pane(
            view.focus == Pane::Detail && self.app.overlays.is_empty(),
            areas.stacked,
        );
        let pane = pane
            .title(self.span(Tone::Title, &id))
            .title_top(Line::from_iter(tabs).right_aligned());
        let legend = self.span(Tone::Dim, " ? inferred  = matched  ~ estimated ");
        self.frame.render_widget(
            self.with_position(pane.title_bottom(legend), &view.reader),
            areas.detail,
        );

        let [facts, text] = areas.detail_parts();
        self.facts(facts);
        self.reader(&view.reader, text);
    }

    /// The four facts, which the tree may have had to cut short. The reason gets a second row if there is one.
    fn facts(&mut self, area: Rect) {
        let view = self.app.view();
        let Some((section, [source, trust, tokens, reason])) =
            view.tree.selected().zip(view.facts())
        else {
            return;
        };
        let (cells, dot) = (usize::from(area.width), self.span(Tone::Border, " · "));
        let source = clip(
            &source,
            cells.saturating_sub(width(&trust) + width(&tokens) + 6),
        );
        let trust = self.span(section.trust.value.into(), &trust);
        let mut first = vec![
            self.span(Tone::Dim, &source),
            dot.clone(),
            trust,
            dot.clone(),
            self.span(Tone::Dim, &tokens),
        ];
        let reason = self.span(Tone::Dim, &clip(&reason, cells));
        if area.height == 1 {
            first.extend([dot, reason])
        } else {
            self.line(area, 1, reason)
        }
        self.line(area, 0, first);
        self.line(area, 2, self.span(Tone::Border, &"┄".repeat(cells)));
    }
}

/// A narrow pane names only the open tab.
fn tab_labels(app: &App, pane: Rect) -> Vec<(Tab, String)> {
    let label = |(index, tab): (usize, &Tab)| match pane.width {
        78.. => format!(" {}:{tab:?} ", index + 1),
        _ if pane.width >= 56 || *tab == app.view().tab => format!(" {tab:?} "),
        _ => String::new(),
    };
    app.tabs()
        .iter()
        .copied()
        .zip(app.tabs().iter().enumerate().map(label))
        .collect()
}

/// The tab whose label is in this column of the pane's top border.
pub fn tab_at(app: &App, pane: Rect, column: u16) -> Option<Tab> {
    let mut from_right = usize::from(pane.right().checked_sub(column + 2)?);
    tab_labels(app, pane)
        .into_iter()
        .rev()
        .find_map(|(tab, label)| match from_right.checked_sub(width(&label)) {
            Some(rest) => {
                from_right = rest;
                None
            }
            None => Some(tab),
        })
}
