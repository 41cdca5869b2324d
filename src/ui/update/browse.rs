//! Moving around one turn: the tree, the detail pane, copying.

use crate::ui::action::{Action, Motion};
use crate::ui::state::{Effect, Filter, ListKind, Overlay, Pane, Tab};
use crate::ui::{App, documents, tables};

impl App {
    pub(super) fn browse(&mut self, action: Action) {
        let tabs = self.tabs();
        let view = self.view_mut();
        let in_tree = view.focus == Pane::Tree;
        let on_leaf = view
            .tree
            .selected()
            .is_some_and(|section| section.is_leaf());
        match action {
            Action::Move(motion) if in_tree => view.tree.go(motion),
            Action::Move(motion) => view.reader.scroll(motion),
            Action::ScrollText(way) => view.reader.scroll(Motion::Rows(3 * way.sign())),
            Action::Left if in_tree => view.tree.fold_or_climb(),
            Action::Right if in_tree => view.tree.unfold_or_descend(),
            Action::Left | Action::Right => {
                let step = if action == Action::Left {
                    tabs.len() - 1
                } else {
                    1
                };
                view.tab = tabs[(view.tab as usize + step) % tabs.len()];
            }
            Action::Tab(index) => view.tab = tabs.get(index).copied().unwrap_or(view.tab),
            Action::ToggleFold => view.tree.set_open(!view.tree.is_open()),
            Action::FoldAll(fold) => view.tree.set_all_open(!fold),
            Action::Accept if !on_leaf && !view.tree.is_open() => view.tree.set_open(true),
            Action::Accept => view.focus = Pane::Detail,
            Action::SwitchPane => view.focus = if in_tree { Pane::Detail } else { Pane::Tree },
            Action::Zoom => (view.zoomed, view.detail_of) = (!view.zoomed, None),
            Action::Sort => {
                view.tree.by_cost = !view.tree.by_cost;
                view.rebuild();
            }
            Action::NewOnly => {
                let filter = if view.tree.filter == Filter::New {
                    Filter::All
                } else {
                    Filter::New
                };
                self.set_filter(filter);
            }
            Action::Filter => {
                let table = tables::filters(&view.turn, view.tree.filter);
                self.overlays
                    .push(Overlay::list(ListKind::Plain, "Show", table));
            }
            Action::Info => self
                .overlays
                .push(Overlay::page("This turn", documents::turn_info(self))),
            Action::Copy => self.copy(),
            Action::Back => self.back_out(),
            _ => {}
        }
    }

    pub(super) fn set_filter(&mut self, filter: Filter) {
        self.view_mut().tree.filter = filter;
        self.view_mut().rebuild();
    }

    fn back_out(&mut self) {
        let view = self.view_mut();
        if view.zoomed {
            (view.zoomed, view.detail_of) = (false, None);
        } else if view.focus == Pane::Detail {
            view.focus = Pane::Tree;
        } else if self.query.take().is_some() {
            self.view_mut().reader.pointed = None;
        } else {
            self.set_filter(Filter::All);
        }
    }

    fn copy(&mut self) {
        let view = self.view();
        let text = match view.tree.selected() {
            Some(section) if view.tab == Tab::Text => documents::copied_text(&view.turn, section),
            _ => view.reader.document.text.to_string(),
        };
        self.effects.push(Effect::Copy(text));
    }
}
