//! Finds the ways through a template that give a text. The best way has the most fixed text, and
//! the fewest and shortest values.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::graph::{Graph, Way};
use super::overlap;
use super::squeezed::{Gap, Squeezed};
use crate::sources::Key;

/// What one byte of fixed text adds to a score. A byte of a value takes 1 from it.
const FIXED_BYTE: i64 = 1 << 28;
const VALUE_OF_SEVERAL_LINES: i64 = -3 * FIXED_BYTE;
const AT_EDGE_OF_LINE: i64 = FIXED_BYTE / 2;
/// How many places are tried for the start of a template, and for the end of a value.
const MOST_STARTS: usize = 256;
const MOST_ENDS: usize = 8;
/// Past this, the text is too repetitive to say anything certain about.
const MOST_STATES: usize = 50_000;
/// A passage ends with a clause of at least so many bytes.
const LEAST_CLOSING: usize = 8;

/// The pieces in order, each with its bytes in the text. A blank piece has none.
pub type Path = Vec<(usize, Option<Range<usize>>)>;

/// A piece that was found, and how it was reached.
#[derive(Clone, Copy)]
struct State<'a> {
    piece: usize,
    end: usize,
    /// Where the first piece on the way here starts.
    start: usize,
    score: i64,
    way: Option<&'a Way>,
    previous: Option<usize>,
}

struct Search<'a> {
    graph: &'a Graph,
    text: &'a Squeezed<'a>,
    places: Vec<OnceCell<Vec<usize>>>,
    /// Ordered by where they end, so that a state has its best score before it is followed.
    waiting: BTreeMap<(usize, usize), State<'a>>,
    done: Vec<State<'a>>,
}

/// Each use of the whole template.
pub fn whole(graph: &Graph, text: &Squeezed) -> Vec<Path> {
    let mut search = Search::new(graph, text);
    for way in &graph.entries {
        if let Some(piece) = way.to {
            search.begin(piece, Some(way));
        }
    }
    search.best(|state| {
        let exits = graph.pieces[state.piece]
            .ways
            .iter()
            .filter(|way| way.to.is_none());
        let gap = text.gap_before(state.end);
        let mut exits = exits
            .filter(|way| gap >= way.before && (way.has_hole || !text.is_inside_word(state.end)));
        // Prefer a way with a hole if the line goes on, and one without if it ends here.
        let fitting = exits.clone().find(|way| way.has_hole != (gap == Gap::Line));
        fitting.or(exits.next()).map(Some)
    })
}

/// Each run of whole clauses. `keys` are those that the text has.
pub fn passages(graph: &Graph, text: &Squeezed, keys: &FxHashSet<Key>) -> Vec<Path> {
    let mut search = Search::new(graph, text);
    for (index, piece) in graph.pieces.iter().enumerate() {
        if piece.opening.is_some_and(|key| keys.contains(&key)) {
            search.begin(index, None);
        }
    }
    search.best(|state| {
        let piece = &graph.pieces[state.piece];
        let is_sure = piece.bytes.len() >= LEAST_CLOSING
            || state.way.is_some_and(|way| !way.has_hole)
            || text.gap_before(state.end) == Gap::Line;
        (piece.closes && is_sure && !text.is_inside_word(state.end)).then_some(None)
    })
}

