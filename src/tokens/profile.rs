//! How one model counts. `docs/tokens.md` explains the fields for users.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::encoding::{Encoding, Input};
use super::image::ImageRule;
use super::weights::{Weight, Weights};
use crate::model::Text;
use crate::text::Script;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub encoding: Encoding,
    pub window: Option<i64>,
    /// Whoever serves the model chooses its window, so `window` is only the usual one.
    pub(super) window_varies: bool,
    pub estimated: bool,
    /// Whether a request may end in an assistant message, for the model to continue.
    pub takes_prefill: bool,
    scale: f64,
    #[serde(default, rename = "weights")]
    named_weights: BTreeMap<Script, Weight>,
    #[serde(default)]
    word_discount: f64,
    /// Made from the three fields above. Without it, text is only scaled.
    #[serde(skip)]
    weights: Option<Weights>,
    pub(super) style: Style,
    pub(super) per_request: u16,
    pub(super) per_message: u16,
    /// Takes the place of `per_message` for a system message.
    per_system: Option<u16>,
    pub(super) per_tool: u16,
    /// The tokens that introduce the tools: when calling one is optional, and when it is forced.
    pub(super) tool_preamble: [u16; 2],
    /// Added to `tool_preamble` by OpenAI's Chat Completions.
    pub(super) chat_preamble: u16,
    /// Added to `tool_preamble` by OpenAI's Responses. It may be negative.
    pub(super) responses_preamble: i16,
    /// A call and its result together.
    pub(super) per_tool_call: u16,
    pub(super) per_parallel_call: u16,
    pub(super) per_argument: u16,
    pub(super) per_output_schema: u16,
    pub(super) per_thinking: u16,
    /// For a block of thinking, of which a request holds only a summary or nothing.
    pub(super) per_thought: u16,
    /// Whether thinking from before the newest user message still reaches the model.
    pub(crate) keeps_thinking: bool,
    /// Whether tools stay in the prompt when `tool_choice` is `none`.
    pub(super) keeps_forbidden_tools: bool,
    /// Whether an output schema is written into the prompt, and not only enforced while sampling.
    pub(super) reads_output_schema: bool,
    pub(super) image: ImageRule,
}

/// How a provider writes tools and schemas into the prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// As TypeScript types.
    OpenAi,
    /// As JSON, with examples.
    Anthropic,
    /// As names and values alone, which is how Gemini counted before 2.5.
    Gemini,
    /// As `declaration:NAME{...}`, which is how it counts since.
    Declaration,
    /// As the JSON that was sent, which is what open models' chat templates do.
    Json,
}

impl Profile {
    /// The tokens of plain text for this model.
    pub fn text(&self, text: &str) -> i64 {
        self.count(Input::Borrowed(text))
    }

    pub(super) fn stored(&self, text: &Text) -> i64 {
        self.count(Input::Stored(text))
    }

    fn count(&self, text: Input) -> i64 {
        match &self.weights {
            Some(weights) => weights.count(self.encoding, text),
            None => (self.encoding.count_input(text) as f64 * self.scale) as i64,
        }
    }

    /// What is written around a system message.
    pub(super) fn system_framing(&self) -> i64 {
        match self.per_system {
            Some(tokens) => tokens.into(),
            None if self.style == Style::Anthropic => 0,
            None => self.per_message.into(),
        }
    }

    /// Checks the fields that were read, and works out the others.
    pub(super) fn complete(mut self) -> Result<Profile, String> {
        if !(0.1..=10.0).contains(&self.scale) {
            return Err("`scale` must be between 0.1 and 10".into());
        }
        if self.window.is_some_and(|window| window <= 0) {
            return Err("`window` must be a positive number of tokens".into());
        }
        if !self.named_weights.is_empty() || self.word_discount != 0.0 {
            let weights = Weights::new(&self.named_weights, self.scale, self.word_discount)?;
            self.weights = Some(weights);
        }
        self.estimated |= self.scale != 1.0 || self.weights.is_some();
        Ok(self)
    }
}
