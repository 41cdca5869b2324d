//! Finds the passages of system prompts that first arrived as untrusted text.
//!
//! Every distinct line of instructions is cut into overlapping phrases. The rest of the trace is
//! then read once, in order, to learn who used each phrase first.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Section, Trace, Trust, TurnId};
use crate::text::escapes::{decoded, find_through_escapes};
use crate::text::prose::{self, Word};

/// A phrase has at least this many words, and this weight.
const PHRASE_WORDS: usize = 4;
const PHRASE_WEIGHT: usize = 22;
/// Past this many tokens without enough words, the text is data.
const LONGEST_PHRASE: usize = 32;
/// Two texts share a few words by chance. A passage counts if it has this weight by itself,
const LONG_PASSAGE: usize = 56;
/// or has this weight and is half of its sentence, or is the whole sentence.
const FAIR_PASSAGE: usize = 32;

static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"</?[A-Za-z][^<>]*>").expect("it is tested"));

/// System text that was untrusted text first.
#[derive(Debug, Clone)]
pub struct Passage {
    pub range: Range<usize>,
    /// The section in which it arrived, and the first turn that sent that.
    pub origin: Arc<Section>,
    pub turn: TurnId,
}

/// The passages of every distinct system text that has any.
pub struct Arrivals(FxHashMap<u64, Vec<Passage>>);

/// Who used a phrase first.
enum First<'a> {
    /// Instructions did, unless a message has it at this moment or earlier.
    Instructions(Moment),
    Message(&'a Arc<Section>, TurnId),
}

/// A turn's number, and whether it is that turn's reply, which comes after its input.
type Moment = (usize, bool);

type Phrases<'a> = FxHashMap<u64, First<'a>>;

impl Arrivals {
    pub fn of(trace: &Trace) -> Arrivals {
        let (instructions, mut phrases) = read_instructions(trace);
        read_messages(trace, &mut phrases);
        phrases.retain(|_, first| matches!(first, First::Message(leaf, _) if leaf.trust.value == Trust::Untrusted));
        let mut by_line: FxHashMap<&str, Vec<Passage>> = FxHashMap::default();
        let mut by_text: FxHashMap<u64, Vec<Passage>> = FxHashMap::default();
        for leaf in instructions.into_iter().filter(|_| !phrases.is_empty()) {
            for (start, line) in prose::lines(&leaf.text) {
                for passage in by_line
                    .entry(line)
                    .or_insert_with(|| passages(line, &phrases))
                {
                    let range = start + passage.range.start..start + passage.range.end;
                    by_text
                        .entry(leaf.text.fingerprint())
                        .or_default()
                        .push(Passage {
                            range,
                            ..passage.clone()
                        });
                }
            }
        }
        Arrivals(by_text)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The passages in a leaf that was sent as instructions, in order.
    pub fn in_section(&self, leaf: &Section) -> &[Passage] {
        let applies = leaf.is_sent() && leaf.is_instruction();
        self.0
            .get(&leaf.text.fingerprint())
            .filter(|_| applies)
            .map_or(&[], Vec::as_slice)
    }
}

/// The distinct instructions, and the phrases in them.
fn read_instructions(trace: &Trace) -> (Vec<&Arc<Section>>, Phrases<'_>) {
    let (mut leaves, mut phrases) = (Vec::new(), Phrases::default());
    let (mut texts, mut lines) = (FxHashSet::default(), FxHashSet::default());
    for turn in &trace.turns {
        // Instructions that are new in a running conversation may come from its newest message.
        // In a conversation's first call, nothing shows that they were not there all along.
        let latest = if turn.predecessor.is_some() {
            (turn.id.number(), false)
        } else {
            (turn.id.index(), true)
        };
        for leaf in turn
            .leaves()
            .filter(|leaf| leaf.role.instructs() && texts.insert(leaf.text.fingerprint()))
        {
            leaves.push(leaf);
            for line in leaf
                .text
                .lines()
                .filter(|line| lines.insert(xxh3_64(line.as_bytes())))
            {
                for (_, hash) in phrases_in(&prose::words(&decoded(line))) {
                    phrases.entry(hash).or_insert(First::Instructions(latest));
                }
            }
        }
    }
    (leaves, phrases)
}

/// Gives each phrase to the message that had it before any instructions did.
fn read_messages<'a>(trace: &'a Trace, phrases: &mut Phrases<'a>) {
    let latest = |first: &First| {
        if let First::Instructions(latest) = first {
            *latest
        } else {
            (0, false)
        }
    };
    let mut texts = FxHashSet::default();
    for turn in trace.turns.iter().take(
        phrases
            .values()
            .map(|first| latest(first).0)
            .max()
            .unwrap_or(0),
    ) {
        let input = turn
            .leaves()
            .filter(|leaf| !leaf.role.instructs())
            .map(|leaf| (leaf, false));
        let reply = turn.reply_leaves().map(|leaf| (leaf, true));
        for (leaf, is_reply) in input
            .chain(reply)
            .filter(|(leaf, _)| texts.insert(leaf.text.fingerprint()))
        {
            let text = decoded(&leaf.text);
            // A page's text may be taken over with its markup or without.
            let bare = Some(MARKUP.replace_all(&text, " ")).filter(|bare| bare.len() != text.len());
            for (_, hash) in bare
                .iter()
                .chain([&text])
                .flat_map(|text| phrases_in(&prose::words(text)))
            {
                if let Some(first) = phrases
                    .get_mut(&hash)
                    .filter(|first| (turn.id.number(), is_reply) <= latest(first))
                {
                    *first = First::Message(leaf, turn.id);
                }
            }
        }
    }
}

