//! `render`: the assembled prompt, in one of four forms.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::open;
use super::serve::{read_scenario, serve};
use crate::cli::{Context, Outcome, warn};
use crate::tokens::Models;
use crate::workspace::{Api, ChatMessage, Scenario, Workspace};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A .j2 or .prompty file to print, in the place of the workspace's prompt
    #[arg(value_name = "FILE", conflicts_with_all = ["bot", "scenario", "mode"])]
    template: Option<PathBuf>,
    /// The bot [default: the scenario's]
    #[arg(long)]
    bot: Option<String>,
    /// The scenario that gives the task, the messages and the variables
    #[arg(long)]
    scenario: Option<String>,
    /// A scenario as JSON, or a lone template's values; - reads a scenario a line, and answers each
    #[arg(long, value_name = "FILE", conflicts_with = "scenario")]
    input: Option<PathBuf>,
    /// The mode [default: the scenario's, else the bot's]
    #[arg(long)]
    mode: Option<String>,
    /// What to print
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print {request, trace}: the request body, and the trace line to log
    #[arg(long)]
    with_trace: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The system prompt
    Text,
    /// A Chat Completions request body
    Openai,
    /// A Messages request body
    Anthropic,
    /// A line of a trace
    Trace,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        if self.with_trace && self.format.api().is_none() {
            let advice = "--with-trace needs --format openai or --format anthropic";
            return Err(Error::Usage(advice.into()));
        }
        if let Some(path) = &self.template {
            self.print_lone(path, context)?;
            return Ok(Outcome::Success);
        }
        let mut workspace = open(context)?;
        let problems = workspace.problems().iter();
        problems.filter(|problem| !problem.broken).for_each(warn);
        let scenario = match (&self.input, &self.scenario) {
            (Some(path), _) if path == Path::new("-") => {
                return serve(&mut context.out, |scenario| {
                    // Reloaded for each request, since a watcher could miss an edit made just before it.
                    workspace = workspace.reload();
                    self.answer(&workspace, &self.chosen(scenario), &context.models)
                });
            }
            (Some(path), _) => read_scenario(path)?,
            (None, Some(name)) => workspace.scenario(name)?.clone(),
            (None, None) => Scenario::default(),
        };
        let scenario = self.chosen(scenario);
        match self.format.api() {
            Some(api) => self.print_request(&workspace, scenario, api, context)?,
            None => self.print_assembly(&workspace, &scenario, context)?,
        }
        Ok(Outcome::Success)
    }

    fn chosen(&self, scenario: Scenario) -> Scenario {
        Scenario {
            bot: self.bot.as_deref().map(Into::into).or(scenario.bot),
            mode: self.mode.as_deref().map(Into::into).or(scenario.mode),
            ..scenario
        }
    }

    /// What an application gets for one line.
    fn answer(&self, workspace: &Workspace, scenario: &Scenario, models: &Models) -> Result<Value> {
        if let Some(api) = self.format.api() {
            return Ok(self.body_of(workspace.traced_request(scenario, api, models)?));
        }
        let assembly = workspace
            .assemble_scenario(scenario, None, models)?
            .complete()?;
        Ok(match self.format {
            Format::Trace => assembly.line,
            _ => json!({"text": assembly.system_prompt}),
        })
    }

    fn body_of(&self, mut line: Value) -> Value {
        if self.with_trace {
            json!({"request": line["request"], "trace": line})
        } else {
            line["request"].take()
        }
    }

    fn print_lone(&self, path: &Path, context: &mut Context) -> Result<()> {
        if !Workspace::is_lone_template(path) {
            let advice =
                "is not a .j2 or .prompty file; a scenario goes after --scenario or --input";
            return Err(Error::invalid(path, None, advice));
        }
        let assembly = Workspace::open_lone(path, self.input.as_deref())?
            .assemble_scenario(&Scenario::default(), None, &context.models)?
            .sound()?;
        let text = match self.format {
            Format::Text => messages_as_text(&assembly.line["request"]),
            Format::Trace => assembly.line.to_string(),
            Format::Openai => self.body_of(assembly.line).to_string(),
            Format::Anthropic => {
                let advice = "a lone template has OpenAI's form only; use --format openai";
                return Err(Error::Usage(advice.into()));
            }
        };
        context.out.document(&(text + "\n"))
    }

    fn print_assembly(
        &self,
        workspace: &Workspace,
        scenario: &Scenario,
        context: &mut Context,
    ) -> Result<()> {
        let assembly = workspace
            .assemble_scenario(scenario, None, &context.models)?
            .sound()?;
        assembly.unresolved_messages().iter().for_each(warn);
        let text = match self.format {
            Format::Trace => assembly.line.to_string(),
            _ => assembly.system_prompt,
        };
        if text.is_empty() {
            return Ok(());
        }
        context.out.document(&(text + "\n"))
    }

    fn print_request(
        &self,
        workspace: &Workspace,
        mut scenario: Scenario,
        api: Api,
        context: &mut Context,
    ) -> Result<()> {
        let draft = workspace.assemble_scenario(&scenario, Some(api), &context.models)?;
        let lacks_message = draft.line["request"]["messages"][0].is_null();
        if api == Api::Anthropic && lacks_message && self.input.is_none() {
            warn(
                "the API needs a message, so the body has \"Hello.\"; give a scenario `messages` to choose your own",
            );
            scenario.messages.push(ChatMessage::user("Hello."));
        }
        let line = workspace.traced_request(&scenario, api, &context.models)?;
        let model = line["model"].as_str().unwrap_or_default();
        if model.contains("claude") != (api == Api::Anthropic) {
            let setting = match api {
                Api::Anthropic => "anthropic_model",
                Api::OpenAi => "openai_model",
            };
            warn(format!(
                "if this API does not serve {model}, set `{setting}` in promptscope.toml"
            ));
        }
        let body = self.body_of(line);
        if self.input.is_some() {
            return context.out.document(&format!("{body}\n"));
        }
        context.out.json_document(&body)
    }
}

/// Each message under its role, as Prompty writes them. A system message by itself needs none.
fn messages_as_text(body: &Value) -> String {
    let field = |message: &Value, name| message[name].as_str().unwrap_or_default().to_owned();
    match body["messages"].as_array().map_or(&[][..], Vec::as_slice) {
        [only] if only["role"] == "system" => field(only, "content"),
        messages => messages
            .iter()
            .map(|message| format!("{}:\n{}", field(message, "role"), field(message, "content")))
            .collect::<Vec<_>>()
            .join("\n\n"),
    }
}

impl Format {
    fn api(self) -> Option<Api> {
        match self {
            Format::Openai => Some(Api::OpenAi),
            Format::Anthropic => Some(Api::Anthropic),
            Format::Text | Format::Trace => None,
        }
    }
}
