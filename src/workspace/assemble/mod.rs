//! Runs a pipeline. Producers propose sections, conflicts and the budget decide which are sent, and
//! the result is written as a trace line and read back like any other.

mod budget;
mod condition;
mod conflicts;
mod memories;
mod messages;
mod persona;
mod proposal;
mod refusals;
mod rules;
mod search;
mod since;
mod skills;
mod templates;
mod tools;
mod trace;
mod wire;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use persona::{CONTEXT_TAGS, SYSTEM_TOOL, lost_tags};
pub use wire::Api;

use self::condition::condition;
use super::files::{Problem, SETTINGS};
use super::formats::{Pipeline, Producer, Step};
use super::{Bot, Scenario, Workspace};
use crate::model::{Area, Lifetime, Name, Section, SectionId, Turn};
use crate::template::Unresolved;
use crate::tokens::Models;
use crate::{Error, Result};
use proposal::Proposal;

const NO_MESSAGE: &str = "a request needs a message; give the scenario `messages` or a `task`";

/// What to assemble. A bot, mode or group chat that is set overrides the scenario's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub bot: Option<Name>,
    pub scenario: Option<Name>,
    pub mode: Option<Name>,
    #[serde(default)]
    pub group: Option<bool>,
    /// A step's `when` that counts as met.
    #[serde(default)]
    pub assumed: Option<String>,
}

/// One assembled turn.
#[derive(Debug, Clone)]
pub struct Assembly {
    /// Counted, and exactly what reading `line` gives.
    #[doc(hidden)]
    pub turn: Arc<Turn>,
    /// The turn in the trace format, to append to a log. Its `request` is the request body.
    pub line: Value,
    /// The text in the system role.
    pub system_prompt: String,
    /// The pipeline that made it.
    pub mode: Name,
    /// Why the turn must not be sent: a broken file that it needs, a budget that cannot be met or,
    /// if an [`Api`] was asked for, something that the API would refuse.
    pub errors: Vec<String>,
    /// Those of the errors that say why a Jinja template could not be rendered.
    #[doc(hidden)]
    pub template_errors: Vec<String>,
    /// Unfilled variables, each with the id of its section.
    #[doc(hidden)]
    pub unresolved: Vec<(SectionId, Unresolved)>,
}

impl Assembly {
    /// Fails with all of [`Assembly::errors`], if there are any.
    pub fn sound(self) -> Result<Assembly> {
        if self.errors.is_empty() {
            Ok(self)
        } else {
            Err(Error::BrokenWorkspace {
                faults: self.errors,
            })
        }
    }

    /// As [`Assembly::sound`], and also fails if a variable is unfilled.
    pub fn complete(mut self) -> Result<Assembly> {
        self.errors.extend(self.unresolved_messages());
        self.sound()
    }

    /// A sentence for each unfilled variable, beginning with its file.
    pub fn unresolved_messages(&self) -> Vec<String> {
        let source = |id: &SectionId| {
            self.turn
                .find(id)
                .map_or(id.to_string(), |section| section.source.value.to_string())
        };
        let mut messages: Vec<_> = self
            .unresolved
            .iter()
            .map(|(id, name)| format!("{}: {}", source(id), name.message()))
            .collect();
        messages.dedup();
        messages
    }
}

/// The last of the long-lived sections that open the system prompt.
pub fn static_prefix_end(turn: &Turn) -> Option<&Arc<Section>> {
    let sent = turn
        .area(Area::System)?
        .leaves()
        .filter(|leaf| leaf.is_sent());
    sent.take_while(|leaf| leaf.lifetime == Some(Lifetime::LongLived))
        .last()
}

#[doc(hidden)]
impl Workspace {
    /// Fails only if the selection names something that does not exist.
    pub fn assemble(&self, selection: &Selection, models: &Models) -> Result<Assembly> {
        self.assemble_scenario(&self.inputs(selection)?, None, models)
    }

    /// The scenario's turn. Refuses one with an unfilled variable, or with nothing to answer.
    pub fn turn_to_send(&self, scenario: &Scenario, models: &Models) -> Result<Arc<Turn>> {
        let mut assembly = self.assemble_scenario(scenario, None, models)?;
        assembly.errors.extend(assembly.unresolved_messages());
        if assembly.turn.prompt.messages.is_empty() {
            assembly.errors.push(NO_MESSAGE.into());
        }
        Ok(assembly.sound()?.turn)
    }

    /// As [`Workspace::assemble_scenario`], without rows for the skills, tools and memories that were
    /// not chosen. In a large workspace those are nearly all of the work.
    pub fn assemble_chosen(&self, scenario: &Scenario, models: &Models) -> Result<Assembly> {
        self.run_pipeline(scenario, None, false, models)
    }

    /// The selected scenario, or an empty one, with the selected bot and mode.
    pub fn inputs(&self, selection: &Selection) -> Result<Scenario> {
        let named = selection
            .scenario
            .as_ref()
            .map(|name| self.scenario(name))
            .transpose()?;
        let scenario = named.cloned().unwrap_or_default();
        Ok(Scenario {
            bot: selection.bot.clone().or(scenario.bot),
            mode: selection.mode.clone().or(scenario.mode),
            group: selection.group.unwrap_or(scenario.group),
            assumed: selection.assumed.clone(),
            ..scenario
        })
    }

    /// The scenario's bot, or else a default one.
    pub(super) fn bot_in(&self, scenario: &Scenario) -> Bot {
        let bot = scenario.bot.as_ref().and_then(|bot| self.bot(bot).ok());
        bot.cloned().unwrap_or_default()
    }

    pub(super) fn meets(&self, when: &str, scenario: &Scenario) -> bool {
        condition(when, &self.bot_in(scenario), scenario).is_ok()
    }
}

