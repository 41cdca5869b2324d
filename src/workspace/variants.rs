//! A workspace as it would be with other texts in its files. Nothing of it is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::files::{FOLDERS, Files, JINJA, REGISTRY, SETTINGS};
use super::{Draft, Target, Workspace};
use crate::edit::Editable;
use crate::model::Text;
use crate::template::jinja;
use crate::{Error, Result};

#[doc(hidden)]
impl Workspace {
    /// This workspace with a draft laid over its files, for a preview.
    pub fn with_draft(&self, draft: &Draft) -> Result<Workspace> {
        if draft.is_changed() {
            self.with_text(&draft.target, &draft.text)
        } else {
            Ok(self.clone())
        }
    }

    /// This workspace as it would be with `text` saved to `target`. Nothing is written.
    pub fn with_text(&self, target: &Target, text: &str) -> Result<Workspace> {
        let file = target.embed(text, self.files.texts.get(&target.path()).map(Text::as_str))?;
        Ok(self.with_file(&target.path(), Some(file.replace("\r\n", "\n").into())))
    }

    /// This workspace with another text in one file, or without that file.
    pub fn with_file(&self, path: &str, text: Option<Text>) -> Workspace {
        let mut files = (*self.files).clone();
        files.problems.retain(|problem| problem.path != path);
        files.texts = self.texts_with(&[(path, text)]);
        Workspace::of(files, self.root.clone())
    }

    /// Those of [`Workspace::paths`] whose text is kept in another place.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.files.links(&self.root)
    }

    /// Whether a file at this relative path could be part of a workspace.
    pub fn may_read(&self, path: &str) -> bool {
        if path.ends_with(JINJA) || self.text(path).is_some() {
            return true;
        }
        match path.split_once('/') {
            Some((folder, _)) => FOLDERS.contains(&folder),
            None => path == SETTINGS || path == REGISTRY,
        }
    }

    /// This workspace as it would be with other texts in these files. `None` removes the file.
    pub fn with_files(&self, others: &[(String, Option<String>)]) -> Result<Workspace> {
        let others = others
            .iter()
            .map(|(path, text)| (&**path, text.as_deref().map(Text::from)));
        let texts = self.texts_with(&Vec::from_iter(others));
        // Written out and read back, so that `Files::read` alone decides which files count.
        let scratch = tempfile::tempdir().map_err(Error::system("make a temporary folder"))?;
        for bot in &self.files.bots {
            let folder = format!("bots/{bot}/");
            if self.files.under(&folder).next().is_none() {
                let folder = scratch.path().join(folder);
                fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
            }
        }
        for (path, text) in texts {
            let file = scratch.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, text.as_bytes()))
                .map_err(Error::io("write", &file))?;
        }
        let real = scratch.path().canonicalize();
        let real = real.map_err(Error::io("open", scratch.path()))?;
        Ok(Workspace::of(Files::read(&real), self.root.clone()))
    }

    /// A link changes with its file, unless it is named too.
    fn texts_with(&self, others: &[(&str, Option<Text>)]) -> BTreeMap<String, Text> {
        let mut texts = self.files.texts.clone();
        let links = BTreeSet::from_iter(self.links());
        let files = others.iter().filter(|(path, _)| !links.contains(path));
        let linked = files.flat_map(|(path, text)| {
            let paths = self.files.linked_with(path);
            paths.map(move |path| (path, text))
        });
        for (path, text) in linked.chain(others.iter().map(|(path, text)| (*path, text))) {
            match text {
                Some(text) => texts.insert(path.to_owned(), text.clone()),
                None => texts.remove(path),
            };
        }
        texts
    }

    /// Where its templates would look for the files that they include by name, and it has none.
    pub fn places_of_includes(&self) -> BTreeSet<String> {
        let files = &self.files;
        let is_template = |path: &String| path.ends_with(JINJA) || files.included.contains(path);
        let mut places = BTreeSet::new();
        for (path, text) in files.texts.iter().filter(|(path, _)| is_template(path)) {
            for name in jinja::named_files(text) {
                places.extend(jinja::places(name, path));
            }
        }
        places.retain(|path| !files.texts.contains_key(path));
        places
    }
}
