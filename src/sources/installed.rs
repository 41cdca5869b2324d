//! The libraries that an application has installed. They write prompts too.
//!
//! Its environments are the virtual environments and `node_modules` in and above the sources, and the
//! one whose program `record` started. Nothing in them is run.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::keys::Key;
use super::walk::{Skimmed, Standing};
use super::words::{Stretch, stretches};
use super::{Language, Sources};
use crate::edit::disk::list;
use crate::kept::Recordings;
use crate::limits::SOURCE_BYTES;
use crate::model::{Name, Turn};
use crate::parallel::in_parallel;
use crate::repository::{path_below, repository_of};
use crate::text::read_file;

const NODE_MODULES: &str = "node_modules";

/// One file of a package.
pub struct Installed {
    /// Its name and version, as in `dspy@3.5.1`.
    pub package: Name,
    /// As it is imported.
    pub path: String,
    pub place: PathBuf,
}

#[derive(Default)]
pub struct Environments {
    /// The sources around which nobody has looked yet.
    unsearched: Vec<PathBuf>,
    recordings: Recordings,
    programs: FxHashSet<PathBuf>,
    /// The folders of packages that were read.
    read: FxHashSet<PathBuf>,
}

impl Environments {
    pub fn of(sources: &Sources) -> Environments {
        Environments {
            unsearched: sources.paths.clone(),
            recordings: Recordings::of(&sources.folders),
            ..Environments::default()
        }
    }

    /// The files that the turn's program could load and that no earlier call of this gave, with
    /// their keys.
    pub fn new_files(&mut self, turn: &Turn) -> Vec<(Installed, Vec<Key>)> {
        let sources = std::mem::take(&mut self.unsearched);
        let mut folders: Vec<PathBuf> = sources.iter().flat_map(|it| around(it)).collect();
        let recording = self.recordings.recording(turn);
        if let Some(program) = recording.and_then(|it| it.program.clone())
            && self.programs.insert(program.clone())
        {
            folders.extend(of_program(&program));
        }
        let mut files = Vec::new();
        for folder in folders.iter().filter_map(|it| it.canonicalize().ok()) {
            if !self.read.insert(folder.clone()) {
                continue;
            }
            if folder.ends_with(NODE_MODULES) {
                files.extend(node_files(&folder));
            } else {
                files.extend(python_files(&folder));
            }
        }
        files.sort_by(|a, b| a.place.cmp(&b.place));
        let keys = in_parallel(&files, |file| keys_in(file).unwrap_or_default());
        let all = files.into_iter().zip(keys);
        all.filter(|(_, keys)| !keys.is_empty()).collect()
    }
}

/// The folders of packages in a source, in each folder of it, and above it in its repository.
fn around(source: &Path) -> Vec<PathBuf> {
    let Ok(source) = source.canonicalize() else {
        return Vec::new();
    };
    let top = repository_of(&source).unwrap_or(source.clone());
    let above = source.ancestors().take_while(|it| it.starts_with(&top));
    let projects = above.map(Path::to_owned).chain(list(&source));
    let mut found = Vec::new();
    for entry in projects.flat_map(|project| list(&project)) {
        if entry.ends_with(NODE_MODULES) && !entry.parent().is_some_and(is_environment) {
            found.push(entry);
        } else if is_virtual(&entry) {
            found.extend(site_packages(&entry));
        }
    }
    // Sources that are themselves an installed package are not looked for twice.
    found.retain(|folder| !source.starts_with(folder));
    found
}

fn is_virtual(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

fn is_environment(folder: &Path) -> bool {
    folder.ends_with(NODE_MODULES) || is_virtual(folder)
}

/// For `PREFIX/bin/python`, and for any program of a virtual environment.
fn of_program(program: &Path) -> Vec<PathBuf> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let prefixes = program.ancestors().skip(1).take(2);
    let prefixes = prefixes.filter(|prefix| name.starts_with("python") || is_virtual(prefix));
    prefixes.flat_map(site_packages).collect()
}

