//! Which files a run is known to use, and what that says about text that several files hold.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidate;
use super::rivals::Rivals;
use crate::model::{Name, ThreadId, TurnId};
use crate::sources::{Language, Standing};

/// A rival is far if its distance in lines exceeds `FAR_TIMES * nearest + FAR_LINES`.
const FAR_TIMES: u32 = 4;
const FAR_LINES: u32 = 10;

/// The rivals that are left, by their places in the group. One is a source, and more are a tie.
pub type Choice = Vec<usize>;

#[derive(Default)]
pub struct UsedFiles {
    /// The first and the last turn that used each file.
    turns: FxHashMap<Name, RangeInclusive<TurnId>>,
    threads: FxHashSet<(ThreadId, Name)>,
}

/// Where a text was sent, and the files that are known to be used next to it.
#[derive(Clone)]
pub struct Neighbours {
    pub turn: TurnId,
    pub thread: ThreadId,
    /// In the same message or tool.
    pub in_block: Vec<UsedFile>,
    pub in_turn: Vec<UsedFile>,
    /// Tools are written close together, so the distance to a line says nothing about them.
    pub is_tool: bool,
}

/// A file, and a line of it if that is known.
pub type UsedFile = (Name, Option<u32>);

fn has(used: &[UsedFile], rival: &Candidate) -> bool {
    used.iter().any(|(name, _)| name == file(rival))
}

/// Among rivals in one file, the one that is written next to what the turn used, if every other is
/// far from that.
fn neighbour(rivals: &[Candidate], left: &[usize], used: &[UsedFile]) -> Option<usize> {
    let mut distances = Vec::new();
    for index in left {
        let rival = &rivals[*index];
        let line = rival.line()?;
        let lines = used
            .iter()
            .filter(|(name, _)| name == file(rival) && name == file(&rivals[left[0]]));
        distances.push((
            lines
                .filter_map(|(_, other)| Some(line.abs_diff((*other)?)))
                .min()?,
            *index,
        ));
    }
    distances.sort_unstable();
    match distances[..] {
        [(near, index), (far, _), ..] if far > FAR_TIMES * near + FAR_LINES => Some(index),
        _ => None,
    }
}

/// A package of JavaScript has each text once for each of its builds. This takes its TypeScript if it
/// comes with that, and else the first.
fn one_build(rivals: &[Candidate], left: &[usize]) -> Option<usize> {
    let file = |index: &usize| &rivals[*index].found.file;
    let package = |index: &usize| file(index).label.strip_suffix(&file(index).path);
    let labels: FxHashSet<&Name> = left.iter().map(|index| &file(index).label).collect();
    let is_build = |index: &usize| {
        rivals[*index].standing == Standing::Installed
            && Language::of(&file(index).path) == Language::JavaScript
            && package(index) == package(&left[0])
    };
    let rank = |index: &usize| (!file(index).path.ends_with(".ts"), &file(index).path);
    let best = left.iter().copied().min_by_key(rank);
    best.filter(|_| labels.len() == left.len() && left.iter().all(is_build))
}

impl UsedFiles {
    pub fn note(&mut self, file: &Name, turn: TurnId, thread: &ThreadId) {
        let known = self.turns.entry(file.clone()).or_insert(turn..=turn);
        *known = turn.min(*known.start())..=turn.max(*known.end());
        self.threads.insert((thread.clone(), file.clone()));
    }

    /// Narrows the rivals by one kind of evidence after another, the nearest first.
    pub fn choose(&self, group: &Rivals, neighbours: &Neighbours) -> Choice {
        let rivals = &group.all;
        if is_alone(group) {
            return vec![0];
        }
        let mut left: Vec<usize> = (0..rivals.len()).collect();
        left.retain(|index| {
            !rivals[*index].needs_support || self.turns.contains_key(file(&rivals[*index]))
        });
        let prefer = |left: &mut Vec<usize>, is_better: &dyn Fn(&Candidate) -> bool| {
            if left.iter().any(|index| is_better(&rivals[*index])) {
                left.retain(|index| is_better(&rivals[*index]));
            }
        };
        if left
            .iter()
            .any(|index| rivals[*index].standing == Standing::Written)
        {
            prefer(&mut left, &|rival| rival.standing != Standing::Generated);
        }
        let is_own = |index: &usize| rivals[*index].standing < Standing::Installed;
        if left.iter().any(is_own) {
            prefer(&mut left, &|rival| rival.standing != Standing::Installed);
        }
        prefer(&mut left, &|rival| has(&neighbours.in_block, rival));
        prefer(&mut left, &|rival| has(&neighbours.in_turn, rival));
        prefer(&mut left, &|rival| {
            self.threads
                .contains(&(neighbours.thread.clone(), file(rival).clone()))
        });
        prefer(&mut left, &|rival| self.turns.contains_key(file(rival)));
        let files: Vec<&Name> = left.iter().map(|index| file(&rivals[*index])).collect();
        if let Some(current) = self.in_use_at(neighbours.turn, &files) {
            prefer(&mut left, &|rival| file(rival) == current);
        }
        prefer(&mut left, &|rival| rival.standing != Standing::Aside);
        if group.has_copy {
            prefer(&mut left, &|rival| rival.found.is_named_by_code);
            // A literal in code may well be what was sent, even if a template could give the same.
            prefer(&mut left, &|rival| rival.is_template || rival.is_code);
        } else {
            prefer(&mut left, &|rival| rival.is_verbatim);
        }
        if let Some(one) = one_build(rivals, &left) {
            return vec![one];
        }
        if !neighbours.is_tool
            && let Some(nearest) = neighbour(rivals, &left, &neighbours.in_turn)
        {
            return vec![nearest];
        }
        left
    }

    /// If a run uses these files one after the other, the one in use at `turn`. `None` if their
    /// uses overlap, or `turn` lies between two.
    fn in_use_at<'a>(&self, turn: TurnId, files: &[&'a Name]) -> Option<&'a Name> {
        let mut spans = Vec::new();
        for file in files {
            spans.push((*file, self.turns.get(*file)?));
        }
        spans.sort_by_key(|(file, span)| (*span.start(), *file));
        spans.dedup_by_key(|(file, _)| *file);
        if spans
            .windows(2)
            .any(|pair| pair[0].1.end() >= pair[1].1.start())
        {
            return None;
        }
        let turn = turn.clamp(*spans.first()?.1.start(), *spans.last()?.1.end());
        let (file, _) = spans.iter().find(|(_, span)| span.contains(&turn))?;
        Some(file)
    }
}

fn file(rival: &Candidate) -> &Name {
    &rival.found.file.label
}

/// Whether the turn itself has settled it, so that no later one can.
pub fn is_final(group: &Rivals, choice: &Choice, neighbours: &Neighbours) -> bool {
    let is_in_turn = |index: &usize| has(&neighbours.in_turn, &group.all[*index]);
    is_alone(group) || choice.first().is_some_and(is_in_turn)
}

fn is_alone(group: &Rivals) -> bool {
    group.all.len() == 1 && !group.all[0].needs_support
}
