//! Codex rollouts. The file lists the items of one history, and a run of the model's items is a reply.

mod item;

use serde_json::{Value, json};

use super::{Container, Outcome, Rejection};
use crate::import::call::{Call, Caller};
use crate::model::{Gaps, Injected, Json, Name, Sequence, Text, Time, Trust};
use crate::provider::{self, OpenAiResponses, items, mentions, name};
use item::Kind;

/// Codex's notes on an item, which it does not send.
const NOTES: &str = "internal_chat_message_metadata_passthrough";

#[derive(Default)]
pub struct Codex {
    session: Value,
    /// A forked session starts with a copy of its parent's, whose calls are not its own.
    copying_parent: bool,
    instructions: Option<Text>,
    model: Option<Name>,
    history: History,
    /// The history starts in another file.
    starts_elsewhere: bool,
    /// How many bytes of a tool's output are sent.
    output_limit: Option<usize>,
    /// These two hold what was found since the last call was made.
    injected: Vec<(Text, Injected)>,
    withheld: Vec<(Text, usize)>,
    /// The session's running total. A count that leaves it as it is repeats an earlier one.
    total: Value,
    reply: Option<Reply>,
}

/// The items that the next call will be sent. Calls share their JSON.
#[derive(Default)]
struct History {
    json: Sequence<Text>,
    kinds: Vec<Kind>,
}

impl History {
    fn push(&mut self, json: Text, kind: Kind) {
        self.json.push(json);
        self.kinds.push(kind);
    }

    fn ends_with(&self, kind: Kind) -> bool {
        self.kinds.iter().rfind(|own| **own != Kind::Snapshot) == Some(&kind)
    }
}

/// The newest call, until its token count arrives.
struct Reply {
    /// `None` once it has been handed on.
    call: Option<Call>,
    output: Vec<Value>,
}

impl Container for Codex {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (mentions(start, &["session_meta"]) && mentions(start, &["payload"])).then_some("Codex")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("payload") && record.has("type") && !record.has("request")
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        let payload: Value = json.get("payload").map_or(Ok(Value::Null), Json::parse)?;
        let kind: String = json.field("type").unwrap_or_default();
        let time = json
            .field("timestamp")
            .and_then(|time| Time::from_json(&time));
        match (kind.as_str(), payload["type"].as_str()) {
            ("session_meta", _) => self.begin(payload, calls),
            ("turn_context", _) => {
                self.model = name(&payload["model"]);
                self.output_limit = item::output_limit(&payload["truncation_policy"]);
            }
            ("response_item", _) => return self.add(payload, line, time, calls),
            ("inter_agent_communication", _) => {
                return self.add(item::from_agent(&payload), line, time, calls);
            }
            ("token_usage_record", _) => return self.finish(&payload["usage"], calls),
            ("compacted", _) => self.compact(&payload),
            ("event_msg", Some("token_count")) => {
                let info = &payload["info"];
                if info.is_object() && info["total_token_usage"] != self.total {
                    self.total = info["total_token_usage"].clone();
                    return self.finish(&info["last_token_usage"], calls);
                }
            }
            ("event_msg", Some("task_started")) => {
                self.close(calls);
                // Ids start with their time, so the parent's turns sort before this session's id.
                self.copying_parent &= payload["turn_id"]
                    .as_str()
                    .is_some_and(|turn| Some(turn) < self.session["id"].as_str());
            }
            ("event_msg", Some("thread_rolled_back")) => {
                self.roll_back(payload["num_turns"].as_u64().unwrap_or(0))
            }
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        calls.extend(self.reply.as_mut().and_then(Reply::hand_on));
        Ok(())
    }
}

impl Codex {
    fn begin(&mut self, session: Value, calls: &mut Vec<Call>) {
        if !session["id"].is_null() && session["id"] == self.session["forked_from_id"] {
            self.copying_parent = true;
        } else if session["id"] != self.session["id"] {
            self.close(calls);
            let instructions = session["base_instructions"]
                .get("text")
                .map(|text| text.to_string().into());
            *self = Codex {
                starts_elsewhere: session["history_base"].is_object(),
                session,
                instructions,
                ..Codex::default()
            };
        }
    }

    fn add(
        &mut self,
        mut item: Value,
        line: usize,
        time: Option<Time>,
        calls: &mut Vec<Call>,
    ) -> Outcome {
        let (json, kind) = self.store(&mut item);
        let mut outcome = Ok(());
        if kind == Kind::Model && !self.copying_parent {
            if self.reply.is_none() || !self.history.ends_with(Kind::Model) {
                self.close(calls);
                self.reply = Some(Reply {
                    call: Some(Call {
                        line,
                        time,
                        ..self.call()
                    }),
                    output: Vec::new(),
                });
            }
            match &mut self.reply {
                Some(Reply {
                    call: Some(_),
                    output,
                }) => output.push(item),
                _ => outcome = Err(Rejection::Late),
            }
        }
        self.history.push(json, kind);
        outcome
    }

