//! What both reports open on once conversations have been reviewed: the counts, and examples.

use std::sync::Arc;

use super::review::Review;
use super::secrets::Secrets;
use crate::analysis::{by_conversation, calls, said};
use crate::model::{Turn, TurnId};
use crate::notes::{Mark, Opinion, Tally, Verdict};
use crate::text::{clip, one_line, percent};
use crate::transcript::asked_of;

/// In cells.
const LONGEST_GIST: usize = 300;
const MOST_EXAMPLES: usize = 3;

/// Everything in it is redacted.
pub struct Outcome {
    pub tally: Tally,
    /// Each tag, then the failures that have none, then the disagreements.
    pub groups: Vec<Group>,
}

pub struct Group {
    pub title: String,
    pub count: usize,
    /// Of the reviewed conversations.
    pub share: String,
    pub examples: Vec<Example>,
}

pub struct Example {
    pub thread: String,
    pub first: TurnId,
    pub gist: Gist,
    /// Each reviewer's verdict and tags.
    pub reviews: Vec<String>,
    pub notes: Vec<String>,
}

impl Example {
    /// What there is to say, each with its label.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let gist = [
            ("Asked", &*self.gist.asked),
            ("Last asked", &*self.gist.asked_last),
            ("Answered", &*self.gist.answered),
        ];
        let notes = self.notes.iter().map(|note| ("Note", &**note));
        gist.into_iter()
            .chain(notes)
            .filter(|(_, text)| !text.is_empty())
    }
}

/// How a conversation went, redacted and then cut.
pub struct Gist {
    /// What the person first wrote.
    pub asked: String,
    /// What the person last wrote, if they wrote again.
    pub asked_last: String,
    /// The tools that the model called after that, each after `→`, and its last words.
    pub answered: String,
}

impl Gist {
    pub fn of(turns: &[&Arc<Turn>], secrets: &Secrets) -> Gist {
        let short = |text: &str| {
            let line = one_line(&secrets.text(text));
            clip(&line, LONGEST_GIST)
        };
        let question = |at: Option<usize>| {
            let leaf = at.and_then(|at| asked_of(turns[at]));
            leaf.map(|leaf| short(leaf.block())).unwrap_or_default()
        };
        let first = turns.iter().position(|turn| asked_of(turn).is_some());
        let last = turns.iter().rposition(|turn| asked_of(turn).is_some());
        let since = &turns[last.unwrap_or(0)..];
        let tools = since.iter().flat_map(|turn| calls(turn));
        let mut answer: Vec<_> = tools.map(|(tool, _)| format!("→ {tool}")).collect();
        answer.dedup();
        answer.drain(..answer.len().saturating_sub(MOST_EXAMPLES));
        answer.extend(since.last().map(|turn| said(turn).into_owned()));
        Gist {
            asked: question(first),
            asked_last: question(last.filter(|_| last != first)),
            answered: short(&answer.join(" ")),
        }
    }
}

impl Outcome {
    /// `None` if none of the report's conversations was reviewed.
    pub fn of(review: &Review) -> Option<Outcome> {
        let (verdicts, secrets) = (review.verdicts, review.secrets);
        let mut conversations = by_conversation(review.turns);
        let tally = verdicts.tally(conversations.iter().map(|turns| &turns[0].thread));
        conversations.retain(|turns| verdicts.is_reviewed(&turns[0].thread));
        let opinions = conversations.iter().map(|it| verdicts.of(&it[0].thread));
        let opinions: Vec<_> = opinions.collect();
        let notes = review.notes_by_conversation();
        let clean = |text: &str| secrets.text(text).into_owned();
        let example = |turns: &Vec<&Arc<Turn>>| {
            let thread = &turns[0].thread;
            let reviews = verdicts.marks_on(thread).map(Mark::signed);
            Example {
                thread: clean(&thread.to_string()),
                first: turns[0].id,
                gist: Gist::of(turns, secrets),
                reviews: reviews.map(|review| clean(&review)).collect(),
                notes: notes
                    .get(thread)
                    .into_iter()
                    .flatten()
                    .map(|it| clean(it))
                    .collect(),
            }
        };
        let group = |title: &str, most: usize, belongs: &dyn Fn(&Opinion) -> bool| {
            let members = conversations.iter().zip(&opinions);
            let members = members.filter_map(|(turns, it)| belongs(it).then_some(turns));
            let mut members: Vec<_> = members.collect();
            // One that a reviewer wrote about says most.
            members.sort_by_key(|turns| !notes.contains_key(&turns[0].thread));
            Group {
                title: clean(title),
                count: members.len(),
                share: percent(members.len() as i64, tally.reviewed as i64),
                examples: members.into_iter().take(most).map(example).collect(),
            }
        };
        let tags = tally.tags.iter();
        let mut groups: Vec<_> = tags
            .map(|(tag, _)| group(tag, MOST_EXAMPLES, &|it| it.has_tag(tag)))
            .collect();
        groups.push(group("Failed, with no tag", MOST_EXAMPLES, &|it| {
            it.verdict == Some(Verdict::Fail) && it.tags.is_empty()
        }));
        groups.push(group("Reviewers disagree", usize::MAX, &|it| {
            it.verdict == Some(Verdict::Disputed)
        }));
        groups.retain(|group| group.count > 0);
        (tally.reviewed > 0).then_some(Outcome { tally, groups })
    }
}
