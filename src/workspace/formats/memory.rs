//! `memory/*.toml`.

use std::path::Path;
use std::sync::OnceLock;

use serde::Deserialize;
use toml::Spanned;

use crate::Result;
use crate::model::{Name, Trust};
use crate::text::parse_toml;

/// Something that a bot remembers.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The id of its section. A scenario's memory with an empty one is numbered.
    pub id: Name,
    /// What the model is told.
    pub text: String,
    /// The heading that it is listed under.
    #[serde(default = "general")]
    pub scope: String,
    /// An untrusted memory stays out of the system role.
    #[serde(default = "contextual")]
    pub trust: Trust,
    /// The only bot that has it.
    pub bot: Option<Name>,
    /// What it is about. Of the rules and memories on one topic, only one is sent.
    pub topic: Option<String>,
    /// A preference applies to every task, and yields to every other rule.
    #[serde(default)]
    pub preference: bool,
    #[serde(skip)]
    pub(in crate::workspace) path: String,
    /// Where its entry starts in that file, in bytes.
    #[serde(skip)]
    pub(in crate::workspace) start: usize,
    /// The terms of its text, once it has been ranked.
    #[serde(skip)]
    pub(in crate::workspace) terms: OnceLock<Vec<String>>,
}

impl From<&str> for Memory {
    fn from(text: &str) -> Memory {
        Memory {
            id: Name::default(),
            text: text.to_owned(),
            scope: general(),
            trust: contextual(),
            bot: None,
            topic: None,
            preference: false,
            path: String::new(),
            start: 0,
            terms: OnceLock::new(),
        }
    }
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
    memory: Vec<Spanned<Memory>>,
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Memory>> {
    let entries = parse_toml::<File>(text, path)?.memory.into_iter();
    Ok(entries
        .map(|memory| Memory {
            path: path.display().to_string(),
            start: memory.span().start,
            ..memory.into_inner()
        })
        .collect())
}
