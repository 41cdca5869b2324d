//! Text with tones, ready to be read in a pane.

use std::ops::Range;

use crate::model::Text;
use crate::text::{Edit, pad, visible};
use crate::transcript::LaidOutLine;
use crate::ui::theme::Tone;

/// The width of the names in a list of facts.
const LABEL: usize = 12;

pub type ToneSpans = Vec<(Range<usize>, Tone)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextSyntax {
    Markdown,
    Json,
}

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub text: Text,
    /// In order, and not overlapping. They are laid over the syntax colours.
    pub spans: ToneSpans,
    pub syntax: Option<TextSyntax>,
    /// The byte to bring into view at first.
    pub focus: usize,
}

impl Document {
    pub fn remark(text: &str) -> Document {
        let mut page = DocumentBuilder::default();
        page.push(Tone::Dim, text);
        page.finish()
    }
}

/// The tones of a line's label and of its text.
pub fn line_tones(kind: Edit) -> (Tone, Tone) {
    match kind {
        Edit::Equal => (Tone::Key, Tone::Text),
        Edit::Added => (Tone::Added, Tone::Added),
        Edit::Removed => (Tone::Removed, Tone::Removed),
    }
}

#[derive(Default)]
pub struct DocumentBuilder {
    text: String,
    spans: ToneSpans,
    focus: Option<usize>,
}

impl DocumentBuilder {
    pub fn push(&mut self, tone: Tone, text: &str) -> &mut DocumentBuilder {
        if tone != Tone::Text && !text.is_empty() {
            self.spans
                .push((self.text.len()..self.text.len() + text.len(), tone));
        }
        self.text += text;
        self
    }

    pub fn line(&mut self, tone: Tone, text: &str) -> &mut DocumentBuilder {
        self.push(tone, text).end_line()
    }

    pub fn end_line(&mut self) -> &mut DocumentBuilder {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self
    }

    /// Ends the line and leaves one empty.
    pub fn gap(&mut self) -> &mut DocumentBuilder {
        self.end_line();
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        self
    }

    pub fn heading(&mut self, text: &str) -> &mut DocumentBuilder {
        self.gap().line(Tone::Accent, &visible(text))
    }

    /// Starts a line with a name and its value.
    pub fn fact(&mut self, name: &str, tone: Tone, value: &str) -> &mut DocumentBuilder {
        self.end_line()
            .push(Tone::Dim, &pad(name, LABEL))
            .push(tone, &visible(value))
    }

    /// A fact that is left out if it has no value.
    pub fn known_fact(
        &mut self,
        name: &str,
        value: Option<impl AsRef<str>>,
    ) -> &mut DocumentBuilder {
        match value {
            Some(value) => self.fact(name, Tone::Text, value.as_ref()),
            None => self,
        }
    }

    /// Adds a tool's arguments or its result, as they were laid out.
    pub fn laid_out(&mut self, lines: &[LaidOutLine]) -> &mut DocumentBuilder {
        for line in lines {
            let (label, text) = line_tones(line.kind);
            self.push(label, &line.label)
                .push(text, &line.text)
                .push(Tone::Text, "\n");
        }
        self
    }

    pub fn append(&mut self, other: &Document) -> &mut DocumentBuilder {
        let at = self.text.len();
        self.spans.extend(
            other
                .spans
                .iter()
                .map(|(range, tone)| (at + range.start..at + range.end, *tone)),
        );
        self.text += &other.text;
        self
    }

    /// The document opens here, unless an earlier place was marked.
    pub fn mark_focus(&mut self) -> &mut DocumentBuilder {
        self.focus.get_or_insert(self.text.len());
        self
    }

    pub fn finish(self) -> Document {
        Document {
            text: self.text.into(),
            spans: self.spans,
            syntax: None,
            focus: self.focus.unwrap_or(0),
        }
    }
}
