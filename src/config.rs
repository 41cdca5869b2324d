//! The user's settings, and the folders that the platform gives us.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use directories::ProjectDirs;
use serde::Deserialize;

use crate::text::{parse_toml, read_file};
use crate::{Error, Result};

/// `config.toml` in the settings folder.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// `None` follows the terminal's background.
    pub theme: Option<String>,
    pub mouse: bool,
    /// Folders to match prompt text against.
    pub sources: Vec<PathBuf>,
    /// Names of checks that never report.
    pub silence: Vec<String>,
    /// Hosts whose calls `record` reads, besides those of the model services.
    pub intercept: Vec<String>,
    /// Maps for logs, by a pattern of file names.
    pub maps: BTreeMap<String, String>,
    /// Where `ask` and `blame` send, by the provider's name.
    pub ask: BTreeMap<String, Server>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub url: String,
    /// The environment variable that holds the key for this address.
    pub key_variable: Option<String>,
    /// The model to call there, in place of the recorded one.
    pub model: Option<String>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            theme: None,
            mouse: true,
            sources: Vec::new(),
            silence: Vec::new(),
            intercept: Vec::new(),
            maps: BTreeMap::new(),
            ask: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn load(folders: &Folders) -> Result<Config> {
        let path = folders.config.join("config.toml");
        if path.exists() {
            parse_toml(&read_file(&path)?, &path)
        } else {
            Ok(Config::default())
        }
    }

    /// The settings serve every project, so a source that is not there for this one is passed over.
    pub fn existing_sources(&self) -> impl Iterator<Item = PathBuf> {
        let expanded =
            |path: &PathBuf| Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
        self.sources
            .iter()
            .map(move |path| expanded(path).unwrap_or_else(|| path.clone()))
            .filter(|path| path.exists())
    }
}

#[derive(Debug, Clone)]
pub struct Folders {
    /// `config.toml`, `models.toml` and `themes/`.
    pub config: PathBuf,
    /// Recordings, drafts, undo history and reading positions.
    pub data: PathBuf,
}

impl Folders {
    pub fn of_user() -> Result<Folders> {
        let dirs = ProjectDirs::from("", "", "promptscope")
            .ok_or_else(|| Error::system("find your home folder")("set HOME"))?;
        let named = |variable: &str, usual: &Path| match std::env::var_os(variable) {
            Some(folder) if !folder.is_empty() => PathBuf::from(folder),
            _ => usual.to_owned(),
        };
        Ok(Folders {
            config: named("PROMPTSCOPE_CONFIG_DIR", dirs.config_dir()),
            data: named("PROMPTSCOPE_DATA_DIR", dirs.data_local_dir()),
        })
    }

    /// Where `record` writes its traces.
    pub fn recordings(&self) -> PathBuf {
        self.data.join("recordings")
    }

    /// Both folders under one root, for scratch use.
    pub fn under(root: &Path) -> Folders {
        Folders {
            config: root.join("config"),
            data: root.join("data"),
        }
    }
}
