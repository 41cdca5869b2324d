//! What the text around a match shows of code that may rewrite whatever an edit adds.

use super::arms::Arms;
use super::cuts::Cut;
use super::edit::TemplateEdit;
use crate::model::{Match, MatchedText};
use crate::provenance::reading::{Language, Logic, TagKind, read};

/// What a filter or a function is apt to escape.
pub const ESCAPED: &str = "\"'&<>\\";

/// Whether the cuts add a character that a filter or a function around the text may rewrite.
pub fn may_be_escaped(found: &Match, matched: &MatchedText, cuts: &[Cut]) -> bool {
    let text = matched.text.peek();
    let is_new = |c: char| ESCAPED.contains(c) && !text[found.extent()].contains(c);
    let is_at_risk =
        cuts.iter().any(|cut| cut.text.contains(is_new)) || adds_first_break(found, &text, cuts);
    is_at_risk && (is_value(found, matched) || is_filtered(found, matched))
}

/// Whether the cuts add a line to a text that follows an indent or a mark which is not its own.
/// `textwrap.indent` would put that before the new line too. The text begins at `start`.
pub fn may_be_prefixed(
    edit: &TemplateEdit,
    found: &Match,
    recorded: &str,
    start: usize,
    cuts: &[Cut],
) -> bool {
    let prefix = last_line(&recorded[..start]);
    let is_own = edit.styles.iter().any(|styled| {
        let first = &styled.old[0];
        last_line(&first[..first.len() - first.trim_ascii_start().len()]) == prefix
    });
    let is_mark =
        !prefix.contains(char::is_alphabetic) && !prefix.trim_start_matches('\u{FEFF}').is_empty();
    is_mark && !is_own && adds_first_break(found, recorded, cuts)
}

/// Whether the match lies in what an expression of another template gave.
pub fn is_value(found: &Match, matched: &MatchedText) -> bool {
    let extent = found.extent();
    let mut holes = matched.matches.iter().flat_map(|outer| &outer.holes);
    holes.any(|hole| {
        !hole.is_include && hole.range.start <= extent.start && extent.end <= hole.range.end
    })
}

/// Whether it lies in a template that includes another under `{% filter %}`, or in a macro.
fn is_filtered(found: &Match, matched: &MatchedText) -> bool {
    let start = found.extent().start;
    let is_around = |outer: &Match| outer.range.start <= start && start <= outer.range.end;
    let others = matched
        .matches
        .iter()
        .filter(|outer| !std::ptr::eq(&***outer, found));
    others.filter(|outer| is_around(outer)).any(|outer| {
        let templates = read(Language::of(&outer.file.path), &outer.file.text).templates;
        let template = &templates[outer.template];
        let arms = Arms::of(template);
        let mut tags = template.tags.iter().enumerate();
        tags.any(|(index, tag)| tag.kind == TagKind::Include && arms.is_in(Logic::Indirect, index))
    })
}

/// Whether the cuts break a line, while no later line of the match shows what becomes of its start.
fn adds_first_break(found: &Match, recorded: &str, cuts: &[Cut]) -> bool {
    let shows_line_start = found
        .fixed()
        .any(|range| recorded[range.clone()].contains('\n'))
        || found
            .fixed()
            .skip(1)
            .any(|range| recorded[..range.start].ends_with('\n'));
    !shows_line_start && cuts.iter().any(|cut| cut.text.contains('\n'))
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}
