//! One-pass substitution that remembers which bytes came from which variable.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::model::{TemplateUse, Trust, Variable};
use crate::workspace::names::closest;
use crate::workspace::{Key, PersonaField};

/// Marks a recorded `[context]` value whose name a declared variable has taken.
pub const CONTEXT_PREFIX: &str = "context.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Syntax {
    /// `{name}`: a variable that the key declares.
    Single,
    /// `{{ name }}`: a value from the scenario.
    Double,
    /// `[role]`, `[goal]` or `[instructions]`, in a persona prompt.
    Square,
}

impl Syntax {
    pub fn write(self, name: &str) -> String {
        match self {
            Syntax::Single => format!("{{{name}}}"),
            Syntax::Double => format!("{{{{ {name} }}}}"),
            Syntax::Square => format!("[{name}]"),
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

pub fn slots(text: &str) -> impl Iterator<Item = Slot<'_>> {
    static SLOT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"\{\{[ \t]*[\w&&\D][\w.-]*[ \t]*\}\}|\{[\w&&\D]\w*\}|\[(?:role|goal|instructions)\]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    SLOT.find_iter(text).map(|found| {
        let syntax = match found.as_str().as_bytes() {
            [b'[', ..] => Syntax::Square,
            [_, b'{', ..] => Syntax::Double,
            _ => Syntax::Single,
        };
        Slot {
            range: found.range(),
            name: found.as_str().trim_matches(['{', '}', '[', ']', ' ', '\t']),
            syntax,
        }
    })
}

/// What each way of writing a variable stands for, in one template.
#[derive(Debug, Clone, Default)]
pub struct Bindings {
    /// `None` for a variable that is declared but has no value.
    known: BTreeMap<Syntax, BTreeMap<String, Option<Variable>>>,
    /// Whether `[role]` is a placeholder here, or just text.
    placeholders: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Rendered {
    pub text: String,
    pub spans: Vec<Span>,
    pub unresolved: Vec<Unresolved>,
}

/// The bytes that one variable put into the output.
#[derive(Debug, Clone)]
pub struct Span {
    /// In the output.
    pub range: Range<usize>,
    /// In the template.
    pub source: Range<usize>,
    pub name: String,
    pub trust: Option<Trust>,
}

/// A variable or placeholder that stayed as it was written.
#[derive(Debug, Clone)]
pub struct Unresolved {
    /// In the output.
    pub range: Range<usize>,
    /// In the template.
    pub source: Range<usize>,
    /// Such as `{bot_nmae}`.
    pub written: String,
    pub syntax: Syntax,
    /// Such as `{bot_name}`.
    pub suggestion: Option<String>,
}

impl Unresolved {
    /// What is wrong and what to do, in one sentence.
    pub fn message(&self) -> String {
        let advice = match (&self.suggestion, self.syntax) {
            (Some(meant), _) => format!("did you mean {meant}?"),
            (_, Syntax::Square) => "replace it with your own text".to_owned(),
            (_, Syntax::Single) => {
                "give it a value, or put it in backticks if it is plain text".to_owned()
            }
            _ if self.written.contains("request.") => {
                "set it in the scenario's [request]".to_owned()
            }
            _ => "set it in the scenario's [context]".to_owned(),
        };
        format!("{} would reach the model unfilled; {advice}", self.written)
    }
}

impl Bindings {
    /// As the assembler fills in `key`. Advanced mode leaves the persona fields unfilled.
    pub fn declared(key: &Key, advanced: bool, values: &BTreeMap<String, Variable>) -> Bindings {
        let mut bindings = Bindings {
            placeholders: &*key.name == "persona",
            ..Bindings::default()
        };
        for name in key
            .variables
            .iter()
            .filter(|name| !(advanced && PersonaField::named(name).is_some()))
        {
            bindings.bind_declared(name, values.get(name));
        }
        for (name, value) in values
            .iter()
            .filter(|(name, _)| !key.variables.contains(name))
        {
            bindings.bind(
                Syntax::Double,
                name.strip_prefix(CONTEXT_PREFIX).unwrap_or(name),
                Some(value),
            );
        }
        bindings
    }

    /// As some assembler filled in `template` to get `sent`. A record does not say which syntax each
    /// variable has, so it has every one, except where `sent` shows that it stayed unfilled.
    pub fn recorded(template: &TemplateUse, sent: &str) -> Bindings {
        let mut bindings = Bindings {
            placeholders: &*template.key == "persona",
            ..Bindings::default()
        };
        for (name, value) in &template.variables {
            bindings.bind_declared(name, Some(value));
            bindings.bind(Syntax::Double, name, Some(value));
        }
        for (name, value) in &template.variables {
            name.strip_prefix(CONTEXT_PREFIX)
                .inspect(|name| bindings.bind(Syntax::Double, name, Some(value)));
        }
        if template
            .text
            .as_ref()
            .is_some_and(|text| !bindings.gives(text, sent))
        {
            for slot in slots(sent) {
                bindings
                    .known
                    .entry(slot.syntax)
                    .or_default()
                    .remove(slot.name);
            }
        }
        bindings
    }

    fn bind(&mut self, syntax: Syntax, name: &str, value: Option<&Variable>) {
        self.known
            .entry(syntax)
            .or_default()
            .insert(name.to_owned(), value.cloned());
    }

