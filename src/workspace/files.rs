//! Where a workspace keeps what, and the reading of it into memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use super::Key;
use super::lone::Lone;
use crate::Error;
use crate::model::Text;
use crate::template::jinja;
use crate::text::{read_plain, slashed};

pub const SETTINGS: &str = "promptscope.toml";
pub const REGISTRY: &str = "tools.json";
pub const BOT: &str = "bot.toml";
pub const SYSTEM: &str = "system.md";
pub const ADVANCED: &str = "advanced.md";
pub const JINJA: &str = ".j2";
/// How far below `prompts/` files are looked for.
const DEEPEST_FOLDER: usize = 4;
pub const FOLDERS: [&str; 5] = ["prompts", "bots", "skills", "memory", "scenarios"];

pub fn bot_file(bot: &str, name: &str) -> String {
    format!("bots/{bot}/{name}")
}

pub fn override_file(key: &str, extension: &str, bot: Option<&str>) -> String {
    let path = format!("prompts/{key}{extension}");
    match bot {
        Some(bot) => bot_file(bot, &path),
        None => path,
    }
}

/// Whether a template may include this file. Settings, skills, memories and tests are excluded.
pub fn is_includable(path: &str) -> bool {
    let is_data = ["skills/", "memory/", "scenarios/"]
        .iter()
        .any(|folder| path.starts_with(folder));
    !is_data && !path.ends_with(".toml") && path != REGISTRY
}

pub fn scenario_file(name: &str) -> String {
    format!("scenarios/{name}.toml")
}

/// Something wrong in one file. The rest of the workspace still works.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// Relative to the workspace.
    pub path: String,
    /// Counted from 1, where it is about one place.
    pub line: Option<usize>,
    /// What is wrong, and what to do.
    pub message: String,
    /// The file could not be used, so a prompt that needs it would be wrong. Otherwise a warning.
    pub broken: bool,
}

impl Problem {
    pub(super) fn broken(path: &str, error: Error) -> Problem {
        let (line, message) = match error {
            Error::Invalid { line, message, .. } => (line, message),
            Error::Io { action, source, .. } => (None, format!("cannot {action}: {source}")),
            other => (None, other.to_string()),
        };
        Problem {
            path: path.to_owned(),
            line,
            message,
            broken: true,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}",
            Error::invalid(Path::new(&self.path), self.line, &self.message)
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Files {
    /// By relative path, with `\n` for every line ending.
    pub texts: BTreeMap<String, Text>,
    pub bots: BTreeSet<String>,
    /// Where each of those files really is, since several may be links to one.
    real: BTreeMap<String, PathBuf>,
    /// Files that could not be read, and files that are ignored because of their name or place.
    pub problems: Vec<Problem>,
    /// The files that some Jinja template includes by name.
    pub included: BTreeSet<String>,
    /// Set if these are the files of one template, which has no workspace.
    pub lone: Option<Lone>,
}

impl Files {
    pub fn read_lone(root: &Path, lone: &Lone) -> Files {
        let mut reader = Reader {
            root,
            files: Files::default(),
        };
        reader.file(&lone.template);
        let template = reader.files.texts.get(&lone.template);
        if let Some(values) = lone.values_file(template.map_or("", |text| text.as_str())) {
            reader.file(&values);
        }
        reader.includes(vec![lone.template.clone()]);
        Files {
            lone: Some(lone.clone()),
            ..reader.files
        }
    }

    /// What a Jinja template can include.
    pub fn library(&self) -> jinja::Library {
        let mut library = self.texts.clone();
        library.retain(|path, _| is_includable(path));
        library
    }

    pub fn read(root: &Path) -> Files {
        let mut reader = Reader {
            root,
            files: Files::default(),
        };
        reader.file(SETTINGS);
        reader.file(REGISTRY);
        reader.miscased("", &[&FOLDERS[..], &[REGISTRY]].concat());
        reader.prompts("prompts");
        reader.folder("memory", ".toml");
        reader.folder("scenarios", ".toml");
        let settings = reader.files.texts.get(SETTINGS);
        let keys = Key::declared_in(settings.map_or("", Text::as_str));
        for bot in reader.list("bots") {
            if root.join("bots").join(&bot).is_dir() {
                reader.bot(bot, &keys);
            }
        }
        for skill in reader.list("skills") {
            let names = reader.list(&format!("skills/{skill}"));
            if let Some(name) = names
                .iter()
                .find(|name| name.eq_ignore_ascii_case("SKILL.md"))
            {
                reader.file(&format!("skills/{skill}/{name}"));
            }
        }
        let paths = reader.files.texts.keys();
        reader.includes(
            paths
                .filter(|path| path.ends_with(JINJA))
                .cloned()
                .collect(),
        );
        let real = |path: &String| Some((path.clone(), root.join(path).canonicalize().ok()?));
        Files {
            real: reader.files.texts.keys().filter_map(real).collect(),
            ..reader.files
        }
    }

    /// The files that are links, or lie in a folder that is one.
    pub fn links<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = &'a str> {
        let links = self
            .real
            .iter()
            .filter(|(path, real)| root.join(path) != **real);
        links.map(|(path, _)| &**path)
    }

    /// The other paths that a write to `path` changes.
    pub fn linked_with<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let own = self.real.get(path);
        self.real
            .iter()
            .filter(move |(other, real)| Some(*real) == own && *other != path)
            .map(|(other, _)| &**other)
    }

    /// The files under `folder`, which ends in `/`.
    pub fn under<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Text)> {
        let from = self.texts.range(folder.to_owned()..);
        from.take_while(move |(path, _)| path.starts_with(folder))
            .map(|(path, text)| (path.as_str(), text))
    }

    /// A file's text as a prompt, without its final line breaks.
    pub fn prompt(&self, path: &str) -> Option<Text> {
        self.texts
            .get(path)
            .map(|text| text.slice(0..text.trim_end_matches('\n').len()))
    }
}