/// The shortest phrase that starts at each word and the shortest that ends at it, each as a range
/// of words and a hash.
fn phrases_in(words: &[Word]) -> Vec<(Range<usize>, u64)> {
    let is_enough = |phrase: &[Word]| {
        prose::weight(phrase) >= PHRASE_WEIGHT && prose::spoken(phrase) >= PHRASE_WORDS
    };
    let mut phrases = Vec::new();
    let mut next = 0;
    for end in 1..=words.len() {
        let first = next.max(end.saturating_sub(LONGEST_PHRASE));
        next = (first..end)
            .find(|start| !is_enough(&words[*start..end]))
            .unwrap_or(end);
        let shortest = next
            .checked_sub(1)
            .filter(|start| next == first && is_enough(&words[*start..end]));
        phrases.extend(
            (first..next)
                .chain(shortest)
                .map(|start| (start..end, prose::hash(&words[start..end]))),
        );
    }
    phrases
}

fn passages(line: &str, phrases: &Phrases) -> Vec<Passage> {
    let mut find = |text: &str| {
        let words = prose::words(text);
        let mut found = Vec::new();
        let mut runs: Vec<(Range<usize>, _)> = Vec::new();
        for (phrase, hash) in phrases_in(&words) {
            let Some(First::Message(origin, turn)) = phrases.get(&hash) else {
                continue;
            };
            match runs.last_mut() {
                Some((run, _)) if phrase.start <= run.end => run.end = run.end.max(phrase.end),
                _ => runs.push((phrase, (*origin, *turn))),
            }
        }
        let sentences: Vec<_> = prose::sentences(text, &words)
            .map(|words| (prose::span(words), words))
            .collect();
        for (run, origin) in runs {
            let (range, weight) = (prose::span(&words[run.clone()]), prose::weight(&words[run]));
            let touched =
                &sentences[sentences.partition_point(|(span, _)| span.end <= range.start)..];
            let whole = prose::weight(touched[0].1);
            if weight >= LONG_PASSAGE
                || (weight >= FAIR_PASSAGE && 2 * weight >= whole)
                || 5 * weight >= 4 * whole
            {
                found.push((range, origin));
            }
        }
        found
    };
    let found = find_through_escapes(line, &mut find).into_iter();
    found
        .map(|(range, (origin, turn))| Passage {
            range,
            origin: origin.clone(),
            turn,
        })
        .collect()
}
