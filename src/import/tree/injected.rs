//! Splits out what a coding agent wrote into a user's message.
//!
//! Anyone can type these tags, so a tag never gives text more trust than the user has.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::origins::{Origins, piece};
use crate::model::{Form, Injected, Message, Part, Role, Trust};
use crate::text::{after_line_breaks, file_name, pattern};

/// Each tag with its source.
const TAGS: [(&str, &str, Trust); 16] = [
    ("system-reminder", "Claude Code", Trust::Contextual),
    ("local-command-caveat", "Claude Code", Trust::Contextual),
    ("command-name", "slash command", Trust::User),
    ("command-message", "slash command", Trust::User),
    ("command-args", "slash command", Trust::User),
    (
        "local-command-stdout",
        "slash command output",
        Trust::Contextual,
    ),
    ("bash-stdout", "shell output", Trust::Untrusted),
    ("ide_opened_file", "editor", Trust::Contextual),
    ("ide_selection", "editor", Trust::Contextual),
    ("task-notification", "background task", Trust::Untrusted),
    (
        "environment_context",
        "Codex environment",
        Trust::Contextual,
    ),
    ("user_instructions", "AGENTS.md", Trust::User),
    ("turn_aborted", "Codex", Trust::Contextual),
    ("subagent_notification", "subagent", Trust::Untrusted),
    ("user_shell_command", "shell output", Trust::Untrusted),
    ("session_context", "Gemini CLI", Trust::Contextual),
];

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let tags = TAGS.map(|(tag, _, _)| tag).join("|");
    pattern(&format!(r"(?m)^[ \t]*<({tags})>"))
});

/// How Claude Code introduces each instruction file inside a reminder.
static FILE_IN_REMINDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^Contents of (.+?\.md)(?: \(.*\))?:\r?$"));

pub fn mark(mut message: Message, origins: &Origins) -> Message {
    if message.role != Role::User && origins.is_empty() {
        return message;
    }
    let parts = message.parts.iter();
    let pieces: Vec<_> = parts.map(|it| marked(it, message.role, origins)).collect();
    if pieces.iter().any(Option::is_some) {
        let parts = pieces.into_iter().zip(message.parts);
        message.parts = parts
            .flat_map(|(pieces, part)| pieces.unwrap_or_else(|| vec![part]))
            .collect();
        message.parts.shrink_to_fit();
    }
    message
}

/// What takes the part's place. `None` if it stays as it is.
fn marked(part: &Arc<Part>, role: Role, origins: &Origins) -> Option<Vec<Arc<Part>>> {
    let is_prose = matches!(part.form, Form::Text) && !part.is_tool_output();
    if !is_prose {
        return origins.cut_at_withheld(part);
    }
    // A model that quotes a text is still its speaker.
    let is_from_model = role == Role::Assistant;
    if !is_from_model && let Some(pieces) = origins.cut_at_retrieved(part) {
        return Some(pieces);
    }
    match origins.of_block(&part.text) {
        Some(origin) if !is_from_model || origin.trust == Trust::Unknown => {
            Some(vec![Arc::new(Part {
                injected: Some(Box::new(origin.clone())),
                ..Part::clone(part)
            })])
        }
        _ if role == Role::User => cut(part),
        _ => None,
    }
}

/// The part in pieces that join to its text. `None` if an agent wrote none of it.
fn cut(part: &Arc<Part>) -> Option<Vec<Arc<Part>>> {
    let text = &part.text;
    let whole = agents_file(text).or_else(|| command_result(text));
    let found = whole.map_or_else(|| tagged(text), |origin| vec![(0..text.len(), origin)]);
    if found.is_empty() {
        return None;
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    for (range, origin) in found {
        if !text[start..range.start].trim().is_empty() {
            pieces.extend(piece(part, start..range.start, None));
            start = range.start;
        }
        pieces.extend(piece(part, start..range.end, Some(&origin)));
        start = range.end;
    }
    pieces.extend(piece(part, start..text.len(), None));
    Some(pieces.into_iter().map(Arc::new).collect())
}

/// Each known tag that starts a line, up to its closing tag and the white space after that.
fn tagged(text: &str) -> Vec<(Range<usize>, Injected)> {
    let mut found = Vec::new();
    let mut never_closed = Vec::new();
    let mut from = 0;
    while let Some(opening) = OPENING.find_at(text, from) {
        let name = opening.as_str().trim_start().trim_matches(['<', '>']);
        from = opening.end();
        let known = TAGS
            .iter()
            .find(|(tag, _, _)| *tag == name && !never_closed.contains(&name));
        let Some(&(tag, source, trust)) = known else {
            continue;
        };
        let closing = format!("</{tag}>");
        let Some(length) = text[from..].find(&closing) else {
            never_closed.push(name);
            continue;
        };
        from = after_line_breaks(text, from + length + closing.len());

        let (mut start, mut origin) = (opening.start(), Injected::new(tag, source, trust));
        for file in FILE_IN_REMINDER.captures_iter(&text[opening.start()..from]) {
            let at = opening.start() + file.get(0).map_or(0, |whole| whole.start());
            found.push((start..at, origin));
            (start, origin) = (at, instruction_file(&file[1]));
        }
        found.push((start..from, origin));
    }
    found
}

/// How Codex introduces an instruction file.
fn agents_file(text: &str) -> Option<Injected> {
    let title = text
        .strip_prefix("# AGENTS.md instructions")?
        .lines()
        .next()?;
    let path = title
        .strip_prefix(" for ")
        .map_or("AGENTS.md".into(), |folder| format!("{folder}/AGENTS.md"));
    Some(instruction_file(&path))
}

/// How mini-swe-agent reports a command. It is the whole message, since the output can close any tag.
fn command_result(text: &str) -> Option<Injected> {
    let is_result = text.starts_with("<returncode>")
        || (text.starts_with("<exception>") && text.contains("<returncode>"));
    is_result.then(|| Injected::new("output", "shell output", Trust::Untrusted))
}

fn instruction_file(path: &str) -> Injected {
    Injected::new(file_name(path), path, Trust::User)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&str] = &[
        "<system-reminder>",
        "</system-reminder>",
        "Contents of /a/B.md:",
        "<bash-stdout>",
        "</bash-stdout>",
        "部",
        " ",
        "\n",
        "\n",
    ];

    proptest::proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn the_pieces_join_to_the_text(text in crate::text_of(PIECES, 1..20)) {
            let part = Arc::new(Part::text(text.as_str()));
            let pieces = cut(&part).unwrap_or(vec![part]);
            assert!(pieces.iter().all(|piece| !piece.text.is_empty()));
            assert_eq!(pieces.iter().map(|piece| piece.text.as_str()).collect::<String>(), text);
        }
    }
}
