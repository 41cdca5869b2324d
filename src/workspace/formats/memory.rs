//! `memory/*.toml`.

use std::path::Path;

use serde::Deserialize;

use crate::Result;
use crate::model::{Name, Trust};
use crate::text::parse_toml;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub id: Name,
    pub text: String,
    #[serde(default = "general")]
    pub scope: String,
    #[serde(default = "contextual")]
    pub trust: Trust,
    /// The only bot that has it.
    pub bot: Option<Name>,
    pub topic: Option<String>,
    /// A preference applies to every task, and yields to every other rule.
    #[serde(default)]
    pub preference: bool,
    #[serde(skip)]
    pub path: String,
}

fn general() -> String {
    "general".to_owned()
}

fn contextual() -> Trust {
    Trust::Contextual
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    memory: Vec<Memory>,
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Memory>> {
    let entries = parse_toml::<File>(text, path)?.memory.into_iter();
    Ok(entries
        .map(|memory| Memory {
            path: path.display().to_string(),
            ..memory
        })
        .collect())
}
