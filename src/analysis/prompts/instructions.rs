//! A turn's system prompt as one text.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;

use crate::memo::Memo;
use crate::model::joined::Joined;
use crate::model::{Area, Section, Trace, Turn, TurnId, hash_of};
use crate::secrets::redact;
use crate::text::sentences_by_line;

pub struct Instructions {
    pub text: String,
    leaves: Vec<Arc<Section>>,
    /// Where each leaf lies in the text.
    spans: Vec<Range<usize>>,
    sentences: OnceCell<Vec<Range<usize>>>,
    secrets: OnceCell<Vec<Range<usize>>>,
}

/// Gives the instructions of a run's turns, and keeps the latest: a long prompt has many values,
/// and each is read from it.
pub struct InstructionReader<'a> {
    pub trace: &'a Trace,
    kept: RefCell<Memo<TurnId, Rc<Instructions>, 64>>,
}

impl<'a> InstructionReader<'a> {
    pub fn new(trace: &'a Trace) -> InstructionReader<'a> {
        InstructionReader {
            trace,
            kept: RefCell::default(),
        }
    }

    pub(in crate::analysis) fn read(&self, id: TurnId) -> Option<Rc<Instructions>> {
        let turn = self.trace.get(id)?;
        let mut kept = self.kept.borrow_mut();
        Some(kept.get_or(id, || Rc::new(Instructions::of(turn))).clone())
    }
}

impl Instructions {
    pub fn of(turn: &Turn) -> Instructions {
        let leaves = Instructions::leaves(turn);
        let Joined { text, spans } = Joined::of(&leaves, "\n");
        Instructions {
            text,
            leaves: leaves.into_iter().cloned().collect(),
            spans,
            sentences: OnceCell::new(),
            secrets: OnceCell::new(),
        }
    }

    pub fn leaves(turn: &Turn) -> Vec<&Arc<Section>> {
        let leaves = turn
            .area(Area::System)
            .into_iter()
            .flat_map(Section::leaves);
        leaves.filter(|leaf| leaf.is_sent()).collect()
    }

    pub fn sentences(&self) -> &[Range<usize>] {
        self.sentences.get_or_init(|| sentences_in(&self.text))
    }

    /// Where its credentials are, in order. One sentence or value may not show what it is.
    pub fn secrets(&self) -> &[Range<usize>] {
        self.secrets.get_or_init(|| redact::ranges(&self.text))
    }

    /// The leaf that holds a byte of the text, and the byte's offset in it.
    pub fn leaf_at(&self, offset: usize) -> Option<(&Arc<Section>, usize)> {
        let index = self
            .spans
            .partition_point(|span| span.start <= offset)
            .checked_sub(1)?;
        let span = &self.spans[index];
        Some((&self.leaves[index], offset.min(span.end) - span.start))
    }
}

/// A run's prompts differ in few paragraphs, so the sentences of each are remembered.
fn sentences_in(text: &str) -> Vec<Range<usize>> {
    thread_local! {
        static KNOWN: RefCell<Memo<u64, Vec<Range<usize>>, 1024>> = RefCell::default();
    }
    static BLANK_LINE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n\n"));
    const USUAL_SENTENCE: usize = 50;
    let mut sentences = Vec::with_capacity(text.len() / USUAL_SENTENCE);
    let mut start = 0;
    for end in BLANK_LINE.find_iter(text.as_bytes()).chain([text.len()]) {
        let paragraph = &text[start..end];
        KNOWN.with_borrow_mut(|known| {
            let within = known.get_or(hash_of(paragraph), || sentences_by_line(paragraph));
            sentences.extend(within.iter().map(|it| start + it.start..start + it.end));
        });
        start = end;
    }
    sentences
}
