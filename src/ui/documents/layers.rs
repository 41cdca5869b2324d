//! A template's layers, and what a reset would uncover.

use super::diff::write_diff;
use crate::Result;
use crate::model::Layer;
use crate::text::visible;
use crate::ui::state::{Document, Writer};
use crate::ui::theme::Tone;
use crate::workspace::{Target, Winner, Workspace};

/// A key's three layers from the top down, each marked against the one below it. Any other target
/// is just its text.
pub fn layers(workspace: &Workspace, target: &Target) -> Document {
    let mut writer = Writer::default();
    let Some((key, bot)) = workspace
        .key_of(target)
        .filter(|_| matches!(target, Target::Key { .. }))
        .map(|key| (key, target.bot()))
    else {
        writer.line(
            Tone::Dim,
            &visible(&format!("{}: {}", target.path(), workspace.reach(target))),
        );
        writer.push(
            Tone::Text,
            &workspace
                .begin(target)
                .map_or_else(|error| error.to_string(), |draft| draft.text),
        );
        return writer.finish();
    };
    let (layers, winner) = (workspace.layers(key, bot), workspace.winner(key, bot));
    let shared = Target::key(&key.name, None);
    let stack = [
        (Layer::Bot, target.path(), layers.bot.as_ref()),
        (Layer::Workspace, shared.path(), layers.workspace.as_ref()),
        (Layer::Default, "built in".to_owned(), Some(&layers.default)),
    ];
    let replaced = winner
        .target
        .as_ref()
        .filter(|own| !matches!(own, Target::Key { .. }));
    if let Some(own) = replaced {
        writer.line(
            Tone::Warning,
            &visible(&format!("{} takes the place of all of these.", own.path())),
        );
    }
    for (index, (layer, path, text)) in stack.iter().enumerate().skip(usize::from(bot.is_none())) {
        let below = stack[index + 1..]
            .iter()
            .find_map(|(layer, _, text)| Some((layer, (*text)?)));
        let (tone, state) = match text {
            None => (Tone::Dim, "not set"),
            Some(_) if *layer == winner.layer && replaced.is_none() => (Tone::Added, "wins"),
            Some(_) => (Tone::Warning, "hidden"),
        };
        writer
            .end_line()
            .push(Tone::Accent, &format!("{layer}: "))
            .push(tone, state)
            .push(Tone::Dim, &visible(&format!(" · {path}")));
        let Some(text) = text else { continue };
        writer
            .end_line()
            .push(Tone::Text, if text.is_empty() { "(empty)" } else { text });
        if let Some((lower, lower_text)) = below {
            writer
                .end_line()
                .line(Tone::Dim, &format!("┄ against the {lower} layer"));
            write_diff(&mut writer, lower_text, text);
        }
        writer.gap();
    }
    Document {
        focus: 0,
        ..writer.finish()
    }
}

pub fn reset(workspace: &Workspace, target: &Target, beneath: &Winner) -> Result<Document> {
    let mut writer = Writer::default();
    writer
        .fact("removes", Tone::Removed, &target.path())
        .push(Tone::Dim, "  (u brings it back)");
    writer.fact("takes over", Tone::Added, &beneath.source());
    writer.fact(
        "the change",
        Tone::Text,
        &workspace.reach(target).to_string(),
    );
    writer
        .heading("The text that takes over")
        .push(Tone::Text, &beneath.text);
    writer.heading("Against the text now");
    write_diff(&mut writer, &workspace.begin(target)?.text, &beneath.text);
    Ok(Document {
        focus: 0,
        ..writer.finish()
    })
}
