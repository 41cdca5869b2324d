//! From failure to test: a recorded turn as a scenario that expects something of one section.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use crate::model::{Form, Role, Section, Status, Trust, Turn};
use crate::review::redact::{MARK, Redactor};
use crate::text::parse_toml;
use crate::tokens::Models;
use crate::workspace::{Assembly, CONTEXT_TAGS, Scenario, Workspace, split_line};
use crate::{Error, Result};

/// More lines than this make a test that breaks on every rewording.
const MOST_LINES: usize = 3;
/// A shorter line could turn up anywhere.
const SHORTEST_LINE: usize = 12;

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
        let today =
            section.template().and_then(|used| Some((used, workspace.today(used, workspace.bot_of(turn, section))?)));
        match section.status {
            Status::Sent if today.is_some_and(|(used, today)| used.text != Some(today.text)) => Guard::Fixed,
            Status::Sent if section.role.instructs() && section.trust.value == Trust::Untrusted => Guard::Gone,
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
    turn.leaves().for_each(|leaf| redactor.learn(&leaf.text));
    redactor.learn_json(&fields);
    fields["description"] =
        format!("From turn {} of a trace: {} {}.", turn.number, section.id, guard.describe()).into();
    let read = |fields: &Value| -> Result<(String, Scenario)> {
        let text = written(fields.clone(), &redactor)?;
        Ok((text.clone(), parse_toml(&text, Path::new("the new scenario"))?))
    };
    let today = workspace.assemble_scenario(&read(&fields)?.1, None, models)?;
    fields["expect"] =
        expectation(section, guard, &today, &beneath(workspace, turn, section).unwrap_or_default(), &redactor)?;
    let (text, scenario) = read(&fields)?;

    let id = redactor.text(&section.id);
    let words = id.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let base =
        format!("turn-{}-{}", turn.number, words.collect::<Vec<_>>().join("-").chars().take(40).collect::<String>());
    let mut names = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}-{number}")));
    let name = names.find(|name| workspace.scenario(name).is_err()).unwrap_or_default();
    Ok(Captured { name, text, failures: workspace.test(&scenario, models)? })
}

fn written(mut fields: Value, redactor: &Redactor) -> Result<String> {
    redactor.json(&mut fields);
    // TOML has no null, which arguments may hold.
    for message in fields["messages"].as_array_mut().into_iter().flatten() {
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            call["arguments"] = call["arguments"].to_string().into();
        }
    }
    toml::to_string(&without_blanks(fields))
        .map_err(|error| Error::Refused(format!("cannot write the scenario: {error}")))
}

fn without_blanks(mut fields: Value) -> Value {
    let blanks = [json!(null), json!(""), json!([]), json!({}), json!(false)];
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !blanks.contains(value)));
    fields
}

fn inputs(workspace: &Workspace, turn: &Turn, section: &Section) -> Value {
    let templated: Vec<_> = turn.sent_leaves().filter_map(|leaf| Some((&**leaf, leaf.template()?))).collect();
    let keys: Vec<&str> = templated.iter().map(|(_, template)| &*template.key).collect();
    let mut sections = [section].into_iter().chain(templated.iter().map(|(leaf, _)| *leaf));
    let bot = sections.find_map(|section| workspace.bot_of(turn, section));
    let (mut context, mut request) = (Map::new(), Map::new());
    for (name, variable) in templated.iter().flat_map(|(_, template)| &template.variables) {
        match name.strip_prefix("request.") {
            Some(name) => request.insert(name.to_owned(), json!(variable)),
            None if Workspace::comes_from_bot(name) => None,
            None => context.insert(name.trim_start_matches("context.").to_owned(), json!(variable)),
        };
    }
    for tag in CONTEXT_TAGS {
        let lines: Vec<&str> = turn.find(&format!("context/{tag}")).iter().flat_map(|leaf| leaf.text.lines()).collect();
        if let [_, inside @ .., _] = &lines[..] {
            context.insert(tag.to_owned(), inside.join("\n").into());
        }
    }
    let texts = |kind: &str| -> Vec<String> {
        let own = turn.sent_leaves().filter(|leaf| &*leaf.kind == kind && leaf.template().is_none());
        own.map(|leaf| bare(&leaf.text).to_owned()).filter(|text| !text.is_empty()).collect()
    };
    let state = texts("state").join("\n");
    let runtime: Map<_, _> = state
        .lines()
        .filter_map(|line| bare(line).split_once(": "))
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();
    json!({
        "description": "",
        "bot": bot,
        "mode": workspace.mode_using(&keys, bot),
        "model": turn.model,
        "budget": turn.budget,
        "group": keys.contains(&"group_chat"),
        "task": texts("task").join("\n\n"),
        "constraints": texts("constraints"),
        "expect": null,
        "context": context,
        "request": request,
        "runtime": runtime,
        "messages": messages(turn),
    })
}

