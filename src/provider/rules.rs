//! Rules for requests that several APIs share. Each API's file says which of them it has.

use rustc_hash::FxHashSet;

use super::mentions;
use crate::model::{Form, Message, MessageAt, Part, PartAt, Prompt, Role};

/// A request that was refused, or whose answer the log does not have.
pub struct Submitted<'a> {
    pub prompt: &'a Prompt,
    /// Empty if the log does not name it.
    pub model: &'a str,
    /// The provider's error, if it refused the body.
    pub refusal: Option<&'a str>,
}

/// The first place where a request breaks a rule.
pub struct Violation {
    pub at: Option<PartAt>,
    pub problem: String,
    /// What to do. Each rule has its own.
    pub advice: &'static str,
}

impl Submitted<'_> {
    /// Whether the provider's error mentions `word`. Rules that hold only for some models rely on
    /// this.
    pub(super) fn was_refused_for(&self, word: &str) -> bool {
        self.refusal
            .is_some_and(|error| error.to_lowercase().contains(word))
    }
}

impl Violation {
    pub(super) fn new(at: PartAt, problem: impl Into<String>, advice: &'static str) -> Violation {
        Violation {
            at: Some(at),
            problem: problem.into(),
            advice,
        }
    }
}

/// Whether the message's JSON has one of these words as a whole key or value.
pub(super) fn has_word(message: &Message, words: &[&str]) -> bool {
    mentions(&message.raw.peek(), words)
}

/// A message with no content, or a text block with none. The model's last message may be empty.
pub(super) fn empty_block(prompt: &Prompt, is_empty: fn(&str) -> bool) -> Option<Violation> {
    const ADVICE: &str = "leave out empty blocks and messages";
    for (number, message) in prompt.messages.iter().enumerate() {
        if message.role == Role::Assistant && number + 1 == prompt.messages.len() {
            break;
        }
        // Claude takes a system message that only changes a setting.
        if message.parts.is_empty() && !has_word(message, &["output_config"]) {
            let problem = "a message has no content";
            return Some(Violation::new(
                PartAt::in_history(number, 0),
                problem,
                ADVICE,
            ));
        }
        // One block can be cut into several parts, which then have one position.
        let mut index = 0;
        for block in message.parts.chunk_by(|a, b| a.position == b.position) {
            let is_empty_text = |part: &Part| {
                matches!(part.form, Form::Text)
                    && !part.is_tool_output()
                    && is_empty(&part.text.peek())
            };
            if block.iter().all(|part| is_empty_text(part)) {
                let problem = "a text block is empty";
                return Some(Violation::new(
                    PartAt::in_history(number, index),
                    problem,
                    ADVICE,
                ));
            }
            index += block.len();
        }
    }
    None
}

pub(super) fn too_many_cache_markers(prompt: &Prompt, most: usize) -> Option<Violation> {
    let markers = || prompt.parts().filter(|(_, part)| part.cache_marker);
    let (at, _) = markers().nth(most)?;
    Some(Violation::new(
        at,
        format!(
            "{} blocks have a cache marker, and {most} are allowed",
            markers().count()
        ),
        "take the marker off older messages when you add one",
    ))
}

/// A tool's name must be unique, and be letters, digits, `_` and `-`.
pub(super) fn bad_tool_name(prompt: &Prompt, longest: usize) -> Option<Violation> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut seen = FxHashSet::default();
    for (index, part) in prompt.tools.as_ref()?.parts.iter().enumerate() {
        // The provider's own tools need no name, and go by their type.
        let Some(tool) = part.definition().filter(|tool| !tool.parameters.is_null()) else {
            continue;
        };
        let at = PartAt {
            message: MessageAt::Tools,
            index,
        };
        let name = &tool.name;
        if name.len() > longest || !name.chars().all(is_allowed) {
            let problem =
                format!("the tool name {name} is not up to {longest} letters, digits, _ and -");
            return Some(Violation::new(at, problem, "rename the tool"));
        }
        if !seen.insert(name) {
            let problem = format!("two tools are named {name}");
            return Some(Violation::new(at, problem, "offer each name once"));
        }
    }
    None
}

/// A result must come before anything else that follows the reply with its call.
pub(super) fn late_result(prompt: &Prompt) -> Option<Violation> {
    let mut awaited = FxHashSet::default();
    let mut is_interrupted = false;
    for (number, message) in prompt.messages.iter().enumerate() {
        for (index, part) in message.parts.iter().enumerate() {
            match &part.call {
                Some(call) if part.is_call() => {
                    awaited.insert(&call.id);
                    is_interrupted = false;
                }
                Some(call) => {
                    if awaited.remove(&call.id) && is_interrupted && message.role != Role::Assistant
                    {
                        return Some(Violation::new(
                            PartAt::in_history(number, index),
                            format!(
                                "other content stands between the call {} and its result",
                                call.id
                            ),
                            "put results right after their calls",
                        ));
                    }
                }
                None => is_interrupted |= message.role != Role::Assistant,
            }
        }
    }
    None
}

/// The model's messages with calls since the user last spoke, the oldest first, each with its index.
pub(super) fn calls_in_progress(prompt: &Prompt) -> impl Iterator<Item = (usize, &Message)> {
    let mut newest_first = prompt.messages.iter().rev();
    let since = newest_first.position(|message| message.is_question());
    let start = since.map_or(0, |since| prompt.messages.len() - since);
    let messages = prompt.messages.iter().enumerate().skip(start);
    messages
        .filter(|(_, message)| message.parts.iter().any(|part| part.is_call()))
        .map(|(number, message)| (number, &**message))
}

pub(super) fn has_reasoning(message: &Message) -> bool {
    message.parts.iter().any(|part| part.is_reasoning())
}

/// The violation for a call in message `number` that lacks its reasoning, which the API calls
/// `field`.
pub(super) fn without_reasoning(number: usize, field: &str) -> Violation {
    Violation::new(
        PartAt::in_history(number, 0),
        format!("a tool call is sent back without its {field}"),
        "send the model's message back whole, as it came",
    )
}
