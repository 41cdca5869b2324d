//! How tags are spelled, for each engine. Nothing else looks for braces.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Expression, Logic, TagKind};
use crate::text;
use crate::text::{is_one_of, places};

/// A longer stretch between braces is JSON or code, unless the engine is known.
const LONGEST_GUESS: usize = 200;

/// What reads a template's tags.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    Jinja,
    Handlebars,
    /// A workspace's own, which has `{name}`, `{{ name }}` and `[name]`, and no logic.
    Plain,
    /// Nothing says what fills its holes, so `{x}`, `${x}`, `$name`, `{{ x }}` and `%s` all count.
    #[default]
    Unknown,
}

/// A tag, where it stands in its text.
#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub range: Range<usize>,
    pub kind: TagKind,
    /// What is between its braces, with any marks for white space.
    pub inner: &'a str,
}

impl<'a> Token<'a> {
    pub fn expression(&self) -> &'a str {
        self.inner.trim_matches(['-', '~', '+']).trim()
    }

    /// Such as `include` or `endblock`. `None` for a value or a comment.
    pub fn keyword(&self) -> Option<&'a str> {
        let mut words = self.expression().split(|c: char| !c.is_alphabetic());
        let is_statement = matches!(self.kind, TagKind::Logic(_) | TagKind::Include);
        words.next().filter(|_| is_statement)
    }
}

/// The tags of `text`, in order. What a raw block holds is text.
pub fn scan(text: &str, engine: Engine) -> impl Iterator<Item = Token<'_>> {
    let mut scanner = Scanner::new(text, engine);
    let mut next = 0;
    places(text, |byte| is_one_of(byte, b"{[$#%")).filter_map(move |at| {
        if at < next {
            return None;
        }
        let token = scanner.token_at(at)?;
        next = scanner.next_after(&token);
        Some(token)
    })
}

/// Reads tags at places that only ever move on.
pub struct Scanner<'a> {
    text: &'a str,
    engine: Engine,
    /// Whether the language itself fills something in. No tag has that inside.
    has_expressions: bool,
    /// Where each closing mark was last found, so that a text of open braces is searched only once.
    closers: Vec<(&'static str, Option<usize>)>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, engine: Engine) -> Scanner<'a> {
        Scanner {
            text,
            engine,
            has_expressions: text.contains(Expression::MARK),
            closers: Vec::new(),
        }
    }

    /// The tag that begins right there.
    pub fn token_at(&mut self, at: usize) -> Option<Token<'a>> {
        let rest = &self.text[at..];
        let (opening, close, kind_of): (_, _, fn(&str) -> Option<TagKind>) =
            match (rest.as_bytes(), self.engine) {
                ([b'{', b'%', ..], Engine::Jinja) => (2, "%}", statement),
                ([b'{', b'#', ..], Engine::Jinja) => (2, "#}", |_| Some(TagKind::Comment)),
                ([b'{', b'{', ..], Engine::Jinja) => (2, "}}", value),
                ([b'{', b'{', b'{', ..], Engine::Handlebars) => (3, "}}}", helper),
                ([b'{', b'{', b'!', b'-', b'-', ..], Engine::Handlebars) => (2, "--}}", helper),
                ([b'{', b'{', ..], Engine::Handlebars) => (2, "}}", helper),
                ([b'{', b'{', ..], Engine::Unknown) => (2, "}}", guessed),
                (_, Engine::Unknown) => return placeholder(rest).map(|it| hole(at, it)),
                ([b'{' | b'[', ..], Engine::Plain) => return variable(rest).map(|it| hole(at, it)),
                _ => return None,
            };
        let end = self.closer(close, at + opening)?;
        let mut token = Token {
            range: at..end + close.len(),
            kind: TagKind::Value,
            inner: &self.text[at + opening..end],
        };
        if self.engine == Engine::Unknown && token.range.len() > LONGEST_GUESS {
            return None;
        }
        token.kind = kind_of(token.expression())?;
        (!self.has_expressions || !token.inner.contains(Expression::MARK)).then_some(token)
    }

    /// Where the next tag may begin: after this one or, if it opens a raw block, at the end of that.
    pub fn next_after(&self, token: &Token) -> usize {
        let end = token.range.end;
        if token.keyword() != Some("raw") {
            return end;
        }
        let rest = &self.text[end..];
        let closing = rest.find("endraw").and_then(|at| rest[..at].rfind("{%"));
        end + closing.unwrap_or(rest.len())
    }

    fn closer(&mut self, close: &'static str, from: usize) -> Option<usize> {
        self.closers
            .retain(|(_, at)| at.is_none_or(|at| at >= from));
        if let Some((_, known)) = self.closers.iter().find(|(mark, _)| *mark == close) {
            return *known;
        }
        let found = self.text[from..].find(close).map(|length| from + length);
        self.closers.push((close, found));
        found
    }
}