struct Reader<'a> {
    root: &'a Path,
    files: Files,
}

impl Reader<'_> {
    fn file(&mut self, path: &str) {
        match read_plain(&self.root.join(path)) {
            Ok(Some(text)) => {
                self.files.texts.insert(path.to_owned(), text.into());
            }
            Ok(None) => {}
            Err(error) => self.files.problems.push(Problem::broken(path, error)),
        }
    }

    fn bot(&mut self, bot: String, keys: &[Key]) {
        for name in [BOT, SYSTEM, ADVANCED] {
            self.file(&bot_file(&bot, name));
        }
        let folder = bot_file(&bot, "");
        self.miscased(&folder, &[BOT, SYSTEM, ADVANCED, "prompts"]);
        for name in self.list(&folder) {
            if keys
                .iter()
                .any(|key| name.strip_suffix(".md") == Some(&key.name))
            {
                self.ignored(
                    bot_file(&bot, &name),
                    &format!("move it to {folder}prompts/"),
                );
            }
        }
        self.prompts(&bot_file(&bot, "prompts"));
        self.files.bots.insert(bot);
    }

    /// Reports a wanted name that is there only in another letter case. `folder` is empty or ends in `/`.
    fn miscased(&mut self, folder: &str, wanted: &[&str]) {
        for name in self.list(folder) {
            if let Some(meant) = wanted
                .iter()
                .find(|meant| meant.eq_ignore_ascii_case(&name))
                && !self.root.join(folder).join(meant).exists()
            {
                self.ignored(format!("{folder}{name}"), &format!("rename it to {meant}"));
            }
        }
    }

    fn prompts(&mut self, folder: &str) {
        for name in self.list(folder) {
            let path = format!("{folder}/{name}");
            if name.eq_ignore_ascii_case("README.md") {
                continue;
            }
            if name.ends_with(".md") || name.ends_with(JINJA) {
                self.file(&path);
            } else if !self.partials(&path, DEEPEST_FOLDER) {
                self.ignored(path, &format!("only .md and .j2 files in {folder}/ are"));
            }
        }
    }

    /// Reads the Jinja files under a folder, and returns whether there are any. All are read, since
    /// a template may compute the name of an include as it runs.
    fn partials(&mut self, folder: &str, depth: usize) -> bool {
        let mut has_any = false;
        if depth == 0 || !self.may_include(folder) {
            return has_any;
        }
        for name in self.list(folder) {
            let path = format!("{folder}/{name}");
            if name.ends_with(JINJA) && self.may_include(&path) {
                self.file(&path);
                has_any = true;
            } else {
                has_any |= self.partials(&path, depth - 1);
            }
        }
        has_any
    }

    /// Reads what these templates include by name, and what that includes.
    fn includes(&mut self, mut waiting: Vec<String>) {
        while let Some(parent) = waiting.pop() {
            let text = self.files.texts.get(&parent).cloned().unwrap_or_default();
            for name in jinja::named_files(&text) {
                let mut places = jinja::places(name, &parent).into_iter();
                let found =
                    places.find(|path| is_includable(path) && self.root.join(path).is_file());
                if let Some(path) = found
                    && self.files.included.insert(path.clone())
                {
                    self.include(&path);
                    waiting.push(path);
                }
            }
        }
    }

    fn include(&mut self, path: &str) {
        let is_about_it = |problem: &Problem| Path::new(path).starts_with(&problem.path);
        self.files
            .problems
            .retain(|problem| problem.broken || !is_about_it(problem));
        if self.may_include(path) {
            return self.file(path);
        }
        self.files.texts.remove(path);
        let fault = "is a link that leads outside the workspace or to its settings or data, so it cannot be included";
        let error = Error::invalid(Path::new(path), None, fault);
        self.files.problems.push(Problem::broken(path, error));
    }

    /// Goes by where the file really is, since it may be a link.
    fn may_include(&self, path: &str) -> bool {
        let real = self.root.join(path).canonicalize();
        real.is_ok_and(|real| {
            (real.strip_prefix(self.root)).is_ok_and(|it| is_includable(&slashed(it)))
        })
    }

    fn folder(&mut self, folder: &str, extension: &str) {
        for name in self.list(folder) {
            if name.eq_ignore_ascii_case("README.md") {
                continue;
            }
            let path = format!("{folder}/{name}");
            if name.ends_with(extension) {
                self.file(&path);
            } else {
                self.ignored(path, &format!("only {extension} files in {folder}/ are"));
            }
        }
    }

    fn ignored(&mut self, path: String, advice: &str) {
        let message = format!("is not read; {advice}");
        // An ignored scenario is an error, not a warning: CI would pass without running it.
        let is_a_test = |name: &str| name.to_lowercase().ends_with(".toml");
        let broken = path.starts_with("scenarios/")
            && (is_a_test(&path) || self.list(&path).iter().any(|name| is_a_test(name)));
        self.files.problems.push(Problem {
            path,
            line: None,
            message,
            broken,
        });
    }

    /// The names in a folder, without hidden files and editors' backups.
    fn list(&mut self, folder: &str) -> Vec<String> {
        let path = self.root.join(folder);
        let entries = match path.read_dir() {
            Ok(entries) => entries,
            Err(_) if !path.is_dir() => return Vec::new(),
            Err(error) => {
                self.files.problems.push(Problem::broken(
                    &format!("{folder}/"),
                    Error::io("read", &path)(error),
                ));
                return Vec::new();
            }
        };
        let names = entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names
            .filter(|name| !name.starts_with(['.', '#']) && !name.ends_with('~'))
            .collect();
        names.sort();
        names
    }
}
