//! Gemini CLI has one address for API keys, and another for those who sign in with Google.

use std::path::Path;

use super::providers::GOOGLE;
use super::{Plan, settings_folder, variable};
use crate::record::address::BaseUrl;
use crate::text::read_file;

const WITH_KEY: &str = "GOOGLE_GEMINI_BASE_URL";
const SIGNED_IN: &str = "CODE_ASSIST_ENDPOINT";
const SIGNED_IN_URL: &str = "https://cloudcode-pa.googleapis.com";
const SETTINGS: &str = ".gemini/settings.json";
/// Each of these chooses a way to sign in, as the settings do.
const SIGN_IN_VARIABLES: [&str; 2] = ["GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI"];

pub fn prepare(plan: &mut Plan) {
    let upstream = GOOGLE.upstream(plan.upstreams);
    let signed_in = variable(SIGNED_IN).unwrap_or(SIGNED_IN_URL.to_owned());
    if let Some(url) = upstream.clone().or(BaseUrl::parse(&signed_in)) {
        let local = plan.route(&url, None);
        plan.set(SIGNED_IN, local);
    }
    if has_chosen_sign_in() {
        return;
    }
    // Given a base URL before a way to sign in has been chosen, it refuses to start.
    if upstream.is_none() {
        plan.launch.variables.remove(WITH_KEY);
    }
    plan.caution(format!(
        "Gemini CLI takes no other address for an API key until a way to sign in is chosen; use its /auth once, or put {} in ~/{SETTINGS}",
        r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#
    ));
}

fn has_chosen_sign_in() -> bool {
    let home = settings_folder("GEMINI_CLI_HOME", "");
    // The files may have comments, so they are not read as JSON.
    let chooses = |folder: &Path| {
        read_file(&folder.join(SETTINGS)).is_ok_and(|text| text.contains("\"selectedType\""))
    };
    let is_on = |name: &&str| variable(name).as_deref() == Some("true");
    chooses(&home) || chooses(Path::new(".")) || SIGN_IN_VARIABLES.iter().any(is_on)
}
