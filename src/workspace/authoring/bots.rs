//! Renaming and deleting a bot. Each changes several files, and is undone as one.

use std::path::Path;

use toml_edit::{Item, TableLike, Value};

use super::{Writer, toml_field};
use crate::edit::{self, Edits, Operation};
use crate::workspace::{Memory, Workspace, names};
use crate::{Error, Result};

/// Everything under a bot's folder, by relative path. Folders come after what they hold.
#[derive(Default)]
struct Tree {
    files: Vec<String>,
    folders: Vec<String>,
}

impl Writer {
    /// Moves its folder and its drafts, and changes the scenarios and memories that name it.
    pub fn rename_bot(&self, workspace: &Workspace, old: &str, new: &str) -> Result<()> {
        names::check("bot", new)?;
        let (from, to) = (format!("bots/{old}"), format!("bots/{new}"));
        if workspace.bot(new).is_ok() || workspace.root.join(&to).symlink_metadata().is_ok() {
            return Err(Error::invalid(
                Path::new(&to),
                None,
                "exists already; choose another name",
            ));
        }
        let tree = Tree::of(&workspace.root, &from)?;
        let scenarios = workspace.scenario_files_of(old);
        let memories = workspace.memory_files_of(old);
        for path in scenarios.iter().chain(&memories) {
            edit::can_write(&workspace.root, path)?;
        }
        let batch = self.in_batch(Operation::Rename, &format!("{from} to {to}"))?;
        for file in &tree.files {
            batch.copy(file, &file.replacen(&from, &to, 1))?;
        }
        for path in &scenarios {
            batch.rewrite(Operation::Save, path, |file| {
                toml_field::set(file.unwrap_or_default(), path, "bot", new.into())
            })?;
        }
        for path in &memories {
            batch.rewrite(Operation::Save, path, |file| {
                with_owner(workspace, file.unwrap_or_default(), path, old, new)
            })?;
        }
        tree.remove(&batch)?;
        self.move_drafts(old, new)
    }

    /// Removes its folder, and the scenarios and memories that name it. Its drafts stay, for an undo.
    pub fn delete_bot(&self, workspace: &Workspace, bot: &str) -> Result<()> {
        names::check("bot", bot)?;
        let folder = format!("bots/{bot}");
        let mut tree = Tree::of(&workspace.root, &folder)?;
        for path in workspace.scenario_files_of(bot) {
            edit::can_write(&workspace.root, &path)?;
            tree.files.push(path);
        }
        let mut memories = Vec::new();
        for path in workspace.memory_files_of(bot) {
            edit::can_write(&workspace.root, &path)?;
            let rest = without_owner(
                workspace,
                workspace.text(&path).unwrap_or_default(),
                &path,
                bot,
            )?;
            if rest.trim().is_empty() {
                tree.files.push(path);
            } else {
                memories.push(path);
            }
        }
        let batch = self.in_batch(Operation::Deletion, &folder)?;
        for path in &memories {
            batch.rewrite(Operation::Save, path, |file| {
                without_owner(workspace, file.unwrap_or_default(), path, bot)
            })?;
        }
        tree.remove(&batch)
    }
}

#[doc(hidden)]
impl Workspace {
    /// What [`Writer::delete_bot`] would remove, besides memories.
    pub fn files_of_bot(&self, bot: &str) -> Result<Vec<String>> {
        let tree = Tree::of(&self.root, &format!("bots/{bot}"))?;
        Ok([tree.files, self.scenario_files_of(bot)].concat())
    }

    /// The memories that only this bot has, each as its file and its id.
    pub fn memories_owned_by(&self, bot: &str) -> Vec<(&str, &str)> {
        let is_own = |memory: &&Memory| self.names_bot(memory.bot.as_deref(), bot);
        let own = self.content.memories.iter().filter(is_own);
        own.map(|memory| (&*memory.path, &*memory.id)).collect()
    }

