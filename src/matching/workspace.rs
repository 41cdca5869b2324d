//! What more is asked of a workspace's template, once it is aligned like any other. It will be
//! rendered again with the values that are found here, so it must fit byte for byte, on lines of its
//! own.

use std::ops::Range;
use std::sync::Arc;

use super::candidates::{Candidate, Kind, Query};
use super::overlap;
use super::squeezed::weight;
use crate::model::{Dating, Layer, Match, RecoveredUse, Step, TemplateUse, Turn, Values, Variable};
use crate::sources::{KeyLayer, Standing};
use crate::template::Template;
use crate::text::line_start;
use crate::workspace::{Bot, Workspace};

/// How much fixed text a template needs to be recognised within a text, and as the whole of one.
const LEAST_WEIGHT: usize = 24;
const LEAST_WEIGHT_ALONE: usize = 14;
/// How many of a template's variables are tried for a second reading.
const MOST_STRETCHED: usize = 32;

#[derive(Default)]
pub struct Bots {
    workspace: Option<Workspace>,
    /// What each gives its own variables. These are tried before any guess.
    values: Vec<Values>,
}

impl Bots {
    pub fn of(workspace: &Workspace) -> Bots {
        Bots {
            workspace: Some(workspace.clone()),
            values: workspace.bots().iter().map(Bot::values).collect(),
        }
    }

    pub fn of_turn(&self, turn: &Turn) -> Option<&str> {
        self.workspace.as_ref()?.recorded_bot(turn.bot.as_ref()?)
    }
}

pub fn may_have_written(layer: &KeyLayer, query: &Query) -> bool {
    let is_for_another = layer
        .bot()
        .zip(query.bot)
        .is_some_and(|(own, bot)| own != bot);
    matches!(query.kind, Kind::Instructions | Kind::User) && !is_for_another
}

/// `None` unless the template gives the very bytes where it was aligned.
pub fn confirmed(
    layer: &KeyLayer,
    template: &Template,
    found: Match,
    query: &Query,
) -> Option<Candidate> {
    let text = query.text.text;
    let weight: usize = template.fixed.iter().map(|it| weight(&it.text)).sum();
    if !found.is_whole || weight < LEAST_WEIGHT_ALONE {
        return None;
    }
    // An application on Windows may send CRLF.
    let (range, ending, mut readings) = ["\n", "\r\n"].into_iter().find_map(|ending| {
        let exact = Exact::of(template, layer, ending)?;
        let start = exact.start(text, found.extent().start)?;
        let none = Values::new();
        let mut known = query.bots.values.iter().chain([&none]);
        let (end, readings) = known.find_map(|known| exact.readings(text, start, known))?;
        Some((start..end, ending, readings))
    })?;
    let variables = readings.remove(0);
    let is_alone = text[range.clone()].trim() == text.trim()
        && variables.values().all(|it| !it.value.contains('\n'));
    if weight < LEAST_WEIGHT && !is_alone {
        return None;
    }
    let used = RecoveredUse {
        template: TemplateUse {
            key: layer.key.name.clone(),
            layer: Some(layer.layer()),
            text: Some(found.file.text.replace('\n', ending).into()),
            variables,
            jinja: None,
        },
        other_readings: readings,
    };
    let line = layer.target.as_ref().map(|_| (0, template.first_line()));
    // It is one piece, so no other template is matched in its values.
    let step = Step {
        fixed: 0,
        range: range.clone(),
        lines: line.into_iter().collect(),
    };
    Some(Candidate {
        found: Arc::new(Match {
            name: layer.key.name.clone(),
            range,
            steps: vec![step],
            holes: Vec::new(),
            in_workspace: Some(Arc::new(used)),
            ..found
        }),
        weight,
        needs_support: false,
        is_verbatim: true,
        standing: Standing::Written,
        is_code: false,
        is_template: false,
        is_built: false,
    })
}

/// Drops what is no rival of the workspace's templates: a copy at a layer that is hidden from the
/// `bot`, a replaced text that explains no more than today's do together, and any other file.
pub fn drop_outranked(candidates: &mut Vec<Candidate>, bot: Option<&str>) {
    let own = candidates
        .iter()
        .filter(|it| it.found.in_workspace.is_some());
    let own: Vec<_> = own.map(|it| (it.found.clone(), it.weight)).collect();
    let today = || {
        own.iter()
            .filter(|(found, _)| found.dating == Dating::Known)
    };
    candidates.retain(|one| {
        let range = &one.found.range;
        let Some(used) = &one.found.in_workspace else {
            return !own.iter().any(|(other, _)| overlap(&other.range, range));
        };
        let hides_it = |(other, weight): &(Arc<Match>, usize)| {
            other.in_workspace.as_ref().is_some_and(|higher| {
                (&other.range, *weight, other.dating) == (range, one.weight, one.found.dating)
                    && higher.template.key == used.template.key
                    && higher.template.layer > used.template.layer
                    && (higher.template.layer != Some(Layer::Bot) || bot.is_some())
            })
        };
        let is_needed = one.found.dating == Dating::Known || one.weight > explained(today(), range);
        is_needed && !own.iter().any(hides_it)
    });
}

