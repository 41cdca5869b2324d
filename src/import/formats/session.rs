//! An agent's session as a series of steps, which a map makes of the agent's own events.
//!
//! A map sees one record at a time, so this keeps what it cannot: the session's id, the model, and
//! the history at each step. Each message of the assistant is the reply to a call that saw the
//! history before it, in the shape of OpenAI Chat.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Container, Outcome};
use crate::import::call::{Call, Caller};
use crate::model::{Gaps, Injected, Json, Name, Sequence, Text, Time, Trust, Usage};
use crate::provider::{OpenAiChat, items};

const KEY: &str = "session_step";
/// Ids are shown by this many of their characters.
const SHORT_ID: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    /// Starts a session with this id.
    session: Option<String>,
    id: Option<Name>,
    /// The step that it follows, if that need not be the last. Empty for none.
    after: Option<Name>,
    /// The subagent whose step it is. This and the next four hold for its later steps too.
    agent: Option<Name>,
    started_by: Option<Name>,
    bot: Option<Name>,
    model: Option<Name>,
    system: Option<String>,
    message: Option<Value>,
    /// The next reply is the rest of this one.
    continues: Option<bool>,
    /// The message takes the place of the history, except for the steps from `keep_from` on.
    replaces: Option<bool>,
    keep_from: Option<Name>,
    /// From here on, the log does not say all that the history holds.
    unrecorded: Option<bool>,
    /// The texts of the message that the agent wrote itself.
    injected: Option<Vec<Added>>,
    time: Option<Value>,
    stop: Option<String>,
    reported: Option<Usage>,
    /// The call failed. Like one that was `interrupted`, its reply is not sent back.
    error: Option<String>,
}

#[derive(Deserialize)]
struct Added {
    text: Text,
    label: String,
    source: String,
    trust: Option<Trust>,
}

#[derive(Default)]
pub struct Session {
    id: Option<String>,
    agents: FxHashMap<Option<Name>, Agent>,
    points: Vec<Point>,
    by_id: FxHashMap<Name, usize>,
    /// Found since the last call was made.
    injected: Vec<(Text, Injected)>,
}

#[derive(Default)]
struct Agent {
    started_by: Option<Name>,
    bot: Option<Name>,
    model: Option<Name>,
    system: Option<Text>,
    newest: Option<usize>,
    /// The history of its last call, and that after the system prompt.
    sent: Option<(Sequence<Text>, Sequence<Text>)>,
    /// The start of a reply that is logged in pieces.
    unfinished: Option<Value>,
}

/// The conversation after one step.
#[derive(Clone, Default)]
struct Point {
    before: Option<usize>,
    /// What the step added, unless that is a summary.
    message: Option<Text>,
    history: Sequence<Text>,
    is_partial: bool,
    /// The ids of the last reply's calls, and whether the history ends in a result of each.
    calls: Vec<(Value, bool)>,
}

impl Container for Session {
    fn suspects(&self, _: &str) -> Option<&'static str> {
        None
    }

    fn claims(&self, record: &Json) -> bool {
        record.has(KEY)
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        let Some(written) = json.get(KEY) else {
            return Ok(());
        };
        let mut step: Step = written.parse()?;
        if step.session.is_some() && step.session != self.id {
            *self = Session {
                id: step.session.take(),
                ..Session::default()
            };
        }
        for added in step.injected.take().into_iter().flatten() {
            let trust = added.trust.unwrap_or(Trust::Contextual);
            let origin = Injected::new(&added.label, &added.source, trust);
            self.injected.push((added.text, origin));
        }
        let mut agent = self.agents.remove(&step.agent).unwrap_or_default();
        agent.learn(&mut step);
        let mut point = self.point_before(&step, &agent);
        let is_reply = (step.message.as_ref()).is_some_and(|it| it["role"] == "assistant");
        if is_reply || step.error.is_some() {
            calls.push(Call {
                line,
                ..self.call(&step, &mut agent, &point)
            });
        }
        self.take(&step, &mut point);
        agent.newest = Some(self.points.len());
        self.by_id.extend(step.id.map(|id| (id, self.points.len())));
        self.points.push(point);
        self.agents.insert(step.agent, agent);
        Ok(())
    }
}

impl Session {
    /// A step that names one which the file lacks goes on from the last.
    fn point_before(&self, step: &Step, agent: &Agent) -> Point {
        let before = match step.after.as_deref() {
            Some("") => None,
            Some(id) => self.by_id.get(id).copied().or(agent.newest),
            None => agent.newest,
        };
        let Some(earlier) = before.map(|index| &self.points[index]) else {
            return Point {
                is_partial: step.after.as_ref().is_some_and(|id| !id.is_empty()),
                ..Point::default()
            };
        };
        Point {
            before,
            message: None,
            ..earlier.clone()
        }
    }