/// A section's text without the heading or bullet that an assembler put before it.
fn bare(text: &str) -> &str {
    let text = if text.starts_with('#') { text.split_once('\n').map_or("", |(_, rest)| rest) } else { text };
    text.trim().trim_start_matches("- ")
}

/// The conversation, without what the pipeline adds, and without half of a tool call.
fn messages(turn: &Turn) -> Vec<Value> {
    let is_added = |leaf: &&Arc<Section>| {
        matches!(&*leaf.kind, "context" | "memory") || (leaf.template().is_some() && &*leaf.kind != "message")
    };
    let added: FxHashSet<_> =
        turn.leaves().filter(is_added).filter_map(|leaf| Some(&leaf.part.as_ref()?.text)).collect();
    let parts = || turn.prompt.messages.iter().flat_map(|message| &message.parts);
    let ids = |calls: bool| -> FxHashSet<&str> {
        parts().filter(|part| part.is_call() == calls).filter_map(|part| Some(&*part.call.as_ref()?.id)).collect()
    };
    let (called, answered) = (ids(true), ids(false));
    let mut messages: Vec<Value> = Vec::new();
    for message in turn.prompt.messages.iter().filter(|message| !message.role.instructs()) {
        let (mut texts, mut calls) = (Vec::new(), Vec::new());
        for part in message.parts.iter().filter(|part| !added.contains(&part.text)) {
            match (&part.call, &part.form) {
                (Some(call), _) if !called.contains(&*call.id) || !answered.contains(&*call.id) => {}
                (Some(call), Form::ToolCall) => {
                    let object = serde_json::from_str(&part.text).ok().filter(Value::is_object);
                    let arguments = object.unwrap_or_else(|| json!({"input": part.text}));
                    calls.push(
                        json!({"id": call.id, "name": call.tool.as_deref().unwrap_or("tool"), "arguments": arguments}),
                    );
                }
                (Some(call), _) => {
                    match messages.last_mut().filter(|last| !call.id.is_empty() && last["tool_call_id"] == *call.id) {
                        Some(last) => {
                            last["content"] =
                                format!("{}\n{}", last["content"].as_str().unwrap_or_default(), part.text).into()
                        }
                        None => messages.push(without_blanks(
                            json!({"role": Role::Tool, "tool_call_id": call.id, "content": part.text}),
                        )),
                    }
                }
                (None, Form::Text | Form::Media(_)) => texts.push(part.text.as_str()),
                _ => {}
            }
        }
        let role = if message.role == Role::Assistant { Role::Assistant } else { Role::User };
        let open = messages.last_mut().and_then(|last| last.get_mut("tool_calls")?.as_array_mut());
        match open {
            // Some APIs give each of several parallel calls a message of its own.
            Some(open) if role == Role::Assistant => open.extend(calls),
            _ if texts.is_empty() && calls.is_empty() => {}
            _ => messages.push(without_blanks(json!({"role": role, "content": texts.join("\n"), "tool_calls": calls}))),
        }
    }
    messages
}

