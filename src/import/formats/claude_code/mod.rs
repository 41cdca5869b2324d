//! Claude Code transcripts. A reply takes a line for each of its blocks; one message id is one call.

mod conversation;
mod origin;
mod walk;

use std::collections::VecDeque;

use serde_json::Value;

use super::{Container, Outcome, Rejection};
use crate::import::call::{Call, Caller};
use crate::model::{Exchange, Gaps, Json, Name, Time, Usage};
use crate::provider::{Anthropic, Api, items, mentions};
use conversation::{Conversation, Link};

/// No reply takes more bytes than this for each of its tokens.
const MOST_BYTES_PER_TOKEN: i64 = 7;

#[derive(Default)]
pub struct ClaudeCode {
    conversation: Conversation,
    /// Calls that more blocks may still arrive for, oldest first.
    waiting: VecDeque<Waiting>,
}

struct Waiting {
    reply: usize,
    call: Call,
    message: Value,
}

impl Container for ClaudeCode {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        mentions(start, &["parentUuid", "file-history-snapshot"]).then_some("Claude Code")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("uuid")
            && record.has("type")
            && record
                .fields()
                .iter()
                .any(|(key, _)| &**key == "parentUuid")
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        // Claude Code keeps these for its own display. They are large and never sent.
        for key in ["toolUseResult", "data"] {
            json.take(key);
        }
        let record: Value = json.parse()?;
        let Some(link) = self.conversation.add(&record) else {
            self.note_interruption(&record);
            return Ok(());
        };
        let message = &record["message"];
        if message["model"] == "<synthetic>" {
            return Ok(());
        }
        if link.is_first {
            let call = Call {
                line,
                ..self.call(&record, &link)
            };
            self.waiting.push_back(Waiting {
                reply: link.reply,
                call,
                message: message.clone(),
            });
        } else {
            let waiting = self
                .waiting
                .iter_mut()
                .rfind(|waiting| waiting.reply == link.reply)
                .ok_or(Rejection::Late)?;
            waiting.extend(message);
        }
        while let Some(done) = self
            .waiting
            .pop_front_if(|waiting| self.conversation.was_sent_back(waiting.reply))
        {
            calls.push(done.finish());
        }
        Ok(())
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        calls.extend(self.waiting.drain(..).map(Waiting::finish));
        Ok(())
    }
}

impl ClaudeCode {
    /// Marks the reply that the user stopped. The notice itself is in no turn unless a call follows.
    fn note_interruption(&mut self, record: &Value) {
        let content = &record["message"]["content"];
        let text = content.as_str().or(content[0]["text"].as_str());
        let Some(notice) = text.filter(|text| text.starts_with(origin::INTERRUPTED)) else {
            return;
        };
        let Some(last) = self.waiting.back_mut() else {
            return;
        };
        if last.message.is_object() && last.message["stop_reason"].is_null() {
            last.message["stop_reason"] = "interrupted".into();
        }
        let metadata = &mut last.call.exchange.metadata;
        *metadata = [&metadata[..], &[("interrupted".into(), notice.into())]]
            .concat()
            .into();
    }

    fn call(&mut self, record: &Value, link: &Link) -> Call {
        let history = self.conversation.before(link);
        let model = record["message"].get("model").map(Json::from_value);
        Call {
            api: Some(&Anthropic),
            request: Some(Json::object([
                ("model", model),
                ("messages", Some(Json::List(history.messages))),
            ])),
            thread: Some(thread(record, &history.root)),
            caller: Caller::agent_if(record["isSidechain"] == true),
            time: Time::from_json(&record["timestamp"]),
            gaps: Gaps {
                system: true,
                tools: true,
                history: history.is_cut,
                ..Gaps::default()
            },
            rebuilt: true,
            injected: std::mem::take(&mut self.conversation.injected),
            exchange: Exchange {
                metadata: std::mem::take(&mut self.conversation.metadata).into(),
                ..Exchange::default()
            },
            ..Call::default()
        }
    }
}

/// The session and, in a subagent, the agent. Early releases tell agents apart only by their first record.
fn thread(record: &Value, root: &str) -> Name {
    let short = |id: &str| id.chars().take(8).collect::<String>();
    let session = short(record["sessionId"].as_str().unwrap_or("session"));
    if record["isSidechain"] != true {
        return session.into();
    }
    format!(
        "{session}/agent-{}",
        short(record["agentId"].as_str().unwrap_or(root))
    )
    .into()
}

impl Waiting {
    /// Later lines have the final stop reason and output count.
    fn extend(&mut self, later: &Value) {
        let mut earlier = std::mem::replace(&mut self.message, later.clone());
        if let Some(Value::Array(mut blocks)) = earlier.get_mut("content").map(Value::take)
            && let Some(fields) = self.message.as_object_mut()
        {
            blocks.extend_from_slice(items(&later["content"]));
            fields.insert("content".into(), blocks.into());
        }
    }

    fn finish(self) -> Call {
        Call {
            usage: Some(self.final_usage()),
            response: Some(self.message),
            ..self.call
        }
    }

    /// Some releases only write the output count from the start of the stream, such as 4 for a page
    /// of text. That is not the reply's count, so it is left out.
    fn final_usage(&self) -> Usage {
        let api: &dyn Api = &Anthropic;
        let answer = api.answer(&self.message);
        let bytes: usize = answer.parts.iter().map(|part| part.text.len()).sum();
        let fewest = bytes as i64 / MOST_BYTES_PER_TOKEN;
        let mut usage = answer.usage;
        if matches!(answer.stop.as_deref(), None | Some("interrupted"))
            && usage.output.is_some_and(|output| output < fewest)
        {
            usage.output = None;
        }
        usage
    }
}
