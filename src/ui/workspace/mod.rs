//! The open workspace: its screen, which shows one assembled prompt and keeps it up with the files,
//! and the ways to change those files, which also work from a trace.

mod assembled;
mod bot_settings;
mod creating;
mod editing;
pub mod history;
mod layers;
mod pickers;
mod previewing;
mod side_list;
mod status;
mod templates;
mod testing;

use std::sync::Arc;

pub use editing::{NEEDS_WORKSPACE, NEEDS_WORKSPACE_TO_EDIT};

use super::action::{Action, Way};
use super::detail::Tab;
use super::overlays::LinePrompt;
use super::screen::ScreenKind;
use super::shell::{Intent, Lane, Shell};
use super::viewer::{Baseline, BaselineKind, Jump, Viewer};
use crate::Result;
use crate::analysis::Ages;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::model::Name;
use crate::workspace::{Assembly, Selection, Target, Watcher, Workspace, Writer};

pub struct WorkspaceScreen {
    workspace: Workspace,
    writer: Writer,
    viewer: Viewer,
    selection: Selection,
    /// The selection that is in the viewer, and how it was assembled.
    assembled: Option<(Selection, Assembly)>,
    /// Whether the viewer is behind the files or the selection.
    is_stale: bool,
    /// Why the selection cannot be assembled, and the expectations that it fails.
    failures: Vec<String>,
    findings: Arc<Vec<Finding>>,
    is_checking: bool,
    /// Where to go once the selection is assembled.
    destination: Option<Jump>,
    /// What has a kept draft, newest first.
    drafted: Vec<Target>,
    /// Whether `e` and `r` act on the workspace's layer rather than the bot's.
    on_workspace_layer: bool,
    /// What was edited last, so that the banner can say if that changed nothing here.
    last_edit: Option<Target>,
    /// Watching lasts as long as this is held.
    _watcher: Option<Watcher>,
}

