//! Which of a transcript's records Claude Code wrote itself, and from what.

use serde_json::Value;

use crate::import::formats::metadata;
use crate::model::{Injected, Name, Text, Trust};
use crate::provider::items;

/// How Claude Code starts its notice that the user stopped a reply or a tool.
pub const INTERRUPTED: &str = "[Request interrupted by user";

/// The origin of a text in a user record. Text in tags is told apart later, as in any log.
pub fn of_text(record: &Value, text: &str) -> Option<Injected> {
    if record["isCompactSummary"] == true {
        return Some(Injected::new("summary", "compaction", Trust::Contextual));
    }
    if let Some(folder) = text
        .strip_prefix("Base directory for this skill: ")
        .and_then(|rest| rest.lines().next())
    {
        return Some(Injected::new(
            "skill",
            &format!("{folder}/SKILL.md"),
            Trust::User,
        ));
    }
    let is_own = record["isMeta"] == true || text.starts_with(INTERRUPTED);
    (is_own && !text.starts_with('<'))
        .then(|| Injected::new("note", "Claude Code", Trust::Contextual))
}

/// The text of an attachment. The file has its content, but not the words that were put around it.
pub fn of_attachment(attachment: &Value) -> Option<(String, Injected)> {
    let kind = attachment["type"].as_str()?;
    if is_never_sent(kind) {
        return None;
    }
    if let Some(text) = attachment["content"]["file"]["content"].as_str() {
        return Some((
            text.to_owned(),
            Injected::new(kind, attachment["filename"].as_str()?, Trust::Untrusted),
        ));
    }
    if let Some(text) = attachment["content"]["content"].as_str() {
        return Some((
            text.to_owned(),
            Injected::new(kind, attachment["path"].as_str()?, Trust::User),
        ));
    }
    let lines = |value: &Value| match value {
        Value::String(text) => text.clone(),
        list => items(list)
            .iter()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join("\n"),
    };
    let keys = ["content", "prompt", "snippet", "addedBlocks", "addedLines"];
    let text = keys
        .iter()
        .map(|key| lines(&attachment[key]))
        .find(|text| !text.is_empty())?;
    let origin = match kind {
        "queued_command"
            if attachment["commandMode"] == "task-notification"
                || text.starts_with("<task-notification>") =>
        {
            Injected::new(kind, "background task", Trust::Untrusted)
        }
        "queued_command" => Injected::new(kind, "user", Trust::User),
        "mcp_instructions_delta" => Injected::new(kind, "MCP servers", Trust::Untrusted),
        // A file's content is no more trusted here than when a tool reads it.
        _ if let Some(file) = attachment["filename"].as_str() => {
            Injected::new(kind, file, Trust::Untrusted)
        }
        _ => Injected::new(kind, "Claude Code", Trust::Contextual),
    };
    Some((text, origin))
}

/// An attachment that [`of_attachment`] finds no text in. Some of it may have been sent, so it must
/// still be found.
pub fn as_metadata(attachment: &Value) -> Option<(Name, Text)> {
    let kind = attachment["type"].as_str()?;
    if is_never_sent(kind) {
        return None;
    }
    metadata::entry(&format!("attachment.{kind}"), attachment.clone())
}

/// Of a hook, only what it returns as context is sent.
fn is_never_sent(kind: &str) -> bool {
    kind.starts_with("hook_") && kind != "hook_additional_context"
}
