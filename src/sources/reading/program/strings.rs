//! The string literals of a syntax tree, with their escapes undone.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::shapes::{children, line_of};
use crate::sources::Language;
use crate::sources::reading::escapes::unescape;
use crate::sources::reading::{PROSE, without_blank_lines};
use crate::template::{Literal, is_prose};

/// How deeply literals may lie in each other's expressions.
const DEEPEST: usize = 16;

pub struct Strings<'t> {
    pub source: &'t str,
    pub language: Language,
    pub literals: Vec<Literal>,
    /// For each literal and each of its expressions, the code whose value is put in as it is.
    pub pasted: Vec<Vec<Option<Node<'t>>>>,
    /// The place in `literals` of each node that is one.
    numbers: FxHashMap<usize, usize>,
    /// By where they start, the ends of the comments and the wording, and what stands for each.
    masks: BTreeMap<usize, (usize, &'static str)>,
}

/// A literal while it is read.
#[derive(Default)]
struct Reading<'t> {
    literal: Literal,
    pasted: Vec<Option<Node<'t>>>,
}

#[derive(Clone, Copy)]
struct Spelling {
    is_raw: bool,
    spans_lines: bool,
    doubles_braces: bool,
}

impl<'t> Strings<'t> {
    pub fn of(root: Node<'t>, source: &'t str, language: Language) -> Strings<'t> {
        let mut strings = Strings {
            source,
            language,
            literals: Vec::new(),
            pasted: Vec::new(),
            numbers: FxHashMap::default(),
            masks: BTreeMap::new(),
        };
        strings.find_in(root, 0);
        strings
    }

    pub fn number_of(&self, node: Node) -> Option<usize> {
        self.numbers.get(&node.id()).copied()
    }

    /// The whole file's [`Strings::code`], without blank lines.
    pub fn frame(&self) -> String {
        without_blank_lines(&self.code(0..self.source.len()))
    }

    /// Without comments, and with a mark for each literal that is wording. Rewording leaves it as it is.
    pub fn code(&self, range: Range<usize>) -> String {
        let mut code = String::new();
        let mut at = range.start;
        for (&start, &(end, mark)) in self.masks.range(range.clone()) {
            if start >= at {
                code += &self.source[at..start];
                code += mark;
                at = end.min(range.end);
            }
        }
        code + &self.source[at..range.end]
    }

    /// `depth` is the number of literals around `top`.
    fn find_in(&mut self, top: Node<'t>, depth: usize) {
        let mut cursor = top.walk();
        loop {
            if !self.take(cursor.node(), depth) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    /// Whether the node is a comment or a literal, so that nothing is left to find in it.
    fn take(&mut self, node: Node<'t>, depth: usize) -> bool {
        let mut reading = Reading::default();
        let read = match node.kind() {
            _ if !node.is_named() => return false,
            "comment" => {
                self.masks.insert(node.start_byte(), (node.end_byte(), ""));
                return true;
            }
            "string" | "template_string" => self.quoted(node, depth, &mut reading),
            "concatenated_string" => children(node)
                .into_iter()
                .try_for_each(|piece| self.quoted(piece, depth, &mut reading)),
            "jsx_text" => self.between_elements(node, &mut reading.literal),
            _ => return false,
        };
        if read.is_some() && !self.is_compared(node) {
            if is_prose(&reading.literal.text) {
                let mask = (node.end_byte(), PROSE);
                self.masks.insert(node.start_byte(), mask);
            }
            self.numbers.insert(node.id(), self.literals.len());
            self.literals.push(reading.literal);
            self.pasted.push(reading.pasted);
        }
        true
    }

    /// Whether the code only tests a value against the literal, which is then code and no wording.
    fn is_compared(&self, literal: Node) -> bool {
        let before = self.source[..literal.start_byte()].trim_end_matches(' ');
        let after = self.source[literal.end_byte()..].trim_start_matches(' ');
        let is_operand = |sign: &&str| before.ends_with(sign) || after.starts_with(sign);
        ["==", "!="].iter().any(is_operand) || after.starts_with("in ")
    }

    /// Adds what lies between two quotes. `None` if the language would refuse it.
    fn quoted(&mut self, node: Node<'t>, depth: usize, into: &mut Reading<'t>) -> Option<()> {
        if node.has_error() || depth == DEEPEST {
            return None;
        }
        let written = &self.source[node.byte_range()];
        let (prefix, quoted) = written.split_at(written.find(['"', '\'', '`'])?);
        let is_python = self.language == Language::Python;
        let is_triple = is_python && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
        let quotes = if is_triple { 3 } else { 1 };
        let before = &self.source[..node.start_byte()];
        let is_template = quoted.starts_with('`');
        let spelling = Spelling {
            is_raw: prefix.contains(['r', 'R']) || (is_template && before.ends_with("String.raw")),
            spans_lines: is_triple || is_template,
            doubles_braces: prefix.contains(['f', 'F']),
        };
        into.literal.interpolates |= is_template || spelling.doubles_braces;
        let mut at = node.start_byte() + prefix.len() + quotes;
        let mut line = line_of(node);
        for hole in children(node) {
            let opening = match hole.kind() {
                "interpolation" => "{".len(),
                "template_substitution" => "${".len(),
                _ => continue,
            };
            self.content(at..hole.start_byte(), line, spelling, into)?;
            self.find_in(hole, depth + 1);
            let expression = self.code(hole.start_byte() + opening..hole.end_byte() - 1);
            // With a format or a conversion, the hole has more than its expression.
            let is_all = |value: &Node| self.code(value.byte_range()) == expression.trim();
            let value = children(hole).into_iter().next().filter(is_all);
            into.pasted.push(value);
            into.literal.push_expression(expression, line_of(hole));
            (at, line) = (hole.end_byte(), hole.end_position().row as u32 + 1);
        }
        self.content(
            at..node.end_byte().checked_sub(quotes)?,
            line,
            spelling,
            into,
        )
    }

    fn content(
        &self,
        range: Range<usize>,
        mut line: u32,
        spelling: Spelling,
        into: &mut Reading,
    ) -> Option<()> {
        let mut rest = self.source.get(range)?;
        while !rest.is_empty() {
            let (text, length) = match rest.as_bytes() {
                [b'\n', ..] if !spelling.spans_lines => return None,
                [b'\\', b'\\' | b'\n', ..] if spelling.is_raw => (rest[..2].to_owned(), 2),
                [b'\\', _, ..] if !spelling.is_raw => {
                    unescape(rest, self.language).unwrap_or_else(|| {
                        // As a hole, it matches whatever it stands for, and a new one is not replayed.
                        into.literal.push_expression("\\".to_owned(), line);
                        into.pasted.push(None);
                        let is_named = rest.starts_with("\\N{");
                        let name_end = rest.find('}').filter(|_| is_named);
                        (String::new(), name_end.map_or(1, |end| end + 1))
                    })
                }
                [b'{', b'{', ..] | [b'}', b'}', ..] if spelling.doubles_braces => {
                    (rest[..1].to_owned(), 2)
                }
                [b'{' | b'}', ..] if spelling.doubles_braces => return None,
                [b'\n', ..] => ("\n".to_owned(), 1),
                bytes => {
                    let is_plain = |byte: &&u8| !b"\n\\{}".contains(byte);
                    let length = 1 + bytes[1..].iter().take_while(is_plain).count();
                    (rest[..length].to_owned(), length)
                }
            };
            into.literal.push(&text, line);
            let (spelled, after) = rest.split_at(rest.ceil_char_boundary(length));
            line += u32::from(spelled.ends_with('\n'));
            rest = after;
        }
        Some(())
    }

    /// JSX joins the lines of such a text with spaces.
    fn between_elements(&self, node: Node, literal: &mut Literal) -> Option<()> {
        let lines = self.source[node.byte_range()].split('\n').map(str::trim);
        for (number, line) in (line_of(node)..).zip(lines) {
            if !line.is_empty() {
                let gap = if literal.text.is_empty() { "" } else { " " };
                literal.push(&format!("{gap}{line}"), number);
            }
        }
        is_prose(&literal.text).then_some(())
    }
}
