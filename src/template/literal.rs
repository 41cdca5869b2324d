//! A string of a file, with its escapes undone.

use super::{Indent, Logic, TagKind};

/// What the language itself does at one place of a literal: a value, or the start or end of an arm.
#[derive(Debug, Clone)]
pub struct Expression {
    pub kind: TagKind,
    pub code: String,
    /// It is a value that the code joins to the text as it is.
    pub is_joined: bool,
}

impl Expression {
    /// Stands for one in a literal's text.
    pub const MARK: char = '\u{FFFC}';
}

/// What a parser has found out about a text from the code around it.
#[derive(Debug, Clone, Default)]
pub struct InCode {
    /// The conditions and loops around it in its function, as they are written, the outermost first.
    pub conditions: Vec<String>,
    /// If the code builds it of several pieces, the numbers of its literals.
    pub parts: Vec<usize>,
    /// The code also uses it as it is, and not only as such a piece.
    pub stands_alone: bool,
    /// It is a docstring, or the message of an error.
    pub is_remark: bool,
    pub treatments: Treatments,
}

/// What the code does with a text where it uses it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Treatment {
    #[default]
    Kept,
    /// It is given to a method that is not followed, such as one that fills its holes.
    Unknown,
    /// It is cut to a length, or its white space is folded.
    Reworked,
}

/// Those that a text gets in all of its uses.
#[derive(Debug, Clone, Copy, Default)]
pub struct Treatments([bool; 3]);

impl Treatments {
    pub fn add(&mut self, treatment: Treatment) {
        self.0[treatment as usize] = true;
    }

    /// Whether a branch that is missing from what was sent may have been taken all the same.
    pub fn may_lose_text(self) -> bool {
        let [_, is_unknown, is_reworked] = self.0;
        is_unknown || is_reworked
    }

    /// Code that also keeps a text whole reworks it for something else, such as a line of its log.
    pub fn always_rework(self) -> bool {
        self.0 == [false, false, true]
    }
}

#[derive(Debug, Default)]
pub struct Literal {
    pub text: String,
    /// One for each mark in the text that stands for an expression.
    pub expressions: Vec<Expression>,
    /// The offset in the text at which each line of the file begins, and its number.
    pub lines: Vec<(u32, u32)>,
    /// The variable or key that it is given to.
    pub name: Option<String>,
    pub indent: Indent,
    /// It is an f-string or a template literal.
    pub interpolates: bool,
    /// `.format(` follows it.
    pub is_formatted: bool,
    /// It is joined of several literals, so an operator or a method may apply to only one of them.
    pub is_sum: bool,
    /// If it is in a list of nothing but literals, the number of that list's first one.
    pub list: Option<usize>,
    pub code: InCode,
}

impl Literal {
    /// Text that the file spells as it is, from the line `first` on.
    pub fn verbatim(text: &str, first: u32) -> Literal {
        let mut literal = Literal::default();
        for (line, piece) in (first..).zip(text.split_inclusive('\n')) {
            literal.push(piece, line);
        }
        literal
    }

    pub fn push(&mut self, text: &str, line: u32) {
        if self.lines.last().is_none_or(|(_, last)| *last != line) {
            self.lines.push((self.text.len() as u32, line));
        }
        self.text += text;
    }

    pub fn push_expression(&mut self, code: String, line: u32) {
        let value = Expression {
            kind: TagKind::Value,
            code,
            is_joined: false,
        };
        self.push_tag(value, line);
    }

    pub fn push_logic(&mut self, kind: Logic, code: &str, line: u32) {
        let logic = Expression {
            kind: TagKind::Logic(kind),
            code: code.to_owned(),
            is_joined: false,
        };
        self.push_tag(logic, line);
    }

    pub fn push_tag(&mut self, expression: Expression, line: u32) {
        self.push(Expression::MARK.encode_utf8(&mut [0; 4]), line);
        self.expressions.push(expression);
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        line_at(&self.lines, offset)
    }

    /// The indentation that its lines have in common.
    pub fn margin(&self) -> usize {
        margin_of(self.text.split('\n'))
    }

    /// Each with its line of the file. With a margin, as `textwrap.dedent` leaves them.
    pub fn characters(&self, margin: Option<usize>) -> Vec<(char, u32)> {
        let mut characters = Vec::new();
        let mut start = 0;
        for line in self.text.split_inclusive('\n') {
            let is_blank = matches!(&line[indentation(line)..], "" | "\n");
            let taken = match margin {
                Some(_) if is_blank => indentation(line),
                margin => margin.unwrap_or(0),
            };
            let kept = line.char_indices().skip(taken);
            characters.extend(kept.map(|(at, character)| (character, self.line_at(start + at))));
            start += line.len();
        }
        characters
    }
}

/// `lines` has the offset at which each line of the file begins, and its number.
pub(super) fn line_at(lines: &[(u32, u32)], offset: usize) -> u32 {
    let after = lines.partition_point(|line| line.0 as usize <= offset);
    lines.get(after.max(1) - 1).map_or(1, |line| line.1)
}

/// The indentation that those with words have in common.
pub fn margin_of<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let with_words = lines.filter(|line| !line.trim().is_empty());
    with_words.map(indentation).min().unwrap_or(0)
}

/// The names and keywords in a piece of code.
pub fn names_in(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    let names = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    names.filter(|name| !name.is_empty())
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