    fn bind_declared(&mut self, name: &str, value: Option<&Variable>) {
        self.bind(Syntax::Single, name, value);
        if self.placeholders && PersonaField::named(name).is_some() {
            self.bind(Syntax::Square, name, value);
        }
    }

    fn entry(&self, slot: &Slot) -> Option<&Option<Variable>> {
        self.known.get(&slot.syntax)?.get(slot.name)
    }

    pub fn value(&self, slot: &Slot) -> Option<&Variable> {
        self.entry(slot)?.as_ref()
    }

    /// Each variable as it is written, such as `{bot_name}`, with its value. For completion.
    pub fn completions(&self) -> Vec<(String, Option<&Variable>)> {
        let all = self
            .known
            .iter()
            .filter(|(syntax, _)| **syntax != Syntax::Square);
        all.flat_map(|(syntax, names)| {
            names
                .iter()
                .map(|(name, value)| (syntax.write(name), value.as_ref()))
        })
        .collect()
    }

    pub fn render(&self, template: &str) -> Rendered {
        let mut out = Rendered {
            text: String::with_capacity(template.len()),
            ..Rendered::default()
        };
        let mut suggestions = FxHashMap::default();
        let mut code = Code::default();
        let mut copied = 0;
        for slot in slots(template) {
            out.text += &template[copied..slot.range.start];
            code.advance(&template[copied..slot.range.start]);
            copied = slot.range.end;
            let (start, source, written) = (
                out.text.len(),
                slot.range.clone(),
                &template[slot.range.clone()],
            );
            let value = self.value(&slot);
            out.text += value.map_or(written, |variable| &variable.value);
            let range = start..out.text.len();
            if let Some(variable) = value {
                out.spans.push(Span {
                    range,
                    source,
                    name: slot.name.to_owned(),
                    trust: variable.trust,
                });
                continue;
            }
            let suggestion = suggestions
                .entry(written)
                .or_insert_with(|| self.suggest(&slot));
            if self.is_meant(&slot, template, code.is_open(), suggestion.is_some()) {
                let (written, suggestion) = (written.to_owned(), suggestion.clone());
                out.unresolved.push(Unresolved {
                    range,
                    source,
                    written,
                    syntax: slot.syntax,
                    suggestion,
                });
            }
        }
        out.text += &template[copied..];
        out
    }

    /// Whether `template` gives `sent`, apart from the whitespace that joins it to its neighbours.
    pub(super) fn gives(&self, template: &str, sent: &str) -> bool {
        self.render(template).text.trim() == sent.trim()
    }

    fn suggest(&self, slot: &Slot) -> Option<String> {
        if slot.syntax == Syntax::Square || self.entry(slot).is_some() {
            return None;
        }
        [slot.syntax, Syntax::Single, Syntax::Double]
            .into_iter()
            .find_map(|syntax| {
                closest(
                    slot.name,
                    self.known.get(&syntax)?.keys().map(String::as_str),
                )
                .map(|name| syntax.write(name))
            })
    }

    /// Whether an unfilled slot was meant as a variable, unlike `/users/{id}`, `${HOME}` or a link.
    fn is_meant(&self, slot: &Slot, template: &str, in_code: bool, is_slip: bool) -> bool {
        let before = template[..slot.range.start]
            .chars()
            .next_back()
            .unwrap_or(' ');
        match slot.syntax {
            Syntax::Square => {
                self.placeholders && !in_code && !template[slot.range.end..].starts_with('(')
            }
            _ if self.entry(slot).is_some() => true,
            Syntax::Double => before != '$' || is_slip,
            Syntax::Single => {
                !in_code
                    && (is_slip
                        || !(before.is_ascii_alphanumeric() || r"/$\_^=}@".contains(before)))
            }
        }
    }
}

/// Follows Markdown's backticks through a text.
#[derive(Default)]
struct Code {
    fence: bool,
    span: bool,
}

impl Code {
    fn advance(&mut self, text: &str) {
        for run in text.as_bytes().chunk_by(|a, b| a == b) {
            match run {
                [b'`', b'`', b'`', ..] => self.fence = !self.fence,
                [b'`', ..] => self.span = !self.span,
                [b'\n', ..] => self.span = false,
                _ => {}
            }
        }
    }

    fn is_open(&self) -> bool {
        self.fence || self.span
    }
}

impl Key {
    /// The slots of `text` that some scenario could fill.
    pub fn variables_in<'a>(
        &self,
        text: &'a str,
        advanced: bool,
    ) -> impl Iterator<Item = Slot<'a>> {
        let declared = Bindings::declared(self, advanced, &BTreeMap::new());
        slots(text)
            .filter(move |slot| slot.syntax == Syntax::Double || declared.entry(slot).is_some())
    }

    /// The required variables that `text` leaves out.
    pub fn missing_from<'a>(&'a self, text: &str) -> Vec<&'a str> {
        let is_used =
            |name: &str| slots(text).any(|slot| slot.name == name && slot.syntax != Syntax::Double);
        self.required
            .iter()
            .map(String::as_str)
            .filter(|name| !is_used(name))
            .collect()
    }
}
