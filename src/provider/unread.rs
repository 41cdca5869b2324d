//! Which parts of a request the provider kept from the model.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Api, mentions};
use crate::model::{Effect, Form, MessageAt, Part, PartAt, Prompt, Role, Unread};

pub type UnreadParts = BTreeMap<PartAt, Unread>;

/// The deferred tools that nothing has loaded, and what the response says was cleared.
pub fn unread_parts(
    api: &dyn Api,
    prompt: &Prompt,
    reply: &[Part],
    response: &Value,
) -> UnreadParts {
    let mut unread = api.cleared(prompt, response);
    let tools = prompt
        .tools
        .iter()
        .flat_map(|tools| tools.parts.iter().enumerate());
    let mut deferred = tools
        .filter_map(|(index, part)| Some((index, part.definition()?)))
        .filter(|(_, tool)| tool.is_deferred())
        .peekable();
    if deferred.peek().is_none() {
        return unread;
    }
    let history = prompt.messages.iter().flat_map(|message| &message.parts);
    let loaders: Vec<&Part> = history
        .map(|part| &**part)
        .chain(reply)
        .filter(|part| may_load_tools(part))
        .collect();
    for (index, tool) in deferred {
        let loads_it = |part: &&Part| match &part.call {
            Some(link) if part.is_call() => link.tool.as_ref() == Some(&tool.name),
            _ => mentions(&part.text, &[&tool.name]),
        };
        if !loaders.iter().any(loads_it) {
            let message = MessageAt::Tools;
            unread.insert(PartAt { message, index }, Unread::Deferred);
        }
    }
    unread
}

/// A deferred tool is loaded by a search that finds it or a block that adds it. A call shows it too.
fn may_load_tools(part: &Part) -> bool {
    match &part.form {
        Form::ToolCall => true,
        Form::Unknown(kind) => kind.starts_with("tool_") && &**kind != "tool_removal",
        _ => false,
    }
}

/// Adds what the history's own messages hide. This reads the whole history, so it is for requests
/// that may have a message with an [`Effect`].
pub fn add_hidden_history(prompt: &Prompt, unread: &mut UnreadParts) {
    let mut is_compacted = false;
    let mut user_follows = false;
    let system = (0..prompt.system.len()).map(MessageAt::System);
    let history = (0..prompt.messages.len()).map(MessageAt::History);
    for at in system.chain(history).rev() {
        let Some(message) = prompt.message(at) else {
            continue;
        };
        let mut hidden = None;
        if is_compacted && matches!(at, MessageAt::History(_)) {
            hidden = Some((message.parts.len(), Unread::Compacted));
        } else if let Some(Effect::Compacts { before_part }) = message.effect {
            hidden = Some((before_part as usize, Unread::Compacted));
            is_compacted = true;
        } else if message.effect == Some(Effect::Expires) && user_follows {
            hidden = Some((message.parts.len(), Unread::Expired));
        }
        if let Some((count, why)) = hidden {
            unread.extend((0..count).map(|index| (PartAt { message: at, index }, why)));
        }
        user_follows |= message.role == Role::User;
    }
}
