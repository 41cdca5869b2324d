//! A Jinja template that extends another. Each of its blocks is sent at a place of its own.

use super::Literal;

/// Its outermost blocks and what lies between them, which is also the frame. `None` if the template
/// extends nothing.
pub fn literals(text: &str) -> Option<(Vec<Literal>, String)> {
    let mut statements = statements(text);
    statements.find(|statement| statement.word == "extends")?;
    let mut literals = Vec::new();
    let mut frame = String::new();
    let (mut start, mut line) = (0, 1);
    let mut cut = |end: usize, name: Option<&str>| {
        let piece = &text[start..end];
        if name.is_none() {
            frame += piece;
        }
        literals.push(Literal {
            name: name.map(str::to_owned),
            ..Literal::verbatim(piece, line)
        });
        line += piece.matches('\n').count() as u32;
        start = end;
    };
    let mut open = Vec::new();
    for statement in statements {
        if statement.word == "block" {
            if open.is_empty() {
                cut(statement.end, None);
            }
            open.push(statement.name);
        } else if statement.word == "endblock" {
            let name = open.pop()?;
            if open.is_empty() {
                cut(statement.start, Some(name));
            }
        }
    }
    cut(text.len(), None);
    Some((literals, frame))
}

/// `{% word name %}`
struct Statement<'a> {
    start: usize,
    end: usize,
    word: &'a str,
    name: &'a str,
}

fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text[at..].find('{')?;
            at = start + 1;
            if text[at..].starts_with('#') {
                at += text[at..].find("#}")?;
            } else if text[at..].starts_with('%') {
                let inner = &text[at + 1..];
                let inner = &inner[..inner.find("%}")?];
                at += inner.len() + 3;
                let mut words = inner.trim_matches(['-', '+']).split_whitespace();
                return Some(Statement {
                    start,
                    end: at,
                    word: words.next().unwrap_or_default(),
                    name: words.next().unwrap_or_default(),
                });
            }
        }
    })
}
