//! The string literals of a program or a JSON file. Literals that are written side by side, or
//! joined with `+`, are one.

use super::escapes::unescape;
use super::{Indent, Language, Literal, is_prose};

/// How deeply literals may lie in each other's expressions.
const DEEPEST: usize = 16;
/// How far back the name of a literal is looked for.
const LONGEST_NAME: usize = 80;
/// Stands in the code for a literal of two words or more.
const PROSE: &str = "\"…\"";

pub fn literals(text: &str, language: Language) -> (Vec<Literal>, String) {
    let mut lexer = Lexer {
        text,
        language,
        at: 0,
        counted: (0, 1),
        depth: 0,
        literals: Vec::new(),
    };
    let frame = lexer.code().unwrap_or_default();
    let lines = frame.lines().map(str::trim_end);
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    (lexer.literals, lines.join("\n"))
}

struct Lexer<'a> {
    text: &'a str,
    language: Language,
    at: usize,
    /// The offset up to which lines have been counted, and the line there.
    counted: (usize, u32),
    /// How many literals the lexer is inside.
    depth: usize,
    literals: Vec<Literal>,
}

/// How a literal opens, and so how it is read.
struct Quote<'a> {
    length: usize,
    close: &'a str,
    is_raw: bool,
    spans_lines: bool,
    /// What opens an expression.
    expression: Option<&'static str>,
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

    /// Reads to the end of the file or, inside a literal, to the brace that ends the expression.
    /// Gives the code without its comments and its prose.
    fn code(&mut self) -> Option<String> {
        let mut code = String::new();
        let mut brackets = 0usize;
        // Where the innermost square bracket's content begins, in the code and among the literals.
        let mut list = None;
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            let rest = self.rest();
            if let Some(length) = self.comment(rest) {
                self.at += length;
                continue;
            }
            if self.quote(rest).is_some() && self.literal(&mut code, brackets > 0) {
                continue;
            }
            let length = match byte {
                b'}' if brackets == 0 && self.depth > 0 => {
                    self.at += 1;
                    return Some(code);
                }
                b'(' | b'[' | b'{' => {
                    brackets += 1;
                    list = (byte == b'[').then_some((code.len() + 1, self.literals.len()));
                    1
                }
                b')' | b']' | b'}' => {
                    brackets = brackets.saturating_sub(1);
                    if let (Some((start, first)), 0) = (list.take(), self.depth) {
                        self.close_list(&code, start, first);
                    }
                    1
                }
                b'/' if self.language == Language::JavaScript => regex(rest, &code).unwrap_or(1),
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
        (self.depth == 0).then_some(code)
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
        let has_hashes = matches!(self.language, Language::Python | Language::LikeRuby);
        let line = || rest.find('\n').unwrap_or(rest.len());
        match rest.as_bytes() {
            [b'#', ..] if has_hashes && self.depth == 0 => Some(line()),
            [b'/', b'/', ..] if self.language != Language::Python => Some(line()),
            [b'/', b'*', ..] if !has_hashes => {
                Some(rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
            }
            _ => None,
        }
    }

    fn quote(&self, rest: &'a str) -> Option<Quote<'a>> {
        let bytes = rest.as_bytes();
        let is_prefix = |byte: &&u8| match self.language {
            Language::Python => b"rRfFuUbB".contains(byte),
            Language::LikeC => b"r#".contains(byte),
            _ => false,
        };
        let length = bytes.iter().take(3).take_while(is_prefix).count();
        let mark = *bytes.get(length)?;
        let is_quote = match mark {
            b'"' => true,
            b'\'' => self.language != Language::LikeC,
            b'`' => matches!(self.language, Language::JavaScript | Language::LikeC),
            b'<' if self.language == Language::LikeRuby => return here_document(rest),
            _ => false,
        };
        if !is_quote {
            return None;
        }
        let prefix = &rest[..length];
        let has_triples = !matches!(self.language, Language::JavaScript | Language::Json);
        let is_triple = has_triples && bytes[length..].starts_with(&[mark; 3]);
        let marks = if is_triple { 3 } else { 1 };
        let is_backtick = mark == b'`';
        let is_raw_tag = is_backtick && self.text[..self.at].ends_with("String.raw");
        let is_other = matches!(self.language, Language::LikeC | Language::LikeRuby);
        Some(Quote {
            length: length + marks,
            close: if prefix.ends_with('#') {
                "\"#"
            } else {
                &rest[length..length + marks]
            },
            is_raw: prefix.contains(['r', 'R']) || is_raw_tag || (is_backtick && is_other),
            spans_lines: is_triple || is_backtick || (is_other && mark == b'"'),
            expression: if prefix.contains(['f', 'F']) {
                Some("{")
            } else if is_backtick && !is_other {
                Some("${")
            } else {
                None
            },
        })
    }

    /// Reads a literal and those joined to it. False if the quote opens none, as in an apostrophe.
    fn literal(&mut self, code: &mut String, is_in_brackets: bool) -> bool {
        let start = self.at;
        let mut literal = Literal::default();
        if !self.piece(&mut literal) {
            return false;
        }
        while self.join(&mut literal, is_in_brackets) {}
        literal.is_formatted =
            self.language == Language::Python && self.rest().starts_with(".format(");
        let is_key = self.language == Language::Json && self.rest().trim_start().starts_with(':');
        if is_key || !is_prose(&literal.text) {
            *code += &self.text[start..self.at];
        } else {
            let before = &code[code.ceil_char_boundary(code.len().saturating_sub(LONGEST_NAME))..];
            literal.name = name_in(before);
            literal.indent = indent_after(before, self.language);
            *code += PROSE;
        }
        if !is_key {
            self.literals.push(literal);
        }
        true
    }

    /// Adds the literal that continues this one, with the variable between them if there is one.
    fn join(&mut self, literal: &mut Literal, is_in_brackets: bool) -> bool {
        let end = self.at;
        let crosses_line = self.skip_space();
        let mut joins = self.language == Language::Python && (is_in_brackets || !crosses_line);
        let mut variable = "";
        let is_sum = self.skip_plus();
        if is_sum {
            joins = true;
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
        let known = self.literals.len();
        if !joins || !self.piece(&mut next) || self.rest().trim_start().starts_with('*') {
            self.literals.truncate(known);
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
        literal.interpolates |= next.interpolates;
        literal.is_sum |= is_sum;
        true
    }

    /// Whether a line ended on the way.
    fn skip_space(&mut self) -> bool {
        let mut crosses_line = false;
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b'\\', b'\n', ..] => 2,
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                _ => match self.comment(rest) {
                    Some(length) => length,
                    None => return crosses_line,
                },
            };
            crosses_line |= rest.starts_with('\n');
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
        let (start, known) = (self.at, self.literals.len());
        self.at += quote.length;
        literal.interpolates = quote.expression.is_some();
        if self.content(&quote, literal).is_some() {
            return true;
        }
        self.literals.truncate(known);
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
            let doubles_braces = quote.expression == Some("{");
            if rest.starts_with(quote.close) {
                self.at += quote.close.len();
                return Some(());
            } else if first == b'\n' && !quote.spans_lines {
                return None;
            } else if first == b'\\' {
                self.escape(quote, literal, line);
            } else if doubles_braces && matches!(bytes, [b'{', b'{', ..] | [b'}', b'}', ..]) {
                literal.push(&rest[..1], line);
                self.at += 2;
            } else if let Some(open) = quote.expression.filter(|open| rest.starts_with(open)) {
                self.at += open.len();
                let expression = self.expression()?;
                literal.push_expression(expression, line);
            } else if doubles_braces && first == b'}' {
                return None;
            } else {
                let is_plain = |byte: &&u8| !b"\n\\\"'`{}$".contains(byte);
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

    fn expression(&mut self) -> Option<String> {
        if self.depth == DEEPEST {
            self.at = self.text.len();
            return None;
        }
        self.depth += 1;
        let code = self.code();
        self.depth -= 1;
        code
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
        expression: None,
    })
}

/// The length of the regular expression that starts `rest`, unless the slash divides.
fn regex(rest: &str, before: &str) -> Option<usize> {
    let before = before.trim_end();
    if !before.ends_with(|c| "(,=:[!&|?{;>".contains(c)) && !before.ends_with("return") {
        return None;
    }
    let mut is_in_class = false;
    let mut bytes = rest.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'\n') => return None,
            (_, b'\\') => drop(bytes.next()),
            (_, b'[') => is_in_class = true,
            (_, b']') => is_in_class = false,
            (at, b'/') if !is_in_class => return Some(at + 1),
            _ => {}
        }
    }
}

/// `RULES` for code that ends in `RULES = dedent(`, `RULES: str =` or `"RULES":`.
fn name_in(before: &str) -> Option<String> {
    let statement = before.trim_end().rsplit(['\n', ',', ';', '{']).next()?;
    let (target, _) = statement.rsplit_once(['=', ':'])?;
    let target = target
        .split(':')
        .next()?
        .trim_end_matches([' ', '"', '\'', '+']);
    let name = target
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .next()?;
    (!name.is_empty()).then(|| name.to_owned())
}

fn indent_after(before: &str, language: Language) -> Indent {
    let before = before.trim_end();
    let call = before.trim_end_matches('(');
    let is_python = language == Language::Python;
    if is_python && call.ends_with("dedent") {
        Indent::Dedent
    } else if ["cleandoc", "dedent", "outdent", "stripIndent"]
        .iter()
        .any(|name| call.ends_with(name))
        || (is_python && before.ends_with(':') && !before.ends_with(['"', '\'']))
    {
        Indent::AfterFirstLine
    } else {
        Indent::Kept
    }
}
