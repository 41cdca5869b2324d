//! Syntax colours for the part of a text that is near the screen.

use std::ops::Range;
use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{TextReader, TextSyntax, ToneSpans};
use crate::cancel::Cancel;
use crate::model::Text;
use crate::ui::shell::{Lane, Shell};
use crate::ui::theme::Tone;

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
pub struct Highlighter {
    /// The fingerprint of the text that was coloured last.
    text: u64,
    covered: Range<usize>,
    spans: ToneSpans,
}

impl Highlighter {
    pub(super) fn spans_of(&self, text: &Text) -> &[(Range<usize>, Tone)] {
        if self.text == text.fingerprint() {
            &self.spans
        } else {
            &[]
        }
    }

    /// Starts colouring what the reader shows, unless that is done or under way.
    pub fn keep_up(&self, reader: &TextReader, shell: &mut Shell) {
        let Some(syntax) = reader.document().syntax else {
            return;
        };
        let text = reader.document().text.clone();
        let on_screen = reader.on_screen();
        let is_covered = self.covered.start <= on_screen.start && on_screen.end <= self.covered.end;
        if (is_covered && self.text == text.fingerprint()) || shell.jobs.is_busy(Lane::Highlight) {
            return;
        }
        let work = move |_: &Cancel| {
            let covered = neighbourhood(&text, &on_screen);
            Highlighter {
                text: text.fingerprint(),
                spans: colour(&text, syntax, covered.clone()),
                covered,
            }
        };
        shell
            .jobs
            .run(Lane::Highlight, work, |old: &mut Highlighter, new, _| {
                *old = new
            });
    }
}

/// The bytes to colour when `on_screen` is in view. They start with a whole line if they can.
fn neighbourhood(text: &str, on_screen: &Range<usize>) -> Range<usize> {
    let mut start = text.floor_char_boundary(on_screen.start.saturating_sub(MARGIN));
    if start > 0
        && let Some(line_break) = text[start..on_screen.start].find('\n')
    {
        start += line_break + 1;
    }
    start..text.ceil_char_boundary(on_screen.end + MARGIN)
}

fn colour(text: &str, syntax: TextSyntax, covered: Range<usize>) -> ToneSpans {
    let extension = if syntax == TextSyntax::Json {
        "json"
    } else {
        "md"
    };
    let Some(grammar) = SYNTAXES.find_syntax_by_extension(extension) else {
        return ToneSpans::new();
    };
    let tones: Vec<_> = TONES
        .iter()
        .filter_map(|(name, tone)| Some((Scope::new(name).ok()?, *tone)))
        .collect();
    let mut state = ParseState::new(grammar);
    let mut stack = ScopeStack::new();
    let mut spans = ToneSpans::new();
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
            if stack.apply(step).is_err() || range.is_empty() {
                continue;
            }
            let tone = tones
                .iter()
                .find(|(scope, _)| stack.scopes.iter().any(|open| scope.is_prefix_of(*open)));
            if let Some((_, tone)) = tone {
                spans.push((offset + range.start..offset + range.end, *tone));
            }
        }
        offset += line.len();
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_tone(text: &str, syntax: TextSyntax, tone: Tone) -> String {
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
            in_tone("# Role\nUse `git`.\n", TextSyntax::Markdown, Tone::Heading).trim(),
            "# Role"
        );
        assert_eq!(
            in_tone("# Role\nUse `git`.\n", TextSyntax::Markdown, Tone::Code),
            "`git`"
        );
        assert_eq!(
            in_tone("{\"a\": \"b\", \"n\": 1}\n", TextSyntax::Json, Tone::Key),
            "\"a\"\"n\""
        );
    }
}