impl Workspace {
    /// A request body for `api`. Refuses one with an unfilled variable, or that the API would reject.
    pub fn request(&self, scenario: &Scenario, api: Api, models: &Models) -> Result<Value> {
        Ok(self.traced_request(scenario, api, models)?["request"].take())
    }

    /// As [`Workspace::request`], but gives the whole trace line, whose `request` is the body.
    pub fn traced_request(&self, scenario: &Scenario, api: Api, models: &Models) -> Result<Value> {
        let assembly = self.assemble_scenario(scenario, Some(api), models)?;
        let line = assembly.complete()?.line;
        if line["request"]["messages"][0].is_null() {
            return Err(Error::Unsendable(NO_MESSAGE.into()));
        }
        Ok(line)
    }

    /// Assembles one turn. Without an `api`, the request takes the form that suits the model.
    ///
    /// Fails only if the bot or the mode does not exist. Any other fault is in the [`Assembly`].
    pub fn assemble_scenario(
        &self,
        scenario: &Scenario,
        api: Option<Api>,
        models: &Models,
    ) -> Result<Assembly> {
        self.run_pipeline(scenario, api, true, models)
    }

    fn run_pipeline(
        &self,
        scenario: &Scenario,
        api: Option<Api>,
        lists_all: bool,
        models: &Models,
    ) -> Result<Assembly> {
        if let Some(lone) = &self.files.lone {
            return lone.assemble(&self.files, models);
        }
        let stand_in = Bot::default();
        let bot = match &scenario.bot {
            Some(id) => self.bot(id).map_err(|error| {
                self.in_scenario_file(scenario, |file| file.bot == scenario.bot, error)
            })?,
            None => &stand_in,
        };
        let pipeline = self.pipeline_for(scenario, bot)?;
        let mut assembler = Assembler {
            workspace: self,
            bot,
            scenario,
            pipeline,
            lists_all,
            proposals: Vec::new(),
            errors: Vec::new(),
            template_errors: Vec::new(),
        };
        for path in [SETTINGS, &bot.path(), &scenario.source()] {
            assembler.needs(path);
        }
        for step in &pipeline.sections {
            assembler.run(step);
        }
        if pipeline.messages {
            assembler.messages();
        }
        assembler.unused_constraints();
        assembler.unused_memories();
        assembler.tools();
        assembler.keep_untrusted_text_out();
        assembler.settle_conflicts();
        assembler.fit(api, models)
    }

    pub(super) fn pipeline_for(&self, scenario: &Scenario, bot: &Bot) -> Result<&Pipeline> {
        let mode = scenario.mode.as_deref().unwrap_or(bot.mode());
        self.settings().pipeline(mode).map_err(|error| {
            // A mode is often unknown only because the file that declares it is broken.
            let is_cause = |problem: &&Problem| problem.broken && problem.path == SETTINGS;
            if let Some(problem) = self.problems().iter().find(is_cause) {
                Error::BrokenWorkspace {
                    faults: vec![problem.to_string()],
                }
            } else if scenario.mode.is_none() {
                Error::invalid(Path::new(&bot.path()), None, error.to_string())
            } else {
                self.in_scenario_file(scenario, |file| file.mode == scenario.mode, error)
            }
        })
    }

    /// Adds the scenario's file to an error about a name, unless the caller chose that name.
    fn in_scenario_file(
        &self,
        scenario: &Scenario,
        has_name: impl Fn(&Scenario) -> bool,
        error: Error,
    ) -> Error {
        match self.scenario(&scenario.name) {
            Ok(file) if has_name(file) => {
                Error::invalid(Path::new(&file.source()), None, error.to_string())
            }
            _ => error,
        }
    }
}

/// One run of a pipeline.
struct Assembler<'a> {
    workspace: &'a Workspace,
    bot: &'a Bot,
    scenario: &'a Scenario,
    pipeline: &'a Pipeline,
    /// Whether the skills, tools and memories that are not chosen get rows.
    lists_all: bool,
    proposals: Vec<Proposal>,
    errors: Vec<String>,
    template_errors: Vec<String>,
}

impl Assembler<'_> {
    fn run(&mut self, step: &Step) {
        let first = self.proposals.len();
        let condition = step
            .when
            .as_deref()
            .map(|when| condition(when, self.bot, self.scenario));
        match step.from {
            None => self.template(step, condition.clone().and_then(Result::ok)),
            Some(Producer::Task) => self.task(step),
            Some(Producer::Constraints | Producer::Policies | Producer::Permissions) => {
                self.rules(step)
            }
            Some(Producer::Runtime) => self.runtime(step),
            Some(Producer::Resources | Producer::ScopedTools) => self.tool_summary(step),
            Some(Producer::Skills | Producer::RoutedSkills) => self.skills(step),
            Some(Producer::Memories | Producer::RankedMemories) => self.memories(step),
            Some(Producer::TaggedContext) => self.tagged_context(step),
        }
        if let Some(Err(unmet)) = condition {
            for proposal in &mut self.proposals[first..] {
                if proposal.is_sent() {
                    proposal.reject(&unmet);
                }
            }
        }
    }

    /// Notes that the turn is wrong if this file, or any under this folder, is broken.
    fn needs(&mut self, path: &str) {
        let related =
            |other: &str| Path::new(other).starts_with(path) || Path::new(path).starts_with(other);
        for problem in self.workspace.problems() {
            if problem.broken && related(&problem.path) {
                self.fail_on(problem);
            }
        }
    }

    fn fail_on(&mut self, problem: &Problem) {
        let message = problem.to_string();
        if !self.errors.contains(&message) {
            self.errors.push(message);
        }
    }
}
