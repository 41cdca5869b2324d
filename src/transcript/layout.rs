//! Arguments and results as lines: JSON without its quotes and escapes, and edits as diffs.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::model::{Section, json_tokens};
use crate::text::{Edit, line_diff};

/// Longer JSON is shown as it is, since laying it out would take longer than a frame.
const LONGEST_LAID_OUT: usize = 256 * 1024;
/// After this long a diff is still right, but may not be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(5);
/// What editing tools call the text to find, and the text to put in its place.
const EDITS: [(&str, &str); 5] = [
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("old_text", "new_text"),
    ("oldString", "newString"),
    ("oldText", "newText"),
];
const PATCH_OPENINGS: [&str; 3] = ["*** Begin Patch", "diff --git ", "--- a/"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaidOutLine {
    pub kind: Edit,
    /// What we put before the text: an indent, a field's name, or the sign of a diff.
    pub label: String,
    /// It has no line break, but may have any other character.
    pub text: String,
}

impl LaidOutLine {
    fn new(kind: Edit, label: impl Into<String>, text: &str) -> LaidOutLine {
        LaidOutLine {
            kind,
            label: label.into(),
            text: text.to_owned(),
        }
    }
}

/// A leaf's text, laid out for reading.
pub fn lines_of(leaf: &Section) -> Vec<LaidOutLine> {
    laid_out(leaf).unwrap_or_else(|| plain(without_tags(leaf, &leaf.text)).collect())
}

/// The lines that differ, and are not blank.
pub fn changed_lines(old: &str, new: &str) -> Vec<LaidOutLine> {
    let mut lines = diff("", old, new);
    lines.retain(|line| line.kind != Edit::Equal && !line.text.trim().is_empty());
    lines
}

/// A tool's arguments or result. `None` if the text reads best as it was sent.
pub fn laid_out(leaf: &Section) -> Option<Vec<LaidOutLine>> {
    if !leaf.is_tool_call() && !leaf.is_tool_result() && !leaf.is_tool_definition() {
        return None;
    }
    let mut lines = Vec::new();
    match parse(&leaf.text) {
        Some(value) => add_value(&mut lines, "", "", &value),
        None if is_patch(&leaf.text) => add_text(&mut lines, "", &leaf.text),
        None => return None,
    }
    Some(lines)
}

/// The text's JSON, if it is an object or a list that has no field twice. Its numbers become strings,
/// which keeps their digits.
pub(super) fn parse(text: &str) -> Option<Value> {
    if text.len() > LONGEST_LAID_OUT || !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let (mut quoted, mut fields) = (String::new(), 0);
    for token in json_tokens(text) {
        let is_number = token.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let quote = if is_number { "\"" } else { "" };
        quoted.extend([quote, token, quote]);
        fields += usize::from(token == ":");
    }
    let value = serde_json::from_str(&quoted).ok()?;
    (count_fields(&value) == fields).then_some(value)
}

fn count_fields(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.len() + fields.values().map(count_fields).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_fields).sum(),
        _ => 0,
    }
}

/// `/review` for `<command-name>/review</command-name>`.
pub(super) fn without_tags<'a>(leaf: &Section, text: &'a str) -> &'a str {
    let injected = leaf.part.as_ref().and_then(|part| part.injected.as_ref());
    injected.map_or(text, |injected| injected.untagged(text))
}

pub(super) fn plain(text: &str) -> impl Iterator<Item = LaidOutLine> {
    text.trim_matches(['\r', '\n'])
        .lines()
        .map(|line| LaidOutLine::new(Edit::Equal, "", line))
}

/// Every line of both texts, each after `indent` and its sign.
fn diff(indent: &str, old: &str, new: &str) -> Vec<LaidOutLine> {
    let signed = |(edit, line)| {
        let sign = match edit {
            Edit::Equal => ' ',
            Edit::Removed => '-',
            Edit::Added => '+',
        };
        LaidOutLine::new(edit, format!("{indent}{sign} "), line)
    };
    line_diff(old, new, DIFF_PATIENCE)
        .into_iter()
        .map(signed)
        .collect()
}

