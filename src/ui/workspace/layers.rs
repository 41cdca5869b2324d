//! A template's layers, and what a reset would uncover.

use crate::Result;
use crate::model::Layer;
use crate::text::visible;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, write_diff};
use crate::workspace::{Key, Target, Winner, Workspace};

/// A key's three layers from the top down, each marked against the one below it. Any other target
/// is just its text.
pub fn layers(workspace: &Workspace, target: &Target) -> Document {
    let (Some(_), Some(key)) = (target.overridden_key(), workspace.key_of(target)) else {
        return own_text(workspace, target);
    };
    let mut page = DocumentBuilder::default();
    let bot = target.bot();
    let layers = workspace.layers(key, bot);
    let winner = workspace.winner(key, bot);
    let shared = workspace.layer(&key.name, None);
    let lowest = workspace.stack(key, None).last().map(Winner::source);
    let stack = [
        (Layer::Bot, target.path(), layers.bot.as_ref()),
        (Layer::Workspace, shared.path(), layers.workspace.as_ref()),
        (
            Layer::Default,
            lowest.unwrap_or_default(),
            Some(&layers.default),
        ),
    ];
    let replaced = winner
        .target
        .as_ref()
        .filter(|own| own.overridden_key().is_none());
    if let Some(own) = replaced {
        page.line(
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
        page.end_line()
            .push(Tone::Accent, &format!("{layer}: "))
            .push(tone, state)
            .push(Tone::Dim, &visible(&format!(" · {path}")));
        let Some(text) = text else { continue };
        page.end_line()
            .push(Tone::Text, if text.is_empty() { "(empty)" } else { text });
        if let Some((lower, lower_text)) = below {
            page.end_line()
                .line(Tone::Dim, &format!("┄ against the {lower} layer"));
            write_diff(&mut page, lower_text, text);
        }
        page.gap();
    }
    Document {
        focus: 0,
        ..page.finish()
    }
}

/// A key's layers for a bot, after the bot's own prompt if that takes their place.
pub fn of_key(workspace: &Workspace, key: &Key, bot: Option<&str>) -> Document {
    let mut page = DocumentBuilder::default();
    let own = workspace.editable(key, bot);
    if own.overridden_key().is_none() {
        page.append(&own_text(workspace, &own)).gap();
    }
    page.append(&layers(
        workspace,
        &workspace.editable_layer(&key.name, bot),
    ));
    page.finish()
}

fn own_text(workspace: &Workspace, target: &Target) -> Document {
    let reach = format!("{}: {}", target.path(), workspace.impact(target).reach());
    let text = workspace
        .begin(target)
        .map_or_else(|error| error.to_string(), |draft| draft.text);
    let mut page = DocumentBuilder::default();
    page.line(Tone::Dim, &visible(&reach))
        .push(Tone::Text, &text);
    page.finish()
}

pub fn reset(workspace: &Workspace, target: &Target, beneath: &Winner) -> Result<Document> {
    let mut page = DocumentBuilder::default();
    page.fact("removes", Tone::Removed, &target.path())
        .push(Tone::Dim, "  (u brings it back)");
    page.fact("takes over", Tone::Added, &beneath.source());
    page.fact(
        "the change",
        Tone::Text,
        &workspace.impact(target).reach().to_string(),
    );
    page.heading("The text that takes over")
        .push(Tone::Text, &beneath.text);
    page.heading("Against the text now");
    write_diff(&mut page, &workspace.begin(target)?.text, &beneath.text);
    Ok(Document {
        focus: 0,
        ..page.finish()
    })
}
