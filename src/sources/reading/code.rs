//! The string literals of a JSON file, or of a program in a language that has no parser here.
//! Literals that are joined with `+` are one.

use super::escapes::unescape;
use super::{Language, Literal, PROSE, is_prose, without_blank_lines};
use crate::template::names_in;

/// How far back the name of a literal is looked for.
const LONGEST_NAME: usize = 80;

pub fn literals(text: &str, language: Language) -> (Vec<Literal>, String) {
    let mut lexer = Lexer {
        text,
        language,
        at: 0,
        counted: (0, 1),
        literals: Vec::new(),
    };
    let frame = lexer.code();
    (lexer.literals, without_blank_lines(&frame))
}

struct Lexer<'a> {
    text: &'a str,
    language: Language,
    at: usize,
    /// The offset up to which lines have been counted, and the line there.
    counted: (usize, u32),
    literals: Vec<Literal>,
}

/// How a literal opens, and so how it is read.
struct Quote<'a> {
    length: usize,
    close: &'a str,
    is_raw: bool,
    spans_lines: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn line(&mut self) -> u32 {
        let (from, line) = self.counted;
        let passed = &self.text.as_bytes()[from.min(self.at)..from.max(self.at)];
        let breaks = memchr::memchr_iter(b'\n', passed).count() as u32;
        let line = if from <= self.at {
            line + breaks
        } else {
            line - breaks
        };
        self.counted = (self.at, line);
        line
    }

    /// Gives the code without its comments and its prose.
    fn code(&mut self) -> String {
        let mut code = String::new();
        // Where the innermost square bracket's content begins, in the code and among the literals.
        let mut list = None;
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            let rest = self.rest();
            if let Some(length) = self.comment(rest) {
                self.at += length;
                continue;
            }
            if self.quote(rest).is_some() && self.literal(&mut code) {
                continue;
            }
            let length = match byte {
                b'(' | b'[' | b'{' => {
                    list = (byte == b'[').then_some((code.len() + 1, self.literals.len()));
                    1
                }
                b')' | b']' | b'}' => {
                    if let Some((start, first)) = list.take() {
                        self.close_list(&code, start, first);
                    }
                    1
                }
                b'\'' if rest.starts_with("'\"'") => 3,
                b' ' => rest.len() - rest.trim_start_matches(' ').len(),
                _ => rest.bytes().take_while(is_in_name).count().max(1),
            };
            if self.at == self.text.len() {
                break;
            }
            code += &rest[..length];
            self.at += length;
        }
        code
    }

    /// If the code from `start` on is just the literals from `first` on, makes them a list.
    fn close_list(&mut self, code: &str, start: usize, first: usize) {
        let items = &mut self.literals[first..];
        let written = code[start..]
            .trim_end()
            .split_terminator(',')
            .map(str::trim);
        if items.is_empty() || !written.eq(std::iter::repeat_n(PROSE, items.len())) {
            return;
        }
        for item in items {
            item.list = Some(first);
        }
    }

    fn comment(&self, rest: &str) -> Option<usize> {
        let has_hashes = self.language == Language::LikeRuby;
        let line = || rest.find('\n').unwrap_or(rest.len());
        match rest.as_bytes() {
            [b'#', ..] if has_hashes => Some(line()),
            [b'/', b'/', ..] => Some(line()),
            [b'/', b'*', ..] if !has_hashes => {
                Some(rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
            }
            _ => None,
        }
    }

    fn quote(&self, rest: &'a str) -> Option<Quote<'a>> {
        let bytes = rest.as_bytes();
        let is_prefix = |byte: &&u8| self.language == Language::LikeC && b"r#".contains(byte);
        let length = bytes.iter().take(3).take_while(is_prefix).count();
        let mark = *bytes.get(length)?;
        let is_quote = match mark {
            b'"' => true,
            b'\'' => self.language != Language::LikeC,
            b'`' => self.language == Language::LikeC,
            b'<' if self.language == Language::LikeRuby => return here_document(rest),
            _ => false,
        };
        if !is_quote {
            return None;
        }
        let prefix = &rest[..length];
        let is_code = self.language.is_code();
        let is_triple = is_code && bytes[length..].starts_with(&[mark; 3]);
        let marks = if is_triple { 3 } else { 1 };
        let is_backtick = mark == b'`';
        Some(Quote {
            length: length + marks,
            close: if prefix.ends_with('#') {
                "\"#"
            } else {
                &rest[length..length + marks]
            },
            is_raw: prefix.contains('r') || is_backtick,
            spans_lines: is_triple || is_backtick || (is_code && mark == b'"'),
        })
    }

    /// Reads a literal and those joined to it. False if the quote opens none, as in an apostrophe.
    fn literal(&mut self, code: &mut String) -> bool {
        let start = self.at;
        let mut literal = Literal::default();
        if !self.piece(&mut literal) {
            return false;
        }
        while self.join(&mut literal) {}
        let is_key = self.language == Language::Json && self.rest().trim_start().starts_with(':');
        if is_key || !is_prose(&literal.text) {
            *code += &self.text[start..self.at];
        } else {
            let before = &code[code.ceil_char_boundary(code.len().saturating_sub(LONGEST_NAME))..];
            literal.name = name_in(before);
            *code += PROSE;
        }
        if !is_key {
            self.literals.push(literal);
        }
        true
    }

    /// Adds the literal that continues this one, with the variable between them if there is one.
    fn join(&mut self, literal: &mut Literal) -> bool {
        let end = self.at;
        self.skip_space();
        let mut variable = "";
        let mut joins = self.skip_plus();
        if joins {
            let rest = self.rest();
            if self.quote(rest).is_none() {
                let name = rest
                    .bytes()
                    .take_while(|byte| is_in_name(byte) || *byte == b'.');
                variable = &rest[..name.count()];
                self.at += variable.len();
                self.skip_space();
                joins = self.skip_plus();
            }
        }
        let line = self.line();
        let mut next = Literal::default();
        if !joins || !self.piece(&mut next) || self.rest().trim_start().starts_with('*') {
            self.at = end;
            return false;
        }
        if !variable.is_empty() {
            literal.push_expression(variable.to_owned(), line);
        }
        let offset = literal.text.len() as u32;
        let lines = next.lines.iter().map(|(at, line)| (at + offset, *line));
        literal.lines.extend(lines);
        literal.text += &next.text;
        literal.expressions.extend(next.expressions);
        literal.is_sum = true;
        true
    }

    fn skip_space(&mut self) {
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b'\\', b'\n', ..] => 2,
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                _ => match self.comment(rest) {
                    Some(length) => length,
                    None => return,
                },
            };
        }
    }

    fn skip_plus(&mut self) -> bool {
        if !self.rest().starts_with('+') {
            return false;
        }
        self.at += 1;
        self.skip_space();
        true
    }

    /// Reads from one quote to the other.
    fn piece(&mut self, literal: &mut Literal) -> bool {
        let Some(quote) = self.quote(self.rest()) else {
            return false;
        };
        let start = self.at;
        self.at += quote.length;
        if self.content(&quote, literal).is_some() {
            return true;
        }
        // Reading the rest of the file again for each open quote would take too long.
        if self.at < self.text.len() {
            self.at = start;
        }
        false
    }

    fn content(&mut self, quote: &Quote, literal: &mut Literal) -> Option<()> {
        loop {
            let (rest, line) = (self.rest(), self.line());
            let bytes = rest.as_bytes();
            let first = *bytes.first()?;
            if rest.starts_with(quote.close) {
                self.at += quote.close.len();
                return Some(());
            } else if first == b'\n' && !quote.spans_lines {
                return None;
            } else if first == b'\\' {
                self.escape(quote, literal, line);
            } else {
                let is_plain = |byte: &&u8| !b"\n\\\"'`".contains(byte);
                let length = match first {
                    b'\n' => 1,
                    _ => 1 + bytes[1..].iter().take_while(is_plain).count(),
                };
                let length = rest[..length].find(quote.close).unwrap_or(length);
                literal.push(&rest[..length], line);
                self.at += length;
            }
        }
    }

    fn escape(&mut self, quote: &Quote, literal: &mut Literal, line: u32) {
        let rest = self.rest();
        if quote.is_raw {
            let shields =
                self.language != Language::LikeC && rest[1..].starts_with(['\\', '"', '\'', '`']);
            let length = if shields { 2 } else { 1 };
            literal.push(&rest[..length], line);
            self.at += length;
        } else if let Some((text, length)) = unescape(rest, self.language) {
            literal.push(&text, line);
            self.at = self.text.ceil_char_boundary(self.at + length);
        } else {
            // As a hole, it matches whatever it stands for, and a new one is not replayed.
            literal.push_expression("\\".to_owned(), line);
            self.at += 1;
        }
    }
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// `<<~END` in Ruby, `<<<END` in PHP and `<<END` in a shell.
fn here_document(rest: &str) -> Option<Quote<'_>> {
    let name = rest.strip_prefix("<<")?;
    let name = name.trim_start_matches(['<', '~', '-', '\'', '"']);
    let is_in_word = |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_';
    let close = &name[..name.bytes().take_while(is_in_word).count()];
    if close.len() < 2 {
        return None;
    }
    Some(Quote {
        length: rest.find('\n')? + 1,
        close,
        is_raw: true,
        spans_lines: true,
    })
}

/// `RULES` for code that ends in `RULES = dedent(`, `RULES: str =` or `"RULES":`.
fn name_in(before: &str) -> Option<String> {
    let statement = before.trim_end().rsplit(['\n', ',', ';', '{']).next()?;
    let (target, _) = statement.rsplit_once(['=', ':'])?;
    let name = names_in(target.split(':').next()?).next_back()?;
    Some(name.to_owned())
}
