//! Finds the syntax of engines with logic, which substitution would pass on as text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::CodeSpans;

/// Each form ends at the next opening of its own kind, so that an unclosed one costs little.
const LOGIC: &str = r#"(?x)
      \{% [-+]? \s* [a-z] (?: [^{] | \{+[^%{] )*? %\}        # a statement
    | \{\# (?: [^{] | \{+[^\#{] )*? \#\}                    # a comment
    | \{\{ ~? [\#/] [a-z] [^{}\n]* \}\}                     # a Handlebars block
    | \{\{ (?:
          [-+] [\ \t]* [\w&&\D] [^{}\n]*                    # whitespace control, on the left
        | [\ \t]* [\w&&\D] [\w.]* [\ \t]+ -                 # or on the right
        | [\ \t]* (?: [\w&&\D] [\w.]* | "[^"\n{}]*" | '[^'\n{}]*' )
          (?: [\ \t]* [|(\[~]                               # a filter, call, index or join
            | [\ \t]+ (?: [-+*/%<>] | [=!]= | if | or | and | is ) [\ \t]
          ) [^{}\n]*
      ) \}\}
"#;

/// The statements, comments and expressions of `text`, in order. Those in Markdown code are examples,
/// and `${{ a || b }}` is GitHub's.
pub fn logic(text: &str) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(LOGIC).expect("the pattern is valid"));
    if !text.contains("{%") && !text.contains("{#") && !text.contains("{{") {
        return Vec::new();
    }
    let code = CodeSpans::in_markdown(text);
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(tag) = PATTERN.find_at(text, from) {
        let start = tag.start();
        let is_githubs = text[..start].ends_with('$') && tag.as_str().starts_with("{{");
        if is_githubs || code.holds(&(start..start + 2)) {
            from = start + 2;
        } else {
            found.push(tag.range());
            from = tag.end();
        }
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
