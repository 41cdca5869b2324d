//! Search in the template layers that lost to the one that was sent.

use rustc_hash::FxHashMap;

use super::{Found, Search};
use crate::model::{Layer, Name, Source, TemplateUse, Text, Trace};
use crate::workspace::{Target, Workspace};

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
    let key = workspace.key(&template.key).ok()?;
    let bot = bot.and_then(|bot| workspace.recorded_bot(bot));
    let (layers, winner) = (workspace.layers(key, bot), workspace.winner(key, bot));
    let sent = template.layer.unwrap_or(winner.layer);
    let is_own_prompt = sent == Layer::Bot
        && matches!(
            winner.target,
            Some(Target::System { .. } | Target::Advanced { .. })
        );
    let hider = if sent == winner.layer {
        winner.source()
    } else {
        format!("the {sent} layer")
    };
    let all = [
        (
            Layer::Bot,
            layers.bot,
            workspace.layer(&key.name, bot).path(),
        ),
        (
            Layer::Workspace,
            layers.workspace,
            workspace.layer(&key.name, None).path(),
        ),
        (
            Layer::Default,
            Some(layers.default),
            "the built-in default".to_owned(),
        ),
    ];
    let below = all
        .into_iter()
        .filter(|(layer, ..)| *layer < sent || is_own_prompt);
    Some(
        below
            .filter_map(|(_, text, source)| {
                Some((
                    text?,
                    Source::from(&*source),
                    format!("{source} is hidden by {hider}").into(),
                ))
            })
            .collect(),
    )
}
