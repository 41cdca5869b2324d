//! The Text and Raw tabs.

use std::sync::Arc;

use crate::display;
use crate::model::{Area, Form, Section, SectionKind, Text, Turn, pretty_json};
use crate::text::visible;
use crate::transcript::{is_tool_error, laid_out};
use crate::ui::theme::Tone;
use crate::ui::tree::{SectionFilter, Tree, is_earlier_messages, is_settings, plain_name};
use crate::ui::widgets::{Document, DocumentBuilder, TextSyntax};

/// In a long history only the newest leaves are laid out, so that a step stays within a frame.
const MOST_LAID_OUT: usize = 200;
/// With more messages than this under `earlier`, a group's text skips them, also for speed.
const MOST_EARLIER_SHOWN: usize = 100;

/// A leaf as it was sent, and after it any part that was cut off.
pub fn leaf_text(leaf: &Section) -> Document {
    let syntax = match leaf.part.as_ref().map(|part| &part.form) {
        Some(Form::Media(_)) => None,
        _ if leaf.text.starts_with("{\"") || leaf.text.starts_with("[{") || is_settings(leaf) => {
            Some(TextSyntax::Json)
        }
        _ => Some(TextSyntax::Markdown),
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
    let mut page = DocumentBuilder::default();
    page.line(Tone::Text, &leaf.text)
        .line(Tone::Warning, title)
        .push(Tone::Dim, rest);
    Document {
        syntax,
        ..page.finish()
    }
}

/// The section with its tools' arguments and results laid out. `None` if it has none to lay out.
pub fn laid_out_text(turn: &Turn, section: &Arc<Section>, tree: &Tree) -> Option<Document> {
    if section.is_leaf() && section.original().is_none() {
        let mut page = DocumentBuilder::default();
        page.laid_out(&laid_out(section)?);
        return Some(page.finish());
    }
    let has_tools = shown_leaves(section).any(|leaf| leaf.tool().is_some());
    (has_tools && !section.is_leaf()).then(|| group_text(turn, section, tree, MOST_LAID_OUT))
}

/// The section as it was sent.
pub fn text(turn: &Turn, section: &Arc<Section>, tree: &Tree) -> Document {
    if let Some(explanation) = explain_accounting(turn, section) {
        return Document::remark(&explanation);
    }
    if tree.filter() == SectionFilter::All
        && let Some(whole) = whole_text(turn, section)
    {
        return Document {
            text: whole,
            syntax: Some(TextSyntax::Markdown),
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
    group_text(turn, section, tree, 0)
}

fn is_left_out(child: &Section) -> bool {
    is_earlier_messages(child) && child.children.len() > MOST_EARLIER_SHOWN
}

fn shown_leaves(group: &Section) -> impl Iterator<Item = &Arc<Section>> {
    group
        .children
        .iter()
        .filter(|child| !is_left_out(child))
        .flat_map(Section::leaves)
}

/// Those of a group's leaves that pass the tree's filter, opened at the first one that is new. The
/// last `most_laid_out` are laid out.
fn group_text(turn: &Turn, section: &Arc<Section>, tree: &Tree, most_laid_out: usize) -> Document {
    let mut page = DocumentBuilder::default();
    if let Some(earlier) = section.children.first().filter(|first| is_left_out(first)) {
        let count = earlier.children.len();
        page.line(
            Tone::Dim,
            &format!("The {count} messages before these are under `earlier`."),
        );
    }
    let mut leaves: Vec<_> = shown_leaves(section).collect();
    // Reviewing new messages means reading them with their answer.
    if tree.filter() == SectionFilter::New && section.area == Some(Area::Messages) {
        leaves.extend(turn.reply_leaves());
    }
    leaves.retain(|leaf| tree.passes(leaf));
    let first_laid_out = leaves.len().saturating_sub(most_laid_out);
    for (index, leaf) in leaves.into_iter().enumerate() {
        if tree.is_added(leaf) {
            page.gap().mark_focus();
        }
        let status = if leaf.is_sent() {
            String::new()
        } else {
            format!(" ({})", leaf.status)
        };
        let name = plain_name(leaf).unwrap_or(display::label(leaf, &section.id));
        let tone = if is_tool_error(leaf) {
            Tone::Error
        } else {
            Tone::Accent
        };
        page.gap()
            .line(tone, &format!("── {}{status}", visible(name)));
        if let Some(explanation) = explain_accounting(turn, leaf) {
            page.push(Tone::Dim, &explanation);
        } else if !leaf.is_sent() {
            page.push(Tone::Dim, &leaf.text);
        } else if index >= first_laid_out
            && let Some(lines) = laid_out(leaf)
        {
            page.laid_out(&lines);
        } else {
            page.push(Tone::Text, &leaf.text);
        }
    }
    page.finish()
}

/// What `y` copies from the Text tab: the text alone, without headings or remarks.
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
    if group.area == Some(Area::System) {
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
    if !leaves.all(is_piece) {
        return None;
    }
    let joined: String = group.leaves().map(|leaf| &*leaf.text).collect();
    part.text.contains(&joined).then(|| joined.into())
}

/// Explains a row that has tokens but no text, such as framing.
fn explain_accounting(turn: &Turn, section: &Section) -> Option<String> {
    display::accounting_name(section)?;
    let reported = turn
        .usage
        .input
        .map(crate::text::thousands)
        .unwrap_or_default();
    let ours = display::tokens(turn, turn.tokens());
    Some(match section.kind {
        SectionKind::Framing => {
            "What the API adds around the text: role markers, the preamble of tools, the whitespace that joins \
            recorded sections, and tokens that span two sections."
                .to_owned()
        }
        SectionKind::Remainder => format!(
            "The provider reported {reported} input tokens and we count {ours}. This is the difference; no row is rescaled."
        ),
        SectionKind::Unrecorded if turn.usage.input.is_some() => format!(
            "This file does not record: {}. The provider reported {reported} input tokens and we count {ours} in what is recorded.",
            display::gaps(turn.gaps)?
        ),
        SectionKind::Unrecorded => {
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
        turn.request.as_ref().or(turn.recorded.as_deref())
    } else {
        turn.recorded.as_deref()
    };
    match own.or_else(|| whole.map(ToString::to_string)) {
        Some(json) => Document {
            text: pretty_json(&json).into(),
            syntax: Some(TextSyntax::Json),
            ..Document::default()
        },
        None => Document::remark("No JSON is recorded for this."),
    }
}
