//! OpenAI's fine-tuning examples. Each ends in the answer that the model is taught to give.

use serde_json::{Value, json};

use super::{Container, Fit, Outcome};
use crate::import::call::Call;
use crate::model::{Json, parse_json};
use crate::provider;

const FIELDS: [&str; 4] = ["messages", "tools", "functions", "parallel_tool_calls"];

pub struct FineTuning;

impl Container for FineTuning {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let first = Json::from_value(&parse_json(start.lines().next()?).ok()?);
        self.claims(&first).then_some("fine-tuning")
    }

    fn fit(&self) -> Fit {
        Fit::Plain
    }

    fn claims(&self, record: &Json) -> bool {
        record
            .fields()
            .iter()
            .all(|(key, _)| FIELDS.contains(&&**key))
            && target(record).is_some()
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let response = target(&json).map(|message| json!({"choices": [{"message": message}]}));
        if let Json::Object(fields) = &mut json
            && let Some((_, Json::List(messages))) =
                fields.iter_mut().rfind(|(key, _)| &**key == "messages")
        {
            *messages = messages.start(messages.len().saturating_sub(1));
        }
        let thread = Some(format!("line {line}").into());
        calls.push(Call {
            line,
            request: Some(json),
            response,
            thread,
            ..Call::default()
        });
        Ok(())
    }
}

fn target(record: &Json) -> Option<Value> {
    let last = record
        .get("messages")?
        .items()
        .last()
        .filter(|last| provider::mentions(last, &["assistant"]))?;
    // Blocks in a list are another API's request, whose last message is the start of the reply.
    parse_json::<Value>(last)
        .ok()
        .filter(|message| message.get("text").is_none())
        .filter(|message| message["role"] == "assistant" && !message["content"].is_array())
}
