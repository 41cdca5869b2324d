//! Input becomes an action, and actions change the state. One file for each kind of work.

mod analysis;
mod assembling;
mod browse;
mod choices;
mod editing;
mod exporting;
mod loading;
mod mouse;
mod notes;
mod overlays;
mod prepare;
mod previewing;
mod replaying;
mod saving;
mod search;
mod targets;
mod turns;

use crossterm::event::{Event, KeyEvent, KeyEventKind};

use super::action::Action;
use super::jobs::Lane;
use super::keys::{self, Scope};
use super::state::{Asks, Choice, Effect, Field, Jump, ListKind, Overlay, Screen};
use super::{App, documents, tables};
use crate::Result;

const SMALL_TRACE_BYTES: u64 = 4_000_000;

impl App {
    /// Acts on the waiting input, as far as the state is ready for it.
    pub(super) fn take_input(&mut self) {
        while self.effects.is_empty() && !self.is_about_to_be_ready() {
            let Some(event) = self.typed_ahead.pop_front() else {
                return;
            };
            self.keep_up();
            self.input(event);
        }
    }

    /// Keys wait for a small trace to load, a prompt to be assembled or a hit to be found. Each takes a moment, and
    /// acting sooner would make `]` or `e` depend on how fast one types.
    fn is_about_to_be_ready(&self) -> bool {
        match &self.author {
            _ if self.awaits_hit => true,
            Some(author) if self.screen == Screen::Workspace => {
                self.editor.is_none() && (author.stale || self.jobs.is_busy(Lane::Assembly))
            }
            _ => self
                .run
                .loading
                .and_then(|progress| progress.bytes_total)
                .is_some_and(|bytes| bytes < SMALL_TRACE_BYTES),
        }
    }

    fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                (self.notice, self.run.resume) = (None, false);
                self.key(key);
            }
            Event::Paste(text) => self.type_with(|field| field.paste(&text)),
            Event::Mouse(event) => self.mouse(event),
            _ => return,
        }
        self.refresh_detail();
    }

    fn key(&mut self, key: KeyEvent) {
        let is_text = self.is_typing() && keys::typed(key).is_some();
        match keys::action(&self.scopes(), key).filter(|_| !is_text) {
            Some(action) => self.act(action),
            None => self.type_with(|field| field.key(key)),
        }
    }

    /// `change` says whether it changed the text.
    fn type_with(&mut self, change: impl FnOnce(&mut Field) -> bool) {
        let field = match self.overlays.last_mut() {
            Some(Overlay::Prompt(prompt)) => Some(&mut prompt.field),
            Some(Overlay::List(list)) => list.field.as_mut(),
            Some(Overlay::Page(_)) => None,
            None => self.editor.as_mut().map(|editor| &mut editor.field),
        };
        if field.is_some_and(change) {
            self.editor
                .iter_mut()
                .for_each(|editor| editor.stale = true);
            self.retyped();
        }
    }

    pub(super) fn is_typing(&self) -> bool {
        matches!(
            self.scopes()[0],
            Scope::Field | Scope::NoteField | Scope::Editor
        )
    }

    /// The parts of the key table that apply now, the most specific first.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        use Scope::*;
        let own: &[Scope] = match self.overlays.last() {
            Some(Overlay::Prompt(prompt)) if matches!(prompt.asks, Asks::Note(_)) => {
                &[NoteField, Field]
            }
            Some(Overlay::Prompt(_)) => &[Field],
            Some(Overlay::List(list)) => match list.kind {
                _ if list.field.is_some() => &[Field],
                ListKind::Templates => &[Editing, Templates, List, Moving],
                ListKind::Scenarios => &[Scenarios, List, Moving],
                ListKind::Notes => &[Notes, List, Moving],
                _ => &[List, Moving],
            },
            Some(Overlay::Page(page)) if page.on_yes.is_some() => &[Question, Moving],
            Some(Overlay::Page(_)) => &[Moving],
            None if self.editor.is_some() => &[Editor],
            None if self.screen == Screen::Trace => &[Trace, Editing, Sections, Moving],
            None => &[Workspace, Editing, Sections, Moving],
        };
        [own, &[Everywhere]].concat()
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.quit(),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Help => self.toggle_help(),
            Action::ToggleMouse => {
                self.setup.mouse = !self.setup.mouse;
                self.effects.push(Effect::CaptureMouse);
                self.tell(if self.setup.mouse {
                    "the mouse scrolls and selects rows"
                } else {
                    "the mouse selects text"
                });
            }
            _ if !self.overlays.is_empty() => self.act_on_overlay(action),
            _ if self.editor.is_some() => self.act_in_editor(action),
            Action::Search => self.open_search(),
            Action::NextMatch(way) => self.next_match(way),
            Action::Findings => self.open_findings(),
            Action::Open => self.pick_trace(false),
            Action::SwitchScreen => self.switch_screen(),
            Action::Edit
            | Action::EditOutside
            | Action::Reset
            | Action::Undo
            | Action::SwitchLayer => self.act_on_target(action),
            _ if self.screen == Screen::Workspace => self.act_on_workspace(action),
            _ if self.run.current > 0 => self.act_on_trace(action),
            _ => {}
        }
    }

    fn act_on_trace(&mut self, action: Action) {
        match action {
            Action::Step(way) => self.step(way),
            Action::StepToChange(way) => self.step_to_change(way),
            Action::StepToFailure(way) => self.step_to_failure(way),
            Action::GoToTurn => self
                .overlays
                .push(Overlay::prompt("Go to turn", "", Asks::Turn)),
            Action::Turns => {
                let (trace, marks, current) = (
                    self.run.trace.clone(),
                    self.run.marks.clone(),
                    self.run.current,
                );
                let go = |turn: &std::sync::Arc<crate::model::Turn>| {
                    Choice::Jump(Jump {
                        turn: turn.id.number(),
                        ..Jump::default()
                    })
                };
                self.open_list(ListKind::Turns, "Turns", move || {
                    tables::turns(&trace, &marks, current, go)
                });
            }
            Action::Costs => {
                let trace = self.run.trace.clone();
                self.open_list(ListKind::Costs, "Where the tokens go", move || {
                    tables::costs(&trace)
                });
            }
            Action::StayInThread => self.run.in_thread = !self.run.in_thread,
            Action::Follow => self.toggle_follow(),
            Action::Pin => self.toggle_pin(),
            Action::PinOther => self.pick_trace(true),
            Action::Note => self.start_note(),
            Action::Notes => self.open_notes(),
            Action::Export => self.offer_exports(),
            Action::Replay => self.open_replay().unwrap_or_else(|error| self.warn(error)),
            Action::SaveScenario => self
                .save_turn_as_scenario()
                .unwrap_or_else(|error| self.warn(error)),
            _ => self.browse(action),
        }
    }

    fn toggle_help(&mut self) {
        const TITLE: &str = "Keys";
        if self
            .overlays
            .pop_if(|top| matches!(top, Overlay::Page(page) if page.title == TITLE))
            .is_none()
        {
            self.overlays
                .push(Overlay::page(TITLE, documents::help(&self.scopes())));
        }
    }

    /// Quitting waits if it would lose typing, or leave half of an export.
    fn quit(&mut self) {
        match self.keep_typing() {
            Ok(()) if self.jobs.is_busy(Lane::Export) => {
                self.tell("not quitting yet: the export is being written")
            }
            Ok(()) => self.effects.push(Effect::Quit),
            Err(error) => self.warn(format!(
                "not quitting, since your text could not be kept: {error}"
            )),
        }
    }

    fn keep_typing(&mut self) -> Result<()> {
        self.keep_draft().and(self.save_open_note())
    }

    /// The last thing that happens, however the interface ends.
    pub(super) fn close(&mut self) -> Result<()> {
        self.remember_position();
        self.keep_typing()
            .and(self.fatal.take().map_or(Ok(()), Err))
    }
}
