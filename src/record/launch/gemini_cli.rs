//! Gemini CLI obeys `HTTPS_PROXY`. For `--upstream`, it has one address for API keys, and another for
//! those who sign in with Google.

use std::path::Path;

use super::{Plan, known_service, settings_folder, variable};
use crate::record::proxy::Choice;
use crate::text::read_file;

const WITH_KEY: &str = "GOOGLE_GEMINI_BASE_URL";
const SIGNED_IN: &str = "CODE_ASSIST_ENDPOINT";
const SETTINGS: &str = ".gemini/settings.json";
/// Each of these chooses a way to sign in, as the settings do.
const SIGN_IN_VARIABLES: [&str; 2] = ["GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI"];

pub fn prepare(plan: &mut Plan) {
    if let Some(url) = plan.upstreams.url_for(known_service("google")) {
        let local = plan.route(&url, Choice::Url);
        plan.set(SIGNED_IN, local);
    }
    if !plan.launch.variables.contains_key(WITH_KEY) || has_chosen_sign_in() {
        return;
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
