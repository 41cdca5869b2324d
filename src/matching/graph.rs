//! A template as pieces of fixed text, and the ways that lead from each to the next.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;
use rustc_hash::FxHashSet;

use super::conditions;
use super::squeezed::{Gap, squeeze};
use crate::model::Conditions;
use crate::sources::{Key, key_of};
use crate::template::{Engine, Fixed, Template, Trimming};

/// How far the ways from one piece are followed. Each branch that can be skipped adds some.
const MOST_WAYS: usize = 256;

pub struct Graph {
    pub pieces: Vec<Piece>,
    /// The ways into the template.
    pub entries: Vec<Way>,
    pub conditions: Arc<Conditions>,
}

/// One fixed text or, where a template is matched in part, one clause.
pub struct Piece {
    pub fixed: usize,
    /// Without white space, so empty for a blank text.
    pub bytes: Box<[u8]>,
    /// Making one takes longer than a search of a short text.
    finder: OnceCell<Box<Finder<'static>>>,
    pub lines: Arc<[(u32, u32)]>,
    /// Whether the tag after its fixed text comes right after it.
    pub is_last: bool,
    /// The key of a clause with which a passage may begin.
    pub opening: Option<Key>,
    /// Whether a passage may end with it.
    pub closes: bool,
    pub ways: Vec<Way>,
}

#[derive(Clone, Default)]
pub struct Way {
    /// A piece that is not blank, or `None` for the end of the template.
    pub to: Option<usize>,
    /// The blank pieces on the way.
    pub blanks: Vec<usize>,
    pub has_hole: bool,
    /// The white space that must come before its first hole, and after its last.
    pub before: Gap,
    pub after: Gap,
}

impl Piece {
    /// Where it occurs in a squeezed text.
    pub fn places_in(&self, text: &[u8]) -> Vec<usize> {
        let make = || Box::new(Finder::new(&self.bytes).into_owned());
        self.finder.get_or_init(make).find_iter(text).collect()
    }
}

impl Graph {
    pub fn of_whole(template: &Template) -> Graph {
        let mut graph = Graph::new(template, |fixed| {
            let start = fixed.text.len() - fixed.text.trim_ascii_start().len();
            std::iter::once(start..start + fixed.text.trim_ascii().len()).collect()
        });
        graph.conditions = Arc::new(conditions::of_whole(template, &graph.pieces));
        graph
    }

    pub fn of_clauses(template: &Template) -> Graph {
        Graph {
            conditions: Arc::new(Conditions {
                reasons: conditions::reasons(template),
                branches: Vec::new(),
            }),
            ..Graph::new(template, |fixed| fixed.clauses().collect())
        }
    }

    fn new(template: &Template, cut: impl Fn(&Fixed) -> Vec<Range<usize>>) -> Graph {
        let mut pieces = Vec::new();
        let mut firsts = Vec::new();
        for (index, fixed) in template.fixed.iter().enumerate() {
            firsts.push(pieces.len());
            let mut ranges = cut(fixed);
            if ranges.is_empty() {
                ranges.push(0..0);
            }
            let last = ranges.len() - 1;
            for (place, range) in ranges.into_iter().enumerate() {
                pieces.push(piece(template, index, range, place == last));
            }
        }
        let mut graph = Graph {
            pieces,
            entries: Vec::new(),
            conditions: Arc::default(),
        };
        graph.entries = graph.ways_from(None, template, &firsts);
        for index in 0..graph.pieces.len() {
            if !graph.pieces[index].bytes.is_empty() {
                graph.pieces[index].ways = graph.ways_from(Some(index), template, &firsts);
            }
        }
        graph
    }

    /// The shortest way to each piece that can come next, with a hole on it and without.
    fn ways_from(&self, from: Option<usize>, template: &Template, firsts: &[usize]) -> Vec<Way> {
        let trimming = Trimming {
            line_break: true,
            margin: true,
            last_break: false,
            only_alone: template.engine == Engine::Handlebars,
        };
        let text_of = |piece: usize| template.trimmed(self.pieces[piece].fixed, trimming);
        let leave = |piece: usize, mut way: Way, queue: &mut VecDeque<Way>| {
            let own = &self.pieces[piece];
            if !own.is_last {
                return queue.push_back(Way {
                    to: Some(piece + 1),
                    ..way
                });
            }
            let Some(tag) = template.tags.get(own.fixed) else {
                return queue.push_back(Way { to: None, ..way });
            };
            let text = text_of(piece);
            way.after = way.after.max(Gap::of(&text[text.trim_ascii_end().len()..]));
            if tag.is_hole() {
                if !way.has_hole {
                    way.before = way.after;
                }
                way.has_hole = true;
                way.after = Gap::None;
            }
            let next = tag.next.iter().map(|fixed| Some(firsts[*fixed]));
            queue.extend(next.map(|to| Way { to, ..way.clone() }));
        };

        let mut queue = VecDeque::new();
        match from {
            Some(piece) => leave(piece, Way::default(), &mut queue),
            None => queue.push_back(Way {
                to: Some(0),
                ..Way::default()
            }),
        }
        let mut seen = FxHashSet::default();
        let mut ways = Vec::new();
        while let Some(mut way) = queue.pop_front() {
            if seen.len() == MOST_WAYS || !seen.insert((way.to, way.has_hole)) {
                continue;
            }
            match way.to {
                Some(piece) if self.pieces[piece].bytes.is_empty() => {
                    way.blanks.push(piece);
                    leave(piece, way, &mut queue);
                }
                Some(piece) if way.has_hole => {
                    let text = text_of(piece);
                    let margin = &text[..text.len() - text.trim_ascii_start().len()];
                    way.after = way.after.max(Gap::of(margin));
                    ways.push(way);
                }
                _ => ways.push(way),
            }
        }
        ways
    }
}

fn piece(template: &Template, index: usize, range: Range<usize>, is_last: bool) -> Piece {
    let fixed = &template.fixed[index];
    let text = &fixed.text[range.clone()];
    // A clause that shares its sentence with other words beyond a hole is not a whole one.
    let is_break = |text: &str| text.is_empty() || text.contains('\n');
    let ends_sentence = |text: &str| text.trim_end_matches(' ').ends_with(['.', '!', '?', '\n']);
    let before = &fixed.text[..range.start];
    let opens = index == 0
        || !template.tags[index - 1].is_hole()
        || !before.trim_matches(' ').is_empty()
        || template.fixed[index - 1].text.is_empty()
        || ends_sentence(&template.fixed[index - 1].text);
    let closes = !is_last
        || template.tags.get(index).is_none_or(|tag| !tag.is_hole())
        || ends_sentence(&fixed.text[range.start..])
        || is_break(template.fixed[index + 1].text.get(..1).unwrap_or_default());
    Piece {
        fixed: index,
        bytes: squeeze(text).into_bytes().into(),
        finder: OnceCell::new(),
        lines: fixed.lines_in(range.clone()).into(),
        is_last,
        opening: if opens { key_of(text) } else { None },
        closes,
        ways: Vec::new(),
    }
}
