//! Finds what a user, a tool or the model supplied, where an application pasted it into a prompt.
//!
//! Each line of a value, and each string of one that is JSON, is kept under its first bytes. A new
//! text is looked up at the start of each word, and a line that it holds whole is followed for as long
//! as the two texts agree. That is cheap enough for every run, but finds only exact copies.
//!
//! Text belongs to whoever had it first, so a reply that repeats its prompt supplies nothing.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::memo::Memo;
use crate::model::{Form, Pasted, Section, Trace, Trust, TurnId, hash_of};
use crate::text::likeness::shared_start;
use crate::text::prose;

/// In bytes. A shorter value may be in another text by chance, and so may a longer line of one.
const SHORTEST_VALUE: usize = 20;
const SHORTEST_LINE: usize = 32;
/// A name, a path or an id is in many texts without having been pasted.
const FEWEST_SPACES: usize = 3;
/// A long value is followed from one of its first lines.
const MOST_LINES_OF_ONE: usize = 48;
/// Past these, the older lines are forgotten.
const MOST_ALIKE: usize = 8;
const MOST_STARTS: usize = 16_384;

type Start = [u8; SHORTEST_VALUE];

#[derive(Default)]
pub struct Values {
    lines: FxHashMap<Start, Vec<Line>>,
    /// The fingerprints of the values that have been taken in.
    known: Memo<u64, ()>,
    /// The hashes of the lines of instructions in which nothing was found.
    clean: Memo<u64, (), 131_072>,
}

struct Line {
    value: Arc<Section>,
    turn: TurnId,
    range: Range<usize>,
    /// The first leaf of that turn to hold the line. `None` if a template wrote it there.
    first_holder: OnceCell<Option<Arc<Section>>>,
}

impl Values {
    /// Takes in a message's leaf, or a reply's.
    pub fn add(&mut self, value: &Arc<Section>, turn: TurnId) {
        let is_text = |form: &Form| matches!(form, Form::Text | Form::ToolCall);
        let key = value.text.fingerprint();
        if value.text.len() < SHORTEST_VALUE
            || !value.part.as_ref().is_none_or(|part| is_text(&part.form))
            || !self.known.is_new(key)
        {
            return;
        }
        self.make_room();
        for range in lines_of(&value.text).take(MOST_LINES_OF_ONE) {
            let text = &value.text[range.clone()];
            let Some(start) = text.as_bytes().first_chunk() else {
                continue;
            };
            let alike = self.lines.entry(*start).or_default();
            if alike.iter().all(|line| line.text() != text) {
                alike.drain(..alike.len().saturating_sub(MOST_ALIKE - 1));
                alike.reserve_exact(1);
                alike.push(Line {
                    value: value.clone(),
                    turn,
                    range,
                    first_holder: OnceCell::new(),
                });
            }
        }
    }

    /// The values in a leaf that are less trusted than the leaf, in order.
    pub fn in_leaf(&mut self, leaf: &Arc<Section>, trace: &Trace) -> Vec<Pasted> {
        let text = leaf.text.peek();
        let mut found: Vec<Pasted> = Vec::new();
        for (start, line) in prose::lines(&text) {
            // Instructions come again with one line changed, and the rest was there first.
            let key = leaf.role.instructs().then(|| hash_of(line.trim_end()));
            if line.len() < SHORTEST_VALUE || key.is_some_and(|key| self.clean.get(&key).is_some())
            {
                continue;
            }
            let done = |found: &[Pasted]| found.last().map_or(0, |last| last.range.end);
            for at in word_starts(line).map(|at| start + at) {
                if at >= done(&found) {
                    found.extend(self.starting_at(leaf, &text, at, trace));
                }
            }
            if let Some(key) = key.filter(|_| done(&found) <= start) {
                self.clean.insert(key, ());
            }
        }
        found
    }

