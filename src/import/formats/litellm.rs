//! LiteLLM's standard logging payload, which its proxy writes to buckets, files and callbacks.

use std::time::Duration;

use serde_json::Value;

use super::home_grown::HomeGrown;
use super::{Container, Fit, Outcome, body, marks, metadata};
use crate::import::call::{Call, Half, body_of, history_key, id_of};
use crate::import::request_ids::read_ids;
use crate::model::{Json, Time};
use crate::provider::{error_message, mentions, raw_field};

/// What LiteLLM repeats in every payload about itself and its price list.
const BOOKKEEPING: [&str; 5] = [
    "model_map_information",
    "hidden_params",
    "standard_built_in_tools_params",
    "error_information",
    "completionStartTime",
];

#[derive(Default)]
pub struct LiteLlm(HomeGrown);

impl Container for LiteLlm {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (mentions(start, &["call_type"]) && mentions(start, &["startTime"])).then_some("LiteLLM")
    }

    fn fit(&self) -> Fit {
        Fit::Line
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("call_type") && record.has("startTime") && !record.has("request")
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let kind: String = json.field("call_type").unwrap_or_default();
        let other_jobs = [
            "embedding",
            "image",
            "speech",
            "transcription",
            "moderation",
            "rerank",
            "mcp",
            "batch",
            "file",
        ];
        if other_jobs.iter().any(|job| kind.contains(job)) {
            return Ok(());
        }
        let mut call = Call {
            line,
            request: Some(self.request(&mut json, &kind)?),
            ..Call::default()
        };
        let base: String = json.field("api_base").unwrap_or_default();
        let label: Option<String> = json.field("custom_llm_provider");
        call.set_service(crate::provider::parts_of_url(&base).0, label.as_deref());
        let mut time = |key: &str| Time::from_json(&json.take(key)?.parse().ok()?);
        call.time = time("startTime");
        let end = time("endTime");
        call.exchange.duration = between(call.time.as_ref(), end.as_ref());
        let has_failed = json
            .field::<String>("status")
            .is_some_and(|status| status == "failure");
        if has_failed {
            let mut details: Value = json.field("error_information").unwrap_or_default();
            metadata::scrub(&mut details);
            call.error = error_message(&details["error_message"])
                .or_else(|| Some("the log marks this call as failed".into()));
        }
        if raw_field(&json, "response") == "{}" {
            json.take("response");
        }
        for key in BOOKKEEPING {
            json.take(key);
        }
        let filed: Value = json.field("metadata").unwrap_or_default();
        self.0.finish(&mut call, json);
        self.identify(&mut call, &filed);
        // Any other mark is one that the application sent.
        let request = call.request.as_ref().map(Json::to_string);
        call.gaps.cut |= request.is_some_and(|request| request.contains(marks::CUT_BY_LITELLM));
        call.half = Half::Whole;
        calls.push(call);
        Ok(())
    }
}

impl LiteLlm {
    /// The proxy moves the request's `metadata` into its own, which also says whose key was used.
    fn identify(&mut self, call: &mut Call, filed: &Value) {
        let told = self
            .0
            .identity(&Json::from_value(&filed["requester_metadata"]));
        call.thread = call.thread.take().or(told.thread);
        read_ids(call);
        let ids = &mut call.exchange.ids;
        // Many people may share a key, so its owner is the last resort.
        ids.user = ids
            .user
            .take()
            .or_else(|| id_of(&filed["user_api_key_end_user_id"]))
            .or(told.user)
            .or_else(|| id_of(&filed["user_api_key_user_id"]));
    }

    fn request(&mut self, payload: &mut Json, kind: &str) -> Result<Json, String> {
        let messages = payload.take("messages").ok_or(body::NO_REQUEST)?;
        if messages.to_string().contains("redacted-by-litellm") {
            return Err(
                "LiteLLM left this call's messages out; unset `turn_off_message_logging`".into(),
            );
        }
        let is_responses = kind.contains("responses");
        let messages = match messages.parse::<String>() {
            Ok(text) if !is_responses => {
                let message = serde_json::json!({"role": "user", "content": text});
                Json::List([message.to_string().into()].into_iter().collect())
            }
            Err(_) if messages.items().is_empty() => return Err(body::NO_REQUEST.into()),
            _ => messages,
        };
        let mut fields = Vec::from_iter(payload.take("model").map(|model| ("model".into(), model)));
        let key = match &messages {
            _ if is_responses => "input",
            Json::List(list) => history_key(list),
            _ => "messages",
        };
        fields.push((key.into(), messages));
        if let Some(Json::Raw(parameters)) = payload.take("model_parameters") {
            let parameters = self.0.parser.parse(parameters.as_bytes())?;
            let is_new = |key: &str| key != "model" && !Json::HISTORIES.contains(&key);
            fields.extend(
                parameters
                    .fields()
                    .iter()
                    .filter(|(key, _)| is_new(key))
                    .cloned(),
            );
        }
        Ok(body_of(Json::Object(fields)))
    }
}

fn between(start: Option<&Time>, end: Option<&Time>) -> Option<Duration> {
    end?.instant()?
        .duration_since(start?.instant()?)
        .try_into()
        .ok()
}
