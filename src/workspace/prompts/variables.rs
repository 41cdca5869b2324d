//! The workspace's rules for variables, as the data that the template engine takes.
//!
//! `{name}` is a variable that the key declares, `{{ name }}` is a value from the scenario, and
//! `[role]`, `[goal]` and `[instructions]` are a persona's fields.

use crate::model::{TemplateUse, Values, Variable};
use crate::template::{self, Bindings, Slot, Syntax, Unresolved};
use crate::text::clip;
use crate::workspace::{Key, PersonaField, Workspace};

/// Marks a recorded `[context]` value whose name a declared variable has taken.
pub const CONTEXT_PREFIX: &str = "context.";
/// Marks a value from the scenario's `[request]`.
pub const REQUEST_PREFIX: &str = "request.";

const LONGEST_QUOTE: usize = 40;

/// Everything in `text` that is shaped like a variable of a workspace.
pub fn slots(text: &str) -> impl Iterator<Item = Slot<'_>> {
    template::slots(text, &PersonaField::NAMES)
}

fn empty_bindings(key: &str) -> Bindings {
    if key == Key::PERSONA {
        Bindings::with_placeholders(&PersonaField::NAMES)
    } else {
        Bindings::default()
    }
}

fn declare(bindings: &mut Bindings, name: &str, value: Option<&Variable>) {
    bindings.bind(Syntax::Single, name, value);
    if bindings.is_placeholder(name) {
        bindings.bind(Syntax::Square, name, value);
    }
}

impl Key {
    /// How the assembler fills in this key. Advanced mode leaves the persona's fields unfilled.
    pub fn bindings(&self, advanced: bool, values: &Values) -> Bindings {
        let mut bindings = empty_bindings(&self.name);
        for name in &self.variables {
            if !advanced || PersonaField::named(name).is_none() {
                declare(&mut bindings, name, values.get(name));
            }
        }
        for (name, value) in values {
            if !self.variables.contains(name) {
                let name = name.strip_prefix(CONTEXT_PREFIX).unwrap_or(name);
                bindings.bind(Syntax::Double, name, Some(value));
            }
        }
        bindings
    }

    /// The slots of `text` that some scenario could fill.
    pub fn variables_in<'a>(
        &self,
        text: &'a str,
        advanced: bool,
    ) -> impl Iterator<Item = Slot<'a>> {
        let bindings = self.bindings(advanced, &Values::new());
        slots(text).filter(move |slot| slot.syntax == Syntax::Double || bindings.declares(slot))
    }

    /// The required variables that `text` leaves out.
    pub fn missing_from<'a>(&'a self, text: &str) -> Vec<&'a str> {
        let is_used =
            |name: &str| slots(text).any(|slot| slot.name == name && slot.syntax != Syntax::Double);
        let required = self.required.iter().map(String::as_str);
        required.filter(|name| !is_used(name)).collect()
    }
}

#[doc(hidden)]
impl Workspace {
    /// How a recorded template's variables are filled in: by this workspace's rules if those explain
    /// what was `sent`, else by what the record shows. `advanced` is `None` for "as it was then".
    pub fn recorded_bindings(
        &self,
        template: &TemplateUse,
        sent: &str,
        advanced: Option<bool>,
    ) -> Bindings {
        if let Ok(key) = self.key(&template.key)
            && template.jinja.is_some()
        {
            return key.bindings(advanced == Some(true), &template.variables);
        }
        if let Ok(key) = self.key(&template.key)
            && let Some(text) = &template.text
        {
            for was_advanced in [false, true] {
                let then = key.bindings(was_advanced, &template.variables);
                if then.gives(text, sent) {
                    return match advanced {
                        Some(advanced) => key.bindings(advanced, &template.variables),
                        None => then,
                    };
                }
            }
        }
        bindings_of_another_assembler(template, sent)
    }
}

/// A record does not say which syntax each variable has, so each has every syntax, except where
/// `sent` shows that it stayed unfilled.
fn bindings_of_another_assembler(template: &TemplateUse, sent: &str) -> Bindings {
    let mut bindings = empty_bindings(&template.key);
    for (name, value) in &template.variables {
        declare(&mut bindings, name, Some(value));
        bindings.bind(Syntax::Double, name, Some(value));
    }
    for (name, value) in &template.variables {
        if let Some(name) = name.strip_prefix(CONTEXT_PREFIX) {
            bindings.bind(Syntax::Double, name, Some(value));
        }
    }
    if let Some(text) = &template.text
        && !bindings.gives(text, sent)
    {
        for slot in slots(sent) {
            bindings.unbind(&slot);
        }
    }
    bindings
}

impl Unresolved {
    /// What is wrong and what to do about it in a workspace, in one sentence.
    pub fn message(&self) -> String {
        if self.syntax == Syntax::Logic {
            let first_line = self.written.lines().next().unwrap_or_default();
            return format!(
                "{} would reach the model as it is written, since this template has no logic; \
                 take it out, put it in backticks if it is an example, or make the override a .j2 file",
                clip(first_line, LONGEST_QUOTE)
            );
        }
        let advice = match (&self.suggestion, self.syntax) {
            (Some(meant), _) => &format!("did you mean {meant}?"),
            (_, Syntax::Square) => "replace it with your own text",
            (_, Syntax::Single) => "give it a value, or put it in backticks if it is plain text",
            _ if self.written.contains(REQUEST_PREFIX) => "set it in the scenario's [request]",
            _ => "set it in the scenario's [context]",
        };
        format!("{} would reach the model unfilled; {advice}", self.written)
    }
}
