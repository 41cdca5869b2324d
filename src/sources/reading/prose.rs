//! Files that are text throughout: Markdown, templates and `.prompty`.

use std::path::Path;

use super::{Language, Literal};
use crate::workspace::{role_opened_by, split_front_matter};

pub fn whole(text: &str) -> (Vec<Literal>, String) {
    (vec![Literal::verbatim(text, 1)], String::new())
}

/// The values of the front matter, then the body. A `.prompty` has one body for each role.
pub fn literals(text: &str, language: Language) -> (Vec<Literal>, String) {
    let (mut literals, mut frame, body) = front_matter(text).unwrap_or_default();
    let first = text[..body].matches('\n').count() as u32 + 1;
    let mut literal = Literal::default();
    for (number, line) in (first..).zip(text[body..].split_inclusive('\n')) {
        match (language == Language::Prompty)
            .then(|| role_opened_by(line))
            .flatten()
        {
            Some(role) => {
                frame += line;
                literals.push(std::mem::take(&mut literal));
                literal.name = Some(role);
            }
            _ => literal.push(line, number),
        }
    }
    literals.push(literal);
    (literals, frame)
}

/// Its literals, its keys, and the offset at which it ends.
fn front_matter(text: &str) -> Option<(Vec<Literal>, String, usize)> {
    let (front, body) = split_front_matter(text, Path::new("")).ok()?;
    let (literals, keys) = super::yaml::literals(front).filter(|_| !front.is_empty())?;
    if literals.iter().any(|literal| literal.name.is_none()) {
        return None;
    }
    Some((literals, keys, text.len() - body.len()))
}
