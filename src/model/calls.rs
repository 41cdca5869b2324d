//! Which call a tool's result answers. Whatever shows or counts the two together goes by this.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{CallLink, Message, Part, Sequence};

/// How many parts back a call is looked for. Without a bound, results that have no call would take
/// quadratic time.
const FARTHEST: usize = 2048;

/// A call or a result, and the index of its message.
#[derive(Clone, Copy)]
struct Linked<'a> {
    message: usize,
    part: &'a Arc<Part>,
    link: &'a CallLink,
}

type Round<'a> = SmallVec<[Linked<'a>; 4]>;

/// The call that part `nth` of message `index` answers. `None` if it is no result, or has no call.
pub fn answered(messages: &Sequence<Arc<Message>>, index: usize, nth: usize) -> Option<&Arc<Part>> {
    let result = Some(&messages[index].parts[nth]).filter(|part| part.is_result())?;
    let id = result.call_id();
    let newest_first = (0..=index).rev().take(FARTHEST).flat_map(|message| {
        let parts = &messages[message].parts;
        let end = if message == index {
            nth + 1
        } else {
            parts.len()
        };
        parts[..end].iter().rev().map(move |part| (message, part))
    });
    let linked = newest_first.take(FARTHEST).filter_map(|(message, part)| {
        let link = part.call.as_deref()?;
        Some(Linked {
            message,
            part,
            link,
        })
    });
    let calls = linked.clone().filter(|it| it.part.is_call());
    let since = |call: Linked| {
        let first = first_of_reply(messages, call.message);
        linked.clone().take_while(move |it| it.message >= first)
    };
    let has_id = |it: &Linked| !id.is_empty() && &*it.link.id == id;
    if let Some(newest) = calls.clone().find(has_id) {
        // Some servers give all the calls of a reply one id.
        let call = by_order(since(newest).filter(has_id).collect());
        return Some(call.unwrap_or(newest).part);
    }
    let newest = calls.clone().next()?;
    let round: Round = since(newest).collect();
    if round.len() >= FARTHEST / 2 {
        return None;
    }
    let is_alone = round.iter().filter(|it| it.part.is_call()).count() == 1;
    if is_alone && newest.link.id.is_empty() {
        return Some(newest.part);
    }
    let tool = &round[0].link.tool;
    let call = by_order(round)?;
    // A log may have lost or changed an id. Then it takes the tool's name, or that there is no choice.
    let is_sure = call.link.id.is_empty()
        || (tool.is_some() && call.link.tool == *tool)
        || (is_alone && call.message + 1 == index);
    is_sure.then_some(call.part)
}

/// Where the reply starts that has a call in this message. In OpenAI's Responses each call is one.
fn first_of_reply(messages: &Sequence<Arc<Message>>, index: usize) -> usize {
    let is_one_call = |at: &usize| matches!(&messages[*at].parts[..], [only] if only.is_call());
    let earlier = (0..index).rev().take(FARTHEST).take_while(is_one_call);
    earlier.last().unwrap_or(index)
}

/// Results come in the order of the calls. `round` is a result, and all back to the first call of the
/// message that asked, newest first.
fn by_order(round: Round<'_>) -> Option<Linked<'_>> {
    let tool = &round[0].link.tool;
    let (mut calls, mut results): (Round, Round) =
        round.into_iter().rev().partition(|it| it.part.is_call());
    // One result may be cut into several parts.
    results.dedup_by_key(|it| (it.message, it.link.position));
    // Clients put all sorts in a result's name, so it counts only if it is that of a call.
    if calls.iter().any(|call| call.link.tool == *tool) {
        calls.retain(|call| call.link.tool == *tool);
        results.retain(|result| result.link.tool == *tool);
    }
    calls.get(results.len() - 1).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Form, Position, Role};

    /// Each word is a part: `>` for a call or `<` for a result, then `tool:id`. A result that starts
    /// with `+` is a second piece of the one before. Gives the place of each result's call.
    fn paired(messages: &[&str]) -> Vec<Option<usize>> {
        let (mut count, mut position) = (0, 0);
        let mut part = |word: &str| {
            let (tool, id) = word[1..].split_once(':').unwrap();
            count += 1;
            position += usize::from(!word.starts_with('+'));
            let form = if word.starts_with('>') {
                Form::ToolCall
            } else {
                Form::Text
            };
            Part {
                call: Some(Box::new(CallLink {
                    id: id.into(),
                    tool: (!tool.is_empty()).then(|| tool.into()),
                    position: Position::at(position),
                    failed: false,
                })),
                ..Part::new(form, count.to_string())
            }
        };
        let parts = messages
            .iter()
            .map(|words| words.split(' ').map(&mut part).collect());
        let messages =
            Sequence::from_iter(parts.map(|parts| Arc::new(Message::new(Role::User, parts))));
        let mut found = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            for nth in (0..message.parts.len()).filter(|nth| message.parts[*nth].is_result()) {
                found.push(answered(&messages, index, nth).map(|call| call.text.parse().unwrap()));
            }
        }
        found
    }

    #[test]
    fn an_id_names_the_newest_call_that_has_it() {
        let found = paired(&[">a:1 >a:2", "<:2", "<:1", ">b:1", "<:1"]);
        assert_eq!(found, [Some(2), Some(1), Some(5)]);
        assert_eq!(paired(&[">a:0 >a:0", "<:0", "<:0"]), [Some(1), Some(2)]);
    }

    #[test]
    fn without_ids_results_follow_the_calls_of_their_tool() {
        let found = paired(&[">a: >b: >a:", "<b: <a: +a: <a: <a:"]);
        assert_eq!(found, [Some(2), Some(1), Some(1), Some(3), None]);
        assert_eq!(paired(&[">a: >b:", "<:", "<other:"]), [Some(1), Some(2)]);
        assert_eq!(paired(&[">a:", ">b:", "<:", "<:"]), [Some(1), Some(2)]);
        assert_eq!(paired(&[">a:", "<:", "<:"]), [Some(1), Some(1)]);
    }

    #[test]
    fn a_lost_id_needs_the_tools_name_or_one_call_just_before() {
        assert_eq!(paired(&[">a:1", "<:x", "<:y"]), [Some(1), None]);
        assert_eq!(paired(&[">a:1 >b:2", "<:", "<:1"]), [None, Some(1)]);
        assert_eq!(paired(&[">a:1 >b:2", "<b:x", "<a:y"]), [Some(2), Some(1)]);
    }
}