impl<'a> Search<'a> {
    fn new(graph: &'a Graph, text: &'a Squeezed<'a>) -> Search<'a> {
        Search {
            graph,
            text,
            places: vec![OnceCell::new(); graph.pieces.len()],
            waiting: BTreeMap::new(),
            done: Vec::new(),
        }
    }

    /// Where the piece occurs, from `from` on.
    fn places(&self, piece: usize, from: usize) -> &[usize] {
        let find = || self.graph.pieces[piece].places_in(&self.text.bytes);
        let all = self.places[piece].get_or_init(find);
        &all[all.partition_point(|place| *place < from)..]
    }

    fn begin(&mut self, piece: usize, way: Option<&'a Way>) {
        let text = self.text;
        let fits = |start: &usize| match way {
            Some(way) if way.has_hole => text.gap_before(*start) >= way.after,
            _ => !text.is_inside_word(*start),
        };
        let starts = self.places(piece, 0).iter().copied().filter(fits);
        for start in starts.take(MOST_STARTS).collect::<Vec<_>>() {
            let opens_line = text.gap_before(start) == Gap::Line;
            let has_hole = way.is_some_and(|way| way.has_hole);
            let score = if opens_line != has_hole {
                AT_EDGE_OF_LINE
            } else {
                0
            };
            let state = State {
                piece,
                end: start,
                start,
                score,
                way,
                previous: None,
            };
            self.offer(state);
        }
    }

    /// Takes a state whose `end` is still where its piece starts.
    fn offer(&mut self, mut state: State<'a>) {
        let length = self.graph.pieces[state.piece].bytes.len();
        state.end += length;
        state.score += length as i64 * FIXED_BYTE;
        let known = self
            .waiting
            .entry((state.end, state.piece))
            .or_insert(state);
        if state.score > known.score {
            *known = state;
        }
    }

    fn follow(&mut self, from: State<'a>, way: &'a Way) {
        let Some(piece) = way.to else { return };
        let text = self.text;
        let next = State {
            piece,
            way: Some(way),
            previous: Some(self.done.len()),
            ..from
        };
        if !way.has_hole {
            if text.bytes[from.end..].starts_with(&self.graph.pieces[piece].bytes) {
                self.offer(next);
            }
            return;
        }
        if text.gap_before(from.end) < way.before {
            return;
        }
        let places = self
            .places(piece, from.end)
            .iter()
            .copied()
            .take(MOST_STARTS);
        let ends = places.filter(|end| text.gap_before(*end) >= way.after);
        for end in ends.take(MOST_ENDS).collect::<Vec<_>>() {
            let mut score = from.score - 1 - (end - from.end) as i64;
            let breaks_early =
                way.before != Gap::Line && end > from.end && text.gap_before(from.end) == Gap::Line;
            if breaks_early || text.spans_lines(from.end..end) {
                score += VALUE_OF_SEVERAL_LINES;
            }
            self.offer(State { end, score, ..next });
        }
    }

    /// The best paths that do not overlap. `exit` says whether a path may end in a state, and by
    /// which way.
    fn best(mut self, exit: impl Fn(&State) -> Option<Option<&'a Way>>) -> Vec<Path> {
        let mut ends = Vec::new();
        while let Some((_, state)) = self.waiting.pop_first() {
            if self.done.len() == MOST_STATES {
                return Vec::new();
            }
            if let Some(way) = exit(&state) {
                let closes_line = self.text.gap_before(state.end) == Gap::Line;
                let bonus = if closes_line { AT_EDGE_OF_LINE } else { 0 };
                ends.push((state.score + bonus, self.done.len(), way));
            }
            for way in &self.graph.pieces[state.piece].ways {
                self.follow(state, way);
            }
            self.done.push(state);
        }
        ends.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        let mut taken: Vec<Range<usize>> = Vec::new();
        let mut paths = Vec::new();
        for (_, last, way) in ends {
            let range = self.done[last].start..self.done[last].end;
            if !taken.iter().any(|known| overlap(known, &range)) {
                taken.push(range);
                paths.push(self.path(last, way));
            }
        }
        paths
    }

    fn path(&self, last: usize, exit: Option<&Way>) -> Path {
        let blanks = |way: Option<&Way>| -> Path {
            let pieces = way.iter().flat_map(|way| way.blanks.iter().rev());
            pieces.map(|piece| (*piece, None)).collect()
        };
        let mut path = blanks(exit);
        let states = std::iter::successors(Some(&self.done[last]), |state| {
            Some(&self.done[state.previous?])
        });
        for state in states {
            let start = state.end - self.graph.pieces[state.piece].bytes.len();
            path.push((state.piece, Some(self.text.in_text(start..state.end))));
            path.extend(blanks(state.way));
        }
        path.reverse();
        path
    }
}
