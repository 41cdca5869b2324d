//! Users' text as Markdown that stays text.

use crate::text::{inert, visible};

/// One line, safe in a heading, a list item or a table cell.
pub fn inline(text: &str) -> String {
    let shown = visible(text);
    let mut escaped = String::new();
    let mut chars = shown.chars().peekable();
    let mut before = ' ';
    while let Some(c) = chars.next() {
        // An underscore inside a word is no emphasis, and ids are full of them.
        let is_inside_word =
            before.is_alphanumeric() && chars.peek().is_some_and(|after| after.is_alphanumeric());
        if "\\`*[]<>#|~&$".contains(c) || (c == '_' && !is_inside_word) {
            escaped.push('\\');
        }
        escaped.push(c);
        before = c;
    }
    escaped
}

/// Any text, in a fence that nothing in it can close. Hidden characters are shown, and a CI runner
/// obeys none of it.
pub fn block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let line = |line: &str| line.split('\t').map(visible).collect::<Vec<_>>().join("\t") + "\n";
    format!(
        "{fence}text\n{}{fence}\n",
        inert(&text.lines().map(line).collect::<String>())
    )
}
