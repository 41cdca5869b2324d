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

use memchr::memmem::Finder;
use smallvec::SmallVec;

use super::arrivals::new_leaves;
use crate::memo::{Memo, OrderedMap};
use crate::model::{Form, Pasted, Role, Section, Trace, Trust, TurnId, hash_of};
use crate::text::likeness::shared_start;
use crate::text::{places_within, prose};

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

#[derive(Default)]
pub struct Values {
    /// By the hash of their first bytes. Writing each after the last is quicker than all over a table.
    lines: OrderedMap<u64, SmallVec<[Line; 1]>>,
    /// The fingerprints of the values that have been taken in.
    known: Memo<u64, ()>,
    /// The hashes of the lines of instructions in which nothing was found.
    clean: Memo<u64, (), 131_072>,
}

/// Very few lines are ever met again, so until then a line is only hashes, and its text is left alone.
struct Line {
    turn: TurnId,
    /// The fingerprint of the value, and where the line is in that.
    value: u64,
    range: Range<u32>,
    hash: u64,
    origin: OnceCell<Option<Box<Origin>>>,
}

struct Origin {
    value: Arc<Section>,
    /// The first leaf of that turn to hold the line.
    first_holder: Arc<Section>,
}

impl Values {
    /// Takes in a message's leaf, or a reply's.
    pub fn add(&mut self, value: &Arc<Section>, turn: TurnId) {
        let key = value.text.fingerprint();
        if value.text.len() < SHORTEST_VALUE || !is_text(value) || !self.known.is_new(key) {
            return;
        }
        self.make_room();
        for range in lines_of(&value.text).take(MOST_LINES_OF_ONE) {
            let text = &value.text[range.clone()];
            let Some(start) = start_of(text.as_bytes()) else {
                continue;
            };
            let (alike, hash) = (self.lines.entry(start).or_default(), hash_of(text));
            if alike.iter().all(|line| line.hash != hash) {
                if alike.len() == MOST_ALIKE {
                    alike.remove(0);
                }
                alike.push(Line {
                    turn,
                    value: key,
                    // No text is longer than a record, so the offsets fit.
                    range: range.start as u32..range.end as u32,
                    hash,
                    origin: OnceCell::new(),
                });
            }
        }
    }

    /// The values in a leaf that are less trusted than the leaf, in order.
    pub fn in_leaf(&mut self, leaf: &Arc<Section>, trace: &Trace) -> Vec<Pasted> {
        let text = leaf.text.peek();
        let mut found: Vec<Pasted> = Vec::new();
        for (line, key) in self.lines_to_read(&text, leaf.role) {
            let done = |found: &[Pasted]| found.last().map_or(0, |last| last.range.end);
            for at in word_starts(&text, line.clone()) {
                if let Some(alike) = self.lines_like(&text.as_bytes()[at..])
                    && at >= done(&found)
                {
                    found.extend(pasted_at(alike, leaf, &text, at, trace));
                }
            }
            if let Some(key) = key.filter(|_| done(&found) <= line.start) {
                self.clean.insert(key, ());
            }
        }
        found
    }

    /// The lines that may hold a value, each with its hash if it is one of instructions. Those come
    /// again with one line changed, and the rest was there first.
    fn lines_to_read(&self, text: &str, role: Role) -> SmallVec<[(Range<usize>, Option<u64>); 4]> {
        let long = prose::lines(text).filter(|(_, line)| line.len() >= SHORTEST_VALUE);
        let with_hash = |(start, line): (usize, &str)| {
            let hash = role.instructs().then(|| hash_of(line.trim_end()));
            (start..start + line.len(), hash)
        };
        let mut lines: SmallVec<[_; 4]> = long.map(with_hash).collect();
        // Asking the large table for all at once lets the waits for memory overlap.
        lines.retain(|(_, hash)| hash.is_none_or(|hash| self.clean.get(&hash).is_none()));
        lines
    }

