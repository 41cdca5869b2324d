//! What a row says: a name in plain words, the facts that are not obvious, and the start of its text.

use std::sync::Arc;

use super::outline::{is_earlier_messages, is_overhead, is_settings, plain_name};
use crate::display;
use crate::matching::FOUND_NOWHERE;
use crate::model::{Area, Basis, Fact, Name, Section, Source, Status};
use crate::transcript::{is_tool_error, preview};
use crate::ui::timeline::Badge;

/// Such as `Refunds`, `3 user`, `56 → Bash` for a call and `57 ← Bash` for its result.
pub(super) fn name(section: &Section, parent: Option<&Section>) -> String {
    if let Some(name) = plain_name(section) {
        return name.to_owned();
    }
    let parent = match parent {
        None => "",
        Some(parent) if is_earlier_messages(parent) => Area::Messages.as_str(),
        Some(parent) => &parent.id,
    };
    let mut label = display::label(section, parent);
    // Their lines tell the rows of one template apart better than a count does.
    if section.source.basis == Basis::Matched
        && let Some((name, count)) = label.rsplit_once('#')
        && count.parse::<usize>().is_ok()
    {
        label = name;
    }
    let (number, rest) = match label.split_once('/') {
        Some((number, rest)) if number.parse::<usize>().is_ok() => (format!("{number} "), rest),
        _ => (String::new(), label),
    };
    let arrow = if is_tool_error(section) {
        Badge::ToolError.look().0
    } else if section.is_tool_call() {
        "→"
    } else {
        "←"
    };
    match section.tool() {
        // A recorded section keeps the name that the application gave it.
        Some(tool)
            if section.source.basis != Basis::Recorded
                && (section.is_tool_call() || section.is_tool_result()) =>
        {
            format!("{number}{arrow} {tool}")
        }
        _ => format!("{number}{rest}"),
    }
}

/// What follows the name of a folded group: `(27)`, or `(3 of 30)` if some were left out.
pub(super) fn count(group: &Section, is_open: bool) -> String {
    if is_open || group.is_leaf() || is_overhead(group) {
        return String::new();
    }
    let all = group.children.len();
    let sent = group
        .children
        .iter()
        .filter(|child| child.is_sent())
        .count();
    if sent == all || group.status == Status::Setting {
        format!(" ({all})")
    } else {
        format!(" ({sent} of {all})")
    }
}

/// `None` where the source repeats the parent's, or only says whose message it is, as the name does.
pub(super) fn source<'a>(
    section: &'a Section,
    parent: Option<&Section>,
) -> Option<&'a Fact<Source>> {
    let is_news = match section.source.value {
        Source::Named { .. } => plain_name(section).is_none(),
        Source::Traced(_) | Source::Unattributed => true,
        _ => section.source.basis != Basis::Inferred,
    };
    let repeats = parent.is_some_and(|parent| parent.source == section.source);
    (is_news && !repeats).then_some(&section.source)
}

/// A guess at why text was sent, such as "answers a call", says less than the text itself.
pub(super) fn reason<'a>(section: &'a Section, parent: Option<&Section>) -> Option<&'a Fact<Name>> {
    let reason = section.reason.as_ref()?;
    let is_news = reason.basis != Basis::Inferred
        || !matches!(section.status, Status::Sent | Status::Setting)
        || plain_name(section).is_some()
        || is_settings(section)
        || section.has_candidates()
        || &*reason.value == FOUND_NOWHERE;
    let repeats = parent.is_some_and(|parent| parent.reason == section.reason);
    (is_news && !repeats).then_some(reason)
}

/// Empty where the trust repeats the parent's, and for an open group of mixed trust.
pub(super) fn trust(section: &Section, parent: Option<&Section>, is_open: bool) -> String {
    let repeats = parent.is_some_and(|parent| {
        !display::has_mixed_trust(parent) && parent.trust.value == section.trust.value
    });
    if repeats
        || plain_name(section).is_some()
        || is_settings(section)
        || section.status == Status::Setting
    {
        String::new()
    } else if !display::has_mixed_trust(section) {
        display::quiet_fact(&section.trust)
    } else if is_open {
        String::new()
    } else {
        "mixed".to_owned()
    }
}

/// The start of a leaf's text, or of a folded group's. An open group leaves that to its rows.
pub(super) fn content(section: &Arc<Section>, is_open: bool) -> String {
    if is_open || is_settings(section) {
        return String::new();
    }
    if section.area == Some(Area::Tools) {
        let tools = section.leaves().filter_map(|leaf| leaf.tool_name());
        return tools.take(20).collect::<Vec<_>>().join(", ");
    }
    section
        .leaves()
        .next()
        .map(|leaf| preview(leaf))
        .unwrap_or_default()
}
