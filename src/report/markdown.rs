//! A report as Markdown, in which users' text stays text.

use super::{Block, Cell, Report, Span, Surface, Table, Tone};
use crate::text::{inert, visible, visible_block};

impl Report {
    /// Paragraphs, fences and tables, with an empty line between them.
    pub fn markdown(&self) -> String {
        let paragraphs = self.paragraphs().filter_map(|blocks| {
            let lines = blocks.iter().flat_map(|it| it.lines(Surface::Terminal));
            Some(match &blocks[0] {
                Block::Line(_) => {
                    let lines =
                        lines.map(|line| line.spans.iter().map(emphasised).collect::<String>());
                    Vec::from_iter(lines.map(|line| as_paragraph(&line))).join("\\\n") + "\n"
                }
                Block::Quotation(..) => {
                    let is_patch = |it: &Block| matches!(it, Block::Quotation("-" | "+", _));
                    let language = if blocks.iter().any(is_patch) {
                        "diff"
                    } else {
                        "text"
                    };
                    fenced(
                        &lines.map(|it| it.text() + "\n").collect::<String>(),
                        language,
                    )
                }
                Block::Table(table) => table.markdown(),
                Block::Gap => return None,
            })
        });
        Vec::from_iter(paragraphs).join("\n")
    }
}

impl Table {
    pub fn markdown(&self) -> String {
        let mut text = String::new();
        for (index, row) in self.grid().enumerate() {
            let cells = Vec::from_iter(row.iter().map(|cell| match cell.span.tone {
                Tone::Code => code(&cell.span.text).replace('|', "\\|"),
                _ => inline(&cell.span.text),
            }));
            text += &format!("| {} |\n", cells.join(" | "));
            if index == 0 {
                let rule = |cell: &Cell| if cell.is_right { "--:|" } else { "---|" };
                text += &format!("|{}\n", row.iter().map(rule).collect::<String>());
            }
        }
        text
    }
}

fn emphasised(span: &Span) -> String {
    let text = inline(&span.text);
    let words = text.trim();
    match span.tone {
        Tone::Title | Tone::Heading if !words.is_empty() => {
            text.replacen(words, &format!("**{words}**"), 1)
        }
        Tone::Code => code(&span.text),
        _ => text,
    }
}

/// A code span, in which nothing is markup.
fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{ticks}{gap}{}{gap}{ticks}", visible(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Keeps a line from starting a list, a heading or code.
fn as_paragraph(line: &str) -> String {
    let line = line.trim_start();
    let (number, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    let marks: &[char] = if number.is_empty() {
        &['-', '+', '=', ':']
    } else {
        &['.', ')']
    };
    let escape = if rest.starts_with(marks) { "\\" } else { "" };
    format!("{number}{escape}{rest}")
}

/// One line, safe in a heading, a list item or a table cell.
pub fn inline(text: &str) -> String {
    let shown = visible(text);
    let mut escaped = String::new();
    let mut chars = shown.chars().peekable();
    let mut before = ' ';
    while let Some(c) = chars.next() {
        // An underscore inside a word is no emphasis, and ids are full of them.
        let is_inside_word =
            before.is_alphanumeric() && chars.peek().is_some_and(|after| after.is_alphanumeric());
        if "\\`*[]<>#|~&$".contains(c) || (c == '_' && !is_inside_word) {
            escaped.push('\\');
        }
        escaped.push(c);
        before = c;
    }
    escaped
}

/// Any text, in a fence that nothing in it can close. Hidden characters are shown, and a CI runner
/// obeys none of it.
pub fn block(text: &str) -> String {
    fenced(text, "text")
}

fn fenced(text: &str, language: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    let lines: String = text
        .lines()
        .map(|line| visible_block(line) + "\n")
        .collect();
    format!("{fence}{language}\n{}{fence}\n", inert(&lines))
}
