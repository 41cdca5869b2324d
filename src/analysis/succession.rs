//! How a call's history follows from the call before it, and from that call's reply.
//!
//! In a healthy conversation, a call holds the one before it, then that call's reply, then what is
//! new. Seeing that takes only a look at the new messages.

use std::sync::Arc;

use serde_json::Value;

use super::behaviour::{answer_parts, is_speech};
use crate::model::{Area, Ending, Message, Part, Role, Section, Turn, parse_json};
use crate::text::without_stamps;

/// In bytes, how much of the start of a system prompt tells one agent from another.
const OPENING: usize = 120;

pub struct Succession<'a> {
    pub before: &'a Arc<Turn>,
    pub turn: &'a Turn,
    /// How many messages at the start are the same in both.
    pub shared: usize,
    pub course: Course,
    pub echo: Echo<'a>,
}

/// What became of the earlier call's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// It is sent again, with nothing new.
    Repeated,
    /// It is sent unchanged, and more follows.
    Extended,
    /// Its last message is now at this index, and what led up to that was cut, edited or moved.
    Reworked { last: usize },
    /// Its last message is gone: the call branches off, starts afresh, or is a helper's.
    Left,
}

/// What became of the earlier call's reply. Reasoning need not come back.
#[derive(Clone, Copy)]
pub enum Echo<'a> {
    /// There was no finished answer, or the call does not go on from it.
    Unknown,
    Whole,
    /// The history goes on as if the model had not spoken.
    Absent(&'a Arc<Part>),
    /// The reply is there without this part.
    Lacks(&'a Arc<Part>),
    /// Something else stands in this part's place.
    Altered(&'a Arc<Part>),
}

impl<'a> Succession<'a> {
    pub fn between(before: &'a Arc<Turn>, turn: &'a Turn) -> Succession<'a> {
        let (old, new) = (&before.prompt.messages, &turn.prompt.messages);
        let shared = new.common_start(old, |a, b| a.content == b.content);
        let course = if shared < old.len() {
            let last = old[old.len() - 1].content;
            let at = (0..new.len()).rfind(|at| new[*at].content == last);
            at.map_or(Course::Left, |last| Course::Reworked { last })
        } else if shared < new.len() {
            Course::Extended
        } else {
            Course::Repeated
        };
        let mut succession = Succession {
            before,
            turn,
            shared,
            course,
            echo: Echo::Unknown,
        };
        succession.echo = succession.find_echo();
        succession
    }

    /// Whether the earlier history is all there, unchanged, at the start.
    pub fn only_appends(&self) -> bool {
        matches!(self.course, Course::Repeated | Course::Extended)
    }

    /// Whether the earlier call's last message is still sent.
    pub fn goes_on(&self) -> bool {
        self.course != Course::Left && !self.before.prompt.messages.is_empty()
    }

    /// The index of the first message after the earlier call's last or, if that is gone, after
    /// those that both share.
    pub fn first_added(&self) -> usize {
        match self.course {
            Course::Reworked { last } => last + 1,
            _ => self.shared,
        }
    }

    pub fn added(&self) -> impl Iterator<Item = &'a Arc<Message>> + use<'a> {
        self.turn.prompt.messages.iter().skip(self.first_added())
    }

    /// The earlier call's messages from the first that is no longer in its place.
    pub fn displaced(&self) -> impl Iterator<Item = &'a Arc<Message>> + use<'a> {
        self.before.prompt.messages.iter().skip(self.shared)
    }

    pub fn has_same_system(&self) -> bool {
        let [old, new] = [&**self.before, self.turn]
            .map(|turn| turn.prompt.system.iter().map(|message| message.content));
        old.eq(new)
    }

    /// Whether both calls are one agent's. A guard, a summariser or the agent after a handoff can be
    /// given the same history, and opens its instructions with other words.
    pub fn is_same_agent(&self) -> bool {
        let opening = |turn: &Turn| {
            let first = turn.area(Area::System).map(Section::leaves)?.next()?;
            let start = &first.text[..first.text.floor_char_boundary(OPENING)];
            Some(without_stamps(start.lines().next()?))
        };
        self.turn.bot == self.before.bot
            && !self.turn.has_other_model(self.before)
            && (self.has_same_system() || opening(self.before) == opening(self.turn))
    }

    fn find_echo(&self) -> Echo<'a> {
        let before: &'a Turn = self.before;
        let is_settled = (before.reply.as_ref())
            .is_some_and(|reply| reply.ending == Ending::Finished && !reply.has_choices);
        if !is_settled || !self.goes_on() || self.added().next().is_none() {
            return Echo::Unknown;
        }
        // A history that was reworked may have the reply anywhere.
        let start = if self.only_appends() { self.shared } else { 0 };
        let sent = || {
            let messages = self.turn.prompt.messages.iter().skip(start);
            messages.flat_map(|message| &message.parts)
        };
        let returned = || {
            let replies = self.added().filter(|it| it.role == Role::Assistant);
            replies.flat_map(|message| &message.parts)
        };
        let mut echo = Echo::Unknown;
        for part in answer_parts(before).filter(|part| must_return(before, part)) {
            // A call mostly keeps its id, and trying every other one would parse them all.
            let mut likeliest_first = sent()
                .filter(|it| it.call_id() == part.call_id())
                .chain(sent());
            if likeliest_first.any(|copy| is_copy(copy, part)) || is_quoted(part, sent()) {
                echo = Echo::Whole;
                continue;
            }
            let is_in_its_place = |other: &Arc<Part>| match (&part.call, &other.call) {
                (Some(call), Some(other)) => call.id == other.id && call.tool == other.tool,
                _ => is_speech(other) && !other.text.peek().trim().is_empty(),
            };
            return if returned().next().is_none() {
                Echo::Absent(part)
            } else if returned().any(is_in_its_place) {
                Echo::Altered(part)
            } else {
                Echo::Lacks(part)
            };
        }
        echo
    }
}

/// Speech, and calls of the application's own tools. Those that a provider runs have no schema.
fn must_return(turn: &Turn, part: &Part) -> bool {
    let Some(call) = part.call.as_ref().filter(|_| part.is_call()) else {
        return is_speech(part) && !after_reasoning(&part.text).is_empty();
    };
    let mut tools = turn.prompt.tools();
    tools.any(|tool| Some(&tool.name) == call.tool.as_ref() && !tool.parameters.is_null())
}

/// Applications give calls new ids, and write their arguments anew.
fn is_copy(copy: &Part, part: &Part) -> bool {
    let (Some(own), Some(other)) = (&part.call, &copy.call) else {
        return copy.text == part.text;
    };
    let arguments = |part: &Part| match part.text.trim() {
        "" => Some(Value::Object(Default::default())),
        written => parse_json::<Value>(written).ok(),
    };
    copy.is_call()
        && own.tool == other.tool
        && (copy.text == part.text || arguments(part).is_some_and(|it| Some(it) == arguments(copy)))
}

/// Whether the words of a speech are in these parts, however they are spaced, wrapped or cut up.
fn is_quoted<'a>(part: &Part, sent: impl Iterator<Item = &'a Arc<Part>>) -> bool {
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    !part.is_call()
        && (sent.map(|part| letters(&part.text.peek())))
            .collect::<String>()
            .contains(&letters(after_reasoning(&part.text)))
}

/// Open models reason in a tag at the start of their text.
fn after_reasoning(text: &str) -> &str {
    let text = text.trim();
    let rest = || {
        let (tag, _) = text.strip_prefix('<')?.split_once('>')?;
        Some(text.split_once(&format!("</{tag}>"))?.1.trim())
    };
    rest().unwrap_or(text)
}
