//! What differs between two requests: by section, down to the sentence or the field.

pub(super) mod fields;

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Change, Delta, LeafChange, SettingChange};
use crate::display;
use crate::memo::OrderedMap;
use crate::model::{Section, SectionId, Source, Turn, TurnId, hash_of};
use crate::report::{Report, Target, Tone};
use crate::secrets::redact::Redactor;
use crate::text::diff::{DiffTag, edits_by_landmarks};
use crate::text::{
    Edit,
    likeness::{SLOT, shared_start},
    sentences, word_diff,
};

/// One thing that the application now tells the model differently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// A section's id, or `settings/` and a setting's name.
    pub section: String,
    /// The field within a tool or a setting, such as `parameters.properties.amount.description`.
    pub path: Option<String>,
    pub change: Change,
    /// The sentences or the value. Both have `{}` where the turns of a run differ.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The file and line of the newer text, where it was matched or recorded.
    pub source: Option<Source>,
    /// The agent's name or its prompt's first words, if the run as a whole does not show the change.
    pub agent: Option<String>,
    /// Turns of the newer run that show it, ascending.
    #[serde(skip)]
    pub turns: Vec<TurnId>,
}

impl Difference {
    /// Everything that differs between two requests: in their sections, then in their settings.
    pub fn between(old: &Turn, new: &Turn) -> Vec<Difference> {
        let mut found = Difference::in_sections(old, new);
        for setting in SettingChange::between(old, new) {
            let [before, after] = [&setting.before, &setting.after]
                .map(|value| Vec::from_iter(Some(value).filter(|value| !value.is_null())));
            let section = format!("settings/{}", setting.setting);
            let differences = fields::differences(&section, &before, &after).into_iter();
            found.extend(differences.map(|it| it.in_turn(new.id)));
        }
        found
    }

    pub(super) fn in_sections(old: &Turn, new: &Turn) -> Vec<Difference> {
        let mut found = Vec::new();
        for LeafChange { leaf, change, old } in Delta::between(old, new).changes {
            let whole = |before: bool, after: bool| {
                let [before, after] = [before, after].map(|has| has.then_some(&*leaf.text));
                Difference::new(&leaf.id, before, after)
            };
            match (change, &old) {
                (Change::Changed, Some(old)) => found.extend(Difference::in_leaf(old, &leaf)),
                (Change::Removed, _) => found.push(whole(true, false)),
                (Change::Moved, _) => found.push(whole(true, true).moved().written_at(&leaf, 0)),
                _ => found.push(whole(false, true).written_at(&leaf, 0)),
            }
        }
        found.into_iter().map(|it| it.in_turn(new.id)).collect()
    }

    /// For a field of a request that differs in no text, as when a cache marker has moved.
    pub fn outside_text(field: &str, turn: TurnId) -> Difference {
        let remark = "Its JSON differs, but no text does.";
        Difference::new(field, Some(remark), Some(remark)).in_turn(turn)
    }

    /// Each difference once, with the turns of all its copies. The same words changed at the same line
    /// of a file are one difference, whatever was filled in round them.
    pub fn gathered(all: impl IntoIterator<Item = Difference>) -> Vec<Difference> {
        let mut distinct: OrderedMap<_, Difference> = OrderedMap::default();
        for mut difference in all {
            let turns = std::mem::take(&mut difference.turns);
            let first = distinct.entry(difference.identity()).or_insert(difference);
            first.turns.extend(turns);
        }
        for difference in distinct.values_mut() {
            difference.turns.sort_unstable();
            difference.turns.dedup();
        }
        distinct.into_values().collect()
    }

    /// Redact before [`Difference::write`], which cuts the texts into words.
    pub fn redact(&mut self, redactor: &Redactor) {
        let texts = [
            &mut self.path,
            &mut self.before,
            &mut self.after,
            &mut self.agent,
        ];
        for text in texts.into_iter().flatten().chain([&mut self.section]) {
            *text = redactor.text(text).into_owned();
        }
    }

