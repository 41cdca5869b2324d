//! What went into a compaction, and what its summary kept.
//!
//! Only words are compared: a file is kept if the summary has its name, and of a person's message
//! it counts the words that the summary has. Whether the sense survived is for the reader to judge.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::filling::Filling;
use crate::analysis::{Change, Delta, is_from_person, is_speech, said};
use crate::model::{Name, Role, Section, SectionId, Text, Trace, Turn, TurnId};
use crate::text::prose::{places_of_name, words};
use crate::text::{counted, file_name, is_unspaced, marked_count};

/// A word that says less than this many letters do, such as "the", is in any summary.
const LIGHTEST_WORD: usize = 4;
/// In bytes. A shorter new text is not taken for a summary unless the log says that it is one.
const SHORTEST_SUMMARY: usize = 40;

#[derive(Debug, Clone, Serialize)]
pub struct Compaction {
    /// The first turn that has the summary.
    pub turn: TurnId,
    /// Of the history that was taken out.
    pub tokens: i64,
    pub summary: Summary,
    /// That history by who or which tool wrote it, the largest first.
    pub went_in: Vec<Share>,
    /// The files in it, the largest first.
    pub files: Vec<KeptFile>,
    /// What the person had said in it.
    pub said: Vec<KeptMessage>,
    #[serde(skip)]
    is_estimated: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub section: SectionId,
    pub tokens: i64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Share {
    pub what: Name,
    pub tokens: i64,
}

#[derive(Debug, Clone, Serialize)]
pub struct KeptFile {
    pub file: Name,
    pub tokens: i64,
    /// The summary has its name.
    pub named: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct KeptMessage {
    pub text: Text,
    /// How many different words it has that are not slight, and how many of those the summary has.
    pub words: usize,
    pub kept: usize,
}

impl Compaction {
    /// Those among the turns of `trace`, which are part of the run `whole`.
    pub fn all(trace: &Trace, whole: &Trace) -> Vec<Compaction> {
        let turns = trace.turns.iter();
        turns.filter_map(|it| Compaction::of(whole, it)).collect()
    }

    /// `None` unless history was taken out since the turn's predecessor, and a summary put in.
    pub fn of(trace: &Trace, turn: &Turn) -> Option<Compaction> {
        let before = trace.predecessor(turn)?;
        let has_shrunk = turn.history().len() <= before.history().len();
        let delta = (has_shrunk || turn.shared_history(before) + 1 < before.history().len())
            .then(|| Delta::between(before, turn))?;
        Compaction::within(&delta, before, turn)
    }

    /// As [`Compaction::of`], where the difference is known.
    pub fn within(delta: &Delta, before: &Turn, turn: &Turn) -> Option<Compaction> {
        if !delta.drops_history() {
            return None;
        }
        let summary = summary(delta, before, turn)?;
        let gone = gone(delta, before);
        let text = summary.block().as_str();
        let pieces = turn.sent_leaves().filter(|leaf| leaf.same_part(summary));
        let said = gone.iter().filter(|leaf| is_from_person(before, leaf));
        let mut said: Vec<&Text> = said.map(|leaf| leaf.block()).collect();
        said.dedup();
        let kept = weighty_words(text);
        let compare = |text: &Text| {
            let own = weighty_words(text);
            KeptMessage {
                text: text.clone(),
                words: own.len(),
                kept: own.intersection(&kept).count(),
            }
        };
        Some(Compaction {
            turn: turn.id,
            tokens: gone.iter().map(|leaf| leaf.tokens()).sum(),
            summary: Summary {
                section: summary.id.clone(),
                tokens: pieces.map(|leaf| leaf.tokens()).sum(),
            },
            went_in: shares(&gone, before),
            files: files(&gone, before, text),
            said: said
                .into_iter()
                .map(compare)
                .filter(|it| it.words > 0)
                .collect(),
            is_estimated: turn.is_estimated(),
        })
    }

    /// Such as "92,000 tokens of history became a summary of 2,100".
    pub fn headline(&self) -> String {
        let [old, new] = [self.tokens, self.summary.tokens].map(|it| self.marked(it));
        format!("{old} tokens of history became a summary of {new}")
    }