fn hole(at: usize, (length, inner): (usize, &str)) -> Token<'_> {
    Token {
        range: at..at + length,
        kind: TagKind::Value,
        inner,
    }
}

fn value(inner: &str) -> Option<TagKind> {
    (!inner.is_empty() && !inner.contains("{{")).then_some(TagKind::Value)
}

fn statement(inner: &str) -> Option<TagKind> {
    let word = inner.split(|c: char| !c.is_alphabetic()).next()?;
    Some(TagKind::Logic(match word {
        "" => return None,
        "include" | "render" => return Some(TagKind::Include),
        "if" | "unless" | "block" => Logic::If,
        "elif" | "elsif" => Logic::ElseIf,
        "else" => Logic::Else,
        "for" => Logic::Loop,
        "macro" | "call" | "filter" => Logic::Indirect,
        "set" if !inner.contains('=') => Logic::Indirect,
        "endif" | "endunless" | "endfor" | "endmacro" | "endcall" | "endfilter" | "endset" => {
            Logic::End
        }
        _ => Logic::Statement,
    }))
}

fn helper(inner: &str) -> Option<TagKind> {
    let word = inner.split_whitespace().next()?;
    Some(TagKind::Logic(match word {
        "#if" | "#unless" | "#with" => Logic::If,
        "else" | "^" if inner == word => Logic::Else,
        "else" => Logic::ElseIf,
        _ if word.starts_with("#*") => Logic::Indirect,
        _ if word.starts_with('#') => Logic::Loop,
        _ if word.starts_with('^') => Logic::If,
        _ if word.starts_with('/') => Logic::End,
        _ if word.starts_with('!') => return Some(TagKind::Comment),
        _ if word.starts_with('>') => return Some(TagKind::Include),
        _ if inner.contains("{{") => return None,
        _ => return Some(TagKind::Value),
    }))
}

/// Between double braces where no engine is known: an expression, or the logic of a Go template.
fn guessed(inner: &str) -> Option<TagKind> {
    let first = inner.chars().next()?;
    let is_expression = (first.is_alphabetic() || "_.$".contains(first))
        && !inner.contains(['\n', '{'])
        && !inner.split(['(', '[', '|']).next()?.contains(':');
    if !is_expression {
        return None;
    }
    Some(match inner.split(' ').next()? {
        "if" | "with" => TagKind::Logic(Logic::If),
        "else" if inner == "else" => TagKind::Logic(Logic::Else),
        "else" => TagKind::Logic(Logic::ElseIf),
        "range" => TagKind::Logic(Logic::Loop),
        "end" => TagKind::Logic(Logic::End),
        _ => TagKind::Value,
    })
}

/// The length and the name of `{name}`, `{{ a.b }}` or `[name]`.
fn variable(rest: &str) -> Option<(usize, &str)> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:\{\{[ \t]*[\w&&\D][\w.-]*[ \t]*\}\}|\{[\w&&\D]\w*\}|\[[a-z_]+\])";
        text::pattern(pattern)
    });
    let written = VARIABLE.find(rest)?.as_str();
    let name = written.trim_matches(['{', '}', '[', ']', ' ', '\t']);
    Some((written.len(), name))
}

/// The length and the name of `{x}`, `{}`, `${x}`, `$name`, `#{x}`, `%s` or `%(x)s`.
fn placeholder(rest: &str) -> Option<(usize, &str)> {
    let near = &rest[..rest.floor_char_boundary(LONGEST_GUESS)];
    let (opening, close) = match near.as_bytes() {
        [b'$' | b'#', b'{', b'{', ..] => return None,
        // A lone letter is more often mathematics, and capitals a variable of the shell.
        [b'$', b'a'..=b'z', b'a'..=b'z' | b'_', ..] => {
            let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let end = 1 + near.bytes().skip(1).take_while(is_in_name).count();
            return Some((end, &near[1..end]));
        }
        [b'$' | b'#', b'{', ..] => (2, "}"),
        [b'{', ..] => (1, "}"),
        [b'%', b'(', ..] => (2, ")s"),
        [b'%', b's' | b'd' | b'v', after @ ..]
            if after.first().is_none_or(|next| !next.is_ascii_alphabetic()) =>
        {
            return Some((2, &rest[..2]));
        }
        _ => return None,
    };
    let inner = &near[opening..opening + near[opening..].find(close)?];
    let name = inner.split([':', '!']).next()?;
    let is_in_name = |c: char| c.is_alphanumeric() || "_.[]()-".contains(c);
    if !name.chars().all(is_in_name) || inner.contains([' ', '\n', '{', Expression::MARK]) {
        return None;
    }
    let length = opening + inner.len() + close.len();
    Some((
        length,
        if inner.is_empty() {
            &rest[..length]
        } else {
            inner
        },
    ))
}
