//! Finds the holes and the logic in a literal.

use super::literal::INTERPOLATED;
use super::{Engine, Filler, Fixed, Language, Literal, Logic, Tag, TagKind, Template, is_prose};

/// A longer stretch between braces is JSON or code, unless the engine is known.
const LONGEST_TAG: usize = 200;

pub fn parse(literal: &Literal, language: Language) -> Template {
    let engine = engine_of(&literal.text, language);
    let template = parse_for(literal, engine, Filler::Unknown);
    let filler = filler_of(literal, &template, language);
    let has_doubles = ["{{", "}}", "%%"]
        .iter()
        .any(|pair| literal.text.contains(pair));
    if has_doubles && matches!(filler, Filler::Format | Filler::Percent) {
        return parse_for(literal, engine, filler);
    }
    Template { filler, ..template }
}

/// What the code around a literal, or the spelling of its holes, shows.
fn filler_of(literal: &Literal, template: &Template, language: Language) -> Filler {
    if literal.interpolates {
        return Filler::Language;
    }
    if template.engine != Engine::Unknown || literal.is_sum {
        return Filler::Unknown;
    }
    let is_python = language == Language::Python;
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
        fixed: vec![Fixed::default()],
        tags: Vec::new(),
        name: literal.name.clone(),
        list: literal.list,
        engine,
        filler,
        indent: literal.indent,
        is_prose: is_prose(text),
        broken_at: None,
        doubled: 0,
    };
    let mut expressions = literal.expressions.iter();
    let mut at = 0;
    let mut raw_until = 0;
    while at < text.len() {
        let rest = &text[at..];
        let line = line_at(literal, at);
        let is_doubled = doubles.iter().any(|pair| rest.starts_with(pair));
        let found = if rest.starts_with(INTERPOLATED) {
            expressions.next().map(|expression| {
                let written = format!("{INTERPOLATED}{expression}");
                (
                    INTERPOLATED.len_utf8(),
                    tag(TagKind::Value, &written, expression),
                )
            })
        } else if at >= raw_until && !(is_doubled && filler != Filler::Unknown) {
            let is_guessed = engine == Engine::Unknown;
            tag_at(rest, engine).map(|tag| (tag.written.len(), Tag { is_guessed, ..tag }))
        } else {
            None
        };
        if let Some((length, tag)) = found {
            at += length;
            if tag.expression == "raw" && tag.is_logic() {
                let end = text[at..]
                    .find("endraw")
                    .and_then(|end| text[at..at + end].rfind("{%"));
                raw_until = end.map_or(text.len(), |end| at + end);
            }
            let mut push = |tag: Tag| {
                add(&mut template, literal, at..at);
                template.tags.push(Tag { line, ..tag });
                template.fixed.push(Fixed::default());
            };
            if tag.is_logic() && tag.expression.starts_with("endblock") {
                block_ending(tag).into_iter().for_each(push);
            } else {
                push(tag);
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
    link(&mut template);
    template
}

fn engine_of(text: &str, language: Language) -> Engine {
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    match language {
        Language::Jinja => Engine::Jinja,
        Language::Handlebars => Engine::Handlebars,
        _ if !text.contains('{') => Engine::Unknown,
        _ if has(&["{{#", "{{/", "{{>", "{{~"]) => Engine::Handlebars,
        _ if has(&["{%"]) && has(&["%}"]) => Engine::Jinja,
        Language::Prompty => Engine::Jinja,
        _ => Engine::Unknown,
    }
}

fn line_at(literal: &Literal, offset: usize) -> u32 {
    let after = literal
        .lines
        .partition_point(|line| line.0 as usize <= offset);
    literal.lines.get(after.max(1) - 1).map_or(1, |line| line.1)
}

/// Adds bytes of the literal to the last fixed text.
fn add(template: &mut Template, literal: &Literal, range: std::ops::Range<usize>) {
    let Some(fixed) = template.fixed.last_mut() else {
        return;
    };
    let first = literal
        .lines
        .partition_point(|line| line.0 as usize <= range.start);
    let later = literal.lines[first..]
        .iter()
        .take_while(|line| (line.0 as usize) < range.end);
    let opening = (range.start as u32, line_at(literal, range.start));
    for (offset, line) in std::iter::once(opening).chain(later.copied()) {
        if fixed.lines.last().is_none_or(|last| last.1 != line) {
            let start = fixed.text.len() + offset as usize - range.start;
            fixed.lines.push((start as u32, line));
        }
    }
    fixed.text += &literal.text[range];
}

fn tag(kind: TagKind, written: &str, expression: &str) -> Tag {
    Tag {
        kind,
        written: written.to_owned(),
        expression: expression.trim().to_owned(),
        line: 0,
        is_guessed: false,
        strips_before: false,
        strips_after: false,
        next: Vec::new(),
    }
}

/// A template that extends this one may put its own text in a block's place. So a block is read as a
/// branch, with an include as its other arm.
fn block_ending(end: Tag) -> [Tag; 3] {
    let otherwise = Tag {
        kind: TagKind::Logic(Logic::Else),
        strips_after: false,
        ..end.clone()
    };
    let include = tag(TagKind::Include, &end.written, "block");
    let end = Tag {
        kind: TagKind::Logic(Logic::End),
        strips_before: false,
        ..end
    };
    [otherwise, include, end]
}

fn tag_at(rest: &str, engine: Engine) -> Option<Tag> {
    match (rest.as_bytes(), engine) {
        ([b'{', b'%', ..], Engine::Jinja) => braced(rest, 2, "%}", statement),
        ([b'{', b'#', ..], Engine::Jinja) => braced(rest, 2, "#}", |_| Some(TagKind::Comment)),
        ([b'{', b'{', ..], Engine::Jinja) => braced(rest, 2, "}}", |inner| {
            (!inner.is_empty() && !inner.contains("{{")).then_some(TagKind::Value)
        }),
        ([b'{', b'{', b'{', ..], Engine::Handlebars) => braced(rest, 3, "}}}", helper),
        ([b'{', b'{', b'!', b'-', b'-', ..], Engine::Handlebars) => braced(rest, 2, "--}}", helper),
        ([b'{', b'{', ..], Engine::Handlebars) => braced(rest, 2, "}}", helper),
        ([b'{', b'{', ..], Engine::Unknown) => braced(
            &rest[..rest.floor_char_boundary(LONGEST_TAG)],
            2,
            "}}",
            guessed,
        ),
        (_, Engine::Unknown) => placeholder(rest),
        _ => None,
    }
}

fn braced(
    rest: &str,
    opening: usize,
    close: &str,
    kind_of: impl Fn(&str) -> Option<TagKind>,
) -> Option<Tag> {
    // A bound keeps a file of open braces from being searched to its end for each.
    let near = &rest[opening..rest.floor_char_boundary(20 * LONGEST_TAG)];
    let inner = &near[..near.find(close)?];
    let written = &rest[..opening + inner.len() + close.len()];
    let expression = inner.trim_matches(['-', '~', '+']).trim();
    if expression.contains(INTERPOLATED) {
        return None;
    }
    Some(Tag {
        strips_before: inner.starts_with(['-', '~']),
        strips_after: inner.ends_with(['-', '~']),
        ..tag(kind_of(expression)?, written, expression)
    })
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

/// `{x}`, `{}`, `${x}`, `$name`, `#{x}`, `%s` or `%(x)s`.
fn placeholder(rest: &str) -> Option<Tag> {
    let near = &rest[..rest.floor_char_boundary(LONGEST_TAG)];
    let (opening, close) = match near.as_bytes() {
        [b'$' | b'#', b'{', b'{', ..] => return None,
        // A lone letter is more often mathematics, and capitals a variable of the shell.
        [b'$', b'a'..=b'z', b'a'..=b'z' | b'_', ..] => {
            let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let end = 1 + near.bytes().skip(1).take_while(is_in_name).count();
            return Some(tag(TagKind::Value, &near[..end], &near[1..end]));
        }
        [b'$' | b'#', b'{', ..] => (2, "}"),
        [b'{', ..] => (1, "}"),
        [b'%', b'(', ..] => (2, ")s"),
        [b'%', b's' | b'd' | b'v', after @ ..]
            if after.first().is_none_or(|next| !next.is_ascii_alphabetic()) =>
        {
            return Some(tag(TagKind::Value, &rest[..2], &rest[..2]));
        }
        _ => return None,
    };
    let inner = &near[opening..opening + near[opening..].find(close)?];
    let name = inner.split([':', '!']).next()?;
    let is_in_name = |c: char| c.is_alphanumeric() || "_.[]()-".contains(c);
    if !name.chars().all(is_in_name) || inner.contains([' ', '\n', '{', INTERPOLATED]) {
        return None;
    }
    let written = &rest[..opening + inner.len() + close.len()];
    let expression = if inner.is_empty() { written } else { inner };
    Some(tag(TagKind::Value, written, expression))
}

/// Sets where each tag may lead.
fn link(template: &mut Template) {
    let tags = &mut template.tags;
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
                template.broken_at.get_or_insert(tags[index].line);
            }
            _ => {}
        }
    }
    if let Some(arms) = open.first() {
        template.broken_at.get_or_insert(tags[arms[0]].line);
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
