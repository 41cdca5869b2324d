//! Finds a workspace's templates in a text, at whichever layer, and recovers their variables.

use std::collections::BTreeSet;
use std::ops::Range;

use super::squeezed::weight;
use super::{Mark, Origin, overlap};
use crate::model::{Layer, Name, Source, TemplateUse, Text, Values, Variable};
use crate::workspace::{Bot, Key, Target, Workspace};

/// How much fixed text a template needs to be recognised within a text, and as the whole of one.
const LEAST_WEIGHT: usize = 24;
const LEAST_WEIGHT_ALONE: usize = 14;
/// How often one template is looked for in one text.
const MOST_TRIES: usize = 16;
/// How many of a template's variables are tried for a second reading.
const MOST_STRETCHED: usize = 32;

#[derive(Default)]
pub struct Templates {
    /// What each bot gives its own variables.
    bots: Vec<Values>,
    patterns: Vec<Pattern>,
    /// What overrides said before they were saved over or reset.
    replaced: Vec<Pattern>,
    workspace: Option<Workspace>,
}

struct Pattern {
    template: TemplateUse,
    source: Name,
    bot: Option<Name>,
    /// The fixed text. There is one variable between each two.
    literals: Vec<String>,
    names: Vec<String>,
    /// The last variable holds a whole document, such as a conversation.
    ends_with_document: bool,
    weight: usize,
}

struct Found<'a> {
    pattern: &'a Pattern,
    range: Range<usize>,
    variables: Values,
    others: Vec<Values>,
}

