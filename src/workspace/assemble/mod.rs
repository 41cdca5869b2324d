//! Runs a pipeline. Producers propose sections, conflicts and the budget decide which are sent, and
//! the result is written as a trace line and read back like any other.

mod budget;
mod conflicts;
mod item;
mod memories;
mod messages;
mod persona;
mod search;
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

use super::files::{Problem, SETTINGS};
use super::formats::{Pipeline, Producer, Step};
use super::{Bot, Scenario, Unresolved, Workspace};
use crate::model::{Area, Lifetime, Name, Role, Section, SectionId, Turn};
use crate::tokens::Models;
use crate::{Error, Result};
use item::Item;

/// What to assemble. A bot or mode that is set overrides the scenario's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub bot: Option<Name>,
    pub scenario: Option<Name>,
    pub mode: Option<Name>,
}

#[derive(Debug, Clone)]
pub struct Assembly {
    /// Counted, and exactly what reading `line` gives.
    pub turn: Arc<Turn>,
    /// The turn in the trace format.
    pub line: Value,
    pub system_prompt: String,
    pub mode: Name,
    /// Why the turn must not be sent: a broken file that it needs, or a budget that cannot be met.
    pub errors: Vec<String>,
    /// Unfilled variables, each with the id of its section.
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

impl Workspace {
    /// Fails only if the selection names something that does not exist.
    pub fn assemble(&self, selection: &Selection, models: &Models) -> Result<Assembly> {
        self.assemble_scenario(&self.inputs(selection)?, None, models)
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
            ..scenario
        })
    }

    /// A request body for `api`. Refuses one with an unfilled variable, or that the API would reject.
    pub fn request(&self, scenario: &Scenario, api: Api, models: &Models) -> Result<Value> {
        let mut assembly = self.assemble_scenario(scenario, Some(api), models)?;
        assembly.errors.extend(assembly.unresolved_messages());
        let body = assembly.sound()?.line["request"].take();
        if body["messages"].as_array().is_none_or(Vec::is_empty) {
            return Err(Error::Unsendable(
                "a request needs a message; give the scenario `messages` or a `task`".into(),
            ));
        }
        let last = scenario
            .messages
            .last()
            .filter(|last| last.role == Role::Assistant && api == Api::Anthropic);
        if last.is_some_and(|last| last.content.ends_with(char::is_whitespace)) {
            let fault =
                "the API refuses a last assistant message that ends in white space; trim it";
            return Err(Error::invalid(Path::new(&scenario.source()), None, fault));
        }
        Ok(body)
    }

    /// Assembles any inputs. Without an `api`, the request takes the form that suits the model.
    pub fn assemble_scenario(
        &self,
        scenario: &Scenario,
        api: Option<Api>,
        models: &Models,
    ) -> Result<Assembly> {
        let stand_in = Bot::default();
        let bot = scenario
            .bot
            .as_ref()
            .map_or(Ok(&stand_in), |bot| self.bot(bot));
        let own = self.scenario(&scenario.name).ok();
        let bot = bot.map_err(|error| {
            written_in(
                own.filter(|own| own.bot == scenario.bot)
                    .map(Scenario::source),
                error,
            )
        })?;
        let pipeline = self
            .settings()
            .pipeline(scenario.mode.as_deref().unwrap_or(bot.mode()))
            .map_err(|error| {
                // A mode is often unknown only because the file that declares it is broken.
                match self
                    .problems()
                    .iter()
                    .find(|problem| problem.broken && problem.path == SETTINGS)
                {
                    Some(problem) => Error::BrokenWorkspace {
                        faults: vec![problem.to_string()],
                    },
                    None if scenario.mode.is_none() => written_in(Some(bot.path()), error),
                    None => written_in(
                        own.filter(|own| own.mode == scenario.mode)
                            .map(Scenario::source),
                        error,
                    ),
                }
            })?;
        let mut assembler = Assembler {
            workspace: self,
            bot,
            scenario,
            pipeline,
            items: Vec::new(),
            errors: Vec::new(),
        };
        [SETTINGS, &bot.path(), &scenario.source()]
            .into_iter()
            .for_each(|path| assembler.needs(path));
        pipeline
            .sections
            .iter()
            .for_each(|step| assembler.run(step));
        if pipeline.messages {
            assembler.messages();
        }
        assembler.unused_constraints();
        assembler.tools();
        assembler.keep_untrusted_text_out();
        assembler.settle_conflicts();
        assembler.fit(api, models)
    }
}

/// Names the file that holds an unknown name, unless the name came from the caller.
fn written_in(path: Option<String>, error: Error) -> Error {
    match path {
        Some(path) => Error::invalid(Path::new(&path), None, error.to_string()),
        None => error,
    }
}

struct Assembler<'a> {
    workspace: &'a Workspace,
    bot: &'a Bot,
    scenario: &'a Scenario,
    pipeline: &'a Pipeline,
    items: Vec<Item>,
    errors: Vec<String>,
}

impl Assembler<'_> {
    fn run(&mut self, step: &Step) {
        let first = self.items.len();
        let condition = step.when.as_deref().map(|when| self.condition(when));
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
            self.items[first..]
                .iter_mut()
                .filter(|item| item.is_sent())
                .for_each(|item| item.drop(&unmet));
        }
    }

    /// Why a step's `when` holds, or why it does not.
    fn condition(&self, when: &str) -> Result<String, String> {
        let is_set =
            |value: &toml::Value| value.as_bool() != Some(false) && value.as_str() != Some("");
        match (when, self.bot.reasoning.as_deref()) {
            ("group", _) if self.scenario.group => Ok("group chat".to_owned()),
            ("group", _) => Err("not a group chat".to_owned()),
            ("planning" | "adaptive", None) => Err("the bot's `reasoning` is not set".to_owned()),
            ("planning" | "adaptive", Some(set)) if set == when => {
                Ok(format!("reasoning is {set}"))
            }
            ("planning" | "adaptive", Some(set)) => Err(format!("the bot's `reasoning` is {set}")),
            _ if self.scenario.context.get(when).is_some_and(is_set) => {
                Ok(format!("`{when}` is set"))
            }
            _ => Err(format!("`{when}` is not set in [context]")),
        }
    }

    /// Notes that the turn is wrong if this file, or any under this folder, is broken.
    fn needs(&mut self, path: &str) {
        let related =
            |other: &str| Path::new(other).starts_with(path) || Path::new(path).starts_with(other);
        let problems = self.workspace.problems().iter();
        problems
            .filter(|problem| problem.broken && related(&problem.path))
            .for_each(|problem| self.fail_on(problem));
    }

    fn fail_on(&mut self, problem: &Problem) {
        let message = problem.to_string();
        if !self.errors.contains(&message) {
            self.errors.push(message);
        }
    }
}
