//! Providers' APIs. Each provider's folder owns everything about it: its services, how its requests
//! and replies are read, its streams, what makes a changed request valid, and what its errors mean.

mod anthropic;
mod api;
mod bedrock;
mod cache;
mod errors;
mod extras;
mod google;
mod held;
mod media;
mod node;
mod ollama;
mod openai;
mod parts;
mod recognise;
mod rules;
mod schema;
mod sending;
pub mod service;
mod serving;
mod sse;
mod stream;
mod unread;
mod values;
mod wire;
mod write;

pub use anthropic::Anthropic;
pub use api::{
    Answer, Api, Choice, Continuation, Field, continuation_in, every, is_prompt_field, named,
};
pub use cache::Caching;
pub use errors::{Fault, says_too_long};
pub use extras::{TAG_SETTINGS, unknown_settings};
pub use google::wait_in;
pub use held::{refers_to_history, with_held_history};
pub use node::{Node, Outline};
pub use ollama::is_ollama_generate;
pub use openai::{OpenAiChat, OpenAiResponses, usage};
pub use recognise::{
    Seen, Sign, field_mentions, holds_no_conversation, is_request, looks_like_call, mentions,
    of_call, of_response,
};
pub use rules::{Submitted, Violation};
pub use schema::{may_hold_schema, schema_in};
pub use sending::{Endpoint, Outgoing};
pub use serving::Framing;
pub use stream::unpack;
pub use unread::{UnreadParts, add_hidden_history, unread_parts};
pub use values::{
    count, error_message, has_any, is_listed, items, name, raw_field, role_named, text_or_json,
};
pub use wire::{ending, has_ended, is_call, is_kept_beside, kept_headers, parts_of_url, sent_to};
pub use write::{Edit, NewMessage, Span, Writer, Written, spans, write};
