//! A template that is learnt from the prompts that it made.
//!
//! It starts as the first prompt, and only ever widens: words that differ become a slot, and
//! sentences that some prompt lacks become a passage. So every earlier prompt still fits it, and it
//! never needs to keep them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Instructions;
use super::sentence::Sentence;
use crate::model::hash_of;
use crate::text::likeness::in_both;

/// Passages within passages are told apart to this depth.
const DEEPEST: usize = 3;
/// How many sentences ahead a changed sentence is looked for.
const LOOKAHEAD: usize = 4;
/// Prompts of one application that share this much at their start or end are one template.
const LONG_FRAME: usize = 60;

/// Some sentences of a text.
#[derive(Clone, Copy)]
pub struct Prose<'a> {
    whole: &'a Instructions,
    pub sentences: &'a [Range<usize>],
}

impl<'a> Prose<'a> {
    pub fn of(whole: &'a Instructions) -> Prose<'a> {
        let sentences = whole.sentences();
        Prose { whole, sentences }
    }

    /// All of the text that its sentences are ranges of.
    pub fn text(self) -> &'a str {
        &self.whole.text
    }

    pub fn sentence(self, index: usize) -> &'a str {
        &self.text()[self.sentences[index].clone()]
    }

    fn part(self, indexes: Range<usize>) -> Prose<'a> {
        Prose {
            whole: self.whole,
            sentences: &self.sentences[indexes],
        }
    }
}

#[derive(Debug, Clone)]
pub struct Template {
    /// Two passages never follow each other.
    pub items: Vec<Item>,
}

#[derive(Debug, Clone)]
pub enum Item {
    Sentence(Sentence),
    Passage(Passage),
}

/// A place where prompts have different sentences, or none.
#[derive(Debug, Clone)]
pub enum Passage {
    /// Its text has yet to be learnt.
    Unseen,
    /// It is empty, or else this.
    Optional(Template),
    /// It holds unrelated texts, such as retrieved documents.
    Free,
}

/// A template widened to fit one more prompt, and how much of its fixed text survived.
pub struct Widening {
    pub template: Template,
    pub keeps_half: bool,
    keeps_start: bool,
    keeps_end: bool,
}

impl Widening {
    /// Whether enough of its start or end survived for it to be a short prompt around long
    /// documents.
    pub fn keeps_frame(&self) -> bool {
        let is_long = self.template.fixed_bytes() >= LONG_FRAME;
        (self.keeps_start && self.keeps_end) || (is_long && (self.keeps_start || self.keeps_end))
    }
}

impl Template {
    pub fn of(prose: Prose) -> Template {
        let secrets = prose.whole.secrets();
        let sentence = |range: &Range<usize>| Sentence::at(prose.text(), range.clone(), secrets);
        Template {
            items: prose
                .sentences
                .iter()
                .map(sentence)
                .map(Item::Sentence)
                .collect(),
        }
    }

    fn sentences(&self) -> impl Iterator<Item = (usize, &Sentence)> {
        let items = self.items.iter().enumerate();
        items.filter_map(|(index, item)| match item {
            Item::Sentence(sentence) => Some((index, sentence)),
            Item::Passage(_) => None,
        })
    }

    pub fn fixed_bytes(&self) -> usize {
        self.sentences()
            .map(|(_, sentence)| sentence.fixed_bytes())
            .sum()
    }

    /// The length of its sentences that are among these.
    pub fn bytes_among(&self, others: &FxHashSet<&str>) -> usize {
        self.sentences()
            .filter(|(_, sentence)| others.contains(sentence.pieces[0].as_str()))
            .map(|(_, sentence)| sentence.fixed_bytes())
            .sum()
    }

    pub fn slot_count(&self) -> usize {
        let slots = |item: &Item| match item {
            Item::Sentence(sentence) => sentence.pieces.len() - 1,
            Item::Passage(Passage::Optional(inner)) => 1 + inner.slot_count(),
            Item::Passage(_) => 1,
        };
        self.items.iter().map(slots).sum()
    }

    /// The sentences that each item stands for. `None` if the prose does not fit.
    pub fn fit(&self, prose: Prose) -> Option<Vec<Range<usize>>> {
        let is_sentence = |item: &Item| matches!(item, Item::Sentence(_));
        let total = prose.sentences.len();
        let mut spans = Vec::with_capacity(self.items.len().min(total));
        let mut next = 0;
        while spans.len() < self.items.len() {
            let rest = &self.items[spans.len()..];
            let passages = usize::from(!is_sentence(&rest[0]));
            let length = rest[passages..]
                .iter()
                .take_while(|item| is_sentence(item))
                .count();
            let run = &rest[passages..passages + length];
            let latest = total.checked_sub(length).filter(|latest| *latest >= next)?;
            let mut starts = if passages == 0 {
                next..=next
            } else if passages + length == rest.len() {
                latest..=latest
            } else {
                next..=latest
            };
            let start = starts.find(|start| {
                (*start..).zip(run).all(|(at, item)| {
                    matches!(item, Item::Sentence(sentence) if sentence.fits(prose.sentence(at)))
                })
            })?;
            if passages == 1 {
                spans.push(next..start);
            }
            next = start + length;
            spans.extend((start..next).map(|at| at..at + 1));
        }
        (next == total).then_some(spans)
    }

