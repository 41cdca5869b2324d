//! Claude Code obeys `HTTPS_PROXY`. Its own settings may name a base URL, and win over the environment.

use std::path::Path;

use serde_json::{Value, json};

use super::{Plan, known_service, settings_folder, variable};
use crate::Result;
use crate::record::address::BaseUrl;
use crate::record::proxy::Choice;
use crate::text::read_file;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Claude Code turns this off for any address but Anthropic's, and then sends another prompt.
const TOOL_SEARCH: &str = "ENABLE_TOOL_SEARCH";
const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.local.json", ".claude/settings.json"];

/// `program` is the place of `claude` in the command.
pub fn prepare(plan: &mut Plan, program: usize) -> Result<()> {
    let own_file = settings_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
    let files = PROJECT_SETTINGS.map(Path::new).into_iter();
    let in_settings: Vec<_> = files.chain([&*own_file]).filter_map(base_url_in).collect();
    // Whichever of them it obeys, its calls are read.
    for url in &in_settings {
        plan.intercept(url);
    }
    let Some(upstream) = plan.upstreams.url_for(known_service("anthropic")) else {
        let is_only_ours = variable(BASE_URL).is_none()
            && in_settings.is_empty()
            && plan.launch.variables.contains_key(BASE_URL);
        if is_only_ours && variable(TOOL_SEARCH).is_none() {
            plan.set(TOOL_SEARCH, "true");
        }
        return Ok(());
    };
    if in_settings.is_empty() {
        return Ok(());
    }
    let mut words = plan.launch.command.iter();
    if words.any(|word| word.to_string_lossy().starts_with("--settings")) {
        plan.caution(format!(
            "Claude Code's settings set {BASE_URL}, and --upstream cannot override that beside --settings"
        ));
        return Ok(());
    }
    let settings = json!({"env": {BASE_URL: plan.route(&upstream, Choice::Url)}});
    let file = plan.private_file("claude-settings.json", &settings.to_string())?;
    plan.insert_arguments(program + 1, ["--settings".into(), file.into()]);
    Ok(())
}

fn base_url_in(settings: &Path) -> Option<BaseUrl> {
    let settings: Value = serde_json::from_str(&read_file(settings).ok()?).ok()?;
    BaseUrl::parse(settings["env"][BASE_URL].as_str()?)
}
