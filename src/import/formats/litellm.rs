//! LiteLLM's standard logging payload, which its proxy writes to buckets, files and callbacks.

use std::time::Duration;

use super::home_grown::HomeGrown;
use super::{Container, Fit, Record, Rejection, body, marks};
use crate::import::call::{Call, Half, body_of};
use crate::model::{Json, Time};
use crate::provider::mentions;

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

    fn read(
        &mut self,
        Record { line, mut json }: Record,
        calls: &mut Vec<Call>,
    ) -> Result<(), Rejection> {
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
        let mut time = |key: &str| Time::from_json(&json.take(key)?.parse().ok()?);
        call.time = time("startTime");
        let end = time("endTime");
        call.exchange.duration = between(call.time.as_ref(), end.as_ref());
        let has_failed = json
            .field::<String>("status")
            .is_some_and(|status| status == "failure");
        if has_failed {
            call.error = Some("the log marks this call as failed".into());
        }
        if json
            .get("response")
            .and_then(Json::raw)
            .is_some_and(|raw| raw.as_str() == "{}")
        {
            json.take("response");
        }
        for key in BOOKKEEPING {
            json.take(key);
        }
        self.0.finish(&mut call, json);
        // Any other mark is one that the application sent.
        let request = call.request.as_ref().map(Json::to_string);
        call.gaps.cut |= request.is_some_and(|request| request.contains(marks::CUT_BY_LITELLM));
        call.half = Half::Whole;
        calls.push(call);
        Ok(())
    }
}

impl LiteLlm {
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
        fields.push((
            if is_responses { "input" } else { "messages" }.into(),
            messages,
        ));
        if let Some(Json::Raw(parameters)) = payload.take("model_parameters") {
            let parameters = self.0.parser.parse(parameters.as_bytes())?;
            let is_new = |key: &str| !["model", "messages", "input"].contains(&key);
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