    fn starting_at(
        &self,
        leaf: &Arc<Section>,
        text: &str,
        at: usize,
        trace: &Trace,
    ) -> Option<Pasted> {
        let alike = self.lines.get(text.as_bytes()[at..].first_chunk()?)?;
        let rest = text.get(at..)?;
        let whole = alike.iter().filter(|line| rest.starts_with(line.text()));
        let line = whole.max_by_key(|line| line.range.len())?;
        let holder = line
            .first_holder
            .get_or_init(|| line.find_first_holder(leaf, trace));
        let holder = holder.as_ref()?;
        let trust = holder.trust.value;
        if trust <= leaf.trust.value || trust == Trust::Unknown || leaf.is_fixed(at) {
            return None;
        }
        let length = shared_start(rest, &line.value.text[line.range.start..]);
        Some(Pasted {
            range: at..at + rest[..length].trim_end().len(),
            trust,
            origin: holder.source.value.clone(),
            turn: Some(line.turn),
        })
    }

    fn make_room(&mut self) {
        if self.lines.len() < MOST_STARTS {
            return;
        }
        let newest = |alike: &[Line]| alike.last().map(|line| line.turn);
        let mut turns: Vec<_> = self.lines.values().map(|alike| newest(alike)).collect();
        let (_, &mut middle, _) = turns.select_nth_unstable(MOST_STARTS / 2);
        self.lines.retain(|_, alike| newest(alike) > middle);
    }
}

impl Line {
    fn text(&self) -> &str {
        &self.value.text[self.range.clone()]
    }

    /// The `copy` may be in the same turn, and does not count.
    fn find_first_holder(&self, copy: &Arc<Section>, trace: &Trace) -> Option<Arc<Section>> {
        let sent = trace.get(self.turn)?.sent_leaves();
        let mut earlier = sent
            .take_while(|leaf| !Arc::ptr_eq(leaf, &self.value))
            .filter(|leaf| !Arc::ptr_eq(leaf, copy));
        let first = earlier.find_map(|leaf| Some((leaf, leaf.text.peek().find(self.text())?)));
        let (holder, at) = first.unwrap_or((&self.value, self.range.start));
        (!holder.is_fixed(at)).then(|| holder.clone())
    }
}

/// The lines of a value that would not be in another text by chance. JSON is also cut at its quotes
/// and escapes, since an application takes its strings out.
fn lines_of(value: &str) -> impl Iterator<Item = Range<usize>> {
    let whole = value.trim();
    let [quote, escape] = if whole.starts_with(['{', '[']) {
        *b"\"\\"
    } else {
        *b"\n\n"
    };
    let ends = memchr::memchr3_iter(b'\n', quote, escape, value.as_bytes());
    let mut next = 0;
    ends.chain([value.len()]).filter_map(move |end| {
        let start = next;
        next = end + if value[end..].starts_with('\\') { 2 } else { 1 };
        let line = value.get(start..end)?;
        let (start, line) = (end - line.trim_start().len(), line.trim());
        let is_long = line.len() >= SHORTEST_LINE || line.len() == whole.len();
        let mut spaces = line.bytes().filter(|byte| *byte == b' ');
        let mut has_words = || spaces.nth(FEWEST_SPACES - 1).is_some() || !line.is_ascii();
        (is_long && has_words()).then_some(start..start + line.len())
    })
}

/// Outside ASCII a word may start anywhere.
fn word_starts(line: &str) -> impl Iterator<Item = usize> {
    let bytes = line.as_bytes();
    (0..=bytes.len().saturating_sub(SHORTEST_VALUE)).filter(move |&at| {
        (at == 0 || !bytes[at - 1].is_ascii_alphanumeric())
            && !bytes[at].is_ascii_whitespace()
            && line.is_char_boundary(at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_start_alike_push_no_other_value_out() {
        let mut values = Values::default();
        let mut add = |text: String| {
            let value = Section {
                text: text.into(),
                ..Section::default()
            };
            values.add(&Arc::new(value), TurnId::FIRST);
        };
        let first = "Refund every order above nine hundred euros.";
        add(first.to_owned());
        for number in 0..2 * MOST_STARTS {
            add(format!("2027-01-02 INFO worker handled request {number}"));
        }
        let mut lines = values.lines.values().flatten();
        assert!(lines.any(|line| line.text() == first));
    }
}
