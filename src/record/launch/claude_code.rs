//! Claude Code takes `ANTHROPIC_BASE_URL`, but its own settings win over the environment.

use std::path::Path;

use serde_json::{Value, json};

use super::providers::ANTHROPIC;
use super::{Plan, settings_folder, variable};
use crate::Result;
use crate::record::address::BaseUrl;
use crate::text::read_file;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Claude Code turns this off for any address but Anthropic's, and then sends another prompt.
const TOOL_SEARCH: &str = "ENABLE_TOOL_SEARCH";
/// With one of these set, Claude Code ignores `ANTHROPIC_BASE_URL`.
const CLOUDS: [&str; 3] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];
const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.local.json", ".claude/settings.json"];

/// `program` is the place of `claude` in the command.
pub fn prepare(plan: &mut Plan, program: usize) -> Result<()> {
    if let Some(cloud) = CLOUDS.into_iter().find(|name| variable(name).is_some()) {
        plan.caution(format!(
            "with {cloud}, Claude Code is recorded only with --intercept for that cloud's host"
        ));
        return Ok(());
    }
    let own_file = settings_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
    let in_own_file = base_url_in(&own_file);
    // In the home folder, the project's settings are the user's own.
    let project_file = PROJECT_SETTINGS.into_iter().find(|file| {
        base_url_in(Path::new(file)).is_some_and(|url| Some(&url) != in_own_file.as_ref())
    });
    let upstream = ANTHROPIC.upstream(plan.upstreams);
    if in_own_file.is_none() && project_file.is_none() {
        if upstream.is_none() && variable(BASE_URL).is_none() && variable(TOOL_SEARCH).is_none() {
            plan.set(TOOL_SEARCH, "true");
        }
        return Ok(());
    }

    // Claude Code asks before it trusts a project's settings, and we cannot know the answer.
    let url = match (upstream, project_file) {
        (Some(upstream), _) => Some(upstream),
        (None, Some(_)) => None,
        (None, None) => in_own_file.as_deref().and_then(BaseUrl::parse),
    };
    let mut words = plan.launch.command.iter();
    let has_option = words.any(|word| word.to_string_lossy().starts_with("--settings"));
    match url {
        Some(url) if !has_option => {
            let settings = json!({"env": {BASE_URL: plan.route(&url, None)}});
            let file = plan.private_file("claude-settings.json", &settings.to_string())?;
            plan.insert_arguments(program + 1, ["--settings".into(), file.into()]);
        }
        _ => plan.caution(format!(
            "{} sets {BASE_URL}, so Claude Code is not recorded; give its value as --upstream, and no --settings",
            project_file.map_or(own_file.as_path(), Path::new).display()
        )),
    }
    Ok(())
}

fn base_url_in(settings: &Path) -> Option<String> {
    let settings: Value = serde_json::from_str(&read_file(settings).ok()?).ok()?;
    settings["env"][BASE_URL].as_str().map(str::to_owned)
}
