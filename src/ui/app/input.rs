//! Keys become actions, and each action, click or paste goes to the feature that it is for.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::App;

use crate::ui::action::{Action, Motion, Way};
use crate::ui::keys::{self, KeyScope};
use crate::ui::screen::{Screen, ScreenKind};
use crate::ui::shell::Effect;
use crate::ui::trace::Resume;
use crate::ui::viewer::turn_info;
use crate::ui::widgets::TextField;
use crate::ui::workspace::{NEEDS_WORKSPACE, NEEDS_WORKSPACE_TO_EDIT, WorkspaceScreen, creating};
use crate::ui::{
    contrast, costs, experiment, export, findings, help, picker, prompts, replay, rerun, rules,
    sources, what_if,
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
        if scopes[0] == KeyScope::Trace && self.screens.trace.is_reviewing() {
            scopes.insert(0, KeyScope::Review);
        }
        scopes.push(KeyScope::Everywhere);
        scopes
    }

    fn key(&mut self, key: KeyEvent) {
        self.shell.clear_notice();
        self.screens.trace.resume = Resume::Over;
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
        let bot = self.screens.viewer().turn().bot.clone();
        let Some(editor) = &mut self.editor else {
            return;
        };
        if let (Action::SwitchLayer, Some(workspace)) = (action, &mut self.screens.workspace) {
            let moved =
                workspace
                    .files
                    .move_to_other_layer(editor, bot.as_deref(), &mut self.shell);
            self.shell.warn_if_failed(moved);
        } else if action == Action::Ask {
            experiment::ask_with_draft(editor, self.screens.viewer(), &mut self.shell);
        } else {
            editor.act(action, &mut self.shell);
        }
    }

    /// Names every action, so that a new one does not compile until it is routed.
    fn act_on_screen(&mut self, action: Action) {
        use Action::*;
        if self.act_in_side_list(action) {
            return;
        }
        let is_on_trace = self.screens.is_on_trace();
        if is_on_trace {
            self.screens.trace.aim_from_overview(action);
        }
        let shell = &mut self.shell;
        match action {
            Search => self.search.open(shell),
            NextMatch(way) => self.search.next_match(way, &mut self.screens, shell),
            Findings => findings::open(self.screens.shown(), shell),
            Open => picker::pick_to_open(shell),
            Edit | EditOutside | Reset => self.act_on_selected_file(action),
            SwitchScreen | Undo | Redo | EditHistory | SwitchLayer => {
                self.act_with_workspace(action)
            }
            _ if is_on_trace && self.screens.trace.current().is_none() => {
                shell.tell(self.screens.trace.why_empty());
            }
            Back if is_on_trace && self.screens.trace.back_to_sections() => {}
            Back => self.screens.viewer_mut().back_out(|| self.search.end()),
            Info => {
                let mut problems = self.screens.shown().problems();
                if is_on_trace {
                    problems.extend_from_slice(self.review.problems());
                }
                shell.open(turn_info(self.screens.viewer(), is_on_trace, &problems));
            }
            Ask => self.ask_again(),
            Blame => experiment::blame(self.screens.shown(), shell),
            Rerun => rerun::start(&self.screens.trace, shell),
            Costs => costs::open(shell),
            Prompts => prompts::open(self.screens.trace.trace(), shell),
            SaveScenario if self.screens.workspace.is_none() => {
                rules::write(&self.screens.trace, shell)
            }
            CompareRuns => picker::pick_to_compare(shell),
            PinOther => picker::pick_to_pin(shell),
            Note => self.review.write(&self.screens.trace, shell),
            Mark(own) => self.review.mark(own, &mut self.screens.trace, shell),
            Tags => self.review.open_tags(shell),
            Contrast => contrast::open(&self.screens.trace, &self.review, shell),
            Notes => self.review.open_list(shell),
            Export => export::open_menu(
                &self.screens.trace,
                &self.review,
                self.screens.files(),
                shell,
            ),
            Replay | SaveScenario => self.act_with_workspace(action),
            Workspace(own) => {
                shell.send(move |screen: &mut WorkspaceScreen, shell| screen.act(own, shell))
            }
            Step(..) | Transcript | Overview | GoToTurn | Turns | FilterTurns | StayInThread
            | Follow | Pin | Sample => self.screens.trace.act(action, shell),
            Move(_) | Left | Right | Accept | ToggleFold | FoldAll(_) | SwitchPane | Zoom
            | Verbatim | ScrollText(_) | OpenTab(_) | Sort | Filter | NewOnly | Copy => {
                match self.screens.kind {
                    ScreenKind::Trace => self.screens.trace.act(action, shell),
                    ScreenKind::Workspace => self.screens.viewer_mut().act(action, shell),
                }
            }
            // These are taken before they reach a screen.
            Quit | Suspend | Redraw | ToggleMouse | Help | Palette | UndoTyping | RedoTyping => {}
            // Only the editor and overlays have keys for these.
            Save | CopyAll | Complete | Discard | FlagNote | NewLine | Narrow | Delete
            | Confirm => {}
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
        if action == Action::Replay && shell.setup.can_replay(files) {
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
            Action::SwitchScreen if trace.feed.is_open() => self.screens.show(ScreenKind::Trace),
            Action::SwitchScreen => picker::pick_to_open(shell),

            Action::SaveScenario => {
                let saved =
                    creating::scenario_from_turn(&mut workspace.files, trace.viewer(), shell);
                shell.warn_if_failed(saved);
            }
            _ => {
                workspace.files.act(action, shell);
            }
        }
    }

    /// Edits or resets the file behind the selected section. The workspace is tried before the sources.
    fn act_on_selected_file(&mut self, action: Action) {
        let shell = &mut self.shell;
        let viewer = self.screens.viewer();
        let is_recorded = self.screens.is_on_trace();
        let refusal = match &self.screens.workspace {
            Some(workspace) => match workspace.files.target_or_why(viewer, is_recorded) {
                Ok(target) => {
                    return workspace
                        .files
                        .act_on_section(action, target, viewer, shell);
                }
                Err(why) => why,
            },
            None if shell.setup.sources.is_empty() => NEEDS_WORKSPACE_TO_EDIT.to_owned(),
            None if action == Action::Reset => NEEDS_WORKSPACE.to_owned(),
            None => sources::why_not_editable(viewer),
        };
        let is_outside = action == Action::EditOutside;
        if action != Action::Reset && self.sources.edit_selected(viewer, is_outside, shell) {
            return;
        }
        if action == Action::Edit && is_recorded {
            match what_if::edit_selected(viewer, shell) {
                Ok(true) => return shell.tell(refusal),
                Ok(false) => {}
                Err(error) => return shell.warn(error),
            }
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
