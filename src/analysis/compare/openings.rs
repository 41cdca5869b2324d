//! What the application puts into a conversation's first call besides its instructions: examples, and
//! words round the question.
//!
//! Messages that all conversations begin with, up to one of the model's, are examples. Words that all
//! questions have may be a document or a user's name, so they count only if both runs were asked the same.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::side::{FEWEST_WITNESSES, Pair, Side};
use super::{data, first_turns};
use crate::analysis::prompts::Statement;
use crate::analysis::{Difference, asked};
use crate::model::{Area, Role, Section, Turn};
use crate::text::likeness::{shared_end, shared_start};

/// The first calls of one prompt's conversations.
struct Openings<'a> {
    turns: Vec<&'a Turn>,
    /// How many messages are examples.
    examples: usize,
    /// Each turn by its question, without the start and the end that all have.
    questions: BTreeMap<&'a str, &'a Turn>,
}

pub fn differences(pair: &Pair) -> Vec<Difference> {
    let Some((old, new)) = pair.mutual() else {
        return Vec::new();
    };
    let (Some(before), Some(after)) = (Openings::of(old), Openings::of(new)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if !(before.lends_examples_to(&after) && after.lends_examples_to(&before)) {
        found.extend(Difference::in_sections(
            &before.examples_alone(),
            &after.examples_alone(),
        ));
    }
    if before.questions.keys().eq(after.questions.keys()) {
        found.extend(Difference::in_sections(
            &before.question_alone(),
            &after.question_alone(),
        ));
    }
    found.retain(|difference| {
        let Some((was, is)) = difference.before.clone().zip(difference.after.clone()) else {
            return true;
        };
        let was = Statement::fixed(was, before.turns[0].id);
        let is = Statement::fixed(is, after.turns[0].id);
        !data::is_all_that_differs([old, new], &was, &is)
    });
    found
}

impl<'a> Openings<'a> {
    /// `None` if too few differ to show what they have in common.
    fn of(side: &Side<'a>) -> Option<Openings<'a>> {
        let turns = Vec::from_iter(first_turns(side.turns()));
        let first = turns.first()?;
        let shared = turns
            .iter()
            .map(|turn| shared_messages(first, turn))
            .min()?;
        let mut messages = first.prompt.messages.iter().take(shared);
        let last_reply = messages.rposition(|message| message.role == Role::Assistant);
        let questions = by_question(&turns);
        (questions.len() >= FEWEST_WITNESSES).then(|| Openings {
            examples: last_reply.map_or(0, |at| at + 1),
            questions,
            turns,
        })
    }

    /// Whether any of the others begins with these examples.
    fn lends_examples_to(&self, others: &Openings) -> bool {
        let mut turns = others.turns.iter();
        turns.any(|turn| shared_messages(self.turns[0], turn) >= self.examples)
    }

    fn examples_alone(&self) -> Turn {
        let turn = self.turns[0];
        let rows = turn.history().iter().take(self.examples);
        with_history(turn, rows.cloned().collect())
    }

    fn question_alone(&self) -> Turn {
        let turn = self.questions.values().next().unwrap_or(&self.turns[0]);
        let question = asked(turn).map(|part| &part.text);
        let is_of_it = |leaf: &&Arc<Section>| leaf.part.as_ref().map(|it| &it.text) == question;
        with_history(turn, turn.sent_leaves().filter(is_of_it).cloned().collect())
    }
}

fn shared_messages(one: &Turn, other: &Turn) -> usize {
    let messages = &one.prompt.messages;
    messages.common_start(&other.prompt.messages, |a, b| a.content == b.content)
}

fn with_history(turn: &Turn, rows: Vec<Arc<Section>>) -> Turn {
    let area = (!rows.is_empty()).then(|| Arc::new(Section::of_area(Area::Messages, rows)));
    turn.with_sections(Vec::from_iter(area))
}

fn by_question<'a>(turns: &[&'a Turn]) -> BTreeMap<&'a str, &'a Turn> {
    let question = |turn: &&'a Turn| asked(turn).map_or("", |part| part.text.as_str());
    let texts = Vec::from_iter(turns.iter().map(question));
    let head = in_all(&texts, shared_start);
    let rests = Vec::from_iter(texts.iter().map(|text| &text[head..]));
    let tail = in_all(&rests, shared_end);
    let own = rests.iter().map(|rest| &rest[..rest.len() - tail]);
    own.zip(turns.iter().copied()).collect()
}

/// How many bytes each of the texts shares with the first.
fn in_all(texts: &[&str], shared: fn(&str, &str) -> usize) -> usize {
    let lengths = texts.iter().map(|text| shared(texts[0], text));
    lengths.min().unwrap_or(0)
}
