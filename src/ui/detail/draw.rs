//! Laying out and drawing the detail pane: its tabs, the section's facts, and the text.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;

use super::{Detail, Tab, keyed_tabs};
use crate::display;
use crate::model::{Basis, Fact, Section, Status};
use crate::text::{clip, width};
use crate::ui::theme::Tone;
use crate::ui::tree::plain_name;
use crate::ui::viewer::ShownTurn;
use crate::ui::widgets::layout::{inside, split_top};
use crate::ui::widgets::{Canvas, shorten_name, shorten_source};

impl Detail {
    pub fn fit(&mut self, pane: Rect) {
        let [_, text] = facts_and_text(pane);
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
            format!(
                " {} ",
                shorten_name(plain_name(section).unwrap_or(&section.id), room)
            )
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
            .title_bottom(self.legend(canvas));
        canvas.reader_border(border, &self.reader, pane);

        let [facts, text] = facts_and_text(pane);
        if let Some(section) = selected {
            draw_facts(canvas, facts, shown, section);
        }
        canvas.reader(&self.reader, text);
    }

    fn legend(&self, canvas: &Canvas) -> Line<'static> {
        let mut spans = Vec::new();
        if self.is_laid_out {
            spans.push(canvas.span(Tone::Text, " laid out; V as sent "));
        } else if self.wants_verbatim && self.tab == Tab::Text {
            spans.push(canvas.span(Tone::Text, " as sent; V lays out "));
        }
        spans.push(canvas.fact(Tone::Dim, Basis::Inferred, " italics: inferred"));
        spans.push(canvas.span(Tone::Dim, "  = matched  ~ estimate "));
        spans.into()
    }

    /// A narrow pane names only the open tab.
    fn labels(&self, pane: Rect) -> Vec<(Tab, String)> {
        let mut labels = Vec::new();
        for (key, tab) in keyed_tabs().filter(|(_, tab)| self.tabs.contains(tab)) {
            if pane.width >= 78 {
                labels.push((tab, format!(" {key}:{tab} ")));
            } else if pane.width >= 56 || tab == self.tab {
                labels.push((tab, format!(" {tab} ")));
            }
        }
        labels
    }
}

fn facts_and_text(pane: Rect) -> [Rect; 2] {
    let area = inside(pane);
    split_top(area, if area.height > 14 { 3 } else { 1 })
}

fn tokens(shown: &ShownTurn, section: &Section) -> String {
    let plural = if section.tokens() == 1 { "" } else { "s" };
    let count = if shown.turn.tally.is_some() {
        display::tokens(&shown.turn, section.tokens())
    } else {
        "…".into()
    };
    match section.status {
        Status::Sent => format!("{count} token{plural}"),
        Status::Setting => "outside the prompt".to_owned(),
        status => format!("{count} token{plural}, {status}"),
    }
}

/// All four facts, some of which the tree leaves out or cuts. The reason gets a second row if there is one.
fn draw_facts(canvas: &mut Canvas, area: Rect, shown: &ShownTurn, section: &Section) {
    let cells = usize::from(area.width);
    let has_two_rows = area.height > 1;
    let trust = if display::has_mixed_trust(section) {
        "mixed trust".to_owned()
    } else {
        display::quiet_fact(&section.trust)
    };
    let tokens = tokens(shown, section);
    // Where no reason is known, its place goes to the section's age.
    let age = || Fact::inferred(shown.ages.in_words(section).unwrap_or_default());
    let reason = section.reason.clone().unwrap_or_else(age);
    let why = display::quiet_fact(&reason);
    let room = cells.saturating_sub(width(&trust) + width(&tokens) + "from  ·  · ".len());
    // Why text was left out matters as much as where it came from.
    let for_reason = if has_two_rows {
        0
    } else if section.is_sent() {
        room / 5
    } else {
        room / 2
    };
    let source = shorten_source(&section.source, room - for_reason.min(width(&why) + 1));
    let dot = canvas.span(Tone::Border, " · ");
    let mut first = vec![
        canvas.span(Tone::Dim, "from "),
        canvas.fact(Tone::Key, section.source.basis, &source),
        dot.clone(),
        canvas.fact(section.trust.value.into(), section.trust.basis, &trust),
        dot.clone(),
        canvas.span(Tone::Dim, &tokens),
    ];
    if has_two_rows {
        canvas.line(
            area,
            1,
            canvas.fact(Tone::Dim, reason.basis, &clip(&why, cells)),
        );
    } else {
        let left = room.saturating_sub(width(&source) + 1);
        first.extend([dot, canvas.fact(Tone::Dim, reason.basis, &clip(&why, left))]);
    }
    canvas.line(area, 0, first);
    canvas.rule(area, 2);
}
