//! Substitution, in one pass: a value is never expanded again.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::logic::logic;
use super::{Rendered, Slot, Span, Syntax, Unresolved, slots};
use crate::model::Variable;
use crate::text::{CodeSpans, closest};

/// What each way of writing a variable stands for, in one template.
#[derive(Debug, Clone, Default)]
pub struct Bindings {
    /// `None` for a variable that is declared but has no value.
    known: BTreeMap<Syntax, BTreeMap<String, Option<Variable>>>,
    placeholders: &'static [&'static str],
}

impl Bindings {
    /// Bindings in which `[name]` is a slot for each of these names, and plain text for any other.
    pub fn with_placeholders(placeholders: &'static [&'static str]) -> Bindings {
        Bindings {
            placeholders,
            ..Bindings::default()
        }
    }

    /// Declares a variable. Without a value, every use of it is unresolved.
    pub fn bind(&mut self, syntax: Syntax, name: &str, value: Option<&Variable>) {
        let names = self.known.entry(syntax).or_default();
        names.insert(name.to_owned(), value.cloned());
    }

    pub fn unbind(&mut self, slot: &Slot) {
        if let Some(names) = self.known.get_mut(&slot.syntax) {
            names.remove(slot.name);
        }
    }

    pub fn is_placeholder(&self, name: &str) -> bool {
        self.placeholders.contains(&name)
    }

    pub fn declares(&self, slot: &Slot) -> bool {
        let names = self.known.get(&slot.syntax);
        names.is_some_and(|names| names.contains_key(slot.name))
    }

    pub fn value(&self, slot: &Slot) -> Option<&Variable> {
        self.known.get(&slot.syntax)?.get(slot.name)?.as_ref()
    }

    /// Each variable as it is written, such as `{customer}`, with its value. For completion.
    pub fn completions(&self) -> Vec<(String, Option<&Variable>)> {
        let mut completions = Vec::new();
        for syntax in [Syntax::Single, Syntax::Double] {
            for (name, value) in self.known.get(&syntax).into_iter().flatten() {
                completions.push((syntax.write(name), value.as_ref()));
            }
        }
        completions
    }

    pub fn render(&self, template: &str) -> Rendered {
        let mut out = self.substitute(template);
        for source in logic(template) {
            let range = out.output_offset(source.start)..out.output_offset(source.end);
            out.unresolved.push(Unresolved {
                written: out.text[range.clone()].to_owned(),
                range,
                source,
                syntax: Syntax::Logic,
                suggestion: None,
            });
        }
        out.unresolved.sort_by_key(|name| name.source.start);
        out
    }

    fn substitute(&self, template: &str) -> Rendered {
        let mut out = Rendered::default();
        out.text.reserve(template.len());
        let mut suggestions = FxHashMap::default();
        let mut code = None;
        let mut copied = 0;
        for slot in slots(template, self.placeholders) {
            out.text += &template[copied..slot.range.start];
            copied = slot.range.end;

            let start = out.text.len();
            if let Some(variable) = self.value(&slot) {
                out.text += &variable.value;
                out.spans.push(Span {
                    range: start..out.text.len(),
                    source: slot.range,
                    name: slot.name.to_owned(),
                    trust: variable.trust,
                });
                continue;
            }
            let written = &template[slot.range.clone()];
            out.text += written;
            let suggestion = suggestions
                .entry(written)
                .or_insert_with(|| self.suggest(&slot));
            let code = code.get_or_insert_with(|| CodeSpans::in_markdown(template));
            if self.is_meant(
                &slot,
                template,
                code.holds(&slot.range),
                suggestion.is_some(),
            ) {
                out.unresolved.push(Unresolved {
                    range: start..out.text.len(),
                    source: slot.range,
                    written: written.to_owned(),
                    syntax: slot.syntax,
                    suggestion: suggestion.clone(),
                });
            }
        }
        out.text += &template[copied..];
        out
    }

    /// Whether `template` gives `sent`, apart from the whitespace that joins it to its neighbours.
    pub fn gives(&self, template: &str, sent: &str) -> bool {
        self.substitute(template).text.trim() == sent.trim()
    }

    /// The declared variable that the slot misspells, or writes in the wrong syntax.
    fn suggest(&self, slot: &Slot) -> Option<String> {
        if slot.syntax == Syntax::Square || self.declares(slot) {
            return None;
        }
        let closest_in = |syntax: Syntax| {
            let names = self.known.get(&syntax)?.keys().map(String::as_str);
            closest(slot.name, names).map(|name| syntax.write(name))
        };
        [slot.syntax, Syntax::Single, Syntax::Double]
            .into_iter()
            .find_map(closest_in)
    }

    /// Whether an unfilled slot was meant as a variable, unlike `/users/{id}`, `${HOME}` or a link.
    fn is_meant(&self, slot: &Slot, template: &str, in_code: bool, is_misspelt: bool) -> bool {
        let before = &template[..slot.range.start];
        let continues_a_word =
            before.ends_with(|c: char| c.is_ascii_alphanumeric() || r"/$\_^=}@".contains(c));
        match slot.syntax {
            Syntax::Square => !in_code && !template[slot.range.end..].starts_with('('),
            Syntax::Logic => true,
            _ if self.declares(slot) => true,
            Syntax::Double => is_misspelt || !before.ends_with('$'),
            Syntax::Single => !in_code && (is_misspelt || !continues_a_word),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bindings() -> Bindings {
        let value = Variable {
            value: "é{{x}}".into(),
            trust: None,
        };
        let mut bindings = Bindings::with_placeholders(&["gap", "filled"]);
        bindings.bind(Syntax::Single, "name", Some(&value));
        bindings.bind(Syntax::Double, "x", Some(&value));
        bindings.bind(Syntax::Square, "filled", Some(&value));
        bindings
    }

    #[test]
    fn only_the_listed_names_are_placeholders() {
        let rendered = bindings().render("[filled] [gap] [other] [gap](link)");
        assert_eq!(rendered.text, "é{{x}} [gap] [other] [gap](link)");
        assert_eq!(rendered.unresolved.len(), 1);
        assert_eq!(rendered.unresolved[0].source, 9..14);
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn every_byte_outside_the_variables_stays(
            template in r"(\{|\}|\{\{|\}\}|\{#|#\}| |x|name|部|`|\n|\[gap\]|\$|\.|\{name\}|\{\{x\}\}){0,16}"
        ) {
            let rendered = bindings().render(&template);
            let mut restored = rendered.text.clone();
            for span in rendered.spans.iter().rev() {
                restored.replace_range(span.range.clone(), &template[span.source.clone()]);
            }
            prop_assert_eq!(restored, template);
            for name in &rendered.unresolved {
                prop_assert_eq!(&rendered.text[name.range.clone()], &name.written);
            }
        }
    }
}
