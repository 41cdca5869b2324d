//! The calls whose effect on a text or a list is known. Any other uses what it is given.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Flow;
use crate::sources::Language;
use crate::sources::reading::program::pieces::{self, Piece, Pieces};
use crate::sources::reading::program::shapes::{self, Call, Clause, line_of, quote};
use crate::template::{Indent, Logic, Treatment};
use crate::text::pattern;

/// A string or a regular expression, as code writes it, that stands only for white space.
static WHITE_SPACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^r?["'`/](?:\\[snrt]|[ +*?|\[\]]|\{[\d,]+\})+["'`/][a-z]*$"#));

impl<'t> Flow<'_, 't> {
    pub(super) fn call(&mut self, call: Call<'t>) -> Option<Pieces> {
        let is_python = self.strings.language == Language::Python;
        match (call.name, call.receiver, &call.arguments[..]) {
            ("join", Some(separator), &[list]) if is_python => self.join(list, separator),
            ("join", Some(list), &[separator]) => self.join(list, separator),
            ("append" | "push" | "extend", Some(list), items) => {
                for item in items {
                    let text = self.value(*item);
                    if call.name == "extend" || item.kind() == "spread_element" {
                        self.append(list, text);
                    } else {
                        self.append(list, vec![Piece::Item(text)]);
                    }
                }
                None
            }
            ("filter", Some(list), &[test]) | ("filter", None, &[test, list])
                if matches!(self.code(test), "Boolean" | "None") =>
            {
                let list = self.value(list);
                let filter = &mut |item| pieces::unless_empty(item, self.strings);
                Some(pieces::map_items(list, filter))
            }
            ("map", Some(list), &[function]) if shapes::result_of(function).is_some() => {
                let clause = Clause {
                    kind: Logic::Loop,
                    words: quote(self.code(call.function)),
                    line: line_of(function),
                    head: Some(list),
                    body: Vec::new(),
                };
                self.comprehension(shapes::result_of(function)?, &[clause])
            }
            ("format", Some(template), values) => self.formatted(template, values),
            ("strip" | "trim", Some(text), []) => {
                let mut text = self.value(text);
                let [Piece::Literal(only)] = &mut text[..] else {
                    return self.give_up(text);
                };
                only.is_trimmed = true;
                Some(text)
            }
            ("dedent" | "cleandoc" | "outdent" | "stripIndent", _, &[text]) => {
                self.dedented(text, is_python && call.name == "dedent")
            }
            ("strip" | "lstrip" | "rstrip" | "trimStart" | "trimEnd", Some(text), _) => {
                self.use_node(text);
                None
            }
            _ => {
                self.other_call(&call);
                None
            }
        }
    }

    /// A method may change the text that it is called on, and so may Python's modules for texts.
    fn other_call(&mut self, call: &Call<'t>) {
        let is_white_space = |pattern: &Node| WHITE_SPACE.is_match(self.code(*pattern));
        let treatment = match call.name {
            "split" | "splitlines" | "replace" | "replaceAll" | "sub"
                if call.arguments.first().is_none_or(is_white_space) =>
            {
                Treatment::Reworked
            }
            "slice" | "substring" | "fill" | "wrap" | "shorten" => Treatment::Reworked,
            _ => Treatment::Unknown,
        };
        let owner = call.receiver.map(|receiver| self.code(receiver));
        let changed = match (owner, call.name) {
            (Some("re"), "sub") => call.arguments.get(2),
            (Some("textwrap"), "fill" | "wrap" | "shorten") => call.arguments.first(),
            _ => call.receiver.as_ref(),
        };
        match changed {
            Some(text) => self.alter(*text, treatment),
            None => self.use_node(call.function),
        }
        for argument in call.arguments.iter().filter(|it| Some(*it) != changed) {
            self.use_node(*argument);
        }
    }

    fn give_up(&mut self, text: Pieces) -> Option<Pieces> {
        self.use_text(text, self.name);
        None
    }

    fn join(&mut self, list: Node<'t>, separator: Node<'t>) -> Option<Pieces> {
        let (list, separator) = (self.value(list), self.value(separator));
        if !pieces::has_wording(&list, self.strings) {
            return self.give_up(separator);
        }
        match pieces::joined(list, &separator) {
            (text, true) => Some(text),
            (text, false) => self.give_up(text),
        }
    }

    /// `str.format` and the `%` operator.
    pub(super) fn formatted(&mut self, template: Node<'t>, values: &[Node<'t>]) -> Option<Pieces> {
        let mut text = self.value(template);
        for value in values {
            self.use_node(*value);
        }
        let [Piece::Literal(only)] = &mut text[..] else {
            return self.give_up(text);
        };
        only.is_formatted = true;
        let is_written_here = self.strings.number_of(template).is_some();
        let literal = &mut self.strings.literals[only.number];
        let after = &self.strings.source[template.end_byte()..];
        literal.is_formatted |= is_written_here && after.starts_with(".format(");
        Some(text)
    }

    /// Only of Python's `dedent` is it known exactly what it does.
    fn dedented(&mut self, argument: Node<'t>, is_exact: bool) -> Option<Pieces> {
        let mut text = self.value(argument);
        let [Piece::Literal(only)] = &mut text[..] else {
            return self.give_up(text);
        };
        self.strings.literals[only.number].indent = if is_exact {
            Indent::Dedent
        } else {
            Indent::AfterFirstLine
        };
        if !is_exact || only.is_trimmed {
            return self.give_up(text);
        }
        only.is_dedented = true;
        Some(text)
    }
}