fn is_patch(text: &str) -> bool {
    text.len() <= LONGEST_LAID_OUT
        && PATCH_OPENINGS
            .iter()
            .any(|opening| text.starts_with(opening))
}

fn add_text(lines: &mut Vec<LaidOutLine>, indent: &str, text: &str) {
    let is_patch = is_patch(text);
    for line in text.lines() {
        let kind = match line.chars().next() {
            Some('+') if is_patch => Edit::Added,
            Some('-') if is_patch => Edit::Removed,
            _ => Edit::Equal,
        };
        lines.push(LaidOutLine::new(kind, indent, line));
    }
}

/// `name` is such as `path: `, or `• ` in a list. It is empty for the outermost value.
fn add_value(lines: &mut Vec<LaidOutLine>, indent: &str, name: &str, value: &Value) {
    let label = format!("{indent}{name}");
    let one_line = match value {
        Value::String(text) if text.is_empty() => Some(value.to_string()),
        Value::String(text) if !text.contains('\n') => Some(text.clone()),
        Value::String(_) => None,
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(fields) if !fields.is_empty() => None,
        _ => Some(value.to_string()),
    };
    if let Some(text) = one_line {
        return lines.push(LaidOutLine::new(Edit::Equal, label, &text));
    }
    let mut inner = indent.to_owned();
    if !name.is_empty() {
        lines.push(LaidOutLine::new(Edit::Equal, label, ""));
        inner += "  ";
    }
    match value {
        Value::Object(fields) => add_fields(lines, &inner, fields),
        Value::Array(items) => {
            for item in items {
                add_value(lines, &inner, "• ", item);
            }
        }
        _ => add_text(lines, &inner, value.as_str().unwrap_or_default()),
    }
}

fn add_fields(lines: &mut Vec<LaidOutLine>, indent: &str, fields: &Map<String, Value>) {
    let text_of = |name: &str| fields.get(name).and_then(Value::as_str);
    let edit = EDITS
        .into_iter()
        .find(|(old, new)| text_of(old).is_some() && text_of(new).is_some());
    for (name, value) in fields {
        if edit.is_none_or(|(old, new)| name != old && name != new) {
            add_value(
                lines,
                indent,
                &format!("{}: ", name.replace('\n', " ")),
                value,
            );
        }
    }
    if let Some((old, new)) = edit {
        let [old, new] = [old, new].map(|name| text_of(name).unwrap_or_default());
        lines.extend(diff(indent, old, new));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Role;

    fn result(text: &str) -> Option<Vec<String>> {
        let leaf = Section {
            role: Role::Tool,
            text: text.into(),
            ..Section::default()
        };
        let lines = laid_out(&leaf)?.into_iter();
        Some(lines.map(|line| line.label + &line.text).collect())
    }

    #[test]
    fn json_gets_real_line_breaks_and_an_edit_is_a_diff() {
        assert_eq!(
            result(r#"{"out": "a\nb", "tags": ["x", 2], "none": "", "empty": {}}"#).unwrap(),
            [
                "out: ",
                "  a",
                "  b",
                "tags: ",
                "  • x",
                "  • 2",
                "none: \"\"",
                "empty: {}"
            ]
        );
        assert_eq!(
            result(r#"{"old_string": "a\nb", "path": "f", "new_string": "a\nc"}"#).unwrap(),
            ["path: f", "  a", "- b", "+ c"]
        );
    }

    #[test]
    fn numbers_keep_their_digits_and_no_field_is_lost() {
        let numbers = result(r#"[19.90, 89014103211118510720, -1e999, "a: 1"]"#).unwrap();
        assert_eq!(
            numbers,
            ["• 19.90", "• 89014103211118510720", "• -1e999", "• a: 1"]
        );
        assert_eq!(result(r#"[{"to": "Ann", "to": "Bob"}]"#), None);
    }

    #[test]
    fn text_that_is_not_whole_json_is_left_alone() {
        assert_eq!(result("[1] is a footnote"), None);
        assert_eq!(result(r#"{"cut": "off"#), None);
    }
}