/// `lib/python3.12/site-packages` or, on Windows, `Lib/site-packages`.
fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = list(&prefix.join("lib")).into_iter();
    let all = versions.chain([prefix.join("Lib")]);
    let all = all.map(|folder| folder.join("site-packages"));
    all.filter(|folder| folder.is_dir()).collect()
}

/// Each package lists its files in `NAME-VERSION.dist-info/RECORD`.
fn python_files(folder: &Path) -> Vec<Installed> {
    let of_package = |info: PathBuf| {
        let title = info.file_name()?.to_str()?.strip_suffix(".dist-info")?;
        let (name, version) = title.split_once('-')?;
        let package = Name::from(format!("{}@{version}", name.replace('_', "-")));
        let record = read_file(&info.join("RECORD")).ok()?;
        let paths = record.lines().filter_map(|line| line.split(',').next());
        let is_inside = |path: &&str| Path::new(path).is_relative() && !path.contains("..");
        let paths = paths
            .filter(is_inside)
            .filter(|path| may_hold_prompts(path));
        let files = paths.map(|path| Installed {
            package: package.clone(),
            path: path.to_owned(),
            place: folder.join(path),
        });
        Some(files.collect::<Vec<_>>())
    };
    let packages = list(folder).into_iter();
    packages.filter_map(of_package).flatten().collect()
}

fn node_files(folder: &Path) -> Vec<Installed> {
    let mut packages: FxHashMap<PathBuf, Option<Name>> = FxHashMap::default();
    let mut installed = |place: PathBuf| {
        let below = path_below(folder, &place)?;
        let in_package = below.rsplit("node_modules/").next()?;
        let name_parts = if in_package.starts_with('@') { 2 } else { 1 };
        let path = in_package.splitn(name_parts + 1, '/').nth(name_parts)?;
        if !may_hold_prompts(path) {
            return None;
        }
        let top = folder.join(below.strip_suffix(path)?);
        let package = packages
            .entry(top)
            .or_insert_with_key(|it| node_package(it));
        Some(Installed {
            package: package.clone()?,
            path: path.to_owned(),
            place,
        })
    };
    let entries = WalkBuilder::new(folder).standard_filters(false).build();
    let files = entries.filter_map(|entry| installed(entry.ok()?.into_path()));
    files.collect()
}

fn node_package(folder: &Path) -> Option<Name> {
    let manifest = read_file(&folder.join("package.json")).ok()?;
    let manifest: serde_json::Value = serde_json::from_str(&manifest).ok()?;
    let (name, version) = (manifest["name"].as_str()?, manifest["version"].as_str()?);
    Some(format!("{name}@{version}").into())
}

/// Code and templates, and data only where its path speaks of prompts or of their translations.
fn may_hold_prompts(path: &str) -> bool {
    let is_kind = match Language::of(path) {
        Language::Python => path.ends_with(".py"),
        Language::JavaScript => !path.contains(".d.") && !path.contains(".min."),
        Language::Jinja | Language::Handlebars | Language::Prompty => true,
        Language::Json | Language::Yaml | Language::Prose => {
            !path.ends_with(".pyc")
                && !path.ends_with(".map")
                && (path.contains("prompt") || path.contains("translations"))
        }
        Language::LikeC | Language::LikeRuby => false,
    };
    is_kind && Standing::of(path, "") != Standing::Aside
}

/// Of code, only those of whole sentences. An environment has too many short strings.
fn keys_in(file: &Installed) -> Option<Vec<Key>> {
    let found = file.place.metadata().ok()?;
    if !found.is_file() || found.len() > SOURCE_BYTES {
        return None;
    }
    let text = read_file(&file.place).ok()?;
    let language = Language::of(&file.path);
    if !language.is_parsed() {
        return Some(Skimmed::of(file.path.clone(), &text).keys);
    }
    let mut keys = Vec::new();
    stretches(&text, language, |stretch| {
        if let Stretch::Sentence(key) = stretch {
            keys.push(key);
        }
    });
    Some(keys)
}
