//! Makes a template of a literal, by finding its tags and undoing its doubled braces.

use super::scan::Scanner;
use super::{Engine, Expression, Filler, Literal, Logic, Tag, TagKind, Template, Token};
use crate::text::is_unspaced;

/// One word is a name or a value, unless it is a heading or its script has no spaces.
pub fn is_prose(text: &str) -> bool {
    let is_heading = text.ends_with(":\n") && text.contains(char::is_alphabetic);
    text.trim_ascii().contains([' ', '\n']) || is_heading || text.contains(is_unspaced)
}

/// In Python, the spelling of a hole also says what fills it.
pub fn parse(literal: &Literal, engine: Engine, is_python: bool) -> Template {
    let template = parse_for(literal, engine, Filler::Unknown);
    let filler = filler_of(literal, &template, is_python);
    let has_doubles = ["{{", "}}", "%%"]
        .iter()
        .any(|pair| literal.text.contains(pair));
    if has_doubles && matches!(filler, Filler::Format | Filler::Percent) {
        return parse_for(literal, engine, filler);
    }
    Template { filler, ..template }
}

/// What the code around a literal, or the spelling of its holes, shows.
fn filler_of(literal: &Literal, template: &Template, is_python: bool) -> Filler {
    if literal.interpolates {
        return Filler::Language;
    }
    if template.engine != Engine::Unknown || literal.is_sum {
        return Filler::Unknown;
    }
    let holes = || template.tags.iter().map(|tag| tag.written.as_str());
    // As in `{price:.2f}` and `{name!r}`.
    let has_format = |hole: &str| {
        let marks = [":.", ":,", ":<", ":>", ":^", ":0", "!r"];
        !hole.starts_with("{{") && marks.iter().any(|mark| hole.contains(mark))
    };
    let doubles_all = template.doubled > 0
        && !template.has_single(&['{', '}'])
        && !holes().any(|hole| hole.starts_with("{{"));
    if literal.is_formatted || doubles_all || (is_python && holes().any(has_format)) {
        Filler::Format
    } else if holes().all(|hole| hole.starts_with('%'))
        && holes().any(|hole| is_python || hole.starts_with("%("))
    {
        Filler::Percent
    } else {
        Filler::Unknown
    }
}

fn parse_for(literal: &Literal, engine: Engine, filler: Filler) -> Template {
    let text = literal.text.as_str();
    let may_be_formatted = engine == Engine::Unknown && !literal.interpolates;
    let doubles: &[&str] = match filler {
        Filler::Percent => &["%%"],
        Filler::Format => &["{{", "}}"],
        _ if may_be_formatted && text.contains("{{") => &["{{", "}}"],
        _ => &[],
    };
    let mut template = Template {
        name: literal.name.clone(),
        list: literal.list,
        code: literal.code.clone(),
        filler,
        indent: literal.indent,
        is_prose: is_prose(text) || !literal.code.parts.is_empty(),
        ..Template::new(engine)
    };
    let mut scanner = Scanner::new(text, engine);
    let mut expressions = literal.expressions.iter();
    let mut at = 0;
    let mut raw_until = 0;
    while at < text.len() {
        let rest = &text[at..];
        let line = literal.line_at(at);
        let is_doubled = doubles.iter().any(|pair| rest.starts_with(pair));
        let may_be_tag = at >= raw_until && !(is_doubled && filler != Filler::Unknown);
        let mut tags = Vec::new();
        if rest.starts_with(Expression::MARK)
            && let Some(expression) = expressions.next()
        {
            let written = format!("{}{}", Expression::MARK, expression.code);
            tags.push(Tag {
                is_joined: expression.is_joined,
                ..Tag::new(expression.kind, &written, &expression.code)
            });
            at += Expression::MARK.len_utf8();
        } else if may_be_tag && let Some(token) = scanner.token_at(at) {
            tags = tags_of(&token, text, engine);
            at = token.range.end;
            raw_until = scanner.next_after(&token);
        }
        if !tags.is_empty() {
            for tag in tags {
                add(&mut template, literal, at..at);
                template.push_tag(Tag { line, ..tag });
            }
            continue;
        }
        let opens_tag = rest.starts_with("{{")
            || (engine == Engine::Jinja && (rest.starts_with("{%") || rest.starts_with("{#")));
        if opens_tag && engine != Engine::Unknown && at >= raw_until {
            template.broken_at.get_or_insert(line);
        }
        if is_doubled {
            add(&mut template, literal, at..at + 1);
            template.doubled += 1;
            at += 2;
            continue;
        }
        // 0xEF begins the character that stands for an expression.
        let is_plain = |byte: &u8| !matches!(byte, b'{' | b'}' | b'$' | b'#' | b'%' | 0xEF);
        let length = 1 + rest.bytes().skip(1).take_while(is_plain).count();
        add(&mut template, literal, at..at + length);
        at += length;
    }
    add(&mut template, literal, at..at);
    template.finish()
}

/// Adds bytes of the literal to the last fixed text.
fn add(template: &mut Template, literal: &Literal, range: std::ops::Range<usize>) {
    let lines = &literal.lines;
    let first = lines.partition_point(|line| line.0 as usize <= range.start);
    let breaks = lines[first..].iter().map(|line| line.0 as usize);
    let mut start = range.start;
    for end in breaks.take_while(|at| *at < range.end).chain([range.end]) {
        template.push_text(&literal.text[start..end], literal.line_at(start));
        start = end;
    }
}

/// One tag, but for the end of a block. A template that extends this one may put its own text in a
/// block's place, so a block is read as a branch, with an include as its other arm.
fn tags_of(token: &Token, text: &str, engine: Engine) -> Vec<Tag> {
    let tag = Tag {
        is_guessed: engine == Engine::Unknown,
        strips_before: token.inner.starts_with(['-', '~']),
        strips_after: token.inner.ends_with(['-', '~']),
        ..Tag::new(token.kind, &text[token.range.clone()], token.expression())
    };
    if token.keyword() != Some("endblock") {
        return vec![tag];
    }
    let otherwise = Tag {
        kind: TagKind::Logic(Logic::Else),
        strips_after: false,
        ..tag.clone()
    };
    let include = Tag::new(TagKind::Include, &tag.written, "block");
    let end = Tag {
        kind: TagKind::Logic(Logic::End),
        strips_before: false,
        ..tag
    };
    vec![otherwise, include, end]
}
