//! The tools and skills that a bot has gained since one of its turns was assembled.

use rustc_hash::FxHashSet;

use super::proposal::id_in;
use super::{skills, tools};
use crate::model::{Area, Section, SectionId, Turn};
use crate::workspace::Workspace;
use crate::workspace::formats::Producer;

impl Workspace {
    /// The ids of those that the turn's mode could send today. An assembled turn has a row for every
    /// tool and skill, so one is new if it has none, or was dropped as not being the bot's.
    pub(crate) fn granted_since(&self, turn: &Turn) -> Option<Vec<SectionId>> {
        let bot = self.bot(self.recorded_bot(turn.bot.as_deref()?)?).ok()?;
        let mut metadata = turn.exchange.metadata.iter();
        let (_, mode) = metadata.find(|(name, _)| name == "mode" && turn.recorded.is_some())?;
        let mode = self.settings().pipeline(mode).ok()?;

        let tools = self.tools().iter();
        let tools = tools.filter(|tool| !mode.internal && bot.permits(&tool.name));
        let skills = self.skills().iter().filter(|it| match bot.lists(&it.name) {
            Some(true) => mode.has(Producer::Skills) || mode.has(Producer::RoutedSkills),
            Some(false) => false,
            None => mode.has(Producer::RoutedSkills),
        });
        let rows = turn.leaves().filter(|row| !was_not_the_bots(row));
        let had: FxHashSet<&str> = rows.map(|row| &*row.id).collect();
        let ids = tools.map(|tool| id_in(Area::Tools, &tool.name));
        let ids = ids.chain(skills.map(|skill| skills::id_of(skill).into()));
        Some(ids.filter(|id| !had.contains(id.as_str())).collect())
    }
}

fn was_not_the_bots(row: &Section) -> bool {
    let reason = row.reason.as_ref().map_or("", |reason| &reason.value);
    reason.ends_with(tools::NOT_PERMITTED) || reason == skills::NOT_LISTED
}