    /// What went in, then what was lost, then what was kept. Users' texts are whole, so that they
    /// can be redacted.
    pub fn lines(&self) -> Vec<String> {
        let shares = self.went_in.iter();
        let shares = shares.map(|it| format!("{} {}", it.what, self.marked(it.tokens)));
        let mut lines = vec![format!("went in: {}", Vec::from_iter(shares).join(", "))];
        for (named, verb) in [(false, "does not name"), (true, "names")] {
            let files = self.files.iter().filter(|it| it.named == named);
            let files: Vec<_> = files.map(|it| file_name(&it.file)).collect();
            if !files.is_empty() {
                let count = counted(files.len(), "file");
                lines.push(format!("the summary {verb} {count}: {}", files.join(", ")));
            }
        }
        for KeptMessage { text, words, kept } in &self.said {
            let words = counted(*words, "word");
            lines.push(format!(
                "it has {kept} of {words} from the user's: {}",
                text.trim()
            ));
        }
        lines
    }

    fn marked(&self, tokens: i64) -> String {
        marked_count(tokens, self.is_estimated)
    }
}

/// The new text that the log calls a summary, or else the longest that stands before the newest
/// message and is not the last reply in its usual place.
fn summary<'a>(delta: &'a Delta, before: &Turn, turn: &Turn) -> Option<&'a Arc<Section>> {
    let new = delta.changes.iter().filter(|it| {
        it.change == Change::Added || (it.change == Change::Changed && !it.leaf.role.instructs())
    });
    let new = new.map(|it| &it.leaf);
    let declared = new
        .clone()
        .find(|leaf| leaf.part.as_ref().is_some_and(|it| it.is_summary()));
    // What follows the model's last words is the new question, with whatever goes along with it.
    let history = turn.history();
    let last_reply = (0..history.len()).rfind(|at| history[*at].role == Role::Assistant);
    let newest = history
        .iter()
        .skip(last_reply.unwrap_or(history.len().saturating_sub(1)));
    let newest: Vec<_> = newest.flat_map(Section::leaves).collect();
    let reply = said(before);
    let may_sum_up = |leaf: &&Arc<Section>| {
        leaf.part
            .as_ref()
            .is_some_and(|part| is_speech(part) && part.injected.is_none())
            && leaf.block().len() >= SHORTEST_SUMMARY
            && !newest.iter().any(|own| own.id == leaf.id)
            && !(leaf.role == Role::Assistant && reply.contains(leaf.block().trim()))
    };
    // A window that slides takes out as much as it puts in.
    let has_shrunk = history.len() < before.history().len();
    let longest = || new.filter(may_sum_up).max_by_key(|leaf| leaf.block().len());
    declared.or_else(|| longest().filter(|_| has_shrunk))
}

/// The earlier turn's messages that are no longer sent as they were, in their order.
fn gone<'a>(delta: &Delta, before: &'a Turn) -> Vec<&'a Arc<Section>> {
    let changes = delta.changes.iter();
    let changes = changes.filter(|it| matches!(it.change, Change::Removed | Change::Changed));
    let ids: FxHashSet<_> = changes
        .flat_map(|it| &it.old)
        .map(|leaf| &leaf.id)
        .collect();
    let history = before.history().iter().flat_map(Section::leaves);
    history
        .filter(|leaf| leaf.is_sent() && ids.contains(&leaf.id))
        .collect()
}

fn shares(gone: &[&Arc<Section>], before: &Turn) -> Vec<Share> {
    let mut tokens: BTreeMap<&str, i64> = BTreeMap::new();
    for leaf in gone {
        let what = match leaf.tool() {
            Some(tool) => &**tool,
            None if is_from_person(before, leaf) => "the user",
            None if leaf.role == Role::Assistant => "the model",
            None => "other context",
        };
        *tokens.entry(what).or_default() += leaf.tokens();
    }
    let share = |(what, tokens): (&str, i64)| Share {
        what: what.into(),
        tokens,
    };
    let mut shares: Vec<_> = tokens.into_iter().map(share).collect();
    shares.sort_by_key(|share| Reverse(share.tokens));
    shares
}

fn files(gone: &[&Arc<Section>], before: &Turn, summary: &str) -> Vec<KeptFile> {
    let mut filling = Filling::default();
    for leaf in gone {
        filling.add(leaf, before, 1);
    }
    let [_, files] = filling.finish();
    let is_named = |name: &str| places_of_name(summary, name).next().is_some();
    let files = files.into_iter().map(|file| KeptFile {
        named: is_named(file_name(&file.name)),
        file: file.name,
        tokens: file.tokens,
    });
    files.collect()
}

/// Numbers count, since they are often what matters.
fn weighty_words(text: &str) -> FxHashSet<u64> {
    let all = words(text).into_iter();
    all.filter(|word| {
        let written = &text[word.range.clone()];
        word.weight >= LIGHTEST_WORD
            || written.contains(|it: char| it.is_numeric() || is_unspaced(it))
    })
    .map(|word| word.hash)
    .collect()
}
