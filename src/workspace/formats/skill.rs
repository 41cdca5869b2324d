//! `skills/<name>/SKILL.md`: YAML front matter, then the body.

use std::path::Path;
use std::sync::OnceLock;

use yaml_rust2::Yaml;

use super::front_matter::{fields, split};
use crate::model::Name;
use crate::text::closest;
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Skill {
    pub name: Name,
    pub path: String,
    pub description: String,
    pub version: Option<String>,
    pub triggers: Vec<String>,
    /// The tools that it needs.
    pub tools: Vec<String>,
    pub topic: Option<String>,
    pub body: String,
    /// The terms of its description, once it has been routed by them.
    pub(in crate::workspace) terms: OnceLock<Vec<String>>,
}

impl Skill {
    pub(super) fn parse(text: &str, path: &Path) -> Result<Skill> {
        // Otherwise a file with old Mac line endings would lose its front matter, silently.
        let text = &text.replace('\r', "\n");
        let (front, body) = split(text, path)?;
        let fields = fields(front, path)?;
        // Other programs' fields are welcome, but a misspelling of one of these would change what is sent.
        for name in fields
            .as_hash()
            .into_iter()
            .flatten()
            .filter_map(|(name, _)| name.as_str())
        {
            if let Some(meant) =
                closest(name, ["triggers", "tools"].into_iter()).filter(|meant| *meant != name)
            {
                let line = front
                    .lines()
                    .position(|line| line.starts_with(name))
                    .map(|at| at + 1);
                return Err(Error::invalid(
                    path,
                    line,
                    format!("unknown field `{name}`; did you mean `{meant}`?"),
                ));
            }
        }
        let folder = path
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy();
        Ok(Skill {
            terms: OnceLock::new(),
            name: scalar(&fields["name"]).as_deref().unwrap_or(&folder).into(),
            path: path.display().to_string(),
            description: scalar(&fields["description"]).unwrap_or_default(),
            version: scalar(&fields["version"]),
            triggers: words(&fields["triggers"]),
            tools: words(&fields["tools"]),
            topic: scalar(&fields["topic"]),
            body: body.trim_matches('\n').to_owned(),
        })
    }
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.trim().to_owned()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// A YAML list, or one value with commas.
fn words(value: &Yaml) -> Vec<String> {
    let items: Vec<String> = match value {
        Yaml::Array(items) => items.iter().filter_map(scalar).collect(),
        _ => scalar(value)
            .iter()
            .flat_map(|text| text.split([',', '，']))
            .map(|word| word.trim().into())
            .collect(),
    };
    items.into_iter().filter(|word| !word.is_empty()).collect()
}
