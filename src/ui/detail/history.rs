//! The History tab: when a section entered, changed and left.

use crate::analysis::{SectionEvent, SectionHistory};
use crate::display;
use crate::model::{Section, Trace, Turn, TurnId};
use crate::text::{clip, visible};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder};

const CHART_COLUMNS: usize = 48;
const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn history(trace: &Trace, turn: &Turn, section: &Section) -> Document {
    let history = SectionHistory::of(trace, turn, &section.id);
    if history.steps.is_empty() || history.tokens.is_empty() {
        return Document::remark("This was not sent in any turn of this conversation.");
    }
    let (first, _) = history.tokens[0];
    let (last, _) = history.tokens[history.tokens.len() - 1];
    let peak = |turns: &[(TurnId, i64)]| turns.iter().map(|(_, tokens)| *tokens).fold(0, i64::max);
    let most = peak(&history.tokens).max(1);
    let level = |turns| LEVELS[(peak(turns) as f64 / most as f64 * 8.0).ceil() as usize];
    let chart: String = history
        .tokens
        .chunks(history.tokens.len().div_ceil(CHART_COLUMNS))
        .map(level)
        .collect();

    let mut page = DocumentBuilder::default();
    page.push(Tone::Dim, &format!("turn {first} "))
        .push(Tone::Bar, &chart);
    page.line(
        Tone::Dim,
        &format!(" {last}, at most {} tokens", display::tokens(turn, most)),
    );
    let in_force = history.steps.iter().rposition(|step| step.turn <= turn.id);
    for (index, step) in history.steps.iter().enumerate() {
        if Some(index) == in_force {
            page.mark_focus();
        }
        let tone = match step.event {
            SectionEvent::Entered => Tone::Added,
            SectionEvent::Left => Tone::Removed,
            SectionEvent::Changed | SectionEvent::Moved => Tone::Changed,
        };
        page.push(
            Tone::Text,
            &format!(
                "{} turn {:<5}",
                if Some(index) == in_force { '>' } else { ' ' },
                step.turn
            ),
        );
        page.push(tone, &format!("{:<8}", step.event.as_str()));
        page.push(
            Tone::Text,
            &format!("{:>7} tokens  ", display::tokens(turn, step.tokens)),
        );
        let reason = step
            .section
            .as_ref()
            .and_then(|section| section.reason.as_ref());
        page.line(
            Tone::Dim,
            &reason
                .map(|reason| clip(&visible(&display::quiet_fact(reason)), 200))
                .unwrap_or_default(),
        );
    }
    page.finish()
}
