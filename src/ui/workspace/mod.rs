//! The open workspace: its screen, which shows one assembled prompt and keeps it up with the files,
//! and the ways to change those files, which also work from a trace.

mod adding;
mod assembled;
mod changes;
pub mod creating;
mod editing;
mod expecting;
mod files;
mod grid;
pub mod history;
mod layers;
mod pickers;
mod previewing;
mod settings;
mod side_list;
mod status;
pub mod templates;
mod testing;

use std::sync::Arc;

pub use editing::{NEEDS_WORKSPACE, NEEDS_WORKSPACE_TO_EDIT};
pub use files::WorkspaceFiles;

use super::action::{Way, WorkspaceAction};
use super::overlays::Overlays;
use super::screen::ScreenKind;
use super::shell::{Intent, Lane, Shell};
use super::viewer::{Baseline, BaselineKind, Jump, Viewer};
use crate::analysis::Ages;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::Waivers;
use crate::model::Name;
use crate::workspace::{Assembly, Bot, Selection, Workspace};
use crate::{Error, Result};

pub struct WorkspaceScreen {
    pub files: WorkspaceFiles,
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
}

impl WorkspaceScreen {
    /// Starts on the bot that has an unfinished draft, or else on the first.
    pub fn open(workspace: Workspace, shell: &mut Shell) -> WorkspaceScreen {
        let files = WorkspaceFiles::open(workspace, shell);
        let workspace = &files.workspace;
        let unfinished = files.drafted.first();
        let bot = unfinished
            .and_then(|target| workspace.bot(target.bot()?).ok())
            .or(workspace.bots().first());
        WorkspaceScreen {
            selection: selection_for(workspace, bot.map(|bot| bot.id.clone())),
            files,
            viewer: Viewer::new(false),
            assembled: None,
            is_stale: true,
            failures: Vec::new(),
            findings: Arc::default(),
            is_checking: true,
            destination: None,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.files.workspace
    }

    /// When the screen is first shown from a trace, it starts on the bot of the turn that was open.
    pub fn start_on(&mut self, recorded_bot: Option<&str>) {
        if self.assembled.is_none()
            && let Some(bot) = recorded_bot.and_then(|bot| self.workspace().recorded_bot(bot))
        {
            self.selection = selection_for(self.workspace(), Some(bot.into()));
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

    /// Every action but the list of templates needs more than one template.
    pub fn refuses(&self, action: WorkspaceAction) -> bool {
        action != WorkspaceAction::Templates && self.workspace().is_lone()
    }

    pub fn act(&mut self, action: WorkspaceAction, shell: &mut Shell) {
        use WorkspaceAction::*;
        match action {
            _ if self.refuses(action) => {
                shell.tell("this needs a workspace, and only one template is open; e edits it");
            }
            Bots => shell.open(pickers::bots(self)),
            Scenarios => shell.open(pickers::scenarios(self.workspace(), &self.selection)),
            Modes => shell.open(pickers::modes(self.workspace(), &self.selection)),
            Templates => shell.open(templates::list(self)),
            StepScenario(way) => self.step_scenario(way, shell),
            ToggleAdvanced => self.with_bot(settings::toggle_advanced, shell),
            ToggleSystemTool => self.with_bot(settings::toggle_system_tool, shell),
            BotSettings => {
                let opened = settings::open(self, shell);
                shell.warn_if_failed(opened);
            }
            Layers => shell.open(grid::Grid::of(self)),
            Changes => changes::open(self.workspace(), shell),
            New => shell.open(adding::menu(self)),
            ToggleGroupChat => self.toggle_group_chat(shell),
            RunTests => testing::run(self.workspace(), shell),
            NewSkill => creating::ask_for_skill(shell),
            Publish => creating::ask_to_publish(shell),
        }
    }

    /// Brings whatever is open over the screen up to date with the files.
    pub fn refresh(&self, overlays: &mut Overlays, shell: &mut Shell) {
        templates::refresh(self, overlays, shell);
        settings::refresh(self, overlays, shell);
        changes::refresh(self.workspace(), overlays, shell);
        if let Some(grid) = overlays.find::<grid::Grid>() {
            grid.follow(self);
        }
    }

    fn bot(&self) -> Result<&Bot> {
        match &self.selection.bot {
            Some(id) => self.workspace().bot(id),
            None => Err(Error::NotApplicable("pick a bot first, with b".into())),
        }
    }

    fn with_bot(
        &mut self,
        change: impl FnOnce(&mut WorkspaceFiles, Bot, &mut Shell) -> Result<()>,
        shell: &mut Shell,
    ) {
        let bot = self.bot().cloned();
        let done = bot.and_then(|bot| change(&mut self.files, bot, shell));
        shell.warn_if_failed(done);
    }

    fn is_group_chat(&self) -> bool {
        let scenario = self.workspace().inputs(&self.selection);
        scenario.is_ok_and(|scenario| scenario.group)
    }

    /// Changes what is shown, and no file.
    fn toggle_group_chat(&mut self, shell: &mut Shell) {
        let is_on = !self.is_group_chat();
        let selection = Selection {
            group: Some(is_on),
            ..self.selection.clone()
        };
        self.select(selection, None, shell);
        let state = if is_on { "on" } else { "off" };
        shell.tell(format!(
            "group chat is {state} in this view; no file has changed"
        ));
    }

    /// Assembles the selection, if the viewer is behind.
    pub fn keep_up(&mut self, shell: &mut Shell) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        self.is_checking = true;
        shell.jobs.cancel(Lane::Checks);
        let workspace = self.workspace().clone();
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

    /// After the files were read again: drops from the selection what is gone.
    pub fn follow_the_files(&mut self) {
        let now = &self.files.workspace;
        self.selection.bot.take_if(|bot| now.bot(bot).is_err());
        self.selection
            .scenario
            .take_if(|scenario| now.scenario(scenario).is_err());
        self.is_stale = true;
    }

    fn shown_mode(&self) -> String {
        self.assembly().map_or("session", |it| &it.mode).to_owned()
    }

    fn assembly(&self) -> Option<&Assembly> {
        self.assembled.as_ref().map(|(_, assembly)| assembly)
    }

    fn show(&mut self, assembly: Result<Assembly>, shell: &mut Shell) {
        match assembly {
            Ok(assembly) => {
                self.failures = assembly.errors.clone();
                if let Some(expect) = self
                    .workspace()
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
        let workspace = self.workspace().clone();
        let checks = shell.setup.checks.clone();
        let models = shell.setup.models.clone();
        let work = move |_: &Cancel| {
            let findings = checks.workspace(&workspace, &models).findings;
            (findings, Waivers::of_workspace(workspace.root()))
        };
        shell.jobs.run(
            Lane::Checks,
            work,
            |screen: &mut WorkspaceScreen, (findings, waivers), shell| {
                let waivers = waivers.map_err(|error| shell.warn(error));
                screen.findings = Arc::new(waivers.unwrap_or_default().without_waived(findings));
                screen.is_checking = false;
                screen.viewer.outdate_annotations();
                shell.ask(Intent::FindingsChanged);
            },
        );
    }

    fn step_scenario(&mut self, way: Way, shell: &mut Shell) {
        let scenarios = self.workspace().scenarios();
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

/// [`WorkspaceScreen::select`], for what does not hold the screen.
pub fn select(selection: Selection, destination: Option<Jump>, shell: &mut Shell) {
    shell.send(|screen: &mut WorkspaceScreen, shell| screen.select(selection, destination, shell));
}

/// Keeps the screen on a bot that is renamed. It must come before the files are read again.
fn follow_rename(old: &str, new: &str, shell: &mut Shell) {
    let (old, new) = (Name::from(old), Name::from(new));
    shell.send(move |screen: &mut WorkspaceScreen, _| {
        if screen.selection.bot == Some(old) {
            screen.selection.bot = Some(new);
        }
    });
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
