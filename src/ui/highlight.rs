//! Syntax colours for the part of a text that is near the screen. Runs on a worker.

use std::ops::Range;
use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::state::{Spans, Syntax};
use super::theme::Tone;

/// Bytes coloured before and after the screen, so that most scrolling needs no new work.
const MARGIN: usize = 8 * 1024;
const LONGEST_LINE: usize = 2000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first that applies wins.
const TONES: [(&str, Tone); 10] = [
    ("markup.heading", Tone::Heading),
    ("markup.raw", Tone::Code),
    ("meta.tag", Tone::Tag),
    ("markup.bold", Tone::Emphasis),
    ("markup.italic", Tone::Emphasis),
    ("punctuation.definition.list_item", Tone::Key),
    ("meta.structure.dictionary.key", Tone::Key),
    ("string.quoted", Tone::String),
    ("constant.numeric", Tone::Number),
    ("constant.language", Tone::Number),
];

#[derive(Default)]
pub struct Colours {
    /// The fingerprint of the text that they belong to.
    pub text: u64,
    pub covered: Range<usize>,
    pub spans: Spans,
}

/// The bytes that [`colour`] should cover when `on_screen` is in view.
pub fn neighbourhood(text: &str, on_screen: &Range<usize>) -> Range<usize> {
    let start = text.floor_char_boundary(on_screen.start.saturating_sub(MARGIN));
    let line_start = text[start..on_screen.start]
        .find('\n')
        .filter(|_| start > 0)
        .map_or(start, |at| start + at + 1);
    line_start..text.ceil_char_boundary(on_screen.end + MARGIN)
}

pub fn colour(text: &str, syntax: Syntax, covered: Range<usize>) -> Spans {
    let extension = if syntax == Syntax::Json { "json" } else { "md" };
    let Some(grammar) = SYNTAXES.find_syntax_by_extension(extension) else {
        return Spans::new();
    };
    let tones: Vec<_> = TONES
        .iter()
        .filter_map(|(name, tone)| Some((Scope::new(name).ok()?, *tone)))
        .collect();
    let (mut state, mut stack) = (ParseState::new(grammar), ScopeStack::new());
    let mut spans = Spans::new();
    let mut offset = covered.start;
    for line in text[covered].split_inclusive('\n') {
        let steps = if line.len() > LONGEST_LINE {
            None
        } else {
            state.parse_line(line, &SYNTAXES).ok()
        };
        for (range, step) in steps
            .iter()
            .flat_map(|steps| ScopeRangeIterator::new(steps, line))
        {
            let applies = stack.apply(step).is_ok() && !range.is_empty();
            let tone = tones
                .iter()
                .find(|(scope, _)| stack.scopes.iter().any(|open| scope.is_prefix_of(*open)));
            spans.extend(
                tone.filter(|_| applies)
                    .map(|(_, tone)| (offset + range.start..offset + range.end, *tone)),
            );
        }
        offset += line.len();
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_tone(text: &str, syntax: Syntax, tone: Tone) -> String {
        let spans = colour(text, syntax, 0..text.len());
        spans
            .into_iter()
            .filter(|span| span.1 == tone)
            .map(|(range, _)| &text[range])
            .collect()
    }

    #[test]
    fn markdown_and_json_are_coloured() {
        assert_eq!(
            in_tone("# Role\nUse `git`.\n", Syntax::Markdown, Tone::Heading).trim(),
            "# Role"
        );
        assert_eq!(
            in_tone("# Role\nUse `git`.\n", Syntax::Markdown, Tone::Code),
            "`git`"
        );
        assert_eq!(
            in_tone("{\"a\": \"b\", \"n\": 1}\n", Syntax::Json, Tone::Key),
            "\"a\"\"n\""
        );
    }
}
