//! Keys become actions, and each action, click or paste goes to the feature that it is for.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::App;
use crate::edit::Direction;
use crate::ui::action::{Action, Motion, Way};
use crate::ui::keys::{self, KeyScope};
use crate::ui::screen::{Screen, ScreenKind};
use crate::ui::shell::Effect;
use crate::ui::viewer::turn_info;
use crate::ui::widgets::TextField;
use crate::ui::workspace::{NEEDS_WORKSPACE, NEEDS_WORKSPACE_TO_EDIT};
use crate::ui::{
    costs, experiment, export, findings, help, picker, prompts, replay, rules, sources,
};

impl App {
    pub fn queue_input(&mut self, events: impl IntoIterator<Item = Event>) {
        self.typed_ahead.extend(events);
    }

    pub fn has_queued_input(&self) -> bool {
        !self.typed_ahead.is_empty()
    }

    /// Acts on the queued input, as far as the features are ready for it.
    pub fn take_input(&mut self) {
        self.route();
        while !self.shell.has_effects() && !self.holds_input() {
            let Some(event) = self.typed_ahead.pop_front() else {
                return;
            };
            self.keep_up_with_trace();
            match event {
                Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
                Event::Paste(text) => self.type_with(|field| field.paste(&text)),
                Event::Mouse(event) => self.mouse(event),
                _ => continue,
            }
            self.route();
            self.refresh_viewer();
        }
    }

    fn holds_input(&self) -> bool {
        self.search.awaits_hit()
            || (self.editor.is_none() && self.screens.shown().is_almost_ready(&self.shell.jobs))
    }

    /// The parts of the key table that apply now, the most specific first.
    pub(super) fn scopes(&self) -> Vec<KeyScope> {
        let mut scopes = match self.overlays.top() {
            Some(overlay) => overlay.scopes(),
            None if self.editor.is_some() => vec![KeyScope::Editor],
            None => vec![
                self.screens.shown().scope(),
                KeyScope::Editing,
                KeyScope::Sections,
                KeyScope::Moving,
            ],
        };
        scopes.push(KeyScope::Everywhere);
        scopes
    }

    fn key(&mut self, key: KeyEvent) {
        self.shell.clear_notice();
        self.screens.trace.give_up_resuming();
        match keys::action(&self.scopes(), key) {
            Some(action) => self.act(action),
            None if self.is_typing() => self.type_with(|field| field.key(key)),
            None => {
                if let Some(why) = keys::why_idle(key) {
                    self.shell.tell(why);
                }
            }
        }
    }

    fn is_typing(&mut self) -> bool {
        match self.overlays.top_mut() {
            Some(overlay) => overlay.field().is_some(),
            None => self.editor.is_some(),
        }
    }

    /// `change` returns whether it changed the text.
    fn type_with(&mut self, change: impl FnOnce(&mut TextField) -> bool) {
        if let Some(overlay) = self.overlays.top_mut() {
            if overlay.field().is_some_and(change) {
                overlay.retyped(&mut self.shell);
            }
        } else if let Some(editor) = &mut self.editor {
            editor.type_with(change);
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.quit(),
            Action::Suspend => self.shell.perform(Effect::Suspend),
            Action::Redraw => self.shell.perform(Effect::Redraw),
            Action::ToggleMouse => self.shell.toggle_mouse(),
            Action::Help => help::toggle(&self.scopes(), &mut self.overlays),
            Action::Palette => self.shell.open(help::palette(&self.scopes())),
            Action::UndoTyping => self.type_with(TextField::undo),
            Action::RedoTyping => self.type_with(TextField::redo),
            _ if !self.overlays.is_empty() => self.overlays.act(action, &mut self.shell),
            _ if self.editor.is_some() => self.act_in_editor(action),
            _ => self.act_on_screen(action),
        }
    }

    fn act_in_editor(&mut self, action: Action) {
        let bot = self.screens.shown().viewer().turn().bot.clone();
        let Some(editor) = &mut self.editor else {
            return;
        };
        if let (Action::SwitchLayer, Some(workspace)) = (action, &mut self.screens.workspace) {
            let moved = workspace.move_to_other_layer(editor, bot.as_deref(), &mut self.shell);
            self.shell.warn_if_failed(moved);
        } else if action == Action::Ask {
            experiment::ask_with_draft(editor, self.screens.shown().viewer(), &mut self.shell);
        } else {
            editor.act(action, &mut self.shell);
        }
    }

