//! `render`: the assembled prompt, in one of four forms.

use super::open;
use crate::Result;
use crate::cli::{Context, Outcome, warn};
use crate::workspace::{Api, ChatMessage, Scenario, Selection, Workspace};

#[derive(clap::Args)]
pub struct Args {
    /// The bot [default: the scenario's]
    #[arg(long)]
    bot: Option<String>,
    /// The scenario that gives the task, the messages and the variables
    #[arg(long)]
    scenario: Option<String>,
    /// The pipeline [default: the scenario's, else the bot's]
    #[arg(long)]
    mode: Option<String>,
    /// What to print
    #[arg(long, default_value = "text")]
    format: Format,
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
        let workspace = open(context)?;
        workspace
            .problems()
            .iter()
            .filter(|problem| !problem.broken)
            .for_each(warn);
        let [bot, scenario, mode] =
            [self.bot, self.scenario, self.mode].map(|name| name.map(Into::into));
        let scenario = workspace.inputs(&Selection {
            bot,
            scenario,
            mode,
        })?;
        match self.format {
            Format::Openai => request(&workspace, scenario, Api::OpenAi, context)?,
            Format::Anthropic => request(&workspace, scenario, Api::Anthropic, context)?,
            Format::Text | Format::Trace => {
                let assembly = workspace
                    .assemble_scenario(&scenario, None, &context.models)?
                    .sound()?;
                assembly.unresolved_messages().iter().for_each(warn);
                let text = if self.format == Format::Text {
                    assembly.system_prompt
                } else {
                    assembly.line.to_string()
                };
                context
                    .out
                    .document(&if text.is_empty() { text } else { text + "\n" })?;
            }
        }
        Ok(Outcome::Success)
    }
}

fn request(
    workspace: &Workspace,
    mut scenario: Scenario,
    api: Api,
    context: &mut Context,
) -> Result<()> {
    let draft = workspace.assemble_scenario(&scenario, Some(api), &context.models)?;
    if api == Api::Anthropic && draft.line["request"]["messages"][0].is_null() {
        warn(
            "the API needs a message, so the body has \"Hello.\"; give a scenario `messages` to choose your own",
        );
        scenario.messages.push(ChatMessage::user("Hello."));
    }
    let body = workspace.request(&scenario, api, &context.models)?;
    let model = body["model"].as_str().unwrap_or_default();
    if model.contains("claude") != (api == Api::Anthropic) {
        let setting = if api == Api::Anthropic {
            "anthropic_model"
        } else {
            "openai_model"
        };
        warn(format!(
            "if this API does not serve {model}, set `{setting}` in promptscope.toml"
        ));
    }
    context.out.json(&body)
}
