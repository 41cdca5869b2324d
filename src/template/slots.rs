//! Finds the places in a text that are shaped like variables.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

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
    static SLOT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"\{\{[ \t]*[\w&&\D][\w.-]*[ \t]*\}\}|\{[\w&&\D]\w*\}|\[[a-z_]+\]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let shaped = SLOT.find_iter(text).map(|found| Slot {
        range: found.range(),
        name: found.as_str().trim_matches(['{', '}', '[', ']', ' ', '\t']),
        syntax: match found.as_str().as_bytes() {
            [b'[', ..] => Syntax::Square,
            [_, b'{', ..] => Syntax::Double,
            _ => Syntax::Single,
        },
    });
    shaped.filter(|slot| slot.syntax != Syntax::Square || placeholders.contains(&slot.name))
}
