//! Maps: jq expressions that say where the calls of a log lie.

mod engine;
pub mod shipped;

use std::cmp::Reverse;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::config::{Config, Folders};
use crate::text::read_file;
use crate::{Error, Result};
pub use engine::Map;

/// The user's maps, and the files that they are for.
#[derive(Clone, Default)]
pub struct Maps {
    for_all: Option<Map>,
    /// The longest pattern first.
    by_name: Vec<(GlobMatcher, Map)>,
}

impl Maps {
    /// `given` is the value of `--map`, which wins over the settings.
    pub fn new(given: Option<&str>, config: &Config, folders: &Folders) -> Result<Maps> {
        let in_option = |fault| Error::Usage(format!("--map: {fault}"));
        let for_all = given.map(|map| compile(map, Path::new("")).map_err(in_option));
        let mut by_name = Vec::new();
        for (pattern, map) in &config.maps {
            let in_settings = |fault| {
                let message = format!("the map for `{pattern}`: {fault}");
                Error::invalid(&folders.config.join("config.toml"), None, message)
            };
            by_name.push((
                matcher(pattern).map_err(in_settings)?,
                compile(map, &folders.config).map_err(in_settings)?,
            ));
        }
        by_name.sort_by_key(|(pattern, _)| Reverse(pattern.glob().glob().len()));
        Ok(Maps {
            for_all: for_all.transpose()?,
            by_name,
        })
    }

    pub(super) fn of(&self, file: &Path) -> Option<Map> {
        let named = || {
            let path = std::path::absolute(file).ok()?;
            let mut maps = self.by_name.iter();
            let (_, map) = maps.find(|(pattern, _)| pattern.is_match(&path))?;
            Some(map.clone())
        };
        self.for_all.clone().or_else(named)
    }
}

/// An expression, or `@FILE` for one in a file, whose path starts from `folder`.
fn compile(written: &str, folder: &Path) -> Result<Map, String> {
    match written.strip_prefix('@') {
        Some(file) => Map::new(&read_file(&folder.join(file)).map_err(|error| error.to_string())?),
        None => Map::new(written),
    }
}

/// A pattern matches the end of a path.
fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    let anywhere = format!("**/{}", pattern.trim_start_matches('/'));
    let glob = GlobBuilder::new(&anywhere).literal_separator(true).build();
    Ok(glob
        .map_err(|error| error.kind().to_string())?
        .compile_matcher())
}