    fn act_on_screen(&mut self, action: Action) {
        if self.act_in_side_list(action) {
            return;
        }
        if matches!(
            action,
            Action::Edit
                | Action::EditOutside
                | Action::Reset
                | Action::Note
                | Action::Info
                | Action::SaveScenario
                | Action::Ask
                | Action::Blame
        ) {
            self.screens.trace.leave_overview();
        }
        let shell = &mut self.shell;
        match action {
            Action::Search => self.search.open(shell),
            Action::NextMatch(way) => {
                self.search
                    .next_match(way, self.screens.shown().viewer(), shell)
            }
            Action::Findings => findings::open(self.screens.shown(), shell),
            Action::Open => picker::pick_to_open(shell),
            Action::Edit | Action::EditOutside | Action::Reset => self.act_on_selected_file(action),
            Action::SwitchScreen
            | Action::Undo
            | Action::Redo
            | Action::EditHistory
            | Action::SwitchLayer => self.act_with_workspace(action),
            _ if self.screens.is_on_trace() && self.screens.trace.current().is_none() => {
                shell.tell(self.screens.trace.why_empty());
            }
            Action::Back if self.screens.is_on_trace() && self.screens.trace.back_to_sections() => {
            }
            Action::Back => self
                .screens
                .shown_mut()
                .viewer_mut()
                .back_out(|| self.search.end()),
            Action::Info => {
                let screen = self.screens.shown();
                let mut problems = screen.problems();
                if self.screens.is_on_trace() {
                    problems.extend_from_slice(self.review.problems());
                }
                shell.open(turn_info(
                    screen.viewer(),
                    self.screens.is_on_trace(),
                    &problems,
                ));
            }
            Action::Ask => self.ask_again(),
            Action::Blame => experiment::blame(self.screens.shown(), shell),
            Action::Costs => costs::open(shell),
            Action::Prompts => prompts::open(self.screens.trace.trace(), shell),
            Action::SaveScenario if self.screens.workspace.is_none() => {
                rules::write(&self.screens.trace, shell)
            }
            Action::CompareRuns => picker::pick_to_compare(shell),
            Action::PinOther => picker::pick_to_pin(shell),
            Action::Note => self.review.write(&self.screens.trace, shell),
            Action::Notes => self.review.open_list(shell),
            Action::Export => export::open_menu(
                &self.screens.trace,
                &self.review,
                self.screens.files(),
                shell,
            ),
            Action::Replay | Action::SaveScenario => self.act_with_workspace(action),
            _ => match (self.screens.kind, &mut self.screens.workspace) {
                (ScreenKind::Workspace, Some(workspace)) => workspace.act(action, shell),
                _ => self.screens.trace.act(action, shell),
            },
        }
    }

    fn ask_again(&mut self) {
        let shell = &mut self.shell;
        if !self.screens.is_on_trace()
            && let Some(workspace) = &self.screens.workspace
            && let Err(error) = workspace.require_sendable(&shell.setup.models)
        {
            return shell.warn(error);
        }
        experiment::open_menu(self.screens.shown(), self.screens.files(), shell);
    }

    fn act_with_workspace(&mut self, action: Action) {
        let shell = &mut self.shell;
        let trace = &self.screens.trace;
        let files = self.screens.files();
        if action == Action::Replay && (files.is_some() || !shell.setup.sources.is_empty()) {
            return replay::open_list(trace, files, shell);
        }
        if matches!(action, Action::Undo | Action::Redo | Action::EditHistory)
            && self.sources.act_on_history(action, files, shell)
        {
            return;
        }
        let Some(workspace) = &mut self.screens.workspace else {
            return shell.warn(NEEDS_WORKSPACE);
        };
        match action {
            Action::SwitchScreen if self.screens.kind == ScreenKind::Trace => {
                workspace.start_on(trace.viewer().turn().bot.as_deref());
                self.screens.show(ScreenKind::Workspace);
            }
            Action::SwitchScreen if trace.is_open() => self.screens.show(ScreenKind::Trace),
            Action::SwitchScreen => picker::pick_to_open(shell),
            Action::Undo => workspace.step_in_history(Direction::Undo, shell),
            Action::Redo => workspace.step_in_history(Direction::Redo, shell),
            Action::EditHistory => workspace.open_history(shell),
            Action::SwitchLayer => workspace.switch_layer(shell),
            Action::SaveScenario => {
                let saved = workspace.save_as_scenario(trace.viewer(), shell);
                shell.warn_if_failed(saved);
            }
            _ => {}
        }
    }

    /// Edits or resets the file behind the selected section. The workspace is tried before the sources.
    fn act_on_selected_file(&mut self, action: Action) {
        let shell = &mut self.shell;
        let recorded = self.screens.shown_trace().map(Screen::viewer);
        let refusal = match &self.screens.workspace {
            Some(workspace) => match workspace.target_or_why(recorded) {
                Ok(target) => {
                    let viewer = self.screens.shown().viewer();
                    return workspace.act_on_section(action, target, viewer, shell);
                }
                Err(why) => why,
            },
            None if shell.setup.sources.is_empty() => NEEDS_WORKSPACE_TO_EDIT.to_owned(),
            None if action == Action::Reset => NEEDS_WORKSPACE.to_owned(),
            None => sources::why_not_editable(self.screens.shown().viewer()),
        };
        let viewer = self.screens.shown().viewer();
        let is_outside = action == Action::EditOutside;
        if action != Action::Reset && self.sources.edit_selected(viewer, is_outside, shell) {
            return;
        }
        if !is_outside || !sources::open_outside(viewer, self.screens.files(), shell) {
            shell.warn(refusal);
        }
    }

    fn mouse(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        match event.kind {
            MouseEventKind::ScrollUp => self.wheel(at, Way::Back),
            MouseEventKind::ScrollDown => self.wheel(at, Way::Forward),
            MouseEventKind::Down(MouseButton::Left) => self.click(at),
            _ => {}
        }
    }

    fn wheel(&mut self, at: Position, way: Way) {
        let regions = self.regions();
        let motion = Motion::nudge(way);
        if let Some(overlay) = self.overlays.top_mut() {
            overlay.wheel(at, motion, regions.overlay_room());
        } else if let Some(editor) = &mut self.editor {
            editor.wheel(at, motion, regions.body);
        } else if regions.timeline.contains(at) {
            self.screens.trace.scroll_timeline(way);
        } else {
            self.wheel_in_body(at, motion, regions.body);
        }
    }

    fn click(&mut self, at: Position) {
        let regions = self.regions();
        if let Some(overlay) = self.overlays.top_mut() {
            if let Some(action) = overlay.click(at, regions.overlay_room()) {
                self.act(action);
            }
        } else if let Some(editor) = &mut self.editor {
            editor.click(at);
        } else if regions.timeline.contains(at) {
            self.screens.trace.click_timeline(regions.timeline, at.x);
        } else {
            self.click_in_body(at, regions.body);
        }
    }
}
