//! The model table: which encoding, window and framing each model has.

use std::path::Path;

use serde::Deserialize;

use super::Encoding;
use crate::Result;
use crate::config::Folders;
use crate::text::{parse_toml, read_file};

#[derive(Debug, Clone)]
pub struct Models {
    profiles: Vec<Profile>,
    unknown: Profile,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The profile applies to models whose name contains one of these. The longest match wins.
    names: Vec<String>,
    pub encoding: Encoding,
    pub window: Option<i64>,
    pub estimated: bool,
    scale: f64,
    pub(super) per_message: i64,
    pub(super) per_request: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default)]
    model: Vec<Profile>,
}

impl Default for Profile {
    fn default() -> Profile {
        Profile {
            names: Vec::new(),
            encoding: Encoding::O200k,
            window: None,
            estimated: false,
            scale: 1.0,
            per_message: 4,
            per_request: 3,
        }
    }
}

impl Profile {
    /// The tokens of plain text for this model.
    pub fn text(&self, text: &str) -> i64 {
        (self.encoding.count(text) as f64 * self.scale).round() as i64
    }
}

impl Models {
    pub fn builtin() -> Models {
        let table: Table = parse_toml(include_str!("models.toml"), Path::new("models.toml")).expect("it is tested");
        Models { profiles: table.model, unknown: Profile { estimated: true, ..Profile::default() } }
    }

    /// The built-in table, under the user's `models.toml`.
    pub fn load(folders: &Folders) -> Result<Models> {
        let mut models = Models::builtin();
        let path = folders.config.join("models.toml");
        if path.exists() {
            models.profiles.extend(parse_toml::<Table>(&read_file(&path)?, &path)?.model);
        }
        Ok(models)
    }

    pub fn profile(&self, model: &str) -> &Profile {
        let model = model.to_lowercase();
        let fit = |profile: &Profile| profile.names.iter().filter(|name| model.contains(*name)).map(String::len).max();
        let fitting = self.profiles.iter().filter_map(|profile| Some((fit(profile)?, profile)));
        fitting.max_by_key(|(length, _)| *length).map_or(&self.unknown, |(_, profile)| profile)
    }
}
