//! Where an edit of a key can be seen.

use super::Impact;
use crate::workspace::formats::{Pipeline, Step};
use crate::workspace::{Key, Selection};

impl Impact<'_> {
    /// The selection that is nearest to `now` and sends the target's key: with a mode that has a step
    /// for it, and with that step's condition met. `None` if `now` does already, or nothing would.
    pub fn selection_showing(&self, now: &Selection) -> Option<Selection> {
        let Impact { workspace, target } = *self;
        let key = workspace.key(target.overridden_key()?).ok()?;
        let mut selection = now.clone();
        if self.step_in(&selection, key).is_none() {
            let mut pipelines = workspace.settings().pipelines.iter();
            let mode = &pipelines.find(|pipeline| pipeline.uses(&key.name))?.name;
            // Prefer a scenario written for that mode, as it has the values that the key needs.
            let scenario = workspace.scenarios().iter().find(|scenario| {
                scenario.mode.as_ref() == Some(mode)
                    && (scenario.bot.is_none() || scenario.bot == now.bot)
            });
            selection.scenario = scenario
                .map(|scenario| scenario.name.clone())
                .or(selection.scenario);
            selection.mode = Some(mode.clone());
        }
        if let Some(when) = &self.step_in(&selection, key)?.when
            && !workspace.meets(when, &workspace.inputs(&selection).ok()?)
        {
            selection.assumed = Some(when.to_string());
        }
        (selection != *now).then_some(selection)
    }

    fn step_in(&self, selection: &Selection, key: &Key) -> Option<&Step> {
        let mut steps = self.pipeline_of(selection)?.sections.iter();
        steps.find(|step| step.key.as_deref() == Some(&*key.name))
    }

    fn pipeline_of(&self, selection: &Selection) -> Option<&Pipeline> {
        let workspace = self.workspace;
        let scenario = workspace.inputs(selection).ok()?;
        workspace
            .pipeline_for(&scenario, &workspace.bot_in(&scenario))
            .ok()
    }
}
