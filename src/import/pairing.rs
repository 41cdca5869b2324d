//! Joins a request with a reply that was logged on a later line. Calls keep the order of their
//! requests. Where it cannot be known which request a reply answers, it is given to none.

use std::collections::VecDeque;

use super::call::{Call, Half, Ids};
use super::formats::{Outcome, Rejection};
use crate::model::{Sequence, Text};

/// How many calls may start between a request and its reply.
const MOST_OPEN: usize = 1000;
/// Ids that may name a line and not its call, so that two lines of one call can differ in them.
const LINE_IDS: [&str; 7] = [
    "id",
    "uuid",
    "eventid",
    "logid",
    "spanid",
    "messageid",
    "insertid",
];

#[derive(Default)]
pub struct Pairing {
    /// Calls that have not been handed on, in order, and whether each still waits for its reply.
    held: VecDeque<(Call, bool)>,
    /// How many calls came before the first that is held.
    handed_on: usize,
    /// How many calls there were at the last [`Pairing::stop_waiting`].
    given_up: usize,
    open: VecDeque<Open>,
}

/// A request with no reply so far.
struct Open {
    number: usize,
    ids: Ids,
    messages: Sequence<Text>,
    /// It was sent again, or an error was logged while it alone was open.
    may_have_failed: bool,
    /// An earlier reply may have been its own, and the next may be another request's.
    is_in_doubt: bool,
}

impl Pairing {
    pub fn add(&mut self, mut call: Call) -> Outcome {
        match std::mem::take(&mut call.half) {
            Half::Whole => self.held.push_back((call, false)),
            Half::Request(ids) => self.add_request(call, ids),
            Half::Reply { ids, is_sure } => return self.add_reply(call, &ids, is_sure),
            Half::Trouble(ids) => return self.add_trouble(call, &ids),
        }
        Ok(())
    }

    /// The next call that waits for nothing.
    pub fn ready(&mut self) -> Option<Call> {
        let (_, waits) = self.held.front()?;
        if *waits && self.held.len() <= MOST_OPEN {
            return None;
        }
        self.handed_on += 1;
        self.held.pop_front().map(|(call, _)| call)
    }

    /// Makes every call ready.
    pub fn stop_waiting(&mut self) {
        self.given_up = self.handed_on + self.held.len();
        for (_, waits) in &mut self.held {
            *waits = false;
        }
    }

    fn add_request(&mut self, call: Call, ids: Ids) {
        let history = call
            .request
            .as_ref()
            .and_then(|request| request.get("messages"));
        let messages = history.map(|list| list.items().clone()).unwrap_or_default();
        if let Some(previous) = self.open.back_mut()
            && !messages.is_empty()
            && previous.messages.len() == messages.len()
        {
            previous.may_have_failed |= previous.messages.starts_with(&messages, Text::eq);
        }
        // Without ids, a reply can be paired only while one request is open. So the previous
        // request stops waiting, and a log with no replies is not held up.
        let previous = self.open.back();
        let is_alone = previous.is_none_or(|open| open.may_have_failed);
        if let Some(number) = previous
            .filter(|open| open.ids.is_empty())
            .map(|open| open.number)
        {
            self.release(number);
        }
        if self.open.len() == MOST_OPEN {
            self.open.pop_front();
        }
        let number = self.handed_on + self.held.len();
        self.held.push_back((call, is_alone || !ids.is_empty()));
        self.open.push_back(Open {
            number,
            ids,
            messages,
            may_have_failed: false,
            is_in_doubt: false,
        });
    }

    fn add_reply(&mut self, reply: Call, ids: &Ids, is_sure: bool) -> Outcome {
        let matches = self.best_matches(ids);
        let Some(&first) = matches.first() else {
            if is_sure {
                return Err(Rejection::Record(
                    "a model's reply, with no request before it".into(),
                ));
            }
            return Ok(());
        };
        let is_known = matches.len() == 1 && !self.open[first].is_in_doubt;
        for index in matches {
            self.open[index].is_in_doubt = true;
        }
        let Some(open) = self.open.remove(first) else {
            return Ok(());
        };
        self.release(open.number);
        if !is_known {
            let why = "a reply that may answer any of several requests; log the same `request_id` with both";
            return Err(Rejection::Record(why.into()));
        }
        self.call(open.number)?.take_reply(reply);
        Ok(())
    }

    /// An error may be about something else, so the request stays open and a reply overrules it.
    fn add_trouble(&mut self, trouble: Call, ids: &Ids) -> Outcome {
        let [index] = self.best_matches(ids)[..] else {
            return Ok(());
        };
        let open = &mut self.open[index];
        open.may_have_failed = true;
        let number = open.number;
        let names_call = ids
            .iter()
            .any(|id| open.ids.contains(id) && names_one_call(&id.0));
        if names_call && trouble.error.is_some() {
            self.call(number)?.error = trouble.error;
        }
        Ok(())
    }

    /// The indexes of the open requests that agree best with a line's ids, oldest first.
    fn best_matches(&self, ids: &Ids) -> Vec<usize> {
        let ranks: Vec<_> = self
            .open
            .iter()
            .map(|open| Some((shared(&open.ids, ids)?, !open.may_have_failed)))
            .collect();
        let best = ranks.iter().flatten().max().copied();
        (0..ranks.len())
            .filter(|index| best.is_some() && ranks[*index] == best)
            .collect()
    }

    fn call(&mut self, number: usize) -> Result<&mut Call, Rejection> {
        let was_given_up = number < self.given_up;
        match self.held_at(number) {
            Some((call, _)) => Ok(call),
            None if was_given_up => Err(Rejection::Late),
            None => Err(format!(
                "a reply that comes more than {MOST_OPEN} calls after its request"
            )
            .into()),
        }
    }

    fn release(&mut self, number: usize) {
        if let Some((_, waits)) = self.held_at(number) {
            *waits = false;
        }
    }

    fn held_at(&mut self, number: usize) -> Option<&mut (Call, bool)> {
        self.held.get_mut(number.checked_sub(self.handed_on)?)
    }
}

/// How many ids two lines share. `None` if an id shows that they are of different calls.
fn shared(request: &Ids, reply: &Ids) -> Option<usize> {
    let mut count = 0;
    for (name, value) in reply {
        if request.iter().any(|(_, own)| own == value) {
            count += 1;
        } else if !LINE_IDS.contains(&name.as_str()) && request.iter().any(|(own, _)| own == name) {
            return None;
        }
    }
    Some(count)
}

/// As opposed to the id of a user or a session.
fn names_one_call(name: &str) -> bool {
    name == "id"
        || ["req", "call", "correlation", "run"]
            .iter()
            .any(|word| name.contains(word))
}
