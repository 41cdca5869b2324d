//! Where a section is written in a file that holds many: a memory, a rule, a message or a tool.

use toml::de::DeTable;

use crate::model::{Section, SectionKind};
use crate::text::line_of;
use crate::workspace::files::REGISTRY;

/// The line, counted from 1, at which an editor of the section's file opens. `text` is what that
/// editor holds, which may be a draft. `None` if the section is all of the file, or is not in it.
pub fn line_of_entry(section: &Section, text: &str) -> Option<usize> {
    let offset = if section.source.value.is_file(REGISTRY) {
        tool_offset(section.id.rsplit('/').next()?, text)?
    } else {
        toml_offset(section, DeTable::parse(text).ok()?.get_ref())?
    };
    Some(line_of(text.as_bytes(), offset))
}

fn tool_offset(name: &str, text: &str) -> Option<usize> {
    let pattern = format!(r#""name"\s*:\s*"{}""#, regex::escape(name));
    Some(regex::Regex::new(&pattern).ok()?.find(text)?.start())
}

fn toml_offset(section: &Section, file: &DeTable) -> Option<usize> {
    // The id of a rule or a message includes its number in the list, as in `rules/2`.
    let listed = |field: &str| {
        let number = section
            .id
            .split('/')
            .find_map(|part| part.parse::<usize>().ok())?;
        let list = file.get(field)?;
        Some(list.get_ref().get(number.checked_sub(1)?).unwrap_or(list))
    };
    let entry = match section.kind {
        SectionKind::Policy | SectionKind::Permission => listed("rules")?,
        SectionKind::Constraints => listed("constraints")?,
        SectionKind::Message => listed("messages").or(file.get("task"))?,
        SectionKind::Task => file.get("task")?,
        SectionKind::State => file.get("runtime")?,
        _ => {
            let memories = file.get("memory")?.get_ref().as_array()?;
            memories.iter().find(|memory| {
                let id = memory.get_ref().get("id");
                id.and_then(|id| id.get_ref().as_str()) == Some(&section.id)
            })?
        }
    };
    let text = entry
        .get_ref()
        .get("text")
        .or(entry.get_ref().get("content"));
    Some(text.unwrap_or(entry).span().start)
}
