//! The Text and Raw tabs.

use std::sync::Arc;

use crate::analysis::Change;
use crate::display;
use crate::model::{Area, Form, Section, SectionId, Text, Turn, pretty_json};
use crate::text::visible;
use crate::ui::state::{Document, Filter, SETTINGS, Syntax, Tree, Writer};
use crate::ui::theme::Tone;

/// A leaf as it was sent, and after it any part that was cut off.
pub fn leaf_text(leaf: &Section) -> Document {
    let syntax = match leaf.part.as_ref().map(|part| &part.form) {
        Some(Form::Media(_)) => None,
        _ if leaf.text.starts_with("{\"")
            || leaf.text.starts_with("[{")
            || &*leaf.id == SETTINGS =>
        {
            Some(Syntax::Json)
        }
        _ => Some(Syntax::Markdown),
    };
    let Some(original) = leaf.original() else {
        return Document {
            text: leaf.text.clone(),
            syntax,
            ..Document::default()
        };
    };
    let (title, rest) = match original.strip_prefix(&*leaf.text) {
        Some(rest) => ("── cut off here; the rest was not sent ──", rest),
        None => ("── before it was cut; this was not sent ──", &**original),
    };
    let mut writer = Writer::default();
    writer
        .line(Tone::Text, &leaf.text)
        .line(Tone::Warning, title)
        .push(Tone::Dim, rest);
    Document {
        syntax,
        ..writer.finish()
    }
}

/// A group shows those of its leaves that pass the tree's filter, from the first one that is new.
pub fn text(turn: &Turn, section: &Arc<Section>, tree: &Tree) -> Document {
    if let Some(explanation) = explain_accounting(turn, section) {
        return Document::remark(&explanation);
    }
    if let Some(whole) = whole_text(turn, section).filter(|_| tree.filter == Filter::All) {
        return Document {
            text: whole,
            syntax: Some(Syntax::Markdown),
            ..Document::default()
        };
    }
    if section.is_leaf() {
        return if section.text.is_empty() && section.original().is_none() {
            Document::remark("(empty)")
        } else {
            leaf_text(section)
        };
    }
    let mut writer = Writer::default();
    // Reviewing new messages means reading them with their answer.
    let reply = turn
        .reply
        .iter()
        .filter(|_| tree.filter == Filter::New && &*section.id == Area::Messages.as_str());
    for leaf in section
        .leaves()
        .chain(reply.flat_map(|reply| reply.section.leaves()))
        .filter(|leaf| tree.passes(leaf))
    {
        if tree.changes.get(&leaf.id) == Some(&Change::Added) {
            writer.gap().mark_focus();
        }
        let status = if leaf.is_sent() {
            String::new()
        } else {
            format!(" ({})", leaf.status)
        };
        writer.gap().line(
            Tone::Accent,
            &format!("── {}{status}", visible(display::label(leaf, &section.id))),
        );
        writer.push(
            if leaf.is_sent() {
                Tone::Text
            } else {
                Tone::Dim
            },
            &leaf.text,
        );
    }
    writer.finish()
}

/// What `y` copies from the Text tab: the text alone, without anything of ours.
pub fn copied_text(turn: &Turn, section: &Arc<Section>) -> String {
    let leaves = section
        .leaves()
        .filter(|leaf| leaf.is_sent() || !section.is_sent());
    let joined = || {
        leaves
            .map(|leaf| &*leaf.text)
            .collect::<Vec<_>>()
            .join("\n\n")
    };
    whole_text(turn, section).map_or_else(joined, |text| text.to_string())
}

/// The text of a group that was sent as one piece.
fn whole_text(turn: &Turn, group: &Arc<Section>) -> Option<Text> {
    if group.is_leaf() {
        return None;
    }
    if group.id.trim_end_matches('/') == Area::System.as_str() {
        let parts: Vec<&str> = turn
            .prompt
            .system
            .iter()
            .flat_map(|message| &message.parts)
            .map(|part| &*part.text)
            .collect();
        return (!parts.is_empty()).then(|| parts.join("\n\n").into());
    }
    let mut leaves = group.leaves();
    let part = leaves.next()?.part.as_ref()?;
    let is_piece = |leaf: &Arc<Section>| {
        leaf.id.starts_with(&*group.id)
            && leaf.part.as_ref().is_some_and(|own| Arc::ptr_eq(own, part))
    };
    let joined = leaves
        .all(is_piece)
        .then(|| group.leaves().map(|leaf| &*leaf.text).collect::<String>())?;
    part.text.contains(&joined).then(|| joined.into())
}

fn explain_accounting(turn: &Turn, section: &Section) -> Option<String> {
    let reported = turn
        .usage
        .input
        .map(crate::text::thousands)
        .unwrap_or_default();
    let ours = display::tokens(turn, turn.tokens());
    Some(match &*section.kind {
        _ if *section.id != *section.kind || !section.text.is_empty() => return None,
        SectionId::FRAMING => {
            "What the API adds around the text: role markers, the preamble of tools, the whitespace that joins \
            recorded sections, and tokens that span two sections."
                .to_owned()
        }
        SectionId::REMAINDER => format!(
            "The provider reported {reported} input tokens and we count {ours}. This is the difference; no row is rescaled."
        ),
        SectionId::UNRECORDED if turn.usage.input.is_some() => format!(
            "This file does not record: {}. The provider reported {reported} input tokens and we count {ours} in what is recorded.",
            display::gaps(turn.gaps)?
        ),
        SectionId::UNRECORDED => {
            format!("This file does not record: {}. Nor does it say how many tokens were sent.", display::gaps(turn.gaps)?)
        }
        _ => return None,
    })
}

/// The JSON of the section's message, or of the whole request or response.
pub fn raw(turn: &Turn, section: &Section) -> Document {
    let own = section
        .raw
        .as_ref()
        .filter(|raw| !raw.is_empty())
        .map(Text::to_string);
    let whole = if section.is_sent() {
        turn.request.as_ref().or(turn.recorded.as_ref())
    } else {
        turn.recorded.as_ref()
    };
    match own.or_else(|| whole.map(ToString::to_string)) {
        Some(json) => Document {
            text: pretty_json(&json).into(),
            syntax: Some(Syntax::Json),
            ..Document::default()
        },
        None => Document::remark("No JSON is recorded for this."),
    }
}
