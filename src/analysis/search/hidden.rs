//! Search in the template layers that lost to the one that was sent.

use rustc_hash::FxHashMap;

use super::{Found, Search};
use crate::model::{Name, Source, TemplateUse, Text, Trace};
use crate::workspace::{Winner, Workspace};

impl<'a> Search<'a> {
    pub(super) fn hidden_layers(&mut self, trace: &'a Trace, workspace: &Workspace) {
        let mut known = FxHashMap::default();
        for turn in &trace.turns {
            for (leaf, template) in turn.templated() {
                let layers = known.entry((&template.key, template.layer, &turn.bot));
                let layers = layers.or_insert_with(|| {
                    hidden(workspace, template, turn.bot.as_deref()).unwrap_or_default()
                });
                for (text, source, reason) in layers.iter() {
                    let Some(range) = self.first(text) else {
                        continue;
                    };
                    // The recorder may have listed the layer itself, as a dropped section.
                    if self.first(&leaf.text).is_none()
                        && !turn.leaves().any(|listed| listed.text == *text)
                    {
                        let hit = self.hits.add(
                            turn,
                            &leaf.id,
                            Found::Overridden,
                            Some(reason),
                            text,
                            range,
                        );
                        hit.source.get_or_insert_with(|| source.clone());
                    }
                }
            }
        }
    }
}

/// The text of each hidden layer, highest first, its file, and what hid it.
fn hidden(
    workspace: &Workspace,
    template: &TemplateUse,
    bot: Option<&str>,
) -> Option<Vec<(Text, Source, Name)>> {
    let (layers, hider) = workspace.hidden_by(template, bot)?;
    let described = |layer: Winner| {
        let source = layer.source();
        let reason = format!("{source} is hidden by {hider}");
        (layer.text, Source::from(&*source), reason.into())
    };
    Some(layers.into_iter().map(described).collect())
}
