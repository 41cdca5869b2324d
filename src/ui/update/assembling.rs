//! The workspace's screen: choosing what to assemble, and keeping it up with the files.

use crate::model::Trace;
use crate::ui::action::{Action, Way};
use crate::ui::jobs::Lane;
use crate::ui::state::{Author, Base, Jump, ListKind, Overlay, Screen};
use crate::ui::{App, tables};
use crate::workspace::{Assembly, SYSTEM_TOOL, Selection, Target, Workspace, Writer};
use crate::{Error, Result};

impl App {
    pub(in crate::ui) fn open_workspace(&mut self, workspace: Workspace) {
        let (writer, post) = (
            Writer::new(&workspace, &self.setup.folders),
            self.jobs.post(),
        );
        // The copy that the watcher read may be older than one that we have read since.
        let watcher = workspace.watch(move |_| _ = post.send(App::reload));
        let drafts = writer.drafts();
        let unfinished = drafts
            .first()
            .and_then(|draft| workspace.bot(draft.target.bot()?).ok());
        let bot = unfinished
            .or(workspace.bots().first())
            .map(|bot| bot.id.clone());
        self.author = Some(Author {
            selection: Author::selection_for(&workspace, bot),
            assembled: None,
            failures: Vec::new(),
            findings: Default::default(),
            drafts,
            on_workspace_layer: false,
            last_edit: None,
            destination: None,
            stale: true,
            _watcher: watcher.inspect_err(|error| self.warn(error)).ok(),
            workspace,
            writer,
        });
    }

    /// The workspace, for what cannot be done without one.
    pub(super) fn author(&mut self) -> Result<&mut Author> {
        let advice = "this needs a workspace: run promptscope inside one, or name it with -w";
        self.author
            .as_mut()
            .ok_or_else(|| Error::NotApplicable(advice.into()))
    }

    pub(super) fn switch_screen(&mut self) {
        let (bot, has_trace) = (
            self.trace_view.turn.bot.clone(),
            !self.run.inputs.is_empty(),
        );
        match (self.screen, self.author()) {
            (_, Err(error)) => return self.warn(error),
            (Screen::Trace, Ok(author)) => {
                let bot = bot.and_then(|bot| author.workspace.recorded_bot(&bot).map(Into::into));
                if author.assembled.is_none() && bot.is_some() {
                    author.selection = Author::selection_for(&author.workspace, bot);
                }
                self.screen = Screen::Workspace;
            }
            (Screen::Workspace, _) if !has_trace => return self.pick_trace(false),
            (Screen::Workspace, _) => self.screen = Screen::Trace,
        }
        self.view_mut().detail_of = None;
    }

    /// Reads the workspace again, after we or somebody else changed it.
    pub(super) fn reload(&mut self) {
        let Some(author) = &mut self.author else {
            return;
        };
        let now = author.workspace.reload();
        author.last_edit = changed_override(&author.workspace, &now).or(author.last_edit.take());
        let Selection { bot, scenario, .. } = &mut author.selection;
        bot.take_if(|bot| now.bot(bot).is_err());
        scenario.take_if(|scenario| now.scenario(scenario).is_err());
        (author.workspace, author.drafts, author.stale) = (now, author.writer.drafts(), true);
        (self.run.stale, self.trace_view.detail_of) = (true, None);
        self.follow_the_file();
        self.refresh_templates();
    }

    pub(super) fn select(&mut self, selection: Selection, destination: Option<Jump>) {
        if let Some(author) = &mut self.author {
            (author.selection, author.destination, author.stale) = (selection, destination, true);
            self.screen = Screen::Workspace;
            self.refresh_templates();
        }
    }

    pub(super) fn assemble(&mut self) {
        let Some(author) = self
            .author
            .as_mut()
            .filter(|author| author.stale && self.screen == Screen::Workspace)
        else {
            return;
        };
        author.stale = false;
        let (workspace, selection, models) = (
            author.workspace.clone(),
            author.selection.clone(),
            self.setup.models.clone(),
        );
        let work = move || (workspace.assemble(&selection, &models), selection);
        self.jobs
            .run(Lane::Assembly, work, |app, (assembly, selection)| {
                app.on_assembled(selection, assembly)
            });
    }

    fn on_assembled(&mut self, selection: Selection, assembly: Result<Assembly>) {
        let Some(author) = self
            .author
            .as_mut()
            .filter(|author| author.selection == selection)
        else {
            return;
        };
        let before = author
            .assembled
            .take()
            .filter(|(shown, _)| *shown == selection);
        match assembly {
            Ok(assembly) => {
                let expect = author
                    .workspace
                    .inputs(&selection)
                    .ok()
                    .and_then(|scenario| scenario.expect);
                let failures = expect
                    .iter()
                    .flat_map(|expect| expect.failures(&assembly))
                    .map(|why| format!("[expect] fails: {why}"));
                author.failures = assembly.errors.iter().cloned().chain(failures).collect();
                // A reload that changes nothing keeps the marks of the change before it.
                let base = before.and_then(|(_, before)| match before.line == assembly.line {
                    true => self.workspace_view.base.clone(),
                    false => Some(Base {
                        turn: before.turn,
                        name: "before the last change".into(),
                    }),
                });
                self.workspace_view
                    .show(&Trace::default(), assembly.turn.clone(), base);
                author.assembled = Some((selection, assembly));
            }
            Err(error) => {
                author.failures = vec![error.to_string()];
                self.workspace_view
                    .show(&Trace::default(), Default::default(), None);
            }
        }
        let (workspace, destination) = (author.workspace.clone(), author.destination.take());
        destination.into_iter().for_each(|jump| self.jump(jump));
        self.refresh_templates();
        let (checks, models) = (self.setup.checks.clone(), self.setup.models.clone());
        self.jobs.run(
            Lane::Checks,
            move || checks.workspace(&workspace, &models).findings,
            |app, findings| {
                app.author
                    .iter_mut()
                    .for_each(|author| author.findings = findings.clone().into());
                app.refresh_findings();
            },
        );
    }

