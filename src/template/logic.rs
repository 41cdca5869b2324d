//! Finds the syntax of engines with logic, which substitution would pass on as text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::scan::Scanner;
use super::{Engine, TagKind};
use crate::text::{CodeSpans, pattern};

/// What stands between double braces in Jinja or Handlebars, and not in JSON or a plain variable.
const EXPRESSION: &str = r#"(?x) ^ (?:
      ~? [\#/] [a-z] [^{}\n]*                               # a Handlebars block
    | [-+] [\ \t]* [\w&&\D] [^{}\n]*                        # whitespace control, on the left
    | [\ \t]* [\w&&\D] [\w.]* [\ \t]+ -                     # or on the right
    | [\ \t]* (?: [\w&&\D] [\w.]* | "[^"\n{}]*" | '[^'\n{}]*' )
      (?: [\ \t]* [|(\[~]                                   # a filter, call, index or join
        | [\ \t]+ (?: [-+*/%<>] | [=!]= | if | or | and | is ) [\ \t]
      ) [^{}\n]*
    ) $"#;

/// The statements, comments and expressions of `text`, in order. Those in Markdown code are examples,
/// and `${{ a || b }}` is GitHub's.
pub fn logic(text: &str) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(EXPRESSION));
    if !text.contains("{%") && !text.contains("{#") && !text.contains("{{") {
        return Vec::new();
    }
    let code = CodeSpans::in_markdown(text);
    let mut scanner = Scanner::new(text, Engine::Jinja);
    let mut found: Vec<Range<usize>> = Vec::new();
    for start in memchr::memchr_iter(b'{', text.as_bytes()) {
        let is_in_tag = found.last().is_some_and(|last| start < last.end);
        if is_in_tag || code.holds(&(start..start + 2)) {
            continue;
        }
        let Some(token) = scanner.token_at(start) else {
            continue;
        };
        let is_meant = match token.kind {
            TagKind::Value => !text[..start].ends_with('$') && PATTERN.is_match(token.inner),
            // It is not closed, and has run into the next of its kind.
            _ => !token.inner.contains(&text[start..start + 2]),
        };
        found.extend(is_meant.then_some(token.range));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logic_is_found() {
        for tag in [
            "{% if vip %}",
            "{%- endfor -%}",
            "{% set a = {'b': 1} %}",
            "{% if a\n  and b %}",
            "{# say {{ less }}\nhere #}",
            "{##}",
            "{{ x | upper }}",
            "{{x|f}}",
            "{{ a.b() }}",
            "{{ a[0] }}",
            "{{ a if b else c }}",
            "{{ n + 1 }}",
            "{{ 'a' ~ b }}",
            "{{- x }}",
            "{{ x -}}",
            "{{#if vip}}",
            "{{/each}}",
        ] {
            let text = format!("é `a` {tag} b");
            let found: Vec<_> = logic(&text).into_iter().map(|at| &text[at]).collect();
            assert_eq!(found, [tag]);
        }
    }

    #[test]
    fn examples_and_other_braces_are_text() {
        for text in [
            "```jinja\n{% if a %}\n```",
            "~~~\n{# a #}\n~~~",
            "Write `{{ x | f }}`.",
            "`{#` opens and `#}` closes",
            "${{ a || b }}",
            "{{ name }} {{ a-b }} {name}",
            r#"{{"a": 1}} {{ a: [1] }}"#,
            "## Title {#id}",
            "{% of all}",
        ] {
            assert!(logic(text).is_empty(), "{text}");
        }
    }
}