    /// An item as it is sent. What its notes say of its origin is kept apart.
    fn store(&mut self, item: &mut Value) -> (Text, Kind) {
        let notes = item
            .as_object_mut()
            .and_then(|fields| fields.shift_remove(NOTES))
            .unwrap_or_default();
        let origins = items(&notes["content_item_kinds"]);
        let kind = Kind::of(item, origins);
        for (origin, part) in origins.iter().zip(items(&item["content"])) {
            let injected = match origin.as_str() {
                Some("compaction.summary") => summary(),
                Some(origin) if item["role"] == "developer" => {
                    Injected::new(origin, &format!("Codex {origin}"), Trust::Trusted)
                }
                _ => continue,
            };
            self.injected
                .extend(part["text"].as_str().map(|text| (text.into(), injected)));
        }
        let json = Text::of_json(item);
        if kind == Kind::Snapshot {
            self.withheld.push((json.clone(), 0));
        } else if kind == Kind::FromAgent && item["role"] == "assistant" {
            let origin = Injected::new("agent message", "another agent", Trust::Unknown);
            let text = item["content"][0]["text"].as_str().unwrap_or_default();
            self.injected.push((text.into(), origin));
        } else if let Some(limit) = self.output_limit {
            self.withheld.extend(item::shortened(item, limit));
        }
        (json, kind)
    }

    /// The call that the history so far was sent in.
    fn call(&mut self) -> Call {
        let holds = |kind: Kind| self.history.kinds.contains(&kind);
        // Newer releases send the base prompt as a message, so adding it would double it.
        let in_history = holds(Kind::BaseInstructions) || holds(Kind::Tools);
        let instructions = if in_history {
            None
        } else {
            self.instructions.clone()
        };
        // Some prompts are not in the file, such as the one that asks for a summary.
        let lacks_its_prompt = self.history.kinds.is_empty() || self.history.ends_with(Kind::Model);
        let gaps = Gaps {
            system: !in_history && instructions.is_none(),
            tools: !holds(Kind::Tools),
            history: self.starts_elsewhere || lacks_its_prompt,
            ..Gaps::default()
        };
        let input = Json::List(self.history.json.clone());
        let model = self
            .model
            .as_ref()
            .map(|model| Json::from_value(&json!(model)));
        let fields = [
            ("model", model),
            ("instructions", instructions.map(Json::Raw)),
            ("input", Some(input)),
        ];
        Call {
            api: Some(&OpenAiResponses),
            request: Some(Json::object(fields)),
            thread: self.thread(),
            caller: Caller::agent_if(
                self.session["source"]["subagent"]["thread_spawn"].is_object(),
            ),
            gaps,
            rebuilt: true,
            bot: name(&self.session["agent_nickname"]),
            injected: std::mem::take(&mut self.injected),
            withheld: std::mem::take(&mut self.withheld),
            ..Call::default()
        }
    }

    /// The end of the session's id, since its start is a time that subagents share.
    fn thread(&self) -> Option<Name> {
        let id = self.session["id"].as_str()?.rsplit('-').next()?;
        Some(
            self.session["agent_nickname"]
                .as_str()
                .map_or(id.into(), |agent| format!("{id}/{agent}").into()),
        )
    }

    fn finish(&mut self, usage: &Value, calls: &mut Vec<Call>) -> Outcome {
        let usage = provider::usage(usage);
        // The count that follows a compaction has no input, and belongs to no call.
        if usage.input.unwrap_or(0) <= 0 {
            return Ok(());
        }
        let Some(mut reply) = self.reply.take() else {
            return Ok(());
        };
        calls.push(Call {
            usage: Some(usage),
            ..reply.hand_on().ok_or(Rejection::Late)?
        });
        Ok(())
    }

    fn close(&mut self, calls: &mut Vec<Call>) {
        calls.extend(self.reply.take().as_mut().and_then(Reply::hand_on));
    }

    fn compact(&mut self, compaction: &Value) {
        let old = std::mem::take(&mut self.history);
        let text = compaction["message"].as_str().unwrap_or_default();
        if !text.is_empty() {
            self.injected.push((text.into(), summary()));
        }
        if let Some(replacement) = compaction["replacement_history"].as_array() {
            self.starts_elsewhere = false;
            for item in replacement {
                let (json, kind) = self.store(&mut item.clone());
                self.history.push(json, kind);
            }
            return;
        }
        for (json, kind) in old.json.iter().zip(old.kinds) {
            if kind == Kind::Prompt {
                self.history.push(json.clone(), kind);
            }
        }
        let message = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
        self.history.push(message.to_string().into(), Kind::Other);
    }

    fn roll_back(&mut self, turns: u64) {
        let prompts = self
            .history
            .kinds
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, kind)| kind.starts_a_turn());
        if let Some((first_dropped, _)) = prompts.take(turns as usize).last() {
            self.history.json = self.history.json.start(first_dropped);
            self.history.kinds.truncate(first_dropped);
        }
    }
}

impl Reply {
    fn hand_on(&mut self) -> Option<Call> {
        let call = self.call.take()?;
        Some(Call {
            response: Some(json!({"output": std::mem::take(&mut self.output)})),
            ..call
        })
    }
}

fn summary() -> Injected {
    Injected::new("summary", "compaction", Trust::Contextual)
}
