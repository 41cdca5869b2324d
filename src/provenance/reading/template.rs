//! A template: fixed texts, with one tag between each two.

use std::ops::Range;

#[derive(Debug, Clone)]
pub struct Template {
    /// One more than there are tags. The tag with the same index follows a text.
    pub fixed: Vec<Fixed>,
    pub tags: Vec<Tag>,
    /// The variable or key that it is given to.
    pub name: Option<String>,
    /// If it is in a list of nothing but literals, the number of that list's first template.
    pub list: Option<usize>,
    pub engine: Engine,
    pub filler: Filler,
    /// What the code around it seems to do to its indentation.
    pub indent: Indent,
    /// It has two words or more.
    pub is_prose: bool,
    /// The line of a tag that is not closed, or that closes nothing.
    pub broken_at: Option<u32>,
    /// How many characters of its fixed text are written twice, as `str.format` wants braces and
    /// the `%` operator percent signs.
    pub doubled: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Fixed {
    pub text: String,
    /// The offset in the text at which each line of the file begins, and its number.
    pub lines: Vec<(u32, u32)>,
}

#[derive(Debug, Clone)]
pub struct Tag {
    pub kind: TagKind,
    /// As it is written, with its braces. The language's own holes have a mark in their place.
    pub written: String,
    /// What is between the braces.
    pub expression: String,
    pub line: u32,
    /// No engine is known to read it, so the code may look for just this spelling, or not at all.
    pub is_guessed: bool,
    /// `{%-` and `{{~` take the white space before them, and `-%}` and `~}}` that after.
    pub strips_before: bool,
    pub strips_after: bool,
    /// The fixed texts that may come next.
    pub next: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TagKind {
    Value,
    Include,
    Comment,
    Logic(Logic),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Logic {
    If,
    ElseIf,
    Else,
    Loop,
    /// Opens text that is sent elsewhere or changed on its way, such as a macro's or a filter's.
    Indirect,
    End,
    /// A statement with no body, such as `set`.
    Statement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Jinja,
    Handlebars,
    /// Nothing says what fills its holes, so `{x}`, `${x}`, `$name`, `{{ x }}` and `%s` all count.
    Unknown,
}

/// What fills the holes where no engine is known. It decides how a brace or a percent sign is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filler {
    Unknown,
    /// The language itself, in an f-string or a template literal.
    Language,
    /// Python's `str.format`.
    Format,
    /// Python's `%` operator.
    Percent,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Indent {
    #[default]
    Kept,
    /// The margin of all lines goes, as with `textwrap.dedent`.
    Dedent,
    /// The margin of the lines after the first goes, as in a docstring.
    AfterFirstLine,
}

/// What an engine does to the white space around tags that send nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Trimming {
    /// Jinja's `trim_blocks`.
    pub line_break: bool,
    /// Jinja's `lstrip_blocks`.
    pub margin: bool,
    /// Handlebars trims only around a tag that is alone on its line.
    pub only_alone: bool,
}

impl Tag {
    pub fn is_hole(&self) -> bool {
        matches!(self.kind, TagKind::Value | TagKind::Include)
    }

    /// As its file spells it, but for the dollar sign of a template literal.
    pub fn spelled(&self) -> String {
        match self.written.strip_prefix(super::literal::INTERPOLATED) {
            Some(expression) => format!("{{{expression}}}"),
            None => self.written.clone(),
        }
    }

    pub fn is_logic(&self) -> bool {
        matches!(self.kind, TagKind::Logic(_))
    }
}

impl Fixed {
    pub fn line_at(&self, offset: usize) -> u32 {
        let after = self.lines.partition_point(|line| line.0 as usize <= offset);
        self.lines.get(after.max(1) - 1).map_or(1, |line| line.1)
    }

    /// Its lines, cut again after each sentence and each colon. None is blank, or has white space
    /// at an end.
    pub fn clauses(&self) -> impl Iterator<Item = Range<usize>> {
        let bytes = self.text.as_bytes();
        let mut at = 0;
        std::iter::from_fn(move || {
            let start = at + bytes[at..].iter().position(|b| !b.is_ascii_whitespace())?;
            let ends_at = |end: &usize| match (bytes[end - 1], bytes[*end]) {
                (_, b'\n') | (b'.' | b'!' | b'?' | b':', b' ') => true,
                (0x82, _) => bytes[..*end].ends_with("。".as_bytes()),
                _ => false,
            };
            at = (start + 1..bytes.len())
                .find(ends_at)
                .unwrap_or(bytes.len());
            Some(start..start + bytes[start..at].trim_ascii_end().len())
        })
    }
}

impl Template {
    pub fn first_line(&self) -> u32 {
        let text = &self.fixed[0].text;
        self.fixed[0].line_at(text.len() - text.trim_start().len())
    }

    pub fn clauses(&self) -> impl Iterator<Item = &str> {
        let texts = self.fixed.iter();
        texts.flat_map(|fixed| fixed.clauses().map(|range| &fixed.text[range]))
    }

    /// Whether its fixed text has one of these characters other than by writing it twice.
    pub fn has_single(&self, characters: &[char]) -> bool {
        let texts = self.fixed.iter();
        let counts = texts.map(|fixed| fixed.text.matches(characters).count());
        counts.sum::<usize>() > self.doubled
    }

    pub fn has_indirect_text(&self) -> bool {
        self.tags
            .iter()
            .any(|tag| tag.kind == TagKind::Logic(Logic::Indirect))
    }

    /// The part of a fixed text that is sent, once its tags have taken their white space.
    pub fn trimmed(&self, index: usize, trimming: Trimming) -> &str {
        let text = self.fixed[index].text.as_str();
        let trims = |tag: usize| {
            !self.is_inline(tag) && (!trimming.only_alone || self.is_alone_on_its_line(tag))
        };
        let mut start = 0;
        let mut end = text.len();
        if let Some(before) = index.checked_sub(1) {
            let rest = if trimming.only_alone {
                text.trim_start_matches([' ', '\t'])
            } else {
                text
            };
            if self.tags[before].strips_after {
                start = text.len() - text.trim_start().len();
            } else if trimming.line_break && trims(before) && rest.starts_with('\n') {
                start = text.len() - rest.len() + 1;
            }
        }
        if let Some(after) = self.tags.get(index) {
            if after.strips_before {
                end = text.trim_end().len();
            } else if trimming.margin && trims(index) && self.opens_line(index) {
                end = text.trim_end_matches([' ', '\t']).len();
            }
        }
        &text[start.min(end)..end]
    }

    fn is_inline(&self, tag: usize) -> bool {
        self.tags[tag].kind == TagKind::Value
    }

    fn opens_line(&self, tag: usize) -> bool {
        let before = self.fixed[tag].text.trim_end_matches([' ', '\t']);
        before.ends_with('\n') || (before.is_empty() && tag == 0)
    }

    fn is_alone_on_its_line(&self, tag: usize) -> bool {
        let after = self.fixed[tag + 1].text.trim_start_matches([' ', '\t']);
        let closes_line =
            after.starts_with('\n') || (after.is_empty() && tag + 1 == self.tags.len());
        self.opens_line(tag) && closes_line
    }
}