    /// Adds the bytes of each slot's value, a passage before the slots in it. Those of a passage
    /// that is absent have none. Returns false if there is something to learn from the prose first.
    /// `spans` is what [`Template::fit`] gave.
    pub fn read(
        &self,
        prose: Prose,
        spans: Vec<Range<usize>>,
        values: &mut Vec<Option<Range<usize>>>,
    ) -> bool {
        for (item, span) in self.items.iter().zip(spans) {
            match item {
                Item::Sentence(sentence) if sentence.pieces.len() > 1 => {
                    let start = prose.sentences[span.start].start;
                    sentence.read(prose.sentence(span.start), |value| {
                        values.push(Some(start + value.start..start + value.end));
                    });
                }
                Item::Sentence(_) => {}
                Item::Passage(passage) if span.is_empty() => {
                    let before = prose.sentences[..span.start].last();
                    let at = before.map_or(0, |before| before.end);
                    values.push(Some(at..at));
                    if let Passage::Optional(inner) = passage {
                        values.resize(values.len() + inner.slot_count(), None);
                    }
                }
                Item::Passage(passage) => {
                    let sentences = prose.sentences;
                    values.push(Some(
                        sentences[span.start].start..sentences[span.end - 1].end,
                    ));
                    let is_known = match passage {
                        Passage::Unseen => false,
                        Passage::Optional(inner) => {
                            let part = prose.part(span);
                            (inner.fit(part)).is_some_and(|spans| inner.read(part, spans, values))
                        }
                        Passage::Free => true,
                    };
                    if !is_known {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// Learns what the passages hold, from prose that fits. The whole prompt has depth 0.
    pub fn learn_passages(&mut self, prose: Prose, depth: usize) {
        let spans = self.fit(prose).unwrap_or_default();
        for (item, span) in self.items.iter_mut().zip(spans) {
            if let Item::Passage(passage) = item
                && !span.is_empty()
            {
                passage.learn(prose.part(span), depth + 1);
            }
        }
    }

    pub fn widened(&self, prose: Prose) -> Widening {
        let pairs = self.pairs(prose);
        let ends = (self.items.len(), prose.sentences.len());
        let keeps_start = pairs.first().is_some_and(|pair| (pair.0, pair.1) == (0, 0));
        let keeps_end = pairs
            .last()
            .is_some_and(|pair| (pair.0 + 1, pair.1 + 1) == ends);
        let mut items = Vec::new();
        let (mut next_item, mut next_sentence) = (0, 0);
        for (item, sentence, widened) in pairs {
            items.extend(passage_for(
                &self.items[next_item..item],
                next_sentence < sentence,
            ));
            items.push(Item::Sentence(widened));
            next_item = item + 1;
            next_sentence = sentence + 1;
        }
        items.extend(passage_for(
            &self.items[next_item..],
            next_sentence < ends.1,
        ));
        let template = Template { items };
        Widening {
            keeps_half: 2 * template.fixed_bytes() >= self.fixed_bytes(),
            template,
            keeps_start,
            keeps_end,
        }
    }

    /// In order, each item that the prose has too, that sentence's index, and a sentence for both.
    fn pairs(&self, prose: Prose) -> Vec<(usize, usize, Sentence)> {
        let own: Vec<_> = self.sentences().collect();
        let own_keys: Vec<u64> = own
            .iter()
            .map(|(_, it)| hash_of(it.marked().as_str()))
            .collect();
        let known: FxHashSet<_> = own_keys.iter().collect();
        let slotted: Vec<_> = (0..own.len())
            .filter(|at| own[*at].1.pieces.len() > 1)
            .collect();
        let key = |index: usize| {
            let text = prose.sentence(index);
            let exact = hash_of(text);
            if known.contains(&exact) {
                return exact;
            }
            let fitting = slotted.iter().find(|at| own[**at].1.fits(text));
            fitting.map_or(exact, |at| own_keys[*at])
        };
        let keys: Vec<u64> = (0..prose.sentences.len()).map(key).collect();

        let mut pairs = Vec::new();
        let (mut next_own, mut next) = (0, 0);
        let anchors = in_both(&own_keys, &keys);
        for (own_at, at) in anchors.into_iter().chain([(own.len(), keys.len())]) {
            for (item, sentence) in &own[next_own..own_at] {
                let counterpart = |index: usize| {
                    let text = prose.sentence(index);
                    if sentence.fits(text) {
                        return Some((index, (*sentence).clone()));
                    }
                    Some((index, sentence.widened(text)?))
                };
                if let Some((index, widened)) = (next..at).take(LOOKAHEAD).find_map(counterpart) {
                    pairs.push((*item, index, widened));
                    next = index + 1;
                }
            }
            if let Some((item, sentence)) = own.get(own_at) {
                pairs.push((*item, at, (*sentence).clone()));
            }
            next_own = own_at + 1;
            next = at + 1;
        }
        pairs
    }
}

/// What stands in place of the items between two shared sentences.
fn passage_for(items: &[Item], has_new_sentences: bool) -> Option<Item> {
    match items {
        [] if !has_new_sentences => None,
        [passage @ Item::Passage(_)] => Some(passage.clone()),
        _ => Some(Item::Passage(Passage::Unseen)),
    }
}

impl Passage {
    fn learn(&mut self, prose: Prose, depth: usize) {
        match self {
            Passage::Unseen if depth <= DEEPEST => *self = Passage::Optional(Template::of(prose)),
            Passage::Unseen | Passage::Free => *self = Passage::Free,
            Passage::Optional(inner) => {
                if inner.fit(prose).is_none() {
                    let widening = inner.widened(prose);
                    if !widening.keeps_half {
                        *self = Passage::Free;
                        return;
                    }
                    *inner = widening.template;
                }
                inner.learn_passages(prose, depth);
            }
        }
    }
}
