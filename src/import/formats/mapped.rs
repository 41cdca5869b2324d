//! The call that a map spells out: `{system, prompt, messages, response, thread, time, model, error}`.

use serde_json::Value;

use super::home_grown::HomeGrown;
use super::{Container, Fit, Outcome};
use crate::import::call::Call;
use crate::model::Json;
use crate::provider::has_any;

pub struct Mapped(HomeGrown);

impl Default for Mapped {
    fn default() -> Mapped {
        Mapped(HomeGrown::for_maps())
    }
}

impl Container for Mapped {
    fn suspects(&self, _: &str) -> Option<&'static str> {
        None
    }

    fn fit(&self) -> Fit {
        Fit::Told
    }

    fn claims(&self, record: &Json) -> bool {
        has_any(record, &["prompt", "response"]) && !record.has("request")
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let has_prompt = json.has("prompt");
        if let Json::Object(fields) = &mut json {
            fields.retain(|(_, value)| !value.is_null());
            for (name, value) in fields {
                match &**name {
                    "messages" if has_prompt => *name = "history".into(),
                    "prompt" | "response" if is_number_or_flag(value) => {
                        *value = Json::from_value(&Value::from(value.to_string()));
                    }
                    _ => {}
                }
            }
        }
        let first = calls.len();
        let outcome = self.0.read(line, json, calls);
        // Nothing was guessed about the fields that the map named.
        let named = [
            "`system`",
            "`prompt`",
            "`history`",
            "`messages`",
            "`response`",
        ];
        for call in &mut calls[first..] {
            let guesses = &mut call.exchange.taken;
            guesses.retain(|guess| !named.iter().any(|name| guess.starts_with(name)));
        }
        outcome
    }
}

fn is_number_or_flag(value: &Json) -> bool {
    value
        .raw()
        .is_some_and(|raw| !raw.starts_with(['"', '{', '[']))
}
