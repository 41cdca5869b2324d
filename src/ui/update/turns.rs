//! Going from turn to turn.

use std::sync::Arc;

use crate::analysis::{Change, Delta, Marks};
use crate::model::{SectionId, Turn};
use crate::text::counted;
use crate::ui::App;
use crate::ui::action::Way;
use crate::ui::state::{Base, Jump, Screen, Tab};

impl App {
    /// Shows a turn because the user asked for it.
    pub(super) fn go_to_turn(&mut self, number: usize) {
        (self.run.wanted, self.run.resume, self.run.following) = (None, false, false);
        self.show_turn(number);
    }

    pub(super) fn show_turn(&mut self, number: usize) {
        let trace = &self.run.trace;
        let Some(turn) = trace.numbered(number).ok().cloned() else {
            return;
        };
        let before = || {
            trace.predecessor(&turn).map(|turn| Base {
                name: format!("turn {}", turn.id.number()),
                turn: turn.clone(),
            })
        };
        let base = self.run.pinned.clone().or_else(before);
        self.trace_view.show(trace, turn, base);
        self.run.current = number;
        self.editor
            .iter_mut()
            .for_each(|editor| editor.stale = true);
    }

    pub(super) fn step(&mut self, way: Way) {
        let run = &mut self.run;
        if way == Way::Forward
            && run.loading.is_some()
            && run.current == run.trace.turns.len()
            && !run.in_thread
        {
            run.wanted = Some(run.wanted.unwrap_or(run.current) + 1);
        } else {
            self.step_to(way, "turn", |_| true);
        }
    }

    pub(super) fn step_to_failure(&mut self, way: Way) {
        if self.step_to(way, "failed call", |turn| turn.error.is_some()) {
            self.trace_view.tree.select(SectionId::REPLY);
        }
    }

    pub(super) fn step_to_change(&mut self, way: Way) {
        let trace = self.run.trace.clone();
        if !self.step_to(
            way,
            "change of instructions, tools or model, and no cut in the history",
            |turn| Marks::of(&trace, turn) != Marks::default(),
        ) {
            return;
        }
        // What left or entered says more than a clock that changes on every turn.
        let turn = self.trace_view.turn.clone();
        let changes = Delta::of(&trace, &turn)
            .into_iter()
            .flat_map(|delta| delta.changes)
            .filter(|(leaf, _)| leaf.role.instructs());
        if let Some((leaf, _)) = changes.min_by_key(|(_, change)| *change == Change::Changed) {
            self.trace_view.tree.select(&leaf.id);
        }
    }

    fn step_to(&mut self, way: Way, what: &str, wanted: impl Fn(&Turn) -> bool) -> bool {
        let (run, here) = (&self.run, &self.trace_view.turn);
        let fits =
            |turn: &&Arc<Turn>| (!run.in_thread || turn.thread == here.thread) && wanted(turn);
        let turns = run.trace.turns.iter();
        let found = match way {
            Way::Back => turns.take(run.current).rev().skip(1).find(fits),
            Way::Forward => turns.skip(run.current).find(fits),
        };
        match found.map(|turn| turn.id.number()) {
            Some(number) => self.go_to_turn(number),
            None => {
                let side = if way == Way::Back { "earlier" } else { "later" };
                let scope = if run.in_thread { " in this thread" } else { "" };
                self.tell(format!("no {side} {what}{scope}"));
                return false;
            }
        }
        true
    }

    pub(super) fn go_to_typed_turn(&mut self, typed: &str) {
        let count = self.run.trace.turns.len();
        match typed.trim().parse() {
            Ok(number) if (1..=count).contains(&number) => self.go_to_turn(number),
            Ok(number) if number > count && self.run.loading.is_some() => {
                self.run.wanted = Some(number)
            }
            _ => self.warn(format!(
                "there is no turn {}: the trace has {}",
                typed.trim(),
                counted(count, "turn")
            )),
        }
    }

    pub(super) fn toggle_follow(&mut self) {
        let following = !self.run.following;
        self.go_to_turn(if following {
            self.run.trace.turns.len()
        } else {
            self.run.current
        });
        self.run.following = following;
    }

    /// Pins `base`, or unpins if there is none.
    pub(super) fn pin(&mut self, base: Option<Base>) {
        self.tell(match &base {
            Some(base) => format!("every turn is now compared with {}; p unpins", base.name),
            None => "each turn is compared with its previous call again".into(),
        });
        self.run.pinned = base;
        self.show_turn(self.run.current);
    }

    pub(super) fn toggle_pin(&mut self) {
        let here = Base {
            turn: self.trace_view.turn.clone(),
            name: format!("pinned turn {}", self.run.current),
        };
        self.pin(self.run.pinned.is_none().then_some(here));
    }

    pub(super) fn jump(&mut self, jump: Jump) {
        if self.screen == Screen::Trace {
            self.go_to_turn(jump.turn);
        }
        let (tabs, view) = (self.tabs(), self.view_mut());
        if jump.section.is_some_and(|id| view.tree.select(&id)) {
            view.tab = jump
                .tab
                .filter(|tab| tabs.contains(tab))
                .unwrap_or(Tab::Text);
            self.refresh_detail();
            if let Some(range) = jump.range.filter(|_| jump.tab.is_none()) {
                self.view_mut().reader.point_at(range);
            }
        }
    }
}
