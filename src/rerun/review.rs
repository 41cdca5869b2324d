//! What a rerun changed, worked out from the recording and the new trace.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::analysis::{Difference, Moments};
use crate::filter::Filter;
use crate::model::{Name, Role, Section, Served, Trace, Turn, TurnId};
use crate::provider::spans;
use crate::results::Rate;
use crate::secrets::redact::Redactor;
use crate::text::escapes::escaped;
use crate::text::likeness::shared_start;

#[derive(Serialize)]
pub struct Review {
    pub calls: Vec<Call>,
    /// The recorded turns that were not made again.
    pub missing: Vec<TurnId>,
    pub when: Option<When>,
    /// The routes of requests for embeddings and the like that the recording lacks.
    pub unanswered: Vec<String>,
    #[serde(skip)]
    pub(super) old: Trace,
    #[serde(skip)]
    pub(super) new: Trace,
}

/// One call of the new run.
#[derive(Serialize)]
pub struct Call {
    pub turn: TurnId,
    pub recorded: Option<TurnId>,
    pub served: Served,
    pub changes: Vec<Difference>,
    /// Another recorded call fits it as well.
    #[serde(rename = "guessed")]
    pub is_guess: bool,
    #[serde(skip)]
    pub differs: bool,
    #[serde(skip)]
    pub has_ticks: bool,
}

/// How many replies a filter holds for.
#[derive(Serialize)]
pub struct When {
    #[serde(skip)]
    pub filter: String,
    pub before: Rate,
    pub after: Rate,
}

impl Review {
    /// Both traces are as they were read. Matching may cut two versions of a text into other rows.
    pub fn of(old: &Trace, new: &Trace, when: Option<&Filter>) -> Review {
        let marked = || (new.turns.iter()).filter_map(|it| Some((it, it.exchange.rerun.as_ref()?)));
        // A call that came unchanged took its pair back from any that had it before.
        let mut pairs: FxHashMap<usize, &Turn> = FxHashMap::default();
        for (turn, mark) in marked() {
            let Some(number) = mark.recorded else {
                continue;
            };
            if mark.differs_in.is_none() || !pairs.contains_key(&number) {
                pairs.insert(number, turn);
            }
        }
        let starts = [old, new].map(|run| run.turns.iter().filter_map(|it| time_of(it)).min());
        let mut after_live = FxHashSet::default();
        let mut calls = Vec::new();
        for (turn, mark) in marked() {
            let number = mark.recorded.filter(|it| pairs[it].id == turn.id);
            let pair = number.and_then(|number| old.numbered(number).ok());
            let before = pair.and_then(|pair| pair.predecessor);
            let follows_live = before.is_some_and(|id| after_live.contains(&id));
            after_live.extend(pair.filter(|_| mark.served == Served::Live).map(|it| it.id));
            let mut changes = match (pair, &mark.differs_in) {
                (Some(pair), Some(field)) => changes(pair, turn, field, starts, follows_live),
                _ => Vec::new(),
            };
            changes.extend(
                pair.into_iter()
                    .flat_map(|pair| beside_the_body(pair, turn)),
            );
            let differs = pair.is_none() || mark.differs_in.is_some() || !changes.is_empty();
            calls.push(Call {
                turn: turn.id,
                recorded: pair.map(|pair| pair.id),
                served: mark.served,
                changes,
                is_guess: mark.is_guess && pair.is_some(),
                differs,
                has_ticks: mark.has_ticks,
            });
        }
        let ids = old.turns.iter().map(|turn| turn.id);
        Review {
            calls,
            missing: ids.filter(|id| !pairs.contains_key(&id.number())).collect(),
            when: when.map(|filter| When {
                filter: filter.to_string(),
                before: rate(filter, old),
                after: rate(filter, new),
            }),
            unanswered: Vec::new(),
            old: old.clone(),
            new: new.clone(),
        }
    }

    pub fn is_same(&self) -> bool {
        let is_whole = self.missing.is_empty() && self.unanswered.is_empty();
        is_whole && self.calls.iter().all(|call| !call.differs)
    }

    /// Whether a recorded call was not made again, or the last call got no reply.
    pub fn is_unfinished(&self) -> bool {
        let last = self.new.turns.last();
        !self.missing.is_empty() || last.is_some_and(|turn| turn.error.is_some())
    }

    pub fn has_changes(&self) -> bool {
        self.calls.iter().any(|call| !call.changes.is_empty())
    }

    /// Gives each change its file and line, from the same traces with their sources matched.
    pub fn locate(&mut self, old_matched: &Trace, new_matched: &Trace) {
        for call in &mut self.calls {
            let old = call
                .recorded
                .and_then(|id| self.old.get(id).zip(old_matched.get(id)));
            let new = self.new.get(call.turn).zip(new_matched.get(call.turn));
            for change in &mut call.changes {
                let [before, after] = [&change.before, &change.after].map(Option::as_deref);
                let place = |turns: Option<(&Arc<Turn>, &Arc<Turn>)>, text, other| {
                    let (plain, matched) = turns?;
                    let (leaf, offset) =
                        place_of(plain.find(&change.section)?, matched, text?, other)?;
                    Some((leaf.id.to_string(), leaf.source_at(offset)))
                };
                // Text that went has its line only in the recording.
                let in_new = place(new, after, before);
                let source = in_new.clone().or_else(|| place(old, before, after));
                change.source = source.map(|it| it.1).filter(|it| it.line().is_some());
                if let Some((section, _)) = in_new {
                    change.section = section;
                }
            }
        }
    }

