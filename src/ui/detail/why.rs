//! The Why tab: a section's full provenance.

use std::sync::Arc;

use crate::display;
use crate::model::{Basis, Details, Section, TemplateUse};
use crate::text::{clip, one_line, visible};
use crate::ui::theme::Tone;
use crate::ui::viewer::ShownTurn;
use crate::ui::widgets::{Document, DocumentBuilder};
use crate::workspace::Workspace;

/// No more of the values that were pasted into one section are listed.
const MOST_PASTED: usize = 8;

const LONGEST_VALUE: usize = 400;

pub fn why(shown: &ShownTurn, section: &Arc<Section>, workspace: Option<&Workspace>) -> Document {
    let mut page = DocumentBuilder::default();
    for finding in &shown.findings {
        if finding.section.as_ref() == Some(&section.id) {
            page.push(Tone::Error, &format!("! {}: ", finding.check))
                .line(Tone::Text, &finding.message);
        }
    }
    for result in &shown.results {
        for cause in result.causes() {
            if cause.from_turn.is_none() && cause.section == *section.id {
                let when = result.when().unwrap_or_default();
                page.push(Tone::Error, &format!("● blamed for {when}: "))
                    .line(Tone::Text, &cause.text);
            }
        }
    }
    for placed in &shown.notes {
        // A note on the whole turn shows with every section.
        let noted = placed.spot.as_ref().and_then(|spot| spot.section.as_ref());
        if noted.is_none_or(|id| *id == section.id) {
            let label = if placed.note.flagged {
                "* flagged: "
            } else {
                "* note: "
            };
            page.push(Tone::Accent, label)
                .line(Tone::Text, &placed.note.text)
                .line(Tone::Dim, &placed.note.byline());
        }
    }
    page.fact("reason", Tone::Text, &display::reason(section).value);
    if let Some(reason) = &section.reason {
        page.push(Tone::Dim, known(reason.basis));
    }
    page.fact("source", Tone::Text, &section.source.value.to_string())
        .push(Tone::Dim, known(section.source.basis));
    if let Some((template, workspace)) = section.template().zip(workspace) {
        write_hidden_layers(&mut page, workspace, template, shown.turn.bot.as_deref());
    }
    page.fact(
        "trust",
        section.trust.value.into(),
        section.trust.value.as_str(),
    )
    .push(Tone::Dim, known(section.trust.basis));
    for value in section.pasted().iter().take(MOST_PASTED) {
        let text = section.text.get(value.range.clone()).unwrap_or_default();
        page.fact("pasted", value.trust.into(), value.trust.as_str())
            .push(
                Tone::Text,
                &visible(&format!(" from {}: ", display::origin(value))),
            )
            .push(Tone::Dim, &clip(text, 60));
    }
    page.known_fact("age", shown.ages.in_words(section));
    page.fact(
        "status",
        if section.is_sent() {
            Tone::Text
        } else {
            Tone::Warning
        },
        section.status.as_str(),
    );
    page.fact(
        "tokens",
        Tone::Text,
        &display::tokens(&shown.turn, section.tokens()),
    );
    page.fact("id", Tone::Text, &section.id)
        .fact("kind", Tone::Text, section.kind.as_str())
        .fact("role", Tone::Text, section.role.as_str());
    let optional = [
        ("lifetime", section.lifetime.map(|it| it.as_str())),
        ("tool", section.tool_name()),
        ("call", section.call_id().map(|id| &**id)),
        (
            "cache",
            section.cache_marker.then_some("a cache marker follows it"),
        ),
    ];
    for (name, value) in optional {
        page.known_fact(name, value.filter(|value| !value.is_empty()));
    }
    if let Some(details) = &section.details {
        write_files(&mut page, section);
        write_holes(&mut page, section);
        write_details(&mut page, details);
    }
    page.finish()
}

fn known(basis: Basis) -> &'static str {
    match basis {
        Basis::Recorded => "  (recorded)",
        Basis::Matched => "  (matched to a file)",
        Basis::Inferred => "  (inferred)",
    }
}

/// Shows the overrides that the template hides.
fn write_hidden_layers(
    page: &mut DocumentBuilder,
    workspace: &Workspace,
    template: &TemplateUse,
    bot: Option<&str>,
) {
    let (layers, _) = workspace.hidden_by(template, bot).unwrap_or_default();
    for hidden in layers.iter().filter(|layer| layer.target.is_some()) {
        let start = clip(&one_line(&hidden.text), LONGEST_VALUE);
        page.fact("hides", Tone::Warning, &hidden.source())
            .push(Tone::Text, &format!(", which says: {start}"));
    }
}

/// Which file wrote which stretch of a Jinja template's text.
fn write_files(page: &mut DocumentBuilder, section: &Section) {
    let parts = section.written();
    if !parts.is_empty() {
        page.heading("Written by");
    }
    for run in parts.chunk_by(|(_, a), (_, b)| a.file == b.file) {
        let text = &section.text[run[0].0.start..run[run.len() - 1].0.end];
        let words: Vec<&str> = text.split_whitespace().collect();
        if !words.is_empty() {
            let first = run[0].0.start + text.len() - text.trim_start().len();
            page.push(
                Tone::Accent,
                &visible(&format!("{}  ", section.source_at(first))),
            )
            .line(Tone::Text, &clip(&words.join(" "), LONGEST_VALUE));
        }
    }
}

/// What each expression of a matched template gave on this turn.
fn write_holes(page: &mut DocumentBuilder, section: &Section) {
    let holes = section.holes();
    if !holes.is_empty() {
        page.heading("Values filled in");
    }
    for hole in holes {
        page.push(Tone::Variable, &visible(&hole.expression))
            .push(Tone::Dim, " = ");
        if hole.value.is_empty() {
            page.push(Tone::Warning, "nothing");
        } else {
            page.push(
                Tone::Text,
                &visible(&clip(&format!("{:?}", hole.value), LONGEST_VALUE)),
            );
        }
        page.line(Tone::Dim, &visible(&format!("  {}", hole.source)));
    }
}

fn write_details(page: &mut DocumentBuilder, details: &Details) {
    for (name, value) in [
        ("priority", &details.priority),
        ("score", &details.score),
        ("version", &details.version),
        ("meta", &details.meta),
    ] {
        if !value.is_null() {
            page.fact(
                name,
                Tone::Text,
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            );
        }
    }
    if !details.candidates.is_empty() {
        page.heading("Found in several places, so none is called its source");
    }
    for place in &details.candidates {
        page.line(Tone::Text, &visible(&place.to_string()));
    }
    let Some(template) = &details.template else {
        return;
    };
    page.heading(&format!(
        "Template {}{}",
        template.key,
        template
            .layer
            .map(|layer| format!(", {layer} layer"))
            .unwrap_or_default()
    ));
    page.line(
        Tone::Text,
        template
            .text
            .as_deref()
            .unwrap_or("(its text was not recorded)"),
    );
    if !template.variables.is_empty() {
        page.heading("Variables");
    }
    for (name, variable) in &template.variables {
        page.push(Tone::Variable, &visible(name))
            .push(Tone::Dim, " = ")
            .push(Tone::Text, &clip(&variable.value, LONGEST_VALUE));
        if let Some(trust) = variable.trust {
            page.push(trust.into(), &format!("  ({trust})"));
        }
        let mut others = details
            .other_readings
            .iter()
            .filter_map(|other| other.get(name));
        if let Some(other) = others.find(|other| other.value != variable.value) {
            page.push(
                Tone::Warning,
                &format!("  or perhaps: {}", clip(&other.value, LONGEST_VALUE)),
            );
        }
        page.end_line();
    }
}