    pub(super) fn act_on_workspace(&mut self, action: Action) {
        let Some(author) = &self.author else { return };
        let (kind, title, table) = match action {
            Action::Bots => (ListKind::Plain, "Bots", tables::bots(author)),
            Action::Scenarios => (ListKind::Scenarios, "Scenarios", tables::scenarios(author)),
            Action::Modes => (ListKind::Plain, "Modes", tables::modes(author)),
            Action::Templates => (ListKind::Templates, "Templates", tables::templates(author)),
            Action::Step(way) => return self.step_scenario(way),
            Action::ToggleAdvanced | Action::ToggleSystemTool => {
                let toggled = self.toggle(action);
                self.reload();
                return self.report(toggled);
            }
            _ => return self.browse(action),
        };
        self.overlays.push(Overlay::list(kind, title, table));
    }

    pub(super) fn refresh_templates(&mut self) {
        if self.list_mut(ListKind::Templates).is_some()
            && let Some(table) = self.author.as_ref().map(tables::templates)
        {
            self.fill_list(ListKind::Templates, table);
        }
    }

    fn step_scenario(&mut self, way: Way) {
        let Some(Author {
            workspace,
            selection,
            ..
        }) = &self.author
        else {
            return;
        };
        let here = workspace
            .scenarios()
            .iter()
            .position(|scenario| selection.scenario.as_ref() == Some(&scenario.name));
        let next = here.map_or(Some(0), |index| index.checked_add_signed(way.sign()));
        match next.and_then(|index| workspace.scenarios().get(index)) {
            Some(scenario) => self.select(tables::selecting(scenario, selection), None),
            None => self.tell("no more scenarios that way; S creates one"),
        }
    }

    fn toggle(&mut self, action: Action) -> Result<String> {
        let Author {
            workspace,
            writer,
            selection,
            ..
        } = self.author()?;
        let id = selection
            .bot
            .as_deref()
            .ok_or_else(|| Error::NotApplicable("pick a bot first, with b".into()))?;
        let bot = workspace.bot(id)?;
        if action == Action::ToggleAdvanced {
            writer.set_advanced(id, !bot.advanced)?;
            return Ok(match (bot.advanced, bot.mode()) {
                (true, _) => format!("advanced mode is off for {id}; advanced.md is kept"),
                (false, "persona") => {
                    format!("advanced mode is on for {id}: e edits the whole prompt")
                }
                (false, mode) => {
                    format!(
                        "advanced mode is on for {id}, but it only applies in persona mode, not in {mode}"
                    )
                }
            });
        }
        if !bot.advanced {
            return Err(Error::NotApplicable(format!(
                "{SYSTEM_TOOL} is always on outside advanced mode; A turns that on"
            )));
        }
        writer.set_system_tool(id, !bot.has_system_tool())?;
        Ok(format!(
            "{SYSTEM_TOOL} is {} for {id}",
            if bot.has_system_tool() { "off" } else { "on" }
        ))
    }

    pub(super) fn create_bot(&mut self, id: &str) -> Result<()> {
        let author = self.author()?;
        author.writer.create_bot(
            id,
            author
                .assembly()
                .map_or("session", |assembly| &assembly.mode),
        )?;
        self.reload();
        self.select(
            Selection {
                bot: Some(id.into()),
                ..Selection::default()
            },
            None,
        );
        self.tell(format!(
            "created bots/{id}/bot.toml; t lists it with the bot's templates"
        ));
        Ok(())
    }

    pub(super) fn create_scenario(&mut self, name: &str) -> Result<()> {
        let author = self.author()?;
        let target = author
            .writer
            .create_scenario(name, author.selection.bot.as_deref(), None)?;
        let selection = Selection {
            scenario: Some(name.into()),
            ..author.selection.clone()
        };
        self.reload();
        self.select(selection, None);
        self.edit(&target);
        Ok(())
    }
}

/// An override whose text differs between two readings of a workspace.
fn changed_override(before: &Workspace, now: &Workspace) -> Option<Target> {
    let bots = [None]
        .into_iter()
        .chain(now.bots().iter().map(|bot| Some(&*bot.id)));
    let mut places = bots.flat_map(|bot| now.keys().iter().map(move |key| (key, bot)));
    let own = |workspace: &Workspace, key, bot: Option<&str>| {
        let layers = workspace.layers(key, bot);
        if bot.is_some() {
            layers.bot
        } else {
            layers.workspace
        }
    };
    places
        .find(|(key, bot)| {
            own(now, key, *bot).is_some_and(|text| Some(text) != own(before, key, *bot))
        })
        .map(|(key, bot)| Target::key(&key.name, bot))
}
