//! `bots/<bot>/bot.toml`.

use serde::{Deserialize, Deserializer, de};
use toml::Value;

use super::{Resource, Rule, covers, list};
use crate::model::Name;
use crate::workspace::SYSTEM_TOOL;
use crate::workspace::files::{BOT, bot_file};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bot {
    /// The name of its folder. Empty for the stand-in that is used when no bot is chosen.
    #[serde(skip)]
    pub id: Name,
    pub(super) name: Option<String>,
    pub description: String,
    pub(super) mode: Option<Name>,
    #[serde(deserialize_with = "reasoning")]
    pub reasoning: Option<String>,
    pub model: Option<Name>,
    pub budget: Option<u32>,
    /// `None` leaves the choice to the router.
    pub skills: Option<Vec<String>>,
    /// Its permissions.
    #[serde(deserialize_with = "list")]
    pub tools: Vec<String>,
    pub role: String,
    pub goal: String,
    pub instructions: String,
    pub advanced: bool,
    #[serde(rename = "system_tools", deserialize_with = "is_switched_off")]
    pub(super) system_tool_off: bool,
    #[serde(deserialize_with = "list")]
    pub rules: Vec<Rule>,
    pub resources: Vec<Resource>,
}

impl Bot {
    pub fn name(&self) -> &str {
        self.name
            .as_deref()
            .or(self.chosen())
            .unwrap_or("Assistant")
    }

    pub fn mode(&self) -> &str {
        self.mode.as_deref().unwrap_or("session")
    }

    /// Its id, unless it is the stand-in.
    pub fn chosen(&self) -> Option<&str> {
        if self.id.is_empty() {
            None
        } else {
            Some(&self.id)
        }
    }

    pub fn path(&self) -> String {
        bot_file(&self.id, BOT)
    }

    pub fn permits(&self, tool: &str) -> bool {
        self.tools.iter().any(|entry| covers(entry, tool))
    }

    /// Whether it lists the skill. `None` if it has no list.
    pub fn lists(&self, skill: &str) -> Option<bool> {
        Some(
            self.skills
                .as_ref()?
                .iter()
                .any(|entry| covers(entry, skill)),
        )
    }

    /// Whether `switchToState` is offered. Only advanced mode can turn it off.
    pub fn has_system_tool(&self) -> bool {
        !(self.advanced && self.system_tool_off)
    }
}

fn reasoning<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match String::deserialize(deserializer)?.to_lowercase().as_str() {
        known @ ("planning" | "adaptive") => Ok(Some(known.to_owned())),
        "" | "none" => Ok(None),
        other => Err(de::Error::custom(format!(
            "unknown reasoning `{other}`; use planning or adaptive"
        ))),
    }
}

/// Reads a list of the tools that are on, a table of switches, or one switch for all.
fn is_switched_off<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let on = match Value::deserialize(deserializer)? {
        Value::Boolean(on) => Some(on),
        Value::Array(names) => names
            .iter()
            .all(|name| name.as_str() == Some(SYSTEM_TOOL))
            .then_some(!names.is_empty()),
        Value::Table(switches) if switches.keys().all(|name| name == SYSTEM_TOOL) => {
            switches.get(SYSTEM_TOOL).map_or(Some(true), Value::as_bool)
        }
        _ => None,
    };
    on.map(|on| !on).ok_or_else(|| {
        de::Error::custom(format!("write [\"{SYSTEM_TOOL}\"], or [] to turn it off"))
    })
}
