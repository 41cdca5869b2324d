//! What `ask` and `blame` found: as data, as words, and as it is kept for reports.

mod rate;
mod store;
mod words;

use serde::{Deserialize, Serialize};

use crate::model::Trust;
pub use rate::Rate;
pub use store::{Journal, Placed, keep, of_trace, of_turn};
pub use words::no_evidence;

/// One experiment on one turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    /// The host that replied.
    pub host: String,
    /// How the requests differed from the recorded one, and what else a reader should know.
    pub notes: Vec<String>,
    pub experiment: Experiment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Experiment {
    Ask(Asked),
    Blame(Blamed),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    /// The filter that the replies were tested with.
    pub when: Option<String>,
    pub recorded: Vec<Sample>,
    /// Such as "without system/2". `None` if the turn was only sent as recorded.
    pub change: Option<String>,
    pub changed: Vec<Sample>,
    /// No stored reply from another run stood in for one side.
    #[serde(default)]
    pub is_in_turns: bool,
}

/// One reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Whether the filter holds for it. `None` without a filter, and if it has a flaw.
    pub hit: Option<bool>,
    /// Why it is no evidence.
    #[serde(default)]
    pub flaw: Option<Flaw>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    /// By the model or a filter.
    Refused,
    /// By a limit.
    Cut,
    Empty,
}

/// A reply on one line, and how often it was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub reply: String,
    pub count: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blamed {
    pub when: String,
    pub verdict: Verdict,
    /// The calls that this run made. Stored replies cost none.
    pub calls: usize,
    pub baseline: Rate,
    pub causes: Vec<Cause>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Found,
    NotReproduced,
    None,
    OutOfCalls,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub section: String,
    /// The earlier turn that has the section, if it was trimmed from this one.
    pub from_turn: Option<usize>,
    pub text: String,
    pub source: String,
    pub trust: Trust,
    pub effect: Effect,
    /// How often the prompt has this text. Every copy is changed at once, and each is a cause.
    pub places: usize,
    /// With this one change made.
    #[serde(flatten)]
    pub alone: Rate,
    /// With every cause of the same effect changed, where one change is not enough.
    pub together: Option<Rate>,
    /// The unchanged turn, sampled in turns with the changed one.
    #[serde(default)]
    pub control: Option<Rate>,
    /// The commonest replies once the behaviour had stopped.
    #[serde(default)]
    pub instead: Vec<Example>,
    /// The behaviour stops only because the task is no longer done.
    #[serde(default)]
    pub stops_task: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// The behaviour stops without the text.
    Causes,
    /// The text was left out, and the behaviour stops when it is put back.
    Prevents,
}

impl Stored {
    /// The filter that the replies were tested with.
    pub fn when(&self) -> Option<&str> {
        match &self.experiment {
            Experiment::Ask(asked) => asked.when.as_deref(),
            Experiment::Blame(blamed) => Some(&blamed.when),
        }
    }

    /// The replies that `ask` got, if it is a result of that.
    pub fn asked(&self) -> Option<&Asked> {
        match &self.experiment {
            Experiment::Ask(asked) => Some(asked),
            Experiment::Blame(_) => None,
        }
    }

    /// The causes that `blame` named, if it is a result of that.
    pub fn causes(&self) -> &[Cause] {
        match &self.experiment {
            Experiment::Ask(_) => &[],
            Experiment::Blame(blamed) => &blamed.causes,
        }
    }
}
