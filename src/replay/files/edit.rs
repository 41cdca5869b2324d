//! What an edit changed in a file, and in each of its templates.

use std::collections::BTreeMap;
use std::ops::Range;

use super::arms::Arms;
use super::marks;
use super::refusal::{Refusal, Why};
use super::styles::{self, Styled};
use crate::model::SourceFile;
use crate::provenance::reading::{Filler, Language, Logic, Tag, Template, read};

#[derive(Default)]
pub struct FileEdit {
    /// The templates that changed, by the number that they had.
    pub templates: BTreeMap<usize, TemplateEdit>,
    pub lists: Vec<ListEdit>,
    /// The file had `\r\n`, and now some line ends in `\n` alone.
    pub has_lost_crlf: bool,
}

impl FileEdit {
    pub fn is_empty(&self) -> bool {
        self.templates.is_empty() && self.lists.is_empty()
    }
}

/// A list of literals that has more items than before, or fewer.
pub struct ListEdit {
    /// The number that its first template had.
    pub first: usize,
    pub old: Vec<Template>,
    pub new: Vec<Template>,
    /// The first line that changed.
    pub line: u32,
}

pub struct TemplateEdit {
    pub old: Template,
    pub new: Template,
    /// The first line that changed.
    pub line: u32,
    /// An error if the edit cannot be replayed on any turn that uses the template.
    pub blocks: Result<Vec<Block>, Refusal>,
    pub styles: Vec<Styled>,
    /// Whether braces or signs changed, whose spelling holds only if the template is filled at all.
    pub changes_marks: bool,
    /// False if the code may fill only the first of two holes, as JavaScript's `replace` does.
    pub fills_repeats: bool,
}

/// The fixed texts from one tag of logic to the next, which are always sent together.
pub struct Block {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// The first line that changed in it.
    pub changed_at: Option<u32>,
    pub is_in_loop: bool,
    /// Whether a recorded text shows how often it was sent.
    pub shows_its_use: bool,
}

/// `today` is what the file holds now.
pub fn of_file(file: &SourceFile, today: &str) -> Result<FileEdit, Refusal> {
    let mut edits = FileEdit::default();
    if today == file.text.as_str() {
        return Ok(edits);
    }
    let language = Language::of(&file.path);
    let [old, new] = [file.text.as_str(), today].map(|text| read(language, text));
    let [old_groups, new_groups] = [&old, &new].map(|read| {
        let groups = read
            .templates
            .chunk_by(|a, b| a.list.is_some() && a.list == b.list);
        groups.collect::<Vec<_>>()
    });
    if old.frame != new.frame || old_groups.len() != new_groups.len() {
        let line = line_of_new_code(&old.frame, &new.frame, today);
        return Err(Why::Code.at(
            file,
            line.unwrap_or_else(|| first_new_line(&file.text, today)),
        ));
    }
    let mut first = 0;
    for (old, new) in old_groups.into_iter().zip(new_groups) {
        if old.len() == new.len() {
            for (number, (old, new)) in (first..).zip(old.iter().zip(new)) {
                let edit = of_template(file, old, new)?;
                edits.templates.extend(edit.map(|edit| (number, edit)));
            }
        } else {
            let same = old
                .iter()
                .zip(new)
                .take_while(|(old, new)| are_same(old, new));
            let line = new[same.count().min(new.len() - 1)].first_line();
            if !is_replayed(language) {
                return Err(Why::OtherLanguage.at(file, line));
            }
            edits.lists.push(ListEdit {
                first,
                old: old.to_vec(),
                new: new.to_vec(),
                line,
            });
        }
        first += old.len();
    }
    Ok(edits)
}

fn is_replayed(language: Language) -> bool {
    !matches!(language, Language::LikeC | Language::LikeRuby)
}

/// `None` if it is as it was.
fn of_template(
    file: &SourceFile,
    old: &Template,
    new: &Template,
) -> Result<Option<TemplateEdit>, Refusal> {
    if are_same(old, new) {
        return Ok(None);
    }
    let changed = first_change(old, 0..old.fixed.len(), new, 0..new.fixed.len());
    let line = changed.unwrap_or(new.first_line());
    if !old.is_prose {
        return Err(Why::Code.at(file, line));
    }
    let language = Language::of(&file.path);
    let blocks = if is_replayed(language) {
        blocks(old, new, line)
    } else {
        Err((Why::OtherLanguage, line))
    };
    Ok(Some(TemplateEdit {
        blocks: blocks.map_err(|(why, line)| why.at(file, line)),
        styles: styles::all(old, new, file),
        changes_marks: marks::differ(old, new),
        fills_repeats: language == Language::Python
            || matches!(old.filler, Filler::Format | Filler::Percent),
        old: old.clone(),
        new: new.clone(),
        line,
    }))
}

