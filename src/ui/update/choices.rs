//! What happens when an overlay is answered.

use std::path::PathBuf;
use std::sync::Arc;

use crate::import::{self, Input};
use crate::model::Turn;
use crate::ui::action::Action;
use crate::ui::state::{Asks, Base, Choice, Document, ListKind, Overlay, Prompt, Table};
use crate::ui::{App, tables};
use crate::workspace::Target;

impl App {
    pub(super) fn choose(&mut self, choice: Choice) {
        match choice {
            Choice::Nothing | Choice::Note(_, None) => {}
            Choice::Jump(jump) | Choice::Note(_, Some(jump)) => self.jump(jump),
            Choice::Hit(jump) => self.go_to_hit(jump),
            Choice::Filter(filter) => self.set_filter(filter),
            Choice::Ask(title, text, asks) => {
                self.overlays.push(Overlay::prompt(title, &text, asks))
            }
            Choice::OpenTrace(path) => {
                self.greeting = None;
                self.open_trace(vec![Input::File(path)], None);
            }
            Choice::PinFrom(path) => self.pick_turn_of(path),
            Choice::Pin(base) => self.pin(Some(base)),
            Choice::DeleteNote(notebook, note) => {
                self.after_change(notebook.remove(&note).map(drop))
            }
            Choice::DiscardTyping => drop(self.overlays.pop()),
            Choice::Select(selection, jump) => self.select(selection, jump),
            Choice::Edit(target) => self.edit(&target),
            Choice::Reset(target) => self.reset(&target),
            Choice::DiscardDraft => self.discard_draft(),
            Choice::Resolve(resolution, theirs) => self.resolve_conflict(resolution, theirs),
        }
    }

    /// A key other than Enter, on the selected row of a list or on a prompt.
    pub(super) fn act_on_item(&mut self, action: Action) {
        let (kind, choice) = match self.overlays.last_mut() {
            Some(Overlay::Prompt(prompt)) => return App::adjust_note(prompt, action),
            Some(Overlay::List(list)) => {
                (list.kind, list.selected().map(|item| item.choice.clone()))
            }
            _ => return,
        };
        match (kind, choice) {
            (ListKind::Templates, _) if action == Action::Bots => self.act_on_workspace(action),
            (ListKind::Templates, _) => self.act_on_target(action),
            (ListKind::Notes, Some(Choice::Note(index, _))) => self.act_on_note(index, action),
            (ListKind::Scenarios, Some(Choice::Select(selection, _))) if action == Action::Edit => {
                if let Some(name) = selection.scenario.clone() {
                    self.overlays.pop();
                    self.select(selection, None);
                    self.edit(&Target::Scenario { name });
                }
            }
            _ => {}
        }
    }

    pub(super) fn answer(&mut self, prompt: Prompt) {
        let typed = prompt.field.text().trim().to_owned();
        let done = match prompt.asks {
            Asks::Note(_) => {
                self.overlays.push(Overlay::Prompt(Box::new(prompt)));
                return self
                    .save_open_note()
                    .unwrap_or_else(|error| self.warn(error));
            }
            _ if typed.is_empty() => return,
            Asks::Turn => return self.go_to_typed_turn(&typed),
            Asks::TraceToOpen => return self.choose(Choice::OpenTrace(typed.into())),
            Asks::TraceToPin => return self.pick_turn_of(typed.into()),
            Asks::ExportPath(kind) => self.export(kind, typed.into()),
            Asks::NewBot => self.create_bot(&typed),
            Asks::NewScenario => self.create_scenario(&typed),
        };
        if let Err(error) = done {
            self.warn(error);
            self.overlays.push(Overlay::Prompt(Box::new(prompt)));
        }
    }

    /// Esc on a prompt. The words of a note are not thrown away unasked.
    pub(super) fn abandon(&mut self, prompt: Prompt) {
        let typed = prompt.field.text();
        if matches!(&prompt.asks, Asks::Note(draft) if draft.note.text != typed.trim()) {
            let question = Overlay::question(
                "Discard what you typed?",
                Document::remark(&typed),
                Choice::DiscardTyping,
            );
            self.overlays
                .extend([Overlay::Prompt(Box::new(prompt)), question]);
        }
    }

    pub(in crate::ui) fn pick_trace(&mut self, to_pin: bool) {
        let (folder, home) = (self.setup.trace_folder.clone(), self.setup.home.clone());
        let title = if to_pin {
            "Pin a turn of which trace?"
        } else {
            "Open a trace"
        };
        self.open_list(ListKind::Traces, title, move || {
            tables::traces(&folder, home.as_deref(), to_pin)
        });
    }

    fn pick_turn_of(&mut self, path: PathBuf) {
        let (models, current) = (self.setup.models.clone(), self.run.current);
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        self.open_list(
            ListKind::Turns,
            &format!("Pin which turn of {name}?"),
            move || {
                let pin = |turn: &Arc<Turn>| {
                    Choice::Pin(Base {
                        turn: turn.clone(),
                        name: format!("turn {} of {name}", turn.id.number()),
                    })
                };
                let loaded = import::load(&[Input::File(path)], &models);
                loaded.map_or_else(
                    |error| Table::remark(error.to_string()),
                    |trace| tables::turns(&trace, &[], current, pin),
                )
            },
        );
    }
}