    /// Adds a line that says where it is, and the text under it. `names_turns` adds those to the line.
    pub fn write(&self, names_turns: bool, report: &mut Report) {
        let change = self.change;
        let mut title = vec![format!("{} {}", change.sign(), self.section)];
        title.extend(self.path.clone());
        title.push(change.as_str().to_owned());
        title.extend(self.agent.as_ref().map(|agent| format!("for {agent}")));
        title.extend(self.source.as_ref().map(Source::to_string));
        title.extend(names_turns.then(|| display::turns(&self.turns)));
        let target = Target::of(&self.turns, Some(SectionId::from(&*self.section)));
        report
            .line(change.tone(), title.join("  "))
            .pointing_at(target);
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or_default());
        match change {
            _ if before.is_empty() && after.is_empty() => report,
            Change::Added => report.quote_after("    + ", Tone::Good, after),
            Change::Removed => report.quote_after("    - ", Tone::Bad, before),
            _ if before == after => report.quote(Tone::Text, after),
            _ => report.quote_change(before, after),
        };
    }

    pub fn new(section: &str, before: Option<&str>, after: Option<&str>) -> Difference {
        let change = match (before, after) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            _ => Change::Changed,
        };
        let [before, after] = [before, after].map(|text| Some(text?.replace(SLOT, "{}")));
        Difference {
            section: section.to_owned(),
            path: None,
            change,
            before,
            after,
            source: None,
            agent: None,
            turns: Vec::new(),
        }
    }

    pub(super) fn at_path(self, path: &str) -> Difference {
        let path = (!path.is_empty()).then(|| path.to_owned());
        Difference { path, ..self }
    }

    pub fn in_turn(self, turn: TurnId) -> Difference {
        let turns = vec![turn];
        Difference { turns, ..self }
    }

    pub(super) fn moved(self) -> Difference {
        Difference {
            change: Change::Moved,
            ..self
        }
    }

    /// With the source of this byte of the newer leaf.
    pub(super) fn written_at(self, leaf: &Section, offset: usize) -> Difference {
        let source = Some(leaf.source_at(offset)).filter(|source| source.path().is_some());
        Difference { source, ..self }
    }

    /// With the source of the changed words, where the newer definition has them.
    pub(super) fn written_in_tool(self, leaf: &Section) -> Difference {
        let Some(after) = &self.after else {
            return self;
        };
        let json = |text: &str| Value::from(text).to_string();
        let same = &after[..shared_start(self.before.as_deref().unwrap_or_default(), after)];
        match leaf.text.find(&json(after)) {
            Some(start) => {
                let offset = start + json(same).len() - 1;
                self.written_at(leaf, offset)
            }
            None => self,
        }
    }

    fn in_leaf(old: &Arc<Section>, new: &Arc<Section>) -> Vec<Difference> {
        let [old_tool, new_tool] =
            [old, new].map(|it| Some(fields::of_tool(it.part.as_ref()?.definition()?)));
        let mut found: Vec<_> = match old_tool.zip(new_tool) {
            Some((old, tool)) => fields::in_tool(&new.id, &[&old], &[&tool])
                .into_iter()
                .map(|difference| difference.written_in_tool(new))
                .collect(),
            None => changed_sentences(&old.text, &new.text)
                .into_iter()
                .map(|[before, after]| {
                    let start = after.start;
                    let [before, after] = [&old.text[before], &new.text[after]];
                    let offset = start + shared_start(before, after);
                    Difference::in_text(&new.id, before, after).written_at(new, offset)
                })
                .collect(),
        };
        if old.role != new.role {
            let [before, after] = [old, new].map(|leaf| Some(leaf.role.as_str()));
            found.push(Difference::new(&new.id, before, after).at_path("role"));
        }
        // Such as another image, or a definition that is written in another way.
        if found.is_empty() {
            found.push(Difference::new(&new.id, Some(&old.text), Some(&new.text)));
        }
        found
    }

    /// White space at the ends is left out, unless it is all that differs.
    pub(super) fn in_text(section: &str, before: &str, after: &str) -> Difference {
        let mut texts = [before.trim(), after.trim()];
        if texts[0] == texts[1] {
            texts = [before, after];
        }
        let [before, after] = texts.map(|text| Some(text).filter(|text| !text.is_empty()));
        Difference::new(section, before, after)
    }

    fn identity(&self) -> u64 {
        let texts = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        let what = match self.source.as_ref().and_then(Source::line) {
            Some(_) if self.change == Change::Changed => {
                let pieces = word_diff(texts[0], texts[1]).into_iter();
                let changed = pieces.filter(|piece| piece.edit != Edit::Equal);
                hash_of(changed.map(|piece| piece.text).collect::<Vec<_>>())
            }
            _ => hash_of(texts),
        };
        // A line's text may stand in another message in each call.
        let section = self.source.as_ref().and_then(Source::line).is_none();
        hash_of((
            section.then_some(&self.section),
            &self.path,
            self.change,
            &self.source,
            &self.agent,
            what,
        ))
    }
}

/// The stretches of two texts that differ, in whole sentences with the white space after them.
pub(super) fn changed_sentences(old: &str, new: &str) -> Vec<[Range<usize>; 2]> {
    let cuts = [old, new].map(|text| {
        let starts = sentences(text).into_iter().skip(1).map(|it| it.start);
        Vec::from_iter([0].into_iter().chain(starts).chain([text.len()]))
    });
    let [before, after] = [(old, &cuts[0]), (new, &cuts[1])]
        .map(|(text, cuts)| Vec::from_iter(cuts.windows(2).map(|it| &text[it[0]..it[1]])));
    let bytes = |side: usize, range: Range<usize>| cuts[side][range.start]..cuts[side][range.end];
    let mut found = Vec::new();
    for edit in edits_by_landmarks(&before, &after) {
        match edit.as_tag_tuple() {
            (DiffTag::Equal, ..) => {}
            (_, old, new) if old.len() == new.len() => {
                let pair = |(old, new)| [bytes(0, old..old + 1), bytes(1, new..new + 1)];
                found.extend(old.zip(new).map(pair));
            }
            (_, old, new) => found.push([bytes(0, old), bytes(1, new)]),
        }
    }
    found
}
