//! A workspace's templates: the text of each key at each layer, hidden ones included.

use crate::model::{Encoding, Layer, Name, SourceFile};
use crate::template::{Engine, Tag, TagKind, Template};
use crate::workspace::{Key, Target, Workspace};

/// Which key a file gives a text, and to whom.
#[derive(Clone)]
pub struct KeyLayer {
    pub key: Key,
    /// `None` for the built-in default.
    pub target: Option<Target>,
}

impl KeyLayer {
    /// `None` if the target is no template.
    pub fn of(workspace: &Workspace, target: &Target) -> Option<KeyLayer> {
        Some(KeyLayer {
            key: workspace.key_of(target)?.clone(),
            target: Some(target.clone()),
        })
    }

    pub fn bot(&self) -> Option<&str> {
        self.target.as_ref()?.bot()
    }

    pub fn layer(&self) -> Layer {
        match (&self.target, self.bot()) {
            (None, _) => Layer::Default,
            (Some(_), None) => Layer::Workspace,
            (Some(_), Some(_)) => Layer::Bot,
        }
    }

    pub fn file(&self, text: &str) -> SourceFile {
        match &self.target {
            Some(target) => without_root(&target.path(), text.trim_end_matches('\n')),
            None => without_root(&format!("built-in {}", self.key.name), text),
        }
    }

    /// Its holes are the variables that some scenario could fill.
    pub fn template(&self, text: &str) -> Template {
        let is_advanced = matches!(self.target, Some(Target::Advanced { .. }));
        let margin = &text[..text.len() - text.trim_start().len()];
        let line = margin.matches('\n').count() as u32 + 1;
        let body = text.trim();
        let mut template = Template::new(Engine::Plain);
        template.is_prose = true;
        let mut copied = 0;
        for slot in self.key.variables_in(body, is_advanced) {
            template.push_text(&body[copied..slot.range.start], line);
            copied = slot.range.end;
            template.push_tag(Tag::new(TagKind::Value, &body[slot.range], slot.name));
        }
        template.push_text(&body[copied..], line);
        template.finish()
    }
}

/// A file that is not edited or replayed as one of the sources, such as a workspace's.
pub fn without_root(path: &str, text: &str) -> SourceFile {
    SourceFile {
        label: Name::from(path),
        root: None,
        path: path.to_owned(),
        text: text.into(),
        encoding: Encoding::default(),
    }
}
