//! What a search found, and the one line that sums it up.

use std::ops::Range;

use super::Excerpt;
use crate::analysis::{Threads, conversations, conversations_named};
use crate::model::{Name, SectionId, Source, Status, Trace, TurnId, words};
use crate::text::{counted, turns_named};

words!(
    /// Whether the model saw the text and, if not, where it was.
    Found, "status" {
        Sent = "sent",
        /// In a section's `original`, but cut off.
        Truncated = "truncated",
        Dropped = "dropped",
        /// In the request, but the provider kept it from the model.
        Unread = "unread",
        /// Recorded as sent, but not in the request.
        Missing = "missing",
        /// In a template layer that another one hides.
        Overridden = "overridden",
        /// The model wrote it.
        Reply = "reply",
        /// In a failed call's error.
        Error = "error",
        /// Outside the prompt and the reply: an id, a setting, a field that we do not know.
        Setting = "setting",
    }
);

impl Found {
    /// For a match in the text of a section with this status.
    pub(super) fn in_text_of(status: Status) -> Found {
        match status {
            Status::Sent | Status::Truncated => Found::Sent,
            Status::Dropped => Found::Dropped,
            Status::Missing => Found::Missing,
            Status::Unread => Found::Unread,
            Status::Setting => Found::Setting,
        }
    }
}

/// The matches in one section with one status. The details are those of its first turn.
#[derive(Debug, Clone)]
pub struct Hit {
    /// A section's id or, for an output schema, `settings/` and the request's field.
    pub section: SectionId,
    pub status: Found,
    /// Ascending, and never empty.
    pub turns: Vec<TurnId>,
    pub reason: Option<Name>,
    /// The file and line of the match, where it was matched to one, and else the section's source.
    pub source: Option<Source>,
    /// The first match: in `original` if it was truncated, in the hidden template if it was
    /// overridden, else in the section's text.
    pub range: Range<usize>,
    pub excerpt: Excerpt,
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// By status, then in the order of their first turns.
    pub hits: Vec<Hit>,
    /// Such as "sent in turns 1-13; dropped from turn 14, over budget".
    pub verdict: String,
}

/// What it means that no turn sent the text.
pub(super) enum Absence {
    Certain,
    /// The trace lacks this.
    Unrecorded(String),
    /// It is in a field that we do not know, and that the provider may.
    InUnknownField,
    /// It was sent with some of its characters escaped, as this says.
    Escaped(String),
}

impl Answer {
    pub(super) fn new(mut hits: Vec<Hit>, last_turn: usize, absence: Absence) -> Answer {
        hits.sort_by_key(|hit| hit.status);
        let is_in_doubt = matches!(absence, Absence::Unrecorded(_) | Absence::InUnknownField);
        let mut clauses = Vec::new();
        let mut sent = Vec::new();
        for same in hits.chunk_by(|a, b| a.status == b.status) {
            let status = same[0].status;
            let mut has_hit = vec![false; last_turn + 1];
            for turn in same.iter().flat_map(|hit| &hit.turns) {
                has_hit[turn.number()] = true;
            }
            let mut turns: Vec<usize> = (1..=last_turn).filter(|turn| has_hit[*turn]).collect();
            // Turns that also sent the text are left out. The exception is a dropped copy, which
            // may be the real rule while the sent text only mentions it.
            let is_unsent = |turn: &usize| sent.binary_search(turn).is_err();
            let is_copy = status == Found::Dropped && !turns.iter().any(is_unsent);
            turns.retain(|turn| is_copy || is_unsent(turn));
            let Some(first) = turns.first() else { continue };
            let lasts = !sent.is_empty() && first + turns.len() > last_turn && turns.len() > 1;
            let when = if lasts {
                format!("from turn {first}")
            } else {
                format!("in {}", turns_named(&turns))
            };
            let reason = same
                .iter()
                .find(|hit| hit.turns.iter().any(|turn| turn == first))
                .and_then(|hit| hit.reason.as_ref());
            let why = reason
                .map(|reason| format!(", {reason}"))
                .unwrap_or_default();
            clauses.push(match status {
                Found::Sent => format!("sent {when}"),
                Found::Truncated => format!("in the source, not sent: cut off {when}{why}"),
                Found::Dropped if is_copy => format!("one copy dropped {when}{why}"),
                Found::Dropped => format!("dropped {when}{why}"),
                Found::Missing => format!("recorded as sent but not in the request {when}"),
                Found::Unread => format!("in the request but not read {when}{why}"),
                Found::Setting if is_in_doubt => format!("beside the prompt {when}{why}"),
                Found::Setting => format!("outside the prompt {when}{why}"),
                Found::Error => format!("in the error {when}"),
                Found::Overridden => format!("overridden {when}{why}"),
                Found::Reply => format!("in the model's reply {when}"),
            });
            if status == Found::Sent {
                sent = turns;
            }
        }
        match absence {
            _ if !sent.is_empty() => {}
            Absence::Escaped(how) => clauses.insert(0, format!("not sent as written, but {how}")),
            Absence::Unrecorded(lacks) => {
                clauses.insert(0, format!("not in what was recorded (missing: {lacks})"))
            }
            Absence::InUnknownField => clauses.insert(0, "the model may have read it".into()),
            Absence::Certain
                if hits
                    .iter()
                    .all(|hit| matches!(hit.status, Found::Reply | Found::Error)) =>
            {
                clauses.insert(0, "never sent".into())
            }
            Absence::Certain => {}
        }
        Answer {
            hits,
            verdict: clauses.join("; "),
        }
    }

    /// Such as "sent in 3 of 500 conversations: a, b, c". `None` if the trace has only one, or the text
    /// was never sent.
    pub fn spread(&self, trace: &Trace) -> Option<String> {
        let sent = self.hits.iter().filter(|hit| hit.status == Found::Sent);
        let mut turns: Vec<_> = sent.flat_map(|hit| hit.turns.iter().copied()).collect();
        turns.sort();
        let some = conversations(trace, &turns);
        let all = Threads::count_in(trace);
        if some.is_empty() || all == 1 {
            return None;
        }
        let named = conversations_named(&some);
        Some(format!(
            "sent in {} of {}: {named}",
            some.len(),
            counted(all, "conversation")
        ))
    }

    /// Whether the model saw the text in any turn.
    pub fn was_sent(&self) -> bool {
        self.hits.iter().any(|hit| hit.status == Found::Sent)
    }
}
