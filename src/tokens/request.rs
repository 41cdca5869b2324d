//! What a provider charges for a whole request.

use super::Profile;
use crate::model::{Form, Message, Part, Prompt};

pub fn cost(prompt: &Prompt, profile: &Profile) -> i64 {
    let messages = prompt.system.iter().chain(&prompt.tools).chain(&prompt.messages);
    profile.per_request + messages.map(|message| message_cost(message, profile)).sum::<i64>()
}

fn message_cost(message: &Message, profile: &Profile) -> i64 {
    let parts = || message.parts.iter().map(|part| part_cost(part, profile)).sum::<i64>();
    *message.cost.get_or_init(|| profile.per_message + parts())
}

pub fn part_cost(part: &Part, profile: &Profile) -> i64 {
    match part.form {
        Form::Media(_) => 0,
        _ => profile.text(&part.text),
    }
}
