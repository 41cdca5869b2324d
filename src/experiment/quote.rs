//! What an experiment would send, for the user to agree to.

use std::collections::BTreeSet;

use super::request::Request;
use crate::text::{counted, marked_count};

#[derive(Debug, Clone, Default)]
pub struct Quote {
    /// Without retries. At 0 there is nothing to agree to.
    pub calls: usize,
    pub(super) stored: usize,
    /// The experiment stops as soon as it can, so `calls` is only its limit.
    pub(super) is_limit: bool,
    tokens: i64,
    is_estimate: bool,
    destinations: BTreeSet<String>,
    notes: BTreeSet<String>,
}

impl Quote {
    pub(super) fn add(&mut self, request: &Request, calls: usize) {
        self.calls += calls;
        let tokens = request.turn.tokens().saturating_mul(calls as i64);
        self.tokens = self.tokens.saturating_add(tokens);
        self.is_estimate |= request.turn.is_estimated() || request.is_edited;
        let key = match request.destination.key_variable() {
            Some(variable) => format!("the key in {variable}"),
            None => "no key".to_owned(),
        };
        self.destinations
            .insert(format!("{}, with {key}", request.destination.host()));
        self.notes.extend(request.notes());
    }

    pub fn lines(&self) -> Vec<String> {
        if self.calls == 0 && self.stored > 0 {
            let reused = "Nothing is sent: these replies are stored already.".to_owned();
            return [reused].into_iter().chain(self.notes.clone()).collect();
        }
        let bound = if self.is_limit { "At most " } else { "" };
        let destinations: Vec<&str> = self.destinations.iter().map(String::as_str).collect();
        let mut lines = vec![format!(
            "{bound}{} and {} input tokens to {}.",
            counted(self.calls, "call"),
            marked_count(self.tokens, self.is_estimate),
            destinations.join(", and to "),
        )];
        if self.stored > 0 {
            lines.push(format!(
                "Replies that are stored already, and cost nothing: {}.",
                self.stored
            ));
        }
        lines.extend(self.notes.iter().cloned());
        lines
    }
}
