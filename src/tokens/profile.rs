//! How one model counts. `docs/tokens.md` explains the fields for users.

use serde::Deserialize;

use super::Encoding;
use super::image::ImageRule;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub encoding: Encoding,
    pub window: Option<i64>,
    pub estimated: bool,
    /// Whether a request may end in an assistant message, for the model to continue.
    pub takes_prefill: bool,
    scale: f64,
    pub(super) style: Style,
    pub(super) per_request: u16,
    pub(super) per_message: u16,
    /// When the model may answer in text, and when it must call a tool.
    pub(super) tool_preamble: [u16; 2],
    /// Added to that by OpenAI's Chat Completions, but not by its Responses.
    pub(super) chat_preamble: u16,
    /// A call and its result together.
    pub(super) per_tool_call: u16,
    pub(super) per_parallel_call: u16,
    pub(super) per_argument: u16,
    pub(super) per_output_schema: u16,
    pub(super) per_thinking: u16,
    /// Whether thinking from before the newest user message still reaches the model.
    pub(super) keeps_thinking: bool,
    pub(super) image: ImageRule,
}

/// How a provider writes tools and schemas into the prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    OpenAi,
    Anthropic,
    Gemini,
}

impl Profile {
    /// The tokens of plain text for this model.
    pub fn text(&self, text: &str) -> i64 {
        (self.encoding.count(text) as f64 * self.scale) as i64
    }

    pub(super) fn validate(self) -> Result<Profile, String> {
        if !(0.1..=10.0).contains(&self.scale) {
            return Err("`scale` must be between 0.1 and 10".into());
        }
        if self.window.is_some_and(|window| window <= 0) {
            return Err("`window` must be a positive number of tokens".into());
        }
        Ok(Profile {
            estimated: self.estimated || self.scale != 1.0,
            ..self
        })
    }
}
