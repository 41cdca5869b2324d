//! What would be selected for a turn today that was not when it was assembled.

use rustc_hash::FxHashSet;

use super::condition::{is_unmet, why_it_fails, why_it_holds};
use super::proposal::id_in;
use super::{skills, tools};
use crate::model::{Area, Role, Section, SectionId, SectionKind, Trust, Turn};
use crate::workspace::formats::{Producer, Step};
use crate::workspace::{Skill, ToolSpec, Workspace};

impl Workspace {
    /// The ids of those that the turn's mode could send today. An assembled turn has a row for every
    /// tool and skill, so one is new if it has none, or was dropped as not being the bot's.
    pub(crate) fn granted_since(&self, turn: &Turn) -> Option<Vec<SectionId>> {
        let bot = self.bot(self.recorded_bot(turn.bot.as_deref()?)?).ok()?;
        let mode = self.mode_of(turn)?;

        let rows = turn.leaves().filter(|row| !was_not_the_bots(row));
        let had: FxHashSet<&str> = rows.map(|row| &*row.id).collect();

        let is_asked_for = |skill: &Skill| {
            let is_task = |row: &Section| row.role == Role::User || row.kind == SectionKind::Task;
            (turn.leaves())
                .any(|row| is_task(row) && skills::is_called_for(skill, row.whole_text()))
        };
        let is_chosen = |skill: &Skill| match bot.lists(&skill.name) {
            Some(false) => false,
            listed => {
                (listed.is_some() && mode.has(Producer::Skills))
                    || (mode.has(Producer::RoutedSkills) && is_asked_for(skill))
            }
        };
        let is_offered = |tool: &ToolSpec| {
            let mut needing = self.skills().iter().filter(|it| skills::needs(it, tool));
            !mode.internal
                && bot.permits(&tool.name)
                && (!mode.has(Producer::ScopedTools) || needing.any(is_chosen))
        };

        let mut granted = Vec::new();
        for tool in self.tools() {
            let id = id_in(Area::Tools, &tool.name);
            granted.extend((!had.contains(id.as_str()) && is_offered(tool)).then_some(id));
        }
        for skill in self.skills() {
            let id = SectionId::from(skills::id_of(skill));
            granted.extend((!had.contains(id.as_str()) && is_chosen(skill)).then_some(id));
        }
        Some(granted)
    }

    /// Whether the turn's mode is one of the workspace's own, and has other templates now, or has
    /// them in another order or under a new condition. An assembled turn has a row for each.
    pub(crate) fn has_other_mode_than(&self, turn: &Turn) -> bool {
        let Some(mode) = self.mode_of(turn).filter(|mode| mode.is_own) else {
            return false;
        };
        if mode
            .sections
            .iter()
            .any(|step| has_other_heading(step, turn))
        {
            return true;
        }
        let steps = Vec::from_iter(mode.sections.iter().filter(|step| step.from.is_none()));
        let rows = Vec::from_iter(turn.leaves().filter(|row| row.template().is_some()));
        let places = rows
            .iter()
            .map(|row| steps.iter().position(|step| has_made(step, row)));
        let Some(places) = places.collect::<Option<Vec<_>>>() else {
            return true;
        };
        let in_system = places
            .iter()
            .zip(&rows)
            .filter(|(_, row)| row.role.instructs());
        places.len() != steps.len() || !in_system.is_sorted_by_key(|(place, _)| *place)
    }
}

fn has_made(step: &Step, row: &Section) -> bool {
    let key = row.template().map(|template| &*template.key);
    // Untrusted text is moved out of the instructions.
    let has_its_role = row.role == step.role || row.trust.value == Trust::Untrusted;
    *step.id == *row.id
        && key == Some(step.key.as_deref().unwrap_or_default())
        && (has_its_role || !row.is_sent())
        && has_same_condition(step, row)
}

/// A step that sent nothing shows no heading.
fn has_other_heading(step: &Step, turn: &Turn) -> bool {
    let sent = |id: &str| turn.find(id).filter(|row| row.is_sent());
    let heading = sent(&format!("{}/heading", step.id)).map(|row| row.whole_text().trim());
    let is_known = heading.is_some() || (step.from.is_none() && sent(&step.id).is_some());
    is_known && heading != step.heading.as_deref().map(str::trim)
}

/// The reason of a row says which condition it was sent under, or left out for.
fn has_same_condition(step: &Step, row: &Section) -> bool {
    let reason = row.reason.as_ref().map_or("", |reason| &reason.value);
    match &step.when {
        Some(when) if row.is_sent() => reason.contains(&why_it_holds(when)),
        when if !row.is_sent() && is_unmet(reason) => when
            .as_ref()
            .is_some_and(|when| reason.starts_with(&why_it_fails(when))),
        _ => true,
    }
}

fn was_not_the_bots(row: &Section) -> bool {
    let reason = row.reason.as_ref().map_or("", |reason| &reason.value);
    reason.ends_with(tools::NOT_PERMITTED) || reason == skills::NOT_LISTED
}
