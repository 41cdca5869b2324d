//! The YAML between two `---` lines at the top of a file.

use std::path::Path;

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::{Error, Result};

/// Aliases multiply, so a few hundred bytes of them could fill the memory.
const MOST_ALIASES: usize = 8;

/// The front matter and the body. The front matter starts at the file's first byte, so that errors in
/// it have the file's line numbers.
pub fn split<'a>(text: &'a str, path: &Path) -> Result<(&'a str, &'a str)> {
    let mut offset = 0;
    let mut opened = false;
    for line in text.split_inclusive('\n') {
        match (line.trim_end(), opened) {
            ("---", true) => return Ok((&text[..offset], &text[offset + line.len()..])),
            ("---", false) => opened = true,
            (other, false) if !other.is_empty() => break,
            _ => {}
        }
        offset += line.len();
    }
    if opened {
        let fault = "the front matter never ends; add a `---` line";
        return Err(Error::invalid(path, Some(1), fault));
    }
    Ok(("", text))
}

/// The line, counted from 1, that follows the front matter. `None` if the text has none.
pub fn line_of_body(text: &str) -> Option<usize> {
    let (front, _) = split(text, Path::new("")).ok()?;
    (!front.is_empty()).then(|| front.lines().count() + 2)
}

pub fn fields(front: &str, path: &Path) -> Result<Yaml> {
    use yaml_rust2::scanner::{Scanner, TokenType};
    if Scanner::new(front.chars())
        .filter(|token| matches!(token.1, TokenType::Alias(_)))
        .count()
        > MOST_ALIASES
    {
        return Err(Error::invalid(
            path,
            Some(1),
            "the front matter has too many YAML aliases; write the values out",
        ));
    }
    let documents = YamlLoader::load_from_str(front).map_err(|error| {
        let message = format!(
            "the front matter is not YAML: {}; quote a value that has a `:`",
            error.info()
        );
        Error::invalid(path, Some(error.marker().line()), message)
    })?;
    match documents.into_iter().next().unwrap_or(Yaml::Null) {
        fields @ (Yaml::Hash(_) | Yaml::Null | Yaml::BadValue) => Ok(fields),
        _ => Err(Error::invalid(
            path,
            Some(2),
            "the front matter must be `name: value` lines",
        )),
    }
}

pub fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(fields) => {
            let name = |key: &Yaml| {
                key.as_str()
                    .map_or_else(|| to_json(key).to_string(), str::to_owned)
            };
            fields
                .iter()
                .map(|(key, value)| (name(key), to_json(value)))
                .collect()
        }
        Yaml::Alias(_) | Yaml::Null | Yaml::BadValue => Value::Null,
    }
}