    /// The lines that start as `text` does.
    fn lines_like(&self, text: &[u8]) -> Option<&[Line]> {
        Some(self.lines.get(&start_of(text)?)?)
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
    fn opens(&self, text: &str) -> bool {
        let start = text.get(..self.range.len());
        start.is_some_and(|start| hash_of(start) == self.hash)
    }

    /// `None` if a template wrote the line. The `copy` may be in the same turn, and does not count.
    fn find_origin(&self, copy: &Arc<Section>, trace: &Trace) -> Option<Box<Origin>> {
        let turn = trace.get(self.turn)?;
        let new = new_leaves(trace, turn).filter(|leaf| leaf.is_sent() && !leaf.role.instructs());
        let mut supplied = new.chain(turn.reply_leaves());
        let value = supplied.find(|leaf| is_text(leaf) && leaf.text.fingerprint() == self.value)?;
        let start = self.range.start as usize;
        let line = &value.text[start..start + self.range.len()];
        let mut earlier = turn
            .sent_leaves()
            .take_while(|leaf| !Arc::ptr_eq(leaf, value))
            .filter(|leaf| !Arc::ptr_eq(leaf, copy));
        let finder = Finder::new(line);
        let first =
            earlier.find_map(|leaf| Some((leaf, finder.find(leaf.text.peek().as_bytes())?)));
        let (holder, at) = first.unwrap_or((value, start));
        let origin = Origin {
            value: value.clone(),
            first_holder: holder.clone(),
        };
        (!holder.is_fixed(at)).then(|| Box::new(origin))
    }
}

/// The longest of these lines that a leaf has at this byte, if that is less trusted than the leaf.
fn pasted_at(
    alike: &[Line],
    leaf: &Arc<Section>,
    text: &str,
    at: usize,
    trace: &Trace,
) -> Option<Pasted> {
    let rest = text.get(at..)?;
    let whole = alike.iter().filter(|line| line.opens(rest));
    let line = whole.max_by_key(|line| line.range.len())?;
    let origin = line.origin.get_or_init(|| line.find_origin(leaf, trace));
    let Origin {
        value,
        first_holder: holder,
    } = origin.as_deref()?;
    let trust = holder.trust.value;
    if trust <= leaf.trust.value || trust == Trust::Unknown || leaf.is_fixed(at) {
        return None;
    }
    let length = shared_start(rest, &value.text[line.range.start as usize..]);
    Some(Pasted {
        range: at..at + rest[..length].trim_end().len(),
        trust,
        origin: holder.source.value.clone(),
        turn: Some(line.turn),
    })
}

fn is_text(value: &Section) -> bool {
    let form = value.part.as_ref().map(|part| &part.form);
    matches!(form, None | Some(Form::Text | Form::ToolCall))
}

fn start_of(text: &[u8]) -> Option<u64> {
    let start: &[u8; SHORTEST_VALUE] = text.first_chunk()?;
    // As two numbers, which are quicker to hash than bytes.
    let head = u128::from_le_bytes(*start.first_chunk()?);
    Some(hash_of((head, u32::from_le_bytes(*start.last_chunk()?))))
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
        let range = start..start + line.len();
        let mut spaces = places_within(value, range.clone(), |byte| byte == b' ');
        let mut has_words = || spaces.nth(FEWEST_SPACES - 1).is_some() || !line.is_ascii();
        (is_long && has_words()).then_some(range)
    })
}

/// Outside ASCII a word may start anywhere. The line must be long enough for a value.
fn word_starts(text: &str, line: Range<usize>) -> impl Iterator<Item = usize> {
    let before_room = line.start..line.end - SHORTEST_VALUE;
    let mut gaps = places_within(text, before_room, |byte| !byte.is_ascii_alphanumeric());
    let all = std::iter::successors(Some(line.start), move |_| Some(gaps.next()? + 1));
    all.filter(|at| text.as_bytes()[*at] != b' ' && text.is_char_boundary(*at))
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
        assert!(lines.any(|line| line.opens(first)));
    }
}
