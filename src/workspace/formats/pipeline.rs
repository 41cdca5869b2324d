//! Keys and pipelines. The built-in ones are declared like a user's, in `builtin/pipelines.toml`.

use serde::Deserialize;

use crate::model::{Lifetime, Name, Role, Text, Trust};
use crate::workspace::files::{ADVANCED, SYSTEM};

/// A template that can be overridden.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Key {
    #[serde(skip)]
    pub name: Name,
    pub description: String,
    /// The names that `{name}` stands for in it.
    pub variables: Vec<String>,
    /// The variables that the call is useless without.
    pub required: Vec<String>,
    pub default: Text,
    /// The default is written in the workspace's settings, and not built in.
    #[serde(skip)]
    pub has_own_default: bool,
    pub replaced_by: Option<OwnFile>,
}

impl Step {
    /// Its `text`, as the default of a key without a name.
    pub fn inline_key(&self) -> Key {
        Key {
            default: self.text.as_deref().unwrap_or_default().trim_end().into(),
            has_own_default: true,
            ..Key::default()
        }
    }
}

impl Key {
    /// The key of persona mode's standard prompt.
    pub const PERSONA: &str = "persona";
}

/// A file in a bot's folder that takes the place of a key, whatever layers that has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum OwnFile {
    #[serde(rename = "system.md")]
    System,
    #[serde(rename = "advanced.md")]
    Advanced,
}

impl OwnFile {
    pub fn name(self) -> &'static str {
        match self {
            OwnFile::System => SYSTEM,
            OwnFile::Advanced => ADVANCED,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipeline {
    #[serde(skip)]
    pub name: Name,
    /// It is written in the workspace's settings, and not built in.
    #[serde(skip)]
    pub is_own: bool,
    pub sections: Vec<Step>,
    /// Whether the scenario's messages follow the sections.
    #[serde(default = "yes")]
    pub messages: bool,
    /// Whether sections are dropped until the turn fits its budget.
    #[serde(default = "yes")]
    pub fit_budget: bool,
    /// Every bot makes this call, whatever its own mode.
    #[serde(default)]
    pub internal: bool,
}

fn yes() -> bool {
    true
}

/// One section of a pipeline. It has exactly one of `key`, `text` and `from`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Name,
    pub key: Option<Name>,
    pub text: Option<String>,
    pub from: Option<Producer>,
    pub kind: Option<Name>,
    pub heading: Option<String>,
    #[serde(default)]
    pub role: Role,
    pub trust: Option<Trust>,
    pub lifetime: Option<Lifetime>,
    /// `group`, `planning`, `adaptive`, or a name in the scenario's `[context]`.
    pub when: Option<String>,
}

/// What makes sections from the bot, the scenario and the workspace's other files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Producer {
    Task,
    Constraints,
    Policies,
    Permissions,
    Runtime,
    Resources,
    ScopedTools,
    Skills,
    RoutedSkills,
    Memories,
    RankedMemories,
    TaggedContext,
}

impl Pipeline {
    pub fn uses(&self, key: &str) -> bool {
        self.sections
            .iter()
            .any(|step| step.key.as_deref() == Some(key))
    }

    pub fn has(&self, producer: Producer) -> bool {
        self.sections.iter().any(|step| step.from == Some(producer))
    }
}