impl WorkspaceScreen {
    /// Starts on the bot that has an unfinished draft, or else on the first.
    pub fn open(workspace: Workspace, shell: &mut Shell) -> WorkspaceScreen {
        let writer = Writer::new(&workspace, &shell.setup.folders);
        let post = shell.jobs.post();
        // Reload rather than take the watcher's copy, which may be older than ours.
        let watcher = workspace.watch(move |_| {
            post.send(WorkspaceScreen::reload);
        });
        let drafted = drafted(&writer, &workspace);
        let unfinished = drafted
            .first()
            .and_then(|target| workspace.bot(target.bot()?).ok());
        let bot = unfinished
            .or(workspace.bots().first())
            .map(|bot| bot.id.clone());
        WorkspaceScreen {
            selection: selection_for(&workspace, bot),
            workspace,
            writer,
            viewer: Viewer::new(Tab::WITHOUT_REPLAY),
            assembled: None,
            is_stale: true,
            failures: Vec::new(),
            findings: Arc::default(),
            is_checking: true,
            destination: None,
            drafted,
            on_workspace_layer: false,
            last_edit: None,
            _watcher: watcher.inspect_err(|error| shell.warn(error)).ok(),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// When the screen is first shown from a trace, it starts on the bot of the turn that was open.
    pub fn start_on(&mut self, recorded_bot: Option<&str>) {
        if self.assembled.is_none()
            && let Some(bot) = recorded_bot.and_then(|bot| self.workspace.recorded_bot(bot))
        {
            self.selection = selection_for(&self.workspace, Some(bot.into()));
            self.is_stale = true;
        }
    }

    /// Shows the screen with this selection, and then goes to a section of it.
    pub fn select(&mut self, selection: Selection, destination: Option<Jump>, shell: &mut Shell) {
        self.selection = selection;
        self.destination = destination;
        self.is_stale = true;
        shell.ask(Intent::Show(ScreenKind::Workspace));
        shell.ask(Intent::TemplatesChanged);
    }

    /// Whether the action needs bots or scenarios, and only one template is open.
    pub fn lacks_workspace_for(&self, action: Action) -> bool {
        let needs_one = matches!(
            action,
            Action::Bots
                | Action::Scenarios
                | Action::Modes
                | Action::Step(_)
                | Action::ToggleAdvanced
                | Action::ToggleSystemTool
                | Action::ToggleGroupChat
                | Action::BotSettings
                | Action::RunTests
                | Action::NewSkill
                | Action::Publish
        );
        needs_one && self.workspace.is_lone()
    }

    pub fn act(&mut self, action: Action, shell: &mut Shell) {
        match action {
            _ if self.lacks_workspace_for(action) => {
                shell.tell("this needs a workspace, and only one template is open; e edits it");
            }
            Action::Bots => shell.open(pickers::bots(&self.workspace, &self.selection)),
            Action::Scenarios => shell.open(pickers::scenarios(&self.workspace, &self.selection)),
            Action::Modes => shell.open(pickers::modes(&self.workspace, &self.selection)),
            Action::Templates => shell.open(self.template_list()),
            Action::Step(way) => self.step_scenario(way, shell),
            Action::ToggleAdvanced => self.after_write(self.toggle_advanced(), shell),
            Action::ToggleSystemTool => self.after_write(self.toggle_system_tool(), shell),
            Action::ToggleGroupChat => self.toggle_group_chat(shell),
            Action::BotSettings => {
                let opened = self.open_bot_settings(shell);
                shell.warn_if_failed(opened);
            }
            Action::RunTests => self.run_tests(shell),
            Action::NewSkill => shell.open(LinePrompt::new(
                "Name of the new skill",
                "",
                WorkspaceScreen::create_skill,
            )),
            Action::Publish => self.ask_to_publish(shell),
            _ => self.viewer.act(action, shell),
        }
    }

    /// Assembles the selection, if the viewer is behind.
    pub fn keep_up(&mut self, shell: &mut Shell) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        self.is_checking = true;
        shell.jobs.cancel(Lane::Checks);
        let workspace = self.workspace.clone();
        let selection = self.selection.clone();
        let models = shell.setup.models.clone();
        let work = move |_: &Cancel| (workspace.assemble(&selection, &models), selection);
        shell.jobs.run(
            Lane::Assembly,
            work,
            |screen: &mut WorkspaceScreen, (assembly, selection), shell| {
                if selection == screen.selection {
                    screen.show(assembly, shell);
                }
            },
        );
    }

    /// Reads the workspace again, after we or somebody else changed it.
    fn reload(&mut self, shell: &mut Shell) {
        let now = self.workspace.reload();
        if let Some(changed) = changed_override(&self.workspace, &now) {
            self.last_edit = Some(changed);
        }
        self.selection.bot.take_if(|bot| now.bot(bot).is_err());
        self.selection
            .scenario
            .take_if(|scenario| now.scenario(scenario).is_err());
        self.workspace = now;
        self.drafted = drafted(&self.writer, &self.workspace);
        self.is_stale = true;
        shell.ask(Intent::WorkspaceChanged);
        shell.ask(Intent::TemplatesChanged);
    }

    fn after_write(&mut self, written: Result<String>, shell: &mut Shell) {
        self.reload(shell);
        shell.report(written);
        self.warn_if_unrecorded(shell);
    }

    /// With the data folder full, a change is made but cannot be undone.
    fn warn_if_unrecorded(&self, shell: &mut Shell) {
        if let Some(unrecorded) = self.writer.take_unrecorded() {
            shell.warn(format!("saved, but {unrecorded}"));
        }
    }

    fn assembly(&self) -> Option<&Assembly> {
        self.assembled.as_ref().map(|(_, assembly)| assembly)
    }

    fn show(&mut self, assembly: Result<Assembly>, shell: &mut Shell) {
        match assembly {
            Ok(assembly) => {
                self.failures = assembly.errors.clone();
                if let Some(expect) = self
                    .workspace
                    .inputs(&self.selection)
                    .ok()
                    .and_then(|scenario| scenario.expect)
                {
                    self.failures.extend(
                        expect
                            .failures(&assembly)
                            .into_iter()
                            .map(|why| format!("[expect] fails: {why}")),
                    );
                }
                let baseline = self.baseline_for(&assembly);
                self.viewer
                    .show(assembly.turn.clone(), baseline, Ages::default());
                self.assembled = Some((self.selection.clone(), assembly));
            }
            Err(error) => {
                self.failures = vec![error.to_string()];
                self.viewer.clear();
                self.assembled = None;
            }
        }
        if let Some(jump) = self.destination.take() {
            self.viewer.jump(jump);
        }
        shell.ask(Intent::TemplatesChanged);
        self.check(shell);
    }

    /// A new assembly is compared with the last one of the same selection that was different.
    fn baseline_for(&self, assembly: &Assembly) -> Option<Baseline> {
        let (selection, before) = self.assembled.as_ref()?;
        if *selection != self.selection {
            return None;
        }
        if before.line == assembly.line {
            return self.viewer.baseline().cloned();
        }
        Some(Baseline {
            turn: before.turn.clone(),
            kind: BaselineKind::BeforeLastChange,
        })
    }

    fn check(&self, shell: &mut Shell) {
        let workspace = self.workspace.clone();
        let checks = shell.setup.checks.clone();
        let models = shell.setup.models.clone();
        let work = move |_: &Cancel| checks.workspace(&workspace, &models).findings;
        shell.jobs.run(
            Lane::Checks,
            work,
            |screen: &mut WorkspaceScreen, findings, shell| {
                screen.findings = Arc::new(findings);
                screen.is_checking = false;
                screen.viewer.outdate_annotations();
                shell.ask(Intent::FindingsChanged);
            },
        );
    }

    fn step_scenario(&mut self, way: Way, shell: &mut Shell) {
        let scenarios = self.workspace.scenarios();
        let here = scenarios
            .iter()
            .position(|scenario| self.selection.scenario.as_ref() == Some(&scenario.name));
        let next = match here {
            Some(index) => index.checked_add_signed(way.sign()),
            None => Some(0),
        };
        match next.and_then(|index| scenarios.get(index)) {
            Some(scenario) => {
                self.select(pickers::selecting(scenario, &self.selection), None, shell)
            }
            None => shell.tell("no more scenarios that way; S creates one"),
        }
    }
}

fn drafted(writer: &Writer, workspace: &Workspace) -> Vec<Target> {
    writer
        .live_drafts(workspace)
        .into_iter()
        .map(|draft| draft.target)
        .collect()
}

/// `bot` in the first scenario that fits it and leaves its mode alone. Its own scenarios come first.
fn selection_for(workspace: &Workspace, bot: Option<Name>) -> Selection {
    let own_mode = bot
        .as_deref()
        .and_then(|bot| workspace.bot(bot).ok())
        .map(|bot| bot.mode());
    let scenario = workspace
        .scenarios()
        .iter()
        .filter(|scenario| scenario.bot.is_none() || scenario.bot == bot)
        .filter(|scenario| scenario.mode.is_none() || scenario.mode.as_deref() == own_mode)
        .min_by_key(|scenario| scenario.bot != bot)
        .map(|scenario| scenario.name.clone());
    Selection {
        bot,
        scenario,
        ..Selection::default()
    }
}

/// An override whose text differs between two readings of a workspace.
fn changed_override(before: &Workspace, now: &Workspace) -> Option<Target> {
    // The files of a bot that is renamed or brought back have not been edited.
    let known = now.bots().iter().filter(|bot| before.bot(&bot.id).is_ok());
    let bots = known.map(|bot| Some(&*bot.id));
    for bot in [None].into_iter().chain(bots) {
        for key in now.keys() {
            let own_text = |workspace: &Workspace| {
                let layers = workspace.layers(key, bot);
                if bot.is_some() {
                    layers.bot
                } else {
                    layers.workspace
                }
            };
            let text = own_text(now);
            if text.is_some() && text != own_text(before) {
                return Some(now.layer(&key.name, bot));
            }
        }
    }
    None
}
