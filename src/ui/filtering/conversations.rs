//! A list of the conversations that some turns are in.

use crate::analysis::{Conduct, asked, by_conversation};
use crate::display;
use crate::model::{SectionId, Trace, TurnId};
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::{Intent, Shell};
use crate::ui::theme::Tone;
use crate::ui::viewer::Jump;
use crate::ui::widgets::Toned;

const QUESTION_WORDS: usize = 20;

struct TurnsByConversation {
    trace: Trace,
    /// The turns, grouped by conversation.
    groups: Vec<Vec<TurnId>>,
    section: Option<SectionId>,
}

/// Enter goes to `section` in the first of a conversation's turns.
pub fn conversation_table(trace: &Trace, turns: &[TurnId], section: Option<SectionId>) -> Table {
    let groups = by_conversation(turns.iter().filter_map(|id| trace.get(*id))).into_iter();
    let groups = groups
        .map(|group| group.iter().map(|turn| turn.id).collect())
        .collect();
    let rows = TurnsByConversation {
        trace: trace.clone(),
        groups,
        section,
    };
    let headings = [
        Left("CONVERSATION"),
        Left("TURNS"),
        Left("CALLED"),
        Left("ASKED"),
    ];
    Table::new(&headings, rows)
}

impl Rows for TurnsByConversation {
    fn count(&self) -> usize {
        self.groups.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let turns = &self.groups[index];
        let first = &self.trace.turns[turns[0].index()];
        let tools: Vec<_> = Conduct::of(&self.trace, turns).calls.into_keys().collect();
        let question = asked(first)
            .map(|part| part.typed().unwrap_or(&part.text))
            .unwrap_or_default();
        let words: Vec<_> = question.split_whitespace().take(QUESTION_WORDS).collect();
        vec![
            (first.thread.to_string(), Tone::Text),
            (display::turn_ranges(turns), Tone::Dim),
            (tools.join(", "), Tone::Text),
            (words.join(" "), Tone::Dim),
        ]
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(self.groups[index].clone())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let jump = Jump::to(self.groups[index][0], self.section.clone());
        shell.ask(Intent::Jump(jump));
    }
}