    /// A file may name a bot in any letter case, unless another bot is spelt that way.
    pub(in crate::workspace) fn names_bot(&self, name: Option<&str>, bot: &str) -> bool {
        let is_alike = |name: &str| name.to_lowercase() == bot.to_lowercase();
        name.is_some_and(|name| name == bot || (is_alike(name) && !self.files.bots.contains(name)))
    }

    fn memory_files_of(&self, bot: &str) -> Vec<String> {
        let own = self.memories_owned_by(bot).into_iter();
        let mut paths: Vec<_> = own.map(|(path, _)| path.to_owned()).collect();
        paths.dedup();
        paths
    }

    fn scenario_files_of(&self, bot: &str) -> Vec<String> {
        let scenarios = self.scenarios().iter();
        let own = scenarios.filter(|scenario| self.names_bot(scenario.bot.as_deref(), bot));
        own.map(|scenario| scenario.source()).collect()
    }
}

impl Tree {
    /// Fails unless all of it can be removed and brought back.
    fn of(root: &Path, folder: &str) -> Result<Tree> {
        let mut tree = Tree::default();
        tree.add(root, folder.to_owned())?;
        if tree.files.is_empty() {
            let fault = "holds no file, so this could not be undone; change the folder yourself";
            return Err(Error::invalid(Path::new(folder), None, fault));
        }
        tree.files.sort();
        Ok(tree)
    }

    fn add(&mut self, root: &Path, path: String) -> Result<()> {
        let place = root.join(&path);
        let kind = place
            .symlink_metadata()
            .map_err(Error::io("read", &place))?;
        if kind.is_file() {
            edit::can_write(root, &path)?;
            self.files.push(path);
        } else if kind.is_dir() {
            for entry in place.read_dir().map_err(Error::io("read", &place))? {
                let name = entry.map_err(Error::io("read", &place))?.file_name();
                self.add(root, format!("{path}/{}", name.to_string_lossy()))?;
            }
            self.folders.push(path);
        } else {
            let fault = "is a link or a special file; put a copy in its place first";
            return Err(Error::invalid(Path::new(&path), None, fault));
        }
        Ok(())
    }

    fn remove(&self, batch: &Edits) -> Result<()> {
        for file in &self.files {
            batch.remove(file)?;
        }
        for folder in &self.folders {
            batch.remove_empty_folders(folder);
        }
        Ok(())
    }
}

/// A file of memories, with those of `old` given to `new`.
fn with_owner(
    workspace: &Workspace,
    file: &str,
    path: &str,
    old: &str,
    new: &str,
) -> Result<String> {
    let mut document = toml_field::parse(file, path)?;
    let mut index = 0;
    while let Some(memory) = document["memory"].get_mut(index) {
        if workspace.names_bot(memory.get("bot").and_then(Item::as_str), old) {
            toml_field::assign(&mut memory["bot"], Value::from(new));
        }
        index += 1;
    }
    Ok(document.to_string())
}

/// A file of memories, without those of `bot`.
fn without_owner(workspace: &Workspace, file: &str, path: &str, bot: &str) -> Result<String> {
    let mut document = toml_field::parse(file, path)?;
    let stays = |memory: &dyn TableLike| {
        !workspace.names_bot(memory.get("bot").and_then(Item::as_str), bot)
    };
    match document.get_mut("memory") {
        Some(Item::ArrayOfTables(memories)) => memories.retain(|memory| stays(memory)),
        Some(Item::Value(Value::Array(memories))) => {
            memories.retain(|memory| memory.as_inline_table().is_none_or(|memory| stays(memory)));
        }
        _ => {}
    }
    let text = document.to_string();
    let rest = text.trim_start_matches('\n');
    // toml_edit takes the comment that heads the file for part of the first memory.
    let lines = file.split_inclusive('\n');
    let top = lines.take_while(|line| line.starts_with(['#', '\n']));
    let top: String = top.collect();
    Ok(match top.rsplit_once("\n\n") {
        Some((heading, _)) if !text.starts_with(heading) => format!("{heading}\n\n{rest}"),
        _ => rest.to_owned(),
    })
}