fn expectation(
    section: &Arc<Section>,
    guard: Guard,
    today: &Assembly,
    beneath: &str,
    redactor: &Redactor,
) -> Result<Value> {
    let whole = |section: &Arc<Section>| {
        section.leaves().map(|leaf| leaf.original().unwrap_or(&leaf.text).as_str()).collect::<Vec<_>>().join("\n")
    };
    let twin = counterpart(section, &today.turn);
    let (then, now) = (whole(section), twin.map(whole));
    let pick = |text: &str, wanted: &dyn Fn(&str) -> bool| telling_lines(&redactor.text(text), wanted);
    let in_now = |line: &str| now.as_ref().is_some_and(|now| now.contains(line));
    let id = Vec::from_iter(twin.map(|twin| &twin.id));
    let (present, absent, contains, lacks) = match guard {
        Guard::Sent => (id, Vec::new(), pick(&then, &|line| twin.is_none() || in_now(line)), Vec::new()),
        Guard::Gone if section.template().is_some() => {
            let own = Some(pick(&then, &|line| !beneath.contains(line))).filter(|own| !own.is_empty());
            (Vec::new(), Vec::new(), Vec::new(), own.unwrap_or_else(|| pick(&then, &|_| true)))
        }
        Guard::Gone => (Vec::new(), id, Vec::new(), pick(&then, &|_| true)),
        Guard::Fixed => {
            let new = pick(now.as_deref().unwrap_or_default(), &|line| !then.contains(line));
            let old = pick(&then, &|line| !in_now(line) && !today.system_prompt.contains(line));
            (id.into_iter().filter(|_| !new.is_empty()).collect(), Vec::new(), new, old)
        }
    };
    // Text that leaked out of the conversation is still in it, rightly.
    let in_messages = |line: &String| {
        today.turn.prompt.messages.iter().flat_map(|message| &message.parts).any(|part| part.text.contains(line))
    };
    let (system_lacks, lacks): (Vec<_>, Vec<_>) =
        lacks.into_iter().partition(|line| section.role.instructs() && in_messages(line));
    let expect = without_blanks(
        json!({"present": present, "absent": absent, "contains": contains, "lacks": lacks, "system_lacks": system_lacks}),
    );
    let nothing =
        || Error::Refused(format!("there is no line by which to tell that `{}` {}", section.id, guard.describe()));
    Some(expect).filter(|expect| *expect != json!({})).ok_or_else(nothing)
}

/// What a reset would make of a section. The lines that it shares with that are not the fault.
fn beneath(workspace: &Workspace, turn: &Turn, section: &Section) -> Option<String> {
    let target = workspace.target_of(turn, section)?;
    Some(workspace.bindings_in(&target, section)?.render(&workspace.beneath(&target)?.text).text)
}

/// The section of an assembled turn that stands for a recorded one.
fn counterpart<'a>(section: &Section, turn: &'a Turn) -> Option<&'a Arc<Section>> {
    let key = |section: &Section| section.template().map(|template| template.key.clone());
    let path = split_line(&section.source.value).0;
    let by_key = turn.leaves().find(|leaf| key(section).is_some() && key(leaf) == key(section));
    let by_skill = || turn.leaves().find(|leaf| &*leaf.kind == "skill" && &*leaf.source.value == path);
    by_key.or_else(|| turn.find(&section.id)).or_else(by_skill)
}

/// The longest of the wanted lines, in their order.
fn telling_lines(text: &str, wanted: &dyn Fn(&str) -> bool) -> Vec<String> {
    let lines = text.lines().flat_map(|line| line.split(MARK)).map(str::trim);
    let mut lines: Vec<(usize, &str)> = lines.filter(|line| !line.is_empty()).enumerate().collect();
    lines.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    let mut chosen: Vec<_> = lines.into_iter().filter(|(_, line)| wanted(line)).take(MOST_LINES).collect();
    let long_ones = chosen.iter().filter(|(_, line)| line.len() >= SHORTEST_LINE).count();
    chosen.truncate(long_ones.max(1));
    chosen.sort_unstable();
    chosen.into_iter().map(|(_, line)| line.to_owned()).collect()
}
