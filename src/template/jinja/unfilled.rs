//! What a rendering leaves unfilled: undefined names, and variables in the syntax of a plain template.

use minijinja::{Environment, ErrorKind, Value};
use serde_json::Value as Json;

use super::reads::Watched;
use super::{Library, Output, ValuePath, innermost, value_at};
use crate::template::{Engine, Slot, Syntax, Unresolved, scan, slots};
use crate::text::{closest, line_of};

/// Each takes a rendering of its own.
const MOST_UNDEFINED: usize = 20;

/// The undefined names that the template at `path` needs. A rendering stops at the first, so it is
/// repeated with a stand-in for each name that is found.
pub fn undefined(
    environment: &Environment,
    path: &str,
    library: &Library,
    values: &Json,
) -> Vec<Unresolved> {
    let mut found: Vec<Unresolved> = Vec::new();
    let watched = Watched::new(values);
    for _ in 0..MOST_UNDEFINED {
        let rendered = environment
            .get_template(path)
            .and_then(|template| template.render(Value::from_object(watched.clone())));
        let error = match &rendered {
            Err(error) if innermost(error).kind() == ErrorKind::UndefinedError => innermost(error),
            _ => break,
        };
        let file = error.name().unwrap_or(path);
        let text = library.get(file).map_or("", |text| text.as_str());
        let number = error.line().unwrap_or(1);
        let line = text.lines().nth(number.saturating_sub(1)).unwrap_or("");
        // The last missing name may only have been tested by an `if`, so it must be on the error's line.
        let missing = watched.reads().last_missing.take();
        let missing = missing.filter(|names| {
            names
                .last()
                .is_some_and(|name| line.contains(name.as_str()))
        });
        let source = error.range().unwrap_or_default();
        let name = match &missing {
            Some(names) => names.join("."),
            None => text.get(source.clone()).unwrap_or_default().to_owned(),
        };
        let mut name = Unresolved {
            range: 0..0,
            source,
            written: Syntax::Double.write(&name),
            syntax: Syntax::Double,
            suggestion: missing.as_ref().and_then(|names| meant(names, values)),
        };
        if file != path {
            place_in_include(&mut name, file, number, &library[path]);
        }
        found.push(name);
        match missing {
            Some(names) => watched.reads().stand_ins.insert(names),
            None => break,
        };
    }
    found
}

fn meant(names: &ValuePath, values: &Json) -> Option<String> {
    let (name, table) = names.split_last()?;
    let known = value_at(values, table)?.as_object()?.keys();
    let near = closest(name, known.map(String::as_str))?;
    Some(Syntax::Double.write(&[table, &[near.to_owned()]].concat().join(".")))
}

/// Names the included file, and points at where the `template` includes it.
fn place_in_include(name: &mut Unresolved, file: &str, line: usize, template: &str) {
    name.written += &format!(" in {file}:{line}");
    let included_at = template.find(file.rsplit('/').next().unwrap_or(file));
    name.source = included_at.unwrap_or(0)..included_at.unwrap_or(0);
}

impl Output {
    /// Adds to the undefined names each `{name}` or `[name]` that a plain template would have filled
    /// in, and that Jinja sent as text. `template` is what was rendered.
    pub fn add_plain_variables(
        &mut self,
        template: &str,
        placeholders: &[&str],
        is_declared: impl Fn(&Slot) -> bool,
    ) {
        let includes = self.used.includes.iter();
        let includes = includes.map(|(file, text)| (Some(file), text.as_str()));
        for (include, text) in [(None, template)].into_iter().chain(includes) {
            let plain = outside_tags(text);
            let mut seen = Vec::new();
            for slot in slots(&plain, placeholders).filter(&is_declared) {
                let written = &text[slot.range.clone()];
                if seen.contains(&written) {
                    continue;
                }
                seen.push(written);
                // It may be in a branch that was not taken.
                let Some(start) = self.text.find(written) else {
                    continue;
                };
                let mut name = Unresolved {
                    range: start..start + written.len(),
                    source: slot.range.clone(),
                    written: written.to_owned(),
                    syntax: slot.syntax,
                    suggestion: Some(Syntax::Double.write(slot.name)),
                };
                if let Some(file) = include {
                    let line = line_of(text.as_bytes(), slot.range.start);
                    place_in_include(&mut name, file, line, template);
                }
                self.undefined.push(name);
            }
        }
    }
}

/// The text with spaces in the place of its tags, comments and raw blocks.
fn outside_tags(text: &str) -> String {
    let mut outside = String::new();
    for token in scan(text, Engine::Jinja) {
        if token.keyword() != Some("endraw") {
            outside += &text[outside.len()..token.range.start];
        }
        outside += &" ".repeat(token.range.end - outside.len());
    }
    let rest = &text[outside.len()..];
    outside + rest
}
