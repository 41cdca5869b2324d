//! A string of a file, with its escapes undone.

use super::Indent;

/// Stands in a literal's text for an expression that the language itself fills in.
pub const INTERPOLATED: char = '\u{FFFC}';

#[derive(Debug, Default)]
pub struct Literal {
    pub text: String,
    /// One for each mark in the text that stands for an expression.
    pub expressions: Vec<String>,
    /// The offset in the text at which each line of the file begins, and its number.
    pub lines: Vec<(u32, u32)>,
    /// The variable or key that it is given to.
    pub name: Option<String>,
    pub indent: Indent,
    /// It is an f-string or a template literal.
    pub interpolates: bool,
    /// `.format(` follows it.
    pub is_formatted: bool,
    /// Its pieces are joined with `+`, so an operator or a method may apply to only one of them.
    pub is_sum: bool,
    /// If it is in a list of nothing but literals, the number of that list's first one.
    pub list: Option<usize>,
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

    pub fn push_expression(&mut self, expression: String, line: u32) {
        self.push(INTERPOLATED.encode_utf8(&mut [0; 4]), line);
        self.expressions.push(expression);
    }
}
