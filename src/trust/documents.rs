//! Tells a document, which an application looks up, from a prompt, which it is made of.
//!
//! Both are files of prose. An application names its prompts in its code, or keeps them in a place
//! that says what they are. It finds its documents while it runs, and puts them into a user's message
//! or into a hole of its instructions.

use std::ops::Range;

use crate::model::{Match, MatchedText, Pasted, Section, SourceMap, Trust};
use crate::sources::Language;

/// A path with one of these is that of a prompt, even if the code puts its name together.
const OF_PROMPTS: [&str; 5] = ["prompt", "instruction", "template", "skill", "persona"];

/// The stretches of a leaf that documents wrote.
pub fn documents_in(leaf: &Section) -> Vec<Pasted> {
    let Some(SourceMap::Text { whole, start }) = leaf.source_map() else {
        return Vec::new();
    };
    let own = |found: &Match| {
        let extent = found.extent();
        let within = |at: usize| at.saturating_sub(*start).min(leaf.text.len());
        Some(within(extent.start)..within(extent.end)).filter(|range| !range.is_empty())
    };
    let mut documents = Vec::new();
    for found in &whole.matches {
        if let Some(range) = own(found)
            && is_looked_up(found)
            && (!leaf.role.instructs() || is_value(&found.extent(), whole))
        {
            documents.push(Pasted {
                origin: found.source_from(&whole.text.peek(), start + range.start),
                range,
                trust: Trust::Untrusted,
                turn: None,
            });
        }
    }
    documents
}

fn is_looked_up(found: &Match) -> bool {
    let file = &found.file;
    let Some(root) = file.root.as_ref().filter(|_| !found.is_named_by_code) else {
        return false;
    };
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    // The folder of a whole project may be called anything.
    let is_folder_of_prompts = |word: &str| folder.trim_end_matches('s') == word;
    let path = file.path.to_lowercase();
    found.holes.is_empty()
        && Language::of(&file.path) == Language::Prose
        && !OF_PROMPTS
            .iter()
            .any(|word| path.contains(word) || is_folder_of_prompts(word))
}

fn is_value(range: &Range<usize>, text: &MatchedText) -> bool {
    let mut holes = text.matches.iter().flat_map(|found| &found.holes);
    holes.any(|hole| {
        !hole.is_include && hole.range.start <= range.start && range.end <= hole.range.end
    })
}
