//! One text of a file, read as templates.

use std::sync::Arc;
use std::time::Instant;

use super::keys::{Key, keys_of};
use crate::model::{Name, SourceFile};
use crate::template::Template;
use crate::text::diff::{PATIENCE, edits_until};

pub struct Version {
    pub file: Arc<SourceFile>,
    pub templates: Vec<Indexed>,
}

/// A template that can be looked for.
pub struct Indexed {
    /// Its place among all the templates of its file.
    pub number: usize,
    pub name: Name,
    pub template: Template,
    pub keys: Vec<Key>,
}

impl Version {
    /// Lines are those of the `current` text, since that is what the user will open.
    pub fn new(file: Arc<SourceFile>, all: Vec<Template>, current: Option<&str>) -> Version {
        let lines = current
            .filter(|current| *current != file.text.as_str())
            .map(|current| lines_now(&file.text, current));
        let mut templates = Vec::new();
        for (number, mut template) in all.into_iter().enumerate() {
            let keys = keys_of(&template);
            if keys.is_empty() || !template.is_prose {
                continue;
            }
            if let Some(lines) = &lines {
                renumber(&mut template, lines);
            }
            templates.push(Indexed {
                number,
                name: name_of(&file.path, &template).into(),
                template,
                keys,
            });
        }
        Version { file, templates }
    }
}

pub fn name_of(path: &str, template: &Template) -> String {
    let file = path.rsplit('/').next().unwrap_or(path);
    match &template.name {
        Some(name) => {
            let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
            format!("{stem}.{}", name.replace('/', " "))
        }
        None => file.to_owned(),
    }
}

/// For each line of `old`, the number of the line of `new` that has taken its place.
pub fn lines_now(old: &str, new: &str) -> Vec<u32> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut lines = Vec::new();
    for edit in edits_until(&old, &new, Instant::now() + PATIENCE) {
        let (old, new) = (edit.old_range(), edit.new_range());
        let last = new.len().saturating_sub(1);
        lines.extend((0..old.len()).map(|line| (new.start + line.min(last) + 1) as u32));
    }
    lines
}

fn renumber(template: &mut Template, lines: &[u32]) {
    let of_texts = template.fixed.iter_mut().flat_map(|fixed| &mut fixed.lines);
    let of_tags = template.tags.iter_mut().map(|tag| &mut tag.line);
    for line in of_texts.map(|(_, line)| line).chain(of_tags) {
        if let Some(now) = lines.get((*line as usize).saturating_sub(1)) {
            *line = *now;
        }
    }
}
