//! A Jinja template that extends another. Each of its blocks is sent at a place of its own.

use crate::template::{Engine, Literal, scan};

/// Its outermost blocks and what lies between them, which is also the frame. `None` if the template
/// extends nothing.
pub fn literals(text: &str) -> Option<(Vec<Literal>, String)> {
    let mut statements = scan(text, Engine::Jinja);
    statements.find(|statement| statement.keyword() == Some("extends"))?;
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
        if statement.keyword() == Some("block") {
            if open.is_empty() {
                cut(statement.range.end, None);
            }
            open.push(
                statement
                    .expression()
                    .split_whitespace()
                    .nth(1)
                    .unwrap_or_default(),
            );
        } else if statement.keyword() == Some("endblock") {
            let name = open.pop()?;
            if open.is_empty() {
                cut(statement.range.start, Some(name));
            }
        }
    }
    cut(text.len(), None);
    Some((literals, frame))
}
