//! Holds the features and routes between them: input to the one that has the keys (`input`), and
//! intents to the ones that they concern (here). `frame` puts them on screen.

mod body;
mod features;
mod footer;
mod frame;
mod input;
mod screens;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::Event;
use ratatui::layout::{Rect, Size};
pub use screens::Screens;

use super::editor::{Editor, Ending};
use super::export::Exports;
use super::findings;
use super::notes::Review;
use super::overlays::{Overlays, Page};
use super::picker;
use super::screen::{Screen, ScreenKind};
use super::search::{Searchable, Searcher};
use super::shell::{Effect, Intent, Lane, Launch, Shell, Update, Wakeup};
use super::sources::SourceFiles;
use super::trace::TraceScreen;

use super::widgets::{Document, Highlighter};
use super::workspace::{WorkspaceScreen, templates};
use crate::import::Input;
use crate::{Result, results};

pub struct App {
    pub shell: Shell,
    /// Input that has not been acted on yet.
    typed_ahead: VecDeque<Event>,
    screens: Screens,
    overlays: Overlays,
    editor: Option<Editor>,
    search: Searcher,
    sources: SourceFiles,
    review: Review,
    exports: Exports,
    highlighter: Highlighter,
}

impl App {
    pub fn new(launch: Launch, sender: Sender<Wakeup>) -> App {
        let mut shell = Shell::new(launch.setup, sender);
        let mut kind = ScreenKind::Trace;
        let mut trace = TraceScreen::default();
        if !launch.traces.is_empty() {
            trace = TraceScreen::open(launch.traces, launch.workspace.as_ref(), &mut shell)
                .launched(launch.turn, launch.greeting);
        } else if launch.workspace.is_some() && !launch.pick {
            kind = ScreenKind::Workspace;
        } else {
            picker::pick_to_open(&mut shell);
        }
        let workspace = launch
            .workspace
            .map(|workspace| WorkspaceScreen::open(workspace, &mut shell));
        SourceFiles::look_for_drafts(&mut shell);
        let mut app = App {
            review: Review::of(&trace, &mut shell),
            shell,
            typed_ahead: VecDeque::new(),
            screens: Screens {
                kind,
                trace,
                workspace,
            },
            overlays: Overlays::default(),
            editor: None,
            search: Searcher::default(),
            sources: SourceFiles::default(),
            exports: Exports::default(),
            highlighter: Highlighter::default(),
        };
        app.route();
        app
    }

    pub fn is_loading(&self) -> bool {
        self.screens.trace.feed.is_loading()
    }

    /// Whether any thread is still to send a result.
    pub fn is_working(&self) -> bool {
        self.is_loading()
            || self.screens.trace.is_checking()
            || self.exports.is_writing()
            || !self.shell.jobs.is_idle()
    }

    pub fn awaits_first_turn(&self) -> bool {
        self.screens.trace.feed.awaits_first_turn()
    }

    /// Whether work is under way that usually ends within a frame.
    pub fn is_about_to_change(&self) -> bool {
        [Lane::Highlight, Lane::Detail, Lane::Assembly]
            .into_iter()
            .any(|lane| self.shell.jobs.is_busy(lane))
    }

    /// Takes a result from another thread.
    pub fn receive(&mut self, update: Update) {
        update.apply(self);
        self.route();
    }

    /// Before each frame: lets every feature start the work that its state calls for, and fit
    /// what scrolls to the screen.
    pub fn prepare(&mut self, size: Size) {
        self.shell.area = Rect::new(0, 0, size.width, size.height);
        self.keep_up_with_trace();
        let shell = &mut self.shell;
        let on_trace = self.screens.is_on_trace();
        if !on_trace && let Some(workspace) = &mut self.screens.workspace {
            workspace.keep_up(shell);
        }
        let feed = &self.screens.trace.feed;
        let extent = Searchable {
            turns: feed.turn_count(),
            restarts: feed.restarts(),
            is_partial: on_trace && feed.is_loading(),
        };
        self.search.keep_up(
            self.screens.shown(),
            &self.review,
            extent,
            self.screens.files(),
            shell,
        );
        if let Some(editor) = &mut self.editor {
            editor.keep_up(shell);
        }
        self.refresh_viewer();
        self.fit();
    }

    /// The last thing that happens, however the interface ends.
    pub fn close(&mut self) -> Result<()> {
        self.screens.trace.remember_position(&self.shell);
        let kept = self.keep_typing();
        let written = self.exports.finish();
        kept.and(written).and(self.shell.take_failure())
    }

    pub fn keep_up_with_trace(&mut self) {
        let before = self.screens.trace.viewer().turn().clone();
        self.screens.trace.keep_up(&mut self.shell);
        self.review.keep_up(&self.screens.trace, &mut self.shell);
        let has_changed = self
            .sources
            .keep_up(self.screens.trace.viewer().turn(), &self.shell);
        if has_changed {
            self.screens.trace.viewer_mut().detail_mut().outdate();
        }
        if has_changed || !Arc::ptr_eq(&before, self.screens.trace.viewer().turn()) {
            self.connect_editor();
        }
        self.route();
    }

