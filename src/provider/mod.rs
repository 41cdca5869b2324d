//! Providers' APIs. Each has one file, which reads its requests and replies into neutral messages,
//! joins its streams, and tells [`Writer`] how to change a request.

mod anthropic;
mod api;
mod bedrock;
mod cache;
mod extras;
mod gemini;
mod gemini_interactions;
mod media;
mod node;
mod ollama;
mod openai_chat;
mod openai_responses;
mod parts;
mod recognise;
mod rules;
mod sending;
mod sse;
mod stream;
mod unread;
mod values;
mod write;

pub use anthropic::Anthropic;
pub use api::{Answer, Api, Choice, Continuation, Field, named};
pub use cache::Caching;
pub use extras::unknown_settings;
pub use ollama::is_ollama_generate;
pub use openai_chat::OpenAiChat;
pub use openai_responses::OpenAiResponses;
pub use recognise::{Seen, Sign, is_request, looks_like_call, mentions, of_call, of_response};
pub use rules::{Submitted, Violation};
pub use sending::{Endpoint, Outgoing};
pub use stream::unpack;
pub use unread::{UnreadParts, add_hidden_history, unread_parts};
pub use values::{count, error_message, is_listed, items, name, text_or_json};
pub use write::{Edit, NewMessage, Span, Writer, Written, spans, write};
