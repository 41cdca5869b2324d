//! Bedrock's model invocation log, as it arrives in S3 or CloudWatch.

use serde_json::Value;

use super::home_grown::{HomeGrown, set_response};
use super::{Container, Fit, Outcome, body};
use crate::import::call::Call;
use crate::import::read::Parser;
use crate::model::{Json, Usage};
use crate::provider::{count, holds_no_conversation, mentions};

const SCHEMA: &str = "ModelInvocationLog";

#[derive(Default)]
pub struct BedrockLog(HomeGrown);

impl Container for BedrockLog {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        mentions(start, &[SCHEMA]).then_some("Bedrock log")
    }

    fn fit(&self) -> Fit {
        Fit::Line
    }

    fn claims(&self, record: &Json) -> bool {
        record
            .field::<String>("schemaType")
            .is_some_and(|schema| schema == SCHEMA)
    }

    fn read(&mut self, line: usize, mut json: Json, calls: &mut Vec<Call>) -> Outcome {
        let model: String = json.field("modelId").unwrap_or_default();
        let mut input = opened(json.take("input"), &mut self.0.parser)?;
        if holds_no_conversation(&model) && !mentions(&input.to_string(), &["messages"]) {
            return Ok(());
        }
        let Some(body) = input.take("inputBodyJson") else {
            if input.has("inputBodyS3Path") {
                return Err("Bedrock put this large request in a file of its own, at `input.inputBodyS3Path`; open that".into());
            }
            return Err(body::NO_REQUEST.into());
        };
        let body = opened(Some(body), &mut self.0.parser)?;
        let mut output: Value = json
            .take("output")
            .map_or(Ok(Value::Null), |output| output.parse())?;
        let operation: String = json.field("operation").unwrap_or_default();
        let mut call = Call {
            line,
            model: Some(model.as_str().into()),
            path: operation
                .starts_with("Converse")
                .then(|| format!("/model/{model}/converse")),
            error: json.take("errorCode").and_then(|code| code.parse().ok()),
            ..Call::default()
        };
        call.set_service(None, Some("bedrock"));
        if let Some(response) = output.get_mut("outputBodyJson").map(Value::take) {
            set_response(&mut call, response);
        }
        if !body::set_request(&mut call, body.clone()) {
            // Llama's and Titan's own bodies have one text.
            let prompt = body
                .field::<String>("prompt")
                .or(body.field("inputText"))
                .ok_or(body::NO_REQUEST)?;
            call.request = Some(Json::from_value(
                &serde_json::json!({"messages": [{"role": "user", "content": prompt}]}),
            ));
            call.rebuilt = true;
        }
        let tokens = |key: &str| count(&input.field(key)?);
        let cached = tokens("cacheReadInputTokenCount");
        let parts = [
            tokens("inputTokenCount"),
            cached,
            tokens("cacheWriteInputTokenCount"),
        ];
        let usage = Usage {
            input: parts.into_iter().flatten().reduce(i64::saturating_add),
            cached,
            output: count(&output["outputTokenCount"]),
        };
        let has_own_usage = call
            .response
            .as_ref()
            .is_some_and(|response| mentions(&response.to_string(), &["usage"]));
        if !has_own_usage {
            call.usage = Some(usage);
        }
        for key in ["schemaType", "schemaVersion", "modelId"] {
            json.take(key);
        }
        self.0.describe(&mut call, &json);
        calls.push(call);
        Ok(())
    }
}

fn opened(object: Option<Json>, parser: &mut Parser) -> Result<Json, String> {
    parser.parse(object.ok_or(body::NO_REQUEST)?.to_string().as_bytes())
}