    /// Carries out what the features have asked for.
    fn route(&mut self) {
        while let Some(intent) = self.shell.next_intent() {
            let shell = &mut self.shell;
            match intent {
                Intent::Update(update) => update.apply(self),
                Intent::Act(action) => self.act(action),
                Intent::Open(overlay) => self.overlays.push(overlay),
                Intent::Show(kind) => self.screens.show(kind),
                Intent::Jump(jump) => self.screens.jump(jump),
                Intent::OpenTrace(path) => self.open_trace(Input::File(path)),
                Intent::OpenEditor(editor) => self.open_editor(*editor),
                Intent::CloseEditor(ending) => self.close_editor(ending),

                Intent::WorkspaceChanged => {
                    if let Some(workspace) = &mut self.screens.workspace {
                        workspace.follow_the_files();
                        self.screens.trace.set_workspace(workspace.workspace());
                    }
                    self.connect_editor();
                }
                Intent::TemplatesChanged => {
                    if let Some(workspace) = &self.screens.workspace {
                        workspace.refresh(&mut self.overlays, shell);
                    }
                }
                Intent::FindingsChanged => {
                    findings::refresh(self.screens.shown(), &mut self.overlays, shell)
                }
                Intent::NotesChanged => {
                    self.screens
                        .trace
                        .set_noted_turns(self.review.noted_turns());
                    let overview = &mut self.screens.trace.overview;
                    overview.set_verdicts(self.review.verdicts(), shell);
                    self.review.refresh_list(&mut self.overlays, shell);
                }
            }
        }
    }

    fn refresh_viewer(&mut self) {
        let screen = self.screens.shown();
        let trace = screen.trace();
        if !screen.viewer().is_annotated() {
            let findings = screen.findings_here();
            let notes = match self.screens.shown_trace().and_then(TraceScreen::current) {
                Some(turn) => self.review.on_turn(turn),
                None => Vec::new(),
            };
            let viewer = self.screens.viewer_mut();
            let results = results::of_turn(&self.shell.setup.folders, viewer.turn());
            viewer.annotate(findings, notes, results.unwrap_or_default());
        }
        let workspace = self.screens.files().cloned();
        let body = self.regions().body;
        self.screens
            .viewer_mut()
            .refresh(&trace, workspace.as_ref(), body, &mut self.shell);
    }

    fn open_trace(&mut self, input: Input) {
        self.screens.trace.remember_position(&self.shell);
        self.screens.trace = TraceScreen::open(vec![input], self.screens.files(), &mut self.shell);
        self.review = Review::of(&self.screens.trace, &mut self.shell);
        self.screens.show(ScreenKind::Trace);
    }

    fn open_editor(&mut self, editor: Editor) {
        self.shell.jobs.cancel(Lane::Preview);
        self.editor = Some(editor);
        templates::close(&mut self.overlays);
        self.overlays.set_aside();
        self.connect_editor();
    }

    /// Tells the editor what is now known of its file, and gives it a preview.
    fn connect_editor(&mut self) {
        if let Some(editor) = &mut self.editor {
            self.sources.connect(
                editor,
                &self.screens.trace,
                self.screens.files(),
                &self.shell,
            );
        }
        if let (Some(editor), Some(workspace)) = (&mut self.editor, &self.screens.workspace) {
            workspace.plug_into(editor, self.screens.shown_trace(), &self.shell.setup);
        }
    }

    fn close_editor(&mut self, ending: Ending) {
        self.shell.jobs.cancel(Lane::Preview);
        let Some(mut editor) = self.editor.take() else {
            return;
        };
        if let Some(workspace) = &mut self.screens.workspace {
            workspace
                .files
                .after_edit(&mut editor, ending, &mut self.shell);
        }
        SourceFiles::look_for_drafts(&mut self.shell);
        self.overlays.bring_back();
        self.shell.ask(Intent::TemplatesChanged);
        if ending == Ending::Written {
            self.sources.after_writing(&mut editor);
            editor.after_writing(&mut self.shell);
        }
    }

    /// Quitting asks if it would lose typing, and waits if it would leave half of an export.
    fn quit(&mut self) {
        match self.keep_typing() {
            Ok(()) if self.exports.is_writing() => self
                .shell
                .tell("not quitting yet: the export is being written"),
            Ok(()) => self.shell.perform(Effect::Quit),
            Err(error) => {
                let why =
                    format!("It could not be kept: {error}\n\nAnswer n to go back and save it.");
                let quit = |(): &mut (), shell: &mut Shell| {
                    shell.ask(Intent::CloseEditor(Ending::Left));
                    shell.perform(Effect::Quit);
                };
                self.shell.open(Page::question(
                    "Quit, and lose what you typed?",
                    Document::remark(&why),
                    quit,
                ));
            }
        }
    }

    fn keep_typing(&mut self) -> Result<()> {
        let kept = self.editor.as_mut().map_or(Ok(()), Editor::keep);
        kept.and(self.overlays.keep_typing(&mut self.shell))
    }
}
