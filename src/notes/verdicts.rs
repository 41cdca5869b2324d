//! Every reviewer's marks on a trace, by conversation, and their tally.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::mark::is_same_tag;
use super::{Mark, Opinion, Verdict};
use crate::model::{ThreadId, Turn, TurnId};
use crate::text::{counted, thousands};

#[derive(Debug, Clone, Default)]
pub struct Verdicts {
    /// Each reviewer's latest mark, with the turn that it is tied to.
    by_thread: FxHashMap<ThreadId, Vec<(Mark, TurnId)>>,
    /// The marks whose conversation is not in the trace.
    pub orphans: Vec<Mark>,
}

impl Default for &Verdicts {
    fn default() -> Self {
        static NONE: Verdicts = Verdicts {
            by_thread: FxHashMap::with_hasher(FxBuildHasher),
            orphans: Vec::new(),
        };
        &NONE
    }
}

impl Verdicts {
    pub(super) fn add(&mut self, mark: &Mark, turn: Option<&Turn>) {
        let Some(turn) = turn else {
            if !mark.opinion.is_empty() {
                self.orphans.push(mark.clone());
            }
            return;
        };
        let marks = self.by_thread.entry(turn.thread.clone()).or_default();
        marks.retain(|(old, _)| old.author != mark.author || old.recency() >= mark.recency());
        if !marks.iter().any(|(old, _)| old.author == mark.author) {
            marks.push((mark.clone(), turn.id));
            marks.sort_by(|(one, _), (other, _)| one.author.cmp(&other.author));
        }
    }

    /// What each reviewer thinks of a conversation, by their names.
    pub fn marks_on(&self, thread: &ThreadId) -> impl Iterator<Item = &Mark> {
        let marks = self.by_thread.get(thread).into_iter().flatten();
        let marks = marks.map(|(mark, _)| mark);
        marks.filter(|mark| !mark.opinion.is_empty())
    }

    pub fn mark_by(&self, author: &str, thread: &ThreadId) -> Option<&(Mark, TurnId)> {
        let mut marks = self.by_thread.get(thread)?.iter();
        marks.find(|(mark, _)| mark.author == author)
    }

    /// Whether anybody has given it a verdict or a tag.
    pub fn is_reviewed(&self, thread: &ThreadId) -> bool {
        self.marks_on(thread).next().is_some()
    }

    /// What the reviewers think together: the verdict that they share, and everybody's tags.
    pub fn of(&self, thread: &ThreadId) -> Opinion {
        let mut shared = Opinion::default();
        for Mark { opinion, .. } in self.marks_on(thread) {
            shared.verdict = match (shared.verdict, opinion.verdict) {
                (Some(one), Some(other)) if one != other => Some(Verdict::Disputed),
                (one, other) => one.or(other),
            };
            opinion.tags.iter().for_each(|tag| shared.tag(tag));
        }
        shared
    }

    /// In no order.
    pub fn reviewed(&self) -> impl Iterator<Item = &ThreadId> {
        let threads = self.by_thread.keys();
        threads.filter(|thread| self.is_reviewed(thread))
    }

    /// A tag in the spelling that it already has, if it is in use.
    pub fn spelled(&self, name: &str) -> String {
        let marks = self.by_thread.values().flatten();
        let tags = marks.flat_map(|(mark, _)| &mark.opinion.tags);
        let known = tags.filter(|tag| is_same_tag(tag, name)).min();
        known.map_or(name, String::as_str).to_owned()
    }

    pub fn tally<'a>(&self, threads: impl IntoIterator<Item = &'a ThreadId>) -> Tally {
        let mut tally = Tally::default();
        let mut tags: BTreeMap<String, (String, usize)> = BTreeMap::new();
        for thread in threads {
            let opinion = self.of(thread);
            tally.conversations += 1;
            tally.reviewed += usize::from(!opinion.is_empty());
            match opinion.verdict {
                Some(Verdict::Pass) => tally.passed += 1,
                Some(Verdict::Fail) => tally.failed += 1,
                Some(Verdict::Disputed) => tally.disputed += 1,
                None => {}
            }
            for tag in opinion.tags {
                tags.entry(tag.to_lowercase()).or_insert((tag, 0)).1 += 1;
            }
        }
        tally.tags = tags.into_values().collect();
        tally.tags.sort_by_key(|(_, count)| Reverse(*count));
        tally
    }

    /// The tally of a whole trace, which has this many conversations.
    pub fn tally_of_all(&self, conversations: usize) -> Tally {
        Tally {
            conversations,
            ..self.tally(self.reviewed())
        }
    }

    /// What to say if some marks found no conversation.
    pub fn orphans_remark(&self) -> Option<String> {
        let verdicts = counted(self.orphans.len(), "verdict");
        (!self.orphans.is_empty())
            .then(|| format!("not counted, since the conversation is not in the trace: {verdicts}"))
    }
}

/// How far a review has come. Everything is counted in conversations.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub conversations: usize,
    pub reviewed: usize,
    pub passed: usize,
    pub failed: usize,
    pub disputed: usize,
    /// The commonest first.
    pub tags: Vec<(String, usize)>,
}

/// Such as "30 of 500 reviewed: 27 pass, 3 fail".
impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [reviewed, all, passed, failed] =
            [self.reviewed, self.conversations, self.passed, self.failed]
                .map(|count| thousands(count as i64));
        write!(
            f,
            "{reviewed} of {all} reviewed: {passed} pass, {failed} fail"
        )?;
        match self.disputed {
            0 => Ok(()),
            disputed => write!(f, ", {disputed} disputed"),
        }
    }
}
