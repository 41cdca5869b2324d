//! What an edit changed in a file, and in each of its templates.

use std::collections::BTreeMap;
use std::ops::Range;

use super::marks;
use super::styles::{self, Styled};
use crate::model::SourceFile;
use crate::replay::{Refusal, Why};
use crate::sources::{Language, read};
use crate::template::{ArmWords, Filler, Logic, Tag, Template};
use crate::text::likeness::shared_start;

#[derive(Default)]
pub struct FileEdit {
    /// The templates that changed, by the number that they had.
    pub templates: BTreeMap<usize, TemplateEdit>,
    /// Lines that ended in `\r\n` may now end in `\n` alone.
    pub has_lost_crlf: bool,
}

pub struct TemplateEdit {
    pub old: Template,
    pub new: Template,
    /// The first line that changed.
    pub line: u32,
    /// The numbers of the templates of the list that it is an item of, if it is one.
    pub list: Range<usize>,
    /// An error if the edit cannot be replayed on any turn that uses the template.
    pub blocks: Result<Vec<Block>, Refusal>,
    pub styles: Vec<Styled>,
    /// Whether braces or signs changed, whose spelling holds only if the template is filled at all.
    pub changes_marks: bool,
    /// False if the code may fill a hole only once for each call, as JavaScript's `replace` does.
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
pub fn of_file(file: &SourceFile, today: &SourceFile) -> Result<FileEdit, Refusal> {
    let language = Language::of(&file.path);
    let (was, is) = (file.encoding, today.encoding);
    if was.byte_order_mark != is.byte_order_mark {
        return Err(Why::Encoding.at(file, 1));
    }
    if is.has_crlf && !was.has_crlf && language.keeps_line_endings() {
        return Err(Why::LineEndings.at(file, 1));
    }
    let is_edited = file.text != today.text;
    let mut edits = FileEdit {
        templates: BTreeMap::new(),
        has_lost_crlf: was.has_crlf && is.has_lf && (is_edited || !was.has_lf),
    };
    if !is_edited {
        return Ok(edits);
    }
    let [old, new] = [file, today].map(|file| read(language, &file.text));
    if old.frame != new.frame || old.templates.len() != new.templates.len() {
        let line = line_of_new_code(&old.frame, &new.frame, &today.text);
        let line = line.unwrap_or_else(|| first_new_line(&file.text, &today.text));
        return Err(Why::Code.at(file, line));
    }
    for (number, (was, is)) in old.templates.iter().zip(&new.templates).enumerate() {
        let Some(mut edit) = of_template(file, was, is)? else {
            continue;
        };
        if let Some(first) = was.list {
            let items = old.templates.iter().filter(|item| item.list == was.list);
            edit.list = first..first + items.count();
        }
        edits.templates.insert(number, edit);
    }
    Ok(edits)
}

/// `None` if it is as it was.
fn of_template(
    file: &SourceFile,
    old: &Template,
    new: &Template,
) -> Result<Option<TemplateEdit>, Refusal> {
    let changed = first_change(old, 0..old.fixed.len(), new, 0..new.fixed.len());
    if changed.is_none() && old.doubled == new.doubled {
        return Ok(None);
    }
    let line = changed.unwrap_or(new.first_line());
    if !old.is_prose {
        return Err(Why::Code.at(file, line));
    }
    let language = Language::of(&file.path);
    let blocks = match language {
        Language::LikeC | Language::LikeRuby => Err((Why::OtherLanguage, line)),
        _ if old.code.treatments.always_rework() => Err((Why::Reworked, line)),
        _ => blocks(old, new, line),
    };
    Ok(Some(TemplateEdit {
        blocks: blocks.map_err(|(why, line)| why.at(file, line)),
        styles: styles::all(old, new, file),
        changes_marks: marks::differ(old, new),
        fills_repeats: language == Language::Python
            || matches!(old.filler, Filler::Format | Filler::Percent),
        old: old.clone(),
        new: new.clone(),
        list: 0..0,
        line,
    }))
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

pub fn have_same_tags(old: &Template, new: &Template) -> bool {
    let [old, new] = [old, new].map(|template| template.tags.iter().map(identity));
    old.eq(new)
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
            return Some(is.line_at(shared_start(was, &is.text)));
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
    let words = ArmWords::of(old);
    let mut blocks = Vec::new();
    for (old_texts, new_texts) in ranges(old, &old_logic)
        .into_iter()
        .zip(ranges(new, &new_logic))
    {
        let changed_at = first_change(old, old_texts.clone(), new, new_texts.clone());
        blocks.push(Block {
            is_in_loop: old.is_in(Logic::Loop, old_texts.start),
            shows_its_use: words.show_use_of(old_texts.start),
            old: old_texts,
            new: new_texts,
            changed_at,
        });
    }
    Ok(blocks)
}