pub fn are_same(old: &Template, new: &Template) -> bool {
    old.doubled == new.doubled
        && first_change(old, 0..old.fixed.len(), new, 0..new.fixed.len()).is_none()
}

fn first_new_line(old: &str, new: &str) -> u32 {
    old.lines()
        .zip(new.lines())
        .take_while(|(old, new)| old == new)
        .count() as u32
        + 1
}

fn line_of_new_code(old: &str, new: &str, today: &str) -> Option<u32> {
    let code = new.lines().nth(first_new_line(old, new) as usize - 1)?;
    let start = code
        .split("\"…\"")
        .next()
        .filter(|start| !start.trim().is_empty())?;
    Some(today.lines().position(|line| line.starts_with(start))? as u32 + 1)
}

/// What tells one tag from another. The spaces inside its braces do not, if an engine reads it.
pub fn identity(tag: &Tag) -> (&str, String) {
    let marks = tag.written.replacen(&tag.expression, "", 1);
    if tag.is_guessed {
        return (&tag.expression, marks);
    }
    (&tag.expression, marks.split_whitespace().collect())
}

/// The line of `new` at which these fixed texts, and the tags between them, first differ.
fn first_change(
    old: &Template,
    old_texts: Range<usize>,
    new: &Template,
    new_texts: Range<usize>,
) -> Option<u32> {
    for (before, after) in old_texts.clone().zip(new_texts.clone()) {
        let (was, is) = (&old.fixed[before].text, &new.fixed[after]);
        if *was != is.text {
            let same = was.bytes().zip(is.text.bytes()).take_while(|(a, b)| a == b);
            return Some(is.line_at(same.count()));
        }
        let tags = [(old, before, &old_texts), (new, after, &new_texts)].map(
            |(template, index, texts)| template.tags[..texts.end - 1].get(index).map(identity),
        );
        if tags[0] != tags[1] {
            return Some(is.line_at(is.text.len()));
        }
    }
    None
}

fn blocks(old: &Template, new: &Template, line: u32) -> Result<Vec<Block>, (Why, u32)> {
    if let Some(line) = new.broken_at.or(old.broken_at) {
        return Err((Why::BrokenTag, line));
    }
    let [old_logic, new_logic] = [old, new].map(|template| {
        let tags = template.tags.iter().enumerate();
        tags.filter(|(_, tag)| tag.is_logic()).collect::<Vec<_>>()
    });
    let mut pairs = old_logic.iter().zip(&new_logic);
    if let Some((_, (_, tag))) = pairs.find(|(old, new)| identity(old.1) != identity(new.1)) {
        return Err((Why::Logic, tag.line));
    }
    if old_logic.len() != new_logic.len() || old.engine != new.engine {
        return Err((Why::Logic, line));
    }
    if !marks::are_certain(old, new) {
        return Err((Why::Braces, line));
    }

    let ranges = |template: &Template, logic: &[(usize, &Tag)]| {
        let ends = logic
            .iter()
            .map(|(index, _)| index + 1)
            .chain([template.fixed.len()]);
        let starts = [0].into_iter().chain(ends.clone());
        starts
            .zip(ends)
            .map(|(start, end)| start..end)
            .collect::<Vec<_>>()
    };
    let arms = Arms::of(old);
    let mut blocks = Vec::new();
    for (old_texts, new_texts) in ranges(old, &old_logic)
        .into_iter()
        .zip(ranges(new, &new_logic))
    {
        let changed_at = first_change(old, old_texts.clone(), new, new_texts.clone());
        blocks.push(Block {
            is_in_loop: arms.is_in(Logic::Loop, old_texts.start),
            shows_its_use: arms.shows_its_use(old_texts.start),
            old: old_texts,
            new: new_texts,
            changed_at,
        });
    }
    Ok(blocks)
}
