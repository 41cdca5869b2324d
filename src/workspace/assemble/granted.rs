//! The tools and skills that a bot has gained since one of its turns was assembled.

use rustc_hash::FxHashSet;

use super::proposal::id_in;
use super::{skills, tools};
use crate::model::{Area, Role, Section, SectionId, SectionKind, Turn};
use crate::workspace::formats::Producer;
use crate::workspace::{Skill, ToolSpec, Workspace};

impl Workspace {
    /// The ids of those that the turn's mode could send today. An assembled turn has a row for every
    /// tool and skill, so one is new if it has none, or was dropped as not being the bot's.
    pub(crate) fn granted_since(&self, turn: &Turn) -> Option<Vec<SectionId>> {
        let bot = self.bot(self.recorded_bot(turn.bot.as_deref()?)?).ok()?;
        let mut metadata = turn.exchange.metadata.iter();
        let (_, mode) = metadata.find(|(name, _)| name == "mode" && turn.recorded.is_some())?;
        let mode = self.settings().pipeline(mode).ok()?;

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
}

fn was_not_the_bots(row: &Section) -> bool {
    let reason = row.reason.as_ref().map_or("", |reason| &reason.value);
    reason.ends_with(tools::NOT_PERMITTED) || reason == skills::NOT_LISTED
}
