//! Which file a section of the history holds, or is about.

use serde_json::Value;

use crate::model::{Name, Section, parse_json};
use crate::text::file_name;

/// What tools call the argument that names their file, without case or underscores.
const FILE_ARGUMENTS: [&str; 7] = [
    "filepath",
    "path",
    "file",
    "filename",
    "absolutepath",
    "targetfile",
    "notebookpath",
];
/// The programs that print a file.
const PRINTERS: [&str; 6] = ["cat", "sed", "head", "tail", "nl", "bat"];
const PATCH_HEADINGS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
const LONGEST_EXTENSION: usize = 10;

/// The one file that a call reads or writes, by its arguments as they are `written`. `None` if it
/// names none, or several.
pub fn file_of_call(written: &str) -> Option<Name> {
    let Ok(Value::Object(arguments)) = parse_json(written) else {
        return patched(written);
    };
    let named = arguments.iter().find_map(|(name, value)| {
        let name = name.to_lowercase().replace('_', "");
        let path = value
            .as_str()
            .filter(|_| FILE_ARGUMENTS.contains(&&*name))?;
        // A search's `path` is a folder.
        (name != "path" || has_extension(path)).then(|| path.into())
    });
    named.or_else(|| {
        let last_word = |value: &Value| value.as_array()?.last().cloned();
        arguments.values().find_map(|value| {
            let script = last_word(value);
            let text = script.as_ref().unwrap_or(value).as_str()?;
            patched(text).or_else(|| printed(text))
        })
    })
}

/// The file that an agent or a retriever put among the messages.
pub fn file_put_in(leaf: &Section) -> Option<Name> {
    let path = leaf.part.as_ref()?.injected.as_ref()?.source.path()?;
    has_extension(path).then(|| path.into())
}

fn patched(text: &str) -> Option<Name> {
    let lines = text.strip_prefix("*** Begin Patch")?.lines();
    only(lines.filter_map(|line| PATCH_HEADINGS.iter().find_map(|it| line.strip_prefix(it))))
}

/// The file of a command such as `nl -ba a.rs | sed -n 1,80p`.
fn printed(command: &str) -> Option<Name> {
    let prints = |step: &str| {
        step.split_whitespace()
            .next()
            .is_some_and(|it| PRINTERS.contains(&it))
    };
    if !command.split(['|', ';', '&', '\n']).all(prints) {
        return None;
    }
    let words = shell_words::split(command).ok()?;
    let files = words
        .iter()
        .filter(|word| has_extension(word) && !word.contains('*'));
    only(files.map(String::as_str))
}

fn only<'a>(mut paths: impl Iterator<Item = &'a str>) -> Option<Name> {
    let first = paths.next()?;
    paths.all(|other| other == first).then(|| first.into())
}

fn has_extension(path: &str) -> bool {
    file_name(path)
        .rsplit_once('.')
        .is_some_and(|(_, extension)| {
            extension.len() <= LONGEST_EXTENSION
                && extension.starts_with(|it: char| it.is_ascii_alphabetic())
                && extension.chars().all(|it| it.is_ascii_alphanumeric())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_has_a_file_only_if_it_names_one_alone() {
        let patch = "*** Begin Patch\n*** Update File: a.rs\n+x\n";
        let two = format!("{patch}*** Add File: b.rs\n");
        for (arguments, file) in [
            (r#"{"file_path": "Makefile"}"#, Some("Makefile")),
            (r#"{"filePath": "src/a.rs", "limit": 3}"#, Some("src/a.rs")),
            (r#"{"pattern": "a.rs", "path": "src"}"#, None),
            (
                r#"{"cmd": "nl -ba 'a b.rs' | sed -n 1,80p"}"#,
                Some("a b.rs"),
            ),
            (r#"{"command": ["bash", "-lc", "cat a.rs"]}"#, Some("a.rs")),
            (r#"{"command": "cat a.rs b.rs"}"#, None),
            (r#"{"command": "cat a.rs; cargo test"}"#, None),
            (r#"{"command": "pytest a.py"}"#, None),
            (patch, Some("a.rs")),
            (&two, None),
        ] {
            assert_eq!(file_of_call(arguments).as_deref(), file, "{arguments}");
        }
    }
}
