//! Braces, percent signs and dollar signs in fixed text, which whatever fills a template may read
//! as its own.
//!
//! Their spelling is certain in Jinja, Handlebars, an f-string or a template literal, in a Python
//! literal that is plainly formatted, and where doubled braces were sent single. Elsewhere an edit of
//! them is refused.

use crate::template::{Engine, Filler, Tag, Template};

/// Whether the edit adds, removes or respells any of them.
pub fn differ(old: &Template, new: &Template) -> bool {
    let uses = |sign: char| old.tags.iter().any(|tag| tag.written.starts_with(sign));
    let guarded: Vec<char> = ['%', '$'].into_iter().filter(|sign| uses(*sign)).collect();
    old.engine == Engine::Unknown
        && (marks(old, &guarded) != marks(new, &guarded) || old.doubled != new.doubled)
}

/// Whether it is certain what the new template makes of each of them.
pub fn are_certain(old: &Template, new: &Template) -> bool {
    let has_guessed = |template: &Template| template.tags.iter().any(|tag| tag.is_guessed);
    let is_double = |tag: &Tag| tag.is_guessed && tag.written.starts_with("{{");
    // `{{word}}` is a new kind of hole here, or else an escape.
    let may_be_escape =
        new.tags.iter().any(is_double) && !old.tags.iter().any(is_double) && has_guessed(old);
    let may_be_text = old.filler == Filler::Language && !has_guessed(old) && has_guessed(new);
    if may_be_escape || may_be_text {
        return false;
    }
    if !differ(old, new) {
        return true;
    }
    let doubles = |template: &Template| -> usize {
        let texts = template.fixed.iter();
        texts.map(|fixed| fixed.text.matches("{{").count()).sum()
    };
    match old.filler {
        filler if filler != new.filler => false,
        Filler::Unknown => false,
        // Holes or doubled braces that the language leaves alone are there for a second filling.
        Filler::Language => !has_guessed(old) && doubles(old) == doubles(new),
        Filler::Format => !new.has_single(&['{', '}']),
        Filler::Percent => !new.has_single(&['%']),
    }
}

/// Each brace, and each `guarded` sign with what follows it. All digits count as the same.
fn marks(template: &Template, guarded: &[char]) -> Vec<(char, Option<char>)> {
    let mut marks = Vec::new();
    for fixed in &template.fixed {
        let mut characters = fixed.text.chars();
        while let Some(mark) = characters.next() {
            if "{}".contains(mark) {
                marks.push((mark, None));
            } else if guarded.contains(&mark) {
                let next = characters.clone().next();
                marks.push((mark, next.map(|c| if c.is_ascii_digit() { '0' } else { c })));
            }
        }
    }
    marks
}
