//! Which keys the footer offers first. It shows as many as fit.

use super::App;
use crate::notes::Verdict;
use crate::ui::action::Action::{self, *};
use crate::ui::action::Landmark;
use crate::ui::action::MarkAction::{Judge, Tag, TakeBack};
use crate::ui::action::Way::{Back as Earlier, Forward as Later};
use crate::ui::action::WorkspaceAction::*;
use crate::ui::detail::Tab;
use crate::ui::trace::View;

type Hints = Vec<(Action, &'static str)>;

impl App {
    /// The keys that matter most where the user is, each with its word.
    pub(super) fn first_hints(&self) -> Hints {
        if !self.overlays.is_empty() || self.editor.is_some() {
            return Hints::new();
        }
        let viewer = self.screens.viewer();
        let mut hints = Hints::new();
        if viewer.is_in_side_list() {
            hints.push((Accept, "open"));
        } else if viewer.is_in_text() && self.view() == View::Sections {
            hints.extend([
                (Back, "back"),
                (Left, "tab"),
                (Right, "tab"),
                (Copy, "copy"),
            ]);
        }
        if self.search.query().is_some() {
            hints.extend([(NextMatch(Later), "match"), (NextMatch(Earlier), "match")]);
        }
        if self.screens.is_on_trace() {
            hints.extend(self.trace_hints());
        } else {
            hints.extend([
                (Workspace(Bots), "bot"),
                (Workspace(Scenarios), "scenario"),
                (Edit, "edit"),
                (Reset, "reset"),
            ]);
            if !self.screens.shown().findings().is_empty() {
                hints.push((Findings, "findings"));
            }
            hints.extend([
                (Workspace(BotSettings), "settings"),
                (Workspace(New), "new"),
                (Workspace(Templates), "templates"),
                (Workspace(Layers), "layers"),
                (Workspace(Changes), "changes"),
                (Palette, "actions"),
                (OpenTab(Tab::Why), "why"),
                (Undo, "undo"),
            ]);
        }
        hints.push((SwitchPane, "pane"));
        hints.retain(|(action, _)| !self.screens.refuses(*action));
        hints
    }

    fn trace_hints(&self) -> Hints {
        let both_ways = |landmark, word| [Earlier, Later].map(|way| (Step(way, landmark), word));
        let turn = both_ways(Landmark::Turn, "turn");
        let change = both_ways(Landmark::Change, "change");
        let person = both_ways(Landmark::Person, "person");
        let error = both_ways(Landmark::ToolError, "tool error");
        let mut hints = Hints::new();
        if self.view() == View::Overview {
            hints.push((Accept, "open"));
        }
        if self.screens.trace.is_reviewing() {
            hints.extend([
                (Mark(Judge(Verdict::Pass)), "pass"),
                (Mark(Judge(Verdict::Fail)), "fail"),
                (Mark(Tag), "tag"),
            ]);
            if self.review.can_undo() {
                hints.push((Mark(TakeBack), "undo"));
            }
            hints.push(match self.review.verdicts().reviewed().next() {
                Some(_) => (Contrast, "contrast"),
                None => (Sample, "sample"),
            });
        }
        match self.view() {
            View::Overview => {
                hints.extend([
                    (SwitchPane, "pane"),
                    (Search, "search"),
                    (Turns, "turns"),
                    (Costs, "costs"),
                    (Overview, "leave"),
                    (FilterTurns, "filter"),
                    (Palette, "actions"),
                    (Export, "export"),
                ]);
                return hints;
            }
            View::Transcript => {
                hints.push((Transcript, "sections"));
                hints.extend(person.into_iter().chain(error));
                hints.extend([(ToggleFold, "unfold"), (Search, "search")]);
                hints.extend(turn.into_iter().chain(change));
            }
            View::Sections => {
                let viewer = self.screens.viewer();
                if viewer
                    .selected()
                    .is_some_and(|section| section.id.is_in_reply())
                {
                    hints.extend([(Blame, "blame"), (Ask, "ask again")]);
                }
                hints.extend(turn);
                hints.push((Transcript, "transcript"));
                hints.extend(change);
                hints.push((Search, "search"));
            }
        }
        if !self.screens.shown().findings().is_empty() {
            hints.push((Findings, "findings"));
        }
        if self.screens.trace.feed.has_several_conversations() {
            hints.push((Overview, "overview"));
        }
        if self.screens.workspace.is_some() {
            hints.extend([(Edit, "edit"), (SwitchScreen, "workspace")]);
        } else if !self.shell.setup.sources.is_empty() {
            hints.extend([(Edit, "edit"), (Replay, "replay")]);
        }
        hints.push((Palette, "actions"));
        hints.extend(person.into_iter().chain(error));
        hints.extend([(Costs, "costs"), (Note, "note")]);
        hints
    }
}
