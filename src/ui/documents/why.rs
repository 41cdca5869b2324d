//! The Why tab: a section's full provenance.

use std::sync::Arc;

use crate::display;
use crate::model::{Basis, Details, Layer, Section, TemplateUse};
use crate::text::{clip, visible};
use crate::ui::App;
use crate::ui::state::{Document, Screen, Writer};
use crate::ui::theme::Tone;
use crate::workspace::Workspace;

const LONGEST_VALUE: usize = 400;

pub fn why(app: &App, section: &Arc<Section>) -> Document {
    let (view, mut writer) = (app.view(), Writer::default());
    for finding in app
        .findings_here()
        .filter(|finding| finding.section.as_ref() == Some(&section.id))
    {
        writer
            .push(Tone::Error, &format!("! {}: ", finding.check))
            .line(Tone::Text, &finding.message);
    }
    for (_, placed) in app
        .review
        .notes
        .iter()
        .filter(|_| app.screen == Screen::Trace)
    {
        if placed.spot.as_ref().is_some_and(|spot| {
            spot.turn == view.turn.id.number()
                && spot.section.as_ref().is_none_or(|id| *id == section.id)
        }) {
            writer
                .push(
                    Tone::Accent,
                    if placed.note.flagged {
                        "* flagged: "
                    } else {
                        "* note: "
                    },
                )
                .line(Tone::Text, &placed.note.text);
        }
    }
    let reason = view.ages.reason(section);
    writer
        .fact("reason", Tone::Text, &reason.value)
        .push(Tone::Dim, known(reason.basis));
    writer
        .fact("source", Tone::Text, &section.source.value.to_string())
        .push(Tone::Dim, known(section.source.basis));
    if let Some((template, workspace)) = section.template().zip(app.workspace()) {
        write_hidden_layers(&mut writer, &workspace, template, view.turn.bot.as_deref());
    }
    writer
        .fact(
            "trust",
            section.trust.value.into(),
            section.trust.value.as_str(),
        )
        .push(Tone::Dim, known(section.trust.basis));
    writer.fact(
        "status",
        if section.is_sent() {
            Tone::Text
        } else {
            Tone::Warning
        },
        section.status.as_str(),
    );
    writer.fact(
        "tokens",
        Tone::Text,
        &display::tokens(&view.turn, section.tokens()),
    );
    writer
        .fact("id", Tone::Text, &section.id)
        .fact("kind", Tone::Text, &section.kind)
        .fact("role", Tone::Text, section.role.as_str());
    let optional = [
        (
            "lifetime",
            section.lifetime.map(|lifetime| lifetime.as_str()),
        ),
        ("tool", section.tool.as_deref()),
        (
            "call",
            section
                .part
                .as_ref()
                .and_then(|part| part.call.as_ref())
                .map(|call| &*call.id),
        ),
        (
            "cache",
            section.cache_marker.then_some("a cache marker follows it"),
        ),
    ];
    for (name, value) in optional
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
    {
        writer.fact(name, Tone::Text, value);
    }
    if let Some(details) = &section.details {
        write_details(&mut writer, details);
    }
    writer.finish()
}

fn known(basis: Basis) -> &'static str {
    match basis {
        Basis::Recorded => "  (recorded)",
        Basis::Matched => "  (matched to a file)",
        Basis::Inferred => "  (inferred)",
    }
}

/// What this section's layer keeps from the model.
fn write_hidden_layers(
    writer: &mut Writer,
    workspace: &Workspace,
    template: &TemplateUse,
    bot: Option<&str>,
) {
    let Ok(key) = workspace.key(&template.key) else {
        return;
    };
    let layers = workspace.layers(key, bot.and_then(|bot| workspace.recorded_bot(bot)));
    if let Some(hidden) = layers
        .workspace
        .filter(|_| template.layer == Some(Layer::Bot))
    {
        let start = clip(
            &hidden.split_whitespace().collect::<Vec<_>>().join(" "),
            LONGEST_VALUE,
        );
        writer
            .fact("hides", Tone::Warning, &format!("prompts/{}.md", key.name))
            .push(Tone::Text, &format!(", which says: {start}"));
    }
}

fn write_details(writer: &mut Writer, details: &Details) {
    for (name, value) in [
        ("priority", &details.priority),
        ("score", &details.score),
        ("version", &details.version),
        ("meta", &details.meta),
    ] {
        if !value.is_null() {
            writer.fact(
                name,
                Tone::Text,
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            );
        }
    }
    if !details.candidates.is_empty() {
        writer.heading("Found in several places, so none is called its source");
    }
    for place in &details.candidates {
        writer.line(Tone::Text, &visible(&place.to_string()));
    }
    let Some(template) = &details.template else {
        return;
    };
    writer.heading(&format!(
        "Template {}{}",
        template.key,
        template
            .layer
            .map(|layer| format!(", {layer} layer"))
            .unwrap_or_default()
    ));
    writer.line(
        Tone::Text,
        template
            .text
            .as_deref()
            .unwrap_or("(its text was not recorded)"),
    );
    if !template.variables.is_empty() {
        writer.heading("Variables");
    }
    for (name, variable) in &template.variables {
        writer
            .push(Tone::Variable, &visible(name))
            .push(Tone::Dim, " = ")
            .push(Tone::Text, &clip(&variable.value, LONGEST_VALUE));
        if let Some(trust) = variable.trust {
            writer.push(trust.into(), &format!("  ({trust})"));
        }
        let mut others = details
            .other_readings
            .iter()
            .filter_map(|other| other.get(name));
        if let Some(other) = others.find(|other| other.value != variable.value) {
            writer.push(
                Tone::Warning,
                &format!("  or perhaps: {}", clip(&other.value, LONGEST_VALUE)),
            );
        }
        writer.end_line();
    }
}
