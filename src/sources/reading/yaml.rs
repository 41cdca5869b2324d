//! The values of a YAML file.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::Literal;

/// A mapping or a list that has begun.
struct Open {
    is_mapping: bool,
    /// In a mapping, the key whose value comes next.
    key: Option<String>,
    /// Where its content begins, in the frame and among the literals.
    start: usize,
    first: usize,
}

/// `None` if it is not valid YAML.
pub fn literals(text: &str) -> Option<(Vec<Literal>, String)> {
    let lines: Vec<&str> = text.split('\n').collect();
    let mut parser = Parser::new_from_str(text);
    let mut literals = Vec::new();
    let mut frame = String::new();
    let mut open: Vec<Open> = Vec::new();
    loop {
        let (event, mark) = parser.next_token().ok()?;
        match event {
            Event::StreamEnd => return Some((literals, frame)),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                frame.push(if is_mapping { '{' } else { '[' });
                open.push(Open {
                    is_mapping,
                    key: None,
                    start: frame.len(),
                    first: literals.len(),
                });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                if let Some(list) = open.pop().filter(|closed| !closed.is_mapping) {
                    close_list(&list, &frame, &mut literals);
                }
                frame.push('}');
            }
            Event::Alias(anchor) => frame += &format!("*{anchor}"),
            Event::Scalar(value, style, anchor, _) => {
                if let Some(parent) = open.last_mut()
                    && parent.is_mapping
                    && parent.key.is_none()
                {
                    frame += &format!("{value:?}:");
                    parent.key = Some(value);
                    continue;
                }
                frame += &format!("&{anchor},");
                let mut literal = placed(&value, style, &lines, mark.line(), mark.col());
                literal.name = open.iter().rev().find_map(|parent| parent.key.clone());
                literals.push(literal);
            }
            _ => continue,
        }
        if let Some(parent) = open.last_mut() {
            parent.key = None;
        }
    }
}

pub fn faulty_line(text: &str) -> Option<usize> {
    let mut parser = Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(fault) => return Some(fault.marker().line()),
        }
    }
}

/// If a sequence has only values, and none with an anchor, makes them a list.
fn close_list(list: &Open, frame: &str, literals: &mut [Literal]) {
    const VALUE: &str = "&0,";
    let items = &mut literals[list.first..];
    if items.is_empty() || frame[list.start..] != VALUE.repeat(items.len()) {
        return;
    }
    for item in items {
        item.list = Some(list.first);
    }
}

/// Gives each word of a value its line. The parser tells only where the value begins.
fn placed(value: &str, style: TScalarStyle, lines: &[&str], line: usize, column: usize) -> Literal {
    if style == TScalarStyle::Literal {
        let blank_lines = value.len() - value.trim_start_matches('\n').len();
        return Literal::verbatim(value, line.saturating_sub(blank_lines) as u32);
    }
    let mut literal = Literal::default();
    let mut line = line.max(1);
    let first = lines.get(line - 1).copied().unwrap_or_default();
    let start = first.char_indices().nth(column).map_or(0, |(at, _)| at);
    let mut rest = &first[start..];
    for piece in value.split_inclusive([' ', '\n']) {
        let word = piece.trim();
        while !word.is_empty() && rest.trim_matches([' ', '\\']).is_empty() && line < lines.len() {
            rest = lines[line];
            line += 1;
        }
        // A word with an escape in it is spelled otherwise, but it still ends at a space.
        rest = rest.trim_start();
        let spelled = rest.split(' ').next().unwrap_or_default();
        if !word.is_empty() {
            let end = spelled
                .find(word)
                .map_or(spelled.len(), |at| at + word.len());
            rest = rest[end..].trim_start_matches("\\n");
        }
        literal.push(piece, line as u32);
    }
    literal
}
