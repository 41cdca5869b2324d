//! A conversation that a library wrote as one string, with `user: ` or the like before each message.

use serde_json::{Value, json};

use crate::provider::role_named;

/// The messages, or `None` if the text is not written that way.
///
/// Any message may hold a line that looks like the start of another. So instructions are only
/// believed at the very start, and see [`after_a_tool`].
pub fn messages(text: &str) -> Option<Vec<Value>> {
    let instructs = |role: &str| matches!(role, "system" | "developer");
    let mut messages: Vec<(&str, String)> = Vec::new();
    for line in text.split('\n') {
        let has_begun = messages.last().is_some_and(|(role, _)| !instructs(role));
        match speaker(line) {
            Some((role, said)) if !(has_begun && instructs(role)) => {
                messages.push((role, said.to_owned()));
            }
            _ => {
                let (_, content) = messages.last_mut()?;
                content.push('\n');
                content.push_str(line);
            }
        }
    }
    let message = |(role, content)| json!({"role": role, "content": content});
    (messages.len() > 1).then(|| messages.into_iter().map(message).collect())
}

/// The texts that follow a tool's output. The tool may have written them itself.
pub fn after_a_tool(messages: &[Value]) -> impl Iterator<Item = &str> {
    messages
        .iter()
        .skip_while(|message| message["role"] != "tool")
        .filter(|message| message["role"] != "tool")
        .filter_map(|message| message["content"].as_str())
}

fn speaker(line: &str) -> Option<(&'static str, &str)> {
    let (word, said) = line.split_once(": ")?;
    // In prose and in YAML, these start lines too often.
    if word.eq_ignore_ascii_case("model") || word.eq_ignore_ascii_case("function") {
        return None;
    }
    Some((role_named(word)?, said))
}