    /// Adds a step's message to the history.
    fn take(&self, step: &Step, point: &mut Point) {
        let is_sent = step.error.is_none() && step.stop.as_deref() != Some("interrupted");
        let message = step.message.as_ref().filter(|_| is_sent);
        let message = message.map(Text::of_json);
        if step.replaces == Some(true) {
            let kept = step
                .keep_from
                .as_ref()
                .map(|id| self.since(id, point.before));
            point.calls.clear();
            point.is_partial = kept.as_ref().is_some_and(Option::is_none);
            point.history = message
                .into_iter()
                .chain(kept.flatten().unwrap_or_default())
                .collect();
        } else {
            if let Some((written, text)) = step.message.as_ref().zip(message.clone()) {
                point.add(written, text);
            }
            point.message = message;
        }
        point.is_partial |= step.unrecorded == Some(true);
    }

    /// The messages from the step `first` to `last`. `None` if one does not lead to the other.
    fn since(&self, first: &str, last: Option<usize>) -> Option<Vec<Text>> {
        let first = *self.by_id.get(first)?;
        let mut messages = Vec::new();
        for index in std::iter::successors(last, |index| self.points[*index].before) {
            messages.extend(self.points[index].message.clone());
            if index == first {
                messages.reverse();
                return Some(messages);
            }
        }
        None
    }

    fn call(&mut self, step: &Step, agent: &mut Agent, point: &Point) -> Call {
        let choice =
            |message| json!({"choices": [{"message": message, "finish_reason": step.stop}]});
        let model = agent.model.as_ref().map(|it| Json::from_value(&json!(it)));
        let messages = agent.messages(&point.history);
        let request = Json::object([("model", model), ("messages", Some(Json::List(messages)))]);
        let caller = agent.started_by.clone().map(Caller::ToolCall);
        Call {
            api: Some(&OpenAiChat),
            request: Some(request),
            response: step.message.as_ref().map(choice),
            error: step.error.clone(),
            usage: step.reported,
            thread: Some(self.thread(step.agent.as_deref())),
            caller: caller.unwrap_or(Caller::agent_if(step.agent.is_some())),
            time: step.time.as_ref().and_then(Time::from_json),
            bot: agent.bot.clone(),
            gaps: Gaps {
                system: agent.system.is_none(),
                tools: true,
                history: point.is_partial || point.history.is_empty(),
                ..Gaps::default()
            },
            rebuilt: true,
            injected: std::mem::take(&mut self.injected),
            ..Call::default()
        }
    }

    /// By the ends of the ids, since their starts may be a time or a prefix.
    fn thread(&self, agent: Option<&str>) -> Name {
        let end =
            |id: &str| id[id.ceil_char_boundary(id.len().saturating_sub(SHORT_ID))..].to_owned();
        let session = end(self.id.as_deref().unwrap_or("session"));
        match agent {
            Some(agent) => format!("{session}/agent-{}", end(agent)).into(),
            None => session.into(),
        }
    }
}

impl Point {
    /// Results are logged as their tools end, and sent in the order of the calls.
    fn add(&mut self, message: &Value, text: Text) {
        let answered = (self.calls.iter()).position(|(id, _)| *id == message["tool_call_id"]);
        let Some(answered) = answered.filter(|_| message["role"] == "tool") else {
            let calls = items(&message["tool_calls"]).iter();
            self.calls = calls.map(|call| (call["id"].clone(), false)).collect();
            return self.history.push(text);
        };
        self.calls[answered].1 = true;
        let later = self.calls[answered + 1..].iter().filter(|(_, has)| *has);
        let at = self.history.len() - later.count();
        let mut history = self.history.start(at);
        history.push(text);
        history.extend(self.history.iter().skip(at).cloned());
        self.history = history;
    }
}

impl Agent {
    /// The system prompt and the history, sharing what the last call had of them.
    fn messages(&mut self, history: &Sequence<Text>) -> Sequence<Text> {
        let Some(system) = &self.system else {
            return history.clone();
        };
        let mut messages = match &self.sent {
            Some((earlier, sent)) => sent.start(1 + history.common_start(earlier, Text::eq)),
            None => Sequence::from_iter([system.clone()]),
        };
        messages.extend(history.iter().skip(messages.len() - 1).cloned());
        self.sent = Some((history.clone(), messages.clone()));
        messages
    }

    /// Takes what the step says for later ones, and holds back a reply that is not whole yet.
    fn learn(&mut self, step: &mut Step) {
        self.started_by = step.started_by.take().or(self.started_by.take());
        self.bot = step.bot.take().or(self.bot.take());
        self.model = step.model.take().or(self.model.take());
        if let Some(system) = step.system.take() {
            self.system = Some(
                json!({"role": "system", "content": system})
                    .to_string()
                    .into(),
            );
            self.sent = None;
        }
        if let Some(reply) = step.message.take_if(|it| it["role"] == "assistant") {
            let reply = joined(self.unfinished.take(), reply);
            if step.continues == Some(true) {
                self.unfinished = Some(reply);
            } else {
                step.message = Some(reply);
            }
        }
    }
}

/// Two pieces of one reply as one message.
fn joined(start: Option<Value>, rest: Value) -> Value {
    let (Some(mut reply), Value::Object(fields)) = (start, &rest) else {
        return rest;
    };
    for (name, more) in fields.iter().filter(|(name, _)| *name != "role") {
        match (&mut reply[name], more) {
            (Value::String(text), Value::String(more)) => text.push_str(more),
            (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
            (own, more) if own.is_null() => *own = more.clone(),
            _ => {}
        }
    }
    reply
}
