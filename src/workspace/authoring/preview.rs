//! Where an edit of a key can be seen.

use super::Target;
use crate::workspace::formats::{Pipeline, Step};
use crate::workspace::{Key, Selection, Workspace};

#[doc(hidden)]
impl Workspace {
    /// The selection that is nearest to `now` and sends the target's key: with a mode that has a step
    /// for it, and with that step's condition met. `None` if `now` does already, or nothing would.
    pub fn selection_showing(&self, target: &Target, now: &Selection) -> Option<Selection> {
        let key = self.key(target.overridden_key()?).ok()?;
        let mut selection = now.clone();
        if self.step_in(&selection, key).is_none() {
            let mut pipelines = self.settings().pipelines.iter();
            let mode = &pipelines.find(|pipeline| pipeline.uses(&key.name))?.name;
            // Prefer a scenario written for that mode, as it has the values that the key needs.
            let scenario = self.scenarios().iter().find(|scenario| {
                scenario.mode.as_ref() == Some(mode)
                    && (scenario.bot.is_none() || scenario.bot == now.bot)
            });
            selection.scenario = scenario
                .map(|scenario| scenario.name.clone())
                .or(selection.scenario);
            selection.mode = Some(mode.clone());
        }
        if let Some(when) = &self.step_in(&selection, key)?.when
            && !self.meets(when, &self.inputs(&selection).ok()?)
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
        let scenario = self.inputs(selection).ok()?;
        self.pipeline_for(&scenario, &self.bot_in(&scenario)).ok()
    }
}
