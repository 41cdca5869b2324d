//! Whether a match says enough, for where it stands, to be more than chance.
//!
//! A long match stands by itself. A short one needs more to speak for it: it is a line of its own, its
//! file is in use elsewhere in the run, or it is a constant that fills a hole of its name.

use std::ops::Range;

use super::candidates::Kind;
use crate::model::Match;
use crate::sources::{Language, Standing};
use crate::template::Template;

/// A match of this many letters is no coincidence.
pub const TELLING_WEIGHT: usize = 36;
/// The weight that a shorter template needs: as a line of instructions, as a whole text, and in any
/// case.
const LINE_WEIGHT: usize = 20;
const ALONE_WEIGHT: usize = 10;
const LEAST_WEIGHT: usize = 5;
/// The weight that it needs if its values could be nearly anything.
const OPEN_WEIGHT: usize = 14;

/// Whether the match is all the text of a file, on lines of its own.
pub fn is_document(
    found: &Match,
    template: &Template,
    weight: usize,
    text: &str,
    kind: Kind,
) -> bool {
    let (before, after) = (&text[..found.range.start], &text[found.range.end..]);
    let is_enough = match kind {
        Kind::Instructions => weight >= ALONE_WEIGHT,
        // A whole message this short may well have been typed.
        Kind::User => {
            weight >= OPEN_WEIGHT && !(before.trim().is_empty() && after.trim().is_empty())
        }
        Kind::Description | Kind::Assistant => false,
    };
    let is_blank = |line: Option<&str>| line.unwrap_or_default().trim().is_empty();
    is_enough
        && found.is_whole
        && template.tags.is_empty()
        && template.name.is_none()
        && is_blank(before.rsplit('\n').next())
        && is_blank(after.split('\n').next())
        && matches!(
            Language::of(&found.file.path),
            Language::Prose | Language::Jinja | Language::Handlebars
        )
}

/// Whether the white space fits too. Code often indents or trims a text, but seldom wraps it anew or
/// adds a space to the end of a line.
pub fn is_verbatim(found: &Match, template: &Template, text: &str) -> bool {
    let mut steps = found.steps.iter().filter(|step| !step.range.is_empty());
    found.is_whole
        && steps.all(|step| {
            let fixed = template.fixed[step.fixed].text.as_str();
            let [written, sent] = [fixed.trim_ascii(), &text[step.range.clone()]]
                .map(|text| text.lines().map(str::trim_start));
            let breaks_line = fixed[fixed.trim_ascii_end().len()..].starts_with('\n');
            let rest = text[step.range.end..].lines().next().unwrap_or_default();
            let has_gained_space = breaks_line && !rest.is_empty() && rest.trim().is_empty();
            written.eq(sent) && !has_gained_space
        })
}

/// Whether the match needs support, or `None` if not even that would make it a source.
pub fn needs_support(
    found: &Match,
    weight: usize,
    text: &str,
    kind: Kind,
    standing: Standing,
) -> Option<bool> {
    let range = &found.range;
    let opens_text = text[..range.start].trim().is_empty();
    let is_alone = opens_text && text[range.end..].trim().is_empty();
    let is_aside = standing >= Standing::Installed;
    if kind == Kind::Assistant {
        let is_answer = is_alone || is_field(text, range);
        let is_example = is_answer && found.is_whole && found.holes.is_empty() && !is_aside;
        return (is_example && weight >= LINE_WEIGHT).then_some(true);
    }
    if found.is_whole && weight >= TELLING_WEIGHT {
        // A test or an example has questions that users ask too.
        return Some(kind == Kind::User && standing == Standing::Aside && found.holes.is_empty());
    }
    if !stands_apart(text, range) {
        return None;
    }
    if !found.is_whole {
        // Frameworks cut descriptions out of docstrings.
        let is_description = kind == Kind::Description && is_alone && weight >= ALONE_WEIGHT;
        if weight < TELLING_WEIGHT && !is_description {
            return None;
        }
        return Some(is_aside || weight < TELLING_WEIGHT);
    }

    let extent = found.extent();
    let mut inner = found
        .holes
        .iter()
        .filter(|hole| extent.contains(&hole.range.start));
    let spans_lines = inner.any(|hole| hole.value.contains('\n'));
    let opens_with_value = range.start < extent.start;
    if weight < LEAST_WEIGHT
        || (weight < OPEN_WEIGHT && (opens_with_value || (spans_lines && !opens_text)))
    {
        return None;
    }
    let is_enough = match kind {
        _ if opens_with_value && extent.end < range.end => false,
        Kind::Instructions if opens_text && !found.holes.is_empty() => true,
        Kind::Instructions => weight >= LINE_WEIGHT || (is_alone && weight >= ALONE_WEIGHT),
        Kind::Description => is_alone && weight >= ALONE_WEIGHT,
        Kind::User | Kind::Assistant => {
            is_alone && weight >= OPEN_WEIGHT && !found.holes.is_empty()
        }
    };
    Some(is_aside || !is_enough)
}

/// Whether the range is a line or a sentence, perhaps after a prefix such as `- ` or `read: `.
fn stands_apart(text: &str, range: &Range<usize>) -> bool {
    let before = text[..range.start].trim_end_matches([' ', '\t']);
    let after = text[range.end..].trim_start_matches([' ', '\t']);
    let opens = !before.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let ends_clause = text[range.clone()].ends_with(['.', '!', '?', ':', '。']);
    opens && (ends_clause || !after.starts_with(|c: char| c.is_alphanumeric() || ",-(".contains(c)))
}

/// Whether the range has lines of its own, in a text that is otherwise labels and single words, as a
/// framework lays out the answer of an example.
fn is_field(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let is_word = |it: &&str| it.contains(char::is_alphanumeric);
    let mut others = before.lines().chain(after.lines());
    before.starts_with(|c: char| c.is_ascii_punctuation())
        && before.ends_with('\n')
        && after.starts_with('\n')
        && others.all(|line| line.split_whitespace().filter(is_word).count() <= 1)
}
