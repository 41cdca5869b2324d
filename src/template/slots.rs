//! Finds the places in a text that are shaped like variables.

use std::ops::Range;

use super::{Engine, scan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Syntax {
    /// `{name}`
    Single,
    /// `{{ name }}` or `{{ a.b }}`
    Double,
    /// `[name]`, a placeholder. Brackets are common in prose, so only names that the caller lists count.
    Square,
    /// `{% if a %}`, `{# a #}`, `{{ a | b }}` and the like. It is never a slot, and is always unresolved.
    Logic,
}

impl Syntax {
    pub fn write(self, name: &str) -> String {
        match self {
            Syntax::Single => format!("{{{name}}}"),
            Syntax::Double => format!("{{{{ {name} }}}}"),
            Syntax::Square => format!("[{name}]"),
            Syntax::Logic => format!("{{% {name} %}}"),
        }
    }
}

/// Something in a text that is shaped like a variable.
#[derive(Debug, Clone)]
pub struct Slot<'a> {
    pub range: Range<usize>,
    pub name: &'a str,
    pub syntax: Syntax,
}

/// The slots of `text`, in order. `placeholders` are the names that may stand in square brackets.
pub fn slots<'a>(text: &'a str, placeholders: &[&str]) -> impl Iterator<Item = Slot<'a>> {
    let shaped = scan(text, Engine::Plain).map(|token| Slot {
        name: token.inner,
        syntax: match text[token.range.clone()].as_bytes() {
            [b'[', ..] => Syntax::Square,
            [_, b'{', ..] => Syntax::Double,
            _ => Syntax::Single,
        },
        range: token.range,
    });
    shaped.filter(|slot| slot.syntax != Syntax::Square || placeholders.contains(&slot.name))
}
