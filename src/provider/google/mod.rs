//! Google's two APIs for Gemini, and Vertex AI, which serves other makers' models too.

mod events;
mod gemini;
mod interactions;
mod sending;

use std::time::Duration;

use serde_json::Value;

pub use gemini::Gemini;
pub use interactions::GeminiInteractions;

use super::cache::CacheRules;
use super::values::{first_event, items};

/// Google states no lifetime for what it caches by itself, and no settings that matter.
const CACHE: CacheRules = CacheRules {
    minimums: &[("gemini-2-5", 2048), ("gemini-3", 4096)],
    needs_marker: |_| false,
    lifetime: |_| None,
    settings: &[],
    images_invalidate: false,
};

/// The path of a model at Vertex AI. `base` names the project and the place, and may go on from there.
pub fn vertex_path(base: &str, publisher: &str, model: &str, method: &str) -> String {
    let base = base.split("/publishers/").next().unwrap_or(base);
    let version = if base.contains("/v1") { "" } else { "/v1" };
    format!("{version}{base}/publishers/{publisher}/models/{model}:{method}")
}

/// How long an error asks the caller to wait. Google says that in the body, and not in a header.
pub fn wait_in(body: &Value) -> Option<Duration> {
    // A stream's error comes in a list.
    let error = &first_event(body)["error"];
    let mut details = items(&error["details"]).iter();
    let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