    /// Makes each change name its recorded turn, for a reader who has the recording open.
    pub fn number_as_recorded(&mut self) {
        for call in &mut self.calls {
            for change in &mut call.changes {
                change.turns = Vec::from_iter(call.recorded);
            }
        }
    }

    /// Each change once, with the turns that have it.
    pub fn changes(&self) -> Vec<Difference> {
        let all = self.calls.iter().flat_map(|call| &call.changes);
        Difference::gathered(all.cloned())
    }

    /// Takes the run's credentials out, and returns what did that.
    pub fn redact(&mut self) -> Redactor {
        let mut redactor = Redactor::default();
        if !self.is_same() {
            redactor.learn_run(&self.old);
            redactor.learn_run(&self.new);
        }
        for change in self.calls.iter_mut().flat_map(|call| &mut call.changes) {
            change.redact(&redactor);
        }
        redactor
    }
}

fn time_of(turn: &Turn) -> Option<jiff::Timestamp> {
    turn.time.as_ref()?.instant()
}

/// What differs in the version and beta headers, and in Azure's deployment. Only `record` keeps those.
fn beside_the_body(old: &Turn, new: &Turn) -> Vec<Difference> {
    if old.exchange.sent_to.service.is_none() {
        return Vec::new();
    }
    let [before, after] = [old, new].map(|turn| {
        let mut named = turn.exchange.sent_to.headers.clone();
        named.extend(
            turn.exchange
                .deployment()
                .map(|it| ("deployment".into(), it.into())),
        );
        named
    });
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    // A list of betas has no order.
    let differs = |name: &&Name| {
        let values = [&before, &after].map(|it| it.get(*name).map_or("", Name::as_str));
        let [before, after] = values.map(|it| BTreeSet::from_iter(it.split(',').map(str::trim)));
        before != after
    };
    let changed = names.into_iter().filter(differs);
    let difference = |name: &Name| {
        let [before, after] = [&before, &after].map(|it| it.get(name).map(Name::as_str));
        Difference::new(&format!("settings/{name}"), before, after).in_turn(new.id)
    };
    changed.map(difference).collect()
}

/// What differs besides clocks and ids. After a reply of the model's own, the history differs as a
/// matter of course, so only what the application wrote counts.
fn changes(
    old: &Turn,
    new: &Turn,
    field: &str,
    starts: [Option<jiff::Timestamp>; 2],
    follows_live: bool,
) -> Vec<Difference> {
    let moments = Moments {
        calls: [old, new].map(time_of),
        starts,
    };
    let mut changes = Difference::between(old, new);
    let mut in_values = Vec::new();
    changes.retain_mut(|change| {
        let leaf = new.find(&change.section).or(old.find(&change.section));
        let is_result = leaf.is_some_and(|leaf| leaf.is_tool_result());
        let is_models = leaf.is_some_and(|leaf| leaf.role == Role::Assistant);
        if change.section.starts_with("settings/stream")
            || (follows_live && (is_models || is_result))
        {
            return false;
        }
        match (&mut change.before, &change.after) {
            (Some(before), Some(after))
                if before != after && change.section != "settings/model" =>
            {
                let forward = moments.brought_forward(before, after, is_result);
                if forward == *after {
                    in_values.push(change.clone());
                    return false;
                }
                *before = forward;
                true
            }
            _ => true,
        }
    });
    // The request differs, so a value that looks like a clock or an id was found in a file.
    if changes.is_empty() && !follows_live {
        changes = in_values;
    }
    if changes.is_empty() && !follows_live {
        changes.push(Difference::outside_text(field, new.id));
    }
    changes
}

/// The matched leaf, and the offset in it, where `text` of a plain leaf first departs from `other`.
fn place_of<'a>(
    plain: &Section,
    matched: &'a Turn,
    text: &str,
    other: Option<&str>,
) -> Option<(&'a Arc<Section>, usize)> {
    let same = shared_start(text, other.unwrap_or_default());
    // The last word of a text is still that text's.
    let same = text.floor_char_boundary(same.min(text.len().saturating_sub(1)));
    if plain.is_tool_definition() {
        let leaf = matched.find(&plain.id)?;
        let start = leaf.text.find(&escaped(text))?;
        return Some((leaf, start + escaped(&text[..same]).len()));
    }
    let whole = &plain.part.as_ref()?.text;
    let at = whole.find(text)? + same;
    let is_of_it =
        |leaf: &&Arc<Section>| leaf.part.as_ref().is_some_and(|part| part.text == *whole);
    let leaves: Vec<_> = matched.sent_leaves().filter(is_of_it).collect();
    let span = spans(matched, &leaves)
        .into_iter()
        .find(|it| it.range.end > at)?;
    Some((span.leaf, at.saturating_sub(span.range.start)))
}

/// Among the replies that are the model's answers to their own requests.
fn rate(filter: &Filter, run: &Trace) -> Rate {
    let mut rate = Rate::default();
    for turn in &run.turns {
        if turn.error.is_none() && turn.reply.is_some() && !turn.is_stale() {
            rate += Rate {
                hits: filter.holds(turn).into(),
                of: 1,
            };
        }
    }
    rate
}
