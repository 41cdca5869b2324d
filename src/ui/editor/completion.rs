//! Completing the variable that is being typed.

use super::Editor;

/// A brace further back than this, in bytes, does not open the name at the cursor.
const LONGEST_NAME: usize = 80;

pub(super) struct Completion {
    /// The whole variable, with its braces.
    pub written: String,
    /// What is still to be typed of it.
    pub rest: String,
}

impl Editor {
    pub(super) fn completions(&self) -> Vec<Completion> {
        let before = self.field.before_cursor();
        let (Some(typed), Some(previewer)) = (begun_variable(&before), &self.previewer) else {
            return Vec::new();
        };
        let mut completions = Vec::new();
        for written in previewer.variables() {
            if let Some(rest) = rest_of(&written, typed)
                && !rest.is_empty()
            {
                completions.push(Completion { written, rest });
            }
        }
        completions
    }
}

/// The end of a line, from its last `{` or `{{`.
fn begun_variable(line: &str) -> Option<&str> {
    let brace = line.rfind('{')?;
    if line.len() - brace >= LONGEST_NAME {
        return None;
    }
    let is_double = line[..brace].ends_with('{');
    Some(&line[brace - usize::from(is_double)..])
}

/// `{{ name }}` may be typed without its spaces.
fn rest_of(written: &str, typed: &str) -> Option<String> {
    if let Some(rest) = written.strip_prefix(typed) {
        return Some(rest.to_owned());
    }
    written
        .replace(' ', "")
        .strip_prefix(&typed.replace(' ', ""))
        .map(str::to_owned)
}
