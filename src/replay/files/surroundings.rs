//! What the text around a match shows of code that may rewrite whatever an edit adds.

use std::ops::Range;
use std::sync::Arc;

use super::cuts::Cut;
use super::edit::TemplateEdit;
use super::filled::{last_line, margins};
use crate::model::{Match, MatchedText};
use crate::sources::{Language, read};
use crate::template::{Logic, TagKind};

/// What a filter or a function is apt to escape.
const ESCAPED: &str = "\"'&<>\\";
/// What JSON, Python's `repr` and XML put around a text.
const QUOTES: [char; 4] = ['"', '\'', '<', '>'];

/// Whether the cuts add a character that code may rewrite, of a kind that the recorded text lacks.
pub fn may_be_escaped(found: &Match, matched: &MatchedText, cuts: &[Cut]) -> bool {
    let text = matched.text.peek();
    let adds_first = |is_of_kind: &dyn Fn(char) -> bool| {
        let mut fixed = found.fixed().map(|range| &text[range.clone()]);
        cuts.iter().any(|cut| cut.text.contains(is_of_kind))
            && !fixed.any(|fixed| fixed.contains(is_of_kind))
    };
    let adds_mark = ESCAPED.chars().any(|mark| adds_first(&|c| c == mark))
        || adds_first_break(found, &text, cuts);
    // `cleandoc`, which a docstring gets, turns a tab into spaces and leaves no other trace.
    adds_first(&|c| c == '\t')
        || (is_quoted(found, matched) && (adds_mark || adds_first(&|c| !c.is_ascii())))
        || (adds_mark && (is_value(found, matched) || is_filtered(found, matched)))
}

/// Whether the cuts add words next to recorded words that have no source. If the call was made with
/// changes that were not committed, those may be the same addition, which would then be sent twice.
pub fn may_hold_addition(found: &Match, matched: &MatchedText, cuts: &[Cut]) -> bool {
    let text = matched.text.peek();
    let words = |text: &str| text.split_whitespace().count();
    let mut unexplained = unexplained(found, matched);
    unexplained.retain(|range| text[range.clone()].contains(char::is_alphanumeric));
    let mut additions = cuts
        .iter()
        .filter(|cut| words(&cut.text) > words(&text[cut.range.clone()]));
    additions.any(|cut| {
        unexplained.iter().any(|other| {
            let between = other.end.min(cut.range.end)..other.start.max(cut.range.start);
            // An addition that begins or ends like the text beside it is cut in a little further on.
            cut.text
                .contains(text.get(between).unwrap_or_default().trim())
        })
    })
}

/// The values, and the text with no source. What another text of the same file explains is among it.
fn unexplained(found: &Match, matched: &MatchedText) -> Vec<Range<usize>> {
    let all = matched.matches.iter().chain(matched.ties.iter().flatten());
    let explaining = all.filter(|other| {
        other.file.label != found.file.label || Arc::ptr_eq(&other.file, &found.file)
    });
    let mut fixed: Vec<&Range<usize>> = explaining.flat_map(|other| other.fixed()).collect();
    fixed.sort_by_key(|range| range.start);
    let mut stretches = Vec::new();
    let mut at = 0;
    for range in fixed {
        stretches.push(at..range.start);
        at = at.max(range.end);
    }
    stretches.push(at..matched.text.len());
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}

/// Whether its line has a quote that no template wrote on each side of it.
fn is_quoted(found: &Match, matched: &MatchedText) -> bool {
    let text = matched.text.peek();
    let Range { start, end } = found.extent();
    let has_quote = |line: &str, offset: usize| {
        let mut quotes = line.match_indices(QUOTES);
        quotes.any(|(at, _)| !matched.is_fixed(offset + at))
    };
    let before = last_line(&text[..start]);
    let after = text[end..].lines().next().unwrap_or_default();
    has_quote(before, start - before.len()) && has_quote(after, end)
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
    let mut leads = edit.styles.iter().map(|styled| margins(&styled.old[0])[0]);
    let is_own = leads.any(|lead| last_line(lead) == prefix);
    let is_mark =
        !prefix.contains(char::is_alphabetic) && !prefix.trim_start_matches('\u{FEFF}').is_empty();
    is_mark && !is_own && adds_first_break(found, recorded, cuts)
}

/// Whether the match lies in what an expression of another template gave.
fn is_value(found: &Match, matched: &MatchedText) -> bool {
    let extent = found.extent();
    let mut holes = matched.matches.iter().flat_map(|outer| &outer.holes);
    holes.any(|hole| {
        !hole.is_include
            && !hole.is_joined
            && hole.range.start <= extent.start
            && extent.end <= hole.range.end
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
        let mut tags = template.tags.iter().enumerate();
        tags.any(|(index, tag)| {
            tag.kind == TagKind::Include && template.is_in(Logic::Indirect, index)
        })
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
