//! A template: fixed texts, with one tag between each two. A tag is a hole, or else it opens or closes
//! an [`Arm`]: a branch, or the body of a loop.
//!
//! Any reader can build one, from tags in a text or from the code that joins strings. It starts
//! with [`Template::new`], pushes texts and tags in their order, and calls [`Template::finish`].

use std::ops::Range;

use super::literal::line_at;
use super::{Engine, Expression, InCode};
use crate::text::sentences_by_line;

#[derive(Debug, Clone, Default)]
pub struct Template {
    /// One more than there are tags. The tag with the same index follows a text.
    pub fixed: Vec<Fixed>,
    pub tags: Vec<Tag>,
    pub arms: Vec<Arm>,
    /// The variable or key that it is given to.
    pub name: Option<String>,
    /// If it is in a list of nothing but literals, the number of that list's first template.
    pub list: Option<usize>,
    pub code: InCode,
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
    /// The innermost arm that holds it.
    pub arm: Option<usize>,
}

/// Text that is sent only under a condition, or once for each round of a loop.
#[derive(Debug, Clone)]
pub struct Arm {
    pub kind: Logic,
    /// The tag that opens it, which has the condition or the loop as it is written, and its line.
    pub tag: usize,
    /// The arm that holds it.
    pub parent: Option<usize>,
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
    /// The code joins its value to the text as it is.
    pub is_joined: bool,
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

/// What fills the holes where no engine is known. It decides how a brace or a percent sign is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Filler {
    #[default]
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

impl Tag {
    pub fn new(kind: TagKind, written: &str, expression: &str) -> Tag {
        Tag {
            kind,
            written: written.to_owned(),
            expression: expression.trim().to_owned(),
            line: 0,
            is_guessed: false,
            is_joined: false,
            strips_before: false,
            strips_after: false,
            next: Vec::new(),
        }
    }

    pub fn is_hole(&self) -> bool {
        matches!(self.kind, TagKind::Value | TagKind::Include)
    }

    /// As its file spells it, but for the dollar sign of a template literal.
    pub fn spelled(&self) -> String {
        match self.written.strip_prefix(Expression::MARK) {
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
        line_at(&self.lines, offset)
    }

    /// For each line of the file in this range: how many bytes other than white space come before it
    /// there, and its number.
    pub fn lines_in(&self, range: Range<usize>) -> Vec<(u32, u32)> {
        let mut lines = vec![(0, self.line_at(range.start))];
        let first = (self.lines).partition_point(|line| line.0 as usize <= range.start);
        let inside = self.lines[first..].iter();
        let (mut done, mut count) = (range.start, 0);
        for (offset, line) in inside.take_while(|line| (line.0 as usize) < range.end) {
            let bytes = self.text[done..*offset as usize].bytes();
            count += bytes.filter(|byte| !byte.is_ascii_whitespace()).count() as u32;
            done = *offset as usize;
            lines.push((count, *line));
        }
        lines
    }

    /// Its lines, cut again after each sentence and each colon. None is blank, or has white space
    /// at an end.
    pub fn clauses(&self) -> impl Iterator<Item = Range<usize>> {
        sentences_by_line(&self.text)
            .into_iter()
            .flat_map(|sentence| {
                let mut end = sentence.start;
                self.text[sentence]
                    .split_inclusive(": ")
                    .map(move |clause| {
                        end += clause.len();
                        let start = end - clause.trim_start().len();
                        start..start + clause.trim().len()
                    })
            })
    }
}

impl Template {
    pub fn new(engine: Engine) -> Template {
        Template {
            fixed: vec![Fixed::default()],
            engine,
            ..Template::default()
        }
    }

    /// Adds fixed text, all of which is on this line of its file.
    pub fn push_text(&mut self, text: &str, line: u32) {
        let fixed = &mut self.fixed[self.tags.len()];
        if fixed.lines.last().is_none_or(|last| last.1 != line) {
            fixed.lines.push((fixed.text.len() as u32, line));
        }
        fixed.text += text;
    }

    pub fn push_tag(&mut self, tag: Tag) {
        let mut arm = self.fixed[self.tags.len()].arm;
        if let TagKind::Logic(kind) = tag.kind {
            if matches!(kind, Logic::ElseIf | Logic::Else | Logic::End) {
                arm = arm.and_then(|arm| self.arms[arm].parent);
            }
            if !matches!(kind, Logic::End | Logic::Statement) {
                self.arms.push(Arm {
                    kind,
                    tag: self.tags.len(),
                    parent: arm,
                });
                arm = Some(self.arms.len() - 1);
            }
        }
        self.tags.push(tag);
        self.fixed.push(Fixed {
            arm,
            ..Fixed::default()
        });
    }

    /// Works out where each tag may lead.
    pub fn finish(mut self) -> Template {
        let tags = &mut self.tags;
        // For each block that is open, the tags that begin its arms.
        let mut open: Vec<Vec<usize>> = Vec::new();
        for index in 0..tags.len() {
            tags[index].next = vec![index + 1];
            match (tags[index].kind, open.last_mut()) {
                (TagKind::Logic(Logic::If | Logic::Loop | Logic::Indirect), _) => {
                    open.push(vec![index])
                }
                (TagKind::Logic(Logic::ElseIf | Logic::Else), Some(arms)) => arms.push(index),
                (TagKind::Logic(Logic::End), Some(arms)) => {
                    link_block(tags, arms, index);
                    open.pop();
                }
                (TagKind::Logic(Logic::ElseIf | Logic::Else | Logic::End), None) => {
                    self.broken_at.get_or_insert(tags[index].line);
                }
                _ => {}
            }
        }
        if let Some(arms) = open.first() {
            self.broken_at.get_or_insert(tags[arms[0]].line);
        }
        self
    }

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

    /// The arms that hold a fixed text, the innermost first. They are why it is sent.
    pub fn arms_around(&self, text: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.fixed[text].arm, |arm| self.arms[*arm].parent)
    }

    /// Whether a fixed text lies in an arm of this kind, at any depth.
    pub fn is_in(&self, kind: Logic, text: usize) -> bool {
        self.arms_around(text)
            .any(|arm| self.arms[arm].kind == kind)
    }
}

fn link_block(tags: &mut [Tag], arms: &[usize], end: usize) {
    let opening = arms[0];
    tags[opening].next = arms.iter().map(|arm| arm + 1).collect();
    if tags[arms[arms.len() - 1]].kind != TagKind::Logic(Logic::Else) {
        tags[opening].next.push(end + 1);
    }
    for arm in &arms[1..] {
        tags[*arm].next = vec![end + 1];
    }
    if tags[opening].kind == TagKind::Logic(Logic::Loop) {
        let after_body = arms.get(1).copied().unwrap_or(end);
        tags[after_body].next.push(opening + 1);
    }
}