/// The weight of those that overlap `range`. Where they overlap each other, the heaviest counts.
fn explained<'a>(
    all: impl Iterator<Item = &'a (Arc<Match>, usize)>,
    range: &Range<usize>,
) -> usize {
    let mut all: Vec<_> = all.filter(|(it, _)| overlap(&it.range, range)).collect();
    all.sort_by_key(|(_, weight)| std::cmp::Reverse(*weight));
    let is_free = |index: &usize| {
        let mut heavier = all[..*index].iter();
        !heavier.any(|(other, _)| overlap(&other.range, &all[*index].0.range))
    };
    (0..all.len())
        .filter(is_free)
        .map(|index| all[index].1)
        .sum()
}

/// A template's fixed texts as they are sent, with one variable between each two.
struct Exact {
    literals: Vec<String>,
    names: Vec<String>,
    /// The last variable holds a whole document, such as a conversation.
    ends_with_document: bool,
}

impl Exact {
    /// `None` if two variables stand side by side, since nothing tells where the first ends.
    fn of(template: &Template, layer: &KeyLayer, ending: &str) -> Option<Exact> {
        let literals = template
            .fixed
            .iter()
            .map(|it| it.text.replace('\n', ending));
        let names: Vec<String> = template
            .tags
            .iter()
            .map(|it| it.expression.clone())
            .collect();
        let mut between = template.fixed.iter().take(names.len()).skip(1);
        between.all(|it| !it.text.is_empty()).then(|| Exact {
            literals: literals.collect(),
            ends_with_document: names
                .last()
                .is_some_and(|it| layer.key.required.contains(it)),
            names,
        })
    }

    /// Where the template begins, if its first fixed word is at `word`.
    fn start(&self, text: &str, word: usize) -> Option<usize> {
        let first = self.literals.iter().position(|it| !it.trim().is_empty())?;
        if first == 0 {
            let is_margin = text[line_start(text, word)..word]
                .trim_matches([' ', '\t'])
                .is_empty();
            return (is_margin && text[word..].starts_with(&self.literals[0])).then_some(word);
        }
        let literal = &self.literals[first];
        let margin = &literal[..literal.len() - literal.trim_ascii_start().len()];
        let mut at = text[..word].strip_suffix(margin)?.len();
        for blank in self.literals[1..first].iter().rev() {
            at = text[..at].rfind(blank.as_str())?;
        }
        Some(line_start(text, at))
    }

    /// Where the template at `start` ends, and each way in which its variables can share that text.
    fn readings(&self, text: &str, start: usize, known: &Values) -> Option<(usize, Vec<Values>)> {
        let (end, first) = self.read(text, start, known, None)?;
        let stretched = (0..self.names.len().min(MOST_STRETCHED))
            .filter_map(|index| self.read(&text[..end], start, known, Some(index)));
        let others = stretched.filter(|(other_end, other)| *other_end == end && *other != first);
        let others: Vec<Values> = others.map(|(_, other)| other).collect();
        Some((end, [vec![first], others].concat()))
    }

    /// Where the template that begins at `start` ends, and its values. The last line is whole, and
    /// each value is as short as it can be, but for the `stretched` one, which takes its next choice.
    fn read(
        &self,
        text: &str,
        start: usize,
        known: &Values,
        stretched: Option<usize>,
    ) -> Option<(usize, Values)> {
        let closes_line = |at: usize| {
            let after = text[at..].trim_start_matches([' ', '\t']);
            after.is_empty() || after.starts_with(['\r', '\n'])
        };
        let mut variables = Values::new();
        let mut at = start + self.literals[0].len();
        for (index, (name, literal)) in self.names.iter().zip(&self.literals[1..]).enumerate() {
            let (rest, given) = (&text[at..], |name| {
                variables
                    .get(name)
                    .or(known.get(name))
                    .map(|given| given.value.as_str())
            });
            let goes_on = |length: &usize| match self.names.get(index + 1) {
                Some(next) => given(next)
                    .is_none_or(|value| rest[length + literal.len()..].starts_with(value)),
                None => closes_line(at + length + literal.len()),
            };
            let length = match given(name) {
                Some(value) => rest
                    .strip_prefix(value)?
                    .starts_with(literal)
                    .then_some(value.len())?,
                None if literal.is_empty() && self.ends_with_document => rest.trim_end().len(),
                None if literal.is_empty() => rest.find(['\r', '\n']).unwrap_or(rest.len()),
                None => rest
                    .match_indices(literal)
                    .map(|(length, _)| length)
                    .filter(goes_on)
                    .nth(usize::from(stretched == Some(index)))?,
            };
            // A name or description that runs over lines has swallowed text from elsewhere.
            if name.starts_with("bot_") && given(name).is_none() && rest[..length].contains('\n') {
                return None;
            }
            variables.insert(
                name.clone(),
                Variable {
                    value: rest[..length].into(),
                    trust: None,
                },
            );
            at += length + literal.len();
        }
        closes_line(at).then_some((at, variables))
    }
}
