//! From failure to test: a recorded turn as a scenario that expects something of one section.

mod expectation;
mod inputs;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use self::expectation::expectation;
use self::inputs::inputs;
use crate::filter::test_scenario;
use crate::model::{Section, Status, Trust, Turn};
use crate::secrets::redact::Redactor;
use crate::text::parse_toml;
use crate::tokens::Models;
use crate::workspace::{Scenario, Workspace};
use crate::{Error, Result};

/// What the scenario expects of the chosen section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// It reaches the model, whole.
    Sent,
    /// Its text does not.
    Gone,
    /// It reads as its template does today: the new lines are there, and the old ones are not.
    Fixed,
}

impl Guard {
    /// The guard that fits what went wrong with the section.
    pub fn suggested(workspace: &Workspace, turn: &Turn, section: &Section) -> Guard {
        let today = section.template().zip(workspace.today(turn, section));
        match section.status {
            Status::Sent if today.is_some_and(|(used, today)| used.text != Some(today.text)) => {
                Guard::Fixed
            }
            Status::Sent if section.role.instructs() && section.trust.value == Trust::Untrusted => {
                Guard::Gone
            }
            _ => Guard::Sent,
        }
    }

    /// Completes "expect that this section …".
    pub fn describe(self) -> &'static str {
        match self {
            Guard::Sent => "is sent",
            Guard::Gone => "is not sent",
            Guard::Fixed => "reads as it does today",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Captured {
    /// A name that no scenario has yet.
    pub name: String,
    /// The file's text, without credentials, for [`Writer::create_scenario`](crate::workspace::Writer::create_scenario).
    pub text: String,
    /// What `test` says of it today. Empty once the fix is in.
    pub failures: Vec<String>,
}

pub fn capture(
    workspace: &Workspace,
    turn: &Turn,
    section: &Arc<Section>,
    guard: Guard,
    models: &Models,
) -> Result<Captured> {
    let mut redactor = Redactor::default();
    let mut fields = inputs(workspace, turn, section);
    for leaf in turn.leaves() {
        redactor.learn(&leaf.text);
    }
    redactor.learn_json(&fields);
    fields["description"] = format!(
        "From turn {} of a trace: {} {}.",
        turn.id,
        section.id,
        guard.describe()
    )
    .into();
    let read = |fields: &Value| -> Result<(String, Scenario)> {
        let text = written(fields.clone(), &redactor)?;
        Ok((
            text.clone(),
            parse_toml(&text, Path::new("the new scenario"))?,
        ))
    };
    let untested = read(&fields)?.1;
    let assemble = |workspace: &Workspace| workspace.assemble_scenario(&untested, None, models);
    fields["expect"] = expectation(workspace, turn, section, guard, assemble, &redactor)?;
    let (text, scenario) = read(&fields)?;

    let id = redactor.text(
        section
            .template()
            .map_or(&section.id, |template| &template.key),
    );
    Ok(Captured {
        name: free_name(workspace, turn, &id),
        text,
        failures: test_scenario(workspace, &scenario, models)?,
    })
}

/// Such as `turn-14-role`, or `turn-14-role-2` if that is taken.
fn free_name(workspace: &Workspace, turn: &Turn, id: &str) -> String {
    let words: Vec<_> = id
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let short: String = words.join("-").chars().take(40).collect();
    let base = format!("turn-{}-{short}", turn.id);
    let mut name = base.clone();
    let mut number = 1;
    while workspace.scenario(&name).is_ok() {
        number += 1;
        name = format!("{base}-{number}");
    }
    name
}

fn written(mut fields: Value, redactor: &Redactor) -> Result<String> {
    redactor.json(&mut fields);
    // TOML has no null, which arguments may hold.
    for message in fields["messages"].as_array_mut().into_iter().flatten() {
        for call in message
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            call["arguments"] = call["arguments"].to_string().into();
        }
    }
    toml::to_string(&without_blanks(fields)).map_err(Error::system("write the scenario"))
}

fn without_blanks(mut fields: Value) -> Value {
    let blanks = [json!(null), json!(""), json!([]), json!({}), json!(false)];
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !blanks.contains(value));
    }
    fields
}
