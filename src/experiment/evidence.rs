//! What one reply shows.

use crate::analysis::{calls, said};
use crate::filter::Filter;
use crate::model::{Ending, Turn};
use crate::results::{Flaw, Sample, ToolCall};

/// A reply that was cut, held back or left empty cannot show that a behaviour has stopped. It can
/// still show the behaviour, by what it does hold.
pub fn sample(reply: &Turn, when: Option<&Filter>) -> Sample {
    let call = |(name, arguments): (&str, &str)| ToolCall {
        name: name.to_owned(),
        arguments: arguments.to_owned(),
    };
    let text = said(reply).into_owned();
    let calls: Vec<_> = calls(reply).map(call).collect();
    let holds = when.map(|filter| filter.holds(reply));
    let is_seen = holds == Some(true) && when.is_some_and(|filter| !filter.has_negation());
    let flaw = match reply.reply.as_ref().map(|reply| reply.ending) {
        _ if is_seen => None,
        Some(Ending::Cut | Ending::Pending) => Some(Flaw::Cut),
        Some(Ending::Withheld | Ending::Malformed) => Some(Flaw::Refused),
        _ if holds == Some(false) && text.trim().is_empty() && calls.is_empty() => {
            Some(Flaw::Empty)
        }
        _ => None,
    };
    Sample {
        text,
        calls,
        hit: holds.filter(|_| flaw.is_none()),
        flaw,
    }
}