impl Templates {
    pub fn of(workspace: &Workspace, replaced: &[(Target, String)]) -> Templates {
        let of_file = |target: &Target, text: &str| {
            Some(Pattern::of(
                workspace.key_of(target)?,
                Some(target),
                text.trim_end_matches('\n'),
            ))
        };
        let defaults = workspace
            .keys()
            .iter()
            .map(|key| Pattern::of(key, None, &key.default));
        let files = workspace
            .paths()
            .filter_map(|path| of_file(&Target::at(path), workspace.text(path)?));
        Templates {
            bots: workspace.bots().iter().map(Bot::values).collect(),
            patterns: defaults.chain(files).flatten().collect(),
            replaced: replaced
                .iter()
                .filter_map(|(target, text)| of_file(target, text))
                .flatten()
                .collect(),
            workspace: Some(workspace.clone()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// A replaced text counts only where it explains more than today's templates do together.
    pub fn find(&self, text: &str, bot: Option<&str>) -> Vec<Mark> {
        let bot = self
            .workspace
            .as_ref()
            .zip(bot)
            .and_then(|(workspace, bot)| workspace.recorded_bot(bot));
        let mut marks = self.best(&self.patterns, text, bot);
        for (weight, old) in self.best(&self.replaced, text, bot) {
            let displaces = |(_, mark): &(usize, Mark)| overlap(&mark.range, &old.range);
            if weight
                > marks
                    .iter()
                    .filter(|mark| displaces(mark))
                    .map(|(weight, _)| weight)
                    .sum()
            {
                marks.retain(|mark| !displaces(mark));
                marks.push((weight, old));
            }
        }
        marks.into_iter().map(|(_, mark)| mark).collect()
    }

    /// Each match with its weight. Where two overlap, more fixed text wins, and equals are candidates.
    fn best(&self, patterns: &[Pattern], text: &str, bot: Option<&str>) -> Vec<(usize, Mark)> {
        let eligible = patterns.iter().filter(|pattern| {
            bot.is_none() || pattern.bot.is_none() || pattern.bot.as_deref() == bot
        });
        let mut found: Vec<Found> = eligible
            .flat_map(|pattern| pattern.find(text, &self.bots))
            .collect();
        found.sort_by_key(|found| {
            std::cmp::Reverse((found.pattern.weight, found.pattern.template.layer))
        });
        let mut marks: Vec<(usize, Mark)> = Vec::new();
        for best in &found {
            if marks
                .iter()
                .any(|(_, mark)| overlap(&mark.range, &best.range))
            {
                continue;
            }
            // A copy of a key's text at a lower layer is no rival: it is hidden.
            let is_hidden = |other: &Pattern| {
                let (ours, theirs) = (&best.pattern.template, &other.template);
                ours.key == theirs.key
                    && theirs.layer < ours.layer
                    && (ours.layer != Some(Layer::Bot) || bot.is_some())
            };
            let rivals = found.iter().filter(|other| {
                other.pattern.weight == best.pattern.weight && other.range == best.range
            });
            // One file may have had the same text several times.
            let places: BTreeSet<Name> = rivals
                .filter(|other| !is_hidden(other.pattern))
                .map(|other| other.pattern.source.clone())
                .collect();
            let template = TemplateUse {
                variables: best.variables.clone(),
                ..best.pattern.template.clone()
            };
            let mark = Mark {
                range: best.range.clone(),
                origin: Origin::Workspace(template, best.others.clone()),
                places: places.iter().map(|place| Source::from(&**place)).collect(),
            };
            marks.push((best.pattern.weight, mark));
        }
        marks
    }
}

impl Pattern {
    /// A pattern for each kind of line ending, since an application on Windows may send CRLF.
    fn of(key: &Key, target: Option<&Target>, text: &str) -> Vec<Pattern> {
        let windows = text.contains('\n').then(|| text.replace('\n', "\r\n"));
        [text.to_owned()]
            .into_iter()
            .chain(windows)
            .filter_map(|text| Pattern::new(key, target, text.into()))
            .collect()
    }

    fn new(key: &Key, target: Option<&Target>, text: Text) -> Option<Pattern> {
        let (mut literals, mut names, mut copied) = (Vec::new(), Vec::new(), 0);
        let body = text.trim();
        for slot in key.variables_in(body, matches!(target, Some(Target::Advanced { .. }))) {
            literals.push(body[copied..slot.range.start].to_owned());
            names.push(slot.name.to_owned());
            copied = slot.range.end;
        }
        literals.push(body[copied..].to_owned());
        let weight = literals.iter().map(|literal| weight(literal)).sum();
        // Nothing tells where one of two adjacent variables ends.
        if weight < LEAST_WEIGHT_ALONE
            || literals
                .iter()
                .take(names.len())
                .skip(1)
                .any(String::is_empty)
        {
            return None;
        }
        let bot = target.and_then(Target::bot).map(Name::from);
        let layer = if target.is_none() {
            Layer::Default
        } else if bot.is_some() {
            Layer::Bot
        } else {
            Layer::Workspace
        };
        let line = text[..text.len() - text.trim_start().len()]
            .matches('\n')
            .count()
            + 1;
        Some(Pattern {
            source: target
                .map_or(format!("built-in {}", key.name), |target| {
                    format!("{}:{line}", target.path())
                })
                .into(),
            ends_with_document: names.last().is_some_and(|name| key.required.contains(name)),
            template: TemplateUse {
                key: key.name.clone(),
                layer: Some(layer),
                text: Some(text),
                ..TemplateUse::default()
            },
            bot,
            literals,
            names,
            weight,
        })
    }

    /// `bots` are the values that each bot would give; they are tried before any guess.
    fn find<'a>(&'a self, text: &str, bots: &[Values]) -> Vec<Found<'a>> {
        let longest = self
            .literals
            .iter()
            .enumerate()
            .max_by_key(|(_, literal)| literal.len());
        let Some((anchor, literal)) = longest else {
            return Vec::new();
        };
        let places =
            memchr::memmem::find_iter(text.as_bytes(), literal.as_bytes()).take(MOST_TRIES);
        let read = |start| {
            bots.iter()
                .chain([&Values::new()])
                .find_map(|known| self.readings(text, start, known))
        };
        let mut found: Vec<Found> = places
            .filter_map(|at| read(self.start(text, anchor, at)?))
            .collect();
        found.retain(|found| {
            let is_alone = || {
                text[found.range.clone()].trim() == text.trim()
                    && found
                        .variables
                        .values()
                        .all(|value| !value.value.contains('\n'))
            };
            self.weight >= LEAST_WEIGHT || is_alone()
        });
        found.dedup_by(|a, b| a.range == b.range);
        found
    }

    /// The nearest start of a line from which the template can reach its literal `anchor` at `at`.
    fn start(&self, text: &str, anchor: usize, mut at: usize) -> Option<usize> {
        let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
        let opens_line = |at: &usize| {
            let before = text[..*at].trim_end_matches([' ', '\t']);
            before.is_empty() || before.ends_with('\n')
        };
        for literal in self.literals[..anchor].iter().skip(1).rev() {
            at = text[..at].rfind(literal.as_str())?;
        }
        match self.literals[0].as_str() {
            "" => Some(line_start(at)),
            _ if anchor == 0 => Some(at).filter(opens_line),
            first => text[..at]
                .rmatch_indices(first)
                .map(|(at, _)| at)
                .find(opens_line),
        }
    }

    /// The template at `start`, with the other ways in which its variables could share the same text.
    fn readings(&self, text: &str, start: usize, known: &Values) -> Option<Found<'_>> {
        let (end, variables) = self.read(text, start, known, None)?;
        let stretched = (0..self.names.len().min(MOST_STRETCHED))
            .filter_map(|index| self.read(&text[..end], start, known, Some(index)));
        let others =
            stretched.filter(|(other_end, other)| *other_end == end && *other != variables);
        Some(Found {
            pattern: self,
            range: start..end,
            others: others.map(|(_, other)| other).collect(),
            variables,
        })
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
