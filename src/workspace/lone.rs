//! One `.j2` or `.prompty` file, opened as if it were a workspace.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::files::Files;
use super::formats::front_matter;
use super::prompty::{self, Message};
use super::{Assembly, Workspace};
use crate::model::{FORMAT_VERSION, JinjaUse, RecordedSection, Role, TemplateUse, Text, Trust};
use crate::template::jinja;
use crate::tokens::Models;
use crate::{Error, Result, import};

const EXTENSIONS: [&str; 4] = ["j2", "jinja", "jinja2", "prompty"];

#[derive(Debug, Clone, PartialEq)]
pub struct Lone {
    /// Its name in its folder.
    pub template: String,
    /// The file of values that `--input` names.
    input: Option<String>,
}

#[doc(hidden)]
impl Workspace {
    pub fn is_lone_template(path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    }

    pub fn open_lone(path: &Path, input: Option<&Path>) -> Result<Workspace> {
        let real = path.canonicalize().map_err(Error::io("open", path))?;
        let root = real.parent().unwrap_or(&real);
        let name = |path: &Path| -> Result<String> {
            let file = path.canonicalize().map_err(Error::io("open", path))?;
            Ok(file
                .strip_prefix(root)
                .unwrap_or(&file)
                .to_string_lossy()
                .into_owned())
        };
        let lone = Lone {
            template: name(path)?,
            input: input.map(name).transpose()?,
        };
        Ok(Workspace::of(Files::read_lone(root, &lone), root.into()))
    }

    pub fn is_lone(&self) -> bool {
        self.files.lone.is_some()
    }
}

impl Lone {
    /// The JSON file that gives the values: the one from `--input`, else the front matter's `sample`.
    pub fn values_file(&self, text: &str) -> Option<String> {
        if self.input.is_some() {
            return self.input.clone();
        }
        let (front, _) = self.split(text).ok()?;
        let sample = front["sample"].as_str()?;
        let name = sample.trim_start_matches("${file:").trim_end_matches('}');
        jinja::places(name, &self.template).into_iter().next()
    }

    pub fn assemble(&self, files: &Files, models: &Models) -> Result<Assembly> {
        let text = text_of(files, &self.template)?;
        let (front, body) = self.split(text)?;
        let mut values = self.front_values(&front);
        if let Some(path) = self.values_file(text) {
            let invalid = |line, fault: String| Error::invalid(Path::new(&path), line, fault);
            let given: serde_json::Map<_, _> = serde_json::from_str(text_of(files, &path)?)
                .map_err(|error| {
                    invalid(
                        Some(error.line()),
                        format!("must be a JSON object of values: {error}"),
                    )
                })?;
            for (name, value) in given {
                values[name] = value;
            }
        }
        let output = jinja::render(&self.template, &body, &files.library(), &values)?;
        let mut sections = Vec::new();
        let mut messages = Vec::new();
        let written = if self.is_prompty() {
            prompty::messages(&output)
        } else {
            vec![Message::whole(&output)]
        };
        for Message {
            role,
            range,
            mut fields,
        } in written
        {
            let text = output.text[range.clone()].trim();
            fields.insert("role".into(), json!(role));
            fields.insert("content".into(), text.into());
            messages.push(fields);
            let used = JinjaUse {
                parts: jinja::parts_within(&output.used.parts, &output.text, range),
                ..output.used.clone()
            };
            sections.push(RecordedSection {
                id: format!("{}/{role}", sections.len() + 1).into(),
                role: Some(role),
                source: Some(self.template.as_str().into()),
                trust: Some(Trust::Trusted),
                reason: Some("written in the template".into()),
                text: Some(text.into()),
                template: Some(TemplateUse {
                    key: self.template.as_str().into(),
                    text: Some(body.clone()),
                    jinja: Some(Arc::new(used)),
                    ..TemplateUse::default()
                }),
                ..RecordedSection::default()
            });
        }
        let mut request = json!({"model": prompty::model(&front), "messages": messages});
        for (name, value) in prompty::settings(&front) {
            request[name] = value;
        }
        let line = json!({"promptscope": FORMAT_VERSION, "sections": sections, "request": request});
        let trace = import::load_lines(&self.template, &line.to_string(), models)?;
        let system = sections.iter().filter(|one| one.role == Some(Role::System));
        let undefined = output.undefined.iter().map(|name| {
            let advice = "give it a value with --input, or in the front matter";
            format!("{}: {} is undefined; {advice}", self.template, name.written)
        });
        Ok(Assembly {
            turn: trace.numbered(1)?.clone(),
            system_prompt: system
                .filter_map(|one| one.text.as_deref())
                .collect::<Vec<_>>()
                .join("\n\n"),
            line,
            mode: "template".into(),
            errors: undefined.collect(),
            template_errors: Vec::new(),
            unresolved: Vec::new(),
        })
    }

    fn is_prompty(&self) -> bool {
        self.template.to_lowercase().ends_with(".prompty")
    }

    /// The front matter, and the template with blank lines in its place, so that lines keep their numbers.
    fn split(&self, text: &str) -> Result<(Value, Text)> {
        let path = Path::new(&self.template);
        let (front, body) = front_matter::split(text, path)?;
        let lines = text[..text.len() - body.len()].matches('\n').count();
        let fields = front_matter::to_json(&front_matter::fields(front, path)?);
        Ok((fields, ("\n".repeat(lines) + body).into()))
    }

    /// The values in the front matter: the defaults of `inputs`, overridden by `sample`. Except in a
    /// Prompty file, the top-level fields are values too.
    fn front_values(&self, front: &Value) -> Value {
        let mut values = json!({});
        if front.is_object() && !self.is_prompty() {
            values = front.clone();
        }
        let named = front["inputs"].as_object().into_iter().flatten();
        let named = named.map(|(name, input)| (name.as_str(), input));
        let listed = front["inputs"].as_array().into_iter().flatten();
        let listed = listed.filter_map(|input| Some((input["name"].as_str()?, input)));
        for (name, input) in named.chain(listed) {
            let given = ["sample", "example", "default"]
                .iter()
                .find_map(|field| input.get(*field));
            if let Some(value) = given {
                values[name] = value.clone();
            } else if !input.is_object() {
                values[name] = input.clone();
            }
        }
        for (name, value) in front["sample"].as_object().into_iter().flatten() {
            values[name] = value.clone();
        }
        values
    }
}

fn text_of<'a>(files: &'a Files, path: &str) -> Result<&'a str> {
    if let Some(problem) = files.problems.iter().find(|problem| problem.path == path) {
        return Err(Error::invalid(
            Path::new(path),
            problem.line,
            &problem.message,
        ));
    }
    let text = files.texts.get(path).map(|text| text.as_str());
    text.ok_or_else(|| Error::invalid(Path::new(path), None, "does not exist"))
}
